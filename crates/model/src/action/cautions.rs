//! What a person should know about a change that is allowed.

use jiff::tz::TimeZone;

use super::{TaskChange, cards};
use crate::format::counted;
use crate::task::{BoardTask, TaskState};
use crate::workspace::Tracker;

/// A side effect of a change that a person should know of.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Caution {
    pub text: String,
    /// It is a consequence that the person has not asked for, so they see it before anything is done.
    pub asks_first: bool,
}

pub fn caution(task: BoardTask<'_>, change: &TaskChange, zone: &TimeZone) -> Option<Caution> {
    let id = task.id();
    let is_a_card = task.board().workspace.tracker == Tracker::Cards;
    let had_it = |holder| format!("{holder} had {id}, and FORGE does not tell a worker");
    let text = match (change, &task.record().assignee) {
        (TaskChange::Assign { worker }, Some(holder)) if worker != holder => had_it(holder),
        (TaskChange::Assign { worker }, _) if is_a_card => {
            format!("{worker} cannot start {id} yet, because {}", cards::hold(task, zone)?)
        }
        (TaskChange::Release, Some(holder)) if task.state() == TaskState::Active => had_it(holder),
        (TaskChange::Defer { .. }, Some(holder)) if task.record().status.is_in_hand() => {
            format!("Deferring ends {holder}'s work on {id}, and FORGE does not tell a worker")
        }
        _ => return None,
    };
    Some(Caution { text, asks_first: matches!(change, TaskChange::Defer { .. }) })
}

pub(super) fn unfinished_below(closed: BoardTask<'_>) -> Option<String> {
    let unfinished = closed.progress()?.unfinished();
    (unfinished > 0).then(|| format!("{} still has {} below it", closed.id(), counted(unfinished, "unfinished task")))
}
