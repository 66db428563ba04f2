//! The base branch, and the checkout that has it. All that FORGE ever does there is a fast-forward.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use forge_host::files::Lock;
use forge_model::action::Refusal;
use forge_model::format::{shorten, some_of};
use forge_model::ids::CommitId;
use forge_model::refuse;

use crate::checking::names;
use crate::git::{Git, Worktree, all_it_said};

/// Git's files that show an operation to be half done.
const OPERATIONS: [(&str, &str); 5] = [
    ("MERGE_HEAD", "a merge"),
    ("CHERRY_PICK_HEAD", "a cherry-pick"),
    ("REVERT_HEAD", "a revert"),
    ("rebase-merge", "a rebase"),
    ("rebase-apply", "a rebase"),
];
const FAST_FORWARD: [&str; 7] = [
    "merge",
    "--quiet",
    "--ff-only",
    "--no-squash",
    "--no-autostash",
    "--no-overwrite-ignore",
    "--no-verify-signatures",
];
/// An ordinary git command holds the index for less than this.
const BRIEF_LOCK: Duration = Duration::from_secs(2);

pub(crate) struct Base {
    repository: Git,
    branch: String,
}

impl Base {
    pub fn new(repository: Git, branch: String) -> Self {
        Self { repository, branch }
    }

    fn reference(&self) -> String {
        format!("refs/heads/{}", self.branch)
    }

    pub async fn tip(&self) -> Result<CommitId, Refusal> {
        let tip = self.repository.tip_of(&self.branch).await;
        tip.map_or_else(|| refuse!("The branch {} has gone, so there is nothing to merge into", self.branch), Ok)
    }

    pub async fn has(&self, commit: &CommitId) -> Result<bool, Refusal> {
        self.repository.is_ancestor(commit, &self.tip().await?).await
    }

    /// The worktree that has the branch checked out, or is rebasing it.
    async fn checkout(&self) -> Result<Option<Git>, Refusal> {
        for Worktree { folder, branch } in self.repository.worktrees().await? {
            let git = self.repository.in_folder(folder);
            let has_it = match branch {
                Some(branch) => branch == self.branch,
                None => self.is_rebased_in(&git).await,
            };
            if has_it && git.folder.join(".git").exists() {
                return Ok(Some(git));
            }
        }
        // A submodule's own checkout is listed by its git folder.
        let is_here = self.repository.branch().await.is_ok_and(|branch| branch == self.branch);
        Ok(if is_here { Some(self.repository.top().await?) } else { None })
    }

    async fn is_rebased_in(&self, git: &Git) -> bool {
        let Ok(own_folder) = git.own_file("").await else { return false };
        let names_it =
            |file| fs::read_to_string(own_folder.join(file)).is_ok_and(|text| text.trim() == self.reference());
        names_it("rebase-merge/head-name") || names_it("rebase-apply/head-name")
    }

    /// What in its checkout is in the way of the change from one commit to another, as a sentence.
    pub async fn obstacle(&self, from: &CommitId, to: &CommitId) -> Result<Option<String>, Refusal> {
        let Some(git) = self.checkout().await? else { return Ok(None) };
        let folder = git.folder.display();
        let own_folder = git.own_file("").await?;
        if let Some((_, operation)) = OPERATIONS.iter().find(|(file, _)| own_folder.join(file).exists()) {
            return Ok(Some(format!("{folder} is in the middle of {operation}. It lands when that is finished")));
        }
        if !git.ask(&["ls-files", "--unmerged"]).await?.is_empty() {
            return Ok(Some(format!("{folder} has conflicts. It lands when they are resolved")));
        }
        let lock = own_folder.join("index.lock");
        if lock
            .metadata()
            .and_then(|facts| facts.modified())
            .is_ok_and(|at| at.elapsed().is_ok_and(|age| age > BRIEF_LOCK))
        {
            return Ok(Some(format!("Another git command holds {}. It lands when that has gone", lock.display())));
        }
        let in_the_way = in_the_way(&git, from, to).await?;
        Ok((!in_the_way.is_empty()).then(|| {
            let files = some_of(&names(&in_the_way));
            format!(
                "It would overwrite what is not committed in {folder}: {files}. It lands when you commit or move that"
            )
        }))
    }

