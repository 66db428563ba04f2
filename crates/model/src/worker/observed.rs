//! What is seen of the fleet, as plain data that could come from another host.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::AccountFolder;
use super::{Agent, Candidate, Conversation, PromptKind, Restraints, Screen, WorkerState};
use crate::format::counted;
use crate::health::{Freshness, Source, Warning};
use crate::ids::{AccountName, ConversationId, HostName, TaskId, WorkerId};

/// One look at a machine's panes and status files.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fleet {
    pub panes: Vec<Pane>,
    /// Whether `panes` is current. Status files always are.
    pub freshness: Freshness,
    pub status_files: Vec<StatusFile>,
    /// But for those that a pane is attached to.
    pub jobs: Vec<Job>,
    pub warnings: Vec<Warning>,
    /// For a few minutes after it happened.
    pub server_end: Option<ServerEnd>,
}

/// An agent that works in the background, under its own supervisor and in no pane.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Job {
    /// It has the agent's own id for it.
    pub name: String,
    pub folder: PathBuf,
    /// The agent's folder that its files are in.
    pub home: PathBuf,
    /// What a person can run to take it into a terminal.
    pub attach_command: String,
    pub process: AgentProcess,
}

impl Job {
    pub fn worker(&self) -> WorkerId {
        self.name.as_str().into()
    }
}

/// The tmux server has ended, with these in it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ServerEnd {
    pub panes: usize,
    pub agents: Vec<WorkerId>,
}

impl ServerEnd {
    /// tmux ends by itself with its last pane, so an end with one pane is news only if its worker is `lost`.
    pub fn warning(&self, lost: &[Lost]) -> Option<Warning> {
        let is_lost = |agent: &WorkerId| lost.iter().any(|lost| lost.worker_id == *agent);
        let is_news = self.agents.iter().any(|agent| self.panes > 1 || is_lost(agent));
        let workers = counted(self.agents.len(), "worker");
        is_news.then(|| Warning::new(Source::Workers, format!("The tmux server has ended, and {workers} with it")))
    }
}

/// Pane numbers start again with each tmux server, so the server is part of the id.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct PaneId {
    pub server_pid: u32,
    pub server_started: u64,
    pub number: u32,
}

impl PaneId {
    pub fn worker(self) -> WorkerId {
        self.to_string().into()
    }

    pub fn shares_a_server_with(self, other: Self) -> bool {
        (self.server_pid, self.server_started) == (other.server_pid, other.server_started)
    }

    /// The pane as tmux names it, such as `%3`.
    pub fn target(self) -> String {
        format!("%{}", self.number)
    }
}

impl fmt::Display for PaneId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "tmux-{}-{}-{}", self.server_pid, self.server_started, self.number)
    }
}

/// A tmux pane, and what runs in it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pane {
    pub id: PaneId,
    pub host: HostName,
    pub session: String,
    /// Its window's name, unless tmux chose that.
    pub window: Option<String>,
    pub folder: Option<PathBuf>,
    /// The top of the git checkout that holds `folder`.
    pub checkout: Option<PathBuf>,
    /// The git branch that `folder` is on.
    pub branch: Option<String>,
    pub last_commit_at: Option<Timestamp>,
    pub title: String,
    pub occupant: Occupant,
    /// The pane's process and all its descendants.
    pub pids: Vec<u32>,
    /// The last output in the pane's window, which its other panes share.
    pub last_output: Option<Timestamp>,
    /// The pane's `@bead` option.
    pub bead_tag: Option<TaskId>,
    /// For an agent.
    pub screen: Option<SeenScreen>,
    /// What an agent's or a dead pane's screen shows, without its colours.
    pub text: Option<Arc<str>>,
}

impl Pane {
    /// An agent writes its files only within this time of printing something.
    pub const STIR: jiff::SignedDuration = jiff::SignedDuration::from_secs(8);

    pub fn worker(&self) -> WorkerId {
        if self.host.is_local() { self.id.worker() } else { self.host.qualify(self.id).into() }
    }

    pub fn stirs(&self, now: Timestamp) -> bool {
        self.last_output.is_none_or(|at| now.duration_since(at) < Self::STIR)
    }

    pub fn agent(&self) -> Option<&AgentProcess> {
        match &self.occupant {
            Occupant::Agent(process) => Some(process),
            _ => None,
        }
    }

