//! An agent may use git as it likes. This finds where that has left its work, by the worktree's own reflog.

use std::collections::HashSet;

use forge_model::action::Refusal;
use forge_model::format::some_of;
use forge_model::run::{Exclusion, LeftOut};

use crate::executor::Executor;
use crate::git::{Git, Worktree};
use crate::job::{Job, Observer};
use crate::step::{Step, trouble};
use crate::trees::Tree;

/// A reference's log, the latest entry first.
pub(super) struct Reflog {
    /// Each entry's commit and message.
    entries: Vec<(String, String)>,
}

impl Reflog {
    pub async fn of(git: &Git, name: &str) -> Self {
        let lines = git.lines(&["reflog", "show", "--no-show-signature", "--format=%H %gs", name, "--"]).await;
        let lines = lines.unwrap_or_default();
        let entries = lines.iter().filter_map(|line| line.split_once(' '));
        Self { entries: entries.map(|(commit, message)| (commit.into(), message.into())).collect() }
    }

    fn commits(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|(commit, _)| commit.as_str())
    }

    fn commits_made(&self) -> HashSet<&str> {
        let made = self.entries.iter().filter(|(_, message)| message.starts_with("commit"));
        made.map(|(commit, _)| commit.as_str()).collect()
    }

    /// What was checked out before and after each switch: a branch's name, or a commit.
    fn switches(&self) -> impl Iterator<Item = (&str, &str)> {
        self.entries
            .iter()
            .filter_map(|(_, message)| message.strip_prefix("checkout: moving from ")?.split_once(" to "))
    }

    fn visited(&self) -> HashSet<&str> {
        self.switches().flat_map(|(from, to)| [from, to]).collect()
    }

    /// The commits that were made on no branch, and then left.
    pub fn left_behind(&self) -> Vec<&str> {
        let made = self.commits_made();
        self.switches().map(|(from, _)| from).filter(|from| made.contains(from)).collect()
    }
}

impl<J: Job, O: Observer> Executor<J, O> {
    /// Brings the run's branch to wherever the agent has ended. What that would leave on no branch gets one.
    pub(super) async fn return_to_own_branch(&self, git: &Git) -> Result<(), Refusal> {
        let git = git.without_hooks();
        let branch = &self.workplace()?.branch;
        let own = format!("refs/heads/{branch}");
        let base = self.base_reference();
        let of_the_tree = Reflog::of(&git, "HEAD").await;
        let of_the_branch = Reflog::of(&git, &own).await;
        let save = async |commit: &str| {
            git.ask(&["branch", "--force", &format!("{branch}-earlier-{commit:.8}"), commit]).await
        };
        let safe: Vec<&str> = ["HEAD", "--branches"].into_iter().chain(of_the_branch.commits()).collect();
        for commit in of_the_tree.left_behind() {
            if git.has_more_than(&[commit], &safe).await? {
                save(commit).await?;
            }
        }
        if git.branch().await.ok().as_ref() != Some(branch) {
            if let Some(tip) = git.tip_of(branch).await
                && git.has_more_than(&[tip.as_str()], &["HEAD", &base]).await?
            {
                save(tip.as_str()).await?;
            }
            git.ask(&["update-ref", "--create-reflog", "-m", "Take up the agent's own branch", &own, "HEAD"]).await?;
            git.ask(&["symbolic-ref", "HEAD", &own]).await?;
        }
        // The run's branch has all of their work now. They could hold a secret that is about to be held back.
        for name in of_the_tree.visited() {
            if name != branch && self.is_the_agents(&git, name).await && !git.has_more_than(&[name], &["HEAD"]).await? {
                git.try_to(&["branch", "--delete", "--force", "--", name]).await?;
            }
        }
        Ok(())
    }

    /// Whether this branch was made during the run, and has not been pushed.
    async fn is_the_agents(&self, git: &Git, branch: &str) -> bool {
        let reference = format!("refs/heads/{branch}");
        let words = ["reflog", "show", "--no-show-signature", "--date=unix", "--format=%gd", &reference, "--"];
        let entries = git.lines(&words).await.unwrap_or_default();
        let made_at = entries.last().and_then(|first| first.rsplit_once('{')?.1.strip_suffix('}')?.parse().ok());
        let is_pushed = git.commit_of(&format!("{branch}@{{upstream}}")).await.is_some();
        made_at >= Some(self.run.started_at.as_second()) && !is_pushed && branch != self.run.spec.base
    }

