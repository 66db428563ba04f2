//! What a workspace's latest finished tasks took.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::spread::Spread;
use crate::metrics::Job;
use crate::spend::Money;
use crate::task::{Board, BoardTask};

/// With fewer tasks than this to go by, there is no figure.
pub const LEAST_HISTORY: usize = 10;
/// Teams and models change, so older tasks are left out.
const LONGEST_HISTORY: usize = 200;
const COST_TRIALS: usize = 1_000;
const BATCH_GAP: SignedDuration = SignedDuration::from_secs(10);

/// A task, or several that one assignee closed in one go, which share their time.
#[derive(Debug, Clone)]
struct Batch {
    began_at: Timestamp,
    closed_at: Timestamp,
    tasks: u32,
}

impl Batch {
    fn time(&self) -> Duration {
        self.closed_at.duration_since(self.began_at).unsigned_abs()
    }
}

/// The times and costs that a forecast draws from.
#[derive(Debug, Clone, Default)]
pub struct History {
    /// In the order in which they began.
    batches: Vec<Batch>,
    costs: Vec<Money>,
}

impl History {
    /// The tasks that it goes by, with when each was done, the earliest first.
    pub fn tasks(board: &Board, now: Timestamp) -> Vec<(Timestamp, BoardTask<'_>)> {
        let is_done_work =
            |task: &BoardTask<'_>| task.is_finished() && !task.record().is_dropped() && task.progress().is_none();
        let mut done: Vec<_> =
            board.tasks().filter(is_done_work).filter_map(|task| Some((task.record().closed_at?, task))).collect();
        done.retain(|&(closed_at, _)| closed_at <= now);
        done.sort_by_key(|&(closed_at, task)| (closed_at, task.id()));
        done.split_off(done.len().saturating_sub(LONGEST_HISTORY))
    }

    /// `job` gives what the ledger and the workers' records know of a task.
    pub fn of<'a>(board: &'a Board, now: Timestamp, job: impl Fn(BoardTask<'a>) -> Option<Job>) -> Self {
        let mut history = Self::default();
        let mut batches: BTreeMap<&Option<String>, Vec<Batch>> = BTreeMap::new();
        for (closed_at, task) in Self::tasks(board, now) {
            let record = task.record();
            let job = job(task);
            let cycle = job.as_ref().and_then(|job| job.cycle_seconds).map(Duration::from_secs);
            history.costs.extend(job.and_then(|job| job.cost));
            let known_start = record.started_at.or_else(|| closed_at.checked_sub(cycle?).ok());
            let known_start = known_start.filter(|&at| Some(at) >= record.created_at && at < closed_at);
            let own = batches.entry(&record.assignee).or_default();
            if let Some(last) = own.last_mut().filter(|last| closed_at.duration_since(last.closed_at) < BATCH_GAP)
                && known_start.is_none()
            {
                last.closed_at = closed_at;
                last.tasks += 1;
                continue;
            }
            // Most trackers keep no start. It cannot have been before the task was there and free, and its assignee too.
            let blockers_closed = task.dependencies().filter_map(|blocker| blocker.record().closed_at);
            let assignee_free = own.last().map(|last| last.closed_at);
            let earliest_start =
                blockers_closed.chain(assignee_free).chain(record.created_at).filter(|&at| at <= closed_at).max();
            own.push(Batch { began_at: known_start.or(earliest_start).unwrap_or(closed_at), closed_at, tasks: 1 });
        }
        history.batches = batches.into_values().flatten().filter(|batch| batch.began_at < batch.closed_at).collect();
        history.batches.sort_by_key(|batch| batch.began_at);
        history
    }

    /// One for each task.
    pub fn times(&self) -> Vec<Duration> {
        let shares = |batch: &Batch| std::iter::repeat_n(batch.time() / batch.tasks, batch.tasks as usize);
        self.batches.iter().flat_map(shares).collect()
    }

    pub fn priced(&self) -> usize {
        self.costs.len()
    }

    /// How many tasks were under way on average, while any was.
    pub fn usual_workers(&self) -> usize {
        let mut busy = 0.0;
        let mut busy_until = Timestamp::MIN;
        for &Batch { began_at, closed_at, .. } in &self.batches {
            busy += closed_at.duration_since(began_at.max(busy_until)).as_secs_f64().max(0.0);
            busy_until = busy_until.max(closed_at);
        }
        let worked: f64 = self.batches.iter().map(|batch| batch.time().as_secs_f64()).sum();
        if busy > 0.0 { (worked / busy).round() as usize } else { 1 }
    }

    /// What so many more tasks would cost. `None` if too few have a price.
    pub fn cost_of(&self, tasks: usize) -> Option<Spread<Money>> {
        if self.costs.len() < LEAST_HISTORY {
            return None;
        }
        let mut draws = Draws::from(&self.costs);
        Spread::of((0..COST_TRIALS).map(|_| draws.future(tasks).into_iter().sum()))
    }
}

/// Picks from the past at random, in the same way each time.
pub(super) struct Draws<'a, T> {
    past: &'a [T],
    random: fastrand::Rng,
}

impl<'a, T: Copy> Draws<'a, T> {
    /// `past` is not empty.
    pub fn from(past: &'a [T]) -> Self {
        Self { past, random: fastrand::Rng::with_seed(1) }
    }

    /// One value for each of so many tasks. Each draw joins the past that the next is drawn from (a Pólya urn),
    /// so a short history gives a wide range, as it should.
    pub fn future(&mut self, count: usize) -> Vec<T> {
        let mut drawn = Vec::with_capacity(count);
        for _ in 0..count {
            let pick = self.random.usize(..self.past.len() + drawn.len());
            drawn.push(self.past.get(pick).copied().unwrap_or_else(|| drawn[pick - self.past.len()]));
        }
        drawn
    }
}
