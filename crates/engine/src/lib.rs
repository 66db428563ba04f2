//! Owns the live state. Sources send it observations, and it publishes immutable snapshots.

mod access;
mod actions;
mod alerts;
mod chat;
mod checkup;
mod config;
mod costs;
mod detail;
mod environment;
mod feed;
mod launchers;
mod layout;
mod listings;
mod lookout;
mod markdown;
mod metrics;
mod prometheus;
pub mod qr;
mod redact;
mod runs;
mod search;
mod snapshot;
mod sources;
mod state;
mod views;
mod web;
mod when;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use forge_host::files;
use forge_model::Timestamp;
use forge_model::access::{Right, Who};
use forge_model::activity::Entry;
use forge_model::live::Topic;
use forge_model::spend::Progress;
use forge_store::Store;
use jiff::ZonedDateTime;
use jiff::tz::TimeZone;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;

pub use access::{Access, AccessError, Secret, SignIn};
pub use checkup::{Check, Verdict, checkup, write_first_config};
pub use config::{Config, ConfigError};
pub use costs::{BudgetListing, CostListing, update_prices};
pub use environment::Environment;
pub use forge_chat::{RELAY, relay};
pub use forge_costs::{CostQuery, parse_zone};
pub use forge_host::files::describe;
pub use forge_host::host_name;
pub use forge_runs::{REQUESTS_VARIABLE, RUN_PROGRAM, forward, supervise};
pub use forge_store::StoreError;
pub use forge_tasks::{Location, cards, discover, join_criteria, locate};
pub use forge_workers::{RUN_LOOP, Tmux};
pub use listings::{
    AttentionListing, AuditListing, FeedListing, OneTask, ShareListing, SuggestionListing, TaskListing, WorkerListing,
};
pub use lookout::Watching;
pub use runs::{OneRun, RunListing, run_loop};
pub use snapshot::Snapshot;
use state::{Event, State};
pub use when::parse_when;

/// How often the rules are run again for the passing of time alone.
const TICK: Duration = Duration::from_secs(1);

#[derive(Debug, Clone)]
pub struct Options {
    pub environment: Environment,
    /// The folders given on the command line.
    pub folders: Vec<PathBuf>,
    pub is_demo: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("HOME is not set, so FORGE cannot tell where its files and the agents' logs are")]
    NoHome,
    #[error("the folder {} cannot be read: {}", folder.display(), files::describe(cause))]
    Folder { folder: PathBuf, cause: std::io::Error },
    #[error(transparent)]
    Config(#[from] ConfigError),
}

/// One person's handle on the state, which shows and does only what they may. The sources stop when the last clone is dropped.
#[derive(Debug, Clone)]
pub struct Engine {
    who: Who,
    /// The name of the time zone that their browser is in.
    zone: Option<Arc<str>>,
    options: Arc<Options>,
    snapshots: watch::Receiver<Arc<Snapshot>>,
    store: Store,
    sources: sources::Sources,
    layouts: Arc<layout::Cache>,
    other_zones: Arc<costs::OtherZones>,
    channels: chat::Channels,
    _tasks: Arc<JoinSet<()>>,
}

impl Engine {
    /// Starts following all sources. It returns at once; the first snapshots say what is still loading.
    pub fn start(options: Options) -> Result<Self, StartError> {
        let (options, config, store) = prepare(options)?;
        let state = State::new(config, Timestamp::now());
        let (publisher, snapshots) = watch::channel(state.snapshot());
        let ((events, inbox), (journal, entries)) = (mpsc::channel(64), mpsc::unbounded_channel());
        let mut tasks = JoinSet::new();
        tasks.spawn(own(state, inbox, publisher, journal));
        let sources = sources::follow_all(&mut tasks, &options, &store, events, snapshots.clone(), entries);
        Ok(Self {
            options,
            snapshots,
            store,
            sources,
            layouts: Arc::default(),
            other_zones: Arc::default(),
            channels: chat::Channels::default(),
            who: Who::Owner,
            zone: None,
            _tasks: Arc::new(tasks),
        })
    }

    /// Reads the sources of `topics` once, for a command that prints and exits.
    /// With [`Topic::Activity`], it also records what it has seen of the workers, as a running server does.
    pub async fn look(options: Options, topics: &[Topic]) -> Result<Self, StartError> {
        Self::look_at(options, None, topics).await
    }

    /// Like [`Self::look`], and reads no workspace but `only` if that is given.
    pub async fn look_at(options: Options, only: Option<Location>, topics: &[Topic]) -> Result<Self, StartError> {
        Self::look_with_progress(options, only, topics, watch::Sender::default()).await
    }

