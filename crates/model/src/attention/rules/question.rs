use super::{Item, Need, Rank, Remedy, Rule, Situation, Tone};
use crate::task::AskKind;

/// An agent has asked a question, and goes on without the answer.
pub struct Question;

impl Rule for Question {
    fn label(&self) -> &'static str {
        "An agent asks a question"
    }

    fn items(&self, fleet: &Situation<'_>) -> Vec<Item> {
        let mut items = Vec::new();
        for (ask, task) in fleet.open_asks(AskKind::Question) {
            let title = format!("{} has a question, of {} urgency", ask.task, ask.asked.urgency);
            items.push(Item::of_ask(Need::Question, ask, task, title).with_task(Some(task)));
        }
        items
    }

    fn rank(&self, item: &Item) -> Rank {
        item.ask.as_ref().map_or(Rank::LAST, |ask| Rank::Last(ask.asked.urgency))
    }

    fn remedies(&self, _: &Item, _: &Situation<'_>) -> Vec<Remedy> {
        vec![Remedy::AnswerAsk]
    }

    fn tone(&self) -> Tone {
        Tone::Request
    }
}
