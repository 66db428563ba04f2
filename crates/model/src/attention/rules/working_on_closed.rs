use jiff::SignedDuration;

use super::{Item, Need, Rank, Remedy, Rule, Situation};
use crate::worker::{Worker, WorkerState};

/// A worker that closes its own task takes about this long to commit and report.
const WRAPPING_UP: SignedDuration = SignedDuration::from_mins(2);

/// A worker is still at work on a task that was closed a while ago.
pub struct WorkingOnClosed;

impl Rule for WorkingOnClosed {
    fn label(&self) -> &'static str {
        "A worker is on a closed task"
    }

    fn items(&self, fleet: &Situation<'_>) -> Vec<Item> {
        fleet.workers_in(WorkerState::Working).filter_map(|worker| item(worker, fleet)).collect()
    }

    fn rank(&self, _: &Item) -> Rank {
        Rank::LAST
    }

    fn remedies(&self, item: &Item, _: &Situation<'_>) -> Vec<Remedy> {
        Remedy::interrupt_or_message(item)
    }
}

fn item(worker: &Worker, fleet: &Situation<'_>) -> Option<Item> {
    let task = worker.task(fleet.boards).filter(|task| task.is_finished())?;
    let closed_at = task.record().closed_at.or(task.record().updated_at);
    if closed_at.is_some_and(|at| fleet.now.duration_since(at) <= WRAPPING_UP) {
        return None;
    }
    let title = format!("{} is working on {}, which is closed", worker.name, task.id());
    Some(Item::new(Need::WorkingOnClosed, &worker.id, title).with_worker(worker).with_task(Some(task)))
}
