//! Accepts that a task's commits on a branch are not merged.

use forge_model::action::{Plan, Refusal, Step};
use forge_model::ids::TaskKey;
use forge_model::refuse;
use forge_model::run::TaskBranch;
use serde::{Deserialize, Serialize};

use crate::actions::execution::{Execution, Work};
use crate::actions::planner::Planner;

#[derive(Debug, Serialize, Deserialize)]
pub struct DismissBranchWork {
    task: TaskKey,
    work: TaskBranch,
}

pub fn plan(planner: &Planner<'_>, key: TaskKey, branch: &str) -> Result<(Plan, DismissBranchWork), Refusal> {
    let task = planner.snapshot.task(&key);
    let work = task.and_then(|task| {
        planner.snapshot.branches_of(task).find(|one| one.branch == branch && one.is_left_behind(task))
    });
    let Some(work) = work else { refuse!("That no longer needs you") };
    let plan =
        planner.titled(format!("Leave the work on {} unmerged, on {branch}", key.id), vec![Step::in_the_database()]);
    Ok((plan, DismissBranchWork { task: key, work: work.clone() }))
}

impl Work for DismissBranchWork {
    async fn carry_out(self, execution: &mut Execution<'_>) -> Result<(), Refusal> {
        execution.node.store.dismiss_task_branch(&self.work).await?;
        execution.result.affected.branches = true;
        let done = format!("Left the work on {} unmerged, on {}", self.task.id, self.work.branch);
        execution.settle(Ok(done), None, Some(self.task));
        Ok(())
    }
}
