//! What a person can do about an item, as data that the page draws.

use serde::{Deserialize, Serialize};

use super::{Item, Situation, Tone};
use crate::action::{Action, Order};
use crate::ids::{PlanId, PlanningId, RunId, WorkerId};
use crate::views::SafeHtml;

/// One button under an item, or one set of them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Remedy {
    Act {
        label: String,
        action: Box<Action>,
    },
    /// Opens the form for a message to these workers.
    Message(Vec<WorkerId>),
    /// A box for a message to this worker.
    Reply(WorkerId),
    /// The options of the item's `prompt`.
    AnswerPrompt,
    /// The answers to the item's `ask`.
    AnswerAsk,
    ExecuteOrCancel(PlanId),
    Review(RunId),
    OpenRun(RunId),
    /// A link to the item's `pull_request`.
    OpenPullRequest,
    OpenPlan(PlanningId),
    /// Opens the form that lands the item's `branch`.
    Land,
    SeeCosts,
}

impl Remedy {
    pub(super) fn act(label: impl Into<String>, action: Action) -> Self {
        Self::Act { label: label.into(), action: Box::new(action) }
    }

    /// An order to all of the item's workers. Its label is `verb` and their name.
    pub(super) fn order(verb: &str, order: Order, item: &Item) -> Self {
        let name = item.worker.as_deref().unwrap_or("all");
        Self::act(format!("{verb} {name}"), Action::Steer { workers: item.worker_ids.clone(), order })
    }

    /// For a worker that is doing the wrong thing. One with no pane cannot be steered.
    pub(super) fn interrupt_or_message(item: &Item) -> Vec<Self> {
        if item.pane.is_none() {
            return Vec::new();
        }
        vec![Self::order("Interrupt", Order::Interrupt, item), Self::Message(item.worker_ids.clone())]
    }

    pub(super) fn close_its_pane(item: &Item) -> Vec<Self> {
        if item.pane.is_none() {
            return Vec::new();
        }
        vec![Self::act("Close its pane", Action::Steer { workers: item.worker_ids.clone(), order: Order::Kill })]
    }
}

/// An item as the page shows it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct InboxRow {
    pub item: Item,
    pub tone: Tone,
    pub remedies: Vec<Remedy>,
    /// The item's `last_words`, which the hub renders.
    pub words: Option<SafeHtml>,
}

impl InboxRow {
    pub fn new(item: Item, fleet: &Situation<'_>) -> Self {
        let rule = item.kind.rule();
        Self { tone: rule.tone(), remedies: rule.remedies(&item, fleet), words: None, item }
    }
}
