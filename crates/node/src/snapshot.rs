//! What the node has observed, with what it keeps to itself.

use std::ops::Deref;
use std::sync::Arc;

use forge_model::ids::WorkspaceName;
use forge_model::peer::Observed;
use forge_model::task::Board;
use forge_settings::Config;
use forge_tasks::Location;

#[derive(Debug, Clone)]
pub struct Snapshot {
    pub observed: Arc<Observed>,
    pub config: Arc<Config>,
    /// Where each of the boards is kept.
    pub stores: Arc<[Location]>,
    /// The workspaces that were read only for their dependencies.
    pub neighbours: Arc<[Arc<Board>]>,
}

impl Deref for Snapshot {
    type Target = Observed;

    fn deref(&self) -> &Observed {
        &self.observed
    }
}

impl Snapshot {
    pub fn workspaces(&self) -> impl Iterator<Item = (&Board, &Location)> {
        self.boards.iter().map(Arc::as_ref).zip(self.stores.iter())
    }

    pub fn workspace(&self, name: &WorkspaceName) -> Option<(&Board, &Location)> {
        self.workspaces().find(|(board, _)| board.workspace.name == *name)
    }
}
