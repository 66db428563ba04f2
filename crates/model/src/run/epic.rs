//! Which tasks may be run, and what an epic's run does next.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::{Run, RunSpec, RunState};
use crate::format::some_of;
use crate::ids::TaskId;
use crate::refusal::Refusal;
use crate::refuse;
use crate::task::{Ask, BoardTask, Kind, TaskState};

pub(super) fn is_epic(task: BoardTask<'_>) -> bool {
    task.record().kind == Kind::Epic
}

pub(super) fn open_run<'a>(task: BoardTask<'_>, runs: &'a [Run]) -> Option<&'a Run> {
    runs.iter().find(|run| !run.has_ended() && run.is_for(&task.board().workspace.path, task.id()))
}

/// The open run that does this task: its own, or that of the task whose subtask it is.
pub fn run_covering<'a>(task: BoardTask<'_>, runs: &'a [Run]) -> Option<&'a Run> {
    let parents = task.ancestors().filter(|&above| !is_epic(above));
    [task].into_iter().chain(parents).find_map(|member| open_run(member, runs))
}

/// The stopped run that has the work on this task, if the task was closed all the same and nobody has dismissed that.
pub fn left_unmerged<'a>(task: BoardTask<'_>, runs: &'a [Run]) -> Option<&'a Run> {
    if !task.is_finished() || task.record().is_dropped() {
        return None;
    }
    let folder = &task.board().workspace.path;
    let parents: Vec<BoardTask<'_>> = task.ancestors().filter(|&above| !is_epic(above)).collect();
    let covers =
        |run: &&Run| !run.is_a_parent() && parents.iter().chain([&task]).any(|member| run.is_for(folder, member.id()));
    let latest = runs.iter().rfind(covers)?;
    // A journal of version 1 has no brief, and its task was seen to long ago.
    let has_begun = latest.inner.brief.is_some();
    let was_closed_before = task.record().closed_at.is_some_and(|at| at.as_second() < latest.started_at.as_second());
    (latest.state == RunState::Stopped && has_begun && !was_closed_before && !latest.inner.is_dismissed)
        .then_some(latest)
}

/// A task that this one or a subtask of it waits for, and whose work was [`left_unmerged`].
pub fn missing_work<'a>(task: BoardTask<'a>, runs: &[Run]) -> Option<BoardTask<'a>> {
    let family = task.with_descendants();
    let mut dependencies = family.iter().flat_map(|member| member.dependencies());
    dependencies.find(|&on| family.iter().all(|member| member.id() != on.id()) && left_unmerged(on, runs).is_some())
}

pub(super) fn latest_run<'a>(task: BoardTask<'_>, runs: &'a [Run]) -> Option<&'a Run> {
    runs.iter().rfind(|run| run.is_for(&task.board().workspace.path, task.id()))
}

/// A run has completed it, and this record of it is from before that, as on an older branch. One that was reopened is newer.
pub(super) fn is_out_of_date(task: BoardTask<'_>, runs: &[Run]) -> bool {
    latest_run(task, runs).is_some_and(|run| run.has_succeeded() && task.record().updated_at < Some(run.started_at))
}

/// A task's subtasks go with it, so none of them may be held from outside, or be in other hands.
pub fn check_runnable(task: BoardTask<'_>, runs: &[Run]) -> Result<(), Refusal> {
    let id = task.id();
    let family = task.with_descendants();
    let own = if is_epic(task) { &family[..1] } else { &family[..] };
    let above = task.ancestors().filter(|&above| is_epic(task) || !is_epic(above));
    if let Some(run) = own.iter().copied().chain(above).find_map(|member| open_run(member, runs)) {
        let whose = &run.spec.task;
        return Err(Refusal::conflict(format_args!(
            "{whose} already has a run, {}, so no other was started",
            run.spec.id
        )));
    }
    match (task.state(), &task.record().assignee) {
        (TaskState::Ready | TaskState::Active, _)
            if is_epic(task) && family[1..].iter().all(|below| below.is_finished()) =>
        {
            refuse!("{id} has no unfinished task below it")
        }
        (TaskState::Ready | TaskState::Active, _) if is_epic(task) => return Ok(()),
        (TaskState::Ready, _) => {}
        (TaskState::Active, Some(holder)) => refuse!("{id} is in progress with {holder}; release it first"),
        (TaskState::Blocked, _) if let Some(hold) = task.blocked_by().first() => {
            refuse!("{id} cannot be run, because it waits on {hold}")
        }
        (state, _) => refuse!("{id} is {state}, and only a ready task can be run"),
    }
    for sub in &family[1..] {
        if let Some(hold) = sub.blocked_by().iter().find(|&hold| family.iter().all(|member| member.id() != hold)) {
            refuse!("{id} cannot be run, because its subtask {} waits on {hold}", sub.id());
        }
        if sub.state() == TaskState::Active {
            refuse!("{id} cannot be run, because its subtask {} is in progress", sub.id());
        }
    }
    match family.iter().flat_map(|member| member.dependencies()).find(|&on| run_covering(on, runs).is_some()) {
        Some(on) => refuse!("{id} cannot be run, because the work on {} has yet to be merged", on.id()),
        None => Ok(()),
    }
}

