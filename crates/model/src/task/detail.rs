//! All that is known of one task.

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Ask, Board, BoardTask, Cause, Comment, Happening, Task, TaskRow, TaskState, causes};
use crate::ids::TaskId;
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
        let related = |mut ids: Vec<&TaskId>| {
            // Length first, so that `.2` comes before `.10`.
            ids.sort_by_cached_key(|&id| {
                (board.get(id.as_str()).is_some_and(BoardTask::is_finished), id.as_str().len(), id)
            });
            ids.dedup();
            ids.into_iter().take(limit).map(|id| RelatedTask::to_id(board, id, crew)).collect()
        };
        Self {
            dependencies: related(task.record().dependencies().collect()),
            dependents: related(task.dependants().map(BoardTask::id).collect()),
            children: related(task.children().map(BoardTask::id).collect()),
            why_blocked: causes(task, crew),
        }
    }
}

/// Another task, as one that is related to it shows it.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "TaskLink")]
pub struct RelatedTask {
    pub id: TaskId,
    /// `None` if the store has no such task.
    pub found: Option<Found>,
}

/// What the store says of a related task.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Found {
    pub title: String,
    pub state: TaskState,
    pub on_it: Option<OnIt>,
}

impl RelatedTask {
    pub fn to(task: BoardTask<'_>, crew: &Crew<'_>) -> Self {
        let found = Found { title: task.record().title.clone(), state: task.state(), on_it: crew.on(task) };
        Self { id: task.id().clone(), found: Some(found) }
    }

    pub fn to_id(board: &Board, id: &TaskId, crew: &Crew<'_>) -> Self {
        board.get(id.as_str()).map_or_else(|| Self { id: id.clone(), found: None }, |task| Self::to(task, crew))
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
