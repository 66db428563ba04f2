//! What the pages and the command line show of runs.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Land, Permissions, Run, RunReport, RunState};
use crate::ids::AccountName;
use crate::ids::{CommitId, RunId, TaskKey, WorkerId, WorkspaceName};
use crate::spend::{Money, Totals};
use crate::task::{Ask, Progress};
use crate::worker::Agent;

/// Something that the agent said, or a use of a tool. These fields are the public JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct AttemptStep {
    /// A later record with the same id replaces this.
    pub id: String,
    #[schemars(with = "crate::Time")]
    pub at: Timestamp,
    pub tool: Option<String>,
    /// For a tool, its argument.
    pub text: String,
    pub output: String,
    #[schemars(with = "Option<crate::Time>")]
    pub ended_at: Option<Timestamp>,
    pub failed: bool,
}

/// A run with what is known around it. These fields are the public JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Lane {
    #[serde(flatten)]
    pub run: Run,
    pub workspace: Option<WorkspaceName>,
    pub worker_id: Option<WorkerId>,
    pub totals: Totals,
    /// What its calls to models with no price count as, against its budget.
    pub assumed_usd: Money,
    /// In its repository's landing queue, from 1.
    pub queue_place: Option<usize>,
    /// For an epic.
    pub progress: Option<Progress>,
    /// Of an attempt that is going on.
    pub latest_step: Option<AttemptStep>,
}

impl Lane {
    /// The run's, with its place in the queue.
    pub fn status(&self) -> String {
        match self.queue_place {
            Some(place) if self.run.state == RunState::Queued => {
                format!("Number {place} in the queue to land on {}", self.run.spec.base)
            }
            _ => self.run.status(),
        }
    }

    pub fn assumed_note(&self) -> Option<String> {
        (self.assumed_usd > Money::default()).then(|| {
            format!(
                "A model with no price counts as {} against the budget, at its maker's dearest rate",
                self.assumed_usd
            )
        })
    }

    pub fn task_key(&self) -> Option<TaskKey> {
        Some(TaskKey { workspace: self.workspace.clone()?, id: self.run.spec.first_task()?.clone() })
    }
}

/// All that the Runs page lists.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunsView {
    pub open: Vec<Lane>,
    /// Those that are approved, by repository and then by place.
    pub queue: Vec<Lane>,
    /// The latest first.
    pub ended: Vec<Lane>,
    pub switches: Vec<ReadySwitch>,
}

/// Whether a workspace's ready tasks are being worked.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReadySwitch {
    pub workspace: WorkspaceName,
    /// How many are ready and assigned to nobody.
    pub ready: usize,
    /// The run that takes them, and its state.
    pub run: Option<(RunId, RunState)>,
}

/// How much of a run's work a review shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum WorkSpan {
    Whole,
    /// Since a person last sent it back or approved it.
    SinceReview,
}

/// What merging a run's branch would change.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Changes {
    pub commit: CommitId,
    pub summary: String,
    /// All of them, however long the patch is.
    pub files: Vec<ChangedFile>,
    pub patch: String,
    pub is_cut: bool,
}

/// What a page shows of the changes at first. It asks for any other file's diff when that is opened.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outline {
    pub commit: CommitId,
    pub summary: String,
    pub files: Vec<ChangedFile>,
    pub opened: Vec<FileDiff>,
}

/// Whose changes a page asks for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum ChangesOf {
    Run(RunId, WorkSpan),
    Worker(WorkerId),
}

/// A file that a run's work changes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ChangedFile {
    pub path: String,
    pub old_path: Option<String>,
    pub change: FileChange,
    /// In bytes; for a deleted file, as it was. A submodule has none.
    pub size: Option<u64>,
    /// Both are `None` if it is not text.
    pub lines_added: Option<usize>,
    pub lines_removed: Option<usize>,
}

/// What a run's work does to a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum FileChange {
    Added,
    Changed,
    Renamed,
    Deleted,
}

/// One file's diff, or the text of one that was left out.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FileDiff {
    pub path: String,
    pub patch: String,
    pub is_cut: bool,
}

/// All that a run's panel shows.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunDetail {
    pub lane: Lane,
    /// For a run that starts others.
    pub report: Option<RunReport>,
    /// Its agent has been at the work, or that has changed, since a person sent it back or approved it.
    pub was_reviewed_before: bool,
    /// Those that are open.
    pub asks: Vec<Ask>,
}

/// One attempt in full.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Replay {
    pub attempt: usize,
    pub prompt: String,
    pub steps: Vec<AttemptStep>,
    /// How many earlier steps are left out.
    pub skipped: usize,
    pub check_output: Option<String>,
    /// The check's, on the merge with the base.
    pub landing_output: Option<String>,
}

/// What the form starts from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunChoices {
    /// The other machines that have a clone of the project.
    pub sites: Vec<super::placement::Site>,
    /// Those that are installed, the usual one first.
    pub agents: Vec<Agent>,
    pub accounts: Vec<(Agent, AccountName)>,
    pub reviewer: Option<Agent>,
    pub permissions: Permissions,
    pub check: Option<String>,
    pub setup: Option<String>,
    pub land: Land,
    /// The settings' own, for a task or for all of an epic.
    pub budget_usd: Option<Money>,
    /// What a task gets if no budget is given.
    pub task_budget_usd: Option<Money>,
}
