use super::{Item, Need, Rank, Remedy, Rule, Situation};
use crate::action::Action;
use crate::format::counted;
use crate::run::branch::landings;
use crate::run::{Run, RunOrder, RunState, TaskBranch, left_unmerged};
use crate::worker::Worker;

/// Work that is worth having is not merged: a run has stopped, or a task was closed with its commits on a branch.
pub struct Unmerged;

impl Rule for Unmerged {
    fn items(&self, fleet: &Situation<'_>) -> Vec<Item> {
        let is_stopped = |run: &&Run| run.state == RunState::Stopped && run.has_an_agent() && !run.inner.is_dismissed;
        let of_runs = fleet.runs.iter().filter(is_stopped).filter_map(|run| of_run(run, fleet));
        of_runs.chain(fleet.branches.iter().filter_map(|branch| of_branch(branch, fleet))).collect()
    }

    fn rank(&self, _: &Item) -> Rank {
        Rank::StopsTask
    }

    fn remedies(&self, item: &Item, _: &Situation<'_>) -> Vec<Remedy> {
        if let Some((task, branch)) = item.task().zip(item.branch.clone()) {
            let last_try = item.run.clone().map(Remedy::OpenRun);
            let dismiss = Remedy::act("Dismiss", Action::DismissBranch { task, branch });
            return [Remedy::Land].into_iter().chain(last_try).chain([dismiss]).collect();
        }
        let Some(run) = &item.run else { return Vec::new() };
        let dismiss = Action::Direct { run: run.clone(), order: RunOrder::Dismiss };
        vec![Remedy::OpenRun(run.clone()), Remedy::act("Dismiss", dismiss)]
    }
}

fn of_run(run: &Run, fleet: &Situation<'_>) -> Option<Item> {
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

fn of_branch(work: &TaskBranch, fleet: &Situation<'_>) -> Option<Item> {
    let TaskBranch { workspace_folder, task: id, branch, base, commits, .. } = work;
    let task = fleet.task_in(workspace_folder, id).filter(|&task| work.is_left_behind(task))?;
    let last_try = landings(fleet.runs, workspace_folder, branch).pop();
    if last_try.is_some_and(|run| !run.has_ended()) {
        return None;
    }
    let last = commits.last()?;
    // What is on the branch has yet to be read again.
    if last_try.is_some_and(|run| run.has_succeeded() && run.started_at > last.at) {
        return None;
    }
    let failed = last_try.filter(|run| !run.has_succeeded());
    let standing = if task.is_finished() { "closed" } else { "in review" };
    let count = counted(commits.len(), "commit");
    let mut title = format!("{id} is {standing} but not merged: {branch} has {count} that {base} lacks");
    if failed.is_some() {
        title += ". Its last landing failed";
    }
    let is_on_it = |worker: &&Worker| {
        worker.branch.as_ref() == Some(branch) && worker.workspace.as_ref() == Some(&task.board().workspace.name)
    };
    let subject = format!("{}:{id}:{branch}:{:.10}", task.board().workspace.name, last.id);
    let item = Item::new(Need::Unmerged, subject, title).with_task(Some(task));
    let item = fleet.workers.iter().find(is_on_it).into_iter().fold(item, Item::with_worker);
    Some(Item {
        branch: Some(branch.clone()),
        run: failed.map(|run| run.spec.id.clone()),
        since: task.record().closed_at.or(Some(last.at)),
        is_dismissable: true,
        ..item
    })
}
