//! Writes down in `forge.db` what the node has seen: the feed, the workers' associations and holdings, and who can be restored.

mod history;
mod losses;
mod roster;

use std::sync::Arc;
use std::time::Duration;

use forge_host::files::Lock;
use forge_host::source;
use forge_model::Timestamp;
use forge_model::activity::{Entry, Kind};
use forge_model::peer::{Observed, Recorded};
use forge_model::worker::{self, Association, Holding};
use forge_store::{Generation, Store, StoreError};
use tokio::time::Instant;

use crate::machine;
use crate::sources::Context;
use crate::sources::notes::database_warning;
use history::History;
use losses::Losses;
use roster::Roster;

/// Another process's action shows as a longer feed, which is looked for this often.
const POLL: Duration = Duration::from_secs(1);
/// Forty agents work all the time. Their news is written at most this often.
const PAUSE: Duration = Duration::from_millis(100);
/// The feed is trimmed this often, and the associations are noted as still holding.
const TRIM_PAUSE: Duration = Duration::from_mins(1);
/// How long a lost worker stays in the inbox.
const NEWS_LIFE: Duration = Duration::from_hours(24);
/// A command has the turn for less than this, so a longer holder is a server.
const LONGEST_COMMAND: Duration = Duration::from_secs(5);
const MOST_ENTRIES: usize = 50_000;
const MASKED_AT_ONCE: u32 = 2_000;

pub struct Recorder {
    context: Context,
    store: Store,
    tmux_server: String,
    /// One process at a time keeps a tmux server's associations. Another may see other workspaces, and would undo them.
    turn: Option<Lock>,
    /// Since when another process has had the turn.
    second_since: Option<Instant>,
    generation: Generation,
    recorded: Recorded,
    feed_length: Option<usize>,
    /// These two are as they were last written.
    associations: Option<Vec<Association>>,
    holdings: Option<Arc<[Holding]>>,
    /// Entries wait here while the database cannot be written.
    unwritten: Vec<Entry>,
    trimmed_at: Option<Instant>,
    has_entries_to_mask: bool,
    losses: Losses,
    roster: Roster,
    history: History,
}

impl source::Source for Recorder {
    async fn read(&mut self, is_early: bool) {
        self.unwritten.extend(self.context.publisher.entries.send_replace(Vec::new()));
        self.recorded.problem = self.update(is_early).await.err().map(database_warning);
        self.recorded.has_a_twin = self.second_since.is_some_and(|since| since.elapsed() > LONGEST_COMMAND);
        self.unwritten.drain(..self.unwritten.len().saturating_sub(MOST_ENTRIES / 10));
        self.publish();
    }

    async fn changed(&mut self) {
        let mut entries = self.context.publisher.entries.subscribe();
        let has_news = tokio::time::timeout(POLL, entries.wait_for(|waiting| !waiting.is_empty())).await.is_ok();
        if has_news {
            tokio::time::sleep(PAUSE).await;
        }
    }
}

impl Recorder {
    pub fn new(context: Context) -> Self {
        Self {
            store: context.store.clone(),
            tmux_server: machine::tmux_server_name(&context.settings.environment),
            context,
            turn: None,
            second_since: None,
            generation: Generation::default(),
            recorded: Recorded::default(),
            feed_length: None,
            associations: None,
            holdings: None,
            unwritten: Vec::new(),
            trimmed_at: None,
            has_entries_to_mask: true,
            losses: Losses::default(),
            roster: Roster::default(),
            history: History::default(),
        }
    }

    fn publish(&mut self) {
        self.recorded.lost.retain(|lost| lost.at.duration_until(Timestamp::now()).unsigned_abs() < NEWS_LIFE);
        self.context.publisher.updates.send_if_modified(|update| {
            let is_new = *update.recorded != self.recorded;
            if is_new {
                update.recorded = Arc::new(self.recorded.clone());
            }
            is_new
        });
    }

