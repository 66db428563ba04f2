//! What a person can do with a run's work. Each only writes in the journal; the run's loop does the rest.

use forge_host::files::Lock;
use forge_model::action::Refusal;
use forge_model::format::some_of;
use forge_model::ids::CommitId;
use forge_model::refuse;
use forge_model::run::{LeftOut, RunEvent};

use crate::executor::Executor;
use crate::job::{Job, Mark, Observer};

impl<J: Job, O: Observer> Executor<J, O> {
    /// Puts work in its repository's landing queue. `seen` is the commit that the person looked at.
    pub async fn approve(&mut self, seen: Option<&CommitId>, by: String) -> Result<(), Refusal> {
        let _turn = self.fresh_turn().await?;
        self.run.check_passed()?;
        let branch = &self.workplace()?.branch;
        let tip = self.checkout().tip_of(branch).await;
        let checked = self.run.submission.as_ref().map(|work| &work.commit);
        if [seen, checked].into_iter().flatten().any(|known| Some(known) != tip.as_ref()) {
            refuse!("{branch} has changed since you saw it; look at it again");
        }
        let job_status = self.job.job_status(&self.run).await?;
        if let Some(reason) = job_status.lost {
            refuse!("{reason}");
        }
        if job_status.has_open_decision {
            refuse!("It has an open decision; answer that first");
        }
        if !job_status.unheard.is_empty() {
            refuse!("Its agent has not had the answer to {}, so it gets another attempt", some_of(&job_status.unheard));
        }
        if !job_status.unfinished.is_empty() {
            refuse!("It gets another attempt, because {} is not finished", some_of(&job_status.unfinished));
        }
        if let Some(brief) = job_status.new_brief {
            self.record(RunEvent::Briefed { brief }).await?;
        }
        self.enter_queue(Some(by)).await
    }

    /// Gives the next attempt a note, and says whether that has sent finished work back.
    pub async fn tell(&mut self, note: String) -> Result<bool, Refusal> {
        let _turn = self.fresh_turn().await?;
        self.run.check_can_be_told()?;
        if self.run.check_can_be_sent_back().is_err() {
            return self.record(RunEvent::Told { note }).await.map(|()| false);
        }
        self.job.mark(Mark::InHand).await?;
        self.record(RunEvent::SentBack).await?;
        self.record(RunEvent::Renewed { note: Some(note), model: None }).await.map(|()| true)
    }

    /// Lets files that were left out into the work, as they were when the person saw them.
    pub async fn include(&mut self, files: Vec<LeftOut>) -> Result<(), Refusal> {
        let _turn = self.fresh_turn().await?;
        self.run.check_can_include()?;
        let decision = self.run.decision.clone();
        self.record(RunEvent::Included { files }).await?;
        if let Some(decision) = decision {
            // Its answer is no news for the agent.
            self.record(RunEvent::Heard { ask: decision.clone() }).await?;
            self.job.withdraw(&decision, "Files that were left out are included").await?;
        }
        self.job.mark(Mark::InHand).await
    }

    async fn fresh_turn(&mut self) -> Result<Lock, Refusal> {
        let turn = self.journal.turn().await?;
        self.refresh()?;
        // A killed loop may have moved the base without saying so.
        if self.has_landed().await? {
            refuse!("The work on {} has been merged", self.run.spec.task);
        }
        Ok(turn)
    }
}
