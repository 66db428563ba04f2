//! The items by which agents and runs call a person back: decisions, questions, reviews, pauses and plans.

use super::{Item, Need, Situation};
use crate::run::{Run, RunState};
use crate::task::{Ask, AskKind, Board};

impl Situation<'_> {
    pub(super) fn calls_back(self) -> impl Iterator<Item = Item> {
        let asks = self.boards.iter().flat_map(|board| board.set().asks.iter().filter_map(|ask| asking(board, ask)));
        let proposed = self.proposals.iter().filter(move |proposal| proposal.expires_at > self.now).map(|proposal| {
            let item = Item::new(Need::Proposal, format!("An agent proposes: {}", proposal.plan.title));
            Item { id: proposal.plan.id.as_str().into(), plan: Some(proposal.clone()), ..item }
        });
        asks.chain(self.runs.iter().filter_map(move |run| self.of_run(run))).chain(proposed)
    }

    fn of_run(self, run: &Run) -> Option<Item> {
        let (charter, status) = (&run.charter, run.status());
        let board = self.boards.iter().find(|board| board.workspace.path == charter.workspace_folder);
        let (id, task) = (&charter.task, board.and_then(|board| board.get(charter.task.as_str())));
        let item = match (run.state, &run.reason) {
            (RunState::Review, None) if charter.settings.approves => return None,
            (RunState::Review, None) => Item::new(Need::Review, format!("{id} is ready for review")).holding(task),
            (RunState::Review, Some(_)) => {
                Item::new(Need::Review, format!("{id} was not merged. {status}")).about(task)
            }
            (RunState::Paused, _) if run.is_in_trouble => {
                Item::new(Need::RunPaused, format!("The run of {id} has paused. {status}")).about(task)
            }
            _ => return None,
        };
        let cause = format!("{}:{}", charter.id, run.since.as_second());
        Some(Item { id: cause.into(), run: Some(charter.id.clone()), since: Some(run.since), ..item })
    }
}

fn asking(board: &Board, ask: &Ask) -> Option<Item> {
    let task = board.get(ask.task.as_str()).filter(|task| ask.is_open() && !task.is_finished())?;
    let item = match ask.asked.kind {
        AskKind::Decision => Item::new(Need::Decision, format!("{} needs a decision", ask.task)).holding(Some(task)),
        AskKind::Question => {
            let title = format!("{} has a question, of {} urgency", ask.task, ask.asked.urgency);
            Item::new(Need::Question, title).about(Some(task))
        }
    };
    let id = format!("{}:{}", board.workspace.name, ask.id).into();
    Some(Item { id, ask: Some(ask.clone()), worker: ask.asked_by.clone(), since: ask.asked_at, ..item })
}
