//! What an event stream follows: which topics have changed, and one worker's screen.

use std::sync::Arc;

use forge_model::access::{Right, Who};
use forge_model::ids::WorkerId;
use forge_model::live::Revisions;
use forge_model::peer::ScreenUpdates;
use forge_model::worker::{Closeup, CloseupChange};
use tokio::sync::watch;

use crate::session::Session;
use crate::snapshot::Snapshot;

/// Where everything stands, with nothing private in it.
#[derive(Debug, Clone, Copy)]
pub struct Status {
    pub revisions: Revisions,
    pub is_importing: bool,
    /// It is the session of a link that is not among those that hold. A very new one is not yet.
    pub may_be_revoked: bool,
}

/// It always holds the latest, so a slow reader skips ahead and holds nobody up.
#[derive(Debug)]
pub struct Changes {
    snapshots: watch::Receiver<Arc<Snapshot>>,
    who: Who,
}

impl Changes {
    pub fn of(session: &Session) -> Self {
        Self { snapshots: session.hub.join.subscribe(), who: session.who.clone() }
    }

    pub fn latest(&mut self) -> Status {
        let snapshot = self.snapshots.borrow_and_update();
        Status {
            revisions: snapshot.revisions,
            is_importing: snapshot.progress.is_some(),
            may_be_revoked: matches!(&self.who, Who::Guest(share) if !snapshot.own.shares.contains(share)),
        }
    }

    /// `None` once the hub has stopped. Nothing is lost if the wait is given up.
    pub async fn next(&mut self) -> Option<Status> {
        self.snapshots.changed().await.ok()?;
        Some(self.latest())
    }
}

/// One tab's view of one worker. It is captured for as long as one of these lives.
#[derive(Debug)]
pub struct ScreenChanges {
    session: Session,
    worker: WorkerId,
    closeups: ScreenUpdates,
    told: Option<Arc<Closeup>>,
}

impl ScreenChanges {
    /// `None` for someone who may not see screens.
    pub fn of(session: &Session, worker: WorkerId) -> Option<Self> {
        session.who.check(Right::SeeScreens).ok()?;
        let mut closeups = session.hub.node.subscribe_to_screen(worker.clone());
        closeups.mark_changed();
        Some(Self { session: session.clone(), worker, closeups, told: None })
    }

    /// What has changed since the last that was given. Nothing is lost if the wait is given up.
    pub async fn next(&mut self) -> Option<CloseupChange> {
        loop {
            self.closeups.changed().await.ok()?;
            let latest = self.closeups.borrow_and_update().clone();
            // It can move to another workspace while a tab is watching.
            let is_in_sight = !self.session.is_limited() || self.session.snapshot().worker(&self.worker).is_some();
            if let Some(latest) = latest.filter(|_| is_in_sight) {
                let before = self.told.replace(latest.clone());
                return Some(CloseupChange::between(self.worker.clone(), before.as_deref(), &latest));
            }
        }
    }
}