/// What an epic's run should do next.
#[derive(Debug)]
pub enum EpicStep<'a> {
    Start(BoardTask<'a>),
    /// An epic, this one or one below it, whose tasks are all done.
    Close(BoardTask<'a>),
    Wait,
    /// Nothing is under way, and nothing can start until a person does something.
    CallBack(String),
    /// All that could start is what agents have added, and no cap would hold that.
    AskLeave(String),
}

/// Ready tasks go by score. A run that waits for a person leaves its place to another.
/// The `held` tasks are someone's on another machine.
pub fn next_for_epic<'a>(epic: BoardTask<'a>, run: &Run, runs: &[Run], held: &HashSet<TaskId>) -> EpicStep<'a> {
    let family = epic.with_descendants();
    let can_be_closed = |&&task: &&BoardTask<'_>| is_epic(task) && !task.is_finished() && is_complete(task, runs);
    if let Some(&complete) = family.iter().rfind(can_be_closed) {
        return EpicStep::Close(complete);
    }
    // One that a person has stopped is not started again.
    let was_stopped = |task: BoardTask<'_>| {
        latest_run(task, runs).is_some_and(|latest| latest.state == RunState::Stopped && latest.since >= run.started_at)
    };
    let left = tasks_left(epic);
    let is_due = |&task: &BoardTask<'_>| {
        let is_someones = task.record().assignee.is_some() || held.contains(task.id());
        !was_stopped(task)
            && !is_someones
            && !is_out_of_date(task, runs)
            && check_runnable(task, runs).is_ok()
            && missing_work(task, runs).is_none()
    };
    let (added, due): (Vec<_>, Vec<_>) = left.iter().copied().filter(is_due).partition(|&task| needs_leave(task, run));
    if let Some(best) = due.into_iter().min_by_key(|task| (Reverse(task.score().total()), task.id())) {
        let busy = run.children(runs).filter(|child| child.takes_a_place()).count();
        return if busy < run.spec.settings.workers as usize { EpicStep::Start(best) } else { EpicStep::Wait };
    }
    let is_under_way = |&task: &BoardTask<'_>| {
        let is_in_hand = held.contains(task.id()) || run_covering(task, runs).is_some_and(|run| !run.is_a_parent());
        let waits_for_a_run =
            task.dependencies().any(|on| run_covering(on, runs).is_some_and(|run| !run.is_a_parent()));
        !task.is_finished() && (is_in_hand || waits_for_a_run || task.asks().any(Ask::holds_its_task))
    };
    if !run.children(runs).all(Run::has_ended) {
        return EpicStep::Wait;
    }
    if !added.is_empty() {
        let ids: Vec<_> = added.iter().map(|task| task.id()).collect();
        return EpicStep::AskLeave(format!("Its agents have added {}; resume it to run that too", some_of(&ids)));
    }
    if family.iter().any(is_under_way) {
        return EpicStep::Wait;
    }
    let stopped = left.iter().filter(|&&task| was_stopped(task));
    let mut causes: Vec<String> = stopped.map(|task| format!("the run of {} was stopped", task.id())).collect();
    causes.extend(obstacles_in(epic, runs));
    if causes.is_empty() {
        causes.extend(left.iter().map(|task| format!("{} is {}", task.id(), task.state())));
    }
    let progress = epic.progress().unwrap_or_default();
    let remedy = match family.iter().any(|&task| left_unmerged(task, runs).is_some()) {
        true => ". Reopen and run that, or dismiss its run to go on without it",
        false if left.is_empty() => ". Close the epic if that is enough",
        false => "",
    };
    EpicStep::CallBack(format!("It can start nothing more, with {progress}: {}{remedy}", some_of(&causes)))
}

