//! The ready tasks that are not free, though no claim in the tracker says so.

use std::collections::HashSet;

use forge_model::ids::TaskId;
use forge_model::peer::Observed;
use forge_model::task::{Board, BoardTask, TaskState};
use forge_model::worker::WorkerState;

/// Those that someone has on another machine than their home.
pub fn held_on_hosts(observed: &Observed, board: &Board) -> HashSet<TaskId> {
    board.tasks().filter(|&task| observed.taken_elsewhere(task).is_some()).map(|task| task.id().clone()).collect()
}

/// Those that a worker is on or is to get next, that someone has a branch for, or that wait for work which is still on a branch.
pub fn held_tasks(observed: &Observed, board: &Board) -> HashSet<TaskId> {
    let others = || observed.workers.iter().filter(|worker| worker.run.is_none() && worker.state != WorkerState::Dead);
    let theirs = others().flat_map(|worker| worker.task_key().into_iter().chain(worker.next_up.iter().cloned()));
    let mut held: HashSet<TaskId> =
        theirs.filter(|task| task.workspace == board.workspace.name).map(|task| task.id).collect();

    held.extend(held_on_hosts(observed, board));
    let is_unmerged = |on: BoardTask<'_>| observed.branches_of(on).any(|work| work.is_left_behind(on));
    for task in board.tasks().filter(|task| task.state() == TaskState::Ready) {
        let is_begun = observed.branches_of(task).any(|work| work.is_unmerged() && !work.is_dismissed)
            || others().any(|worker| worker.is_on_a_branch_named_for(task));
        if is_begun || task.dependencies().any(is_unmerged) {
            held.insert(task.id().clone());
        }
    }
    held
}
