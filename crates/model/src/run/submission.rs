//! A run's work as one commit, and what its worktree has besides.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::ids::{CommitId, TreeId};

/// These fields are the public JSON, as are those of the types below.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Submission {
    /// It is `start` if there is nothing to merge.
    pub commit: CommitId,
    pub tree: TreeId,
    /// The commit of the base that it is built on.
    pub start: CommitId,
    pub left_out: Vec<LeftOut>,
}

/// Something that the agent made and that is not in the commit.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct LeftOut {
    /// From the top of the repository, with a slash after a folder. For a branch, its name.
    pub path: String,
    /// In bytes. It is not measured for what is deleted.
    pub size: Option<u64>,
    pub why: Exclusion,
    /// It changes when the file does, so a person's word is for the file as they saw it.
    pub version: u32,
}

/// Why a path is left out of a run's work.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Exclusion {
    Secret { rule: String, line: usize },
    Large,
    Repository,
    Submodule,
    Branch,
    Vendored,
    Ignored,
    Local,
    CheckOutput,
    TaskStore,
    Dependencies,
    BuildOutput,
}

impl Exclusion {
    /// It may well be part of the work, so nothing lands without it until a person has looked.
    pub fn is_held_back(&self) -> bool {
        matches!(
            self,
            Self::Secret { .. } | Self::Large | Self::Repository | Self::Submodule | Self::Branch | Self::Vendored
        )
    }

    /// It can be made again, so it goes with the worktree.
    pub fn is_disposable(&self) -> bool {
        matches!(self, Self::Dependencies | Self::BuildOutput)
    }

    pub fn can_be_included(&self) -> bool {
        !matches!(self, Self::Repository | Self::Submodule | Self::Branch | Self::TaskStore | Self::BuildOutput)
    }
}

impl fmt::Display for Exclusion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Secret { rule, line } => return write!(f, "line {line} looks like a secret ({rule})"),
            Self::Large => "it is too large for git",
            Self::Repository => "it is a git repository of its own",
            Self::Submodule => "it is a submodule with work that is not pushed",
            Self::Branch => "it is another branch or a stash, with work of the agent's",
            Self::Vendored => "it holds dependencies, which the agent has committed",
            Self::Ignored => "git ignores it",
            Self::Local => "it is a changed copy of a file that only your checkout has",
            Self::CheckOutput => "the check makes it",
            Self::TaskStore => "it is this worktree's copy of the tasks",
            Self::Dependencies => "it holds dependencies or a cache",
            Self::BuildOutput => "it is build output",
        })
    }
}

impl Submission {
    pub fn is_empty(&self) -> bool {
        self.commit == self.start
    }

    pub fn held_back(&self) -> impl Iterator<Item = &LeftOut> {
        self.left_out.iter().filter(|item| item.why.is_held_back())
    }

    /// The agent wrote something, and none of it is in the commit.
    pub fn is_all_left_out(&self) -> bool {
        let is_work = |item: &LeftOut| !item.why.is_disposable() && item.why != Exclusion::TaskStore;
        self.is_empty() && self.left_out.iter().any(is_work)
    }

    pub fn needs_a_person(&self) -> bool {
        self.is_all_left_out() || self.held_back().next().is_some()
    }
}
