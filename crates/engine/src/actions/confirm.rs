//! Carries a plan out once, and tells a page how that ended however long it took and however often it asks.

use std::path::PathBuf;
use std::time::Duration;

use forge_host::files::{self, Lock};
use forge_model::access::Right;
use forge_model::action::{InterimReply, Refusal, Report};
use forge_model::ids::PlanId;
use forge_model::{Timestamp, refuse};

use super::execute::Execution;
use crate::Engine;

/// Well within the deadline of the server, and of any proxy before it. The page then asks again.
const PATIENCE_OF_A_PAGE: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(50);

/// Held while a plan is carried out, by whichever process. So whoever gets it knows that the plan is not under way.
struct Turn {
    file: PathBuf,
    _lock: Lock,
}

impl Drop for Turn {
    fn drop(&mut self) {
        // One that stays behind is empty, and does no harm.
        let _ = std::fs::remove_file(&self.file);
    }
}

impl Engine {
    pub async fn confirm(&self, id: &PlanId) -> Report {
        let confirming = async {
            let _turn = self.turn_for(id).await?;
            let report = self.carry_out_once(id).await?;
            report.ok_or_else(|| Refusal::new("This plan has expired or has been used; nothing was run now"))
        };
        confirming.await.unwrap_or_else(Report::from)
    }

    /// A plan that has been confirmed before is not run again: this waits for it, and gives its result.
    pub async fn confirm_from_page(&self, id: PlanId) -> InterimReply {
        let confirming = async {
            let turn = self.turn_for(&id).await?;
            // Neither closing the tab nor the end of this request stops an action half way.
            let running = tokio::spawn(self.clone().carry_out_or_recall(id.clone(), turn));
            running.await.or_else(|cause| refuse!("FORGE failed while it was doing this: {cause}"))?
        };
        match tokio::time::timeout(PATIENCE_OF_A_PAGE, confirming).await {
            Ok(ended) => InterimReply::Finished(ended.unwrap_or_else(Report::from)),
            Err(_) => InterimReply::Running(id),
        }
    }

    async fn turn_for(&self, id: &PlanId) -> Result<Turn, Refusal> {
        self.who.check(Right::Act)?;
        let folder = self.options.environment.forge_home.join("actions");
        // The id is the asker's text, so it is no part of a path.
        let file = folder.join(format!("{:08x}.lock", crc32fast::hash(id.as_str().as_bytes())));
        loop {
            match files::create_private_folder(&folder).and_then(|()| Lock::if_free(&file)) {
                Ok(Some(lock)) => return Ok(Turn { file, _lock: lock }),
                Ok(None) => tokio::time::sleep(PAUSE).await,
                Err(error) => refuse!("{} cannot be used: {}", folder.display(), files::describe(&error)),
            }
        }
    }

    async fn carry_out_or_recall(self, id: PlanId, _turn: Turn) -> Result<Report, Refusal> {
        // First, since claiming writes, and a failure of that would say that nothing was changed.
        match self.store.report_of(&id).await.map_err(Refusal::new)? {
            Some(Some(report)) => return Ok(report),
            Some(None) => {
                refuse!("FORGE was stopped or failed while it was doing this, so only some of it may be done")
            }
            None => {}
        }
        let report = self.carry_out_once(&id).await?;
        report.ok_or_else(|| Refusal::new("This plan has expired or was cancelled; nothing was run"))
    }

    /// `None` if the plan is not there to confirm.
    async fn carry_out_once(&self, id: &PlanId) -> Result<Option<Report>, Refusal> {
        let claimed = self.store.confirm_plan(id, &self.options.environment.actor(), Timestamp::now()).await;
        let Some(work) = claimed.or_else(|cause| refuse!("Nothing was changed: {cause}"))? else { return Ok(None) };
        let mut execution = Execution::new(self, id);
        match serde_json::from_str(&work) {
            Ok(work) => execution.run(work).await,
            Err(_) => execution.report.refused.push(Refusal::new("Another version of FORGE made this plan; ask again")),
        }
        let entries = execution.entries();
        let finished = self.store.finish_action(id, &execution.report, &execution.changes).await;
        if let Err(cause) = finished.and(crate::feed::keep(&self.store, &entries).await) {
            execution.report.cautions.push(format!("The result is not in the audit log: {cause}"));
        }
        execution.let_pages_catch_up().await;
        let untold = self.settle_proposal(id, Some(&execution.report)).await.err();
        execution.report.cautions.extend(untold.map(|cause| cause.to_string()));
        Ok(Some(execution.report))
    }
}
