//! Which tasks may be run, and what an epic's run does next.

use std::cmp::Reverse;

use super::{Run, RunState};
use crate::action::Refusal;
use crate::format::some_of;
use crate::refuse;
use crate::task::{Ask, BoardTask, Kind, TaskState};

fn is_epic(task: BoardTask<'_>) -> bool {
    task.record().kind == Kind::Epic
}

fn open_run<'a>(task: BoardTask<'_>, runs: &'a [Run]) -> Option<&'a Run> {
    runs.iter().find(|run| !run.has_ended() && run.is_for(&task.board().workspace.path, task.id()))
}

/// The open run that does this task: its own, or that of the task whose subtask it is.
pub fn run_covering<'a>(task: BoardTask<'_>, runs: &'a [Run]) -> Option<&'a Run> {
    let parents = task.ancestors().filter(|&above| !is_epic(above));
    [task].into_iter().chain(parents).find_map(|member| open_run(member, runs))
}

/// A task's subtasks go with it, so none of them may be held from outside, or be in other hands.
pub fn check_runnable(task: BoardTask<'_>, runs: &[Run]) -> Result<(), Refusal> {
    let (id, family) = (task.id(), task.with_descendants());
    let own = if is_epic(task) { &family[..1] } else { &family[..] };
    let above = task.ancestors().filter(|&above| is_epic(task) || !is_epic(above));
    if let Some(run) = own.iter().copied().chain(above).find_map(|member| open_run(member, runs)) {
        let whose = &run.charter.task;
        return Err(Refusal::conflict(format_args!(
            "{whose} already has a run, {}, so no other was started",
            run.charter.id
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

#[derive(Debug)]
pub enum EpicStep<'a> {
    Start(BoardTask<'a>),
    /// An epic, this one or one below it, whose tasks are all done.
    Close(BoardTask<'a>),
    Wait,
    /// Nothing is under way, and nothing can start until a person does something.
    CallBack(String),
}

/// Ready tasks go by score. A run that waits for a person leaves its place to another.
pub fn next_for_epic<'a>(epic: BoardTask<'a>, run: &Run, runs: &[Run]) -> EpicStep<'a> {
    let family = epic.with_descendants();
    let is_complete = |task: BoardTask<'_>| {
        let is_landed = |below: &BoardTask<'_>| open_run(*below, runs).is_none();
        task.progress().is_some_and(|progress| progress.done == progress.total)
            && task.with_descendants()[1..].iter().all(is_landed)
    };
    if let Some(&complete) = family.iter().rfind(|&&task| is_epic(task) && !task.is_finished() && is_complete(task)) {
        return EpicStep::Close(complete);
    }
    // One that a person has stopped is not started again.
    let was_stopped = |task: BoardTask<'_>| {
        let latest = run.children(runs).filter(|child| child.charter.task == *task.id()).last();
        latest.is_some_and(|child| child.state == RunState::Stopped)
    };
    let left = tasks_left(epic);
    let due = left.iter().filter(|&&task| !was_stopped(task) && check_runnable(task, runs).is_ok());
    if let Some(&best) = due.min_by_key(|task| (Reverse(task.score().total()), task.id())) {
        let busy = run.children(runs).filter(|child| !child.has_ended() && !child.waits_for_a_person()).count();
        return if busy < run.charter.settings.workers as usize { EpicStep::Start(best) } else { EpicStep::Wait };
    }
    let is_under_way = |&task: &BoardTask<'_>| {
        let is_in_hand = !is_epic(task) && matches!(task.state(), TaskState::Active | TaskState::Review);
        let waits_for_a_run = task.dependencies().any(|on| run_covering(on, runs).is_some_and(|run| !run.is_epic()));
        !task.is_finished() && (is_in_hand || waits_for_a_run || task.asks().any(Ask::holds_its_task))
    };
    if !run.children(runs).all(Run::has_ended) || family.iter().any(is_under_way) {
        return EpicStep::Wait;
    }
    let stopped = left.iter().filter(|&&task| was_stopped(task));
    let mut causes: Vec<String> = stopped.map(|task| format!("the run of {} was stopped", task.id())).collect();
    causes.extend(obstacles_in(epic));
    if causes.is_empty() {
        causes.extend(left.iter().map(|task| format!("{} is {}", task.id(), task.state())));
    }
    let progress = epic.progress().unwrap_or_default();
    let remedy = if left.is_empty() { ". Close the epic if that is enough" } else { "" };
    EpicStep::CallBack(format!("It can start nothing more, with {progress}: {}{remedy}", some_of(&causes)))
}

/// The unfinished tasks that each get a run of their own.
fn tasks_left(epic: BoardTask<'_>) -> Vec<BoardTask<'_>> {
    let is_a_subtask = |task: BoardTask<'_>| {
        task.ancestors()
            .take_while(|above| above.id() != epic.id())
            .any(|above| !is_epic(above) && !above.is_finished())
    };
    let family = epic.with_descendants().into_iter();
    family.filter(|&task| !is_epic(task) && !task.is_finished() && !is_a_subtask(task)).collect()
}

/// What keeps an epic from being completed by its run alone, each as part of a sentence.
pub fn obstacles_in(epic: BoardTask<'_>) -> Vec<String> {
    let family = epic.with_descendants();
    let left = tasks_left(epic);
    let obstacle = |&task: &BoardTask<'_>| {
        let id = task.id();
        let is_outside =
            |hold: &&_| family.iter().all(|member| member.id() != *hold) && task.asks().all(|ask| ask.id != **hold);
        let gets_a_run = left.iter().any(|other| other.id() == id);
        match task.state() {
            TaskState::Done if task.record().is_dropped() => Some(format!("{id} was dropped")),
            TaskState::Done => None,
            _ if let Some(hold) = task.blocked_by().iter().find(is_outside) => {
                Some(format!("{id} waits for {hold}, which is outside the epic"))
            }
            _ if is_epic(task) && task.children().next().is_none() => Some(format!("{id} is an empty epic")),
            _ if !gets_a_run => None,
            TaskState::Draft => Some(format!("{id} is a draft")),
            TaskState::Blocked if task.blocked_by().is_empty() => Some(format!("{id} is marked as blocked")),
            state @ (TaskState::Deferred | TaskState::Failed) => Some(format!("{id} is {state}")),
            TaskState::Other => Some(format!("{id} is {}", task.record().status)),
            TaskState::Ready | TaskState::Blocked | TaskState::Active | TaskState::Review => None,
        }
    };
    family[1..].iter().filter_map(obstacle).collect()
}
