//! One workspace's tasks, each with its state and score at one moment.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::across::{Membership, Routes};
use super::downstream::{self, Downstream};
use super::edge_index::EdgeIndex;
use super::family::{Family, Progress};
use super::state::Circumstances;
use super::{Ask, BdSeries, Score, Scoring, Status, Task, TaskState, holds, score};
use crate::ids::{TaskId, TaskKey};
use crate::only;
use crate::workspace::{Tracker, Workspace};

/// What one read of a store found. Ids are unique.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskSet {
    /// Shared with the read before, wherever a task has not changed.
    pub tasks: Vec<Arc<Task>>,
    /// The targets that another workspace has delivered, so that they hold nothing here.
    pub provided: BTreeSet<TaskId>,
    pub routes: Routes,
    pub asks: Vec<Ask>,
    /// Whose rules apply, if the tracker is bd.
    pub bd: BdSeries,
}

/// A workspace's tasks, with the state and score of each worked out.
#[derive(Debug, Clone)]
pub struct Board {
    pub workspace: Workspace,
    set: Arc<TaskSet>,
    index: Arc<EdgeIndex>,
    evaluations: Arc<[Evaluation]>,
    active: Vec<usize>,
    scoring: Scoring,
    valid: Range<Timestamp>,
    /// Set if dependencies join it to other boards.
    membership: Option<Membership>,
    // Worked out on first use, since most boards are replaced before anyone asks.
    family: Arc<OnceLock<Family>>,
    downstream: Arc<OnceLock<Vec<Vec<Downstream>>>>,
}

#[derive(Debug)]
struct Evaluation {
    state: TaskState,
    blocked_by: Vec<TaskId>,
    deferred_until: Option<Timestamp>,
    blocks: usize,
    score: Score,
}

/// A board travels as what it was made from, and is worked out again on arrival.
impl Serialize for Board {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.workspace, &self.set, &self.scoring, self.valid.start).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Board {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (workspace, set, scoring, made_at) = Deserialize::deserialize(deserializer)?;
        Ok(Self::new(workspace, set, &scoring, made_at))
    }
}

impl Board {
    pub fn new(workspace: Workspace, set: Arc<TaskSet>, scoring: &Scoring, now: Timestamp) -> Self {
        Self::indexed(Arc::new(EdgeIndex::new(&set.tasks)), workspace, set, scoring, now)
    }

    /// Like [`Self::new`], and quicker if `set` is this board's own.
    pub fn renewed(&self, workspace: Workspace, set: Arc<TaskSet>, scoring: &Scoring, now: Timestamp) -> Self {
        if Arc::ptr_eq(&set, &self.set) {
            Self::indexed(self.index.clone(), workspace, set, scoring, now)
        } else {
            Self::new(workspace, set, scoring, now)
        }
    }

    /// This board as it would be with these tasks closed. Its scores have the usual weights.
    pub(crate) fn with_closed(&self, ids: &[TaskId]) -> Self {
        let mut set = TaskSet::clone(&self.set);
        for task in ids.iter().filter_map(|id| self.get(id.as_str())) {
            Arc::make_mut(&mut set.tasks[task.position]).status = Status::Closed;
        }
        Self::indexed(self.index.clone(), self.workspace.clone(), Arc::new(set), &Scoring::default(), self.valid.start)
    }

    pub(super) fn with_provided(&self, provided: BTreeSet<TaskId>) -> Self {
        let set = Arc::new(TaskSet { provided, ..TaskSet::clone(&self.set) });
        Self::indexed(self.index.clone(), self.workspace.clone(), set, &self.scoring, self.valid.start)
    }

    pub(super) fn with_membership(&self, membership: Option<Membership>) -> Self {
        Self { membership, ..self.clone() }
    }

    pub(super) fn membership(&self) -> Option<&Membership> {
        self.membership.as_ref()
    }

    /// Each dependency whose target is not in this store, with the task that has it.
    pub fn outward(&self) -> impl Iterator<Item = (BoardTask<'_>, &TaskId)> {
        self.index.outward().iter().filter_map(|(position, id)| Some((self.visible(*position)?, id)))
    }

