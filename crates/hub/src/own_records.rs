//! Reads what the hub itself keeps in `forge.db`: snoozes, agents' proposals, shared links and people's devices.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use forge_host::source::{self, Mode};
use forge_model::Timestamp;
use forge_model::access::Share;
use forge_model::alerts::{Choices, Device};
use forge_model::chat::Proposal;
use forge_model::health::{Source, Warning};
use forge_model::ids::CauseId;
use forge_model::peer::Update;
use forge_settings::Settings;
use forge_store::{Store, StoreError};
use tokio::sync::watch;
use tokio::time::Instant;

use crate::access::owners_token;
use crate::when;

/// They also end by themselves.
const POLL: Duration = Duration::from_secs(1);
/// They are read this often even so, and the links that have ended are retired.
const SWEEP_PAUSE: Duration = Duration::from_mins(1);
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
    pub devices: Vec<Device>,
    /// By person.
    pub choices: HashMap<String, Choices>,
    /// Why the last read failed.
    pub problem: Option<Warning>,
}

pub struct OwnRecordsSource {
    settings: Settings,
    store: Store,
    node: watch::Receiver<Update>,
    published: watch::Sender<Arc<OwnRecords>>,
    records: OwnRecords,
    /// Each action adds to the feed, which is how one in another process is noticed.
    feed_changes_at_last_read: Option<u64>,
    swept_at: Option<Instant>,
}

impl OwnRecordsSource {
    pub fn new(
        settings: Settings,
        store: Store,
        node: watch::Receiver<Update>,
        published: watch::Sender<Arc<OwnRecords>>,
    ) -> Self {
        let records = OwnRecords::default();
        Self { settings, store, node, published, records, feed_changes_at_last_read: None, swept_at: None }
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
            devices: self.store.devices(owners_token(&self.settings.environment).as_ref()).await?,
            choices: self.store.alert_choices().await?,
            problem: None,
        })
    }
}

impl source::Source for OwnRecordsSource {
    async fn read(&mut self, is_early: bool) {
        let feed_changes = Some(self.node.borrow().recorded.feed_changes);
        let is_sweep_due = self.swept_at.is_none_or(|at| at.elapsed() > SWEEP_PAUSE);
        if is_early || is_sweep_due || feed_changes != self.feed_changes_at_last_read {
            let outcome = self.read_all().await;
            self.feed_changes_at_last_read = if outcome.is_ok() { feed_changes } else { None };
            match outcome {
                Ok(records) => self.records = records,
                Err(cause) => {
                    let message = format!("Snoozes, proposals and shared links cannot be read: {cause}");
                    self.records.problem = Some(Warning::new(Source::Workers, message));
                }
            }
        }
        let now = Timestamp::now();
        self.records.shares.retain(|share| share.expires_at.is_none_or(|end| end > now));
        self.records.snoozes.retain(|_, until| *until <= now + LONGEST_SNOOZE);
        self.records.proposals.retain(|proposal| proposal.expires_at > now);
        if **self.published.borrow() != self.records {
            self.published.send_replace(Arc::new(self.records.clone()));
        }
        if is_sweep_due {
            self.swept_at = Some(Instant::now());
            if self.settings.mode == Mode::Server && self.store.exists() {
                // Apart, since it can wait long for another writer. One that fails is done at the next sweep.
                let store = self.store.clone();
                tokio::spawn(async move { store.retire_shares(&when::moment()).await });
            }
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
