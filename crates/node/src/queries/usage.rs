//! Gives the ledger's sums, with what was spent in a worktree put down to its project.

use std::collections::HashMap;
use std::path::Path;

use forge_costs::task_paid_for;
use forge_model::ids::ConversationId;
use forge_model::peer::Observed;
use forge_model::spend::usage::{CallGroup, Owner};
use forge_store::StoreError;

use crate::resources::Resources;
use crate::sources::workspaces::worktrees::checkouts;

/// Each group's folder becomes the one in its project's main checkout. What is unclear stays as it is.
pub async fn in_their_projects(node: &Resources, mut groups: Vec<CallGroup>) -> Result<Vec<CallGroup>, StoreError> {
    if groups.iter().all(|group| group.owner.folder.is_none()) {
        return Ok(groups);
    }
    let snapshot = node.snapshot();
    let checkouts = checkouts(&node.store, &snapshot).await?;
    let mut unplaced: Vec<&mut Owner> = Vec::new();
    for CallGroup { owner, latest, .. } in groups.iter_mut().filter(|group| group.host.is_local()) {
        let Some(folder) = owner.folder.as_deref().map(Path::new) else { continue };
        if let Some(in_its_project) = checkouts.in_its_project(folder, *latest) {
            owner.folder = Some(in_its_project.display().to_string());
        } else if snapshot.folders.workspace_of(folder).is_none() {
            unplaced.push(owner);
        }
    }
    // A folder that is still there, and that git does not call a worktree, is a place of its own.
    let gone = folders_that_are_gone(unplaced.iter().filter_map(|owner| owner.folder.clone()).collect()).await;
    unplaced.retain(|owner| owner.folder.as_ref().is_some_and(|folder| gone.binary_search(folder).is_ok()));
    if !unplaced.is_empty() {
        let conversations: Vec<_> = unplaced.iter().filter_map(|owner| owner.conversation.as_ref()).collect();
        let homes = node.store.homes_of_beads(&conversations).await?;
        for owner in unplaced {
            owner.folder = home_of_its_bead(owner, &snapshot, &homes).or(owner.folder.take());
        }
    }
    Ok(groups)
}

/// In order.
async fn folders_that_are_gone(mut folders: Vec<String>) -> Vec<String> {
    forge_host::blocking(move || {
        folders.sort_unstable();
        folders.dedup();
        folders.retain(|folder| Path::new(folder).try_exists().is_ok_and(|exists| !exists));
        folders
    })
    .await
}

/// A call on no bead goes by the beads of the rest of its conversation.
fn home_of_its_bead(owner: &Owner, observed: &Observed, homes: &HashMap<ConversationId, String>) -> Option<String> {
    if owner.bead.is_none() {
        return homes.get(owner.conversation.as_ref()?).cloned();
    }
    let by_its_id = || Some(task_paid_for(observed, owner)?.board().workspace.path.clone());
    owner.workspace_folder.clone().or_else(by_its_id)
}
