//! What came of an action, for a program.

use forge_model::action::{Outcome, Report};
use forge_model::ids::{RunId, TaskKey};
use schemars::JsonSchema;
use serde::Serialize;

/// What a command that acts prints with `--json`, and what confirming a plan gives.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ActionResult {
    pub outcome: Outcome,
    pub done: Vec<String>,
    pub refused: Vec<String>,
    pub cautions: Vec<String>,
    /// A task, a decision or a question.
    pub created: Option<TaskKey>,
    pub run: Option<RunId>,
}

impl From<&Report> for ActionResult {
    fn from(report: &Report) -> Self {
        Self {
            outcome: report.outcome(),
            done: report.done.clone(),
            refused: report.refused.iter().map(ToString::to_string).collect(),
            cautions: report.cautions.clone(),
            created: report.created.clone(),
            run: report.run.clone(),
        }
    }
}
