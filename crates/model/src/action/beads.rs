//! What FORGE will not ask a tracker to do. All else is for the tracker to allow or refuse.

use super::wording::waits_on;
use super::{Fields, Move, NewTask, Prose, Refusal, TaskChange};
use crate::ids::TaskId;
use crate::refuse;
use crate::task::{BdSeries, BoardTask, Status, Task};
use crate::workspace::{Tracker, Writer};

pub(super) fn check(task: BoardTask<'_>, change: &TaskChange) -> Result<(), Refusal> {
    use TaskChange::{AddDependency, Assign, Close, Edit, Move, Release, RemoveDependency, Reopen};
    let id = task.id();
    check_id(id)?;
    match change {
        // Both trackers would quietly reopen it.
        Assign { .. } | Release | Move { .. } if task.is_finished() => refuse!("{id} is closed; reopen it first"),
        // Neither looks at blockers for these, and FORGE never overrides a dependency.
        Assign { .. } | Move { to: Status::InProgress | Status::Hooked } => {
            waits_on(task).map_or(Ok(()), |hold| refuse!("{id} cannot be started, because {hold}"))
        }
        Move { to: Status::Closed | Status::Tombstone } => refuse!("Close {id} instead of setting that status"),
        Reopen { .. } if !task.is_finished() => refuse!("{id} is not closed"),
        Close { drop: true, .. } if waits_on(task).is_some() => {
            refuse!("A tracker does not close a bead that is held; remove the dependencies of {id} first")
        }
        Close { .. } => check_close(task),
        Edit { to, .. } => check_fields(to),
        AddDependency { on } | RemoveDependency { on } => check_id(on),
        _ => Ok(()),
    }
}

/// What the tracker would refuse, so that no plan promises it. For bd, trying would also end the holder's lease for nothing.
fn check_close(task: BoardTask<'_>) -> Result<(), Refusal> {
    let id = task.id();
    let board = task.board();
    let is_br = board.workspace.writer == Writer::Br;
    let name = if is_br { "br" } else { "bd" };
    // bd closes the child of a held parent.
    let held_parents = if is_br && !task.blocked_by().is_empty() { task.ancestors().collect() } else { Vec::new() };
    let blocker = std::iter::once(task).chain(held_parents).find_map(|held| {
        held.dependencies().find(|other| held.blocked_by().contains(other.id()) && !other.is_finished())
    });
    let guards_children = board.workspace.tracker == Tracker::Bd && board.set().bd == BdSeries::Current;
    let child = task.children().find(|child| guards_children && !child.is_finished());
    blocker.or(child).map_or(Ok(()), |other| refuse!("{name} does not close {id} while {} is open", other.id()))
}

pub(super) fn check_new(new: &NewTask) -> Result<(), Refusal> {
    if new.draft {
        refuse!("Only a card can be a draft");
    }
    // A colon there would be read as the edge's type.
    if let Some(id) = new.parent.iter().chain(&new.dependencies).find(|id| id.as_str().contains(':')) {
        refuse!("Create the task first, and then make it wait on {id}");
    }
    new.parent.iter().chain(&new.dependencies).try_for_each(check_id)?;
    check_fields(&new.fields)
}

fn check_id(id: &TaskId) -> Result<(), Refusal> {
    if id.as_str().starts_with('-') || id.as_str().contains(['\0', ',']) {
        refuse!("The id {:?} cannot be given to a tracker, which would take it for something else", id.as_str());
    }
    Ok(())
}

fn check_fields(fields: &Fields) -> Result<(), Refusal> {
    if fields.text(Prose::Context).is_some_and(|text| !text.trim().is_empty()) {
        refuse!("Only a card has a context; put it in the description");
    }
    if fields.text(Prose::Description) == Some("-") {
        refuse!("A description cannot be a lone \"-\", which tells bd to read one from its input");
    }
    Ok(())
}

pub(super) fn moves(task: &Task) -> Vec<Move> {
    if task.is_finished() {
        return vec![Move::Reopen];
    }
    let is_taken =
        task.assignee.is_some() || matches!(task.status, Status::InProgress | Status::Hooked | Status::Blocked);
    [Move::Assign].into_iter().chain(is_taken.then_some(Move::Release)).chain([Move::Close]).collect()
}