    /// Whether its agent would lose work by ending now. A headless one has no such screen, and ends with its turn.
    pub fn is_in_a_turn(&self) -> bool {
        let (Some(process), Some(seen)) = (self.agent().filter(|process| !process.is_attached), &self.screen) else {
            return false;
        };
        let screen = &seen.screen;
        let says_so = process.report.as_ref().is_some_and(|report| report.is_in_a_turn);
        let Some(prompt) = &screen.prompt else { return screen.is_working || (says_so && screen.input.is_some()) };
        // A person can also open a menu between turns, and leave by it.
        let is_in_a_call = process.conversation.as_ref().is_some_and(|own| !own.running.is_empty());
        prompt.kind == PromptKind::Permission || says_so || is_in_a_call || screen.title == Some(WorkerState::Waiting)
    }
}

/// What a pane's screen says, and since when.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SeenScreen {
    pub screen: Screen,
    /// Since when it has said this.
    pub since: Option<Timestamp>,
    pub limit_ends_at: Option<Timestamp>,
}

/// What runs in a pane.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Occupant {
    Agent(Box<AgentProcess>),
    /// Something that FORGE does not know, which is a worker if its session is named like one.
    Program,
    /// FORGE, making a run's attempts.
    RunLoop,
    /// A shell at its prompt, an editor, a pager or FORGE itself.
    Person,
    Exited {
        status: Option<i32>,
        /// What ran here, if FORGE saw it.
        agent: Option<Agent>,
    },
}

/// The agent that runs in a pane.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct AgentProcess {
    pub agent: Agent,
    pub pid: u32,
    pub started_at: Option<Timestamp>,
    /// The model on its command line.
    pub model: Option<String>,
    /// As its own environment has it, if that can be read.
    pub account_folder: Option<AccountFolder>,
    /// That account's [label](super::Accounts::label).
    pub account: Option<AccountName>,
    /// The `--bead-ref` of the agent or of a launcher above it.
    pub bead_argument: Option<TaskId>,
    pub restraints: Restraints,
    /// The conversation that FORGE restored it in. It may have gone on to another.
    pub resumed: Option<ConversationId>,
    pub report: Option<SelfReport>,
    /// It only shows a [`Job`], whose work goes on when it ends.
    pub is_attached: bool,
    pub conversation: Option<Conversation>,
    /// What a person can choose from, where `conversation` is not exact.
    pub candidates: Vec<Candidate>,
}

impl AgentProcess {
    pub fn new(agent: Agent, pid: u32) -> Self {
        Self {
            agent,
            pid,
            started_at: None,
            model: None,
            account_folder: None,
            account: None,
            bead_argument: None,
            restraints: Restraints::default(),
            resumed: None,
            report: None,
            is_attached: false,
            conversation: None,
            candidates: Vec::new(),
        }
    }
}

/// A worker that went in the middle of a turn, with no pane left to show it dead.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lost {
    pub worker_id: WorkerId,
    pub worker: String,
    pub at: Timestamp,
    /// It went while no server was running, so it may have finished that turn first.
    pub was_unwatched: bool,
}

/// What an agent says of itself in its own state file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SelfReport {
    pub conversation: Option<ConversationId>,
    pub state: Option<WorkerState>,
    pub waiting_for: Option<String>,
    /// It is at work, or its work waits for an answer.
    pub is_in_a_turn: bool,
    /// It is idle, and a command that it started is still running.
    pub has_a_background_job: bool,
    pub since: Option<Timestamp>,
}

/// A file in `FORGE_HOME/status/`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StatusFile {
    pub path: PathBuf,
    pub worker_id: String,
    pub status: StatusWord,
    pub model: Option<String>,
    pub folder: Option<PathBuf>,
    pub process: Liveness,
    pub bead: Option<TaskId>,
    /// Whether it names any current task, be it a bead or not.
    pub has_task: bool,
    pub last_activity: Option<Timestamp>,
    pub paused_at: Option<Timestamp>,
    /// From its file in `FORGE_HOME/heartbeat/`.
    pub heartbeat: Option<Timestamp>,
}

impl StatusFile {
    /// The id of the worker that this file alone makes, with no pane.
    pub fn worker(&self) -> WorkerId {
        format!("status-{}", self.worker_id).into()
    }
}

/// Whether the process that a status file names is running.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Liveness {
    /// The file gives no process id.
    Unnamed,
    Alive(u32),
    Gone(u32),
}

/// The state that a status file gives.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum StatusWord {
    Active,
    Idle,
    Starting,
    Spawned,
    Paused,
    Failed,
    Stopped,
    Error,
    Unknown,
}
