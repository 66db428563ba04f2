//! Moves a tree's files between machines as they are, committed or not: as one commit, in a git bundle.

use std::fs;
use std::path::{Path, PathBuf};

use forge_model::action::Refusal;
use forge_model::ids::CommitId;
use forge_model::refuse;

use super::disposable::Disposables;
use super::tree::{Tree, remove_all};
use crate::git::Git;
use crate::journal::unusable;

impl Tree {
    /// Git with a copy of the tree's index, so that what an agent has staged, or a merge's conflicts, stay as they are.
    async fn with_a_spare_index(&self) -> Result<(Git, PathBuf), Refusal> {
        let spare = self.git.own_file("index.spare").await?;
        remove_all(&spare.with_extension("spare.lock"))?;
        fs::copy(self.git.own_file("index").await?, &spare).map_err(|error| unusable(&spare, &error))?;
        let mut git = self.git.without_hooks();
        git.variables = git.variables.with("GIT_INDEX_FILE", &spare.to_string_lossy());
        Ok((git, spare))
    }

    /// What git ignores, dependencies and the user's local files stay on their machine.
    async fn stage_all(&self, git: &Git) -> Result<(), Refusal> {
        let tracked = self.git.paths(&["ls-files", "-z"]).await?;
        let mut disposables = Disposables::new(&self.git.folder, tracked.iter());
        let provisions = self.provisions();
        let mut new = self.git.strays().await?.untracked;
        new.retain(|path| {
            let is_provided = provisions.is_a_copy(path) || provisions.is_untouched(&self.git.folder, path);
            let is_a_repository = self.git.folder.join(path).join(".git").exists();
            !is_provided && !is_a_repository && disposables.dependencies_around(path).is_none()
        });
        git.ask(&["add", "--update"]).await?;
        git.for_each(&["update-index", "--add", "--replace"], &new).await
    }

    /// A commit on top of what is checked out. No branch has it.
    pub(crate) async fn pack_files(&self) -> Result<CommitId, Refusal> {
        let (git, spare) = self.with_a_spare_index().await?;
        self.stage_all(&git).await?;
        let files = git.ask(&["write-tree"]).await?;
        remove_all(&spare)?;
        let words = ["commit-tree", "--no-gpg-sign", "-m", "A worktree's files", "-p", "HEAD", &files];
        Ok(git.as_someone().await.ask(&words).await?.into())
    }

    /// Makes the tree's files those of a commit, and leaves its branch and its index alone.
    pub(crate) async fn unpack_files(&self, commit: &CommitId) -> Result<(), Refusal> {
        let (git, spare) = self.with_a_spare_index().await?;
        self.stage_all(&git).await?;
        git.ask(&["read-tree", "--reset", "-u", commit.as_str()]).await?;
        remove_all(&spare)
    }
}

impl Git {
    /// It leaves out what the other machine is `known` to have.
    pub(crate) async fn write_bundle(&self, file: &Path, commit: &CommitId, known: &[CommitId]) -> Result<(), Refusal> {
        // A bundle holds only what has a name.
        let name = format!("refs/forge/parcels/{commit}");
        let git = self.without_hooks();
        git.ask(&["update-ref", &name, commit.as_str()]).await?;
        let file = file.to_string_lossy();
        let mut words = vec!["bundle", "create", "--quiet", &file, "--ignore-missing", &name, "--not"];
        words.extend(known.iter().filter(|other| is_a_hash(other) && *other != commit).map(CommitId::as_str));
        let written = git.ask(&words).await;
        git.ask(&["update-ref", "-d", &name]).await?;
        written.map(drop)
    }

    /// Takes in one commit, and moves no branch. Git checks out no path that is in `.git` or outside its tree.
    pub(crate) async fn read_bundle(&self, file: &Path, commit: &CommitId) -> Result<(), Refusal> {
        if !is_a_hash(commit) {
            refuse!("The other machine has named no commit");
        }
        self.without_hooks().ask(&["bundle", "unbundle", &file.to_string_lossy()]).await?;
        self.tree_of(commit).await.map(drop)
    }
}

/// It comes from another machine, and becomes an argument.
fn is_a_hash(commit: &CommitId) -> bool {
    [40, 64].contains(&commit.as_str().len()) && commit.as_str().chars().all(|c| c.is_ascii_hexdigit())
}
