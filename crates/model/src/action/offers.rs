//! Which actions on a selection would do something to a task.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::{Move, TaskChange, Verdict, check_change};
use crate::task::{BoardTask, Status};
use crate::workspace::Tracker;

/// A kind of change that the page can offer for a task.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::VariantArray)]
pub enum Offer {
    Assign,
    Release,
    Priority,
    Label,
    Defer,
    #[strum(serialize = "Bring back")]
    BringBack,
    Close,
    Reopen,
}

impl BoardTask<'_> {
    /// A held task has no `Close`. It still closes with its blockers, and one of those has.
    pub fn offers(self, now: Timestamp) -> Vec<Offer> {
        let workspace = &self.board().workspace;
        let moves = self.moves();
        let close = TaskChange::Close { reason: String::new(), drop: false };
        let applies = |offer: &Offer| match offer {
            Offer::Assign => {
                moves.contains(&Move::Assign) && (workspace.tracker == Tracker::Cards || self.blocked_by().is_empty())
            }
            Offer::Release => moves.contains(&Move::Release) || moves.contains(&Move::Retry),
            Offer::Priority | Offer::Label => workspace.writer.can_write(),
            Offer::Defer => workspace.writer.can_write() && !self.is_finished(),
            Offer::BringBack => workspace.writer.can_write() && !self.is_finished() && self.has_own_deferral(),
            Offer::Close => check_change(self, &close, now, &TimeZone::UTC) == Ok(Verdict::Go),
            Offer::Reopen => moves.contains(&Move::Reopen),
        };
        Offer::VARIANTS.iter().copied().filter(applies).collect()
    }

    /// As against one that it has from a parent.
    pub fn has_own_deferral(self) -> bool {
        let record = self.record();
        record.status == Status::Deferred
            || record.flags.deferred
            || (record.defer_until.is_some() && record.defer_until == self.deferred_until())
    }
}
