//! The items by which agents and runs call a person back: decisions, questions, reviews, pauses and plans.

use super::{Item, Need, Situation};
use crate::format::counted;
use crate::run::{Attempt, Outcome, PauseCause, Run, RunState, SpentBudget, left_unmerged};
use crate::task::{Ask, AskKind, Board};

impl Situation<'_> {
    pub(super) fn calls_back(self) -> impl Iterator<Item = Item> {
        let asks = self.boards.iter().flat_map(move |board| {
            let open = board.set().asks.iter().filter(|ask| ask.is_open());
            open.filter_map(move |ask| asking(board, &with_output(ask, board, self.runs)))
        });
        let proposed = self.proposals.iter().filter(move |proposal| proposal.expires_at > self.now).map(|proposal| {
            let item = Item::new(Need::Proposal, format!("An agent proposes: {}", proposal.plan.title));
            Item { id: proposal.plan.id.as_str().into(), plan: Some(proposal.clone()), ..item }
        });
        let of_runs = self.runs.iter().filter_map(move |run| self.of_run(run));
        asks.chain(of_runs).chain(self.paused_by_budgets()).chain(proposed)
    }

    fn of_run(self, run: &Run) -> Option<Item> {
        if run.has_ended() && (run.state != RunState::Stopped || run.inner.is_dismissed) {
            return None;
        }
        let (spec, status) = (&run.spec, run.status());
        let board = self.boards.iter().find(|board| board.workspace.path == spec.workspace_folder);
        let (id, task) = (&spec.task, board.and_then(|board| board.get(spec.task.as_str())));
        let has_doubts = run.submission.as_ref().is_some_and(|work| work.needs_a_person());
        let item = match run.state {
            RunState::Review if !run.waits_for_a_person() => return None,
            RunState::Review if has_doubts || run.reason.is_some() => {
                Item::new(Need::Review, format!("{id} is ready for review. {status}")).about(task)
            }
            RunState::Review => Item::new(Need::Review, format!("{id} is ready for review")).holding(task),
            RunState::Queued if run.waits_for_a_person() => {
                Item::new(Need::RunPaused, format!("{id} is approved, but cannot land yet. {status}")).about(task)
            }
            RunState::Blocked if run.is_epic() => {
                Item::new(Need::RunPaused, format!("The run of {id} needs you. {status}")).about(task)
            }
            RunState::Paused if run.inner.pause == Some(PauseCause::Trouble) => {
                Item::new(Need::RunPaused, format!("The run of {id} has paused. {status}")).about(task)
            }
            RunState::Stopped if !run.inner.is_left_unmerged => {
                left_unmerged(task?, self.runs).filter(|left| left.spec.id == spec.id)?;
                let title = format!("{id} is closed, and its run has not merged its work. {status}");
                Item { is_dismissable: true, ..Item::new(Need::Unmerged, title).about(task) }
            }
            RunState::Stopped => {
                let latest = self.runs.iter().rfind(|other| other.is_for(&spec.workspace_folder, id))?;
                if latest.spec.id != spec.id || task.is_some_and(|task| task.record().is_dropped()) {
                    return None;
                }
                let title = format!("The work on {id} had passed, and is not merged. {status}");
                Item { is_dismissable: true, ..Item::new(Need::Unmerged, title).about(task) }
            }
            _ => return None,
        };
        let cause = format!("{}:{}", spec.id, run.since.as_second());
        Some(Item { id: cause.into(), run: Some(spec.id.clone()), since: Some(run.since), ..item })
    }

    /// One item for all the runs that the same budgets have paused.
    fn paused_by_budgets(self) -> Vec<Item> {
        let mut groups: Vec<(&[SpentBudget], Vec<&Run>)> = Vec::new();
        for run in self.runs {
            let Some(PauseCause::Budgets(spent)) = &run.inner.pause else { continue };
            match groups.iter_mut().find(|(known, _)| known == spent) {
                Some((_, runs)) => runs.push(run),
                None => groups.push((spent, vec![run])),
            }
        }
        let item = |(spent, runs): (&[SpentBudget], Vec<&Run>)| {
            let cause = SpentBudget::sentence(spent);
            let paused = match &runs[..] {
                [only] => format!("the run of {} is", only.spec.task),
                several => format!("{} are", counted(several.len(), "run")),
            };
            Item {
                id: cause.as_str().into(),
                paused_runs: runs.iter().map(|run| run.spec.id.clone()).collect(),
                since: runs.iter().map(|run| run.since).min(),
                ..Item::new(Need::RunPaused, format!("{cause}, so {paused} paused"))
            }
        };
        groups.into_iter().map(item).collect()
    }
}

/// A failed run's decision is stored with no program's output, and is shown with it.
pub fn with_output(ask: &Ask, board: &Board, runs: &[Run]) -> Ask {
    let is_its = |run: &&Run| run.decision.as_ref() == Some(&ask.id) && run.is_for(&board.workspace.path, &ask.task);
    let output = match runs.iter().filter(|_| ask.is_open()).find(is_its).and_then(|run| run.attempts.last()) {
        Some(Attempt { rejection: Some(rejection), .. }) => &rejection.detail,
        Some(Attempt { outcome: Some(Outcome::Failed { detail, .. }), .. }) => detail,
        _ => "",
    };
    let mut shown = ask.clone();
    if !shown.asked.context.contains(output) {
        shown.asked.context = format!("{}\n{output}", shown.asked.context);
    }
    shown
}

fn asking(board: &Board, ask: &Ask) -> Option<Item> {
    let task = board.get(ask.task.as_str()).filter(|task| !task.is_finished())?;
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
