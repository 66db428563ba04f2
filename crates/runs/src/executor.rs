//! The loop. Each step goes by the journal alone, so a new loop can take over from one that was killed at any point.

use std::path::PathBuf;
use std::time::Duration;

use forge_host::files::{Lock, Stamp};
use forge_host::process::Variables;
use forge_model::Timestamp;
use forge_model::action::Refusal;
use forge_model::format::some_of;
use forge_model::run::{Outcome, PauseCause, PullRequestSettings, Run, RunEvent, RunState, SpentBudget, Workplace};
use tokio::time::sleep;

use crate::git::Git;
use crate::hosting::{Watch, without_tokens};
use crate::job::{Job, JobStatus, Mark, Observer};
use crate::journal::Journal;
use crate::programs::RunMark;
use crate::secrets::scanner_for;
use crate::step::{Step, StepError, trouble};

/// Between looks at a job that waits for a person.
pub(crate) const REST: Duration = Duration::from_millis(500);
/// A tracker can be busy for a moment. After this many errors in a row the run pauses.
const MOST_ERRORS: u32 = 4;
const REVISED: &str = "The task or its comments have changed since your last attempt. Make the work follow them";
/// The agent itself may be what changes the task.
const MOST_REVISIONS: usize = 5;

/// Where a loop runs.
#[derive(Debug, Clone)]
pub struct Machine {
    pub variables: Variables,
    /// This program.
    pub forge: PathBuf,
    /// The folder for the checkouts that work is checked in.
    pub checks_folder: PathBuf,
    /// The folder for what the loops of one repository know of its server.
    pub pollers_folder: PathBuf,
    pub pull_requests: PullRequestSettings,
}

/// Carries out one run, a step at a time.
pub struct Executor<J, O> {
    pub(crate) journal: Journal,
    pub(crate) run: Run,
    pub(crate) job: J,
    pub(crate) observer: O,
    pub(crate) machine: Machine,
    pub(crate) watch: Watch,
    read: Option<Stamp>,
}

/// What is left to do once the journal's turn has been given up, since these take long.
enum Next {
    Step,
    Rest,
    Attempt,
    Check,
    Land,
    Propose,
}

impl<J: Job, O: Observer> Executor<J, O> {
    pub fn new(journal: Journal, run: Run, job: J, observer: O, machine: Machine) -> Self {
        Self { journal, run, job, observer, machine, watch: Watch::default(), read: None }
    }

    pub(crate) fn refresh(&mut self) -> Result<(), Refusal> {
        let stamp = self.journal.stamp();
        if stamp != self.read {
            self.run = self.journal.read()?;
            self.read = stamp;
        }
        Ok(())
    }

    pub(crate) async fn record(&mut self, event: RunEvent) -> Result<(), Refusal> {
        self.journal.add(&event)?;
        self.refresh()?;
        self.observer.event(&self.run, &event).await;
        Ok(())
    }

    pub(crate) fn workplace(&self) -> Result<&Workplace, Refusal> {
        self.run.spec.workplace.as_ref().ok_or_else(|| Refusal::new("An epic's run has no work of its own"))
    }

    /// Its agent, its set-up and its check run on another machine. Nothing from there runs here before it is approved.
    pub(crate) fn is_away(&self) -> bool {
        self.run.spec.clone.is_some()
    }

    /// Git in the user's own folder.
    pub(crate) fn checkout(&self) -> Git {
        Git::at(&self.variables(), &self.run.spec.workspace_folder)
    }

    /// For all that it starts but the requests to its server.
    fn variables(&self) -> Variables {
        let all = &self.machine.variables;
        if self.run.lands_by_pull_request() { without_tokens(all) } else { all.clone() }
    }

    /// For all that the run starts in its own trees, hooks too.
    pub(crate) fn marked_variables(&self) -> Variables {
        self.mark().added_to(&self.variables())
    }

    pub(crate) async fn end_programs(&self) {
        self.mark().end_programs().await;
    }

    fn mark(&self) -> RunMark {
        RunMark::new(&self.run.spec.id, self.journal.folder())
    }

    /// Goes on until the run has ended or paused. It fails only if the journal does.
    pub async fn drive(&mut self) -> Result<(), Refusal> {
        let mut errors = 0;
        while self.refresh().map(|()| self.run.needs_a_loop())? {
            match self.step().await {
                Ok(()) | Err(StepError::Interrupted) => errors = 0,
                Err(StepError::Refused(_)) if errors + 1 < MOST_ERRORS => {
                    errors += 1;
                    sleep(REST * errors * errors).await;
                }
                Err(StepError::Refused(cause)) => self.give_way(cause.to_string(), String::new()).await?,
                Err(StepError::Trouble { reason, detail }) => self.give_way(reason, detail).await?,
            }
        }
        Ok(())
    }

