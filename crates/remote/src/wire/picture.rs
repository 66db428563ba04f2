//! All that a hub is told of a host without asking. Its names and folders are the host's own.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use forge_model::Timestamp;
use forge_model::health::{Freshness, Warning};
use forge_model::ids::{RunId, TaskId, WorkerId};
use forge_model::planning::Planning;
use forge_model::privacy::Redact;
use forge_model::run::{AttemptStep, Run, RunInternals, TaskBranch};
use forge_model::task::TaskSet;
use forge_model::worker::{Agent, Holding, Job, Lost, Note, Pane, Restorable, Worker};
use forge_model::workspace::{FolderMap, Workspace};
use serde::{Deserialize, Serialize};

use crate::project::Project;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Picture {
    pub outline: Arc<Outline>,
    pub counters: Counters,
    pub workers: BTreeMap<WorkerId, Arc<WorkerRow>>,
    pub runs: BTreeMap<RunId, Arc<RunRow>>,
    /// By their folders, and only those that the hub has asked for.
    pub boards: BTreeMap<String, Arc<TaskSet>>,
}

/// What seldom changes, and is sent whole when it does.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Outline {
    pub checkouts: Vec<Checkout>,
    pub folders: FolderMap,
    pub workers_freshness: Freshness,
    pub max_workers: usize,
    pub agents: Vec<Agent>,
    pub notes: HashMap<WorkerId, Note>,
    pub holdings: Vec<Holding>,
    pub branches: Vec<TaskBranch>,
    pub plannings: Vec<Arc<Planning>>,
    pub lost: Vec<Lost>,
    pub restorable: Vec<Restorable>,
    pub warnings: Vec<Warning>,
}

/// Each rises when there is something new to copy.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counters {
    pub ledger: usize,
    pub feed: u64,
}

/// One of its workspaces.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Checkout {
    pub workspace: Workspace,
    pub project: Project,
    /// The latest of its tasks that are in progress or closed.
    pub taken: Vec<Taken>,
    /// The latest of the others, each with when it last changed.
    pub others: Vec<(TaskId, Timestamp)>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Taken {
    pub task: TaskId,
    pub at: Timestamp,
    pub is_closed: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WorkerRow {
    pub worker: Worker,
    /// Without the text of its screen.
    pub pane: Option<Pane>,
    pub job: Option<Job>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RunRow {
    pub run: Run,
    /// A run's own JSON leaves them out.
    pub internals: RunInternals,
    pub latest_step: Option<AttemptStep>,
}

/// For the disk, where no prompt or command should outlast its host.
impl Redact for Picture {
    fn redacted(&self) -> Self {
        let worker =
            |row: &WorkerRow| WorkerRow { worker: row.worker.redacted(), pane: row.pane.redacted(), job: None };
        let run =
            |row: &RunRow| RunRow { run: row.run.redacted(), internals: row.internals.clone(), latest_step: None };
        let outline = Outline { plannings: Vec::new(), warnings: Vec::new(), ..Outline::clone(&self.outline) };
        Self {
            outline: Arc::new(outline),
            counters: self.counters,
            workers: self.workers.iter().map(|(id, row)| (id.clone(), Arc::new(worker(row)))).collect(),
            runs: self.runs.iter().map(|(id, row)| (id.clone(), Arc::new(run(row)))).collect(),
            boards: self.boards.clone(),
        }
    }
}
