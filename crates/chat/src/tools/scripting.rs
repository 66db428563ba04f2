//! The actions that the API plans besides the tools'. No model has these: they are a person's to decide.

use forge_model::action::Refusal;
use forge_model::run::Land;
use schemars::JsonSchema;
use serde::Deserialize;

use super::arguments::{Spec, arguments};

/// Choose an option of the prompt that a worker has stopped at.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AnswerPrompt {
    pub worker: String,
    /// The `text` of the worker's `prompt`. No other prompt is answered
    pub asking: String,
    /// From 1
    pub option: std::num::NonZeroUsize,
}

/// Hide an item of the inbox for a while.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Snooze {
    /// Its id
    pub item: String,
    /// 0 brings it back
    pub minutes: u16,
}

/// Start workers again that were lost with their tmux server.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RestoreWorkers {
    /// Among the `worker_ids` of a `lost` item
    pub workers: Vec<String>,
}

/// Give a worker's task, folder and last words to a new one, and stop it.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HandOver {
    pub worker: String,
    /// The new worker's, as are the fields below
    pub agent: Option<String>,
    pub account: Option<String>,
    pub model: Option<String>,
    pub name: Option<String>,
}

/// Give a worker another name, or with none its usual one.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RenameWorker {
    pub worker: String,
    pub name: Option<String>,
}

/// Keep workers on a workspace's ready tasks, under a budget.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RunReadyTasks {
    pub workspace: Option<String>,
    pub workers: Option<u32>,
    pub budget_usd: Option<f64>,
    pub label: Option<String>,
    /// When to start no more, such as 07:00 or 8h
    pub until: Option<String>,
    /// Merge work that passes, with no review
    #[serde(default)]
    pub approve: bool,
}

/// Put a branch through a run's check, review and queue.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LandBranch {
    pub branch: String,
    /// Needed if there are several
    pub workspace: Option<String>,
    /// A shell command that must pass. It is the settings' by default, and an empty one asks for none
    pub check: Option<String>,
    pub setup: Option<String>,
    /// Merge it if it passes, with no review
    #[serde(default)]
    pub approve: bool,
    /// It is the settings' by default
    pub land: Option<Land>,
}

#[derive(Debug)]
pub enum Scripting {
    AnswerPrompt(AnswerPrompt),
    Snooze(Snooze),
    RestoreWorkers(RestoreWorkers),
    HandOver(HandOver),
    RenameWorker(RenameWorker),
    LandBranch(LandBranch),
    RunReadyTasks(RunReadyTasks),
}

pub fn all() -> [Spec; 7] {
    [
        Spec::of::<AnswerPrompt>("answer_prompt", false),
        Spec::of::<Snooze>("snooze", false),
        Spec::of::<RestoreWorkers>("restore_workers", false),
        Spec::of::<HandOver>("hand_over", false),
        Spec::of::<RenameWorker>("rename_worker", false),
        Spec::of::<LandBranch>("land_branch", false),
        Spec::of::<RunReadyTasks>("run_ready_tasks", false),
    ]
}

/// `None` if the name is none of these.
pub fn parse(name: &str, input: &str) -> Option<Result<Scripting, Refusal>> {
    match name {
        "answer_prompt" => Some(arguments(name, input).map(Scripting::AnswerPrompt)),
        "snooze" => Some(arguments(name, input).map(Scripting::Snooze)),
        "restore_workers" => Some(arguments(name, input).map(Scripting::RestoreWorkers)),
        "hand_over" => Some(arguments(name, input).map(Scripting::HandOver)),
        "rename_worker" => Some(arguments(name, input).map(Scripting::RenameWorker)),
        "land_branch" => Some(arguments(name, input).map(Scripting::LandBranch)),
        "run_ready_tasks" => Some(arguments(name, input).map(Scripting::RunReadyTasks)),
        _ => None,
    }
}
