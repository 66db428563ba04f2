//! Says that the turn that a worker has ended needs no reply.

use forge_model::action::{Plan, Refusal, Step};
use forge_model::ids::WorkerId;
use forge_model::{Timestamp, refuse};
use serde::{Deserialize, Serialize};

use crate::actions::execution::{Execution, Work};
use crate::actions::planner::Planner;

#[derive(Debug, Serialize, Deserialize)]
pub struct DismissTurnWork {
    worker: WorkerId,
    name: String,
    ended_at: Timestamp,
}

pub fn plan(planner: &Planner<'_>, id: WorkerId, ended_at: Timestamp) -> Result<(Plan, DismissTurnWork), Refusal> {
    let worker = planner.snapshot.worker(&id);
    let Some(worker) = worker.filter(|worker| worker.ended_turn.as_ref().is_some_and(|turn| turn.at == ended_at))
    else {
        refuse!("That no longer needs you");
    };
    let name = worker.name.clone();
    let plan = planner.titled(format!("Leave {name} without a reply"), vec![Step::in_the_database()]);
    Ok((plan, DismissTurnWork { worker: id, name, ended_at }))
}

impl Work for DismissTurnWork {
    async fn carry_out(self, execution: &mut Execution<'_>) -> Result<(), Refusal> {
        execution.node.store.dismiss_turn(&self.worker, self.ended_at).await?;
        execution.result.affected.workers = true;
        execution.done(format!("Left {} without a reply", self.name));
        Ok(())
    }
}
