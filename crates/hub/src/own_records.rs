//! Reads what the hub itself keeps in `forge.db`: snoozes, agents' proposals, and shared links.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use forge_host::source;
use forge_model::Timestamp;
use forge_model::access::Share;
use forge_model::chat::Proposal;
use forge_model::ids::CauseId;
use forge_model::peer::Update;
use forge_store::{Store, StoreError};
use tokio::sync::watch;
use tokio::time::Instant;

use crate::when;

/// They also end by themselves.
const POLL: Duration = Duration::from_secs(1);
const RETIRE_PAUSE: Duration = Duration::from_mins(1);
/// No snooze can be asked for that is longer, so such a one was made while the clock was ahead.
const LONGEST_SNOOZE: Duration = Duration::from_mins(u16::MAX as u64);

#[derive(Debug, Clone, Default, PartialEq)]
pub struct OwnRecords {
    pub are_read: bool,
    /// Until when each cause is snoozed.
    pub snoozes: HashMap<CauseId, Timestamp>,
    pub proposals: Vec<Proposal>,
    /// Those that hold.
    pub shares: Vec<Share>,
}

pub struct OwnRecordsSource {
    store: Store,
    node: watch::Receiver<Update>,
    published: watch::Sender<Arc<OwnRecords>>,
    records: OwnRecords,
    /// Each action adds to the feed, which is how one in another process is noticed.
    feed_changes_at_last_read: Option<u64>,
    retired_at: Instant,
}

impl OwnRecordsSource {
    pub fn new(store: Store, node: watch::Receiver<Update>, published: watch::Sender<Arc<OwnRecords>>) -> Self {
        let records = OwnRecords::default();
        Self { store, node, published, records, feed_changes_at_last_read: None, retired_at: Instant::now() }
    }

    async fn read_all(&self) -> Result<OwnRecords, StoreError> {
        // A command that only looks creates no database.
        if !self.store.exists() {
            return Ok(OwnRecords { are_read: true, ..OwnRecords::default() });
        }
        Ok(OwnRecords {
            are_read: true,
            snoozes: self.store.snoozes().await?,
            proposals: self.store.proposals_in_the_inbox(Timestamp::now()).await?,
            shares: self.store.shares(&when::moment()).await?.into_iter().map(|(share, _)| share).collect(),
        })
    }
}

impl source::Source for OwnRecordsSource {
    async fn read(&mut self, is_early: bool) {
        let feed_changes = Some(self.node.borrow().recorded.feed_changes);
        // The node's warning says so if the database cannot be used.
        if (is_early || feed_changes != self.feed_changes_at_last_read)
            && let Ok(records) = self.read_all().await
        {
            self.records = records;
            self.feed_changes_at_last_read = feed_changes;
        }
        let now = Timestamp::now();
        self.records.shares.retain(|share| share.expires_at.is_none_or(|end| end > now));
        self.records.snoozes.retain(|_, until| *until <= now + LONGEST_SNOOZE);
        self.records.proposals.retain(|proposal| proposal.expires_at > now);
        if **self.published.borrow() != self.records {
            self.published.send_replace(Arc::new(self.records.clone()));
        }
        if self.retired_at.elapsed() > RETIRE_PAUSE {
            let _ = self.store.retire_shares(&when::moment()).await;
            self.retired_at = Instant::now();
        }
    }

    async fn changed(&mut self) {
        let seen = self.node.borrow().recorded.feed_changes;
        let is_unread = self.feed_changes_at_last_read.is_some_and(|read| read != seen);
        if is_unread {
            return tokio::time::sleep(POLL / 10).await;
        }
        let _ = tokio::time::timeout(POLL, self.node.wait_for(|update| update.recorded.feed_changes != seen)).await;
    }
}
