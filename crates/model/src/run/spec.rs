//! What a run was started with.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Driver, ReadyRules, RunSettings};
use crate::ids::{CommitId, HostName, RunId, TaskId};
use crate::task::Kind;

/// What a run was started with. It never changes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RunSpec {
    pub id: RunId,
    pub task: TaskId,
    pub title: String,
    pub kind: Option<Kind>,
    /// Those that its task had at the start, which are closed with it. A journal of version 1 does not say.
    pub subtasks: Option<Vec<TaskId>>,
    pub workspace_folder: String,
    /// The linked worktree that it was started in, if it was not started in the workspace's own folder.
    pub checkout: Option<String>,
    pub writer: crate::workspace::Writer,
    /// Its name as a worker, as the task's assignee, and as a tmux session.
    pub worker: String,
    pub tmux_socket: Option<String>,
    /// The run that started it: that of an epic, or of the ready tasks.
    pub parent: Option<RunId>,
    pub by: String,
    /// The branch that its work is merged into.
    pub base: String,
    /// `None` for a run that starts others, which each have their own.
    pub workplace: Option<Workplace>,
    /// For a run that only lands a branch. Its `task` is then that branch's name.
    #[serde(default)]
    pub source: Option<Source>,
    /// For a run of a workspace's ready tasks. Its `task` is then [`ReadyRules::NAME`].
    pub ready: Option<ReadyRules>,
    /// The machine that its agent works on.
    #[serde(default)]
    pub host: HostName,
    /// The project's folder there, if that is not the machine with its journal.
    pub clone: Option<String>,
    pub settings: RunSettings,
}

/// Someone else's branch, of which a run lands a copy.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "RunSource")]
pub struct Source {
    pub branch: String,
    pub commit: CommitId,
    /// The worktree that has the branch. A failure is told to the agent that works there.
    pub checkout: Option<String>,
    /// Those that its commits are for.
    pub tasks: Vec<TaskId>,
    /// If an earlier part of the branch has landed: its last commit, and the one that stands for it on the base.
    pub landed: Option<(CommitId, CommitId)>,
}

impl RunSpec {
    pub const WORKER_PREFIX: &str = "run-";

    /// Whether something that has this author was written by a run or its agent.
    pub fn is_a_runs_name(name: &str) -> bool {
        name.starts_with(Self::WORKER_PREFIX)
    }

    /// Its task, or the first of those whose branch it lands.
    pub fn first_task(&self) -> Option<&TaskId> {
        match &self.source {
            _ if self.ready.is_some() => None,
            Some(source) => source.tasks.first(),
            None => Some(&self.task),
        }
    }

    /// What follows "the run of" in a sentence.
    pub fn subject(&self) -> String {
        let folder = self.workspace_folder.rsplit('/').next().unwrap_or_default();
        if self.ready.is_some() { format!("the ready tasks of {folder}") } else { self.task.to_string() }
    }

    /// A run's worker only ever has one task, so runs that work alike share one record.
    pub fn record_name(&self) -> String {
        match &self.settings.driver {
            Driver::Agent(agent) => format!("Runs of {}", agent.title()),
            Driver::Command(_) => "Runs of a command".into(),
        }
    }
}

/// The branch and the worktree that a run works in.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Workplace {
    pub branch: String,
    pub worktree: String,
}

impl Workplace {
    /// Where a second agent reads the work.
    pub fn reviewers_tree(&self) -> String {
        format!("{}-review", self.worktree)
    }
}