    /// Like [`Self::look_at`], and tells `progress` how far the import of the agents' logs has got.
    pub async fn look_with_progress(
        options: Options,
        only: Option<Location>,
        topics: &[Topic],
        progress: watch::Sender<Progress>,
    ) -> Result<Self, StartError> {
        let (options, config, store) = prepare(options)?;
        let mut state = State::new(config.clone(), Timestamp::now());
        for event in sources::read_once(&options, &config, &store, only, topics, progress).await {
            state.apply(event, Timestamp::now());
        }
        if topics.contains(&Topic::Activity) {
            let mut journal = sources::Journal::new(&options.environment, store.clone());
            journal.unwritten = state.take_entries();
            state.apply(Event::Records(journal.update(Some(&state.snapshot()), true).await), Timestamp::now());
        }
        if topics.contains(&Topic::Costs)
            && topics.contains(&Topic::Workers)
            && let Ok(standing) = costs::Accounts::new(&state.snapshot(), &store).standing(&ZonedDateTime::now()).await
        {
            state.apply(Event::Standing(standing.into()), Timestamp::now());
        }
        let (_, snapshots) = watch::channel(state.snapshot());
        Ok(Self {
            options,
            snapshots,
            store,
            sources: sources::Sources::default(),
            layouts: Arc::default(),
            other_zones: Arc::default(),
            channels: chat::Channels::default(),
            who: Who::Owner,
            zone: None,
            _tasks: Arc::default(),
        })
    }

    pub fn for_person(&self, who: Who) -> Self {
        let Who::Guest(share) = &who else { return Self { who, ..self.clone() } };
        let environment = Environment { guest: Some(share.name.clone()), ..self.options.environment.clone() };
        Self { who, options: Arc::new(Options { environment, ..(*self.options).clone() }), ..self.clone() }
    }

    /// For a person whose browser names this zone. Times are then read and written in it.
    pub fn in_zone(self, name: Option<String>) -> Self {
        Self { zone: name.map(Into::into), ..self }
    }

    /// The asker's zone, or else this machine's.
    fn zone(&self) -> TimeZone {
        self.zone.as_deref().and_then(|name| parse_zone(name).ok()).unwrap_or_else(TimeZone::system)
    }

    pub fn who(&self) -> &Who {
        &self.who
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        let whole = self.snapshots.borrow().clone();
        if self.who.may(Right::SeeScreens) { whole } else { Arc::new(redact::snapshot(&whole)) }
    }

    /// Always holds the latest snapshot, so a slow reader skips ahead and holds nobody up. It is not redacted.
    pub fn subscribe(&self) -> watch::Receiver<Arc<Snapshot>> {
        self.snapshots.clone()
    }

    /// The first snapshot in which `topic` has been read, or the latest one after `patience`.
    pub async fn settled(&self, topic: Topic, patience: Duration) -> Arc<Snapshot> {
        let mut snapshots = self.subscribe();
        let _ = tokio::time::timeout(patience, snapshots.wait_for(|snapshot| snapshot.has_read(topic))).await;
        self.snapshot()
    }

    /// Reads the owner's token, creating it on first use.
    pub fn access(&self) -> Result<Access, AccessError> {
        Access::open(&self.options.environment.token_file(), self.store.clone())
    }

    /// Says where the server is reached, for alerts and for links, which another process may make.
    pub fn announce(&self, address: &str) {
        self.sources.address.send_replace(address.parse().ok());
        if let Err(error) = files::replace(&self.options.environment.address_file(), address.as_bytes()) {
            tracing::warn!("`forge share` will not know this server's address: {error}");
        }
    }

    fn public_address(&self) -> String {
        let known = self.snapshot().config.alerts.link.clone().or_else(|| self.sources.address.borrow().clone());
        let of_the_last_server =
            || files::read_text(&self.options.environment.address_file(), files::MIB).ok()?.trim().parse().ok();
        let address = known.or_else(of_the_last_server).map(|address| reqwest::Url::from(address).to_string());
        address.as_deref().unwrap_or("http://127.0.0.1:7420").trim_end_matches('/').into()
    }

    pub async fn close(&self) {
        self.store.close().await;
    }

    fn runs(&self) -> runs::Runs {
        runs::Runs::new(&self.options.environment, self.snapshot().config.clone(), self.store.clone())
    }

    fn accounts<'a>(&'a self, snapshot: &'a Snapshot) -> costs::Accounts<'a> {
        costs::Accounts::new(snapshot, &self.store)
    }
}

fn prepare(options: Options) -> Result<(Arc<Options>, Arc<Config>, Store), StartError> {
    for folder in &options.folders {
        let unreadable = |cause| StartError::Folder { folder: folder.clone(), cause };
        options.environment.resolve(folder).read_dir().map_err(unreadable)?;
    }
    let config = Config::load(&options.environment)?;
    let store = Store::at(options.environment.database_file());
    Ok((Arc::new(options), Arc::new(config), store))
}

/// The one task that changes the state.
async fn own(
    mut state: State,
    mut inbox: mpsc::Receiver<Event>,
    publisher: watch::Sender<Arc<Snapshot>>,
    journal: mpsc::UnboundedSender<Vec<Entry>>,
) {
    let mut ticks = tokio::time::interval(TICK);
    ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    loop {
        let event = tokio::select! {
            Some(event) = inbox.recv() => event,
            _ = ticks.tick() => Event::Tick,
        };
        if state.apply(event, Timestamp::now()) {
            publisher.send_replace(state.snapshot());
        }
        if let Some(entries) = Some(state.take_entries()).filter(|entries| !entries.is_empty()) {
            // It fails only when the engine is being dropped.
            let _ = journal.send(entries);
        }
    }
}
