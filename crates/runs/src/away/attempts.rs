//! An attempt on another machine: from sending the worktree's files to having them back.

use std::fs;
use std::time::{Duration, Instant};

use forge_host::files::{self, MIB};
use forge_model::Timestamp;
use forge_model::action::Refusal;
use forge_model::ids::CommitId;
use forge_model::peer::Client;
use forge_model::refuse;
use forge_model::run::guest::{GuestAttempt, GuestEnd, GuestJobId, GuestSight, GuestWish, Spend};
use forge_model::run::{Attempt, Cut, RunState};
use tokio::time::{sleep, timeout};

use super::errands::Errands;
use super::visit::{Visit, has_more};
use crate::attempt::SURVEY_PAUSE;
use crate::executor::Executor;
use crate::guests::LEASE;
use crate::job::{Job, Observer};
use crate::journal::{AttemptFolder, unusable};
use crate::output::Output;
use crate::step::{Step, trouble};

const LOOK_PAUSE: Duration = Duration::from_millis(300);
const LEDGER_PAUSE: Duration = Duration::from_secs(15);
/// A run that has met trouble, or is ending, waits no longer than this for its host.
const FAREWELL_TIMEOUT: Duration = Duration::from_secs(20);

/// In an attempt's folder: the commit with the files that were sent, and a sign that its work is back.
const SENT: &str = "sent-files";
const BACK: &str = "back-home";

impl<J: Job, O: Observer> Executor<J, O> {
    fn visit_of(&self, folder: &AttemptFolder) -> Visit {
        let id = GuestJobId { run: self.run.spec.id.clone(), name: format!("attempt-{}", folder.number) };
        Visit { id, log: folder.path.join("agent.log"), bundle: folder.path.join("work.bundle") }
    }

    /// The latest attempt's folder, if that was sent away and its work is not back.
    fn attempt_that_is_out(&self) -> Option<AttemptFolder> {
        let folder = self.journal.attempt(self.run.attempts.len());
        (folder.path.join(SENT).exists() && !folder.path.join(BACK).exists()).then_some(folder)
    }

    /// Waits for the host, and for the work of an attempt that was cut short. It gives how a shell runs FORGE there.
    pub(crate) async fn get_ready_to_go_away(&mut self) -> Step<Option<String>> {
        while self.is_away() {
            self.job.check_its_host().or_else(|cause| trouble(cause, ""))?;
            let getting_ready = async |this: &Self, host: Client| {
                this.end_the_attempt_that_is_out(&host).await?;
                host.guest_survey(this.project_on_its_host()).await
            };
            if let Some(survey) = self.try_on_its_host(getting_ready).await? {
                return Ok(Some(survey.forge));
            }
        }
        Ok(None)
    }

    pub(crate) async fn follow_guest(
        &mut self,
        folder: &AttemptFolder,
        attempt: &Attempt,
    ) -> Step<(Result<i32, Cut>, Output)> {
        let visit = self.visit_of(folder);
        let mut output = Output::of(visit.log.clone());
        let mut errands = Errands::new(&folder.path);
        let mut wish = GuestWish::GoOn;
        let mut cut = None;
        let mut surveyed = Instant::now();
        let mut copied = Instant::now();
        // They are made again from the whole output.
        drop(fs::remove_file(folder.steps_file()));
        let end = loop {
            if cut.is_none() && self.is_interrupted()? {
                cut = Some(Cut::Interruption);
            }
            let asked = if cut.is_some() { GuestWish::Stop } else { wish };
            let replies = errands.replies();
            let looking = async |this: &Self, host: Client| {
                let sight = visit.look(&host, asked, replies).await?;
                if !sight.has_started && asked != GuestWish::Stop {
                    this.send_attempt(&host, folder, attempt).await?;
                }
                Ok(sight)
            };
            if self.may_stop_without_its_host().await {
                return Ok((Err(Cut::Interruption), output));
            }
            let sight = match (self.try_on_its_host(looking).await?, cut) {
                // Even a pause or a stop waits, since the agent works on until its host hears of that.
                (None, _) => continue,
                (Some(GuestSight { has_started: false, .. }), Some(cut)) => return Ok((Err(cut), output)),
                (Some(sight), _) => sight,
            };
            note_spend(folder, sight.spend)?;
            self.take_output(&mut output, folder, sight.end.is_some()).await?;
            if let Some(end) = sight.end {
                break end;
            }
            errands.take(sight.requests, || self.errand_command());
            if surveyed.elapsed() > SURVEY_PAUSE && cut.is_none() {
                let job_status = self.job.job_status(&self.run).await.unwrap_or_default();
                wish = if job_status.has_open_decision { GuestWish::Wait } else { GuestWish::GoOn };
                cut = self.survey(attempt, &job_status).await?;
                surveyed = Instant::now();
            }
            if copied.elapsed() > LEDGER_PAUSE {
                self.job.copy_the_hosts_ledger().await;
                copied = Instant::now();
            }
            if !has_more(&sight.output, &sight.bundle) {
                sleep(LOOK_PAUSE).await;
            }
        };
        self.end_programs().await;
        self.job.copy_the_hosts_ledger().await;
        self.bring_home(folder, &end).await?;
        if let Some((reason, detail)) = end.trouble {
            self.note_spend(attempt).await?;
            return trouble(Refusal::new(reason).on(&self.run.spec.host), detail);
        }
        // It may have finished before it could be stopped.
        let exit = end.exit.map_err(|own| cut.filter(|_| own == Cut::Interruption).unwrap_or(own));
        Ok((exit, output))
    }

