use super::{Item, Need, Rank, Remedy, Rule, Situation};
use crate::run::Run;
use crate::task::AskKind;

/// An agent has asked for a decision, and its task waits for it.
pub struct Decision;

impl Rule for Decision {
    fn label(&self) -> &'static str {
        "A decision blocks a task"
    }

    fn items(&self, fleet: &Situation<'_>) -> Vec<Item> {
        let mut items = Vec::new();
        for (ask, task) in fleet.open_asks(AskKind::Decision) {
            let is_its = |run: &&Run| {
                run.decision.as_ref() == Some(&ask.id) && run.is_for(&task.board().workspace.path, task.id())
            };
            if fleet.runs.iter().find(is_its).is_some_and(|run| run.has_failed_with_others(fleet.runs)) {
                continue;
            }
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
