//! Tells whether commits have reached a base in any form: as they are, rebased, squashed or landed by a run.

use forge_host::files;
use forge_model::action::Refusal;
use forge_model::ids::CommitId;
use forge_model::run::Run;

use super::listing::{ALL_BUT_THE_TASKS, Branches};
use crate::git::Git;

impl Branches {
    /// Whether all of a branch's work up to this commit is on one of its bases.
    pub async fn is_merged(&self, branch: &str, commit: &CommitId, runs: &[Run]) -> Result<bool, Refusal> {
        let bases = self.base_tips(branch);
        let bases: Vec<&str> = bases.iter().map(CommitId::as_str).collect();
        if self.git.commit_of(commit.as_str()).await.is_none() {
            return Ok(false);
        }
        if !self.git.has_more_than(&[commit.as_str()], &bases).await? {
            return Ok(true);
        }
        for run in runs.iter().filter(|run| run.inner.has_landed) {
            let Some(source) = run.spec.source.as_ref().filter(|source| source.branch == branch) else { continue };
            if self.has(&source.commit, commit).await {
                return Ok(true);
            }
        }
        // The trials make objects, which must not litter the user's repository.
        let scratch = tempfile::tempdir().map_err(Refusal::new)?;
        let objects = self.git.own_file("objects").await?;
        let variables = self.git.variables.with("GIT_OBJECT_DIRECTORY", &scratch.path().to_string_lossy());
        let variables = variables.with("GIT_ALTERNATE_OBJECT_DIRECTORIES", &objects.to_string_lossy());
        let git = Git::at(&variables, &self.git.folder).as_someone().await;
        for base in bases {
            if adds_nothing(&git, base, commit.as_str()).await? || is_copied(&git, base, commit.as_str()).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Whether merging it would change no file. A git older than 2.38 cannot say.
async fn adds_nothing(git: &Git, base: &str, commit: &str) -> Result<bool, Refusal> {
    let merged = files::decode(git.try_to(&["merge-tree", "--write-tree", base, commit]).await?.stdout);
    let Some(files) = merged.lines().next() else { return Ok(false) };
    let words = [&["diff", "--quiet", "--no-ext-diff", base, files][..], &ALL_BUT_THE_TASKS].concat();
    Ok(git.try_to(&words).await?.status.success())
}

/// Whether the base has had the same change, commit by commit or all in one, whatever has become of it since.
async fn is_copied(git: &Git, base: &str, commit: &str) -> Result<bool, Refusal> {
    let Ok(start) = git.ask(&["merge-base", base, commit]).await else { return Ok(false) };
    let files = format!("{commit}^{{tree}}");
    let squashed = git.ask(&["commit-tree", "--no-gpg-sign", "-m", "Squashed", "-p", &start, &files]).await?;
    for own in [commit, &squashed] {
        if !git.lines(&["cherry", base, own]).await?.iter().any(|line| line.starts_with('+')) {
            return Ok(true);
        }
    }
    Ok(false)
}
