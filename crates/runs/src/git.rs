//! A run's worktree and branch. Nothing here forces, resets or deletes work that has not been merged.

use std::path::{Path, PathBuf};
use std::time::Duration;

use forge_host::files::{self, Lock, MIB};
use forge_host::process::{self, Limits, Output, Variables};
use forge_model::action::Refusal;
use forge_model::format::{list, shorten};
use forge_model::refuse;
use forge_model::run::{Changes, Workplace};

use crate::journal::unusable;

/// Hooks run in some of these commands.
const LIMITS: Limits = Limits { deadline: Duration::from_mins(10), output_bytes: 256 * MIB };
/// The main checkout's task store changes all through a run, so a branch must leave its own copy alone.
const STORES: [&str; 2] = [".beads", ".ringmaster"];
const NOT_STORES: [&str; 3] = [":/", ":!.beads", ":!.ringmaster"];
const PATCH_LENGTH: usize = 200_000;

/// Git in one folder.
#[derive(Debug, Clone)]
pub struct Git {
    variables: Variables,
    pub folder: PathBuf,
}

#[derive(Debug)]
pub enum NotMerged {
    Conflict(Vec<String>),
    Other(Refusal),
}

impl From<Refusal> for NotMerged {
    fn from(refusal: Refusal) -> Self {
        Self::Other(refusal)
    }
}

/// The first few, for a sentence.
pub fn some_of(files: &[String]) -> String {
    let more = (files.len() > 5).then(|| format!("{} more", files.len() - 5));
    list(&files.iter().take(5).cloned().chain(more).collect::<Vec<_>>(), "and")
}

fn all_it_said(output: Output) -> String {
    shorten((output.stderr + &files::decode(output.stdout)).trim(), 2_000)
}

impl Git {
    pub fn at(variables: &Variables, folder: impl Into<PathBuf>) -> Self {
        Self { variables: variables.clone(), folder: folder.into() }
    }

    async fn try_to(&self, words: &[&str]) -> Result<Output, Refusal> {
        let mut git = self.variables.command("git").map_err(Refusal::new)?;
        // A hook that starts FORGE would pass these on.
        git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
        git.env("GIT_OPTIONAL_LOCKS", "0").arg("-C").arg(&self.folder).args(["-c", "core.quotePath=false"]).args(words);
        process::run(&mut git, LIMITS).await.map_err(Refusal::new)
    }

    async fn ask(&self, words: &[&str]) -> Result<String, Refusal> {
        match self.try_to(words).await? {
            output if output.status.success() => Ok(files::decode(output.stdout).trim_end().into()),
            output => refuse!("git {} failed: {}", words[0], all_it_said(output)),
        }
    }

    async fn lines(&self, words: &[&str]) -> Result<Vec<String>, Refusal> {
        Ok(self.ask(words).await?.lines().map(Into::into).collect())
    }

    async fn commit_of(&self, name: &str) -> Option<String> {
        self.ask(&["rev-parse", "--verify", "--quiet", &format!("{name}^{{commit}}")]).await.ok()
    }

    /// For a command that makes a commit, on a machine where git may have been given no name.
    async fn try_as_someone(&self, words: &[&str]) -> Result<Output, Refusal> {
        let stand_in = ["-c", "user.name=FORGE", "-c", "user.email=forge@localhost"];
        let is_named = self.ask(&["var", "GIT_COMMITTER_IDENT"]).await.is_ok();
        self.try_to(&[if is_named { &[][..] } else { &stand_in }, words].concat()).await
    }

    /// One FORGE process at a time changes a repository's branches and worktrees.
    async fn turn(&self) -> Result<Lock, Refusal> {
        let common = self.folder.join(self.ask(&["rev-parse", "--git-common-dir"]).await?);
        Lock::on_folder(&common, LIMITS.deadline).await.map_err(|error| unusable(&common, &error))
    }

    /// The branch that is checked out.
    pub async fn branch(&self) -> Result<String, Refusal> {
        let folder = self.folder.display();
        if !self.try_to(&["rev-parse", "--git-dir"]).await?.status.success() {
            refuse!("{folder} is not in a git repository, and a run works in a worktree; `git init` and commit first");
        }
        let branch = self
            .ask(&["symbolic-ref", "--quiet", "HEAD"])
            .await
            .or_else(|_| refuse!("{folder} is on no branch; check one out"))?;
        if self.commit_of("HEAD").await.is_none() {
            refuse!("{folder} has no commit yet; make one first");
        }
        Ok(branch.trim_start_matches("refs/heads/").into())
    }

    /// Makes the worktree unless it is there, and gives this folder's counterpart in it. A branch that exists is kept.
    pub async fn enter(&self, place: &Workplace, base: &str) -> Result<Self, Refusal> {
        if !Path::new(&place.worktree).join(".git").exists() {
            let _turn = self.turn().await?;
            // It fails unless git still lists a worktree that someone has deleted.
            let _ = self.try_to(&["worktree", "remove", &place.worktree]).await?;
            let from = format!("refs/heads/{base}");
            match self.commit_of(&format!("refs/heads/{}", place.branch)).await {
                Some(_) => self.ask(&["worktree", "add", &place.worktree, &place.branch]).await?,
                None => self.ask(&["worktree", "add", "-b", &place.branch, &place.worktree, &from]).await?,
            };
        }
        let folder = Path::new(&place.worktree).join(self.ask(&["rev-parse", "--show-prefix"]).await?);
        std::fs::create_dir_all(&folder).map_err(|error| unusable(&folder, &error))?;
        Ok(Self::at(&self.variables, folder.components().collect::<PathBuf>()))
    }

