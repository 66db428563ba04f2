//! A small fleet for the rules' tests.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::{Item, Situation, attention};
use crate::health::{Freshness, Source, Warning};
use crate::ids::CauseId;
use crate::spend::SpendStatus;
use crate::task::testing::{NOW, board, task, tasks};
use crate::task::{Board, Priority, Task};
use crate::worker::testing::worker;
use crate::worker::{Holding, Worker, WorkerState};
use crate::workspace::Tracker;

/// A worker that has been in `state` for 22 minutes, on a bead of the [`Scene`].
pub fn on(bead: &str, name: &str, state: WorkerState) -> Worker {
    let state_since = Some(NOW - SignedDuration::from_mins(22));
    Worker { bead: Some(bead.into()), bead_workspace: Some("shop".into()), state_since, ..worker(name, state) }
}

/// Owns what a [`Situation`] borrows.
pub struct Scene {
    pub boards: Vec<Arc<Board>>,
    pub workers: Vec<Worker>,
    pub workers_freshness: Freshness,
    pub holdings: Vec<Holding>,
    pub hosts: Vec<crate::host::Host>,
    pub snoozes: HashMap<CauseId, Timestamp>,
    pub spend_status: SpendStatus,
}

impl Scene {
    pub fn of(workers: impl Into<Vec<Worker>>) -> Self {
        let mut all =
            tasks("a in_progress, b in_progress, c in_progress, old closed, x blocks>urgent, y blocks>x, free");
        all.push(Task { priority: Priority::HIGHEST, ..task("urgent in_progress") });
        Self {
            boards: vec![Arc::new(board(Tracker::Br, all))],
            workers: workers.into(),
            workers_freshness: Freshness::Live,
            holdings: Vec::new(),
            hosts: Vec::new(),
            snoozes: HashMap::new(),
            spend_status: SpendStatus::default(),
        }
    }

    pub fn items(&self) -> Vec<Item> {
        attention(Situation {
            boards: &self.boards,
            workers: &self.workers,
            seen: &Default::default(),
            workers_freshness: &self.workers_freshness,
            warnings: &[Warning::new(Source::Workers, "tmux hangs")],
            holdings: &self.holdings,
            hosts: &self.hosts,
            lost: &[],
            restorable: &[],
            branches: &[],
            snoozes: &self.snoozes,
            runs: &[],
            proposals: &[],
            plannings: &[],
            spend_status: &self.spend_status,
            least_runaway: 5.0.into(),
            now: NOW,
        })
    }

    /// Each item's id and title.
    pub fn lines(&self) -> Vec<String> {
        self.items().iter().map(|item| format!("{} | {}", item.id, item.title)).collect()
    }
}
