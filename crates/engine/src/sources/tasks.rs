//! Finds the workspaces, and keeps one reader going for each.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use forge_model::health::Source;
use forge_model::workspace::Tracker;
use forge_store::Store;
use forge_tasks::{Discovery, Location, StoreReader};
use futures::future::join_all;
use tokio::sync::{Notify, broadcast, mpsc, watch};
use tokio_util::task::AbortOnDropHandle;

use super::{Context, watch_warning};
use crate::state::Event;
use crate::{Config, Options};

const SEARCH_PAUSE: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_secs(5);
/// With more workspaces than this, the pauses between searches and polls grow in step, so that their cost does not.
const WORKSPACES_AT_FULL_PACE: usize = 50;

fn slowness(workspaces: usize) -> u32 {
    workspaces.div_ceil(WORKSPACES_AT_FULL_PACE).max(1) as u32
}

/// Asks for a read at once, so that a person sees their own change without waiting for a poll.
#[derive(Debug, Clone)]
pub struct Nudges {
    search: Arc<Notify>,
    reads: broadcast::Sender<(PathBuf, mpsc::Sender<()>)>,
}

impl Default for Nudges {
    fn default() -> Self {
        Self { search: Arc::default(), reads: broadcast::Sender::new(64) }
    }
}

impl Nudges {
    pub fn search_again(&self) {
        self.search.notify_one();
    }

    /// Ends when a read of the workspace at `root` has been published. It may never end if there is none.
    pub async fn read_again(&self, root: &Path) {
        let (waiter, mut caught_up) = mpsc::channel(1);
        if self.reads.send((root.into(), waiter)).is_ok() {
            caught_up.recv().await;
        }
    }
}

#[derive(Clone, PartialEq)]
struct Search {
    searched: Vec<PathBuf>,
    found: Discovery,
    trackers: BTreeMap<Location, Option<Tracker>>,
}

impl Search {
    /// A store that an `earlier` search of the same folders found stays listed while it is missing, so that it shows as stale.
    async fn run(
        options: Arc<Options>,
        config: Arc<Config>,
        store: &Store,
        only: Option<Location>,
        earlier: Option<Self>,
    ) -> Self {
        // A choice is only ever made between two installed trackers. If it cannot be read, FORGE asks again.
        let has_a_tracker = ["br", "bd"].iter().any(|program| options.environment.variables.find(program).is_some());
        let choices = if has_a_tracker && store.exists() { store.tracker_choices().await.ok() } else { None };
        forge_host::blocking(move || {
            let searched =
                only.as_ref().map_or_else(|| folders_to_search(&options, &config), |only| vec![only.root().into()]);
            let mut found = match only {
                Some(only) => Discovery { stores: [(only, searched.clone())].into(), warnings: Vec::new() },
                None => forge_tasks::discover(&searched),
            };
            let earlier = earlier.filter(|earlier| earlier.searched == searched).map(|earlier| earlier.found.stores);
            let is_missing = |store: &Location| forge_tasks::locate(store.root()).is_none();
            let missing: Vec<_> = earlier
                .into_iter()
                .flatten()
                .filter(|(store, _)| !found.stores.contains_key(store) && is_missing(store))
                .collect();
            found.stores.extend(missing);
            let chosen = |store: &Location| {
                choices.as_ref()?.get(store.root().to_str()?).copied().filter(|_| !store.has_cards())
            };
            let tracker = |store: &Location| (store.clone(), config.tracker_for(store).or_else(|| chosen(store)));
            let trackers = found.stores.keys().map(tracker).collect();
            Self { searched, found, trackers }
        })
        .await
    }

    fn into_event(self) -> Event {
        Event::Workspaces { searched: self.searched, found: self.found }
    }
}

/// The command line's folders, or else `FORGE_WORKSPACES`, or else the settings', or else the current one.
fn folders_to_search(options: &Options, config: &Config) -> Vec<PathBuf> {
    let environment = &options.environment;
    let choices = [
        options.folders.iter().map(|folder| environment.resolve(folder)).collect(),
        environment.workspace_folders(),
        config.workspaces.iter().map(|setting| setting.path.clone()).collect(),
    ];
    choices.into_iter().find(|folders| !folders.is_empty()).unwrap_or_else(|| vec![environment.default_workspace()])
}