    async fn update(&mut self, must_read: bool) -> Result<(), StoreError> {
        let generation = self.store.generation().await?;
        if generation != self.generation {
            // Before any write, which can wait long for another process's.
            self.feed_length = None;
            self.read_back(true).await?;
            self.publish();
            self.generation = generation;
            self.associations = None;
            self.holdings = None;
            self.history = History::default();
        }
        let snapshot = self.context.publisher.snapshot();
        let now = Timestamp::now();
        self.take_turn()?;
        self.write_feed(snapshot.config.feed_life, now).await?;
        let is_time_to_trim = self.trimmed_at.is_none_or(|at| at.elapsed() > TRIM_PAUSE);
        if is_time_to_trim {
            self.store.trim_feed(now, snapshot.config.feed_life, MOST_ENTRIES).await?;
            self.store.forget_lost(None).await?;
            self.trimmed_at = Some(Instant::now());
        }
        let mut has_new_losses = false;
        if snapshot.sees_all_workers() && snapshot.holdings.is_some() && self.turn.is_some() {
            self.write_holdings(&snapshot).await?;
            // A command looks once, and would not see a turn end.
            if self.context.is_a_server() {
                has_new_losses = self.losses.note(&self.store, &self.tmux_server, &snapshot, now).await?;
            }
            has_new_losses |= self.roster.update(&self.context, &self.tmux_server, &snapshot, now).await?;
            self.write_associations(&snapshot, now, is_time_to_trim).await?;
            self.history.observe(&self.store, &snapshot).await?;
        }
        self.read_back(must_read || has_new_losses).await
    }

    async fn read_back(&mut self, must: bool) -> Result<(), StoreError> {
        let length = Some(self.store.feed_length().await?);
        if must || self.feed_length != length {
            self.recorded.lost = self.store.lost_workers().await?;
            self.recorded.restorable = self.roster.read(&self.store, &self.tmux_server).await?;
            self.recorded.is_read = true;
            self.recorded.feed_changes += u64::from(self.feed_length != length);
            self.feed_length = length;
        }
        Ok(())
    }

    fn take_turn(&mut self) -> std::io::Result<()> {
        if self.turn.is_none() {
            let name = format!("links-{:08x}.lock", crc32fast::hash(self.tmux_server.as_bytes()));
            self.turn = Lock::if_free(&self.context.settings.environment.forge_home.join(name))?;
            self.second_since = self.turn.is_none().then(|| self.second_since.unwrap_or_else(Instant::now));
        }
        Ok(())
    }

    async fn write_feed(&mut self, life: Duration, now: Timestamp) -> Result<(), StoreError> {
        let oldest = now.saturating_sub(life).unwrap_or(Timestamp::MIN);
        // Both servers see a worker change, each at its own moment.
        let is_second = self.recorded.has_a_twin;
        self.unwritten.retain(|entry| entry.at >= oldest && !(is_second && entry.kind == Kind::Worker));
        if !self.unwritten.is_empty() {
            losses::excuse_the_stopped(&self.store, &mut self.unwritten).await?;
            self.store.add_to_feed(&self.unwritten).await?;
            self.unwritten.clear();
            self.recorded.feed_changes += 1;
        }
        if self.has_entries_to_mask {
            self.has_entries_to_mask = self.store.mask_earlier_entries(MASKED_AT_ONCE).await?;
            self.recorded.feed_changes += u64::from(self.has_entries_to_mask);
        }
        Ok(())
    }

    async fn write_holdings(&mut self, observed: &Observed) -> Result<(), StoreError> {
        if self.holdings != observed.holdings {
            // Another process may have seen other workspaces, and knows better what is held there.
            let is_seen =
                |one: &Holding| observed.boards.iter().any(|board| board.workspace.path == one.workspace_folder);
            let mut all = self.store.holdings(&self.tmux_server).await?;
            all.retain(|one| !is_seen(one));
            all.extend(observed.holdings.iter().flat_map(|own| own.iter()).filter(|one| is_seen(one)).cloned());
            self.store.replace_holdings(&self.tmux_server, &all).await?;
            self.holdings.clone_from(&observed.holdings);
        }
        Ok(())
    }

    async fn write_associations(
        &mut self,
        observed: &Observed,
        now: Timestamp,
        even_so: bool,
    ) -> Result<(), StoreError> {
        let associations = worker::associations(&observed.workers, &observed.fleet, &observed.boards, &observed.notes);
        if !even_so && self.associations.as_ref() == Some(&associations) {
            return Ok(());
        }
        let is_needed = |association: &&Association| {
            association.until.is_none() || self.associations.as_ref().is_none_or(|known| !known.contains(association))
        };
        let needed: Vec<Association> = associations.iter().filter(is_needed).cloned().collect();
        self.history.write_times(&self.store).await?;
        self.store.record_associations(&self.tmux_server, &needed, now).await?;
        // A status file's name can be a new worker's later, and that must not start out paused.
        let earlier = self.associations.iter().flatten().map(|association| &association.worker_id);
        for gone in earlier.filter(|id| observed.worker(id).is_none() && !self.roster.has(id)) {
            self.store.forget_note(gone).await?;
        }
        self.associations = Some(associations);
        Ok(())
    }
}
