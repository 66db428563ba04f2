//! A run of a workspace's ready tasks: which it may take, and what it does next.

use std::collections::HashSet;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::epic::{check_runnable, is_complete, is_epic, is_out_of_date, latest_run, missing_work, open_run};
use super::{Run, RunState};
use crate::ids::TaskId;
use crate::refusal::Refusal;
use crate::refuse;
use crate::task::listing::compare;
use crate::task::{Board, BoardTask, Sort, TaskState};

/// The types that the trackers give to records which are no change to the code.
const NOT_WORK: [&str; 13] = [
    "epic",
    "decision",
    "question",
    "milestone",
    "message",
    "molecule",
    "gate",
    "event",
    "merge-request",
    "review",
    "agent",
    "role",
    "rig",
];
/// The label by which bd marks what needs a person.
const FOR_A_PERSON: &str = "human";

/// Which ready tasks a run takes, and for how long. These fields are the public JSON.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ReadyRules {
    pub label: Option<String>,
    /// It starts no task after this.
    #[schemars(with = "Option<crate::Time>")]
    pub until: Option<Timestamp>,
    /// Without this it waits for more tasks to become ready.
    pub ends_when_idle: bool,
}

impl ReadyRules {
    /// Such a run has this in place of a task's id.
    pub const NAME: &str = "ready";

    /// The tasks that are ready and have its label, best first. Someone may hold them.
    pub fn candidates<'a>(&self, board: &'a Board) -> Vec<BoardTask<'a>> {
        let mut tasks: Vec<BoardTask<'a>> = board.tasks().filter(|&task| self.admits(task)).collect();
        tasks.sort_unstable_by(|&a, &b| compare(a, b, Sort::Score));
        tasks
    }

    pub fn admits(&self, task: BoardTask<'_>) -> bool {
        let has_label = |wanted: &str| task.record().labels.iter().any(|label| label.eq_ignore_ascii_case(wanted));
        let is_work = || !NOT_WORK.contains(&task.record().kind.to_string().as_str()) && !has_label(FOR_A_PERSON);
        task.state() == TaskState::Ready && is_work() && self.label.as_deref().is_none_or(has_label)
    }

    /// Whether a run may start this candidate. `held` are the tasks that workers have without a claim.
    pub fn may_take(&self, task: BoardTask<'_>, runs: &[Run], held: &HashSet<TaskId>) -> bool {
        let is_held = |task: BoardTask<'_>| task.record().assignee.is_some() || held.contains(task.id());
        let keeps_it = |above: BoardTask<'_>| {
            if is_epic(above) {
                // An epic's assignee is often only its owner.
                let is_being_worked = above.state() == TaskState::Active && is_held(above);
                is_being_worked || held.contains(above.id()) || open_run(above, runs).is_some()
            } else {
                // A subtask goes with its parent.
                is_held(above) || self.admits(above)
            }
        };
        !task.with_descendants().into_iter().any(|member| !member.is_finished() && is_held(member))
            && !task.ancestors().any(|above| !above.is_finished() && keeps_it(above))
            && !was_stopped_alone(task, runs)
            && !is_out_of_date(task, runs)
            && check_runnable(task, runs).is_ok()
            && missing_work(task, runs).is_none()
    }
}

/// A person has stopped its latest run, and not only the run that started that. Another would go on from work that they may have rejected.
pub fn was_stopped_alone(task: BoardTask<'_>, runs: &[Run]) -> bool {
    let Some(run) = latest_run(task, runs).filter(|run| run.state == RunState::Stopped) else { return false };
    let parent = runs.iter().find(|other| Some(&other.spec.id) == run.spec.parent.as_ref());
    match (run.inner.stop_asked_at, parent.and_then(|parent| parent.inner.stop_asked_at)) {
        (Some(own), Some(of_its_parent)) => own < of_its_parent,
        (own, _) => own.is_some(),
    }
}

/// Its worktree has the work of a run that did not get to its end.
pub fn was_begun(task: BoardTask<'_>, runs: &[Run]) -> bool {
    latest_run(task, runs).is_some_and(|run| run.state == RunState::Stopped && !run.attempts.is_empty())
}

/// The run that takes this workspace's ready tasks, if one does.
pub fn ready_run_in<'a>(workspace_folder: &str, runs: &'a [Run]) -> Option<&'a Run> {
    runs.iter().find(|run| {
        let takes_more = !run.has_ended() && run.state != RunState::Stopping && !run.inner.is_finishing;
        run.spec.ready.is_some() && run.spec.workspace_folder == workspace_folder && takes_more
    })
}

/// Two would each spend a budget, and have workers, of their own.
pub fn check_no_ready_run_in(workspace_folder: &str, runs: &[Run]) -> Result<(), Refusal> {
    let Some(run) = ready_run_in(workspace_folder, runs) else { return Ok(()) };
    let id = &run.spec.id;
    if run.state == RunState::Paused {
        refuse!("The ready tasks here have a run that is paused, {id}; resume that, or switch it off");
    }
    refuse!("The ready tasks here already have a run, {id}, so no other was started")
}

impl Run {
    pub fn check_can_finish(&self) -> Result<(), Refusal> {
        if self.spec.ready.is_none() {
            refuse!("Only a run of the ready tasks is told to finish, and not that of {}", self.spec.task);
        }
        Ok(())
    }
}

/// What a run of the ready tasks should do next.
#[derive(Debug)]
pub enum ReadyStep<'a> {
    Start(BoardTask<'a>),
    /// An epic whose last task it has landed.
    Close(BoardTask<'a>),
    /// Some of its tasks are under way.
    Wait,
    /// None is under way, and none can start.
    Idle,
}

/// A run that waits for a person leaves its place to another.
pub fn next_for_ready<'a>(board: &'a Board, run: &Run, runs: &[Run], held: &HashSet<TaskId>) -> ReadyStep<'a> {
    let landed = run.children(runs).filter(|child| child.has_succeeded());
    let mut above = landed.filter_map(|child| board.get(child.spec.task.as_str())).flat_map(BoardTask::ancestors);
    let is_due = |&epic: &BoardTask<'_>| {
        let was_reopened = run.inner.closed_epics.contains(epic.id());
        is_epic(epic)
            && !epic.is_finished()
            && !was_reopened
            && open_run(epic, runs).is_none()
            && is_complete(epic, runs)
    };
    if let Some(epic) = above.find(is_due) {
        return ReadyStep::Close(epic);
    }

    let busy = run.children(runs).filter(|child| child.takes_a_place()).count();
    let has_a_place = busy < run.spec.settings.workers as usize && !run.inner.is_finishing;
    if let Some(rules) = run.spec.ready.as_ref().filter(|_| has_a_place) {
        // One that could not start, or was taken from it, would only come round again.
        let stopped = run.children(runs).filter(|child| child.state == RunState::Stopped);
        let stopped: HashSet<&TaskId> = stopped.map(|child| &child.spec.task).collect();
        let is_free = |&task: &BoardTask<'_>| !stopped.contains(task.id()) && rules.may_take(task, runs, held);
        if let Some(best) = rules.candidates(board).into_iter().find(is_free) {
            return ReadyStep::Start(best);
        }
    }
    if run.children(runs).any(Run::is_under_way) { ReadyStep::Wait } else { ReadyStep::Idle }
}
