//! Wakes a source when its folders change, with a poll as a safety net.
//!
//! All sources share one system watcher: a user has few of them, and the agents need theirs.

use std::collections::{BTreeSet, HashMap};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, SystemTime};

use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher as _};
use tokio::sync::Notify;
use tokio::time::Instant;

/// Lets the several events of one save arrive together.
const SETTLE: Duration = Duration::from_millis(10);
/// How often to look at a folder that cannot be watched, for example because it does not exist yet.
const UNWATCHED_POLL: Duration = Duration::from_secs(1);

/// A folder to watch, with or without those inside it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Folder {
    /// A folder's own entries.
    Flat(PathBuf),
    /// A folder and everything under it.
    Tree(PathBuf),
}

impl Folder {
    fn path(&self) -> &Path {
        let (Self::Flat(path) | Self::Tree(path)) = self;
        path
    }

    fn covers(&self, changed: &Path) -> bool {
        match self {
            Self::Flat(path) => changed == path || changed.parent() == Some(path),
            Self::Tree(path) => changed.starts_with(path),
        }
    }
}

/// Why a source is woken.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Wake {
    Changed(BTreeSet<PathBuf>),
    /// Anything may have changed: the poll is due, or events were lost.
    Sweep,
}

/// Why a folder is not watched.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("Files cannot be watched ({0}), so changes show up to a second late")]
pub struct WatchError(String);

/// The system's file events, shared among all sources.
#[derive(Clone, Default)]
pub struct Watcher {
    system: Arc<Mutex<System>>,
    inboxes: Arc<Mutex<Vec<Weak<Inbox>>>>,
}

#[derive(Default)]
struct System {
    watcher: Option<RecommendedWatcher>,
    watched: HashMap<Folder, Identity>,
    /// How many subscriptions want each folder.
    wanted: HashMap<Folder, usize>,
}

impl System {
    fn want(&mut self, folders: &[Folder], in_place_of: &[Folder]) {
        folders.iter().for_each(|folder| *self.wanted.entry(folder.clone()).or_default() += 1);
        for folder in in_place_of {
            match self.wanted.get_mut(folder) {
                Some(count @ 2..) => *count -= 1,
                _ => {
                    self.wanted.remove(folder);
                    if let Some(watcher) = self.watched.remove(folder).and(self.watcher.as_mut()) {
                        // It fails if the folder is gone, and then so is the watch.
                        let _ = watcher.unwatch(folder.path());
                    }
                }
            }
        }
    }
}

/// Tells a folder from a later one of the same name, which a watch on the first would not see.
type Identity = (u64, Option<SystemTime>);

#[derive(Default)]
struct Inbox {
    folders: Mutex<Vec<Folder>>,
    pending: Mutex<Option<Wake>>,
    bell: Notify,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn open_inboxes(inboxes: &Mutex<Vec<Weak<Inbox>>>) -> Vec<Arc<Inbox>> {
    lock(inboxes).iter().filter_map(Weak::upgrade).collect()
}

impl Watcher {
    /// `poll` is the longest time between two sweeps.
    pub fn subscribe(&self, poll: Duration) -> Subscription {
        let inbox = Arc::<Inbox>::default();
        let mut inboxes = lock(&self.inboxes);
        inboxes.retain(|inbox| inbox.strong_count() > 0);
        inboxes.push(Arc::downgrade(&inbox));
        Subscription { watcher: self.clone(), inbox, poll, slowness: 1, watches_all: false, last_sweep: Instant::now() }
    }

