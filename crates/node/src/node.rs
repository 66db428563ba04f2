//! Starts a node, and gives it the interface that a hub uses.

use std::sync::Arc;

use async_trait::async_trait;
use forge_host::source::Mode;
use forge_model::action::{Action, Refusal, Via};
use forge_model::ids::{PlanId, WorkerId};
use forge_model::peer::{Answer, Asker, Executed, Peer, Planned, Query, ScreenUpdates, Update};
use forge_settings::{EnvironmentError, Settings};
use forge_store::Store;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use crate::resources::Resources;
use crate::sources::Scope;
use crate::{actions, next_up, queries, runs};

/// Its sources stop when it is dropped.
#[derive(Debug)]
pub struct Node {
    resources: Arc<Resources>,
    /// What a server does by itself.
    _duties: Vec<AbortOnDropHandle<()>>,
}

impl Node {
    /// It returns at once, and its first updates say what is still loading.
    pub fn start(settings: Settings, store: Store, scope: Scope) -> Result<Self, EnvironmentError> {
        for folder in &scope.folders {
            settings
                .environment
                .resolve(folder)
                .read_dir()
                .map_err(|cause| EnvironmentError::unreadable(folder, cause))?;
        }
        let resources = Arc::new(Resources::start(settings.clone(), store.clone(), scope));
        let mut duties = Vec::new();
        if settings.mode == Mode::Server {
            duties.push(tokio::spawn(runs::revive_lost_loops(
                settings,
                store,
                resources.publisher.snapshots.subscribe(),
            )));
            duties.push(tokio::spawn(next_up::deliver(resources.clone())));
        }
        Ok(Self { resources, _duties: duties.into_iter().map(AbortOnDropHandle::new).collect() })
    }
}

#[async_trait]
impl Peer for Node {
    fn subscribe(&self) -> watch::Receiver<Update> {
        self.resources.publisher.updates.subscribe()
    }

    fn subscribe_to_screen(&self, worker: WorkerId) -> ScreenUpdates {
        let exists = self.resources.snapshot().worker(&worker).is_some();
        let screens = self.resources.readers.screens.subscribe(worker);
        if exists && screens.borrow().is_none() {
            drop(self.resources.readers.fleet.read_again());
        }
        screens
    }

    async fn query(&self, query: Query) -> Result<Answer, Refusal> {
        queries::answer(&self.resources, query).await
    }

    async fn plan(&self, asker: Asker, via: Via, id: PlanId, action: Action) -> Result<Planned, Refusal> {
        actions::plan(&self.resources, asker, via, id, action).await
    }

    async fn confirm(&self, asker: Asker, work: String) -> Executed {
        actions::confirm(&self.resources, asker, &work).await
    }
}
