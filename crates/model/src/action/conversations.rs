//! What a person can change about conversations.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::conversation::BeadStretch;
use crate::ids::{SubagentId, TaskId, WorkspaceName};

/// A person's word on a conversation's beads.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum StretchCorrection {
    To {
        subagent: Option<SubagentId>,
        /// With neither, it is about all of the conversation.
        from: Option<Timestamp>,
        until: Option<Timestamp>,
        bead: Option<TaskId>,
        /// Where to look for `bead` first.
        workspace: Option<WorkspaceName>,
    },
    /// Drops all earlier ones.
    Automatic,
}

impl StretchCorrection {
    /// For one stretch, or else for the whole conversation.
    pub fn of(stretch: Option<&BeadStretch>, bead: Option<TaskId>, workspace: Option<WorkspaceName>) -> Self {
        Self::To {
            subagent: stretch.and_then(|one| one.subagent.clone()),
            from: stretch.map(|one| one.stretch.started_at),
            until: stretch.and_then(|one| one.stretch.ended_at),
            bead,
            workspace,
        }
    }
}

/// What follows the deletion of the search index.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum IndexReset {
    /// It reads only what is written from now on.
    Forget,
    /// It reads all the logs again.
    Rebuild,
}
