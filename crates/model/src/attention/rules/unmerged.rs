use super::{Item, Need, Rank, Remedy, Rule, Situation};
use crate::action::{Action, Order};
use crate::format::counted;
use crate::run::branch::landings;
use crate::run::{Run, RunOrder, RunState, TaskBranch, left_unmerged};
use crate::worker::{Worker, WorkerState};

/// Work that is worth having is not merged: a run has stopped, or a task was closed with its commits on a branch.
pub struct Unmerged;

impl Rule for Unmerged {
    fn label(&self) -> &'static str {
        "Work is not merged"
    }

    fn items(&self, fleet: &Situation<'_>) -> Vec<Item> {
        let is_stopped = |run: &&Run| run.state == RunState::Stopped && run.has_an_agent() && !run.inner.is_dismissed;
        let of_runs = fleet.runs.iter().filter(is_stopped).filter_map(|run| of_run(run, fleet));
        of_runs.chain(fleet.branches.iter().filter_map(|branch| of_branch(branch, fleet))).collect()
    }

    fn rank(&self, _: &Item) -> Rank {
        Rank::StopsTask
    }

    fn remedies(&self, item: &Item, fleet: &Situation<'_>) -> Vec<Remedy> {
        if let Some((task, branch)) = item.task().zip(item.branch.clone()) {
            let is_it = |work: &&TaskBranch| {
                work.branch == branch
                    && fleet.task_in(&work.workspace_folder, &work.task).is_some_and(|own| own.key() == task)
            };
            let work = fleet.branches.iter().find(is_it);
            let order = Order::Message { text: format!("Commit your work on {}.", task.id) };
            let commit = item.worker_id.clone().filter(|_| work.is_some_and(|work| work.uncommitted_files > 0));
            let commit =
                commit.map(|worker| Remedy::act("Ask it to commit", Action::Steer { workers: vec![worker], order }));
            let land = work.is_some_and(TaskBranch::has_unmerged_commits).then_some(Remedy::Land);
            let last_try = item.run.clone().map(Remedy::OpenRun);
            let dismiss = Remedy::act("Dismiss", Action::DismissBranch { task, branch });
            return commit.into_iter().chain(land).chain(last_try).chain([dismiss]).collect();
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
    let is_on_it = |worker: &&Worker| {
        worker.branch.as_ref() == Some(branch) && worker.workspace.as_ref() == Some(&task.board().workspace.name)
    };
    let worker = fleet.workers.iter().find(is_on_it);
    let last_at = commits.last().map(|last| last.at);
    // What is on the branch has yet to be read again.
    let has_just_landed = last_try.is_some_and(|run| run.has_succeeded() && Some(run.started_at) > last_at);
    let is_about_to_commit = worker.is_some_and(|worker| worker.state == WorkerState::Working);
    let has_commits = work.has_unmerged_commits() && !has_just_landed;
    let has_files = work.uncommitted_files > 0 && !is_about_to_commit;
    let commits = counted(commits.len(), "commit");
    let files = counted(work.uncommitted_files, "changed file");
    let news = match (has_commits, has_files) {
        (true, false) => format!("not merged: {branch} has {commits} that {base} lacks"),
        (true, true) => format!("not merged: {branch} has {commits} that {base} lacks, and {files} not committed"),
        (false, true) => format!("not committed: the worktree of {branch} has {files}"),
        (false, false) => return None,
    };
    let failed = last_try.filter(|run| has_commits && !run.has_succeeded());
    let standing = if task.is_finished() { "closed" } else { "in review" };
    let mut title = format!("{id} is {standing} but {news}");
    if failed.is_some() {
        title += ". Its last landing failed";
    }
    let subject = format!("{}:{id}:{branch}:{}", task.board().workspace.name, work.extent());
    let item = Item::new(Need::Unmerged, subject, title).with_task(Some(task));
    let item = worker.into_iter().fold(item, Item::with_worker);
    Some(Item {
        branch: Some(branch.clone()),
        run: failed.map(|run| run.spec.id.clone()),
        since: task.record().closed_at.or(last_at),
        is_dismissable: true,
        ..item
    })
}
