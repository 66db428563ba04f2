//! All that is known of one task.

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::across::Target;
use super::{Ask, Board, BoardTask, Cause, Comment, Happening, Task, TaskRow, TaskState, causes};
use crate::ids::{TaskId, TaskKey, WorkspaceName};
use crate::worker::{Crew, OnIt};

/// A task in full. These fields are the public JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct TaskRecord {
    #[serde(flatten)]
    pub row: TaskRow,
    pub description: String,
    pub design: String,
    pub acceptance_criteria: String,
    pub notes: String,
    pub context: String,
    pub comments: Vec<Comment>,
    pub asks: Vec<Ask>,
    #[serde(flatten)]
    pub related: Related,
    pub history: Vec<Happening>,
}

impl TaskRecord {
    /// `recorded` is what FORGE has written down about it.
    pub fn new(task: BoardTask<'_>, crew: &Crew<'_>, recorded: Vec<Happening>) -> Self {
        let Task { description, design, acceptance_criteria, notes, context, comments, .. } = task.record().clone();
        let related = Related::to(task, crew, usize::MAX);
        let history = history(task.record(), recorded);
        let row = task.into();
        let asks = task.asks().cloned().collect();
        Self { row, description, design, acceptance_criteria, notes, context, comments, asks, related, history }
    }
}

/// The tasks around one. In each list the unfinished come first.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Related {
    pub dependencies: Vec<RelatedTask>,
    pub dependents: Vec<RelatedTask>,
    pub children: Vec<RelatedTask>,
    pub why_blocked: Vec<Cause>,
}

impl Related {
    /// Each list holds at most `limit`.
    pub fn to(task: BoardTask<'_>, crew: &Crew<'_>, limit: usize) -> Self {
        let board = task.board();
        let across = board.across();
        let listed = |mut targets: Vec<(TaskId, Target<'_>)>| {
            // Length first, so that `.2` comes before `.10`.
            targets.sort_by_cached_key(|(id, target)| {
                let is_over = target.task().is_some_and(BoardTask::is_finished);
                (is_over, id.as_str().len(), id.clone())
            });
            targets.dedup_by(|one, other| one.0 == other.0);
            let shown = targets.into_iter().take(limit);
            shown.map(|(id, target)| RelatedTask::at_the_end_of(board, &id, target, crew)).collect()
        };
        let named = |other| (across.name(other), Target::Task(other));
        Self {
            dependencies: listed(
                task.record().dependencies().map(|id| (id.clone(), across.target(task, id))).collect(),
            ),
            dependents: listed(across.dependants(task).map(named).collect()),
            children: listed(task.children().map(named).collect()),
            why_blocked: causes(task, crew),
        }
    }
}

/// Another task, as one that is related to it shows it.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "TaskLink")]
pub struct RelatedTask {
    pub id: TaskId,
    /// `None` if no store that is loaded has it.
    pub found: Option<Found>,
    /// It is in a workspace that is not loaded.
    pub is_unloaded: bool,
}

/// What the store says of a related task.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Found {
    pub title: String,
    pub state: TaskState,
    pub is_dropped: bool,
    pub on_it: Option<OnIt>,
    /// Set if it is in another workspace.
    pub elsewhere: Option<TaskKey>,
}

impl RelatedTask {
    pub fn seen_from(here: &Board, task: BoardTask<'_>, crew: &Crew<'_>) -> Self {
        Self::at_the_end_of(here, &here.across().name(task), Target::Task(task), crew)
    }

    /// An edge's target, by the `id` that the edge has for it.
    pub(super) fn at_the_end_of(here: &Board, id: &TaskId, target: Target<'_>, crew: &Crew<'_>) -> Self {
        let found = target.task().map(|task| Found {
            title: task.record().title.clone(),
            state: task.state(),
            is_dropped: task.record().is_dropped(),
            on_it: crew.on(task),
            elsewhere: (task.board().workspace.name != here.workspace.name).then(|| task.key()),
        });
        Self { id: id.clone(), found, is_unloaded: matches!(target, Target::Unloaded) }
    }

    /// `here` is the workspace of the task that it is related to.
    pub fn key(&self, here: &WorkspaceName) -> TaskKey {
        let elsewhere = self.found.as_ref().and_then(|found| found.elsewhere.clone());
        elsewhere.unwrap_or_else(|| TaskKey { workspace: here.clone(), id: self.id.clone() })
    }

    /// Why it was not found.
    pub fn absence(&self) -> &'static str {
        if self.is_unloaded {
            "unknown: its workspace is not loaded, or two have that name"
        } else if self.id.is_external() {
            "in another project"
        } else if self.id.as_str().contains(':') {
            "not in that workspace"
        } else {
            "not in this workspace"
        }
    }
}

/// What was `recorded`, and what the task's own times add to that, newest first.
pub fn history(task: &Task, mut recorded: Vec<Happening>) -> Vec<Happening> {
    /// A tracker stamps a change a little before FORGE has read it back.
    const SAME_MOMENT: SignedDuration = SignedDuration::from_secs(5);
    let closed = task.close_reason.as_ref().map_or("Closed it".into(), |reason| format!("Closed it: {reason}"));
    let milestones = [
        (task.created_at, task.created_by.clone(), "Created it".into()),
        (task.started_at, None, "Started it".into()),
        (task.closed_at.filter(|_| task.is_finished()), None, closed),
    ];
    let is_news = |at: &Timestamp| recorded.iter().all(|known| known.at.duration_since(*at).abs() > SAME_MOMENT);
    let implied = milestones.map(|(at, by, summary)| Some(Happening { at: at.filter(is_news)?, by, summary }));
    recorded.extend(implied.into_iter().flatten());
    recorded.sort_by_key(|happening| happening.at);
    recorded.reverse();
    recorded
}
