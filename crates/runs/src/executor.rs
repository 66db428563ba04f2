//! The loop. Each step goes by the journal alone, so a new loop can take over from one that was killed at any point.

use std::time::Duration;

use forge_host::files::{Lock, Stamp};
use forge_host::process::Variables;
use forge_model::action::Refusal;
use forge_model::format::{counted, shorten};
use forge_model::run::{Driver, Outcome, Run, RunEvent, RunState, Workplace};
use forge_model::task::{AskKind, NewAsk};
use forge_model::{Timestamp, refuse};
use tokio::time::sleep;

use crate::git::{Git, NotMerged, some_of};
use crate::job::{Job, Mark, Observer, Standing};
use crate::journal::Journal;

pub(crate) const GLANCE: Duration = Duration::from_millis(100);
/// Between looks at a job that waits for a person.
const REST: Duration = Duration::from_millis(500);
/// A tracker can be busy for a moment. After this many errors in a row the run pauses.
const MOST_ERRORS: u32 = 4;

const RETRY: &str = "Retry";
const STRONGER: &str = "Use a stronger model";
const SPLIT: &str = "Split";
const DROP: &str = "Drop";

pub struct Executor<J, O> {
    pub(crate) journal: Journal,
    pub(crate) run: Run,
    pub(crate) job: J,
    pub(crate) observer: O,
    pub(crate) variables: Variables,
    read: Option<Stamp>,
}

impl<J: Job, O: Observer> Executor<J, O> {
    pub fn new(journal: Journal, run: Run, job: J, observer: O, variables: Variables) -> Self {
        Self { journal, run, job, observer, variables, read: None }
    }

    pub(crate) fn refresh(&mut self) -> Result<(), Refusal> {
        let stamp = self.journal.stamp();
        if stamp != self.read {
            (self.run, self.read) = (self.journal.read()?, stamp);
        }
        Ok(())
    }

    pub async fn record(&mut self, event: RunEvent) -> Result<(), Refusal> {
        self.journal.add(&event)?;
        self.refresh()?;
        self.observer.event(&self.run, &event).await;
        Ok(())
    }

    pub(crate) fn workplace(&self) -> Result<&Workplace, Refusal> {
        self.run.charter.workplace.as_ref().ok_or_else(|| Refusal::new("An epic's run has no work of its own"))
    }

    fn checkout(&self) -> Git {
        Git::at(&self.variables, &self.run.charter.workspace_folder)
    }

    pub(crate) async fn worktree(&self) -> Result<Git, Refusal> {
        self.checkout().enter(self.workplace()?, &self.run.charter.base).await
    }

    /// Goes on until the run has ended or paused. It fails only if the journal does.
    pub async fn drive(&mut self) -> Result<(), Refusal> {
        let mut errors = 0;
        while self.refresh().map(|()| self.run.needs_a_loop())? {
            match self.step().await {
                Ok(()) => errors = 0,
                Err(_) if errors + 1 < MOST_ERRORS => {
                    errors += 1;
                    sleep(REST * errors * errors).await;
                }
                Err(cause) => return self.give_way(cause).await,
            }
        }
        Ok(())
    }

    /// A person can always stop a run, even one whose repository or tracker has gone.
    async fn give_way(&mut self, cause: Refusal) -> Result<(), Refusal> {
        if self.run.open_attempt().is_some() {
            self.record(RunEvent::AttemptEnded {
                outcome: Outcome::Interrupted,
                exit_status: None,
                report: String::new(),
            })
            .await?;
        }
        self.record(match self.run.state {
            RunState::Stopping => RunEvent::Ended {
                is_merged: false,
                reason: format!("It was stopped, but its task was not released. {cause}"),
            },
            _ => RunEvent::Paused { reason: cause.to_string(), is_trouble: true },
        })
        .await
    }

