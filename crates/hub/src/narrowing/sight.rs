//! Which workspaces, workers and runs a limited link sees.

use std::path::Path;
use std::sync::Arc;

use forge_model::access::Share;
use forge_model::action::Refusal;
use forge_model::ids::{RunId, WorkerId, WorkspaceName};
use forge_model::refuse;
use forge_model::run::Run;
use forge_model::task::Board;
use forge_model::worker::{Restorable, Worker};

use crate::snapshot::Snapshot;

/// The folders of the workspaces that a link is limited to.
#[derive(Debug, Clone)]
pub struct Narrowing(Arc<[String]>);

impl Narrowing {
    /// `None` for a link that is not limited.
    pub fn of(share: &Share) -> Option<Self> {
        Some(Self(share.workspaces.as_ref()?.iter().map(|workspace| workspace.path.clone()).collect()))
    }

    pub fn sight<'a>(&'a self, whole: &'a Snapshot) -> Sight<'a> {
        Sight { folders: &self.0, whole }
    }
}

/// A link's limit, at one moment. A refusal reads the same whether the thing is hidden or does not exist.
#[derive(Clone, Copy)]
pub struct Sight<'a> {
    folders: &'a [String],
    pub(super) whole: &'a Snapshot,
}

impl<'a> Sight<'a> {
    /// Whether this is the very folder of one of its workspaces.
    pub(super) fn has_the_workspace_at(self, folder: &str) -> bool {
        self.folders.iter().any(|own| own == folder)
    }

    pub(super) fn boards(self) -> impl Iterator<Item = &'a Arc<Board>> {
        self.whole.boards.iter().filter(move |board| self.has_the_workspace_at(&board.workspace.path))
    }

    pub(super) fn names(self) -> impl Iterator<Item = &'a WorkspaceName> {
        self.boards().map(|board| &board.workspace.name)
    }

    pub(super) fn has_workspace(self, name: &WorkspaceName) -> bool {
        self.names().any(|own| own == name)
    }

    /// A workspace inside one of its own is another.
    pub(super) fn has_path(self, path: &Path) -> bool {
        self.whole.folders.workspace_of(path).is_some_and(|name| self.has_workspace(name))
    }

    pub(super) fn has_run(self, run: &Run) -> bool {
        self.has_the_workspace_at(&run.spec.workspace_folder)
    }

    /// It must work in one of them, and on no other's task.
    pub(super) fn has_worker(self, worker: &Worker) -> bool {
        if let Some(run) = &worker.run {
            return self.check_run(run).is_ok();
        }
        let by_its_bead = worker.bead_workspace.as_ref().filter(|_| worker.folder.is_none());
        let is_in_one = worker.workspace.as_ref().or(by_its_bead).is_some_and(|name| self.has_workspace(name));
        is_in_one && worker.bead_workspace.as_ref().is_none_or(|name| self.has_workspace(name))
    }

    pub(super) fn workers(self) -> impl Iterator<Item = &'a Worker> {
        self.whole.workers.iter().filter(move |worker| self.has_worker(worker))
    }

    pub(super) fn other_workers(self) -> impl Iterator<Item = &'a Worker> {
        self.whole.workers.iter().filter(move |worker| !self.has_worker(worker))
    }

    /// Only the task that a worker held tells where it was, once it has gone.
    pub(super) fn had_worker(self, id: &WorkerId) -> bool {
        let mut held =
            self.whole.holdings.iter().flat_map(|all| all.iter()).filter(|one| one.worker_id == *id).peekable();
        held.peek().is_some() && held.all(|one| self.has_the_workspace_at(&one.workspace_folder))
    }

    /// By the same test as a worker that is present.
    pub(super) fn restorable(self) -> impl Iterator<Item = &'a Restorable> {
        self.whole.recorded.restorable.iter().filter(move |lost| {
            self.has_path(&lost.folder)
                && lost.task.as_ref().is_none_or(|(folder, _)| self.has_the_workspace_at(folder))
        })
    }

    pub(super) fn can_restore(self, id: &WorkerId) -> bool {
        self.restorable().any(|lost| lost.worker_id == *id)
    }

    pub(super) fn check_workspace(self, name: &WorkspaceName) -> Result<(), Refusal> {
        if !self.has_workspace(name) {
            refuse!("Your link has no such workspace");
        }
        Ok(())
    }

    pub(super) fn check_worker(self, id: &WorkerId) -> Result<(), Refusal> {
        if !self.workers().any(|worker| worker.id == *id) {
            refuse!("That worker is in none of your link's workspaces");
        }
        Ok(())
    }

    pub(super) fn check_run(self, id: &RunId) -> Result<(), Refusal> {
        if !self.whole.runs.all.iter().any(|run| run.spec.id == *id && self.has_run(run)) {
            refuse!("That run is in none of your link's workspaces");
        }
        Ok(())
    }
}
