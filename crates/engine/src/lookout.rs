//! Which workers' screens are being watched. Each is captured once, however many tabs show it.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use forge_model::access::Right;
use forge_model::ids::WorkerId;
use forge_model::worker::{Closeup, CloseupChange};
use tokio::sync::watch;

use crate::Engine;

type Channels = HashMap<WorkerId, watch::Sender<Option<Arc<Closeup>>>>;

#[derive(Debug, Clone, Default)]
pub struct Lookout(Arc<Mutex<Channels>>);

/// One tab's view of one worker. It is captured for as long as one of these lives.
#[derive(Debug)]
pub struct Watching {
    worker: WorkerId,
    closeups: watch::Receiver<Option<Arc<Closeup>>>,
    told: Option<Arc<Closeup>>,
}

impl Lookout {
    fn channels(&self) -> MutexGuard<'_, Channels> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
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

impl Engine {
    pub fn watch_worker(&self, worker: WorkerId) -> Option<Watching> {
        self.who.check(Right::SeeScreens).ok()?;
        let mut closeups = self.sources.lookout.channels().entry(worker.clone()).or_default().subscribe();
        if closeups.borrow().is_none() && self.snapshot().worker(&worker).is_some() {
            drop(self.sources.fleet.read_again());
        }
        closeups.mark_changed();
        Some(Watching { worker, closeups, told: None })
    }
}

impl Watching {
    /// What has changed since the last that was given. Nothing is lost if the wait is given up.
    pub async fn next(&mut self) -> Option<CloseupChange> {
        loop {
            self.closeups.changed().await.ok()?;
            if let Some(latest) = self.closeups.borrow_and_update().clone() {
                let before = self.told.replace(latest.clone());
                return Some(CloseupChange::between(self.worker.clone(), before.as_deref(), &latest));
            }
        }
    }
}