    /// Pauses at no cost. A person can always stop a run, even one whose repository or tracker has gone.
    async fn give_way(&mut self, reason: String, detail: String) -> Result<(), Refusal> {
        // It can quote git, and goes into alerts.
        let reason = scanner_for(&self.machine.variables, &self.run.spec).mask(&reason);
        self.end_programs().await;
        self.call_back_its_agent().await;
        self.refresh()?;
        if self.run.state == RunState::Stopping {
            self.cut_attempt().await?;
            let reason = format!("It was stopped, but its task was left as it is. {reason}");
            return self.record(RunEvent::Ended { is_merged: self.run.merge_commit.is_some(), reason }).await;
        }
        self.record(RunEvent::Paused { reason, cause: PauseCause::Trouble, detail }).await?;
        if !self.run.inner.has_finished_work {
            self.cut_attempt().await?;
        }
        self.record(RunEvent::Halted).await
    }

    async fn cut_attempt(&mut self) -> Result<(), Refusal> {
        let Some(attempt) = self.run.open_attempt() else { return Ok(()) };
        let exit_status = attempt.exit_status;
        let report = attempt.report.clone();
        self.record(RunEvent::AttemptEnded { outcome: Outcome::Interrupted, exit_status, report }).await
    }

    async fn step(&mut self) -> Step {
        if !self.run.inner.has_finished_work
            && let Some(attempt) = self.run.open_attempt()
        {
            return self.follow_attempt(attempt.clone()).await;
        }
        self.look_for_an_earlier_merge().await?;
        self.look_at_pull_request().await?;
        // A person's order may be under way, and this must not act on what it leaves half done.
        let turn = self.journal.turn().await?;
        self.refresh()?;
        let next = self.decide().await?;
        drop(turn);
        match next {
            Next::Step => {}
            Next::Rest => sleep(REST).await,
            Next::Attempt => self.begin_attempt().await?,
            Next::Check => self.check_work().await?,
            Next::Land => self.queue_to_land().await?,
            Next::Propose => self.follow_pull_request().await?,
        }
        Ok(())
    }

    async fn decide(&mut self) -> Step<Next> {
        if self.run.state == RunState::Paused {
            self.end_programs().await;
            self.record(RunEvent::Halted).await?;
            return Ok(Next::Step);
        }
        if self.heed_a_merge().await? || self.has_landed().await? {
            return self.complete().await.map(|()| Next::Step);
        }
        if self.run.state == RunState::Stopping {
            return self.obey_stop().await.map(|()| Next::Step);
        }
        let job_status = self.job.job_status(&self.run).await?;
        if self.heed_a_closing(&job_status).await? || self.heed(&job_status).await? {
            return Ok(Next::Step);
        }
        if self.run.inner.is_told && self.run.has_finished_its_attempt() {
            // Its agent finished before it could be interrupted.
            self.record(RunEvent::Renewed { note: None, model: None }).await?;
            return Ok(Next::Step);
        }
        match self.run.state {
            RunState::Checking if self.run.inner.reviewer_resumes_at > Some(Timestamp::now()) => {
                Ok(if self.move_to_a_spare_account().await? { Next::Step } else { Next::Rest })
            }
            RunState::Checking => self.keep_in_hand(&job_status).await.map(|()| Next::Check),
            RunState::Review | RunState::Queued | RunState::Landing | RunState::Proposed => {
                self.decide_on_passed_work(&job_status).await
            }
            _ if let Some(source) = self.run.spec.source.clone() => match self.run.attempts.is_empty() {
                true => self.copy_source(&source).await.map(|()| Next::Step),
                false => self.hand_back(&source).await.map(|()| Next::Step),
            },
            _ if job_status.has_open_decision => Ok(Next::Rest),
            RunState::Failed => self.follow_decision().await.map(|()| Next::Step),
            RunState::Retrying if self.run.has_used_its_attempts() => self.escalate().await.map(|()| Next::Step),
            _ => self.decide_on_an_attempt(&job_status).await,
        }
    }

    /// For a run whose next step is an attempt, as soon as it may make one.
    async fn decide_on_an_attempt(&mut self, job_status: &JobStatus) -> Step<Next> {
        if self.move_to_a_spare_account().await? {
            return Ok(Next::Step);
        }
        if self.run.resumes_at() > Some(Timestamp::now()) {
            return Ok(Next::Rest);
        }
        if self.pause_if_it_may_not_spend(job_status).await? {
            return Ok(Next::Step);
        }
        if !self.job.has_a_place(&self.run) {
            if self.run.reason.is_none() {
                self.record(RunEvent::PlaceAwaited).await?;
            }
            return Ok(Next::Rest);
        }
        self.job.mark(Mark::InHand).await?;
        Ok(Next::Attempt)
    }

    /// Says whether it has.
    async fn move_to_a_spare_account(&mut self) -> Result<bool, Refusal> {
        let Some((account, variables)) = self.job.account_to_move_to(&self.run) else { return Ok(false) };
        self.record(RunEvent::AccountChanged { account }).await?;
        self.machine.variables = variables;
        Ok(true)
    }

