use super::{Item, Need, Rank, Remedy, Rule, Situation};
use crate::worker::{Worker, WorkerState};

/// A worker is in a turn, and has shown no sign of life for a long time.
pub struct Stuck;

impl Rule for Stuck {
    fn label(&self) -> &'static str {
        "A worker is stuck"
    }

    fn items(&self, fleet: &Situation<'_>) -> Vec<Item> {
        let item = |worker: &Worker| {
            let title = format!("{} seems stuck", worker.name);
            Item::new(Need::Stuck, &worker.id, title).with_worker(worker).holding(worker.task(fleet.boards))
        };
        fleet.workers_in(WorkerState::Stuck).map(item).collect()
    }

    fn rank(&self, _: &Item) -> Rank {
        Rank::StopsWorker
    }

    fn remedies(&self, item: &Item, _: &Situation<'_>) -> Vec<Remedy> {
        Remedy::interrupt_or_message(item)
    }
}
