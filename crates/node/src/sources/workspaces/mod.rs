//! Finds the workspaces, and keeps one reader going for each.

pub mod worktrees;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use forge_host::source::{self, SourceTask};
use forge_model::workspace::Tracker;
use forge_settings::{Config, Environment, Loaded, WorkspaceSetting};
use forge_tasks::{Discovery, Location};
use futures::future::join_all;
use tokio::sync::{Mutex, watch};

use super::context::{Context, Scope};
use super::tasks::TasksSource;
use crate::neighbours;
use crate::state::Event;
use crate::workspace_settings::tracker_for;

const SEARCH_PAUSE: Duration = Duration::from_secs(3);
/// With more workspaces than this, the pauses between searches and polls grow in step, so that their cost does not.
const WORKSPACES_AT_FULL_PACE: usize = 50;

/// The task that reads each workspace, with the tracker that it was told to expect.
#[derive(Debug, Clone, Default)]
pub struct TaskReaders(Arc<Mutex<BTreeMap<Location, Reader>>>);

type Reader = (Option<Tracker>, SourceTask);

impl TaskReaders {
    /// Ends when each workspace whose root is `wanted` has been read again.
    pub async fn read_again(&self, wanted: impl Fn(&Path) -> bool) {
        let readers = self.0.lock().await;
        let chosen = readers.iter().filter(|(store, _)| wanted(store.root()));
        let reads: Vec<_> = chosen.map(|(_, (_, reader))| reader.read_again()).collect();
        drop(readers);
        join_all(reads).await;
    }
}

pub struct WorkspacesSource {
    context: Context,
    readers: TaskReaders,
    settings: watch::Receiver<Loaded>,
    slowness: watch::Sender<u32>,
    last: Option<Search>,
    /// What `forge.db` was last told of the worktrees.
    remembered: worktrees::Recorded,
}

impl WorkspacesSource {
    pub fn new(context: Context, readers: TaskReaders) -> Self {
        let settings = context.settings.subscribe();
        let remembered = worktrees::Recorded::default();
        Self { settings, context, readers, slowness: watch::Sender::new(1), last: None, remembered }
    }

    async fn remember_worktrees(&mut self, workspaces: Vec<PathBuf>) {
        let recorded = worktrees::Recorded::of(workspaces).await;
        if recorded != self.remembered && recorded.remember(&self.context.store).await {
            self.remembered = recorded;
        }
    }

    fn start_reader(&self, store: Location, tracker: Option<Tracker>) -> SourceTask {
        let context = self.context.clone();
        let slowness = self.slowness.subscribe();
        let new_source = move || TasksSource::new(context.clone(), store.clone(), tracker, slowness.clone());
        SourceTask::spawn(self.context.settings.mode, new_source)
    }
}

impl source::Source for WorkspacesSource {
    async fn read(&mut self, _: bool) {
        let search = Search::run(&self.context, self.last.clone()).await;
        let wanted = search.trackers.clone();
        if self.context.is_a_server() && self.last.as_ref().is_none_or(|last| last.trackers != wanted) {
            let roots: Vec<&Path> = wanted.keys().map(Location::root).collect();
            if let Err(error) = neighbours::remember_shown(&self.context.settings.environment, &roots) {
                tracing::debug!("Commands will not learn of this server's workspaces: {error}");
            }
        }
        self.context.publisher.publish_new(&mut self.last, search, Search::into_event).await;
        self.slowness.send_replace(wanted.len().div_ceil(WORKSPACES_AT_FULL_PACE).max(1) as u32);
        let folders = wanted.keys().map(|store| store.root().to_owned()).collect();
        let mut readers = self.readers.0.lock().await;
        readers.retain(|store, (tracker, _)| wanted.get(store) == Some(tracker));
        for (store, tracker) in wanted {
            readers.entry(store).or_insert_with_key(|store| (tracker, self.start_reader(store.clone(), tracker)));
        }
        drop(readers);
        // A command does that when it has read all else, which may be what creates the database.
        if self.context.is_a_server() {
            self.remember_worktrees(folders).await;
        }
    }

    async fn changed(&mut self) {
        let pause = SEARCH_PAUSE * *self.slowness.borrow();
        let _ = tokio::time::timeout(pause, self.settings.changed()).await;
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
    async fn run(context: &Context, earlier: Option<Self>) -> Self {
        let Context { settings, scope, store, .. } = context.clone();
        // A choice is only ever made between two installed trackers. If it cannot be read, FORGE asks again.
        let has_a_tracker = ["br", "bd"].iter().any(|program| settings.environment.variables.find(program).is_some());
        let choices = if has_a_tracker && store.exists() { store.tracker_choices().await.ok() } else { None };
        forge_host::blocking(move || {
            let config = settings.config();
            let searched = folders_to_search(&settings.environment, &scope, &config);
            let mut found = match scope.only.clone() {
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
            let tracker = |store: &Location| (store.clone(), tracker_for(&config, store).or_else(|| chosen(store)));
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
/// Those from the Settings page are added, unless a command has been told its folders.
fn folders_to_search(environment: &Environment, scope: &Scope, config: &Config) -> Vec<PathBuf> {
    if let Some(only) = &scope.only {
        return vec![only.root().into()];
    }
    let paths = |settings: &[WorkspaceSetting]| settings.iter().map(|setting| setting.path.clone()).collect::<Vec<_>>();
    let given =
        [scope.folders.iter().map(|folder| environment.resolve(folder)).collect(), environment.workspace_folders()];
    let mut folders = match given.into_iter().find(|folders| !folders.is_empty()) {
        Some(given) if !scope.has_a_page => return given,
        Some(given) => given,
        None if config.workspaces.is_empty() => vec![environment.default_workspace()],
        None => paths(&config.workspaces),
    };
    for added in paths(&config.added_workspaces) {
        if !folders.contains(&added) {
            folders.push(added);
        }
    }
    folders
}
