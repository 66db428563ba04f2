//! Clears a worker's worktree away, once that loses nothing.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use forge_host::process::Variables;
use forge_model::action::Refusal;
use forge_model::ids::CommitId;
use forge_model::run::Run;

use super::listing::{Branches, is_an_agents_settings};
use crate::git::Git;
use crate::journal::unusable;
use crate::trees::{Disposables, Tree, WorkerTree, is_large, submodules};
use crate::work::{files_at, has_unpushed, is_in_a_store, perhaps_by_hand};

/// One with no commit stays this long, since its agent may be about to start, or be resumed by hand.
const UNUSED_LIFE: Duration = Duration::from_hours(24);

/// A worktree in which all the work is merged.
#[derive(Debug)]
pub struct Spent<'a> {
    tree: &'a WorkerTree,
    pub last_commit: CommitId,
    /// Files that are no reason for it to stay, but that someone may have written.
    leftovers: Vec<PathBuf>,
}

impl WorkerTree {
    pub async fn is_untouched(&self, variables: &Variables) -> bool {
        let tree = self.tree(variables);
        tree.git.commit_of("HEAD").await.as_ref() == Some(&self.start) && matches!(leftovers(&tree).await, Ok(Some(_)))
    }

    /// `None` while it has work that is not merged.
    pub async fn if_spent(&self, variables: &Variables, runs: &[Run]) -> Result<Option<Spent<'_>>, Refusal> {
        let tree = self.tree(variables);
        let Some(head) = tree.git.commit_of("HEAD").await else { return Ok(None) };
        if head == self.start && self.age().is_none_or(|age| age < UNUSED_LIFE) {
            return Ok(None);
        }
        let branches = Branches::of(variables, &self.checkout).await?;
        let current = tree.git.branch().await.unwrap_or_else(|_| self.branch.clone());
        let own = branches.head(&self.branch).map(|own| (&own.name, &own.tip));
        for (branch, commit) in [(&current, &head)].into_iter().chain(own) {
            if !branches.is_merged(branch, commit, runs).await? {
                return Ok(None);
            }
        }
        let last_commit = own.map_or(head.clone(), |(_, tip)| tip.clone());
        Ok(leftovers(&tree).await?.map(|leftovers| Spent { tree: self, last_commit, leftovers }))
    }
}

impl Spent<'_> {
    /// It gives the folder that the leftovers were moved to, if there were any.
    pub async fn clear_away(&self, variables: &Variables) -> Result<Option<PathBuf>, Refusal> {
        let top = &self.tree.top;
        let kept = top.with_added_extension(format!("{:.8}.kept", self.last_commit));
        for path in &self.leftovers {
            let place = kept.join(path);
            let moved =
                fs::create_dir_all(place.parent().unwrap_or(&kept)).and_then(|()| fs::rename(top.join(path), &place));
            moved.map_err(|error| unusable(&place, &error))?;
        }
        self.tree.remove(variables).await?;
        Ok(kept.exists().then_some(kept))
    }
}

/// `None` if it has work that is in no commit, or is locked.
async fn leftovers(tree: &Tree) -> Result<Option<Vec<PathBuf>>, Refusal> {
    let git = &tree.git;
    let top = &git.folder;
    let edited = git.edited(Some("HEAD")).await?;
    let staged = git.differing(&["--cached", "HEAD"]).await?;
    if !edited.iter().chain(&staged).all(|path| is_in_a_store(path))
        || git.own_file("locked").await?.exists()
        || has_unwatched_files(git).await?
        || has_left_a_commit_behind(git).await?
        || has_work_in_a_submodule(git).await?
    {
        return Ok(None);
    }
    let provisions = tree.provisions();
    let tracked = git.paths(&["ls-files", "-z"]).await?;
    let mut disposables = Disposables::new(top, tracked.iter());
    let strays = git.strays().await?;
    let mut leftovers = edited;
    for path in strays.untracked.iter().chain(&strays.ignored) {
        let is_ignored = strays.ignored.contains(path);
        if disposables.dependencies_around(path).is_some() || provisions.is_untouched(top, path) {
            continue;
        } else if is_ignored && disposables.is_build_folder(path) && is_large(&top.join(path)) {
            leftovers.extend(perhaps_by_hand(top, path));
        } else if (is_ignored && (disposables.is_build_folder(path) || disposables.is_compiled(path)))
            || is_in_a_store(path)
            || is_an_agents_settings(path)
        {
            leftovers.extend(files_at(top, path));
        } else {
            return Ok(None);
        }
    }
    let is_there = |path: &Path| fs::symlink_metadata(top.join(path)).is_ok();
    leftovers.retain(|path| is_there(path) && !disposables.is_compiled(path) && !provisions.is_untouched(top, path));
    Ok(Some(leftovers))
}

/// Those for which git has been told not to look for edits. A sparse checkout marks files too, but lacks them.
async fn has_unwatched_files(git: &Git) -> Result<bool, Refusal> {
    let listed = git.paths(&["ls-files", "-v", "-z"]).await?;
    let mut unwatched =
        listed.iter().filter_map(|line| line.to_str()?.split_once(' ')).filter(|(mark, _)| *mark != "H");
    Ok(unwatched.any(|(_, path)| git.folder.join(path).exists()))
}

/// One that was made on a detached HEAD is in no log but this worktree's own.
async fn has_left_a_commit_behind(git: &Git) -> Result<bool, Refusal> {
    for entry in git.lines(&["log", "--walk-reflogs", "--no-show-signature", "--format=%gs", "HEAD"]).await? {
        let from = entry.strip_prefix("checkout: moving from ").and_then(|rest| rest.split(' ').next());
        let detached = from.filter(|name| name.len() >= 40 && name.chars().all(|c| c.is_ascii_hexdigit()));
        if let Some(commit) = detached
            && git.ask(&["for-each-ref", "--count=1", "--contains", commit]).await?.is_empty()
        {
            return Ok(true);
        }
    }
    Ok(false)
}

async fn has_work_in_a_submodule(git: &Git) -> Result<bool, Refusal> {
    for (path, _) in submodules::listed(git).await? {
        let inner = git.in_folder(&path);
        let is_filled = inner.folder.join(".git").exists();
        if is_filled && (has_unpushed(&inner, None).await? || !inner.ask(&["status", "--porcelain"]).await?.is_empty())
        {
            return Ok(true);
        }
    }
    Ok(false)
}
