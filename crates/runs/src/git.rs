//! A run's worktree and branch. Nothing here forces, resets or deletes work that has not been merged.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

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
const STORES: [&str; 2] = [":(top,glob)**/.beads/**", ":(top,glob)**/.ringmaster/**"];
const NOT_STORES: [&str; 3] = [":/", ":(top,glob,exclude)**/.beads/**", ":(top,glob,exclude)**/.ringmaster/**"];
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
        // It is there until the worktree is whole, so no agent has worked in a tree that has it.
        let unfinished = PathBuf::from(format!("{}.unfinished", place.worktree));
        if unfinished.exists() || !Path::new(&place.worktree).join(".git").exists() {
            let _turn = self.turn().await?;
            if unfinished.exists() {
                Self::at(&self.variables, &place.worktree).let_checkout_end().await;
                self.try_to(&["worktree", "remove", "--force", "--force", &place.worktree]).await?;
            }
            // It fails unless git still lists a worktree that someone has deleted.
            self.try_to(&["worktree", "remove", &place.worktree]).await?;
            let marking = files::create_private_folder(unfinished.parent().unwrap_or(&unfinished));
            marking.and_then(|()| files::replace(&unfinished, &[])).map_err(|error| unusable(&unfinished, &error))?;
            let from = format!("refs/heads/{base}");
            let added = match self.has_branch(&place.branch).await {
                true => self.ask(&["worktree", "add", "--quiet", &place.worktree, &place.branch]).await,
                false => self.ask(&["worktree", "add", "--quiet", "-b", &place.branch, &place.worktree, &from]).await,
            };
            std::fs::remove_file(&unfinished).map_err(|error| unusable(&unfinished, &error))?;
            added?;
        }
        let folder = Path::new(&place.worktree).join(self.ask(&["rev-parse", "--show-prefix"]).await?);
        std::fs::create_dir_all(&folder).map_err(|error| unusable(&folder, &error))?;
        Ok(Self::at(&self.variables, folder.components().collect::<PathBuf>()))
    }

    /// The git of a loop that was killed may still be making this worktree, and keeps it locked meanwhile.
    async fn let_checkout_end(&self) {
        let Ok(lock) = self.ask(&["rev-parse", "--git-path", "locked"]).await else { return };
        let deadline = Instant::now() + Duration::from_mins(1);
        while self.folder.join(&lock).exists() && Instant::now() < deadline {
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    }

    pub async fn has_branch(&self, branch: &str) -> bool {
        self.tip_of(branch).await.is_some()
    }

    pub async fn tip_of(&self, branch: &str) -> Option<String> {
        self.commit_of(&format!("refs/heads/{branch}")).await
    }

    async fn conflicts(&self) -> Result<Vec<String>, Refusal> {
        self.lines(&["diff", "--name-only", "--diff-filter=U"]).await
    }

    /// Merges the base into this worktree, and gives the files whose conflicts are left for the agent.
    pub async fn catch_up(&self, base: &str) -> Result<Vec<String>, Refusal> {
        if self.commit_of("MERGE_HEAD").await.is_some() {
            return self.conflicts().await;
        }
        // What the check has left, such as a lock file, would keep the merge from starting.
        self.ask(&[&["add", "--all", "--"][..], &NOT_STORES].concat()).await?;
        self.try_as_someone(&["commit", "--quiet", "--no-verify", "--message", "Keep what the check changed"]).await?;
        let output = self.try_as_someone(&["merge", "--no-edit", &format!("refs/heads/{base}")]).await?;
        match self.conflicts().await? {
            none if none.is_empty() && !output.status.success() => refuse!("git merge failed: {}", all_it_said(output)),
            conflicts => Ok(conflicts),
        }
    }

    /// Commits all that is in this worktree. The inner error is the work's own fault, such as a hook's objection.
    pub async fn commit(
        &self,
        place: &Workplace,
        base: &str,
        message: &str,
        had_conflict: bool,
    ) -> Result<Result<(), String>, Refusal> {
        if self.branch().await.ok().as_ref() != Some(&place.branch) {
            return Ok(Err(format!("The worktree must be left on the branch {}", place.branch)));
        }
        let merging = self.commit_of("MERGE_HEAD").await;
        let start = match &merging {
            Some(other) => other.clone(),
            None => self.ask(&["merge-base", "HEAD", &format!("refs/heads/{base}")]).await?,
        };
        let leave_stores_out = [&["reset", "--quiet", &start, "--"][..], &STORES].concat();
        self.ask(&["add", "--all", "--", ":/"]).await?;
        self.ask(&leave_stores_out).await?;
        let complaints = files::decode(self.try_to(&["diff", "--cached", "--check", &start]).await?.stdout);
        let markers: Vec<&str> = complaints.lines().filter(|line| line.ends_with("leftover conflict marker")).collect();
        if (had_conflict || merging.is_some()) && !markers.is_empty() {
            return Ok(Err(markers.join("\n")));
        }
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
        // Git merges only from a clean index, and trackers stage their exports.
        let staged = self.ask(&["write-tree"]).await?;
        let files = self
            .lines(&[&["diff", "--cached", "--name-only", "--no-renames", "--no-relative", "--"][..], &STORES].concat())
            .await?;
        self.stage_as_in("HEAD", &files).await?;
        let merged = self.merge_commit(&tip, message).await;
        self.stage_as_in(&staged, &files).await?;
        merged
    }

    /// `files` are from the top of the repository.
    async fn stage_as_in(&self, tree: &str, files: &[String]) -> Result<(), Refusal> {
        let paths: Vec<String> = files.iter().map(|file| format!(":(top,literal){file}")).collect();
        let words = ["reset", "--quiet", tree, "--"].into_iter().chain(paths.iter().map(String::as_str));
        if paths.is_empty() { Ok(()) } else { self.ask(&words.collect::<Vec<_>>()).await.map(drop) }
    }

    async fn merge_commit(&self, tip: &str, message: &str) -> Result<Option<String>, NotMerged> {
        let output = self.try_as_someone(&["merge", "--no-ff", "--no-autostash", "--message", message, tip]).await?;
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
        let Some(tip) = self.tip_of(branch).await else { refuse!("The branch {branch} has gone") };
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
            refuse!(
                "{folder} has uncommitted changes to {}; commit or stash just those, and approve again",
                some_of(&dirty)
            );
        }
        Ok(tip)
    }

    /// Removes a merged worktree and its branch. Git refuses if either holds anything more, and that is then given.
    pub async fn tidy(&self, place: &Workplace, has_merged_something: bool) -> Result<(), Refusal> {
        let _turn = self.turn().await?;
        let left = Self::at(&self.variables, &place.worktree).ask(&["status", "--porcelain", "--ignored"]).await;
        if !has_merged_something && left.is_ok_and(|left| !left.is_empty()) {
            refuse!("There was nothing to merge. {} is kept, since it has files that git ignores", place.worktree);
        }
        if Path::new(&place.worktree).exists() {
            self.ask(&["worktree", "remove", &place.worktree])
                .await
                .or_else(|_| refuse!("{} is kept, since it has files that were not committed", place.worktree))?;
        }
        self.ask(&["branch", "--delete", &place.branch]).await.map(drop)
    }
}
