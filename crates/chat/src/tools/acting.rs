//! The arguments of the tools that plan an action. None takes a shell command, a path or a permission mode.

use forge_model::spend::Money;
use forge_model::task::Priority;
use forge_model::worker::Agent;
use schemars::JsonSchema;
use serde::Deserialize;

use super::values::{Count, Names, Parsed, Word};

/// Start new workers in tmux.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SpawnWorker {
    /// Such as sonnet or opus
    pub model: Option<String>,
    /// An agent, such as claude or codex, or a custom launcher. By default it goes by the model
    pub agent: Option<String>,
    /// One of an agent's accounts, by its name
    pub account: Option<String>,
    pub count: Option<Count>,
    /// By default the one with the best ready task
    pub workspace: Option<String>,
    /// The machine to start on. By default the workspace's home
    pub host: Option<String>,
    /// A task for one new worker to start on
    pub task: Option<String>,
}

/// End a worker and close its pane. Its task stays claimed.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct KillWorker {
    pub worker: String,
}

/// Type a message to one or more workers.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MessageWorker {
    /// Names, or "all"
    pub workers: Names,
    pub text: String,
}

/// Stop what workers are doing, as Escape does.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct InterruptWorkers {
    /// Names, or "all"
    pub workers: Names,
}

/// Interrupt workers, and offer them no work.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PauseWorkers {
    /// Names, or "all"
    pub workers: Names,
}

/// Have workers go on after a pause or a usage limit.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ResumeWorkers {
    /// Names, or "all"
    pub workers: Names,
}

/// Give a task to a worker, and prompt it with the task if it can take a message. Name a worker or a model.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AssignTask {
    pub task: String,
    pub worker: Option<String>,
    /// An idle worker with this model takes it, or else a new one
    pub model: Option<String>,
    pub workspace: Option<String>,
}

/// Add a task to a workspace.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CreateTask {
    pub title: String,
    pub description: Option<String>,
    pub acceptance_criteria: Option<String>,
    /// P0 to P4
    pub priority: Option<Parsed<Priority>>,
    /// task, bug, feature, chore or epic
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub labels: Option<Names>,
    pub parent: Option<String>,
    pub depends_on: Option<Names>,
    pub workspace: Option<String>,
}

/// Replace some fields of a task.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EditTask {
    pub task: String,
    pub title: Option<String>,
    /// P0 to P4
    pub priority: Option<Parsed<Priority>>,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub description: Option<String>,
    pub design: Option<String>,
    pub acceptance_criteria: Option<String>,
    pub context: Option<String>,
    pub notes: Option<String>,
    pub workspace: Option<String>,
}

#[derive(Debug, Clone, Copy, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Change {
    Close,
    Drop,
    Reopen,
    Release,
    SetStatus,
    SetPriority,
    Defer,
    Undefer,
    Comment,
    AddLabel,
    RemoveLabel,
    AddDependency,
    RemoveDependency,
}

/// Make one change to one or more tasks.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ChangeTasks {
    pub tasks: Names,
    pub change: Word<Change>,
    /// The reason, status, priority, comment, label or other task's id. For defer, a day or a length such as 3d
    pub value: Option<String>,
    pub workspace: Option<String>,
}

/// Answer a decision or a question that an agent has raised.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AnswerDecision {
    /// Such as bd-a3f8-d1
    pub id: String,
    pub answer: String,
    pub workspace: Option<String>,
}

/// Have an agent take a ready task or an epic to completion, in its own git worktree, for review.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StartRun {
    pub task: String,
    /// An agent, such as claude or codex
    pub agent: Option<Parsed<Agent>>,
    /// One of an agent's accounts, by its name
    pub account: Option<String>,
    pub model: Option<String>,
    pub budget_usd: Option<Parsed<Money>>,
    /// For an epic, how many tasks at once
    pub workers: Option<Count>,
    pub workspace: Option<String>,
    /// The machine that its agent works on. By default an epic's tasks go wherever there is a free place
    pub host: Option<String>,
}

#[derive(Debug, Clone, Copy, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Direction {
    Approve,
    NeedsWork,
    Pause,
    Resume,
    Stop,
    Finish,
}

/// Approve and merge a run's work, send it back, or pause, resume or stop the run. Finish has a run of the ready tasks start no more.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DirectRun {
    /// Its id, or its task's
    pub run: String,
    pub order: Word<Direction>,
    /// For needs_work
    pub note: Option<String>,
}