    /// An agent that may run git can merge into the base itself. That is said once.
    pub(super) async fn pause_if_it_moved_the_base(&self, tree: &Tree) -> Step {
        let notes = tree.notes();
        // What it has pushed is meant to get there.
        let has_pushed = self.run.inner.publication.pushed.is_some();
        let Some(start) = notes.start.as_ref().filter(|_| !has_pushed) else { return Ok(()) };
        let log = Reflog::of(&tree.git, "HEAD").await;
        let mut made = log.commits_made();
        // A person may merge reviewed work by hand.
        made.retain(|commit| self.run.submission.as_ref().is_none_or(|work| work.commit.as_str() != *commit));
        let mut arrived = tree.git.lines(&["rev-list", &format!("{start}..{}", self.base_reference()), "--"]).await?;
        arrived.retain(|commit| made.contains(commit.as_str()) && !notes.reported.contains(commit));
        if arrived.is_empty() {
            return Ok(());
        }
        let short: Vec<String> = arrived.iter().map(|commit| format!("{commit:.10}")).collect();
        tree.note(|notes| notes.reported.extend(arrived))?;
        let base = &self.run.spec.base;
        let commits = some_of(&short);
        trouble(
            format_args!(
                "Its agent has put {commits} on {base}, with no check or review. Take that off {base} or accept it, and resume"
            ),
            "",
        )
    }

    /// Branches, stashes and worktrees with work of the agent's that the run's branch has never had.
    pub(super) async fn work_elsewhere(&self, git: &Git) -> Result<Vec<LeftOut>, Refusal> {
        let branch = &self.workplace()?.branch;
        let base = self.base_reference();
        let of_the_tree = Reflog::of(git, "HEAD").await;
        let of_the_branch = Reflog::of(git, &format!("refs/heads/{branch}")).await;
        let taken_up: Vec<&str> = ["HEAD", &base].into_iter().chain(of_the_branch.commits()).collect();
        let made = of_the_tree.commits_made();
        let mut names = Vec::new();
        for line in git.lines(&["for-each-ref", "--format=%(objectname) %(refname:lstrip=2)", "refs/heads"]).await? {
            let (tip, name) = line.split_once(' ').unwrap_or_default();
            let was_saved = name.starts_with(&format!("{branch}-earlier-"));
            if was_saved || (made.contains(tip) && git.has_more_than(&[tip], &taken_up).await?) {
                names.push(name.to_owned());
            }
        }
        let mut own_branches = of_the_tree.visited();
        own_branches.insert(branch);
        own_branches.remove(self.run.spec.base.as_str());
        let stashes = git.lines(&["stash", "list", "--format=%gd %gs"]).await?;
        let is_own = |line: &&String| own_branches.iter().any(|name| line.contains(&format!("n {name}: ")));
        names.extend(stashes.iter().filter(is_own).filter_map(|line| Some(line.split_once(' ')?.0.to_owned())));
        names.extend(self.worktrees_beside(git, &taken_up).await?);
        Ok(names.into_iter().map(|path| LeftOut { path, size: None, why: Exclusion::Branch, version: 0 }).collect())
    }

    /// The branches of those that were added next to the run's own, as `git worktree add ../feature` does, and have work.
    async fn worktrees_beside(&self, git: &Git, taken_up: &[&str]) -> Result<Vec<String>, Refusal> {
        let mut names = Vec::new();
        for Worktree { folder, branch } in git.worktrees().await? {
            let is_beside = folder.parent() == git.folder.parent() && folder.exists();
            let Some(branch) = branch.filter(|name| is_beside && !name.starts_with("forge")) else { continue };
            let is_dirty = !git.in_folder(&folder).ask(&["status", "--porcelain"]).await?.is_empty();
            if self.is_the_agents(git, &branch).await && (is_dirty || git.has_more_than(&[&branch], taken_up).await?) {
                names.push(branch);
            }
        }
        Ok(names)
    }
}
