//! Says which task a call was for. The same id in two workspaces is two tasks.

use std::path::Path;

use forge_model::ids::{TaskId, TaskKey};
use forge_model::peer::Observed;
use forge_model::spend::CostRow;
use forge_model::spend::usage::Owner;
use forge_model::task::{BoardTask, Kind};
use forge_model::worker::Agent;

/// Says whose a call is.
pub trait Attribution: Sync {
    /// The account that has this folder of an agent's.
    fn account(&self, agent: Agent, home: &Path) -> String;
    fn epic(&self, owner: &Owner) -> Option<String>;
    /// Whether its bead is this task, or anywhere below it.
    fn is_under(&self, owner: &Owner, task: &str) -> bool;
    /// Those of its bead, in order and each once.
    fn labels(&self, owner: &Owner) -> Vec<String>;
    fn workspace(&self, folder: &Path) -> String;
    /// The workspace that its bead is in, which need not be where the call was made.
    fn home(&self, owner: &Owner) -> Option<String>;
    /// Whether a workspace other than this one has a task with this id.
    fn is_also_outside(&self, workspace: &str, id: &str) -> bool;

    /// The workspace that the call was made in, or its folder if that is in none. With no folder, it goes by its bead.
    fn made_in(&self, owner: &Owner) -> Option<String> {
        let folder = owner.folder.as_ref().or(owner.workspace_folder.as_ref());
        folder.map(|folder| self.workspace(folder.as_ref())).or_else(|| self.home(owner))
    }
}

/// Of several with its bead's id, a call that names no workspace is for the one where it was made.
pub fn task_paid_for<'a>(observed: &'a Observed, owner: &Owner) -> Option<BoardTask<'a>> {
    let bead = owner.bead.as_ref()?;
    let where_it_was_made = || {
        let folder = owner.folder.as_ref().filter(|_| owner.workspace_folder.is_none())?;
        observed.board(observed.folders.workspace_of(folder.as_ref())?)?.get(bead.as_str())
    };
    observed.task_in_folder(owner.workspace_folder.as_deref(), bead.as_str()).or_else(where_it_was_made)
}

/// Its id, with its workspace if another has that id too.
pub fn cost_key(observed: &Observed, TaskKey { workspace, id }: &TaskKey) -> String {
    match observed.is_also_outside(workspace.as_str(), id.as_str()) {
        true => CostRow::task_key(workspace.as_str(), id.as_str()),
        false => id.to_string(),
    }
}

/// The task that a row of a report by bead or by epic is about.
pub fn task_with_cost_key<'a>(observed: &'a Observed, key: &str) -> Option<BoardTask<'a>> {
    let in_a_named_workspace = || {
        observed
            .boards
            .iter()
            .find_map(|board| board.get(key.strip_prefix(&CostRow::task_key(board.workspace.name.as_str(), ""))?))
    };
    observed.task_in_folder(None, key).or_else(in_a_named_workspace)
}

fn lineage<'a>(observed: &'a Observed, owner: &Owner) -> impl Iterator<Item = BoardTask<'a>> {
    std::iter::successors(task_paid_for(observed, owner), |task| task.parent())
}

impl Attribution for Observed {
    /// One that is no longer read goes by its folder.
    fn account(&self, agent: Agent, home: &Path) -> String {
        self.accounts.holding(agent, home).map_or_else(|| home.display().to_string(), |one| one.name.to_string())
    }

    fn epic(&self, owner: &Owner) -> Option<String> {
        lineage(self, owner).find(|task| task.record().kind == Kind::Epic).map(|epic| epic.id().to_string())
    }

    fn is_under(&self, owner: &Owner, task: &str) -> bool {
        lineage(self, owner).map(BoardTask::id).any(|above: &TaskId| above.as_str() == task)
    }

    fn labels(&self, owner: &Owner) -> Vec<String> {
        let mut labels = task_paid_for(self, owner).map(|task| task.record().labels.clone()).unwrap_or_default();
        labels.sort();
        labels.dedup();
        labels
    }

    fn workspace(&self, folder: &Path) -> String {
        self.folders.workspace_of(folder).map_or_else(|| folder.display().to_string(), ToString::to_string)
    }

    /// One that is not being shown goes by its folder.
    fn home(&self, owner: &Owner) -> Option<String> {
        let Some(folder) = &owner.workspace_folder else {
            return Some(task_paid_for(self, owner)?.board().workspace.name.to_string());
        };
        let board = self.boards.iter().find(|board| board.workspace.path == *folder);
        Some(board.map_or_else(|| folder.clone(), |board| board.workspace.name.to_string()))
    }

    fn is_also_outside(&self, workspace: &str, id: &str) -> bool {
        self.boards.iter().any(|board| board.workspace.name.as_str() != workspace && board.get(id).is_some())
    }
}