    async fn step(&mut self) -> Result<(), Refusal> {
        if let Some(attempt) = self.run.open_attempt().cloned() {
            return self.finish_attempt(attempt).await;
        }
        // A person's order may be under way, and this must not act on what it leaves half done.
        let turn = self.journal.turn().await?;
        self.refresh()?;
        match self.run.state {
            RunState::Paused | RunState::Merged | RunState::Stopped => return Ok(()),
            RunState::Stopping => {
                if let Some(decision) = self.run.decision.clone() {
                    self.job.withdraw(&decision).await?;
                }
                self.job.mark(Mark::Released).await?;
                return self.stop(self.run.status()).await;
            }
            _ => {}
        }
        let standing = self.job.standing().await?;
        if let Some(reason) = standing.lost.or_else(|| standing.is_closed.then(|| "Its task was closed".into())) {
            return self.stop(reason).await;
        }
        if standing.is_astray {
            let reason = "Its task is gone or no longer claimed; bring that back and resume, or stop the run".into();
            return self.record(RunEvent::Paused { reason, is_trouble: true }).await;
        }
        let settings = &self.run.charter.settings;
        match self.run.state {
            _ if standing.has_open_decision => {}
            RunState::Review if settings.approves && self.run.reason.is_none() => {
                return self.merge(None).await.map(drop).or(Ok(()));
            }
            RunState::Review => {}
            RunState::Failed => return self.follow_decision().await,
            RunState::Retrying if self.run.failures >= settings.max_attempts => return self.escalate().await,
            _ if self.run.resumes_at() > Some(Timestamp::now()) => {}
            _ if self.run.overspent(&[]).is_some() => return self.pause_if_overspent().await,
            _ => {
                self.job.mark(Mark::InHand).await?;
                return self.begin_attempt().await;
            }
        }
        drop(turn);
        sleep(REST).await;
        Ok(())
    }

    pub(crate) async fn pause_if_overspent(&mut self) -> Result<(), Refusal> {
        let Some(reason) = self.run.overspent(&[]) else { return Ok(()) };
        self.record(RunEvent::Paused { reason, is_trouble: true }).await
    }

    async fn stop(&mut self, reason: String) -> Result<(), Refusal> {
        let reason = format!("{reason}. Its work is kept in {}", self.workplace()?.worktree);
        self.record(RunEvent::Ended { is_merged: false, reason }).await
    }

    /// An agent that closes its task would free what waits on it before its work is merged.
    pub(crate) async fn show_outcome(&mut self, outcome: &Outcome, standing: &Standing) -> Result<(), Refusal> {
        match outcome {
            _ if standing.lost.is_some() || standing.is_astray => Ok(()),
            Outcome::Succeeded => self.job.mark(Mark::InReview).await,
            _ if standing.is_closed || standing.is_submitted => self.job.mark(Mark::InHand).await,
            _ => Ok(()),
        }
    }

    async fn escalate(&mut self) -> Result<(), Refusal> {
        let context = match self.run.attempts.last().and_then(|attempt| attempt.outcome.as_ref()) {
            Some(Outcome::Failed { reason, detail }) => format!("{reason}.\n{detail}"),
            _ => String::new(),
        };
        let stronger = format!("{STRONGER} ({})", self.run.charter.settings.stronger_model);
        let decision = NewAsk {
            kind: AskKind::Decision,
            question: format!("It has failed {}. What now?", counted(self.run.failures as usize, "attempt")),
            context: context.replace('\0', ""),
            options: vec![RETRY.into(), stronger, SPLIT.into(), DROP.into()],
            ..NewAsk::default()
        };
        self.job.mark(Mark::Failed).await?;
        let decision = self.job.raise(decision).await?;
        self.record(RunEvent::Escalated { decision }).await
    }

