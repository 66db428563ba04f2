//! The state machine of cards.

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::task::Status::{self, Assigned, Blocked, Closed, Draft, Failed, InProgress, Open, Review};

/// A step from one status of a card to another.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display, strum::VariantArray)]
pub enum Move {
    Validate,
    Assign,
    Start,
    Block,
    Unblock,
    Submit,
    #[strum(serialize = "Needs work")]
    NeedsWork,
    Fail,
    Close,
    Release,
    Retry,
    Reopen,
}

impl Move {
    pub fn starts_from(self, status: &Status) -> bool {
        match self {
            // A word that was written by hand would otherwise have no way back in.
            Self::Validate => matches!(status, Draft | Status::Other(_)),
            Self::Assign => *status == Open,
            Self::Start => matches!(status, Open | Assigned),
            Self::Block | Self::Submit => *status == InProgress,
            Self::Unblock => *status == Blocked,
            Self::NeedsWork => *status == Review,
            Self::Fail => matches!(status, InProgress | Review),
            Self::Close => *status != Closed,
            Self::Release => matches!(status, Assigned | InProgress | Blocked),
            Self::Retry => *status == Failed,
            Self::Reopen => *status == Closed,
        }
    }

    pub fn leads_to(self) -> Status {
        match self {
            Self::Validate | Self::Release | Self::Retry | Self::Reopen => Open,
            Self::Assign => Assigned,
            Self::Start | Self::Unblock | Self::NeedsWork => InProgress,
            Self::Block => Blocked,
            Self::Submit => Review,
            Self::Fail => Failed,
            Self::Close => Closed,
        }
    }

    pub fn all_from(status: &Status) -> impl Iterator<Item = Self> {
        Self::VARIANTS.iter().copied().filter(|step| step.starts_from(status))
    }

    pub fn between(from: &Status, to: &Status) -> Option<Self> {
        Self::all_from(from).find(|step| step.leads_to() == *to)
    }
}