    /// Watches those of `folders` that exist, and says whether that was all of them.
    fn watch(&self, inbox: &Inbox, folders: &[Folder]) -> notify::Result<bool> {
        let mut system = lock(&self.system);
        let before = std::mem::replace(&mut *lock(&inbox.folders), folders.to_vec());
        system.want(folders, &before);
        let System { watcher, watched, .. } = &mut *system;
        let watcher = match watcher {
            Some(watcher) => watcher,
            None => {
                let inboxes = self.inboxes.clone();
                watcher.insert(notify::recommended_watcher(move |event| deliver(&event, &inboxes))?)
            }
        };
        let mut watches_all = true;
        for folder in folders {
            let Ok(metadata) = folder.path().metadata() else {
                watched.remove(folder);
                watches_all = false;
                continue;
            };
            let identity = (metadata.ino(), metadata.created().ok());
            if watched.get(folder) != Some(&identity) {
                let _ = watcher.unwatch(folder.path());
                let mode = if matches!(folder, Folder::Tree(_)) {
                    RecursiveMode::Recursive
                } else {
                    RecursiveMode::NonRecursive
                };
                watcher.watch(folder.path(), mode)?;
                watched.insert(folder.clone(), identity);
            }
        }
        Ok(watches_all)
    }
}

fn deliver(event: &notify::Result<notify::Event>, inboxes: &Mutex<Vec<Weak<Inbox>>>) {
    // Reading a file is an event too, and a source that woke for it would never sleep.
    if event.as_ref().is_ok_and(|event| matches!(event.kind, EventKind::Access(_))) {
        return;
    }
    let paths = event.as_ref().ok().filter(|event| !event.need_rescan()).map(|event| &event.paths);
    for inbox in open_inboxes(inboxes) {
        let folders = lock(&inbox.folders);
        let mut pending = lock(&inbox.pending);
        let Some(paths) = paths else {
            *pending = Some(Wake::Sweep);
            inbox.bell.notify_one();
            continue;
        };
        for path in paths.iter().filter(|path| folders.iter().any(|folder| folder.covers(path))) {
            if let Wake::Changed(changed) = pending.get_or_insert_with(|| Wake::Changed(BTreeSet::new())) {
                changed.insert(path.clone());
            }
            inbox.bell.notify_one();
        }
    }
}

/// One source's view of the watcher. Changes that come while the source is busy are kept as one wake-up.
pub struct Subscription {
    watcher: Watcher,
    inbox: Arc<Inbox>,
    poll: Duration,
    slowness: u32,
    watches_all: bool,
    last_sweep: Instant,
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let mut system = lock(&self.watcher.system);
        let folders = std::mem::take(&mut *lock(&self.inbox.folders));
        system.want(&[], &folders);
    }
}

impl Subscription {
    /// Makes each pause between sweeps this many times as long.
    pub fn slow_down(&mut self, slowness: u32) {
        self.slowness = slowness;
    }

    /// Sets the folders to watch. Call it before each read, so that no change falls between the two.
    pub async fn follow(&mut self, folders: Vec<Folder>) -> Result<(), WatchError> {
        let watcher = self.watcher.clone();
        let inbox = self.inbox.clone();
        let outcome = crate::threads::blocking(move || watcher.watch(&inbox, &folders)).await;
        self.watches_all = matches!(outcome, Ok(true));
        match outcome.map_err(|error| error.kind) {
            Ok(_) | Err(notify::ErrorKind::PathNotFound) => Ok(()),
            Err(notify::ErrorKind::MaxFilesWatch) => Err(WatchError("fs.inotify.max_user_watches is used up".into())),
            Err(kind) => Err(WatchError(notify::Error::new(kind).to_string())),
        }
    }

    /// Waits until there is a reason to read again. Cancelling it loses nothing.
    pub async fn wake(&mut self) -> Wake {
        let pause = if self.watches_all { self.poll } else { self.poll.min(UNWATCHED_POLL) };
        let sweep_at = self.last_sweep + pause * self.slowness;
        while Instant::now() < sweep_at {
            if lock(&self.inbox.pending).is_some() {
                tokio::time::sleep(SETTLE).await;
                return lock(&self.inbox.pending).take().unwrap_or(Wake::Sweep);
            }
            // Both outcomes are looked at by the loop.
            let _ = tokio::time::timeout_at(sweep_at, self.inbox.bell.notified()).await;
        }
        lock(&self.inbox.pending).take();
        self.last_sweep = Instant::now();
        Wake::Sweep
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    const NEVER: Duration = Duration::from_secs(3600);

    async fn wait_for(subscription: &mut Subscription, file: &Path) {
        let names_the_file =
            async { while !matches!(subscription.wake().await, Wake::Changed(paths) if paths.contains(file)) {} };
        tokio::time::timeout(Duration::from_secs(30), names_the_file).await.expect("no event for the file");
    }

    #[tokio::test]
    async fn a_folder_is_still_watched_after_it_is_deleted_and_restored() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = scratch.path().canonicalize().unwrap().join("store");
        let mut subscription = Watcher::default().subscribe(NEVER);
        for name in ["first", "second"] {
            fs::create_dir(&folder).unwrap();
            subscription.follow(vec![Folder::Flat(folder.clone())]).await.unwrap();
            fs::write(folder.join(name), "x").unwrap();
            wait_for(&mut subscription, &folder.join(name)).await;
            fs::remove_dir_all(&folder).unwrap();
            subscription.follow(vec![Folder::Flat(folder.clone())]).await.unwrap();
        }
    }

    #[tokio::test]
    async fn a_folder_that_does_not_exist_yet_is_polled() {
        let mut subscription = Watcher::default().subscribe(NEVER);
        subscription.follow(vec![Folder::Tree("/no/such/folder".into())]).await.unwrap();
        assert_eq!(subscription.wake().await, Wake::Sweep);
    }
}
