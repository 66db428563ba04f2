//! Which workers' screens are being watched. Each is captured once, however many tabs show it.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::{Notify, watch};

use super::protocol::ScreenUpdates;
use crate::ids::WorkerId;
use crate::worker::Closeup;

type Channels = HashMap<WorkerId, watch::Sender<Option<Arc<Closeup>>>>;

#[derive(Debug, Clone, Default)]
pub struct WatchedScreens {
    channels: Arc<Mutex<Channels>>,
    newly_watched: Arc<Notify>,
}

impl WatchedScreens {
    fn channels(&self) -> MutexGuard<'_, Channels> {
        self.channels.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn subscribe(&self, worker: WorkerId) -> ScreenUpdates {
        let updates = self.channels().entry(worker).or_default().subscribe();
        self.newly_watched.notify_one();
        updates
    }

    /// Ends when someone has opened a screen, and so waits for its capture.
    pub async fn newly_watched(&self) {
        self.newly_watched.notified().await;
    }

    pub fn watched(&self) -> HashSet<WorkerId> {
        let mut channels = self.channels();
        channels.retain(|_, channel| channel.receiver_count() > 0);
        channels.keys().cloned().collect()
    }

    pub fn publish(&self, closeups: HashMap<WorkerId, Arc<Closeup>>) {
        let channels = self.channels();
        for (channel, closeup) in closeups.into_iter().filter_map(|(id, closeup)| Some((channels.get(&id)?, closeup))) {
            channel.send_if_modified(|shown| shown.replace(closeup.clone()) != Some(closeup));
        }
    }
}
