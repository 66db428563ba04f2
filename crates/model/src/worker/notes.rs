//! What people have told FORGE about a worker.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::ids::{ConversationId, TaskId, TaskKey};

/// What people have told FORGE about a worker.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    pub name: Option<String>,
    /// Oldest first.
    pub next_up: Vec<NextUp>,
    pub pause: Option<Pause>,
    pub correction: Option<Correction>,
    pub conversation: Option<ConversationId>,
    /// The end of the latest turn that needs no reply.
    pub dismissed_turn: Option<Timestamp>,
}

/// A person's order that a worker is offered no work.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pause {
    pub at: Timestamp,
    /// So it must be told to carry on when it is resumed.
    pub interrupted_it: bool,
}

/// A person's word on which bead a worker is on. It stands until the worker itself takes another.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Correction {
    /// `None` says that it is on no bead.
    pub task: Option<TaskKey>,
    /// What the worker's pane or status file named at the time.
    pub instead_of: Option<TaskId>,
    pub made_at: Timestamp,
    /// The start of the association that it corrects.
    pub since: Timestamp,
}

/// A person's order that a worker gets this task once it has none.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct NextUp {
    pub task: TaskKey,
    pub by: String,
}
