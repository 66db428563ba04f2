//! What writes to beads and to cards share: the lock, and what goes in and comes out.

use std::io;
use std::path::Path;
use std::time::Duration;

use forge_host::files::{self, Lock};
use forge_model::Timestamp;
use forge_model::action::{NewTask, Refusal, Seen, Verdict};
use forge_model::ids::TaskId;
use serde::{Deserialize, Serialize};

/// How long a write waits for those ahead of it.
const LOCK_TIMEOUT: Duration = Duration::from_secs(120);

/// A task that a change was planned for.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Target {
    pub id: TaskId,
    pub seen: Seen,
}

/// What came of a change to one task.
#[derive(Debug)]
pub struct Changed {
    pub id: TaskId,
    pub at: Timestamp,
    pub outcome: Result<Verdict, Refusal>,
}

impl Changed {
    pub(crate) fn now(id: &TaskId, outcome: Result<Verdict, Refusal>) -> Self {
        Self { id: id.clone(), at: Timestamp::now(), outcome }
    }
}

/// A task that has just been made.
#[derive(Debug)]
pub struct Created {
    pub id: TaskId,
    /// Ways in which it is not quite what was asked for.
    pub cautions: Vec<String>,
}

/// An epic and its tasks, which are stored together or not at all.
#[derive(Debug, Clone)]
pub struct NewEpic {
    pub epic: NewTask,
    pub children: Vec<NewChild>,
}

#[derive(Debug, Clone)]
pub struct NewChild {
    pub task: NewTask,
    /// Places among the children before it.
    pub waits_for: Vec<usize>,
}

impl NewChild {
    /// The task, once the epic and the children before it have their ids.
    pub(crate) fn below(&self, epic: &TaskId, earlier: &[TaskId]) -> NewTask {
        let dependencies = self.waits_for.iter().filter_map(|&place| earlier.get(place)).cloned().collect();
        NewTask { parent: Some(epic.clone()), dependencies, ..self.task.clone() }
    }
}

/// The right to write in a store, among all FORGE processes.
pub(crate) async fn turn(store: &Path) -> Result<Lock, Refusal> {
    Lock::on_folder(store, LOCK_TIMEOUT).await.map_err(|error| unwritable(store, &error))
}

pub(crate) fn unwritable(path: &Path, error: &io::Error) -> Refusal {
    Refusal::new(format_args!("{} cannot be written: {}", path.display(), files::describe(error)))
}
