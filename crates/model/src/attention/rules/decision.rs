use super::{Item, Need, Rank, Remedy, Rule, Situation};
use crate::task::AskKind;

/// An agent has asked for a decision, and its task waits for it.
pub struct Decision;

impl Rule for Decision {
    fn items(&self, fleet: &Situation<'_>) -> Vec<Item> {
        let mut items = Vec::new();
        for (ask, task) in fleet.open_asks(AskKind::Decision) {
            let title = format!("{} needs a decision", ask.task);
            items.push(Item::of_ask(Need::Decision, ask, task, title).holding(Some(task)));
        }
        items
    }

    fn rank(&self, _: &Item) -> Rank {
        Rank::StopsTask
    }

    fn remedies(&self, _: &Item, _: &Situation<'_>) -> Vec<Remedy> {
        vec![Remedy::AnswerAsk]
    }
}
