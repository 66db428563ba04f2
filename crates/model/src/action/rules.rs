//! Whether a change may be made. It is asked when the change is planned, and again when it is confirmed.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::{Fields, Lack, Move, NewTask, Refusal, TaskChange, beads, cards};
use crate::format::time_in;
use crate::ids::TaskId;
use crate::refuse;
use crate::task::{Board, BoardTask, Status, Task};
use crate::workspace::{Tracker, Writer};

/// Whether a change that is allowed has anything to do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Go,
    /// There is nothing to do, and that is no failure.
    AlreadySo,
}

/// A refusal gives its times in `zone`.
pub fn check_change(
    task: BoardTask<'_>,
    change: &TaskChange,
    now: Timestamp,
    zone: &TimeZone,
) -> Result<Verdict, Refusal> {
    use TaskChange::{AddDependency, AddLabels, Assign, Close, Defer, Edit, RemoveDependency, RemoveLabels, Undefer};
    check_writable(task.board())?;
    change.check_limits()?;
    let can_repeat = matches!(
        change,
        Edit { .. }
            | Assign { .. }
            | Close { .. }
            | Undefer
            | AddLabels { .. }
            | RemoveLabels { .. }
            | AddDependency { .. }
            | RemoveDependency { .. }
    );
    if can_repeat && change.shows_in(task.record()) {
        return Ok(Verdict::AlreadySo);
    }
    match change {
        Defer { .. } if task.is_finished() => refuse!("{} is finished, so it cannot be deferred", task.id()),
        Defer { until: Some(until) } if *until <= now => {
            refuse!("{} has passed; choose a time to come", time_in(zone, *until))
        }
        AddDependency { on } if on == task.id() => refuse!("{on} cannot wait for itself"),
        AddDependency { on } if !may_lead_elsewhere(task.board(), on) => check_exists(task.board(), on)?,
        _ => {}
    }
    match task.board().workspace.tracker {
        Tracker::Cards => cards::check(task, change, zone)?,
        _ => beads::check(task, change)?,
    }
    Ok(Verdict::Go)
}

/// Gives the task with what it inherits filled in.
pub fn check_new_task(board: &Board, new: &NewTask) -> Result<NewTask, Refusal> {
    check_writable(board)?;
    new.check_limits()?;
    // `bd create` takes no routed id, though `bd dep add` does.
    let is_cards = board.workspace.tracker == Tracker::Cards;
    let own = new.dependencies.iter().filter(|id| !(is_cards && board.is_addressed_elsewhere(id)));
    new.parent.iter().chain(own).try_for_each(|id| check_exists(board, id))?;
    if !is_cards {
        beads::check_new(new)?;
    }
    let parent = new.parent.as_ref().and_then(|id| board.get(id.as_str()));
    let mut new = new.clone();
    new.fields.priority = new.fields.priority.or(parent.map(|parent| parent.record().priority));
    new.fields.prose.retain(|(_, text)| !text.trim().is_empty());
    new.labels.sort();
    new.labels.dedup();
    new.dependencies.sort();
    new.dependencies.dedup();
    Ok(new)
}

pub fn check_writable(board: &Board) -> Result<(), Refusal> {
    let name = &board.workspace.name;
    match &board.workspace.writer {
        Writer::ReadOnly { reason } => refuse!("{name} is read-only: {reason}"),
        Writer::Undecided => {
            refuse!(
                "Both br and bd are installed; say which one {name} uses, on its page or as `tracker` in config.yaml"
            )
        }
        Writer::Cards | Writer::Br | Writer::Bd => Ok(()),
    }
}

/// `WORKSPACE:ID` is no form of a tracker's.
fn may_lead_elsewhere(board: &Board, id: &TaskId) -> bool {
    let is_its_form = board.workspace.tracker == Tracker::Cards || id.is_external() || !id.as_str().contains(':');
    is_its_form && board.is_addressed_elsewhere(id)
}

/// Trackers complete a partial id to whatever matches, so only a whole one may reach them.
fn check_exists(board: &Board, id: &TaskId) -> Result<(), Refusal> {
    let is_for_the_tracker = id.is_external() && board.workspace.tracker != Tracker::Cards;
    if board.get(id.as_str()).is_none() && !is_for_the_tracker {
        let is_qualified = board.workspace.tracker == Tracker::Bd && id.as_str().contains(':');
        let advice = if is_qualified { format!("; bd names one elsewhere as external:{id}") } else { String::new() };
        refuse!("There is no task {id} in {}{advice}", board.workspace.name);
    }
    Ok(())
}

impl BoardTask<'_> {
    /// The changes of status to offer for this task.
    pub fn moves(self) -> Vec<Move> {
        match self.board().workspace.writer {
            Writer::Cards => cards::moves(self.record()),
            Writer::Br | Writer::Bd => beads::moves(self.record()),
            Writer::Undecided | Writer::ReadOnly { .. } => Vec::new(),
        }
    }

    /// For a draft card, what keeps it from being validated.
    pub fn lack(self) -> Option<Lack> {
        let is_a_draft = self.board().workspace.tracker == Tracker::Cards && self.record().status == Status::Draft;
        is_a_draft.then(|| cards::draft_reason(self.board(), self.record()))?
    }
}

/// How a task stood when a change to it was planned.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seen {
    pub status: Status,
    pub assignee: Option<String>,
}

impl Seen {
    pub fn of(task: &Task) -> Self {
        Self { status: task.status.clone(), assignee: task.assignee.clone() }
    }

    /// Refuses if `fresh` has changed in anything that `change` rests on.
    pub fn check(&self, fresh: &Task, change: &TaskChange, tracker: Tracker) -> Result<(), Refusal> {
        let id = &fresh.id;
        if change.changes_standing() && *self != Self::of(fresh) {
            let holder = fresh.assignee.as_ref().map_or(String::new(), |name| format!(", with {name}"));
            return Err(Refusal::conflict(format_args!(
                "{id} has changed in the meantime, so it was left alone: it is now {}{holder}",
                tracker.word(&fresh.status)
            )));
        }
        if let TaskChange::Edit { from, to } = change {
            let would_overwrite = to.unlike(&Fields::of(fresh));
            if let Some(field) = from.among(&would_overwrite).first_difference(fresh) {
                return Err(Refusal::conflict(format_args!(
                    "Someone else has changed the {field} of {id} since you began, so nothing was saved"
                )));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
