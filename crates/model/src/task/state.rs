//! FORGE's word for where a task stands, whichever store holds it.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::holds::br_discards;
use super::{Status, Task};
use crate::workspace::Tracker;

/// Where a task stands, in the same words for every tracker.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, JsonSchema, strum::Display, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TaskState {
    Draft,
    Ready,
    Blocked,
    Active,
    Review,
    Failed,
    Deferred,
    Done,
    Other,
}

/// Types that bd uses for its own machinery and never offers as work.
const BD_MACHINERY: [&str; 7] = ["merge-request", "gate", "molecule", "message", "agent", "role", "rig"];

/// What, besides its own record, decides a task's state.
#[derive(Debug, Clone, Copy)]
pub(super) struct Circumstances {
    pub held: bool,
    /// The end of its deferral, if that is still to come.
    pub deferred_until: Option<Timestamp>,
    /// Its deferral has run out, and the tracker will open it the next time that anyone asks for work.
    pub has_woken: bool,
}

impl TaskState {
    pub(super) fn of(task: &Task, tracker: Tracker, circumstances: Circumstances) -> Self {
        let is_deferred = circumstances.deferred_until.is_some() || task.flags.deferred;
        match task.status {
            Status::Closed | Status::Tombstone => Self::Done,
            _ if task.flags.manually_blocked => Self::Blocked,
            // Work on it has not begun, and cannot.
            Status::Assigned if circumstances.held => Self::Blocked,
            // A card keeps these statuses through a deferral.
            Status::Assigned | Status::Draft | Status::Review | Status::Failed | Status::Other(_)
                if is_deferred && tracker == Tracker::Cards =>
            {
                Self::Deferred
            }
            Status::InProgress | Status::Hooked | Status::Assigned => Self::Active,
            Status::Blocked => Self::Blocked,
            Status::Deferred if !circumstances.has_woken => Self::Deferred,
            Status::Draft => Self::Draft,
            Status::Review => Self::Review,
            Status::Failed => Self::Failed,
            Status::Pinned | Status::Other(_) => Self::Other,
            Status::Open | Status::Deferred if circumstances.held => Self::Blocked,
            Status::Open | Status::Deferred if is_deferred => Self::Deferred,
            Status::Open | Status::Deferred => Self::of_free_open_task(task, tracker),
        }
    }

    fn of_free_open_task(task: &Task, tracker: Tracker) -> Self {
        let flags = task.flags;
        match tracker {
            Tracker::Br | Tracker::Cards if flags.pinned || flags.template || br_discards(task) => Self::Other,
            Tracker::Bd if flags.pinned || flags.ephemeral || flags.wisp => Self::Other,
            Tracker::Bd if BD_MACHINERY.contains(&task.kind.as_str()) => Self::Other,
            Tracker::BeadRs if task.assignee.is_some() => Self::Active,
            _ => Self::Ready,
        }
    }
}
