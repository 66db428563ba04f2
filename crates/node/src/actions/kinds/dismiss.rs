//! Takes the news that some workers were lost out of the inbox. They can then no longer be restored.

use forge_model::action::{Plan, Refusal, Step};
use forge_model::format::counted;
use forge_model::ids::WorkerId;
use forge_model::peer::Recorded;
use forge_model::{Timestamp, refuse};
use serde::{Deserialize, Serialize};

use crate::actions::execution::{Execution, Work};
use crate::actions::planner::Planner;

#[derive(Debug, Serialize, Deserialize)]
pub struct DismissWork {
    workers: Vec<WorkerId>,
}

pub fn plan(planner: &Planner<'_>, mut workers: Vec<WorkerId>) -> Result<(Plan, DismissWork), Refusal> {
    let Recorded { lost, restorable, .. } = planner.recorded;
    workers
        .retain(|id| lost.iter().any(|one| one.worker_id == *id) || restorable.iter().any(|one| one.worker_id == *id));
    if workers.is_empty() {
        refuse!("That no longer needs you");
    }
    let title = format!("Dismiss the loss of {}", counted(workers.len(), "worker"));
    Ok((planner.titled(title, vec![Step::in_the_database()]), DismissWork { workers }))
}

impl Work for DismissWork {
    async fn carry_out(self, execution: &mut Execution<'_>) -> Result<(), Refusal> {
        for worker in &self.workers {
            execution.node.store.settle_loss(worker, Timestamp::now()).await?;
            execution.node.store.forget_note(worker).await?;
        }
        execution.done(format!("Dismissed the loss of {}", counted(self.workers.len(), "worker")));
        Ok(())
    }
}
