//! The worktrees that FORGE makes: one for each run and each worker, and a few for checks. None is ever the user's own checkout.

mod disposable;
mod notes;
mod parcels;
mod pool;
mod provisions;
mod reads;
mod setup;
pub(crate) mod submodules;
mod sweeping;
mod tree;
mod workers;

use std::fs;
use std::path::Path;

use forge_model::action::Refusal;

pub(crate) use disposable::{Disposables, is_large};
pub(crate) use pool::{CheckTree, Purpose};
pub(crate) use provisions::{Existing, Provisions};
pub(crate) use setup::fingerprint;
pub use setup::usual_setup;
pub use tree::check_room;
pub(crate) use tree::{Tree, remove_all};
pub use workers::WorkerTree;

use crate::executor::Executor;
use crate::git::Git;
use crate::job::{Job, Observer};
use crate::journal::unusable;
use crate::step::Step;

impl<J: Job, O: Observer> Executor<J, O> {
    /// The run's own tree, which may not have been made yet.
    pub(crate) async fn worktree(&self) -> Result<Tree, Refusal> {
        let git =
            Git::at(&self.marked_variables(), &self.workplace()?.worktree).with_hooks_of(&self.checkout()).await?;
        // A hook can run whatever is in the tree.
        let git = if self.is_away() { git.without_hooks() } else { git };
        Ok(Tree { folder: git.folder.join(self.checkout().prefix().await?).components().collect(), git })
    }

    /// The tops of the user's checkouts that a tree takes local files from, the one that the run was started in first.
    pub(crate) async fn sources(&self) -> Result<Vec<Git>, Refusal> {
        let started_in = self.run.spec.checkout.iter().filter(|folder| Path::new(folder).exists());
        let mut sources: Vec<Git> = started_in.map(|folder| Git::at(&self.machine.variables, folder)).collect();
        sources.push(self.checkout().top().await?);
        Ok(sources)
    }

    /// Makes the run's own tree unless it is there. A branch that exists is kept, so a later run finds the work.
    pub(crate) async fn enter_worktree(&self) -> Result<Tree, Refusal> {
        let tree = self.worktree().await?;
        let branch = &self.workplace()?.branch;
        if !tree.exists() {
            let checkout = Git::at(&self.marked_variables(), &self.run.spec.workspace_folder);
            if checkout.has_branch(branch).await {
                tree.make(&checkout, &[branch]).await?;
            } else {
                tree.make(&checkout, &["--no-track", "-b", branch, &self.base_reference()]).await?;
                let start = tree.git.commit_of("HEAD").await;
                tree.note(|notes| notes.start = start)?;
            }
        }
        tree.unlock(&["index", "HEAD", &format!("refs/heads/{branch}")]).await?;
        fs::create_dir_all(&tree.folder).map_err(|error| unusable(&tree.folder, &error))?;
        let sources = self.sources().await?;
        tree.copy_local_files(&sources, Existing::Keep).await?;
        submodules::add_missing(&tree.git, &sources).await?;
        Ok(tree)
    }

    /// Makes the run's own tree ready for an attempt, and gives the files that have conflicts.
    pub(crate) async fn prepare_worktree(&mut self) -> Step<Vec<String>> {
        if self.run.lands_by_pull_request() && (self.run.attempts.is_empty() || self.run.inner.is_behind) {
            self.fetch_base().await?;
        }
        let tree = self.enter_worktree().await?;
        if self.run.inner.is_behind {
            self.catch_up(&tree).await?;
        }
        self.set_up_worktree(&tree).await?;
        Ok(tree.git.conflicts().await?)
    }
}
