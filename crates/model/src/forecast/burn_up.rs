//! How an epic has grown, and how much of it was done by when.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::task::BoardTask;

const MOST_POINTS: usize = 60;

/// The tasks under an epic at one moment. Dropped ones and parents do not count.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct BurnUpPoint {
    #[schemars(with = "crate::Time")]
    pub at: Timestamp,
    pub total: usize,
    pub done: usize,
}

/// From its first change to its last.
pub(super) fn burn_up(epic: BoardTask<'_>) -> Vec<BurnUpPoint> {
    let mut tasks = epic.with_descendants();
    tasks.retain(|task| task.progress().is_none() && !task.record().is_dropped());
    // What has no date counts from the start.
    let mut created: Vec<Option<Timestamp>> = tasks.iter().map(|task| task.record().created_at).collect();
    let mut closed: Vec<Option<Timestamp>> =
        tasks.iter().filter(|task| task.is_finished()).map(|task| task.record().closed_at).collect();
    created.sort_unstable();
    closed.sort_unstable();
    let mut changes: Vec<Timestamp> = created.iter().chain(&closed).flatten().copied().collect();
    changes.sort_unstable();
    changes.dedup();

    let point = |at: Timestamp| {
        let done = closed.partition_point(|&one| one <= Some(at));
        BurnUpPoint { at, total: created.partition_point(|&one| one <= Some(at)).max(done), done }
    };
    let stride = changes.len().div_ceil(MOST_POINTS);
    let is_kept = |index: usize| index.is_multiple_of(stride) || index + 1 == changes.len();
    changes.iter().enumerate().filter(|&(index, _)| is_kept(index)).map(|(_, &at)| point(at)).collect()
}
