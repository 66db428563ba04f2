//! Says which task a call was for. The same id in two workspaces is two tasks.

use std::path::Path;

use forge_costs::Attribution;
use forge_model::ids::{TaskId, TaskKey};
use forge_model::spend::CostRow;
use forge_model::task::{BoardTask, Kind};
use forge_store::usage::Owner;

use crate::Snapshot;

impl Snapshot {
    /// A worker's log names a bead and no workspace. It is then the task with that id, if there is only one.
    pub(crate) fn linked_task(&self, workspace_folder: Option<&str>, bead: &str) -> Option<BoardTask<'_>> {
        let boards = self.boards.iter().filter(|board| workspace_folder.is_none_or(|own| board.workspace.path == own));
        let mut found = boards.filter_map(|board| board.get(bead));
        found.next().filter(|_| found.next().is_none())
    }

    /// Of several with its bead's id, a call that names no workspace is for the one where it was made.
    pub(crate) fn task_paid_for(&self, owner: &Owner) -> Option<BoardTask<'_>> {
        let bead = owner.bead.as_ref()?;
        let where_it_was_made = || {
            let folder = owner.folder.as_ref().filter(|_| owner.workspace_folder.is_none())?;
            self.workspace(self.folders.workspace_of(folder.as_ref())?)?.0.get(bead.as_str())
        };
        self.linked_task(owner.workspace_folder.as_deref(), bead.as_str()).or_else(where_it_was_made)
    }

    /// Its id, with its workspace if another has that id too.
    pub(crate) fn cost_key(&self, TaskKey { workspace, id }: &TaskKey) -> String {
        match self.is_also_outside(workspace.as_str(), id.as_str()) {
            true => CostRow::task_key(workspace.as_str(), id.as_str()),
            false => id.to_string(),
        }
    }

    /// The task that a row of a report by bead or by epic is about.
    pub(crate) fn task_with_cost_key(&self, key: &str) -> Option<BoardTask<'_>> {
        let in_a_named_workspace = || {
            self.boards
                .iter()
                .find_map(|board| board.get(key.strip_prefix(&CostRow::task_key(board.workspace.name.as_str(), ""))?))
        };
        self.linked_task(None, key).or_else(in_a_named_workspace)
    }

    fn lineage(&self, owner: &Owner) -> impl Iterator<Item = BoardTask<'_>> {
        std::iter::successors(self.task_paid_for(owner), |task| task.parent())
    }
}

impl Attribution for Snapshot {
    fn epic(&self, owner: &Owner) -> Option<String> {
        self.lineage(owner).find(|task| task.record().kind == Kind::Epic).map(|epic| epic.id().to_string())
    }

    fn is_under(&self, owner: &Owner, task: &str) -> bool {
        self.lineage(owner).map(BoardTask::id).any(|above: &TaskId| above.as_str() == task)
    }

    fn workspace(&self, folder: &Path) -> String {
        self.folders.workspace_of(folder).map_or_else(|| folder.display().to_string(), ToString::to_string)
    }

    /// One that is not being shown goes by its folder.
    fn home(&self, owner: &Owner) -> Option<String> {
        let Some(folder) = &owner.workspace_folder else {
            return Some(self.task_paid_for(owner)?.board().workspace.name.to_string());
        };
        let board = self.boards.iter().find(|board| board.workspace.path == *folder);
        Some(board.map_or_else(|| folder.clone(), |board| board.workspace.name.to_string()))
    }

    fn is_also_outside(&self, workspace: &str, id: &str) -> bool {
        self.boards.iter().any(|board| board.workspace.name.as_str() != workspace && board.get(id).is_some())
    }
}
