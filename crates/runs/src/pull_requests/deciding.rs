//! A pull request that someone has merged or closed, whatever its run was doing then.

use forge_model::action::Refusal;
use forge_model::ids::{CommitId, TaskId};
use forge_model::refuse;
use forge_model::run::{PullRequestEvent, PullRequestState, RunEvent, RunState};
use forge_model::task::{AskKind, DROP, DROPPED_AFTER, NewAsk, picks};

use crate::executor::Executor;
use crate::job::{Job, JobStatus, Mark, Observer};
use crate::step::Step;

const OPEN_ANOTHER: &str = "Open a new pull request";

impl<J: Job, O: Observer> Executor<J, O> {
    /// Says whether it has noted a merge.
    pub(crate) async fn heed_a_merge(&mut self) -> Step<bool> {
        match self.watch.news.take_if(|seen| seen.state == PullRequestState::Merged) {
            Some(seen) => self.note_merge(seen).await.map(|()| true),
            None => Ok(false),
        }
    }

    /// Acts on its being closed or reopened, and says whether that has changed the run's course.
    pub(crate) async fn heed_a_closing(&mut self, job_status: &JobStatus) -> Step<bool> {
        let Some(own) = self.run.pull_request.clone() else { return Ok(false) };
        let latest = self.watch.news.as_ref().map(|seen| seen.state);
        let is_busy = matches!(self.run.stage, RunState::Checking | RunState::Failed) || job_status.has_open_decision;
        match (own.state, latest, self.run.decision.clone()) {
            (PullRequestState::Open, Some(PullRequestState::Closed), _) if !is_busy => {
                self.ask_what_now(own.number).await?;
            }
            (PullRequestState::Closed, Some(PullRequestState::Open), Some(decision)) => {
                self.job.withdraw(&decision, "Its pull request was reopened").await?;
                self.go_on_unchanged(decision, PullRequestEvent::Reopened).await?;
            }
            (PullRequestState::Closed, _, Some(decision)) if !job_status.has_open_decision => {
                self.follow_the_answer(decision).await?;
            }
            _ => return Ok(false),
        }
        self.watch.hurry();
        Ok(true)
    }

    async fn ask_what_now(&mut self, number: u64) -> Step {
        // A landing has no task of its own to ask about.
        if self.run.spec.source.is_some() {
            self.note(PullRequestEvent::GivenUp).await?;
            return self.stop(format!("Pull request #{number} was closed, and not merged")).await;
        }
        let decision = NewAsk {
            kind: AskKind::Decision,
            question: format!(
                "Pull request #{number} was closed, and not merged into {}. What now?",
                self.remote()?.base
            ),
            context: format!(
                "{}\nAn answer in your own words goes to the agent, and its work then into a new pull request.",
                self.remote()?.url_of(number)
            ),
            options: vec![OPEN_ANOTHER.into(), DROP.into()],
            ..NewAsk::default()
        };
        let decision = self.job.raise(decision).await?;
        Ok(self.note(PullRequestEvent::Closed { decision }).await?)
    }

    async fn follow_the_answer(&mut self, decision: TaskId) -> Step {
        let answer = self.job.answer_to(&decision).await?.unwrap_or_default();
        if picks(&answer, DROP) {
            self.job.mark(Mark::Dropped { reason: &format!("{DROPPED_AFTER}its pull request was closed") }).await?;
            return self.stop("Its task was dropped".into()).await;
        }
        if picks(&answer, OPEN_ANOTHER) {
            return self.go_on_unchanged(decision, PullRequestEvent::GivenUp).await;
        }
        self.note(PullRequestEvent::GivenUp).await?;
        Ok(self.record(RunEvent::Renewed { note: None, model: None }).await?)
    }

    async fn go_on_unchanged(&mut self, decision: TaskId, event: PullRequestEvent) -> Step {
        // Its answer is no news for the agent.
        self.record(RunEvent::Heard { ask: decision }).await?;
        Ok(self.note(event).await?)
    }

    /// A person's word to merge the pull request, once the server's checks pass. `seen` is the commit that they looked at.
    pub async fn allow_merge(&mut self, seen: &CommitId, by: String) -> Result<(), Refusal> {
        let _turn = self.journal.turn().await?;
        self.refresh()?;
        self.run.check_passed()?;
        let Some(work) = self.run.submission.clone().filter(|work| work.commit == *seen) else {
            refuse!("{} has changed since you saw it; look at it again", self.workplace()?.branch)
        };
        self.note(PullRequestEvent::MergeAllowed { tree: work.tree, by }).await
    }
}