    /// Acts on what others have done to the job, and says whether that has changed the run's course.
    pub(crate) async fn heed(&mut self, job_status: &JobStatus) -> Step<bool> {
        // An agent may close its own task as it finishes.
        let is_closed = job_status.is_closed && self.run.stage != RunState::Checking;
        if let Some(reason) = job_status.lost.clone().or_else(|| is_closed.then(|| "Its task was closed".into())) {
            return self.stop(reason).await.map(|()| true);
        }
        if job_status.is_astray {
            return trouble("Its task is gone or no longer claimed; bring that back and resume, or stop the run", "");
        }
        let note = match (&job_status.unheard[..], &job_status.unfinished[..]) {
            _ if !self.run.has_passed() => return Ok(false),
            // In review, the person who approves is told of it instead.
            ([], []) if job_status.new_brief.is_none() => return Ok(false),
            ([], []) if !self.run.is_in_the_queue() && !self.run.lands_unasked() => return Ok(false),
            ([], []) if self.run.notes.iter().filter(|note| *note == REVISED).count() >= MOST_REVISIONS => {
                return trouble("Its task keeps changing; approve its work, or send that back", "");
            }
            ([], []) => REVISED.into(),
            ([], subtasks) => format!("There is more to do: {}", some_of(subtasks)),
            (asks, _) => format!("You have not seen the answer to {}. Make the work follow it", some_of(asks)),
        };
        self.record(RunEvent::Renewed { note: Some(note), model: None }).await?;
        Ok(true)
    }

    async fn decide_on_passed_work(&mut self, job_status: &JobStatus) -> Step<Next> {
        if self.has_unchecked_commit().await? {
            self.record(RunEvent::CheckStarted).await?;
            return Ok(Next::Step);
        }
        if self.run.state == RunState::Proposed {
            return Ok(Next::Propose);
        }
        if self.run.state != RunState::Review {
            return Ok(Next::Land);
        }
        if !self.run.lands_unasked() || job_status.has_open_decision {
            return Ok(Next::Rest);
        }
        self.enter_queue(None).await?;
        Ok(Next::Step)
    }

    /// An agent that closes its task would free what waits on it before its work is merged.
    pub(crate) async fn keep_in_hand(&mut self, job_status: &JobStatus) -> Step {
        if job_status.lost.is_none() && !job_status.is_astray && (job_status.is_closed || job_status.is_submitted) {
            self.job.mark(Mark::InHand).await?;
        }
        Ok(())
    }

    /// Says whether it has paused.
    pub(crate) async fn pause_if_it_may_not_spend(&mut self, job_status: &JobStatus) -> Result<bool, Refusal> {
        let spent = self.observer.spent_budgets(&self.run).await?;
        let pause = match self.run.overspent(&[]) {
            Some(reason) => RunEvent::trouble(reason),
            None if job_status.is_epic_paused => RunEvent::paused_with_its_epic(),
            None if spent.is_empty() => return Ok(false),
            None => RunEvent::paused(PauseCause::Budgets(spent.clone()), SpentBudget::sentence(&spent)),
        };
        self.record(pause).await.map(|()| true)
    }

    async fn obey_stop(&mut self) -> Step {
        self.end_programs().await;
        if let Some(decision) = self.run.decision.clone() {
            self.job.withdraw(&decision, "Its run was stopped").await?;
        }
        self.job.mark(Mark::Released).await?;
        self.stop(self.run.status()).await
    }

    pub(crate) async fn stop(&mut self, mut reason: String) -> Step {
        self.end_programs().await;
        self.cut_attempt().await?;
        if self.has_just_been_merged().await? {
            return Ok(());
        }
        if let Some(own) = self.run.open_pull_request() {
            reason += &format!(". {} stays open", own.url);
        }
        // What stays behind is only disk space.
        if self.run.spec.source.is_some() {
            let _ = self.discard_copy().await;
            return self.end(false, reason).await;
        }
        let _ = self.slim_worktree().await;
        let reason = format!("{reason}. Its work is kept in {}", self.workplace()?.worktree);
        self.end(false, reason).await
    }

    pub(crate) async fn end(&mut self, is_merged: bool, mut reason: String) -> Step {
        reason.extend(self.leave_its_host().await.map(|left| format!(". {left}")));
        if self.run.inner.reviews > 0
            && let Ok(tree) = self.reviewers_tree().await
        {
            let _ = tree.remove(&self.checkout()).await;
        }
        if !self.job.has_neighbours() {
            let _ = self.check_trees().remove_spares().await;
        }
        Ok(self.record(RunEvent::Ended { is_merged, reason }).await?)
    }

    /// Does something long unless a person's order comes first, and then takes the journal's turn for what follows.
    pub(crate) async fn interruptible<T>(&mut self, work: impl AsyncFnOnce(&mut Self) -> Step<T>) -> Step<(T, Lock)> {
        let orders = self.run.inner.orders;
        let is_overtaken =
            move |run: &Run| matches!(run.state, RunState::Paused | RunState::Stopping) || run.inner.orders != orders;
        let journal = self.journal.clone();
        // What a killed loop left running would get in the way.
        self.end_programs().await;
        let result = tokio::select! {
            result = work(self) => result,
            () = journal.wait_until(is_overtaken) => Err(StepError::Interrupted),
        };
        self.end_programs().await;
        let turn = self.journal.turn().await?;
        self.refresh()?;
        if is_overtaken(&self.run) {
            return Err(StepError::Interrupted);
        }
        Ok((result?, turn))
    }
}
