use super::{Item, Need, Rank, Remedy, Rule, Situation};
use crate::format::list;
use crate::worker::{BeadSource, Worker};

/// Two workers are on one task.
pub struct DuplicateClaim;

impl Rule for DuplicateClaim {
    fn label(&self) -> &'static str {
        "Two workers are on one task"
    }

    fn items(&self, fleet: &Situation<'_>) -> Vec<Item> {
        fleet.workers.iter().filter(|worker| worker.run.is_none()).filter_map(|worker| item(worker, fleet)).collect()
    }

    fn rank(&self, _: &Item) -> Rank {
        Rank::LAST
    }

    fn remedies(&self, item: &Item, _: &Situation<'_>) -> Vec<Remedy> {
        Remedy::interrupt_or_message(item)
    }
}

/// The item is about the first of them that has no other trouble.
fn item(worker: &Worker, fleet: &Situation<'_>) -> Option<Item> {
    let task = worker.task(fleet.boards).filter(|task| !task.is_finished())?;
    let on_it: Vec<&Worker> = fleet.on_the_bead_of(worker).collect();
    let first = on_it.iter().find(|other| !other.state.needs_a_person())?;
    if first.id != worker.id || !on_it.iter().any(|other| are_surely_two(worker, other)) {
        return None;
    }
    let names: Vec<String> = on_it.iter().map(|other| other.full_name()).collect();
    let title = format!("{} are each on {}", list(&names, "and"), task.id());
    Some(Item::of_task(Need::DuplicateClaim, task, title).with_worker(worker).with_task(Some(task)))
}

/// Agents that share a session or a checkout share its task only because FORGE cannot tell whose it is.
fn are_surely_two(one: &Worker, other: &Worker) -> bool {
    let either_is_by = |source| one.bead_source == Some(source) || other.bead_source == Some(source);
    let share_a_session = either_is_by(BeadSource::Assignee) && one.full_name() == other.full_name();
    one.id != other.id && !either_is_by(BeadSource::Branch) && !share_a_session
}
