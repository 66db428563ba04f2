//! Keeps the search index up to date. It waits for the ledger, and a server gives it one thread.

use std::sync::Arc;
use std::time::Duration;

use forge_conversations::{Index, Transcripts};
use forge_host::source;
use forge_model::action::Refusal;
use tokio::sync::watch;

use super::context::Context;
use crate::machine;
use crate::state::Event;

/// A search asks for a read, so this only keeps that one short.
const POLL: Duration = Duration::from_mins(1);

/// How many logs the index has yet to read, or why it cannot.
pub type Backlog = Result<usize, Refusal>;

pub struct IndexSource {
    context: Context,
    index: Index,
    transcripts: Arc<Transcripts>,
    backlog: watch::Sender<Backlog>,
    /// What the last read went by.
    ledger_changes: Option<usize>,
}

impl IndexSource {
    pub fn new(context: Context, transcripts: Arc<Transcripts>, backlog: watch::Sender<Backlog>) -> Self {
        let index = machine::search_index(&context.settings.environment);
        Self { context, index, transcripts, backlog, ledger_changes: None }
    }

    async fn catch_up(&self) -> Result<(), Refusal> {
        let logs = self.context.store.conversation_logs(None).await?;
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        // SQLite's thread needs a core to itself.
        let threads = if self.context.is_a_server() { 1 } else { cores.max(2) - 1 };
        let mut was_behind = false;
        loop {
            let left = self.index.step(&logs, threads).await?;
            drop(self.backlog.send_replace(Ok(left)));
            was_behind |= left > 0;
            // So that an open search finds more as the index grows.
            if was_behind {
                self.context.publisher.publish(Event::History).await;
            }
            if left == 0 {
                return Ok(());
            }
        }
    }
}

impl source::Source for IndexSource {
    async fn read(&mut self, _: bool) {
        self.transcripts.close_idle();
        let snapshot = self.context.publisher.snapshot();
        if !snapshot.today_freshness.has_data() || self.ledger_changes == Some(snapshot.ledger_changes) {
            return;
        }
        self.ledger_changes = Some(snapshot.ledger_changes);
        if let Err(cause) = self.catch_up().await {
            self.ledger_changes = None;
            drop(self.backlog.send_replace(Err(cause)));
        }
    }

    async fn changed(&mut self) {
        let mut snapshots = self.context.publisher.snapshots.subscribe();
        if snapshots.borrow().today_freshness.has_data() {
            return tokio::time::sleep(POLL).await;
        }
        drop(snapshots.wait_for(|snapshot| snapshot.today_freshness.has_data()).await);
    }
}