fn reader_of(store: &Location, tracker: Option<Tracker>, options: &Options) -> StoreReader {
    let environment = &options.environment;
    StoreReader::new(store.clone(), tracker, environment.variables.clone())
        .keeping_exports_in(environment.exports_folder())
        .keeping_bd_version_in(environment.forge_home.join("bd-version"))
}

/// Finds the workspaces, and reads their tasks if `with_tasks`.
pub async fn read_once(
    options: &Arc<Options>,
    config: &Arc<Config>,
    store: &Store,
    only: Option<Location>,
    with_tasks: bool,
) -> Vec<Event> {
    let search = Search::run(options.clone(), config.clone(), store, only, None).await;
    let read = async |(store, tracker): (Location, Option<Tracker>)| {
        let reading = reader_of(&store, tracker, options).read().await;
        Event::Tasks(store, reading)
    };
    let readings = join_all(search.trackers.clone().into_iter().filter(|_| with_tasks).map(read)).await;
    [search.into_event()].into_iter().chain(readings).collect()
}

pub(super) async fn follow(
    context: Context,
    mut configs: watch::Receiver<Arc<Config>>,
    database: Store,
    nudges: Nudges,
) {
    let mut readers = BTreeMap::<Location, (Option<Tracker>, AbortOnDropHandle<()>)>::new();
    let mut last = None;
    loop {
        let config = configs.borrow_and_update().clone();
        let search = Search::run(context.options.clone(), config, &database, None, last.clone()).await;
        let wanted = search.trackers.clone();
        context.send_new(&mut last, search, Search::into_event).await;
        readers.retain(|store, (tracker, _)| wanted.get(store) == Some(tracker));
        for (store, tracker) in wanted {
            readers.entry(store).or_insert_with_key(|store| {
                let reader = follow_store(context.clone(), store.clone(), tracker, nudges.reads.subscribe());
                (tracker, AbortOnDropHandle::new(tokio::spawn(reader)))
            });
        }
        tokio::select! {
            Ok(()) = configs.changed() => {}
            () = nudges.search.notified() => {}
            () = tokio::time::sleep(SEARCH_PAUSE * slowness(readers.len())) => {}
        }
    }
}

async fn follow_store(
    context: Context,
    store: Location,
    tracker: Option<Tracker>,
    mut nudges: broadcast::Receiver<(PathBuf, mpsc::Sender<()>)>,
) {
    let mut reader = reader_of(&store, tracker, &context.options);
    let mut subscription = context.watcher.subscribe(POLL);
    let (mut last, mut waiter) = (None, None);
    loop {
        let slowness = slowness(context.snapshots.borrow().boards.len());
        subscription.slow_down(slowness);
        reader.slow_down(slowness);
        let watched = reader.folders().to_vec();
        let watching = subscription.follow(watched.clone()).await;
        let mut reading = reader.read().await;
        reading.warnings.extend(watch_warning(Source::Tasks, watching));
        context.send_new(&mut last, reading, |reading| Event::Tasks(store.clone(), reading)).await;
        if let Some(waiter) = waiter.take() {
            context.send(Event::CaughtUp(waiter)).await;
        }
        if reader.folders() != watched {
            continue;
        }
        let nudge = async {
            loop {
                match nudges.recv().await {
                    Ok((root, waiter)) if root == store.root() => return waiter,
                    Err(broadcast::error::RecvError::Closed) => std::future::pending().await,
                    _ => {}
                }
            }
        };
        let due = reader.due().unwrap_or_else(|| tokio::time::Instant::now() + POLL * slowness);
        tokio::select! {
            _ = tokio::time::timeout_at(due, subscription.wake()) => {}
            nudged = nudge => {
                waiter = Some(nudged);
                reader.expect_change();
            }
        }
    }
}
