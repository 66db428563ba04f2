//! What the pages and the command line show of runs.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Permissions, Run};
use crate::ids::{TaskKey, WorkerId, WorkspaceName};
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
    /// For an epic.
    pub progress: Option<Progress>,
    /// Of an attempt that is going on.
    pub latest_step: Option<AttemptStep>,
}

impl Lane {
    pub fn task_key(&self) -> Option<TaskKey> {
        Some(TaskKey { workspace: self.workspace.clone()?, id: self.run.charter.task.clone() })
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunsView {
    pub open: Vec<Lane>,
    /// The latest first.
    pub ended: Vec<Lane>,
}

/// What merging a run's branch would change.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Changes {
    pub commit: String,
    pub summary: String,
    pub patch: String,
    pub is_cut: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunDetail {
    pub lane: Lane,
    pub children: Vec<Lane>,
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
}

/// What the form starts from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunChoices {
    /// Those that are installed, the usual one first.
    pub agents: Vec<Agent>,
    pub permissions: Permissions,
    pub check: Option<String>,
    pub budget_usd: Option<Money>,
}
