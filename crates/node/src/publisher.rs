//! Applies one event at a time to the state, and tells those who follow it.

use std::sync::Arc;

use forge_host::source::Mode;
use forge_model::Timestamp;
use forge_model::activity::{self, Entry};
use forge_model::live::Topic;
use forge_model::peer::{Observed, Update};
use forge_settings::Settings;
use tokio::sync::{Mutex, watch};

use crate::machine;
use crate::snapshot::Snapshot;
use crate::state::{Event, State};

#[derive(Debug)]
pub struct Publisher {
    settings: Settings,
    state: Mutex<State>,
    /// For the node's own parts.
    pub snapshots: watch::Sender<Snapshot>,
    /// For its subscribers.
    pub updates: watch::Sender<Update>,
    /// The feed's entries, until the recorder takes them.
    pub entries: watch::Sender<Vec<Entry>>,
}

impl Publisher {
    pub fn new(settings: &Settings) -> Self {
        let state = State::new(settings.config(), machine::places(&settings.environment, &settings.config()));
        let snapshot = state.snapshot();
        Self {
            settings: settings.clone(),
            state: Mutex::new(state),
            updates: watch::Sender::new(Update { observed: snapshot.observed.clone(), recorded: Arc::default() }),
            snapshots: watch::Sender::new(snapshot),
            entries: watch::Sender::default(),
        }
    }

    pub fn snapshot(&self) -> Snapshot {
        self.snapshots.borrow().clone()
    }

    pub async fn publish(&self, event: Event) {
        let mut state = self.state.lock().await;
        let now = Timestamp::now();
        // In the middle of a command's look, some sources are still as they were at its last, which may be long ago.
        let is_in_step = self.settings.mode == Mode::Server || matches!(event, Event::Tick);
        let has_changed = state.apply(event, is_in_step, self.settings.config(), now);
        let mut entries = if is_in_step { state.take_news(now) } else { Vec::new() };
        if has_changed {
            let after = state.snapshot();
            let before = self.snapshots.send_replace(after.clone());
            // A command does not see when a thing changed.
            if self.settings.mode == Mode::Server {
                entries.extend(changes(&before, &after, now));
            }
            self.updates.send_modify(|update| update.observed = after.observed);
        }
        if !entries.is_empty() {
            self.entries.send_modify(|waiting| waiting.extend(entries));
        }
    }

    /// Publishes an observation unless it is the same as the `last`.
    pub async fn publish_new<T: Clone + PartialEq>(
        &self,
        last: &mut Option<T>,
        seen: T,
        event: impl FnOnce(T) -> Event,
    ) {
        if last.as_ref() != Some(&seen) {
            *last = Some(seen.clone());
            self.publish(event(seen)).await;
        }
    }
}

/// What is found at the start has not just happened, so it makes no entry.
fn changes(before: &Observed, after: &Observed, now: Timestamp) -> Vec<Entry> {
    let mut entries = Vec::new();
    if before.has_read(Topic::Workers) && before.workers_freshness.has_data() {
        let fleets = [&*after.fleet, &*before.fleet];
        entries.extend(activity::worker_changes(&before.workers, fleets, &after.workers, now));
    }
    for (was, is) in before.boards.iter().zip(&after.boards) {
        let are_known = was.workspace.freshness.has_data() && is.workspace.freshness.has_data();
        if are_known && was.workspace.path == is.workspace.path && !Arc::ptr_eq(was.set(), is.set()) {
            entries.extend(activity::task_changes(was, is, &before.workers, now));
        }
    }
    entries
}
