//! Removes the worktrees that FORGE made for workers, once nobody is in them and all their work is merged.

use std::path::PathBuf;

use forge_host::files;
use forge_model::peer::Observed;
use forge_runs::WorkerTree;
use forge_store::StoreError;

use crate::sources::context::Context;

pub async fn sweep(context: &Context, observed: &Observed) -> Result<(), StoreError> {
    let folders = files::list(&observed.places.worktrees_folder).into_iter().flat_map(|project| files::list(&project));
    let mut trees: Vec<WorkerTree> = folders.filter_map(|top| WorkerTree::at(&top)).collect();
    let holds_any = |tree: &WorkerTree, folders: &[PathBuf]| folders.iter().any(|folder| folder.starts_with(&tree.top));
    let of_panes: Vec<PathBuf> = observed.fleet.panes.iter().filter_map(|pane| pane.folder.clone()).collect();
    trees.retain(|tree| !holds_any(tree, &of_panes));
    if trees.is_empty() || !observed.sees_all_workers() {
        return Ok(());
    }
    let to_restore = context.store.roster_folders().await?;
    let variables = &context.settings.environment.variables;
    for tree in trees.iter().filter(|tree| !holds_any(tree, &to_restore)) {
        let is_spent = tree.is_spent(variables, &observed.runs.all).await.unwrap_or(false);
        if is_spent
            && !holds_any(tree, &forge_host::blocking(forge_workers::folders_in_use).await)
            && let Err(cause) = tree.remove(variables).await
        {
            tracing::warn!("{} was not cleared away: {cause}", tree.top.display());
        }
    }
    Ok(())
}
