//! A planning: an agent reads a project and proposes an epic for a goal, or the texts of a draft. A person then decides.

mod proposal;
mod views;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use proposal::{Breakdown, Edit, Enrichment, MOST_TASKS, Proposal, ProposedEpic, ProposedTask, TaskLabel};
pub use views::{PlanningDetail, PlanningRow, PlanningsView};

use crate::format::shorten;
use crate::ids::{PlanningId, TaskId, TaskKey, WorkspaceName};
use crate::refusal::Refusal;
use crate::refuse;
use crate::run::{AttemptStep, Driver, Limits};
use crate::spend::{Money, Totals};
use crate::worker::Account;
use crate::workspace::Writer;

/// A planner and all that it starts have the planning's id in this, and FORGE changes nothing for them.
pub const PLANNING_VARIABLE: &str = "FORGE_PLANNING";
/// The hidden command that sees a planner through.
pub const PLANNER_LOOP: &str = "planner-loop";
/// For each time that a planner is asked.
pub const USUAL_BUDGET: Money = Money::from_picodollars(5_000_000_000_000);
const TITLE_LENGTH: usize = 120;

impl PlanningId {
    pub fn numbered(random: u32) -> Self {
        format!("p-{random:08x}").into()
    }

    /// An id comes from outside, and names a folder.
    pub fn is_well_formed(&self) -> bool {
        let digits = self.as_str().strip_prefix("p-").unwrap_or_default();
        digits.len() == 8 && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
    }
}

/// What a person asks to have planned.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Wish {
    Goal { workspace: WorkspaceName, goal: String },
    Enrich(TaskKey),
}

impl Wish {
    pub fn workspace(&self) -> &WorkspaceName {
        match self {
            Self::Goal { workspace, .. } | Self::Enrich(TaskKey { workspace, .. }) => workspace,
        }
    }
}

/// What is not chosen here comes from the settings for runs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlanningRequest {
    /// The asker makes it up, so that a request which arrives twice starts one planner.
    pub id: PlanningId,
    pub wish: Wish,
    pub driver: Option<Driver>,
    pub account: Option<String>,
    pub model: Option<String>,
    pub budget_usd: Option<Money>,
}

/// What a person can do with a planning. A `revision` is that of the proposal which they saw.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum PlanningOrder {
    Edit {
        revision: u32,
        edit: Box<Edit>,
    },
    /// With an empty note, the planner only tries again.
    SendBack {
        note: String,
    },
    Stop,
    Discard,
    Store {
        revision: u32,
    },
}

/// What a planning is about.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Goal(String),
    Task(TaskId),
}

/// The texts of a task that is being filled in.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskTexts {
    pub title: String,
    pub description: String,
    pub acceptance_criteria: String,
}

/// Who plans, and within what.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlannerSettings {
    pub driver: Driver,
    pub account: Option<Account>,
    pub model: Option<String>,
    /// For each time that it is asked.
    pub budget_usd: Money,
    pub limits: Limits,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PlanningState {
    Working,
    Stopping,
    /// For a person, with a proposal, a problem or both.
    Waiting,
    Stored(TaskId),
    Discarded,
}

impl PlanningState {
    pub fn has_a_planner(&self) -> bool {
        matches!(self, Self::Working | Self::Stopping)
    }

    pub fn has_ended(&self) -> bool {
        matches!(self, Self::Stored(_) | Self::Discarded)
    }
}

/// Is noted before an epic is written, so that a second try can tell whether the first got through.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoreAttempt {
    pub title: String,
    /// Their titles.
    pub tasks: Vec<String>,
    /// The epics that had this title before.
    pub namesakes: Vec<TaskId>,
}

/// All of a planning's state, as its file has it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Planning {
    pub id: PlanningId,
    pub workspace_folder: String,
    /// The other worktree that the person was in, which is then what the planner reads.
    pub checkout: Option<String>,
    pub writer: Writer,
    pub subject: Subject,
    /// The task as the planner was last shown it.
    pub before: Option<TaskTexts>,
    pub settings: PlannerSettings,
    pub by: String,
    pub started_at: Timestamp,
    pub state: PlanningState,
    pub since: Timestamp,
    pub proposal: Option<Proposal>,
    /// Rises with each change to the proposal.
    pub revision: u32,
    /// What people have sent it back with, oldest first.
    pub notes: Vec<String>,
    /// Why the planner's latest turn gave no proposal.
    pub problem: Option<String>,
    /// The problem is that a person stopped it.
    pub was_stopped: bool,
    /// How many times a planner has been started.
    pub rounds: u32,
    /// What the planner has done lately.
    pub steps: Vec<AttemptStep>,
    pub totals: Totals,
    pub store_attempt: Option<StoreAttempt>,
}

impl Planning {
    /// One line.
    pub fn title(&self) -> String {
        let title = match (&self.subject, &self.before) {
            (Subject::Goal(goal), _) => goal.lines().next().unwrap_or_default().into(),
            (Subject::Task(id), Some(task)) => format!("Fill in {id}: {}", task.title),
            (Subject::Task(id), None) => format!("Fill in {id}"),
        };
        shorten(&title, TITLE_LENGTH)
    }

    pub fn enter(&mut self, state: PlanningState, now: Timestamp) {
        self.state = state;
        self.since = now;
    }

    pub fn propose(&mut self, proposal: Proposal) {
        self.proposal = Some(proposal);
        self.revision += 1;
    }

    pub fn check_is_waiting(&self) -> Result<(), Refusal> {
        match &self.state {
            PlanningState::Waiting => Ok(()),
            PlanningState::Working | PlanningState::Stopping => refuse!("The planner is still at work"),
            PlanningState::Stored(id) => refuse!("This plan has been stored, as {id}"),
            PlanningState::Discarded => refuse!("This plan has been discarded"),
        }
    }

    /// The proposal, if it waits for a person and is still the one that they saw.
    pub fn proposal_at(&self, revision: u32) -> Result<&Proposal, Refusal> {
        self.check_is_waiting()?;
        let Some(proposal) = &self.proposal else { refuse!("The planner has proposed nothing") };
        if revision != self.revision {
            refuse!("The proposal has changed since you saw it; look at it again");
        }
        Ok(proposal)
    }
}
