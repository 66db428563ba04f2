//! A node's part in an action: it makes the plan, and later carries it out.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::action::{Plan, Refusal, Report, Unanswered};
use crate::ids::{RunId, TaskId, TaskKey, WorkerId};

/// Who wants an action. The hub has checked that they may.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Asker {
    /// Changes are made in this name.
    pub name: String,
    /// The time zone that they read and type times in. With none, it is the node's.
    pub zone: Option<String>,
}

/// The hub shows `plan` and keeps `work`, which only the node can read, until a person confirms it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Planned {
    pub plan: Plan,
    pub work: String,
}

/// What came of carrying out a plan.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Executed {
    pub steps: Vec<StepResult>,
    pub cautions: Vec<String>,
    /// A task, a decision or a question.
    pub created: Option<TaskKey>,
    pub run: Option<RunId>,
    /// The tasks that are now as was asked.
    pub settled: Vec<TaskKey>,
    pub changes: Vec<TaskChanged>,
    pub affected: Affected,
    pub unanswered: Vec<Unanswered>,
}

/// One thing that was done or refused, with what it was about.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StepResult {
    pub outcome: Result<String, Refusal>,
    pub worker: Option<WorkerId>,
    pub task: Option<TaskKey>,
}

/// What an action did to one task, for the task's history.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskChanged {
    pub workspace_folder: String,
    pub task: TaskId,
    pub at: Timestamp,
    pub summary: String,
}

/// What must be read again before an action's result shows.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Affected {
    pub workspaces: Vec<PathBuf>,
    /// A workspace that is to appear, or to change how it is written.
    pub new_workspace: Option<PathBuf>,
    pub workers: bool,
    pub branches: bool,
    /// Calls have been added that no log shows.
    pub ledger: bool,
}

impl Executed {
    pub fn add(&mut self, outcome: Result<String, Refusal>) {
        self.steps.push(StepResult { outcome, worker: None, task: None });
    }

    /// Adds what came of another machine's part in the same action.
    pub fn append(&mut self, mut part: Self) {
        self.steps.append(&mut part.steps);
        self.cautions.append(&mut part.cautions);
        self.created = self.created.take().or(part.created);
        self.run = self.run.take().or(part.run);
        self.settled.append(&mut part.settled);
        self.changes.append(&mut part.changes);
        self.unanswered.append(&mut part.unanswered);
        self.affected.workspaces.append(&mut part.affected.workspaces);
        self.affected.new_workspace = self.affected.new_workspace.take().or(part.affected.new_workspace);
        self.affected.workers |= part.affected.workers;
        self.affected.branches |= part.affected.branches;
        self.affected.ledger |= part.affected.ledger;
    }

    pub fn report(&self) -> Report {
        Report {
            done: self.steps.iter().filter_map(|step| step.outcome.clone().ok()).collect(),
            refused: self.steps.iter().filter_map(|step| step.outcome.clone().err()).collect(),
            cautions: self.cautions.clone(),
            created: self.created.clone(),
            run: self.run.clone(),
            link: None,
            settled: self.settled.clone(),
            unanswered: self.unanswered.clone(),
        }
    }
}

impl From<Result<String, Refusal>> for Executed {
    fn from(outcome: Result<String, Refusal>) -> Self {
        let mut executed = Self::default();
        executed.add(outcome);
        executed
    }
}
