//! Whether a task may wait for one in another workspace.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Action, Refusal, TaskChange};
use crate::ids::{TaskId, WorkspaceName};
use crate::refuse;
use crate::task::across::{Target, named_workspace, target};
use crate::task::{Board, BoardTask};
use crate::workspace::Tracker;

/// A dependency that an action would add.
#[derive(Debug, Clone, Copy)]
pub struct NewDependency<'a> {
    pub workspace: &'a WorkspaceName,
    /// `None` for a task that is being created.
    pub of: Option<&'a TaskId>,
    pub on: &'a TaskId,
}

impl Action {
    pub fn new_dependencies(&self) -> Vec<NewDependency<'_>> {
        match self {
            Self::CreateTask { workspace, task } => {
                task.dependencies.iter().map(|on| NewDependency { workspace, of: None, on }).collect()
            }
            Self::ChangeTasks { tasks, change: TaskChange::AddDependency { on }, .. } => {
                tasks.iter().map(|key| NewDependency { workspace: &key.workspace, of: Some(&key.id), on }).collect()
            }
            _ => Vec::new(),
        }
    }
}

impl NewDependency<'_> {
    /// Judges what its own workspace cannot. It gives what a person should know.
    pub fn check_across(self, boards: &[Arc<Board>]) -> Result<Option<String>, Refusal> {
        let Self { on, .. } = self;
        let Some(own) = boards.iter().find(|board| board.workspace.name == *self.workspace) else { return Ok(None) };
        let waiting = self.of.and_then(|id| own.get(id.as_str()));
        if waiting.is_some_and(|task| task.record().depends_on(on)) {
            return Ok(None);
        }
        let found = target(boards, own, on);
        if let Some((waiting, awaited)) = waiting.zip(found.task())
            && is_a_cycle_across(boards, awaited, waiting)
        {
            refuse!("{} cannot wait on {on}, because that would make a cycle through another workspace", waiting.id());
        }
        if !own.is_addressed_elsewhere(on) {
            return Ok(None);
        }
        let tracker = own.workspace.tracker;
        match (found, named_workspace(boards, own, on)) {
            (_, Some(named)) if named.workspace.name == *self.workspace => {
                refuse!("{on} names {} itself; give only the id of one of its tasks", self.workspace)
            }
            (Target::Missing, Some(named)) if !on.is_external() => {
                refuse!("There is no task {on}: {} does not have it", named.workspace.name)
            }
            (Target::Missing, _) => Ok(Some(format!("No task stands for {on} yet"))),
            (Target::Unloaded, _) if tracker == Tracker::Cards => {
                Ok(Some(format!("The workspace of {on} is not loaded, so the card is held until it is")))
            }
            // A tracker would complete a partial id to whatever matches.
            (Target::Unloaded, _) if !on.is_external() => refuse!("The workspace of {on} is not loaded"),
            (Target::Task(_), _) if tracker == Tracker::Bd => {
                Ok(Some("bd does not hold a bead for another workspace's task. FORGE shows the wait".into()))
            }
            _ => Ok(None),
        }
    }
}

/// Whether `from` waits for `to` by way of another workspace. A cycle within one is its own tracker's to refuse.
fn is_a_cycle_across<'a>(boards: &'a [Arc<Board>], from: BoardTask<'a>, to: BoardTask<'_>) -> bool {
    let mut seen = HashSet::new();
    // What waits for an epic waits for the tasks in it.
    let mut ways: Vec<_> = from.with_descendants().into_iter().map(|task| (task, false)).collect();
    while let Some((task, had_left)) = ways.pop() {
        let has_left = had_left || task.board().workspace.name != to.board().workspace.name;
        if has_left && task.key() == to.key() {
            return true;
        }
        if seen.insert((task.key(), has_left)) {
            let awaited = task.record().dependencies().filter_map(|id| target(boards, task.board(), id).task());
            ways.extend(
                awaited.flat_map(BoardTask::with_descendants).chain(task.parent()).map(|next| (next, has_left)),
            );
        }
    }
    false
}
