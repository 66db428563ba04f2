//! Keeps the feed and the workers' links in `forge.db`, and reads back what people have noted there.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use forge_host::files::Lock;
use forge_model::Timestamp;
use forge_model::activity::{Entry, Kind};
use forge_model::health::{Freshness, Source, Warning};
use forge_model::live::Topic;
use forge_model::worker::{self, Link};
use forge_store::{Generation, Store, StoreError};
use tokio::sync::{mpsc, watch};
use tokio::time::Instant;

use super::history::Historian;
use super::losses::{self, Losses};
use super::{Context, Nudge};
use crate::state::{Event, Records};
use crate::{Environment, Snapshot, feed, when};

/// Another process's action shows as a longer feed, which is looked for this often.
const POLL: Duration = Duration::from_secs(1);
/// Forty agents work all the time. Their news is written at most this often.
const PAUSE: Duration = Duration::from_millis(100);
/// The feed is trimmed this often, and the links are noted as still holding.
const TRIM_PAUSE: Duration = Duration::from_mins(1);
/// How long a lost worker stays in the inbox.
const NEWS_LIFE: Duration = Duration::from_hours(24);
/// A command has the turn for less than this, so a longer holder is a server.
const LONGEST_COMMAND: Duration = Duration::from_secs(5);
const MOST_ENTRIES: usize = 50_000;
const MASKED_AT_ONCE: u32 = 2_000;
/// No snooze can be asked for that is longer, so such a one was made while the clock was ahead.
const LONGEST_SNOOZE: Duration = Duration::from_mins(u16::MAX as u64);

pub struct Journal {
    store: Store,
    place: String,
    /// One process at a time keeps a tmux server's links. Another may see other workspaces, and would undo them.
    turn: (PathBuf, Option<Lock>),
    /// Since when another process has had the turn.
    second_since: Option<Instant>,
    generation: Generation,
    records: Records,
    feed_length: Option<usize>,
    /// The links as they were last written.
    links: Option<Vec<Link>>,
    /// Entries wait here while the database cannot be written.
    pub unwritten: Vec<Entry>,
    trimmed_at: Option<Instant>,
    has_entries_to_mask: bool,
    /// Only a server has this. A command looks once, and would not see a turn end.
    losses: Option<Losses>,
    historian: Historian,
}

impl Journal {
    pub fn new(environment: &Environment, store: Store) -> Self {
        let place = environment.tmux_socket().unwrap_or_default().display().to_string();
        let (records, feed_length, links, unwritten, trimmed_at, historian) = Default::default();
        let turn = (environment.forge_home.join(format!("links-{:08x}.lock", crc32fast::hash(place.as_bytes()))), None);
        let (second_since, generation, losses) = Default::default();
        Self {
            store,
            place,
            turn,
            second_since,
            generation,
            records,
            feed_length,
            links,
            unwritten,
            trimmed_at,
            has_entries_to_mask: true,
            losses,
            historian,
        }
    }

    /// Writes what is new in `snapshot`, if there is one, and gives the records as they are then.
    pub async fn update(&mut self, snapshot: Option<&Snapshot>, must_read: bool) -> Arc<Records> {
        let outcome = async {
            let generation = self.store.generation().await?;
            if generation != self.generation {
                self.read(true).await?;
                (self.generation, self.links, self.historian) = (generation, None, Historian::default());
            }
            let wrote_links = match snapshot {
                Some(snapshot) => self.write(snapshot).await?,
                None => false,
            };
            self.read(must_read || wrote_links).await
        };
        let problem =
            |cause| Warning::new(Source::Workers, format!("Activity, links and pauses are not being kept: {cause}"));
        self.records.problem = outcome.await.err().map(problem);
        self.records.has_a_twin = self.second_since.is_some_and(|since| since.elapsed() > LONGEST_COMMAND);
        self.records.shares.retain(|share| share.expires_at.is_none_or(|end| end > Timestamp::now()));
        self.records.lost.retain(|lost| lost.at.duration_until(Timestamp::now()).unsigned_abs() < NEWS_LIFE);
        self.records.snoozes.retain(|_, until| *until <= Timestamp::now() + LONGEST_SNOOZE);
        self.records.proposals.retain(|proposal| proposal.expires_at > Timestamp::now());
        self.unwritten.drain(..self.unwritten.len().saturating_sub(MOST_ENTRIES / 10));
        Arc::new(self.records.clone())
    }

    async fn read(&mut self, must: bool) -> Result<(), StoreError> {
        let length = self.store.feed_length().await?;
        if must || self.feed_length != Some(length) {
            self.records = Records {
                are_read: true,
                notes: Arc::new(self.store.notes().await?),
                snoozes: self.store.snoozes().await?,
                holdings: self.store.holdings(&self.place).await?,
                lost: self.store.lost_workers().await?,
                proposals: self.store.proposals_in_the_inbox(Timestamp::now()).await?,
                shares: self.store.shares(&when::moment()).await?.into_iter().map(|(share, _)| share).collect(),
                feed_changes: self.records.feed_changes + u64::from(self.feed_length != Some(length)),
                ..Records::default()
            };
            self.feed_length = Some(length);
        }
        Ok(())
    }

