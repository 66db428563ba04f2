use std::collections::HashMap;

use super::{Item, Need, Rank, Rule, Situation};
use crate::suggest::{Suggestion, suggest};
use crate::worker::{Worker, WorkerState};

/// A worker is idle, and there is a task for it. The page lists it among the suggestions.
pub struct IdleWithReadyWork;

impl Rule for IdleWithReadyWork {
    fn label(&self) -> &'static str {
        "A worker is idle with work ready"
    }

    fn items(&self, fleet: &Situation<'_>) -> Vec<Item> {
        let mut idle = HashMap::new();
        for worker in fleet.workers_in(WorkerState::Idle) {
            idle.entry(worker.full_name()).or_insert(worker);
        }
        suggest(fleet.boards, fleet.workers, fleet.hosts, &fleet.spend_status.advantages, 0)
            .iter()
            .filter_map(|suggestion| item(suggestion, &idle, fleet))
            .collect()
    }

    fn rank(&self, _: &Item) -> Rank {
        Rank::LAST
    }

    fn is_in_the_inbox(&self) -> bool {
        false
    }
}

fn item(suggestion: &Suggestion, idle: &HashMap<String, &Worker>, fleet: &Situation<'_>) -> Option<Item> {
    let name = suggestion.worker.as_ref()?;
    let worker = idle.get(name)?;
    let task = fleet.board(&suggestion.task.workspace)?.get(suggestion.task.id.as_str());
    let title = format!("{name} is idle, and {} is ready", suggestion.task.id);
    Some(Item::new(Need::IdleWithReadyWork, &worker.id, title).with_worker(worker).with_task(task))
}
