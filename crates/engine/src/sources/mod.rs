//! The loops that read each source and tell the engine what they saw.
//!
//! Each is one task that reads and then waits, so a source has at most one read in flight and one pending.

mod fleet;
mod settings;
mod spend;
mod tasks;

use std::sync::Arc;

use forge_host::watch::{WatchError, Watcher};
use forge_model::health::{Source, Warning};
use forge_model::live::Topic;
use forge_store::Store;
use forge_tasks::Location;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;

pub use tasks::Nudges;

use crate::state::Event;
use crate::{Config, Options};

pub fn follow_all(
    tasks: &mut JoinSet<()>,
    options: &Arc<Options>,
    config: Arc<Config>,
    store: &Store,
    events: mpsc::Sender<Event>,
) -> Nudges {
    let context = Context { options: options.clone(), watcher: Watcher::default(), events };
    let (config, configs) = watch::channel(config);
    tasks.spawn(settings::follow(context.clone(), config));
    let nudges = Nudges::default();
    tasks.spawn(tasks::follow(context.clone(), configs.clone(), store.clone(), nudges.clone()));
    tasks.spawn(fleet::follow(context.clone(), configs));
    tasks.spawn(spend::follow(context, store.clone()));
    nudges
}

pub async fn read_once(
    options: &Arc<Options>,
    config: &Arc<Config>,
    store: &Store,
    only: Option<Location>,
    topics: &[Topic],
) -> Vec<Event> {
    let fleet =
        async { if topics.contains(&Topic::Workers) { Some(fleet::read_once(options, config).await) } else { None } };
    let spend = async {
        if topics.contains(&Topic::Costs) { Some(spend::read_once(options, store.clone()).await) } else { None }
    };
    let (tasks, fleet, spend) =
        tokio::join!(tasks::read_once(options, config, store, only, topics.contains(&Topic::Tasks)), fleet, spend);
    tasks.into_iter().chain(fleet).chain(spend).collect()
}

#[derive(Clone)]
struct Context {
    options: Arc<Options>,
    watcher: Watcher,
    events: mpsc::Sender<Event>,
}

impl Context {
    async fn send(&self, event: Event) {
        // It fails only when the engine has been dropped, which ends this task too.
        let _ = self.events.send(event).await;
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
