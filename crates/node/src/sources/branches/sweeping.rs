//! Removes the worktrees that FORGE made for workers, once nobody is in them and all their work is merged.

use std::path::PathBuf;

use forge_host::files;
use forge_model::Timestamp;
use forge_model::activity::{Entry, Kind, Level};
use forge_model::ids::CommitId;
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
        let Ok(Some(spent)) = tree.if_spent(variables, &observed.runs.all).await else { continue };
        if holds_any(tree, &forge_host::blocking(forge_workers::folders_in_use).await) {
            continue;
        }
        match spent.clear_away(variables).await {
            Ok(kept) => context.store.add_to_feed(&[news_of(tree, &spent.last_commit, kept, observed)]).await?,
            Err(cause) => tracing::warn!("{} was not cleared away: {cause}", tree.top.display()),
        }
    }
    Ok(())
}

fn news_of(tree: &WorkerTree, last_commit: &CommitId, kept: Option<PathBuf>, observed: &Observed) -> Entry {
    let kept = kept.map(|folder| format!(". Its other files are in {}", folder.display())).unwrap_or_default();
    let text = format!("Removed {} and its worktree, which were merged up to {last_commit:.10}{kept}", tree.branch);
    let id = format!("cleared:{}:{last_commit}", tree.top.display());
    let workspace = observed.folders.workspace_of(&tree.checkout).cloned();
    Entry { workspace, ..Entry::new(id, Timestamp::now(), Kind::Worker, Level::Info, &text) }
}
