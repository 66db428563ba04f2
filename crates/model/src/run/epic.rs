//! Which tasks may be run, and what an epic's run does next.

use std::cmp::Reverse;

use super::{Run, RunState};
use crate::action::Refusal;
use crate::format::{counted, list};
use crate::refuse;
use crate::task::{Ask, BoardTask, Kind, TaskState};

fn is_epic(task: BoardTask<'_>) -> bool {
    task.record().kind == Kind::Epic
}

fn open_run<'a>(task: BoardTask<'_>, runs: &'a [Run]) -> Option<&'a Run> {
    runs.iter().find(|run| !run.has_ended() && run.is_for(&task.board().workspace.path, task.id()))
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
    match family.iter().flat_map(|member| member.dependencies()).find(|&on| open_run(on, runs).is_some()) {
        Some(on) => refuse!("{id} cannot be run, because the work on {} has yet to be merged", on.id()),
        None => Ok(()),
    }
}

#[derive(Debug)]
pub enum EpicStep<'a> {
    Start(BoardTask<'a>),
    /// An epic, this one or one below it, whose tasks are all finished.
    Close(BoardTask<'a>),
    Wait,
    GiveUp(String),
}

/// Ready tasks go by score. A run that waits for a person leaves its place to another.
pub fn next_for_epic<'a>(epic: BoardTask<'a>, run: &Run, runs: &[Run]) -> EpicStep<'a> {
    let family = epic.with_descendants();
    let is_complete = |task: BoardTask<'_>| {
        let below = task.with_descendants();
        below.len() > 1 && below[1..].iter().all(|&below| below.is_finished() && open_run(below, runs).is_none())
    };
    if let Some(&complete) = family.iter().rfind(|&&task| is_epic(task) && !task.is_finished() && is_complete(task)) {
        return EpicStep::Close(complete);
    }
    let waits = |state| matches!(state, RunState::Review | RunState::Blocked | RunState::Failed | RunState::Paused);
    let busy = run.children(runs).filter(|child| !child.has_ended() && !waits(child.state)).count();
    let is_a_subtask = |task: BoardTask<'_>| {
        task.ancestors()
            .take_while(|above| above.id() != epic.id())
            .any(|above| !is_epic(above) && !above.is_finished())
    };
    let left: Vec<_> =
        family.iter().copied().filter(|&task| !is_epic(task) && !task.is_finished() && !is_a_subtask(task)).collect();
    // One that a person has stopped is not started again.
    let is_due = |&&task: &&BoardTask<'_>| {
        run.children(runs).all(|child| child.charter.task != *task.id()) && check_runnable(task, runs).is_ok()
    };
    let best = left.iter().filter(is_due).min_by_key(|task| (Reverse(task.score().total()), task.id()));
    let is_under_way = |&task: &BoardTask<'_>| {
        let is_in_hand = !is_epic(task) && matches!(task.state(), TaskState::Active | TaskState::Review);
        is_in_hand || (!task.is_finished() && task.asks().any(Ask::holds_its_task))
    };
    match best {
        Some(&task) if busy < run.charter.settings.workers as usize => EpicStep::Start(task),
        None if run.children(runs).all(Run::has_ended) && !family.iter().any(is_under_way) => {
            let is_empty_epic =
                |task: &BoardTask<'_>| is_epic(*task) && !task.is_finished() && task.children().next().is_none();
            let left: Vec<_> = left.iter().copied().chain(family.iter().copied().filter(is_empty_epic)).collect();
            let name = |task: &BoardTask<'_>| match is_epic(*task) {
                true => format!("{} (an empty epic)", task.id()),
                false => format!("{} ({})", task.id(), task.state()),
            };
            let named: Vec<String> = left.iter().take(5).map(name).collect();
            EpicStep::GiveUp(format!(
                "It has nothing more to start, with {} left: {}",
                counted(left.len(), "task"),
                list(&named, "and")
            ))
        }
        _ => EpicStep::Wait,
    }
}
