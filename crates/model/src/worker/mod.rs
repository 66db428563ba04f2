//! Workers: what was observed of them, and the rules that turn that into one row each.

mod account;
mod associations;
mod bead;
pub mod claims;
mod closeup;
mod conversation;
mod crew;
pub mod git;
mod holdings;
mod join;
mod names;
mod notes;
mod observed;
pub mod pairing;
mod pattern;
mod question;
mod remembered;
#[cfg(not(target_family = "wasm"))]
pub mod roster;
mod runner;
mod screen;
mod shell;
mod state;
#[cfg(test)]
pub(crate) mod testing;
mod turn;

use std::str::FromStr;
use std::sync::Arc;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use account::{Account, AccountFolder, Accounts};
pub use associations::{AssociatedBead, Association, associations};
pub(crate) use bead::names as names_task;
pub use bead::{BeadSource, locate};
pub use closeup::{Closeup, CloseupChange, Colour, Effects, Line, Style, Usage};
pub use conversation::{Candidate, Claim, Conversation, FileEdit, LastWords, Request, ToolCall};
pub use crew::{Crew, OnIt};
pub use holdings::{Holding, holdings};
pub use join::{Surroundings, join, status_file_of};
pub use names::{NAME_LENGTH, is_a_plain_name, plain_name};
pub use notes::{Correction, NextUp, Note, Pause};
pub use observed::{
    AgentProcess, Fleet, Job, Liveness, Lost, Occupant, Pane, PaneId, SeenScreen, SelfReport, ServerEnd, StatusFile,
    StatusWord,
};
pub use pattern::NamePattern;
pub use question::asks_something;
pub use remembered::{Fate, Remembered, Restorable, Restraints};
pub use screen::{Input, Key, KeyAnswer, Prompt, PromptKind, Screen, tick_box};
pub use turn::{EndedTurn, TurnOutcome};

use crate::BadValue;
use crate::health::Freshness;
use crate::ids::{AccountName, ConversationId, HostName, RunId, TaskId, TaskKey, WorkerId, WorkspaceName};
use crate::metrics::TrackRecord;
use crate::run::Run;
use crate::spend::Totals;
use crate::task::{Board, BoardTask, Priority, TaskState};

/// A worker as lists show it. These fields are the public JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Worker {
    pub id: WorkerId,
    /// What a person has called it, or else its session, window or folder, or its status file's `worker_id`.
    pub name: String,
    /// The machine that it works on.
    pub host: HostName,
    /// While its host does not answer, when all this was last known to be true.
    #[schemars(with = "Option<crate::Time>")]
    pub stale_since: Option<Timestamp>,
    /// The tmux session that it is in.
    pub session: Option<String>,
    pub agent: Option<Agent>,
    /// Which of its agent's accounts it uses, where there are several.
    pub account: Option<AccountName>,
    pub model: Option<String>,
    pub tier: Option<Tier>,
    pub state: WorkerState,
    pub state_evidence: Evidence,
    /// When the worker entered this state, if that is known.
    #[schemars(with = "Option<crate::Time>")]
    pub state_since: Option<Timestamp>,
    /// What it is waiting at, if FORGE can read that.
    pub prompt: Option<Prompt>,
    /// While it is idle, the turn that nobody has replied to.
    pub ended_turn: Option<EndedTurn>,
    /// The text in its input box, as far as its screen shows it. No message is sent while there is any.
    pub input_text: Option<String>,
    /// When its usage limit ends, if its screen says.
    #[schemars(with = "Option<crate::Time>")]
    pub limit_ends_at: Option<Timestamp>,
    /// A paused worker that someone gives work to all the same is `working`, and still has this.
    #[schemars(with = "Option<crate::Time>")]
    pub paused_at: Option<Timestamp>,
    /// The latest call that it is in the middle of.
    pub tool: Option<ToolCall>,
    pub bead: Option<TaskId>,
    pub bead_title: Option<String>,
    /// The workspace that holds `bead`, if FORGE has found it.
    pub bead_workspace: Option<WorkspaceName>,
    pub bead_evidence: Option<Evidence>,
    pub bead_source: Option<BeadSource>,
    /// Since when it has been on this bead, or on none, if that is known.
    #[schemars(with = "Option<crate::Time>")]
    pub bead_since: Option<Timestamp>,
    /// The tasks that it is to be given, one at a time, once it has none.
    pub next_up: Vec<TaskKey>,
    pub workspace: Option<WorkspaceName>,
    pub folder: Option<String>,
    /// The git branch that `folder` is on.
    pub branch: Option<String>,
    /// The start of what it was last told, with secrets masked.
    pub last_prompt: Option<String>,
    /// How full its context is, if its status line says.
    pub context_percent: Option<u8>,
    /// The tmux pane, such as `%3`.
    pub pane: Option<String>,
    pub conversation: Option<ConversationId>,
    /// Without a `conversation`, why FORGE cannot tell which of several is its own.
    pub conversation_evidence: Option<Evidence>,
    /// What it has used today, in `conversation` and in those that it had before.
    pub today: Option<Totals>,
    #[schemars(with = "Option<crate::Time>")]
    pub last_activity: Option<Timestamp>,
    /// When the checkout in its folder last moved, as by a commit.
    #[schemars(with = "Option<crate::Time>")]
    pub last_commit_at: Option<Timestamp>,
    pub record: Option<TrackRecord>,
    /// The run that it is.
    pub run: Option<RunId>,
    /// It is one of its agent's own background jobs, which takes no messages.
    pub is_a_job: bool,
}