    async fn conflicts(&self) -> Result<Vec<String>, Refusal> {
        self.lines(&["diff", "--name-only", "--diff-filter=U"]).await
    }

    /// Merges the base into this worktree, and gives the files whose conflicts are left for the agent.
    pub async fn catch_up(&self, base: &str) -> Result<Vec<String>, Refusal> {
        self.try_as_someone(&["merge", "--no-edit", &format!("refs/heads/{base}")]).await?;
        self.conflicts().await
    }

    /// Commits all that is in this worktree. The inner error is the work's own fault, such as a hook's objection.
    pub async fn commit(&self, place: &Workplace, base: &str, message: &str) -> Result<Result<(), String>, Refusal> {
        if self.branch().await.ok().as_ref() != Some(&place.branch) {
            return Ok(Err(format!("The worktree must be left on the branch {}", place.branch)));
        }
        let complaints = files::decode(self.try_to(&["diff", "--check"]).await?.stdout);
        let markers: Vec<&str> = complaints.lines().filter(|line| line.ends_with("leftover conflict marker")).collect();
        let merging = self.commit_of("MERGE_HEAD").await;
        if merging.is_some() && !markers.is_empty() {
            return Ok(Err(markers.join("\n")));
        }
        let start = match &merging {
            Some(other) => other.clone(),
            None => self.ask(&["merge-base", "HEAD", &format!("refs/heads/{base}")]).await?,
        };
        let leave_stores_out = [&["reset", "--quiet", &start, "--"][..], &STORES].concat();
        self.ask(&["add", "--all", "--", ":/"]).await?;
        self.ask(&leave_stores_out).await?;
        if merging.is_none() && self.try_to(&["diff", "--cached", "--quiet"]).await?.status.success() {
            return Ok(Ok(()));
        }
        let output = self.try_as_someone(&["commit", "--quiet", "--message", message]).await?;
        if !output.status.success() {
            return Ok(Err(all_it_said(output)));
        }
        // A tracker's hook adds its export to each commit.
        self.ask(&leave_stores_out).await?;
        if !self.try_to(&["diff", "--cached", "--quiet"]).await?.status.success() {
            self.try_as_someone(&["commit", "--quiet", "--amend", "--no-edit", "--no-verify", "--allow-empty"]).await?;
        }
        Ok(Ok(()))
    }

    /// `range` is two commits, as `git diff` takes them.
    pub async fn changes(&self, range: &str, tip: &str) -> Result<Changes, Refusal> {
        let Some(commit) = self.commit_of(tip).await else { refuse!("{tip} is no longer in the repository") };
        let summary = self.ask(&["diff", "--shortstat", range, "--"]).await?.trim().into();
        let mut patch = self.ask(&["diff", "--no-color", "--no-ext-diff", range, "--"]).await?;
        let is_cut = patch.len() > PATCH_LENGTH;
        patch.truncate(patch.floor_char_boundary(PATCH_LENGTH));
        Ok(Changes { commit, summary, patch, is_cut })
    }

    /// Merges a branch into this checkout and gives the commit, or leaves all as it was. `seen` is its reviewed tip.
    pub async fn merge(
        &self,
        branch: &str,
        seen: Option<&str>,
        base: &str,
        message: &str,
    ) -> Result<Option<String>, NotMerged> {
        let _turn = self.turn().await?;
        let tip = self.check_mergeable(branch, seen, base).await?;
        if self.try_to(&["merge-base", "--is-ancestor", &tip, "HEAD"]).await?.status.success() {
            return Ok(None);
        }
        let output = self.try_as_someone(&["merge", "--no-ff", "--message", message, &tip]).await?;
        if output.status.success() {
            return Ok(self.commit_of("HEAD").await);
        }
        let conflicts = self.conflicts().await?;
        if self.commit_of("MERGE_HEAD").await.is_some() {
            self.ask(&["merge", "--abort"]).await?;
        }
        Err(match conflicts.is_empty() {
            true => Refusal::new(format_args!("git merge failed: {}", all_it_said(output))).into(),
            false => NotMerged::Conflict(conflicts),
        })
    }

    async fn check_mergeable(&self, branch: &str, seen: Option<&str>, base: &str) -> Result<String, Refusal> {
        let (folder, current) = (self.folder.display(), self.branch().await?);
        let Some(tip) = self.commit_of(&format!("refs/heads/{branch}")).await else {
            refuse!("The branch {branch} has gone")
        };
        if seen.is_some_and(|seen| seen != tip) {
            refuse!("{branch} has changed since you saw it; look at it again");
        }
        if current != base {
            refuse!("{folder} is on {current}; check out {base}, and approve again");
        }
        if self.commit_of("MERGE_HEAD").await.is_some() {
            refuse!("{folder} is in the middle of a merge; finish that, and approve again");
        }
        let status =
            self.lines(&[&["status", "--porcelain", "--untracked-files=no", "--"][..], &NOT_STORES].concat()).await?;
        let dirty: Vec<String> = status.iter().filter_map(|line| line.get(3..)).map(Into::into).collect();
        if !dirty.is_empty() {
            refuse!("{folder} has uncommitted changes to {}; commit or stash them, and approve again", some_of(&dirty));
        }
        Ok(tip)
    }

    /// Removes a merged worktree and its branch. Git refuses if either holds anything more, and that is then given.
    pub async fn tidy(&self, place: &Workplace) -> Result<(), Refusal> {
        let _turn = self.turn().await?;
        if Path::new(&place.worktree).exists() {
            self.ask(&["worktree", "remove", &place.worktree])
                .await
                .or_else(|_| refuse!("{} is kept, since it has files that were not committed", place.worktree))?;
        }
        self.ask(&["branch", "--delete", &place.branch]).await.map(drop)
    }
}
