use super::abandoned_claim::{left_by_the_dead, left_by_the_gone};
use super::{Item, Need, Rank, Remedy, Rule, Situation, Tone};
use crate::action::Action;
use crate::format::{counted, list};
use crate::worker::{Lost, WorkerState};

/// A worker has died, or gone in the middle of a turn. If it left a claim, that is the item instead.
pub struct Dead;

impl Rule for Dead {
    fn label(&self) -> &'static str {
        "A worker has died"
    }

    fn items(&self, fleet: &Situation<'_>) -> Vec<Item> {
        let mut items = Vec::new();
        for worker in fleet.workers_in(WorkerState::Dead).filter(|worker| left_by_the_dead(worker, fleet).is_none()) {
            let title = format!("{} is dead. {}", worker.full_name(), worker.state_evidence.reason);
            items.push(Item::new(Need::Dead, &worker.id, title).with_worker(worker));
        }
        if fleet.sees_all_workers() {
            let lost: Vec<&Lost> = fleet.lost.iter().filter(|lost| !is_told_otherwise(lost, fleet)).collect();
            items.extend(lost.chunk_by(|a, b| a.at == b.at).map(lost_together));
        }
        items
    }

    fn rank(&self, _: &Item) -> Rank {
        Rank::StopsTask
    }

    fn remedies(&self, item: &Item, _: &Situation<'_>) -> Vec<Remedy> {
        if item.is_dismissable {
            vec![Remedy::act("Dismiss", Action::Dismiss(item.worker_ids.clone()))]
        } else {
            Remedy::close_its_pane(item)
        }
    }

    fn tone(&self) -> Tone {
        Tone::Failure
    }
}

fn is_told_otherwise(lost: &Lost, fleet: &Situation<'_>) -> bool {
    fleet.workers.iter().any(|worker| worker.id == lost.worker_id)
        || fleet.can_restore(&lost.worker_id)
        || fleet.holdings.iter().any(|held| held.worker_id == lost.worker_id && left_by_the_gone(held, fleet).is_some())
}

fn lost_together(all: &[&Lost]) -> Item {
    let first = all[0];
    let names: Vec<String> = all.iter().map(|lost| lost.worker.clone()).collect();
    let who = if names.len() > 3 { counted(names.len(), "worker") } else { list(&names, "and") };
    let title = if first.was_unwatched {
        format!("{who}, last seen in the middle of a turn, ended while FORGE was not running")
    } else {
        format!("{who} ended in the middle of a turn")
    };
    Item {
        worker: Some(first.worker.clone()),
        worker_id: Some(first.worker_id.clone()),
        worker_ids: all.iter().map(|lost| lost.worker_id.clone()).collect(),
        since: Some(first.at),
        is_dismissable: true,
        ..Item::new(Need::Dead, &first.worker_id, title)
    }
}