    /// An answer in a person's own words is a retry, and reaches the prompt as all answers do.
    async fn follow_decision(&mut self) -> Result<(), Refusal> {
        let Some(decision) = self.run.decision.clone() else { return Ok(()) };
        let answer = self.job.answer_to(&decision).await?.unwrap_or_default().to_lowercase();
        let is = |option: &str| answer.trim_end_matches('.').split(" (").next() == Some(&option.to_lowercase());
        if is(DROP) {
            self.job.mark(Mark::Dropped { reason: "Dropped after its run failed" }).await?;
            return self.stop("Its task was dropped".into()).await;
        }
        let split = "It is too large for one go. First split it into subtasks, with `task create --parent` and a description \
                     for each, using the same program as for `ask`. Then do them one at a time, and close each as you finish it.";
        let model = is(STRONGER).then(|| self.run.charter.settings.stronger_model.clone());
        self.record(RunEvent::Renewed { note: is(SPLIT).then(|| split.into()), model }).await
    }

    /// Sends work that is in review back, with a note for the next attempt.
    pub async fn send_back(&mut self, note: String) -> Result<(), Refusal> {
        let _turn = self.turn_in_review().await?;
        self.job.mark(Mark::InHand).await?;
        self.record(RunEvent::Renewed { note: Some(note), model: None }).await
    }

    /// Merges work that is in review and closes its job. It gives a caution if something was left behind.
    pub async fn approve(&mut self, seen: Option<&str>) -> Result<Option<Refusal>, Refusal> {
        let _turn = self.turn_in_review().await?;
        self.merge(seen).await
    }

    async fn turn_in_review(&mut self) -> Result<Lock, Refusal> {
        let turn = self.journal.turn().await?;
        self.refresh()?;
        self.run.check_in_review().map(|()| turn)
    }

    /// A refusal is kept in the journal, so that the inbox shows it and nothing tries again unasked.
    async fn merge(&mut self, seen: Option<&str>) -> Result<Option<Refusal>, Refusal> {
        let (reason, is_conflict) = match self.merge_and_close(seen).await {
            Ok(()) => return Ok(self.checkout().tidy(self.workplace()?, self.run.merge_commit.is_some()).await.err()),
            Err(NotMerged::Other(refusal)) => (refusal.to_string(), false),
            Err(NotMerged::Conflict(files)) => {
                let (base, worktree) = (&self.run.charter.base, &self.workplace()?.worktree);
                let remedy =
                    format!("send it back for the agent to resolve, or merge {base} in {worktree} and approve again");
                (format!("It conflicts with {base} in {}; {remedy}", some_of(&files)), true)
            }
        };
        self.record(RunEvent::MergeRefused { reason: reason.clone(), is_conflict }).await?;
        refuse!("{reason}")
    }

    async fn merge_and_close(&mut self, seen: Option<&str>) -> Result<(), NotMerged> {
        let (charter, branch) = (self.run.charter.clone(), self.workplace()?.branch.clone());
        let standing = self.job.standing().await?;
        if let Some(reason) = standing.lost {
            return Err(Refusal::new(reason).into());
        }
        if standing.has_open_decision {
            return Err(Refusal::new("It has an open decision; answer that, and approve again").into());
        }
        let commit = self
            .checkout()
            .merge(&branch, seen, &charter.base, &format!("Merge {}: {}", charter.task, charter.title))
            .await?;
        let reason = match &commit {
            Some(commit) => format!("Merged into {} as {commit:.10}", charter.base),
            None => format!("{} already had all of it", charter.base),
        };
        if let Some(commit) = commit {
            self.record(RunEvent::Merged { commit }).await?;
        }
        // A plain command's last words are raw output, which can hold secrets. Everyone reads a task, and git keeps it.
        let last = self.run.attempts.last().filter(|_| !matches!(self.run.charter.settings.driver, Driver::Command(_)));
        let said = last.map(|attempt| shorten(&attempt.report, 2_000)).unwrap_or_default();
        let closed = self.job.mark(Mark::Done { report: format!("{reason}. {said}").trim_end() }).await;
        closed.map_err(|cause| {
            Refusal::new(format_args!("{reason}, but its task is not closed; approve again. {cause}"))
        })?;
        Ok(self.record(RunEvent::Ended { is_merged: true, reason }).await?)
    }
}