/// All of an epic's tasks are done, and their work has landed.
pub(super) fn is_complete(epic: BoardTask<'_>, runs: &[Run]) -> bool {
    let is_landed = |below: &BoardTask<'_>| open_run(*below, runs).or(left_unmerged(*below, runs)).is_none();
    epic.progress().is_some_and(|progress| progress.done == progress.total)
        && epic.with_descendants()[1..].iter().all(is_landed)
}

/// Each task has a cap of its own, so agents that may add tasks could spend without end. A resume is leave for those so far.
fn needs_leave(task: BoardTask<'_>, run: &Run) -> bool {
    let record = task.record();
    let is_late = run.spec.subtasks.as_ref().is_some_and(|first| !first.contains(task.id()));
    let is_an_agents = record.created_by.as_deref().is_none_or(RunSpec::is_a_runs_name);
    let was_seen = run.inner.resumed_at.is_some() && record.created_at <= run.inner.resumed_at;
    run.spec.settings.task_budget_usd.is_some() && run.budget_usd.is_none() && is_late && is_an_agents && !was_seen
}

/// The unfinished tasks that each get a run of their own.
pub(super) fn tasks_left(epic: BoardTask<'_>) -> Vec<BoardTask<'_>> {
    let is_a_subtask = |task: BoardTask<'_>| {
        task.ancestors()
            .take_while(|above| above.id() != epic.id())
            .any(|above| !is_epic(above) && !above.is_finished())
    };
    let family = epic.with_descendants().into_iter();
    family.filter(|&task| !is_epic(task) && !task.is_finished() && !is_a_subtask(task)).collect()
}

/// What keeps an epic from being completed by its run alone, each as part of a sentence.
pub fn obstacles_in(epic: BoardTask<'_>, runs: &[Run]) -> Vec<String> {
    let family = epic.with_descendants();
    let left = tasks_left(epic);
    let obstacle = |&task: &BoardTask<'_>| {
        let id = task.id();
        let is_outside =
            |hold: &&_| family.iter().all(|member| member.id() != *hold) && task.asks().all(|ask| ask.id != **hold);
        let gets_a_run = left.iter().any(|other| other.id() == id);
        match task.state() {
            TaskState::Done if task.record().is_dropped() => Some(format!("{id} was dropped")),
            TaskState::Done => left_unmerged(task, runs).map(|_| format!("{id} was closed with its work unmerged")),
            _ if let Some(hold) = task.blocked_by().iter().find(is_outside) => {
                Some(format!("{id} waits for {hold}, which is outside the epic"))
            }
            _ if is_epic(task) && task.children().next().is_none() => Some(format!("{id} is an empty epic")),
            _ if !gets_a_run => None,
            _ if let Some(on) = missing_work(task, runs).filter(|on| is_outside(&on.id())) => {
                Some(format!("{id} waits for {}, whose work is not merged", on.id()))
            }
            TaskState::Active | TaskState::Review if run_covering(task, runs).is_none() => {
                Some(format!("{id} is in the hands of {}", task.record().assignee.as_deref().unwrap_or("someone else")))
            }
            TaskState::Ready if let Some(holder) = &task.record().assignee => {
                Some(format!("{id} is assigned to {holder}"))
            }
            TaskState::Ready if is_out_of_date(task, runs) => {
                Some(format!("{id} has landed, but is still open in the tasks that are checked out"))
            }
            TaskState::Draft => Some(format!("{id} is a draft")),
            TaskState::Blocked if task.blocked_by().is_empty() => Some(format!("{id} is marked as blocked")),
            state @ (TaskState::Deferred | TaskState::Failed) => Some(format!("{id} is {state}")),
            TaskState::Other => Some(format!("{id} is {}", task.record().status)),
            TaskState::Ready | TaskState::Blocked | TaskState::Active | TaskState::Review => None,
        }
    };
    family[1..].iter().filter_map(obstacle).collect()
}
