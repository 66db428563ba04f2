//! Tells whether a worker's worktree can go with nothing lost.

use std::path::PathBuf;
use std::time::Duration;

use forge_agents::launch::project_settings;
use forge_host::process::Variables;
use forge_model::action::Refusal;
use forge_model::run::Run;

use super::listing::Branches;
use crate::trees::{Disposables, Tree, WorkerTree, submodules};
use crate::work::{has_unpushed, is_in_a_store};

/// One with no commit stays this long, since its agent may be about to start, or be resumed by hand.
const UNUSED_LIFE: Duration = Duration::from_hours(24);

impl WorkerTree {
    pub async fn is_untouched(&self, variables: &Variables) -> bool {
        let tree = self.tree(variables);
        tree.git.commit_of("HEAD").await.as_ref() == Some(&self.start) && has_loose_work(&tree).await == Ok(false)
    }

    /// Whether all that was done in it is merged, so that removing it loses nothing.
    pub async fn is_spent(&self, variables: &Variables, runs: &[Run]) -> Result<bool, Refusal> {
        let tree = self.tree(variables);
        let Some(head) = tree.git.commit_of("HEAD").await else { return Ok(false) };
        if head == self.start && self.age().is_none_or(|age| age < UNUSED_LIFE) {
            return Ok(false);
        }
        let branches = Branches::of(variables, &self.checkout).await?;
        let current = tree.git.branch().await.unwrap_or_else(|_| self.branch.clone());
        let own = branches.head(&self.branch).map(|own| (&own.name, &own.tip));
        for (branch, commit) in [(&current, &head)].into_iter().chain(own) {
            if !branches.is_merged(branch, commit, runs).await? {
                return Ok(false);
            }
        }
        Ok(!has_loose_work(&tree).await?)
    }
}

/// Whether it has anything that is in no commit, and that no tool can make again.
async fn has_loose_work(tree: &Tree) -> Result<bool, Refusal> {
    let top = &tree.git.folder;
    if !tree.git.edited(Some("HEAD")).await?.iter().all(|path| is_in_a_store(path)) {
        return Ok(true);
    }
    for (path, _) in submodules::listed(&tree.git).await? {
        let inner = tree.git.in_folder(&path);
        let is_filled = inner.folder.join(".git").exists();
        if is_filled && (has_unpushed(&inner, None).await? || !inner.ask(&["status", "--porcelain"]).await?.is_empty())
        {
            return Ok(true);
        }
    }
    let provisions = tree.provisions();
    let tracked = tree.git.paths(&["ls-files", "-z"]).await?;
    let mut disposables = Disposables::new(top, tracked.iter());
    let mut strays = tree.git.strays().await?;
    strays.ignored.retain(|path| !disposables.is_build_folder(path) && !disposables.is_compiled(path));
    let is_work = |path: &PathBuf| {
        let is_the_agents_own = project_settings().any(|settings| path.ends_with(settings));
        let is_as_provided = provisions.is_untouched(top, path);
        !is_in_a_store(path) && !is_the_agents_own && !is_as_provided && disposables.dependencies_around(path).is_none()
    };
    Ok(strays.untracked.iter().chain(&strays.ignored).any(is_work))
}