    fn indexed(
        index: Arc<EdgeIndex>,
        workspace: Workspace,
        set: Arc<TaskSet>,
        scoring: &Scoring,
        now: Timestamp,
    ) -> Self {
        let tasks = &set.tasks;
        let tracker = workspace.tracker;
        let wakes_by_itself = tracker == Tracker::Bd && set.bd == BdSeries::Current;
        let mut valid = now..Timestamp::MAX;
        let evaluation = |(position, mut blocked_by): (usize, Vec<TaskId>)| {
            let task = &tasks[position];
            let parents = (tracker == Tracker::Bd).then(|| index.parents(position, task));
            let deferring_parents = parents.into_iter().flatten().map(|parent| &tasks[parent]);
            let deferrals = deferring_parents.chain([task]).filter_map(|task| task.defer_until);
            let deferred_until = deferrals.max().filter(|&until| until > now && !task.is_finished());
            let waiting = |&&other: &&usize| other != position && !tasks[other].is_finished();
            let blocks = if task.is_finished() { 0 } else { index.dependants(position).iter().filter(waiting).count() };
            if task.is_finished() {
                blocked_by.clear();
            }
            valid.end = deferred_until.into_iter().chain(score::next_rise(task, now)).fold(valid.end, Timestamp::min);
            let has_woken = wakes_by_itself && task.defer_until.is_some_and(|until| until <= now);
            let circumstances = Circumstances { held: !blocked_by.is_empty(), deferred_until, has_woken };
            let state = TaskState::of(task, tracker, circumstances);
            Evaluation { state, blocked_by, deferred_until, blocks, score: scoring.score(task, blocks, now) }
        };
        let evaluations: Arc<[Evaluation]> =
            holds::holds(&set, &index, tracker).into_iter().enumerate().map(evaluation).collect();
        let active = (0..tasks.len()).filter(|&task| evaluations[task].state == TaskState::Active).collect();
        Self {
            workspace,
            scoring: scoring.clone(),
            set,
            index,
            evaluations,
            active,
            valid,
            membership: None,
            family: Arc::default(),
            downstream: Arc::default(),
        }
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

    /// The tasks that the reads since `earlier` have added or parsed anew. It has all that have changed, and few others.
    pub fn changed_since<'a>(&'a self, earlier: &'a Self) -> impl Iterator<Item = BoardTask<'a>> {
        self.tasks().filter(|task| {
            let is_there = |position: usize| {
                earlier.set.tasks.get(position).is_some_and(|was| std::ptr::eq(&**was, task.record()))
            };
            !is_there(task.position) && !earlier.index.position(task.id().as_str()).is_some_and(is_there)
        })
    }

    /// The tasks in progress. They are indexed because workers are matched to them every second.
    pub fn active(&self) -> impl Iterator<Item = BoardTask<'_>> {
        self.active.iter().map(|&position| BoardTask { board: self, position })
    }

    pub fn get(&self, id: &str) -> Option<BoardTask<'_>> {
        self.visible(self.index.position(id)?)
    }

    /// The task that a person means: a card's id may be typed without its marks, while only one fits.
    pub fn meant_by(&self, typed: &str) -> Option<BoardTask<'_>> {
        match self.get(typed) {
            None if self.workspace.tracker == Tracker::Cards => {
                only(self.tasks().filter(|task| task.id().is_typed_as(typed)))
            }
            exact => exact,
        }
    }

    /// Whether the store has this id, even as a deleted task.
    pub fn has_record(&self, id: &str) -> bool {
        self.index.position(id).is_some()
    }

    /// Every task but the deleted ones, each after its parent.
    pub(crate) fn parents_first(&self) -> impl Iterator<Item = BoardTask<'_>> {
        self.at_each(self.family().parents_first())
    }

    /// How many positions there are, those of deleted tasks included.
    pub(crate) fn size(&self) -> usize {
        self.set.tasks.len()
    }

    pub(crate) fn at_each<'a>(&'a self, positions: &'a [usize]) -> impl Iterator<Item = BoardTask<'a>> {
        positions.iter().filter_map(|&position| self.visible(position))
    }

    fn family(&self) -> &Family {
        self.family.get_or_init(|| Family::of(self, self.index.first_parents().to_vec()))
    }

    pub(crate) fn visible(&self, position: usize) -> Option<BoardTask<'_>> {
        (!self.index.is_deleted(position)).then_some(BoardTask { board: self, position })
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
        self.evaluation().state
    }

    pub fn score(self) -> Score {
        self.evaluation().score
    }

    /// What holds this task: unfinished blockers, open decisions, and parents that are themselves held.
    pub fn blocked_by(self) -> &'a [TaskId] {
        &self.evaluation().blocked_by
    }

    pub fn deferred_until(self) -> Option<Timestamp> {
        self.evaluation().deferred_until
    }

    /// How many unfinished tasks wait directly for this one.
    pub fn blocks(self) -> usize {
        self.evaluation().blocks
    }

    /// What finishing it would do for others, in any workspace.
    pub fn downstream(self) -> Downstream {
        let (counts, index) = match &self.board.membership {
            Some(member) => (&member.group.downstream, member.index),
            None => (&*self.board.downstream, 0),
        };
        counts.get_or_init(|| downstream::count(self.board))[index][self.position]
    }

    /// The tasks that it has a blocking edge to, finished or not.
    pub fn dependencies(self) -> impl Iterator<Item = Self> {
        self.record().dependencies().filter_map(|id| self.board.get(id.as_str()))
    }

    /// The tasks that have a blocking edge to it, finished or not.
    pub fn dependants(self) -> impl Iterator<Item = Self> {
        self.board.at_each(self.board.index.dependants(self.position))
    }

    /// Its first parent. Where parents form a loop one of them has none, so going up always ends.
    pub fn parent(self) -> Option<Self> {
        self.board.visible(self.board.family().parent(self.position)?)
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        self.board.at_each(self.board.family().children(self.position))
    }

    /// It and all the tasks below it, each after its parent.
    pub fn with_descendants(self) -> Vec<Self> {
        let mut family = vec![self];
        let mut next = 0;
        while let Some(&parent) = family.get(next) {
            family.extend(parent.children());
            next += 1;
        }
        family
    }

    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.parent(), |task| task.parent())
    }

    /// How far all the tasks below it have got, if it has any.
    pub fn progress(self) -> Option<Progress> {
        let progress = self.board.family().progress(self.position);
        (progress.total > 0).then_some(progress)
    }

    pub fn id(self) -> &'a TaskId {
        &self.record().id
    }

    pub fn is_finished(self) -> bool {
        self.state() == TaskState::Done
    }

    pub(crate) fn position(self) -> usize {
        self.position
    }

    fn evaluation(self) -> &'a Evaluation {
        &self.board.evaluations[self.position]
    }
}

#[cfg(test)]
mod tests;
