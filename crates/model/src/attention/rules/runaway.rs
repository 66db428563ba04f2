use super::{Item, Need, Rank, Remedy, Rule, Situation};
use crate::spend::RECENT;
use crate::worker::{Worker, WorkerState};

/// A runaway has spent this many times what a whole task usually costs.
const FACTOR: u32 = 5;

/// A worker spends fast, with no change to its task and no commit in its folder.
pub struct Runaway;

impl Rule for Runaway {
    fn label(&self) -> &'static str {
        "A worker spends with no progress"
    }

    fn items(&self, fleet: &Situation<'_>) -> Vec<Item> {
        let working = fleet.workers.iter().filter(|worker| worker.state == WorkerState::Working);
        working.filter_map(|worker| item(worker, fleet)).collect()
    }

    fn rank(&self, _: &Item) -> Rank {
        Rank::First
    }

    fn remedies(&self, item: &Item, _: &Situation<'_>) -> Vec<Remedy> {
        Remedy::interrupt_or_message(item)
    }
}

fn item(worker: &Worker, fleet: &Situation<'_>) -> Option<Item> {
    let spent = *fleet.spend_status.recent.get(worker.conversation.as_ref()?)?;
    let workspace = worker.bead_workspace.as_ref().or(worker.workspace.as_ref());
    let median = workspace.and_then(|name| fleet.spend_status.medians.get(name));
    let times = median.map(|&median| spent.whole_percent_of(median) / 100);
    let is_much = match times {
        Some(times) => times >= FACTOR && spent >= fleet.least_runaway,
        None => spent.whole_percent_of(fleet.least_runaway) >= 200,
    };
    let task = worker.task(fleet.boards);
    let progress = task.and_then(|task| task.record().updated_at).max(worker.last_commit_at);
    if !is_much || progress.is_some_and(|at| fleet.now.duration_since(at) < RECENT) {
        return None;
    }
    let on = task.map(|task| format!(" on {}", task.id())).unwrap_or_default();
    let beside = times.map(|times| format!(", {times} times this project's median task")).unwrap_or_default();
    let title = format!("{} has spent {spent} in {} min{on} with no progress{beside}", worker.name, RECENT.as_mins());
    Some(Item::new(Need::Runaway, &worker.id, title).with_worker(worker).with_task(task))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::attention::testing::{Scene, on};
    use crate::task::Task;
    use crate::task::testing::{NOW, board, task};
    use crate::workspace::Tracker;

    #[test]
    fn it_spends_far_more_than_a_task_costs_and_has_nothing_to_show() {
        let told = |dollars: f64, median: Option<f64>, last_commit_at| {
            let worker = on("a", "api", WorkerState::Working);
            let mut scene = Scene::of([Worker { conversation: Some("talk".into()), last_commit_at, ..worker }]);
            scene.boards = vec![board(Tracker::Br, vec![Task { updated_at: None, ..task("a in_progress") }]).into()];
            scene.spend_status.recent.insert("talk".into(), dollars.into());
            scene.spend_status.medians.extend(median.map(|median| ("shop".into(), median.into())));
            scene.lines().pop()
        };
        let plain = "runaway:api | api has spent $18.00 in 20 min on a with no progress";
        assert_eq!(told(18.0, None, None).unwrap(), plain);
        assert_eq!(told(18.0, Some(3.5), None).unwrap(), format!("{plain}, 5 times this project's median task"));
        assert_eq!(told(18.0, Some(4.0), None), None);
        assert_eq!(told(4.0, Some(0.1), None), None);
        assert_eq!(told(9.0, None, None), None);
        assert_eq!(told(18.0, Some(1.0), Some(NOW)), None);
    }
}
