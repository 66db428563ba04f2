//! One workspace's tasks, each with its state and score at one moment.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use jiff::Timestamp;

use super::links::Links;
use super::state::Circumstances;
use super::{Score, Scoring, Status, Task, TaskState, holds, score};
use crate::ids::{TaskId, TaskKey};
use crate::workspace::{Tracker, Workspace};

/// What one read of a store found. Ids are unique.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct TaskSet {
    pub tasks: Vec<Task>,
    /// The `external:` targets that another project has delivered.
    pub provided: BTreeSet<TaskId>,
}

#[derive(Debug)]
pub struct Board {
    pub workspace: Workspace,
    set: Arc<TaskSet>,
    links: Links,
    standings: Vec<Standing>,
    active: Vec<usize>,
    valid: Range<Timestamp>,
}

#[derive(Debug)]
struct Standing {
    state: TaskState,
    blocked_by: Vec<TaskId>,
    deferred_until: Option<Timestamp>,
    blocks: usize,
    score: Score,
}

impl Board {
    pub fn new(workspace: Workspace, set: Arc<TaskSet>, scoring: &Scoring, now: Timestamp) -> Self {
        let tasks = &set.tasks;
        let links = Links::new(tasks);
        let tracker = workspace.tracker;
        let standing = |(position, mut blocked_by): (usize, Vec<TaskId>)| {
            let task = &tasks[position];
            let deferring_parents = links.parents(task).filter(|_| tracker == Tracker::Bd).map(|parent| &tasks[parent]);
            let deferrals = deferring_parents.chain([task]).filter_map(|task| task.defer_until);
            let deferred_until = deferrals.max().filter(|&until| until > now && !task.is_finished());
            let waiting = |&&other: &&usize| other != position && !tasks[other].is_finished();
            let blocks = if task.is_finished() { 0 } else { links.dependants(position).iter().filter(waiting).count() };
            if task.is_finished() {
                blocked_by.clear();
            }
            let state = TaskState::of(task, tracker, Circumstances { held: !blocked_by.is_empty(), deferred_until });
            Standing { state, blocked_by, deferred_until, blocks, score: scoring.score(task, blocks, now) }
        };
        let standings: Vec<Standing> =
            holds::holds(&set, &links, tracker).into_iter().enumerate().map(standing).collect();

        let deferral_ends = standings.iter().filter_map(|standing| standing.deferred_until);
        let score_rises = tasks.iter().filter_map(|task| score::next_rise(task, now));
        let valid = now..deferral_ends.chain(score_rises).min().unwrap_or(Timestamp::MAX);
        let active = (0..tasks.len()).filter(|&task| standings[task].state == TaskState::Active).collect();
        Self { workspace, set, links, standings, active, valid }
    }

    /// Whether the passing of time alone has left this board as it was.
    pub fn holds_at(&self, now: Timestamp) -> bool {
        self.valid.contains(&now)
    }

    pub fn set(&self) -> &Arc<TaskSet> {
        &self.set
    }

    /// Every task but the deleted ones.
    pub fn tasks(&self) -> impl Iterator<Item = BoardTask<'_>> {
        (0..self.set.tasks.len()).filter_map(|position| self.visible(position))
    }

    /// The tasks in progress. They are indexed because workers are matched to them every second.
    pub fn active(&self) -> impl Iterator<Item = BoardTask<'_>> {
        self.active.iter().map(|&position| BoardTask { board: self, position })
    }

    pub fn get(&self, id: &str) -> Option<BoardTask<'_>> {
        self.visible(self.links.position(id)?)
    }

    fn visible(&self, position: usize) -> Option<BoardTask<'_>> {
        (self.set.tasks[position].status != Status::Tombstone).then_some(BoardTask { board: self, position })
    }
}

/// A task on its board.
#[derive(Debug, Clone, Copy)]
pub struct BoardTask<'a> {
    board: &'a Board,
    position: usize,
}

impl<'a> BoardTask<'a> {
    pub fn record(self) -> &'a Task {
        &self.board.set.tasks[self.position]
    }

    pub fn board(self) -> &'a Board {
        self.board
    }

    pub fn key(self) -> TaskKey {
        TaskKey { workspace: self.board.workspace.name.clone(), id: self.record().id.clone() }
    }

    pub fn state(self) -> TaskState {
        self.standing().state
    }

    pub fn score(self) -> Score {
        self.standing().score
    }

    /// What holds this task: unfinished blockers, and parents that are themselves held.
    pub fn blocked_by(self) -> &'a [TaskId] {
        &self.standing().blocked_by
    }

    pub fn deferred_until(self) -> Option<Timestamp> {
        self.standing().deferred_until
    }

    /// How many unfinished tasks wait directly for this one.
    pub fn blocks(self) -> usize {
        self.standing().blocks
    }

    pub fn parent(self) -> Option<Self> {
        self.board.links.parents(self.record()).find_map(|parent| self.board.visible(parent))
    }

    fn standing(self) -> &'a Standing {
        &self.board.standings[self.position]
    }
}

#[cfg(test)]
mod tests;
