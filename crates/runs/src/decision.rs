//! The decision that a run raises when it has used its attempts.

use forge_model::action::Refusal;
use forge_model::format::counted;
use forge_model::run::{Attempt, RunEvent};
use forge_model::task::{AskKind, DROP, DROPPED_AFTER, NewAsk, picks};

use crate::executor::Executor;
use crate::job::{Job, Mark, Observer};
use crate::step::Step;

const RETRY: &str = "Retry";
const STRONGER: &str = "Use a stronger model";
const SPLIT: &str = "Split";
const HOW_TO_SPLIT: &str = "It is too large for one go. First split it into subtasks, with `task create --parent` and a \
    description for each, using the same program as for `ask`. Then do them one at a time, and close each as you finish it.";

impl<J: Job, O: Observer> Executor<J, O> {
    fn stronger_option(&self) -> String {
        format!("{STRONGER} ({})", self.run.spec.settings.stronger_model)
    }

    /// Decisions go into git, so this has no output of any program's. The pages take that from the journal.
    pub(crate) async fn escalate(&mut self) -> Step {
        let attempts = self.run.failures + self.run.inner.rejections;
        let why = self.run.attempts.last().map(Attempt::summary).unwrap_or_default();
        let decision = NewAsk {
            kind: AskKind::Decision,
            question: format!("It has failed {}. What now?", counted(attempts as usize, "attempt")),
            context: format!("{why}."),
            options: vec![RETRY.into(), self.stronger_option(), SPLIT.into(), DROP.into()],
            ..NewAsk::default()
        };
        self.job.mark(Mark::Failed).await?;
        let decision = self.job.raise(decision).await?;
        Ok(self.record(RunEvent::Escalated { decision }).await?)
    }

    /// For a run that has failed as others have, once a person has mended the cause.
    pub async fn retry(&mut self) -> Result<(), Refusal> {
        let _turn = self.journal.turn().await?;
        self.refresh()?;
        if self.run.lacks_a_verdict() {
            return self.record(RunEvent::CheckStarted).await;
        }
        let Some(decision) = self.run.decision.clone() else { return Ok(()) };
        self.record(RunEvent::ModelReset).await?;
        self.job.withdraw(&decision, RETRY).await?;
        // At once, so that the run which started it finds it under way.
        self.record(RunEvent::Renewed { note: None, model: None }).await
    }

    /// An answer in a person's own words is a retry, and reaches the prompt as all answers do.
    pub(crate) async fn follow_decision(&mut self) -> Step {
        let Some(decision) = self.run.decision.clone() else { return Ok(()) };
        let answer = self.job.answer_to(&decision).await?.unwrap_or_default();
        if picks(&answer, DROP) {
            self.job.mark(Mark::Dropped { reason: &format!("{DROPPED_AFTER}its run failed") }).await?;
            return self.stop("Its task was dropped".into()).await;
        }
        let wants_stronger = picks(&answer, STRONGER) || picks(&answer, &self.stronger_option());
        let model = wants_stronger.then(|| self.run.spec.settings.stronger_model.clone());
        let note = picks(&answer, SPLIT).then(|| HOW_TO_SPLIT.into());
        Ok(self.record(RunEvent::Renewed { note, model }).await?)
    }
}
