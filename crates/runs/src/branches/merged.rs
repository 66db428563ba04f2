//! Tells whether commits have reached a base in any form: as they are, rebased, squashed or landed by a run.

use std::collections::HashSet;

use forge_host::files;
use forge_model::action::Refusal;
use forge_model::ids::CommitId;
use forge_model::run::Run;

use super::listing::{ALL_BUT_THE_TASKS, Branches, MOST_COMMITS};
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
            if is_all_on(&git, base, commit.as_str()).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// What a merge would do to the base.
#[derive(Debug, PartialEq)]
enum Effect {
    Nothing,
    /// It would give this tree.
    Changes(String),
    Conflicts,
}

async fn is_all_on(git: &Git, base: &str, commit: &str) -> Result<bool, Refusal> {
    let Ok(fork) = git.ask(&["merge-base", base, commit]).await else { return Ok(false) };
    // A merge commit can have changes of its own, and is never copied.
    let merges = git.ask(&["rev-list", "--merges", "--max-count=1", commit, "--not", base]).await?;
    if merges.is_empty() && is_copied(git, base, commit).await? {
        return Ok(true);
    }
    let adds_nothing = effect_of_merging(git, base, commit).await? == Effect::Nothing;
    let was_squashed = is_copied(git, base, &with_files_of(git, commit, &fork).await?).await?;
    if !adds_nothing && !was_squashed {
        return Ok(false);
    }
    // Seen from the fork, a commit that undoes what was squashed earlier is no change at all.
    for step in steps_between(git, &fork, commit).await? {
        match effect_of_the_rest(git, base, &step, commit).await? {
            Effect::Changes(_) => return Ok(false),
            Effect::Conflicts if !was_squashed => return Ok(false),
            Effect::Conflicts | Effect::Nothing => {}
        }
    }
    Ok(true)
}

/// If the base has an earlier part of a branch in another form, a commit on the base with only the rest.
pub(crate) async fn the_rest_on(git: &Git, base: &str, commit: &str) -> Result<Option<String>, Refusal> {
    let Ok(fork) = git.ask(&["merge-base", base, commit]).await else { return Ok(None) };
    for step in steps_between(git, &fork, commit).await? {
        if effect_of_merging(git, base, &step).await? == Effect::Nothing {
            let Effect::Changes(tree) = effect_of_the_rest(git, base, &step, commit).await? else { break };
            return with_files_of(git, &tree, base).await.map(Some);
        }
    }
    Ok(None)
}

/// The latest first, and without either end.
async fn steps_between(git: &Git, fork: &str, commit: &str) -> Result<Vec<String>, Refusal> {
    git.lines(&["rev-list", "--topo-order", "--ancestry-path", "--skip=1", MOST_COMMITS, &format!("{fork}..{commit}")])
        .await
}

/// A new commit.
async fn with_files_of(git: &Git, source: &str, parent: &str) -> Result<String, Refusal> {
    git.ask(&["commit-tree", "--no-gpg-sign", "-m", "The rest", "-p", parent, &format!("{source}^{{tree}}")]).await
}

/// A git older than 2.38 cannot say, which counts as a conflict.
async fn effect_of_merging(git: &Git, base: &str, commit: &str) -> Result<Effect, Refusal> {
    let merged = git.try_to(&["merge-tree", "--write-tree", base, commit]).await?;
    let said = files::decode(merged.stdout);
    let Some(tree) = said.lines().next() else { return Ok(Effect::Conflicts) };
    let words = [&["diff", "--quiet", "--no-ext-diff", base, tree][..], &ALL_BUT_THE_TASKS].concat();
    Ok(match (git.try_to(&words).await?.status.success(), merged.status.success()) {
        (true, _) => Effect::Nothing,
        (false, true) => Effect::Changes(tree.into()),
        (false, false) => Effect::Conflicts,
    })
}

/// Of merging only what has changed from `step` to `commit`.
async fn effect_of_the_rest(git: &Git, base: &str, step: &str, commit: &str) -> Result<Effect, Refusal> {
    effect_of_merging(git, &with_files_of(git, base, step).await?, commit).await
}

/// Whether the base has had the same change as each of these commits, whatever has become of it since.
async fn is_copied(git: &Git, base: &str, commit: &str) -> Result<bool, Refusal> {
    let own = git.lines(&["cherry", base, commit]).await?;
    let own: Option<Vec<&str>> = own.iter().map(|line| line.strip_prefix("- ")).collect();
    let Some(own) = own else { return Ok(false) };
    // Git's comparison ignores white space, which has a meaning in Python and YAML.
    let mut copies = HashSet::new();
    for copy in git.lines(&["cherry", commit, base]).await?.iter().filter_map(|line| line.strip_prefix("- ")) {
        copies.insert(changed_lines(git, copy).await?);
    }
    for one in own {
        if !copies.contains(&changed_lines(git, one).await?) {
            return Ok(false);
        }
    }
    Ok(true)
}

async fn changed_lines(git: &Git, commit: &str) -> Result<Vec<Vec<u8>>, Refusal> {
    let patch = git.bytes(&["diff-tree", "--patch", "--unified=0", commit], &[]).await?;
    let is_changed = |line: &&[u8]| line.starts_with(b"+") || line.starts_with(b"-");
    Ok(patch.split(|&byte| byte == b'\n').filter(is_changed).map(Vec::from).collect())
}
