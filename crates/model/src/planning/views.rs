//! What the Plan page shows.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{PlanningState, Proposal, TaskTexts};
use crate::graph::Drawing;
use crate::ids::{PlanningId, WorkspaceName};
use crate::run::AttemptStep;
use crate::spend::Money;
use crate::views::SafeHtml;
use crate::worker::Agent;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlanningsView {
    /// Newest first.
    pub rows: Vec<PlanningRow>,
    /// Those that can be written.
    pub workspaces: Vec<WorkspaceName>,
    /// Those that are installed, the usual one first.
    pub agents: Vec<Agent>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlanningRow {
    pub id: PlanningId,
    pub workspace: WorkspaceName,
    pub title: String,
    pub state: PlanningState,
    pub since: Timestamp,
    pub has_a_proposal: bool,
    pub was_stopped: bool,
    /// `None` if no call has been seen.
    pub cost: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlanningDetail {
    pub row: PlanningRow,
    /// The whole goal, if the title is not all of it.
    pub goal: Option<String>,
    pub planner: String,
    pub budget_usd: Money,
    pub notes: Vec<String>,
    pub problem: Option<String>,
    pub steps: Vec<AttemptStep>,
    pub proposal: Option<Proposal>,
    pub revision: u32,
    pub before: Option<TaskTexts>,
    /// The description of the epic or of the task that is filled in, and then each proposed task's.
    pub descriptions: Vec<SafeHtml>,
    /// Its nodes are the proposed tasks, in their order.
    pub drawing: Drawing,
}
