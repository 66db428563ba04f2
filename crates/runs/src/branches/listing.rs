//! Reads a repository's branches, their bases and what each has that they lack.

use std::path::{Path, PathBuf};

use forge_agents::launch::project_settings;
use forge_host::process::Variables;
use forge_model::Timestamp;
use forge_model::action::Refusal;
use forge_model::ids::CommitId;
use forge_model::run::Commit;

use crate::git::Git;
use crate::trees::{Tree, WorkerTree};
use crate::work::is_in_a_store;

/// Work that is on one of these has arrived, whichever branch the checkout is on.
const USUAL_BASES: [&str; 5] = ["main", "master", "trunk", "develop", "dev"];
/// A tracker's own commits are nobody's work.
pub(super) const ALL_BUT_THE_TASKS: [&str; 6] = [
    "--",
    ":(top)",
    ":(top,glob,exclude)**/.beads/**/*.jsonl",
    ":(top,glob,exclude)**/.beads/*.json",
    ":(top,glob,exclude)**/.beads/*.db*",
    ":(top,glob,exclude)**/.ringmaster/**",
];
pub(super) const MOST_COMMITS: &str = "--max-count=200";

/// One repository's branches, as they were when they were read.
#[derive(Debug)]
pub struct Branches {
    pub(super) git: Git,
    /// The one that the user's own checkout is on.
    current: Option<String>,
    pub heads: Vec<Head>,
    /// Without the name of their remote.
    remote: Vec<(String, CommitId)>,
}

/// A local branch.
#[derive(Debug, Clone)]
pub struct Head {
    pub name: String,
    pub tip: CommitId,
    pub moved_at: Timestamp,
    /// The checkout that is on it.
    pub worktree: Option<PathBuf>,
}

impl Branches {
    /// `checkout` is the user's own.
    pub async fn of(variables: &Variables, checkout: &Path) -> Result<Self, Refusal> {
        let git = Git::at(variables, checkout);
        let format = "--format=%(HEAD)%00%(refname)%00%(objectname)%00%(committerdate:unix)%00%(worktreepath)";
        let lines = git.lines(&["for-each-ref", "--sort=-committerdate", format, "refs/heads", "refs/remotes"]).await?;
        let mut branches = Self { git, current: None, heads: Vec::new(), remote: Vec::new() };
        for line in &lines {
            let [mark, reference, tip, time, worktree] = line.split('\0').collect::<Vec<_>>()[..] else { continue };
            if let Some(name) = reference.strip_prefix("refs/heads/") {
                if mark == "*" {
                    branches.current = Some(name.into());
                }
                branches.heads.push(Head {
                    name: name.into(),
                    tip: tip.into(),
                    moved_at: time.parse().ok().and_then(|time| Timestamp::from_second(time).ok()).unwrap_or_default(),
                    worktree: (!worktree.is_empty()).then(|| worktree.into()),
                });
            } else if let Some(name) = reference.splitn(4, '/').nth(3) {
                branches.remote.push((name.into(), tip.into()));
            }
        }
        Ok(branches)
    }

    pub fn head(&self, name: &str) -> Option<&Head> {
        self.heads.iter().find(|head| head.name == name)
    }

    pub fn is_a_usual_base(name: &str) -> bool {
        USUAL_BASES.contains(&name)
    }

    pub fn is_a_base(&self, name: &str) -> bool {
        self.current.as_deref() == Some(name) || Self::is_a_usual_base(name)
    }

    /// The branches that a branch's work may have gone to, the likeliest first.
    fn bases_of(&self, branch: &str) -> Vec<&Head> {
        let own_tree = self.head(branch).and_then(|head| WorkerTree::at(head.worktree.as_deref()?));
        let began_from = own_tree.and_then(|tree| tree.base).filter(|base| self.head(base).is_some());
        // The checkout may be on a branch that is only for trying this one out.
        let first = began_from.or_else(|| self.current.clone());
        let names = first.iter().map(String::as_str).chain(USUAL_BASES);
        names.filter(|&name| name != branch).filter_map(|name| self.head(name)).collect()
    }

    /// The one to land it on.
    pub fn base_of(&self, branch: &str) -> Option<&str> {
        self.bases_of(branch).first().map(|head| head.name.as_str())
    }

    /// The last commits of its bases, here and on the remotes.
    pub fn base_tips(&self, branch: &str) -> Vec<CommitId> {
        let bases = self.bases_of(branch);
        let is_a_base = |name: &str| name == "HEAD" || bases.iter().any(|base| base.name == name);
        let remote = self.remote.iter().filter(|(name, _)| is_a_base(name)).map(|(_, tip)| tip);
        let mut tips: Vec<CommitId> = bases.iter().map(|base| &base.tip).chain(remote).cloned().collect();
        tips.sort();
        tips.dedup();
        tips
    }

    /// Those that none of its bases has as they are, oldest first, each with its whole message.
    pub async fn commits_on(&self, head: &Head) -> Result<Vec<(Commit, String)>, Refusal> {
        let bases = self.base_tips(&head.name);
        let mut words = vec!["log", "--no-show-signature", "--no-merges", "--full-history", "-z", MOST_COMMITS];
        words.extend(["--topo-order", "--format=%H %at %B", head.tip.as_str(), "--not"]);
        words.extend(bases.iter().map(CommitId::as_str).chain(ALL_BUT_THE_TASKS));
        let commit = |record: &str| {
            let [id, time, message] = record.splitn(3, ' ').collect::<Vec<_>>()[..] else { return None };
            let subject = message.lines().next().unwrap_or_default().replace(char::is_control, " ");
            let at = Timestamp::from_second(time.parse().ok()?).ok()?;
            Some((Commit { id: id.into(), subject: forge_secrets::mask(&subject), at }, message.into()))
        };
        Ok(self.git.ask(&words).await?.split('\0').rev().filter_map(commit).collect())
    }

    pub async fn has(&self, commit: &CommitId, ancestor: &CommitId) -> bool {
        self.git.is_ancestor(ancestor, commit).await.unwrap_or(false)
    }

    /// The files that are changed or new in its worktree, and in no commit. They are from the worktree's top.
    pub async fn uncommitted(&self, head: &Head) -> Result<Vec<PathBuf>, Refusal> {
        let Some(folder) = head.worktree.as_ref().filter(|folder| folder.exists()) else { return Ok(Vec::new()) };
        let tree = Tree { git: self.git.in_folder(folder), folder: folder.clone() };
        let mut paths = tree.git.edited(Some("HEAD")).await?;
        paths.extend(tree.strays_not_provided().await?.untracked);
        paths.retain(|path| !is_in_a_store(path) && !is_an_agents_settings(path));
        Ok(paths)
    }
}

/// An agent writes these by itself, as when it is told not to ask again.
pub(super) fn is_an_agents_settings(path: &Path) -> bool {
    project_settings().any(|settings| path.ends_with(settings))
}
