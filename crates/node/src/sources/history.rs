//! Keeps each conversation's stretches in step with its clues and with the tasks.

use std::time::Duration;

use forge_costs::history;
use forge_host::source;
use forge_model::live::Topic;
use forge_model::peer::Observed;
use forge_store::{Generation, StoreError};
use tokio::sync::watch;
use tokio::time::Instant;

use super::context::Context;
use super::workspaces::worktrees::checkouts;
use crate::snapshot::Snapshot;
use crate::state::Event;

/// Forty agents write all the time.
const PAUSE: Duration = Duration::from_secs(1);
/// A change to a task seldom moves a stretch, and finding out takes all the clues. So that is done at most this often.
const FULL_PASS_PAUSE: Duration = Duration::from_mins(5);

pub struct HistorySource {
    context: Context,
    snapshots: watch::Receiver<Snapshot>,
    /// What the last pass went by.
    ledger_changes: Option<usize>,
    last_clue: i64,
    full_pass: Option<FullPass>,
}

struct FullPass {
    at: Instant,
    generation: Generation,
    task_changes: u64,
    /// The folders of those that had been read.
    workspaces: Vec<String>,
}

fn is_ready(observed: &Observed) -> bool {
    observed.has_read(Topic::Tasks) && observed.today_freshness.has_data()
}

impl HistorySource {
    pub fn new(context: Context) -> Self {
        let snapshots = context.publisher.snapshots.subscribe();
        Self { context, snapshots, ledger_changes: None, last_clue: 0, full_pass: None }
    }

    /// Says whether a stretch has changed.
    async fn settle(&mut self, observed: &Observed) -> Result<bool, StoreError> {
        let generation = self.context.store.generation().await?;
        let read = observed.boards.iter().filter(|board| board.workspace.freshness.has_data());
        let workspaces: Vec<String> = read.map(|board| board.workspace.path.clone()).collect();
        let holds = |last: &FullPass| {
            let are_tasks_recent = last.task_changes == observed.task_changes || last.at.elapsed() < FULL_PASS_PAUSE;
            last.generation == generation && last.workspaces == workspaces && are_tasks_recent
        };
        if !self.full_pass.as_ref().is_some_and(holds) {
            self.last_clue = 0;
            self.full_pass =
                Some(FullPass { at: Instant::now(), generation, task_changes: observed.task_changes, workspaces });
        }
        let checkouts = checkouts(&self.context.store, observed).await?;
        let settled = history::settle(&self.context.store, observed, &checkouts, self.last_clue).await?;
        self.last_clue = settled.last_clue;
        Ok(settled.has_changed)
    }
}

impl source::Source for HistorySource {
    async fn read(&mut self, _: bool) {
        let observed = self.context.publisher.snapshot().observed;
        if !is_ready(&observed) {
            return;
        }
        self.ledger_changes = Some(observed.ledger_changes);
        // The ledger's warning says so if the database cannot be used, and the next pass goes on from the same clue.
        if self.settle(&observed).await.unwrap_or(false) {
            self.context.publisher.publish(Event::History).await;
        }
    }

    async fn changed(&mut self) {
        if self.ledger_changes.is_some() {
            tokio::time::sleep(PAUSE).await;
        }
        let known = self.ledger_changes;
        let workspaces = self.snapshots.borrow().boards.len();
        let is_due =
            |now: &Snapshot| is_ready(now) && (Some(now.ledger_changes) != known || now.boards.len() != workspaces);
        let _ = tokio::time::timeout(FULL_PASS_PAUSE, self.snapshots.wait_for(is_due)).await;
    }
}
