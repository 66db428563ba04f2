//! Judges again, when it is confirmed, a plan that puts someone to work on a task.
//!
//! A person may assign a held card once they have been told so. They have not been told of a hold that came later.

use forge_model::action::{Action, Plan, Refusal, TaskChange};
use forge_model::format::some_of;
use forge_model::ids::{TaskId, TaskKey};
use forge_model::task::BoardTask;
use forge_model::workspace::Writer;
use serde::{Deserialize, Serialize};

use super::execution::Execution;
use super::planner::{PlannedWorkspace, place_of};
use crate::snapshot::Snapshot;

/// What held one task when the plan was made.
#[derive(Debug, Serialize, Deserialize)]
pub struct Holds {
    task: TaskId,
    blocked_by: Vec<TaskId>,
    is_deferred: bool,
}

impl Holds {
    fn of(task: BoardTask<'_>) -> Self {
        let is_deferred = task.deferred_until().is_some() || task.record().flags.deferred;
        Self { task: task.id().clone(), blocked_by: task.blocked_by().to_vec(), is_deferred }
    }

    fn check(&self, task: BoardTask<'_>) -> Result<(), Refusal> {
        let mut now = Self::of(task);
        now.blocked_by.retain(|hold| !self.blocked_by.contains(hold));
        let news = if !now.blocked_by.is_empty() {
            format!("waits on {}", some_of(&now.blocked_by))
        } else if now.is_deferred && !self.is_deferred {
            "is deferred".into()
        } else {
            return Ok(());
        };
        Err(Refusal::conflict(format_args!(
            "{} now {news}, which the plan did not say, so nothing was done",
            self.task
        )))
    }
}

/// A run is left out, since it judges its task again as it starts.
pub fn gives_out_work(action: &Action) -> bool {
    match action {
        Action::ChangeTasks { change, .. } => matches!(change, TaskChange::Assign { .. }),
        Action::Dispatch { .. } => true,
        Action::Spawn(spawn) => spawn.bead.is_some(),
        _ => false,
    }
}

/// What holds each of a plan's tasks now.
pub fn of_plan(plan: &Plan, snapshot: &Snapshot) -> Vec<(PlannedWorkspace, Vec<Holds>)> {
    let keys = plan.tasks.iter().map(|task| TaskKey { workspace: task.workspace.clone(), id: task.id.clone() });
    let tasks: Vec<BoardTask<'_>> = keys.filter_map(|key| snapshot.task(&key)).collect();
    let workspaces = tasks.chunk_by(|one, other| one.board().workspace.name == other.board().workspace.name);
    let holds = workspaces.map(|own| (place_of(own[0].board()), own.iter().copied().map(Holds::of).collect()));
    holds.collect()
}

/// Refuses if one of the tasks is held by more than was `planned`.
pub async fn check(execution: &mut Execution<'_>, planned: &[(PlannedWorkspace, Vec<Holds>)]) -> Result<(), Refusal> {
    let snapshot = execution.node.snapshot();
    for (place, tasks) in planned {
        // A decision can be newer than the snapshot. Beads are not read again, which can take seconds.
        let cards = match place.writer {
            Writer::Cards => Some(execution.editor(place)?.board().await?),
            _ => None,
        };
        let shown = || snapshot.workspaces().map(|(board, _)| board).find(|one| one.workspace.path == place.folder);
        let Some(board) = cards.as_ref().or_else(shown) else { continue };
        for holds in tasks {
            board.get(holds.task.as_str()).map_or(Ok(()), |task| holds.check(task))?;
        }
    }
    Ok(())
}
