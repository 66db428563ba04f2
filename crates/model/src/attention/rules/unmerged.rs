use super::{Item, Need, Rank, Remedy, Rule, Situation};
use crate::action::Action;
use crate::run::{Run, RunOrder, RunState, left_unmerged};

/// A run has stopped with work that is worth having and is not merged.
pub struct Unmerged;

impl Rule for Unmerged {
    fn items(&self, fleet: &Situation<'_>) -> Vec<Item> {
        let stopped = fleet.runs.iter().filter(|run| run.state == RunState::Stopped && !run.inner.is_dismissed);
        stopped.filter_map(|run| item(run, fleet)).collect()
    }

    fn rank(&self, _: &Item) -> Rank {
        Rank::StopsTask
    }

    fn remedies(&self, item: &Item, _: &Situation<'_>) -> Vec<Remedy> {
        let Some(run) = &item.run else { return Vec::new() };
        let dismiss = Action::Direct { run: run.clone(), order: RunOrder::Dismiss };
        vec![Remedy::OpenRun(run.clone()), Remedy::act("Dismiss", dismiss)]
    }
}

fn item(run: &Run, fleet: &Situation<'_>) -> Option<Item> {
    let id = &run.spec.task;
    let task = fleet.task_of(run);
    let news = if run.inner.is_left_unmerged {
        let latest = fleet.runs.iter().rfind(|other| other.is_for(&run.spec.workspace_folder, id))?;
        if latest.spec.id != run.spec.id || task.is_some_and(|task| task.record().is_dropped()) {
            return None;
        }
        format!("The work on {id} had passed, and is not merged")
    } else {
        if left_unmerged(task?, fleet.runs)?.spec.id != run.spec.id {
            return None;
        }
        format!("{id} is closed, and its run has not merged its work")
    };
    let item = Item::of_run(Need::Unmerged, run, format!("{news}. {}", run.status()));
    Some(Item { is_dismissable: true, ..item.with_task(task) })
}