impl Worker {
    pub fn pane_among<'a>(&self, panes: &'a [Pane]) -> Option<&'a Pane> {
        let number: u32 = self.pane.as_ref()?.strip_prefix('%')?.parse().ok()?;
        panes.iter().find(|pane| pane.id.number == number && pane.worker() == self.id)
    }

    pub fn job_in<'a>(&self, fleet: &'a Fleet) -> Option<&'a Job> {
        fleet.jobs.iter().find(|job| job.worker() == self.id)
    }

    /// Its agent, in a pane or in the background.
    pub fn process_in<'a>(&self, fleet: &'a Fleet) -> Option<&'a AgentProcess> {
        self.pane_among(&fleet.panes).and_then(Pane::agent).or_else(|| Some(&self.job_in(fleet)?.process))
    }

    /// What tmux last showed of a pane may be long over, unless `tmux` is live.
    pub fn is_current(&self, tmux: &Freshness) -> bool {
        self.stale_since.is_none() && (*tmux == Freshness::Live || self.pane.is_none() || !self.host.is_local())
    }

    /// Those that need a person first, and otherwise by name.
    pub fn list_order(&self, other: &Self) -> std::cmp::Ordering {
        let rank =
            |worker: &Self| (!worker.state.needs_a_person(), worker.state.needs_a_person().then_some(worker.state));
        rank(self).cmp(&rank(other)).then_with(|| (&self.name, &self.id).cmp(&(&other.name, &other.id)))
    }

    /// The name by which a person can tell it from another host's worker.
    pub fn full_name(&self) -> String {
        self.name_seen_from(&HostName::local())
    }

    /// The name that it is assigned a task in, if that task's home is on `host`.
    pub fn name_seen_from(&self, host: &HostName) -> String {
        if self.host == *host || self.run.is_some() { self.name.clone() } else { self.host.qualify(&self.name) }
    }

    /// Whether it counts against `workers.max_workers`. A run that has no more attempts to make does not.
    pub fn takes_a_place(&self, runs: &[Run]) -> bool {
        let has_passed = |run: &Run| Some(&run.spec.id) == self.run.as_ref() && run.has_passed();
        self.state != WorkerState::Dead && !runs.iter().any(has_passed)
    }

    /// One in no known workspace may be in a worktree of the task's.
    pub fn is_on_a_branch_named_for(&self, task: BoardTask<'_>) -> bool {
        self.workspace.as_ref().is_none_or(|own| *own == task.board().workspace.name)
            && self.branch.as_ref().is_some_and(|branch| bead::names(branch, task.id().as_str()))
    }

    pub fn task_key(&self) -> Option<TaskKey> {
        Some(TaskKey { workspace: self.bead_workspace.clone()?, id: self.bead.clone()? })
    }

    /// Its bead, if one of the boards has it.
    pub fn task<'a>(&self, boards: &'a [Arc<Board>]) -> Option<BoardTask<'a>> {
        let board = boards.iter().find(|board| Some(&board.workspace.name) == self.bead_workspace.as_ref())?;
        board.get(self.bead.as_ref()?.as_str())
    }

    /// The task that it has yet to close or hand in.
    pub fn task_in_hand<'a>(&self, boards: &'a [Arc<Board>]) -> Option<BoardTask<'a>> {
        self.task(boards).filter(|task| !task.is_finished() && task.state() != TaskState::Review)
    }
}

