//! What a rule says about its kind of need.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::{Item, Remedy, Situation};
use crate::ids::CauseId;
use crate::task::Urgency;

/// One kind of need: how it is found, where it stands, and what can be done about it.
pub trait Rule {
    /// What people choose its alerts by.
    fn label(&self) -> &'static str;

    fn items(&self, fleet: &Situation<'_>) -> Vec<Item>;

    fn rank(&self, item: &Item) -> Rank;

    fn remedies(&self, _: &Item, _: &Situation<'_>) -> Vec<Remedy> {
        Vec::new()
    }

    fn tone(&self) -> Tone {
        Tone::Warning
    }

    /// False if the page has a place of its own for these items.
    fn is_in_the_inbox(&self) -> bool {
        true
    }

    /// An alert leaves the machine, so a title that quotes an agent or its provider needs another.
    fn alert_title(&self, item: &Item) -> String {
        item.title.clone()
    }

    /// The item's id for someone who may not see screens. It differs only if it is made from private text.
    fn redacted_id(&self, item: &Item) -> CauseId {
        item.id.clone()
    }
}

/// How much waits for a person.
#[derive(Debug, Clone, Copy)]
pub enum Rank {
    /// It stops all work, or costs more each minute.
    First,
    /// It stops its task, if it has one.
    StopsTask,
    /// It stops a worker. That holds something up even if FORGE cannot tell what, so it counts as a task of usual priority.
    StopsWorker,
    /// Work goes on. Among these, the most urgent is first.
    Last(Urgency),
}

impl Rank {
    /// For what stops nothing, and has no urgency of its own.
    pub const LAST: Self = Self::Last(Urgency::Medium);

    /// Within a band, items go by their task's priority and then by how many tasks wait for it.
    pub fn sort_key(self, item: &Item) -> impl Ord + use<> {
        let (band, urgency) = match self {
            Self::First => (0, None),
            Self::StopsTask | Self::StopsWorker => (1, None),
            Self::Last(urgency) => (2, Some(urgency)),
        };
        let priority = match self {
            Self::StopsWorker => Some(item.priority.unwrap_or_default()),
            _ => item.priority,
        };
        (band, Reverse(urgency), priority.is_none(), priority, Reverse(item.holds_up))
    }
}

/// Chooses an item's icon and colour.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Tone {
    Failure,
    Warning,
    /// Nothing is wrong.
    Request,
}
