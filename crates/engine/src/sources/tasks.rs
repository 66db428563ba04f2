//! Finds the workspaces, and keeps one reader going for each.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use forge_model::health::Source;
use forge_model::workspace::Tracker;
use forge_tasks::{Discovery, Location, StoreReader};
use futures::future::join_all;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::{Context, watch_warning};
use crate::state::Event;
use crate::{Config, Options};

const SEARCH_PAUSE: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_secs(5);

#[derive(Clone, PartialEq)]
struct Search {
    searched: Vec<PathBuf>,
    found: Discovery,
    trackers: BTreeMap<Location, Option<Tracker>>,
}

impl Search {
    /// A store that an `earlier` search of the same folders found stays listed while it is missing, so that it shows as stale.
    async fn run(options: Arc<Options>, config: Arc<Config>, earlier: Option<Self>) -> Self {
        forge_host::blocking(move || {
            let searched = folders_to_search(&options, &config);
            let mut found = forge_tasks::discover(&searched);
            let earlier = earlier.filter(|earlier| earlier.searched == searched).map(|earlier| earlier.found.stores);
            let is_missing = |store: &Location| forge_tasks::locate(store.root()).is_none();
            let missing: Vec<_> = earlier
                .into_iter()
                .flatten()
                .filter(|(store, _)| !found.stores.contains_key(store) && is_missing(store))
                .collect();
            found.stores.extend(missing);
            let trackers = found.stores.keys().map(|store| (store.clone(), config.tracker_for(store))).collect();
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

/// Finds the workspaces, and reads their tasks if `with_tasks`.
pub async fn read_once(options: &Arc<Options>, config: &Arc<Config>, with_tasks: bool) -> Vec<Event> {
    let search = Search::run(options.clone(), config.clone(), None).await;
    let read = async |(store, tracker): (Location, Option<Tracker>)| {
        let reading = StoreReader::new(store.clone(), tracker, options.environment.variables.clone()).read().await;
        Event::Tasks(store, reading)
    };
    let readings = join_all(search.trackers.clone().into_iter().filter(|_| with_tasks).map(read)).await;
    [search.into_event()].into_iter().chain(readings).collect()
}

pub(super) async fn follow(context: Context, mut configs: watch::Receiver<Arc<Config>>) {
    let mut readers = BTreeMap::<Location, (Option<Tracker>, AbortOnDropHandle<()>)>::new();
    let mut last = None;
    loop {
        let config = configs.borrow_and_update().clone();
        let search = Search::run(context.options.clone(), config, last.clone()).await;
        let wanted = search.trackers.clone();
        context.send_new(&mut last, search, Search::into_event).await;
        readers.retain(|store, (tracker, _)| wanted.get(store) == Some(tracker));
        for (store, tracker) in wanted {
            readers.entry(store).or_insert_with_key(|store| {
                (tracker, AbortOnDropHandle::new(tokio::spawn(follow_store(context.clone(), store.clone(), tracker))))
            });
        }
        tokio::select! {
            Ok(()) = configs.changed() => {}
            () = tokio::time::sleep(SEARCH_PAUSE) => {}
        }
    }
}

async fn follow_store(context: Context, store: Location, tracker: Option<Tracker>) {
    let mut reader = StoreReader::new(store.clone(), tracker, context.options.environment.variables.clone());
    let mut subscription = context.watcher.subscribe(POLL);
    let mut last = None;
    loop {
        let watched = reader.folders().to_vec();
        let watching = subscription.follow(watched.clone()).await;
        let mut reading = reader.read().await;
        reading.warnings.extend(watch_warning(Source::Tasks, watching));
        context.send_new(&mut last, reading, |reading| Event::Tasks(store.clone(), reading)).await;
        if reader.folders() != watched {
            continue;
        }
        match reader.due() {
            Some(due) => drop(tokio::time::timeout_at(due, subscription.wake()).await),
            None => drop(subscription.wake().await),
        }
    }
}