/// Why FORGE believes something, and how surely.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Evidence {
    pub certainty: Certainty,
    pub reason: String,
}

/// How sure FORGE is of something that it says about a worker.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Certainty {
    Exact,
    Inferred,
    Ambiguous,
}

impl Certainty {
    pub fn because(self, reason: impl Into<String>) -> Evidence {
        Evidence { certainty: self, reason: reason.into() }
    }
}

/// In the order in which they deserve a person's attention.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, JsonSchema, strum::Display, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum WorkerState {
    Waiting,
    Stuck,
    Dead,
    Limited,
    Working,
    Starting,
    Idle,
    Paused,
    Unknown,
}

impl WorkerState {
    pub fn needs_a_person(self) -> bool {
        self <= Self::Limited
    }

    /// Whether it is in the middle of a turn.
    pub fn is_busy(self) -> bool {
        matches!(self, Self::Waiting | Self::Stuck | Self::Working)
    }
}

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumMessage,
    strum::IntoStaticStr,
    strum::VariantArray
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Agent {
    #[strum(message = "Claude Code")]
    ClaudeCode,
    #[strum(message = "Codex")]
    Codex,
    #[strum(message = "OpenCode")]
    Opencode,
    #[strum(message = "Gemini CLI")]
    Gemini,
    #[strum(message = "Qwen Code")]
    QwenCode,
    #[strum(message = "Pi")]
    Pi,
    #[strum(message = "Copilot CLI")]
    CopilotCli,
    #[strum(message = "Aider")]
    Aider,
}

impl Agent {
    /// The name that its makers use.
    pub fn title(self) -> &'static str {
        strum::EnumMessage::get_message(&self).unwrap_or(self.into())
    }
}

impl FromStr for Agent {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        // An agent also goes by its command.
        match text.to_ascii_lowercase().as_str() {
            "claude" => Ok(Self::ClaudeCode),
            "copilot" => Ok(Self::CopilotCli),
            "qwen" => Ok(Self::QwenCode),
            _ => crate::parse_word(text, "an agent"),
        }
    }
}

/// How costly and capable a worker's model is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[derive(Serialize, Deserialize, JsonSchema, strum::Display, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Tier {
    Premium,
    Standard,
    Budget,
    Free,
}

impl Tier {
    /// The tier that work of this priority deserves.
    pub fn for_priority(priority: Priority) -> Self {
        match priority.number() {
            0 => Self::Premium,
            1 => Self::Standard,
            2 => Self::Budget,
            _ => Self::Free,
        }
    }

    /// The tier of a well-known model family.
    pub fn of_model(model: &str) -> Option<Self> {
        let families = [
            ("opus", Self::Premium),
            ("fable", Self::Premium),
            ("sonnet", Self::Standard),
            ("haiku", Self::Budget),
            ("glm", Self::Budget),
        ];
        let model = model.to_ascii_lowercase();
        families.into_iter().find(|(family, _)| model.contains(family)).map(|(_, tier)| tier)
    }
}

impl FromStr for Tier {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        crate::parse_word(text, "a tier")
    }
}
