//! Who is on which task.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Worker, WorkerState};
use crate::task::BoardTask;

/// Who is on a task.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct OnIt {
    pub name: String,
    /// `None` for an assignee that is not a worker which FORGE can see.
    pub state: Option<WorkerState>,
}

/// Looks up who is on a task among the workers.
#[derive(Debug, Clone, Copy)]
pub struct Crew<'a>(&'a [Worker]);

impl<'a> Crew<'a> {
    pub fn new(workers: &'a [Worker]) -> Self {
        Self(workers)
    }

    /// The worker that has this task, or else its assignee. Nobody is on a finished one.
    pub fn on(&self, task: BoardTask<'_>) -> Option<OnIt> {
        if task.is_finished() {
            return None;
        }
        let workspace = Some(&task.board().workspace.name);
        let has_it =
            |worker: &&Worker| worker.bead.as_ref() == Some(task.id()) && worker.bead_workspace.as_ref() == workspace;
        let assignee = task.record().assignee.as_ref();
        let is_its_assignee = |worker: &&Worker| {
            assignee.is_some_and(|name| {
                name.starts_with(&worker.name) && *name == worker.name_seen_from(&task.board().workspace.host())
            })
        };
        match self.0.iter().find(has_it).or_else(|| self.0.iter().find(is_its_assignee)) {
            Some(worker) => Some(OnIt { name: worker.full_name(), state: Some(worker.state) }),
            None => assignee.map(|name| OnIt { name: name.clone(), state: None }),
        }
    }
}
