//! The loops that read each source and tell the engine what they saw.
//!
//! Each is one task that reads and then waits, so a source has at most one read in flight and one pending.

mod clock;
mod fleet;
mod history;
mod journal;
mod losses;
mod nudge;
mod runs;
mod settings;
mod spend;
mod standing;
mod tasks;

use std::sync::Arc;

use forge_host::watch::{Wake, WatchError, Watcher};
use forge_model::activity::Entry;
use forge_model::health::{Source, Warning};
use forge_model::live::Topic;
use forge_model::spend::Progress;
use forge_store::Store;
use forge_tasks::Location;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;

pub use journal::Journal;
pub use nudge::Nudge;

use crate::alerts::{Address, Watchman};
use crate::lookout::Lookout;
use crate::state::{Event, Records};
use crate::{Config, Options, Snapshot};

/// The ways to reach the running sources. After a single read there are none, and these do nothing.
#[derive(Debug, Clone, Default)]
pub struct Sources {
    pub are_running: bool,
    pub tasks: tasks::Nudges,
    pub fleet: Nudge,
    pub records: Nudge,
    pub runs: Nudge,
    pub spend: Nudge,
    pub lookout: Lookout,
    pub address: watch::Sender<Option<Address>>,
}

pub fn follow_all(
    tasks: &mut JoinSet<()>,
    options: &Arc<Options>,
    store: &Store,
    events: mpsc::Sender<Event>,
    snapshots: watch::Receiver<Arc<Snapshot>>,
    entries: mpsc::UnboundedReceiver<Vec<Entry>>,
) -> Sources {
    let (config, configs) = watch::channel(snapshots.borrow().config.clone());
    let (published, records) = watch::channel(Arc::default());
    let context = Context { options: options.clone(), watcher: Watcher::default(), events, snapshots };
    let sources = Sources { are_running: true, ..Sources::default() };
    tasks.spawn(clock::follow(context.clone()));
    tasks.spawn(settings::follow(context.clone(), config));
    tasks.spawn(tasks::follow(context.clone(), configs.clone(), store.clone(), sources.tasks.clone()));
    tasks.spawn(journal::follow(context.clone(), store.clone(), entries, published, sources.records.clone()));
    tasks.spawn(fleet::follow(
        context.clone(),
        configs.clone(),
        records,
        sources.lookout.clone(),
        sources.fleet.clone(),
    ));
    tasks.spawn(spend::follow(context.clone(), store.clone(), configs, sources.spend.clone()));
    tasks.spawn(runs::follow(context.clone(), store.clone(), sources.runs.clone()));
    tasks.spawn(standing::follow(context.clone(), store.clone()));
    let (Context { events, snapshots, .. }, records) = (context, sources.records.clone());
    tasks.spawn(
        Watchman { store: store.clone(), snapshots, events, records, address: sources.address.subscribe() }.run(),
    );
    sources
}

pub async fn read_once(
    options: &Arc<Options>,
    config: &Arc<Config>,
    store: &Store,
    only: Option<Location>,
    topics: &[Topic],
    progress: watch::Sender<Progress>,
) -> Vec<Event> {
    let workers = async {
        if !topics.contains(&Topic::Workers) {
            return Vec::new();
        }
        let records = match store.exists() {
            true => Journal::new(&options.environment, store.clone()).update(None, true).await,
            false => Arc::new(Records { are_read: true, ..Records::default() }),
        };
        let fleet = fleet::read_once(options, config, &records).await;
        [Event::Records(records)].into_iter().chain(fleet).collect()
    };
    // What a change to a task does depends on its run.
    let needs_runs = topics.contains(&Topic::Workers) || topics.contains(&Topic::Tasks);
    let runs = needs_runs.then(|| Event::Runs(runs::read(&mut options.environment.shelf()).into()));
    let spend = async {
        if !topics.contains(&Topic::Costs) {
            return None;
        }
        // Today's spend is for the workers' rows. A report makes its own sums.
        let mut books = spend::Books::new(options, store.clone(), progress);
        Some(Event::Spend(books.update(Wake::Sweep, config, topics.contains(&Topic::Workers)).await))
    };
    let (tasks, workers, spend) =
        tokio::join!(tasks::read_once(options, config, store, only, topics.contains(&Topic::Tasks)), workers, spend);
    tasks.into_iter().chain(runs).chain(workers).chain(spend).collect()
}

#[derive(Clone)]
struct Context {
    options: Arc<Options>,
    watcher: Watcher,
    events: mpsc::Sender<Event>,
    snapshots: watch::Receiver<Arc<Snapshot>>,
}

impl Context {
    async fn send(&self, event: Event) {
        // It fails only when the engine has been dropped, which ends this task too.
        let _ = self.events.send(event).await;
    }

    /// Tells those who asked for a read once what it has sent has been published.
    async fn answer(&self, askers: Vec<nudge::Asker>) {
        for asker in askers {
            self.send(Event::CaughtUp(asker)).await;
        }
    }

    /// Sends an observation unless it is the same as the last.
    async fn send_new<T: Clone + PartialEq>(&self, last: &mut Option<T>, seen: T, event: impl FnOnce(T) -> Event) {
        if last.as_ref() != Some(&seen) {
            *last = Some(seen.clone());
            self.send(event(seen)).await;
        }
    }
}

fn watch_warning(source: Source, outcome: Result<(), WatchError>) -> Option<Warning> {
    outcome.err().map(|error| Warning::new(source, error.to_string()))
}
