//! Reads one workspace's tasks.

use std::time::Duration;

use forge_host::source;
use forge_host::watch::{Folder, Subscription};
use forge_model::Timestamp;
use forge_model::health::Source;
use forge_model::task::{Board, Scoring};
use forge_model::workspace::{Tracker, Workspace};
use forge_tasks::{Location, Reading, StoreReader};
use tokio::sync::watch;

use super::context::Context;
use crate::neighbours::{Neighbours, workspace_as_read};
use crate::state::Event;

const POLL: Duration = Duration::from_secs(5);

pub struct TasksSource {
    context: Context,
    store: Location,
    reader: StoreReader,
    subscription: Subscription,
    watched: Vec<Folder>,
    /// How many times longer than usual its polls are apart.
    slowness: watch::Receiver<u32>,
    last: Option<Reading>,
    neighbours: Neighbours,
}

impl TasksSource {
    pub fn new(context: Context, store: Location, tracker: Option<Tracker>, slowness: watch::Receiver<u32>) -> Self {
        let environment = &context.settings.environment;
        let reader = StoreReader::new(store.clone(), tracker, environment.variables.clone())
            .keeping_exports_in(environment.exports_folder())
            .keeping_bd_version_in(environment.bd_version_file());
        let subscription = context.watcher.subscribe(POLL);
        Self {
            context,
            store,
            reader,
            subscription,
            watched: Vec::new(),
            slowness,
            last: None,
            neighbours: Neighbours::default(),
        }
    }

    async fn publish(&mut self, reading: Reading) {
        let event = |reading| Event::Tasks(self.store.clone(), reading);
        self.context.publisher.publish_new(&mut self.last, reading, event).await;
    }

    async fn read_neighbours(&mut self, reading: &Reading) {
        let Context { settings, scope, publisher, .. } = &self.context;
        let workspace = workspace_as_read(&Workspace::loading("".into(), self.store.root()), reading);
        let own = Board::new(workspace, reading.set.clone(), &Scoring::default(), Timestamp::now());
        let boards = self.neighbours.read(&settings.environment, &own, scope.reach).await;
        publisher.publish(Event::Neighbours(boards)).await;
    }
}

impl source::Source for TasksSource {
    async fn read(&mut self, is_early: bool) {
        if is_early {
            self.reader.expect_change();
        }
        let slowness = *self.slowness.borrow();
        self.subscription.slow_down(slowness);
        self.reader.slow_down(slowness);
        self.watched = self.reader.folders().to_vec();
        let unwatched = self.context.watch(&mut self.subscription, self.watched.clone(), Source::Tasks).await;
        if let Some(set) = self.reader.preview().await
            && let Some(last) = self.last.clone()
        {
            self.publish(Reading { set, ..last }).await;
        }
        let mut reading = self.reader.read().await;
        reading.warnings.extend(unwatched);
        if self.context.scope.only.is_some() {
            self.read_neighbours(&reading).await;
        }
        self.publish(reading).await;
    }

    async fn changed(&mut self) {
        // The read found more to watch, which may have changed meanwhile.
        if self.reader.folders() != self.watched {
            return;
        }
        let poll = POLL * *self.slowness.borrow();
        let due = self.reader.due().into_iter().chain(self.reader.preview_due()).min();
        let due = due.unwrap_or_else(|| tokio::time::Instant::now() + poll);
        let _ = tokio::time::timeout_at(due, self.subscription.wake()).await;
    }
}
