//! The arguments of the tools that only read.

use forge_model::activity::{Kind, Level};
use forge_model::spend::GroupBy;
use forge_model::task::{Priority, Sort, StateFilter};
use forge_model::worker::WorkerState;
use schemars::JsonSchema;
use serde::Deserialize;

use super::values::{Count, Parsed, Word};

/// Who and what needs a person, most urgent first: prompts, decisions, reviews, stuck workers and budgets.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Attention {
    pub limit: Option<Count>,
}

/// The workers, each with its state, model, task and spend today, and the other machines that they are on.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WorkerStatus {
    /// One worker's name, for more about it
    pub worker: Option<String>,
    pub state: Option<Word<WorkerState>>,
    /// Only those on this machine, or on local
    pub host: Option<String>,
    pub limit: Option<Count>,
}

/// Tasks, by default the unfinished ones with the best value score first.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TaskQueue {
    /// ready, blocked, active, deferred, done, draft, review, failed, unfinished or all
    pub state: Option<Parsed<StateFilter>>,
    /// P0 to P4
    pub priority: Option<Parsed<Priority>>,
    pub label: Option<String>,
    pub workspace: Option<String>,
    /// Words that must all be in the id, title, labels, assignee or description
    pub search: Option<String>,
    pub sort: Option<Word<Sort>>,
    pub limit: Option<Count>,
}

/// One task in full, with the root causes of what blocks it, its open decisions and its cost.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TaskDetail {
    pub task: String,
    pub workspace: Option<String>,
}

/// The best ready task for each idle worker, and then the next best tasks.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SuggestAssignment {
    pub limit: Option<Count>,
}

#[derive(Debug, Clone, Copy, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Timeframe {
    Today,
    Yesterday,
    Week,
    ThirtyDays,
    Month,
    LastMonth,
    All,
}

/// What the agents have spent at API prices, with the projection for the month.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CostAnalytics {
    /// Only this task and all below it
    pub task: Option<String>,
    pub worker: Option<String>,
    /// The task's, or with no task only what was spent there
    pub workspace: Option<String>,
    /// By default today, or all for a task. A week is the last 7 days, and a month is the calendar month
    pub timeframe: Option<Word<Timeframe>>,
    /// A first day such as 2026-03-02, in place of the timeframe
    pub since: Option<String>,
    pub until: Option<String>,
    /// By default model
    pub by: Option<Word<GroupBy>>,
    pub limit: Option<Count>,
}

/// How much of each budget, subscription and five-hour window is used.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SubscriptionUsage {}

/// What workers and people have done, newest first.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Activity {
    pub worker: Option<String>,
    pub task: Option<String>,
    pub kind: Option<Word<Kind>>,
    /// The lowest level to include
    pub level: Option<Word<Level>>,
    pub search: Option<String>,
    pub limit: Option<Count>,
}

/// The agents' conversations, past and present, the latest first. It searches their prompts, answers, commands and output.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SearchConversations {
    /// Words that must all be in it
    pub search: Option<String>,
    pub task: Option<String>,
    pub workspace: Option<String>,
    pub agent: Option<String>,
    /// A part of the path of a file that it edited
    pub file: Option<String>,
    /// A first day, such as 2026-03-02
    pub since: Option<String>,
    pub until: Option<String>,
    pub limit: Option<Count>,
}

/// The last prompts and answers of one conversation.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ConversationDetail {
    /// Its id
    pub conversation: String,
    /// In their place, the last messages that have all these words
    pub find: Option<String>,
}

/// The runs, in which FORGE takes a task to completion, the latest first.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RunStatus {
    pub limit: Option<Count>,
}

/// Whether a plan still waits for a person, or what came of it.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PlanStatus {
    pub plan: String,
}