    /// It changes nothing unless the branch is still at `from`.
    pub async fn fast_forward(&self, from: &CommitId, to: &CommitId, lock: &Lock) -> Result<(), Refusal> {
        let output = match self.checkout().await? {
            // Moving the branch alone would leave the checkout's files behind, and its next commit would undo the merge.
            Some(git) => git.try_holding(lock, &[&FAST_FORWARD[..], &[to.as_str()]].concat()).await?,
            None => {
                let words = ["update-ref", "-m", "Land a run", &self.reference(), to.as_str(), from.as_str()];
                self.repository.try_holding(lock, &words).await?
            }
        };
        if !output.status.success() {
            refuse!("{} could not be moved forward: {}", self.branch, shorten(&all_it_said(output), 600));
        }
        Ok(())
    }

    /// Fast-forwards the checkout's submodules as a merge has moved them, or its next commit would move them back.
    /// `source` has their commits. It gives those that it had to leave.
    pub async fn bring_submodules(&self, merge: &CommitId, source: &Git) -> Result<Vec<PathBuf>, Refusal> {
        let Some(git) = self.checkout().await?.filter(|git| git.folder.join(".gitmodules").exists()) else {
            return Ok(Vec::new());
        };
        let before = git.entries(&format!("{merge}^")).await?;
        let after = git.entries(merge.as_str()).await?;
        let mut behind = Vec::new();
        for (path, entry) in after.into_iter().filter(|(_, entry)| entry.size.is_none()) {
            let submodule = git.in_folder(&path);
            let old = before.get(&path).map(|old| old.id.as_str());
            if old == Some(&entry.id) || !submodule.folder.join(".git").exists() {
                continue;
            }
            let head = async || submodule.ask(&["rev-parse", "HEAD"]).await.ok();
            if head().await.as_deref() == old {
                let from = source.folder.join(&path);
                submodule.try_to(&["fetch", "--quiet", "--", &from.to_string_lossy(), &entry.id]).await?;
                submodule.try_to(&[&FAST_FORWARD[..], &[&entry.id]].concat()).await?;
            }
            if head().await != Some(entry.id) {
                behind.push(path);
            }
        }
        Ok(behind)
    }
}

/// The user's own files that the change would write over. Git does not always spare those that it ignores.
async fn in_the_way(git: &Git, from: &CommitId, to: &CommitId) -> Result<Vec<PathBuf>, Refusal> {
    let incoming = git.differing(&[from.as_str(), to.as_str()]).await?;
    let mut edited = git.differing(&["--ignore-submodules=all"]).await?;
    // What is staged just as it is to be does no harm.
    let unlike_the_change = git.differing(&["--cached", to.as_str()]).await?;
    let staged = git.differing(&["--cached"]).await?;
    edited.extend(staged.into_iter().filter(|path| unlike_the_change.contains(path)));

    let tracked: HashSet<PathBuf> = git.paths(&["ls-files", "-z"]).await?.into_iter().collect();
    let is_a_stray_file = |path: &Path| {
        !tracked.contains(path) && fs::symlink_metadata(git.folder.join(path)).is_ok_and(|facts| !facts.is_dir())
    };
    let holds_strays = |path: &Path| {
        let inside = walkdir::WalkDir::new(git.folder.join(path)).min_depth(1).follow_root_links(false).into_iter();
        let mut inside =
            inside.flatten().filter_map(|entry| Some(entry.path().strip_prefix(&git.folder).ok()?.to_owned()));
        !tracked.contains(path) && inside.any(|inner| is_a_stray_file(&inner))
    };
    let written: HashSet<PathBuf> =
        git.differing(&["--diff-filter=d", from.as_str(), to.as_str()]).await?.into_iter().collect();
    let is_in_the_way = |path: &PathBuf| {
        edited.contains(path)
            || (written.contains(path) && (path.ancestors().any(is_a_stray_file) || holds_strays(path)))
    };
    Ok(incoming.into_iter().filter(is_in_the_way).collect())
}
