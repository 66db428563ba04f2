//! Adds a task to a workspace.

use forge_model::Timestamp;
use forge_model::action::{self, NewTask, Plan, Refusal};
use forge_model::format::shorten;
use forge_model::ids::{TaskKey, WorkspaceName};
use serde::{Deserialize, Serialize};

use crate::actions::execution::{Execution, Work};
use crate::actions::planner::{PlannedWorkspace, Planner, place_of, writer_for};

#[derive(Debug, Serialize, Deserialize)]
pub struct CreateTaskWork {
    place: PlannedWorkspace,
    task: NewTask,
}

pub fn plan(
    planner: &Planner<'_>,
    workspace: &WorkspaceName,
    new: &NewTask,
) -> Result<(Plan, CreateTaskWork), Refusal> {
    let (board, location) = planner.workspace(workspace)?;
    let new = action::check_new_task(board, new)?;
    let writer = writer_for(board, location, planner.environment)?;
    let plan =
        planner.titled(format!("Create {:?} in {workspace}", shorten(new.title(), 80)), writer.steps_to_create(&new));
    let plan = plan.about(new.parent.iter().chain(&new.dependencies).filter_map(|id| board.get(id.as_str())));
    let work = CreateTaskWork { place: place_of(board), task: new };
    Ok((Plan { usual_arguments: writer.usual_arguments(), ..plan }, work))
}

impl Work for CreateTaskWork {
    async fn carry_out(self, execution: &mut Execution<'_>) -> Result<(), Refusal> {
        let Self { place, task } = self;
        let snapshot = execution.node.snapshot();
        let (board, writer) = execution.enter(&snapshot, &place)?;
        let created = writer.create(task).await?;
        execution.result.cautions.extend(created.cautions);
        execution.result.created = Some(TaskKey { workspace: board.workspace.name.clone(), id: created.id.clone() });
        execution.settle(Ok(format!("Created {}", created.id)), None, execution.result.created.clone());
        execution.record(&place, created.id, Timestamp::now(), "Created it".into());
        Ok(())
    }
}
