//! A board as it was at any moment, going by its tasks' times.

use std::collections::HashMap;
use std::time::Duration;

use forge_model::Timestamp;
use forge_model::ids::TaskId;
use forge_model::task::{Board, BoardTask, Kind};

/// Habits change, so older choices are left out.
const MOST_CHOICES: usize = 600;
/// A choice is compared with a sample of the other ready tasks, so that a large board takes no longer.
const MOST_RIVALS: usize = 30;
/// Tasks that are closed together are one choice, and were not chosen over each other.
const ONE_GO: Duration = Duration::from_secs(10);
/// How many of the latest tasks of a type tell how long that type takes.
const LIKE_TASKS: usize = 20;

/// A task was taken while others were ready.
pub struct Choice<'a> {
    pub at: Timestamp,
    pub taken: BoardTask<'a>,
    pub rivals: Vec<BoardTask<'a>>,
}

pub struct History<'a> {
    board: &'a Board,
    /// The work that was done, with when it was taken, the earliest first.
    taken: Vec<(Timestamp, BoardTask<'a>)>,
    /// By type: when each was closed and how many hours it had taken, the earliest first.
    lengths: HashMap<&'a str, Vec<(Timestamp, f64)>>,
}

/// Nobody takes a parent: its children are the work.
fn is_work(task: BoardTask<'_>) -> bool {
    task.record().kind != Kind::Epic && task.progress().is_none()
}

/// Most trackers keep no start, and then its close is all that tells of the choice.
fn taken_at(task: BoardTask<'_>) -> Option<Timestamp> {
    task.record().started_at.or(task.record().finished_at())
}

pub fn hours_between(from: Timestamp, to: Timestamp) -> f64 {
    to.duration_since(from).as_secs_f64().max(0.0) / 3_600.0
}

/// When it had been created and all that it waits for was closed.
pub fn ready_at(task: BoardTask<'_>) -> Option<Timestamp> {
    let blockers = std::iter::once(task).chain(task.ancestors()).flat_map(BoardTask::dependencies);
    let closes = blockers.map(|blocker| blocker.record().finished_at().unwrap_or(Timestamp::MAX));
    Some(closes.fold(task.record().created_at?, Timestamp::max))
}

impl<'a> History<'a> {
    /// It knows of nothing that was taken after `until`.
    pub fn of(board: &'a Board, until: Timestamp) -> Self {
        let is_done = |task: &BoardTask<'_>| is_work(*task) && task.is_finished() && !task.record().is_dropped();
        let mut taken: Vec<_> =
            board.tasks().filter(is_done).filter_map(|task| Some((taken_at(task)?, task))).collect();
        taken.retain(|&(at, _)| at <= until);
        taken.sort_by_key(|&(at, task)| (at, task.id()));
        let mut lengths: HashMap<&str, Vec<(Timestamp, f64)>> = HashMap::new();
        for &(_, task) in &taken {
            let record = task.record();
            if let Some((began, closed)) = record.started_at.or_else(|| ready_at(task)).zip(record.finished_at()) {
                lengths.entry(record.kind.as_str()).or_default().push((closed, hours_between(began, closed)));
            }
        }
        lengths.values_mut().for_each(|lengths| lengths.sort_by_key(|&(closed, _)| closed));
        Self { board, taken, lengths }
    }

    /// The earliest first.
    pub fn choices(&self) -> Vec<Choice<'a>> {
        let work = self.board.tasks().filter(|&task| is_work(task));
        let mut waits: Vec<_> = work.filter_map(|task| Some((task, ready_at(task)?, taken_at(task)))).collect();
        waits.sort_by_key(|(task, ..)| task.id());
        let mut random = fastrand::Rng::with_seed(1);
        let choice = |&(at, taken): &(Timestamp, BoardTask<'a>)| {
            // A task that was written down as it was finished, or done while blocked, was not chosen from the queue.
            ready_at(taken).filter(|&ready| ready <= at)?;
            taken.record().created_at.filter(|&created| at.duration_since(created).unsigned_abs() >= ONE_GO)?;
            let soon = at.checked_add(ONE_GO).ok()?;
            let left = waits.iter().filter(|(_, ready, taken)| *ready <= at && taken.is_none_or(|taken| taken > soon));
            let rivals = random.choose_multiple(left.map(|&(task, ..)| task), MOST_RIVALS);
            (!rivals.is_empty()).then_some(Choice { at, taken, rivals })
        };
        let mut latest = self.taken[self.taken.len().saturating_sub(MOST_CHOICES)..].to_vec();
        latest.dedup_by(|later, earlier| later.0.duration_since(earlier.0).unsigned_abs() < ONE_GO);
        latest.iter().filter_map(choice).collect()
    }

    /// The task that was taken last before this moment.
    pub fn last_before(&self, at: Timestamp) -> Option<BoardTask<'a>> {
        let earlier = self.taken.partition_point(|&(taken, _)| taken < at);
        Some(self.taken[earlier.checked_sub(1)?].1)
    }

    /// The mean of the logarithms of the hours that tasks of this type had lately taken.
    pub fn usual_length(&self, kind: &Kind, at: Timestamp) -> Option<f64> {
        let all = self.lengths.get(kind.as_str())?;
        let known = &all[..all.partition_point(|&(closed, _)| closed < at)];
        let latest = &known[known.len().saturating_sub(LIKE_TASKS)..];
        (!latest.is_empty()).then(|| latest.iter().map(|(_, hours)| hours.ln_1p()).sum::<f64>() / latest.len() as f64)
    }
}

/// How many unfinished tasks waited directly for it then.
pub fn blocks_at(task: BoardTask<'_>, at: Timestamp) -> usize {
    let was_waiting = |other: &BoardTask<'_>| {
        other.record().created_at <= Some(at) && other.record().finished_at().is_none_or(|closed| closed >= at)
    };
    task.dependants().filter(was_waiting).count()
}

pub fn parent_of(task: BoardTask<'_>) -> Option<&TaskId> {
    task.parent().map(BoardTask::id)
}