    /// Once its lease is over the agent has ended by itself, and a host that is gone for good will never hear.
    async fn may_stop_without_its_host(&mut self) -> bool {
        self.run.state == RunState::Stopping
            && (self.run.since + LEASE < Timestamp::now() || self.job.host().await.is_err())
    }

    async fn send_attempt(&self, host: &Client, folder: &AttemptFolder, attempt: &Attempt) -> Result<(), Refusal> {
        let has_begun = fs::metadata(folder.path.join("agent.log")).is_ok_and(|facts| facts.len() > 0);
        if has_begun {
            refuse!(
                "The attempt that was at work there has gone, as with a pod's volume; resume the run for a new one"
            );
        }
        let tree = self.worktree().await?;
        let head = tree.git.ask(&["rev-parse", "HEAD"]).await?.into();
        let packed = tree.pack_files().await?;
        let sent = folder.path.join(SENT);
        files::replace(&sent, packed.as_str().as_bytes()).map_err(|error| unusable(&sent, &error))?;
        let prompt =
            files::read_text(&folder.prompt_file(), 16 * MIB).map_err(|error| unusable(&folder.path, &error))?;
        let start = self.start_of_work(&tree).await?;
        let has_earlier_work = tree.git.tree_of(&start).await? != tree.git.tree_of(&packed).await?;
        let settings = &self.run.spec.settings;
        let left = self.run.budget_usd.map(|budget| budget.minus(self.run.counted_usd(&[])).unwrap_or_default());
        let guest = GuestAttempt {
            number: attempt.number,
            driver: settings.driver.clone(),
            model: attempt.model.clone(),
            permissions: settings.permissions,
            prompt,
            has_earlier_work,
            most_usd: settings.limits.attempt_usd,
            budget_usd: left,
        };
        self.send(host, &self.visit_of(folder), [head, packed], Some(guest)).await
    }

    async fn bring_home(&self, folder: &AttemptFolder, end: &GuestEnd) -> Result<(), Refusal> {
        let bundle = self.visit_of(folder).bundle;
        let back = folder.path.join(BACK);
        if let Some(theirs) = end.files.as_ref().filter(|_| !back.exists()) {
            let tree = self.enter_worktree().await?;
            tree.git.read_bundle(&bundle, theirs).await?;
            // A person may have edited the worktree here meanwhile.
            let present = tree.pack_files().await?;
            let sent = CommitId::from(files::read_text(&folder.path.join(SENT), MIB).unwrap_or_default());
            let files = tree.git.tree_of(&present).await?;
            if files != tree.git.tree_of(&sent).await? && files != tree.git.tree_of(theirs).await? {
                let kept = format!("{}-earlier-{present:.8}", self.workplace()?.branch);
                tree.git.ask(&["branch", "--force", &kept, present.as_str()]).await?;
            }
            tree.unpack_files(theirs).await?;
        }
        files::replace(&back, &[]).map_err(|error| unusable(&back, &error))
    }

    async fn end_the_attempt_that_is_out(&self, host: &Client) -> Result<(), Refusal> {
        let Some(folder) = self.attempt_that_is_out() else { return Ok(()) };
        let visit = self.visit_of(&folder);
        loop {
            let sight = visit.look(host, GuestWish::Stop, Vec::new()).await?;
            match &sight.end {
                Some(end) => return self.bring_home(&folder, end).await,
                None if !sight.has_started => return Ok(()),
                None if has_more(&sight.output, &sight.bundle) => {}
                None => sleep(LOOK_PAUSE).await,
            }
        }
    }

    /// For a run that pauses for trouble. If the host cannot be told, it ends the agent by itself once its lease is over.
    pub(crate) async fn call_back_its_agent(&mut self) {
        if self.attempt_that_is_out().is_some()
            && let Ok(Some(host)) = self.job.host().await
        {
            let _ = timeout(FAREWELL_TIMEOUT, self.end_the_attempt_that_is_out(&host)).await;
        }
    }

    /// For a run that ends. It says what stays on the host, if anything does.
    pub(crate) async fn leave_its_host(&mut self) -> Option<String> {
        if !self.is_away() || self.run.attempts.is_empty() {
            return None;
        }
        let name = self.run.spec.host.clone();
        let host = self.job.host().await.ok().flatten();
        let leaving = async {
            let Some(host) = host else { refuse!("it does not answer") };
            self.end_the_attempt_that_is_out(&host).await?;
            host.guest_dismiss(self.run.spec.id.clone(), self.project_on_its_host()).await
        };
        match timeout(FAREWELL_TIMEOUT, leaving).await.unwrap_or_else(|_| refuse!("it took too long")) {
            Ok(kept) => {
                kept.map(|folder| format!("{} is kept, since it has files that did not come home", name.place(&folder)))
            }
            Err(cause) if self.attempt_that_is_out().is_some() => Some(format!(
                "That lacks its last attempt's work, which stays in FORGE's worktrees on {name} because {cause}"
            )),
            Err(cause) => Some(format!("Its trees on {name} are not removed, because {cause}")),
        }
    }
}

fn note_spend(folder: &AttemptFolder, spend: Spend) -> Result<(), Refusal> {
    if !spend.is_credible() {
        refuse!("Its host has told of a spend that cannot be true");
    }
    if spend == folder.spend_on_its_host() {
        return Ok(());
    }
    let text = serde_json::to_vec(&spend).map_err(Refusal::new)?;
    files::replace(&folder.spend_file(), &text).map_err(|error| unusable(&folder.path, &error))
}
