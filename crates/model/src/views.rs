//! What the pages ask the server for. These types are internal; the public JSON is in `docs/api.md`.

use serde::{Deserialize, Serialize};

use crate::health::{Freshness, Warning};
use crate::ids::TaskId;
use crate::spend::CostReport;
use crate::task::{TaskList, TaskRow, TaskState, Weights};
use crate::worker::Worker;
use crate::workspace::Workspace;

/// What every page shows around its own content.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    pub is_demo: bool,
    pub warnings: Vec<Warning>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TasksView {
    pub list: TaskList,
    /// Choices for the label filter.
    pub labels: Vec<String>,
    pub workspaces: Vec<Workspace>,
    /// Where workspaces were looked for, or `None` while that is under way.
    pub searched: Option<Vec<String>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WorkersView {
    pub workers: Vec<Worker>,
    pub freshness: Freshness,
    /// Where workers were looked for.
    pub searched: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SpendView {
    pub by_model: CostReport,
    pub freshness: Freshness,
    /// The time zone whose day this is.
    pub zone: String,
    /// Where transcripts were looked for.
    pub searched: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Overview {
    pub workers: WorkersView,
    /// The best of the ready tasks.
    pub ready: TasksView,
    pub spend: SpendView,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TaskDetail {
    pub row: TaskRow,
    pub description: String,
    /// The most that each part of the score could be.
    pub weights: Weights,
    pub held_by: Vec<TaskLink>,
}

/// Another task, as one that is linked to it shows it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TaskLink {
    pub id: TaskId,
    /// Its title and state, unless the store has no such task.
    pub found: Option<(String, TaskState)>,
}
