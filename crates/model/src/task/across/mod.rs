//! Dependencies that lead out of a workspace.
//!
//! `target` says what an edge names, and `joining` follows all such edges once. [`Across`] then reads the boards as one graph.

mod joining;
mod target;
#[cfg(test)]
mod tests;

pub(super) use joining::Membership;
use joining::{Lead, Links, Place};
pub use joining::{join, settle_cards};
pub use target::{Routes, Target, named_workspace, target};

use super::{Board, BoardTask, Hold};
use crate::ids::{TaskId, TaskKey, WorkspaceName};

impl TaskKey {
    /// Its id, as `WORKSPACE:ID` unless it is `here`.
    pub fn seen_from(&self, here: &WorkspaceName) -> TaskId {
        if self.workspace == *here { self.id.clone() } else { format!("{}:{}", self.workspace, self.id).into() }
    }
}

/// A board, with those that dependencies join it to. Most boards have none.
#[derive(Debug, Clone, Copy)]
pub struct Across<'a> {
    own: &'a Board,
}

impl Board {
    pub fn across(&self) -> Across<'_> {
        Across { own: self }
    }
}

impl<'a> Across<'a> {
    /// In the same order from whichever of them it is asked.
    pub fn boards(self) -> impl Iterator<Item = &'a Board> {
        let count = self.own.membership().map_or(1, |member| member.group.boards.len());
        (0..count).map(move |index| self.board(index))
    }

    /// The place of a task's board among [`Self::boards`].
    pub(super) fn index_of(self, task: BoardTask<'_>) -> usize {
        let is_its_own = |board: &Board| board.workspace.path == task.board().workspace.path;
        self.own.membership().and_then(|_| self.boards().position(is_its_own)).unwrap_or(0)
    }

    /// How the board that was asked names a task.
    pub fn name(self, task: BoardTask<'_>) -> TaskId {
        task.key().seen_from(&self.own.workspace.name)
    }

    /// What one of a task's edges names.
    pub fn target(self, task: BoardTask<'a>, id: &TaskId) -> Target<'a> {
        if let Some(own) = target::in_its_own_store(task.board(), id) {
            return own;
        }
        match self.links(task).and_then(|links| links.leads.get(id)) {
            Some(&Lead::To(place)) => self.task(place).map_or(Target::Gone, Target::Task),
            Some(Lead::Unloaded) => Target::Unloaded,
            None => Target::absent(task.board(), id),
        }
    }

    /// The tasks that it has a blocking edge to, finished or not.
    pub fn dependencies(self, task: BoardTask<'a>) -> impl Iterator<Item = BoardTask<'a>> {
        task.record().dependencies().filter_map(move |id| self.target(task, id).task())
    }

    /// The tasks that have a blocking edge to it, finished or not.
    pub fn dependants(self, task: BoardTask<'a>) -> impl Iterator<Item = BoardTask<'a>> {
        let elsewhere = self.links(task).and_then(|links| links.dependants.get(&task.position()));
        task.dependants().chain(elsewhere.into_iter().flatten().filter_map(move |&place| self.task(place)))
    }

    /// The targets in other workspaces that it waits for though its tracker does not hold it, and a parent that does so.
    pub fn unheeded(self, task: BoardTask<'a>) -> &'a [TaskId] {
        self.links(task).and_then(|links| links.unheeded.get(&task.position())).map_or(&[], Vec::as_slice)
    }

    pub fn is_waiting(self, task: BoardTask<'a>) -> bool {
        !task.blocked_by().is_empty() || !self.unheeded(task).is_empty()
    }

    /// All that it waits for, in any workspace.
    pub fn holds(self, task: BoardTask<'a>) -> impl Iterator<Item = Hold<'a>> {
        let unheeded = self.unheeded(task).iter().map(move |id| match task.board().get(id.as_str()) {
            Some(parent) => Hold::Parent(parent),
            None => Hold::Absent(id),
        });
        task.holds().chain(unheeded).map(move |hold| match hold {
            Hold::Absent(id) => match self.target(task, id) {
                Target::Task(blocker) if !blocker.is_finished() => Hold::Blocker(blocker),
                _ => hold,
            },
            _ => hold,
        })
    }

    fn board(self, index: usize) -> &'a Board {
        match self.own.membership() {
            Some(member) if member.index != index => &member.group.boards[index],
            _ => self.own,
        }
    }

    fn task(self, place: Place) -> Option<BoardTask<'a>> {
        self.board(place.board).visible(place.position)
    }

    fn links(self, task: BoardTask<'_>) -> Option<&'a Links> {
        self.own.membership()?.group.links.get(self.index_of(task))
    }
}
