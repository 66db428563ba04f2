//! The trees that a workspace's checks run in. They hold nobody's work, and are reused so that little is built twice.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use forge_host::descendants::end_marked;
use forge_host::files::{self, Lock};
use forge_model::action::Refusal;
use forge_model::ids::CommitId;
use tokio::time::sleep;

use super::provisions::Existing;
use super::submodules;
use super::tree::{Tree, remove_all};
use crate::executor::Executor;
use crate::git::Git;
use crate::job::{Job, Observer};
use crate::journal::unusable;
use crate::step::GLANCE;

/// The first is the landing queue's. The others are made only when several checks run at once.
const MOST_TREES: usize = 4;
/// All that runs in one has its path in this variable, so the next to take it can end what a killed loop left.
const TREE_VARIABLE: &str = "FORGE_CHECK_TREE";
/// A workspace's trees are removed when none has been used for this long.
const IDLE_LIFE: Duration = Duration::from_hours(14 * 24);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Attempt,
    Landing,
}

/// One workspace's trees.
pub(crate) struct Pool {
    folder: PathBuf,
    checkout: Git,
}

/// A tree that only its holder uses.
pub(crate) struct CheckTree {
    pub tree: Tree,
    checkout: Git,
    /// Where its local files come from.
    sources: Vec<Git>,
    /// The run's own tree, which may have a submodule that the user's checkout lacks.
    worktree: Git,
    _lock: Lock,
}

impl Pool {
    fn lock(&self, name: impl std::fmt::Display) -> Result<Option<Lock>, Refusal> {
        let file = self.folder.join(format!("{name}.lock"));
        files::create_private_folder(&self.folder)
            .and_then(|()| Lock::if_free(&file))
            .map_err(|error| unusable(&file, &error))
    }

    fn tree(&self, number: usize, prefix: &Path) -> Tree {
        let top = self.folder.join(number.to_string());
        let variables = self.checkout.variables.with(TREE_VARIABLE, &top.to_string_lossy());
        Tree { folder: top.join(prefix).components().collect(), git: Git::at(&variables, top) }
    }

    async fn take(&self, purpose: Purpose) -> Result<(usize, Lock), Refusal> {
        // A landing holds this while it waits for its tree, so that no attempt's check gets in before it.
        let mut right_of_way = None;
        loop {
            right_of_way = right_of_way.or(self.lock("waiting")?);
            let first = usize::from(right_of_way.is_none());
            let end = if purpose == Purpose::Landing { 1 } else { MOST_TREES };
            for number in first..end {
                if let Some(lock) = self.lock(number)? {
                    return Ok((number, lock));
                }
            }
            right_of_way.take_if(|_| purpose == Purpose::Attempt);
            sleep(GLANCE).await;
        }
    }

    /// Removes this workspace's trees but the queue's, and the trees of other workspaces that have long been idle.
    pub async fn remove_spares(&self) -> Result<(), Refusal> {
        for number in (1..MOST_TREES).filter(|number| self.folder.join(number.to_string()).exists()) {
            if let Some(_lock) = self.lock(number)? {
                self.tree(number, Path::new("")).remove(&self.checkout).await?;
            }
        }
        let is_idle = |pool: &PathBuf| {
            // Each use replaces a file in the folder.
            let idle_for = pool.metadata().and_then(|facts| facts.modified()).ok().and_then(|at| at.elapsed().ok());
            idle_for > Some(IDLE_LIFE)
        };
        let pools = self.folder.parent().into_iter().flat_map(fs::read_dir).flatten().flatten();
        for folder in pools.map(|entry| entry.path()).filter(is_idle) {
            let other = Self { folder, checkout: self.checkout.clone() };
            if let Some(_lock) = other.lock(0)? {
                other.forget_in_git().await;
                remove_all(&other.folder)?;
            }
        }
        Ok(())
    }

    /// Its repository may have gone, and git prunes a worktree that it still lists by itself.
    async fn forget_in_git(&self) {
        for tree in (0..MOST_TREES).map(|number| self.tree(number, Path::new(""))).filter(Tree::exists) {
            if let Ok(repository) = tree.git.repository().await {
                let _ = tree.remove(&tree.git.in_folder(repository)).await;
            }
        }
    }
}

impl CheckTree {
    /// Afterwards it has exactly this commit, the user's local files, dependencies and build output.
    pub async fn switch_to(&self, commit: &CommitId) -> Result<(), Refusal> {
        let tree = &self.tree;
        if !tree.exists() || tree.git.commit_of("HEAD").await.is_none() {
            tree.remove(&self.checkout).await?;
            tree.make(&self.checkout, &["--detach", commit.as_str()]).await?;
        }
        tree.unlock(&["index", "HEAD"]).await?;
        tree.git.without_hooks().ask(&["checkout", "--quiet", "--force", "--detach", commit.as_str()]).await?;
        self.furnish().await
    }

    /// For after its index has changed.
    pub async fn furnish(&self) -> Result<(), Refusal> {
        let tree = &self.tree;
        self.sweep().await?;
        fs::create_dir_all(&tree.folder).map_err(|error| unusable(&tree.folder, &error))?;
        tree.copy_local_files(&self.sources, Existing::Replace).await?;
        submodules::reset_all(&tree.git, &[&self.sources[..], std::slice::from_ref(&self.worktree)].concat()).await
    }
}

impl<J: Job, O: Observer> Executor<J, O> {
    pub(crate) fn check_trees(&self) -> Pool {
        let workspace = &self.run.spec.workspace_folder;
        let name = Path::new(workspace).file_name().unwrap_or_default().to_string_lossy();
        let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let folder =
            self.machine.checks_folder.join(format!("{name:.60}-{:08x}", crc32fast::hash(workspace.as_bytes())));
        Pool { folder, checkout: Git::at(&self.marked_variables(), workspace) }
    }

    /// It waits until one is free.
    pub(crate) async fn take_check_tree(&self, purpose: Purpose) -> Result<CheckTree, Refusal> {
        let pool = self.check_trees();
        let (number, lock) = pool.take(purpose).await?;
        let mut tree = pool.tree(number, &pool.checkout.prefix().await?);
        tree.git = tree.git.with_hooks_of(&pool.checkout).await?;
        end_marked(TREE_VARIABLE, &tree.git.folder.to_string_lossy()).await;
        Ok(CheckTree {
            checkout: Git::at(&tree.git.variables, &pool.checkout.folder),
            tree,
            sources: self.sources().await?,
            worktree: self.worktree().await?.git,
            _lock: lock,
        })
    }
}
