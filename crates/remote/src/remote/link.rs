//! What a host's connection shares with those who ask it things.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Mutex, MutexGuard, PoisonError};

use forge_model::Timestamp;
use forge_model::action::Refusal;
use forge_model::ids::HostName;
use forge_model::peer::WatchedScreens;
use forge_settings::Settings;
use tokio::sync::{Notify, mpsc, oneshot, watch};
use tokio::time::Instant;

use crate::saved::Saved;
use crate::status::{Presence, Status};
use crate::transport::Route;
use crate::wire::messages::{Reply, Request, ToPeer};

/// Why a request has no reply.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NoReply {
    NotSent,
    /// It may have arrived.
    Lost,
}

#[derive(Debug)]
pub struct Link {
    pub name: HostName,
    pub route: Route,
    pub settings: Settings,
    pub started_at: Instant,
    pub status: watch::Sender<Status>,
    pub screens: WatchedScreens,
    pub screens_changed: Notify,
    changes: watch::Sender<()>,
    wanted_boards: Mutex<BTreeSet<String>>,
    requests: Mutex<Requests>,
}

#[derive(Debug, Default)]
struct Requests {
    /// `None` while there is no connection.
    outgoing: Option<mpsc::UnboundedSender<ToPeer>>,
    waiting: HashMap<u64, oneshot::Sender<Result<Reply, Refusal>>>,
    count: u64,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Link {
    pub fn new(route: Route, presence: Presence, settings: &Settings, changes: watch::Sender<()>) -> Self {
        let name = route.name();
        let saved = Saved::read(&settings.environment, &name).unwrap_or_default();
        let wanted_boards = saved.picture.iter().flat_map(|picture| picture.boards.keys().cloned()).collect();
        let status = Status {
            presence,
            picture: saved.picture,
            as_of: saved.as_of,
            version: saved.version,
            ..Status::default()
        };
        Self {
            name,
            route,
            settings: settings.clone(),
            started_at: Instant::now(),
            status: watch::Sender::new(status),
            screens: WatchedScreens::default(),
            screens_changed: Notify::new(),
            changes,
            wanted_boards: Mutex::new(wanted_boards),
            requests: Mutex::default(),
        }
    }

    pub fn update(&self, change: impl FnOnce(&mut Status)) {
        self.status.send_modify(change);
        self.changes.send_replace(());
    }

    pub fn wanted_boards(&self) -> BTreeSet<String> {
        lock(&self.wanted_boards).clone()
    }

    pub fn set_wanted_boards(&self, folders: &BTreeSet<String>) {
        lock(&self.wanted_boards).clone_from(folders);
    }

    /// Those who wait for a reply over the connection before are told that none will come.
    pub fn set_outgoing(&self, outgoing: Option<mpsc::UnboundedSender<ToPeer>>) {
        let mut requests = lock(&self.requests);
        requests.outgoing = outgoing;
        requests.waiting.clear();
    }

    pub fn take_reply(&self, number: u64, reply: Result<Reply, Refusal>) {
        if let Some(asker) = lock(&self.requests).waiting.remove(&number) {
            // The asker may have given up.
            let _ = asker.send(reply);
        }
    }

    pub async fn request(&self, request: Request) -> Result<Result<Reply, Refusal>, NoReply> {
        let mut statuses = self.status.subscribe();
        if !statuses.borrow().is_answering {
            return Err(NoReply::NotSent);
        }
        let (asker, reply) = oneshot::channel();
        {
            let mut requests = lock(&self.requests);
            requests.waiting.retain(|_, asker| !asker.is_closed());
            requests.count += 1;
            let number = requests.count;
            let outgoing = requests.outgoing.as_ref().ok_or(NoReply::NotSent)?;
            outgoing.send(ToPeer::Request(number, Box::new(request))).map_err(|_| NoReply::NotSent)?;
            requests.waiting.insert(number, asker);
        }
        tokio::select! {
            biased;
            reply = reply => reply.map_err(|_| NoReply::Lost),
            _ = statuses.wait_for(|status| !status.is_answering) => Err(NoReply::Lost),
        }
    }

    /// So that its rows are there for the next process, even if it does not answer then.
    pub async fn save(&self) {
        let status = self.status.borrow().clone();
        let is_gone = matches!(status.presence, Presence::Gone(_));
        // Another process may have seen more than one that never heard from it.
        if !status.is_current && !is_gone {
            return;
        }
        let as_of = if status.is_live() { Some(Timestamp::now()) } else { status.as_of };
        let saved = Saved { presence: status.presence, picture: status.picture, as_of, version: status.version };
        let environment = self.settings.environment.clone();
        let name = self.name.clone();
        if let Err(error) = forge_host::blocking(move || saved.write(&environment, &name)).await {
            tracing::warn!("what is known of {} is not kept: {error}", self.name);
        }
    }
}