    /// Says whether it has changed more than the feed.
    async fn write(&mut self, snapshot: &Snapshot) -> Result<bool, StoreError> {
        let now = Timestamp::now();
        let oldest = now.saturating_sub(snapshot.config.feed_life).unwrap_or(Timestamp::MIN);
        if self.turn.1.is_none() {
            self.turn.1 = Lock::if_free(&self.turn.0)?;
            self.second_since = self.turn.1.is_none().then(|| self.second_since.unwrap_or_else(Instant::now));
        }
        // Both servers see a worker change, each at its own moment.
        let is_second = self.records.has_a_twin;
        self.unwritten.retain(|entry| entry.at >= oldest && !(is_second && entry.kind == Kind::Worker));
        if !self.unwritten.is_empty() {
            losses::excuse_the_stopped(&self.store, &mut self.unwritten).await?;
            feed::keep(&self.store, &self.unwritten).await?;
            self.unwritten.clear();
            self.records.feed_changes += 1;
        }
        if self.has_entries_to_mask {
            self.has_entries_to_mask = self.store.mask_earlier_entries(feed::mask, MASKED_AT_ONCE).await?;
            self.records.feed_changes += u64::from(self.has_entries_to_mask);
        }
        let is_time = self.trimmed_at.is_none_or(|at| at.elapsed() > TRIM_PAUSE);
        if is_time {
            self.store.trim_feed(now, snapshot.config.feed_life, MOST_ENTRIES).await?;
            self.store.retire_shares(&when::moment()).await?;
            self.trimmed_at = Some(Instant::now());
        }
        let sees_all = snapshot.has_read(Topic::Workers) && snapshot.workers_freshness == Freshness::Live;
        if !sees_all || !snapshot.records.are_read || self.turn.1.is_none() {
            return Ok(false);
        }
        let has_changed = self.write_holdings(snapshot).await?
            | self.note_losses(snapshot, now, is_time).await?
            | self.write_links(snapshot, now, is_time).await?;
        self.historian.observe(&self.store, snapshot).await?;
        Ok(has_changed)
    }

    async fn write_links(&mut self, snapshot: &Snapshot, now: Timestamp, even_so: bool) -> Result<bool, StoreError> {
        let links = worker::links(&snapshot.workers, &snapshot.fleet.panes, &snapshot.boards);
        if !even_so && self.links.as_ref() == Some(&links) {
            return Ok(false);
        }
        let is_needed =
            |link: &&Link| link.until.is_none() || self.links.as_ref().is_none_or(|known| !known.contains(link));
        let needed: Vec<Link> = links.iter().filter(is_needed).cloned().collect();
        self.historian.write_times(&self.store).await?;
        self.store.record_links(&self.place, &needed, now).await?;
        // A status file's name can be a new worker's later, and that must not start out paused.
        for gone in self.links.iter().flatten().filter(|link| snapshot.worker(&link.worker_id).is_none()) {
            self.store.forget_note(&gone.worker_id).await?;
        }
        self.links = Some(links);
        Ok(true)
    }

    async fn write_holdings(&self, snapshot: &Snapshot) -> Result<bool, StoreError> {
        let Records { holdings: earlier, notes, .. } = &self.records;
        let holdings = worker::holdings(earlier, &snapshot.workers, &snapshot.fleet.panes, &snapshot.boards, notes);
        if holdings == *earlier {
            return Ok(false);
        }
        self.store.replace_holdings(&self.place, &holdings).await.map(|()| true)
    }

    async fn note_losses(&mut self, snapshot: &Snapshot, now: Timestamp, trims: bool) -> Result<bool, StoreError> {
        if trims {
            self.store.forget_lost(None).await?;
        }
        let Some(losses) = &mut self.losses else { return Ok(trims) };
        Ok(losses.note(&self.store, &self.place, snapshot, now).await? || trims)
    }
}

pub(super) async fn follow(
    context: Context,
    store: Store,
    mut entries: mpsc::UnboundedReceiver<Vec<Entry>>,
    published: watch::Sender<Arc<Records>>,
    nudge: Nudge,
) {
    let (mut journal, mut asks) = (Journal::new(&context.options.environment, store), nudge.listen());
    journal.losses = Some(Losses::default());
    let (mut last, mut askers) = (None, Vec::new());
    loop {
        journal.unwritten.extend(std::iter::from_fn(|| entries.try_recv().ok()).flatten());
        let snapshot = context.snapshots.borrow().clone();
        let records = journal.update(Some(&snapshot), !askers.is_empty()).await;
        context.send_new(&mut last, records.clone(), Event::Records).await;
        published.send_replace(records);
        context.answer(std::mem::take(&mut askers)).await;
        tokio::select! {
            asked = asks.within(POLL) => askers = asked,
            Some(batch) = entries.recv() => {
                journal.unwritten.extend(batch);
                tokio::time::sleep(PAUSE).await;
            }
        }
    }
}
