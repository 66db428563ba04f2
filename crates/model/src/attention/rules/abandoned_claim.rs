use super::{Item, Need, Rank, Remedy, Rule, Situation, Tone};
use crate::action::{Action, TaskChange};
use crate::task::{BoardTask, TaskState};
use crate::worker::{BeadSource, Holding, Worker, WorkerState};

/// One of FORGE's own workers is dead or gone, and its task is still claimed.
pub struct AbandonedClaim;

impl Rule for AbandonedClaim {
    fn label(&self) -> &'static str {
        "A claim is abandoned"
    }

    fn items(&self, fleet: &Situation<'_>) -> Vec<Item> {
        let of_the_dead = fleet.workers_in(WorkerState::Dead).filter_map(|worker| {
            let task = left_by_the_dead(worker, fleet)?;
            Some(item(task, &worker.full_name(), "dead").with_worker(worker))
        });
        let of_the_gone = fleet.holdings.iter().filter_map(|held| {
            let item = item(left_by_the_gone(held, fleet)?, &held.worker, "gone");
            Some(Item { worker: Some(held.worker.clone()), worker_id: Some(held.worker_id.clone()), ..item })
        });
        of_the_dead.chain(of_the_gone).collect()
    }

    fn rank(&self, _: &Item) -> Rank {
        Rank::StopsTask
    }

    fn remedies(&self, item: &Item, fleet: &Situation<'_>) -> Vec<Remedy> {
        match item.task() {
            Some(task) if fleet.board(&task.workspace).is_some_and(|board| board.workspace.writer.can_write()) => {
                vec![Remedy::act(format!("Release {}", task.id), Action::change(task, TaskChange::Release))]
            }
            _ if is_of_a_gone_pod(item, fleet) => {
                vec![Remedy::act("Dismiss", Action::Dismiss(item.worker_id.iter().cloned().collect()))]
            }
            _ => Remedy::close_its_pane(item),
        }
    }

    fn tone(&self) -> Tone {
        Tone::Failure
    }
}

fn is_of_a_gone_pod(item: &Item, fleet: &Situation<'_>) -> bool {
    let mut gone = fleet.hosts.iter().filter(|host| host.is_gone);
    item.worker_id.as_ref().is_some_and(|id| gone.any(|host| host.name.unqualify(id.as_str()).is_some()))
}

fn item(task: BoardTask<'_>, worker: &str, fate: &str) -> Item {
    let title = format!("{worker} is {fate}, and its task is still claimed");
    Item::of_task(Need::AbandonedClaim, task, title).holding(Some(task))
}

pub fn left_by_the_dead<'a>(worker: &Worker, fleet: &Situation<'a>) -> Option<BoardTask<'a>> {
    let task = worker.task(fleet.boards)?;
    let is_claimed = task.state() == TaskState::Active && worker.bead_source != Some(BeadSource::Branch);
    let is_unattended = fleet.sees_all_workers() && fleet.on_the_bead_of(worker).next().is_none();
    (is_claimed && is_unattended).then_some(task)
}

pub fn left_by_the_gone<'a>(held: &Holding, fleet: &Situation<'a>) -> Option<BoardTask<'a>> {
    let task = held.task(fleet.boards)?;
    let is_there = |worker: &Worker| {
        worker.task_key() == Some(task.key()) || (worker.id == held.worker_id && worker.state != WorkerState::Dead)
    };
    let is_gone = !fleet.workers.iter().any(is_there) && !fleet.can_restore(&held.worker_id);
    (fleet.sees_all_workers() && is_gone).then_some(task)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::attention::testing::{Scene, on};

    #[test]
    fn a_claim_by_someone_unseen_is_not_abandoned() {
        assert_eq!(Scene::of([]).items(), []);
    }

    #[test]
    fn a_claim_that_was_left_behind_is_abandoned_until_someone_else_has_it() {
        let left = |bead: &str, assignee: Option<&str>| Holding {
            worker_id: "gone".into(),
            worker: "gone".into(),
            bead: bead.into(),
            source: BeadSource::Claim,
            workspace_folder: "/w/shop".into(),
            assignee: assignee.map(Into::into),
            since: None,
            has_lapsed: false,
        };
        let mut scene = Scene::of([on("b", "heir", WorkerState::Working)]);
        scene.holdings = vec![left("a", None), left("b", None), left("c", Some("before")), left("old", None)];
        assert_eq!(
            scene.lines(),
            ["abandoned_claim:shop:a | gone is gone, and its task is still claimed; it holds a P2"]
        );
    }
}
