//! A conversation is a list of records that is only ever added to. `forge.db` keeps them in this form.

mod findings;
mod transcript;

use std::fmt;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use findings::{Cell, Findings, Table};
pub use transcript::{CardState, ChatView, Draft, Line, Part, Pulse, Sent, Summary, can_retry, transcript};

use crate::action::{Plan, Report};
use crate::ids::PlanId;

/// The longest message, in characters.
pub const MESSAGE_LIMIT: usize = 20_000;

/// What the built-in interpreter understands. Words in capitals stand for an id, a name or a text.
pub const PHRASES: [&str; 20] = [
    "Who needs me?",
    "Show me ready tasks sorted by value",
    "What did I spend today?",
    "Suggest task for idle worker",
    "Show P0 tasks",
    "Show workers",
    "What's blocking TASK?",
    "How much did TASK cost?",
    "What is in review?",
    "Assign TASK to WORKER",
    "Spawn 2 sonnet workers",
    "Kill the idle worker",
    "Pause all workers",
    "Tell WORKER: TEXT",
    "Create task: TITLE",
    "Close TASK: REASON",
    "Run TASK",
    "Answer DECISION: TEXT",
    "Show my quota",
    "What happened recently?",
];

/// What can answer in chat.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ProviderKind {
    Anthropic,
    Claude,
    Openai,
    BuiltIn,
}

impl std::str::FromStr for ProviderKind {
    type Err = crate::BadValue;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        crate::parse_word(text, "a provider")
    }
}

/// These fields are the public JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answerer {
    pub provider: ProviderKind,
    pub model: Option<String>,
    pub host: Option<String>,
}

impl Answerer {
    pub const BUILT_IN: Self = Self { provider: ProviderKind::BuiltIn, model: None, host: None };
}

impl fmt::Display for Answerer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.model, &self.host) {
            (Some(model), Some(host)) => write!(f, "{model} at {host}"),
            (Some(model), None) => write!(f, "{model}, through the claude command"),
            (None, _) => f.write_str("the built-in interpreter, with no model"),
        }
    }
}

/// A model's call of a tool.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolUse {
    pub id: String,
    pub name: String,
    /// As the model wrote it, which need not be JSON.
    pub input: String,
}

/// One part of a model's reply.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Block {
    Text(String),
    Tool(ToolUse),
    /// JSON that only its provider reads, such as thinking. It goes back unchanged.
    Opaque(String),
}

/// A plan that a model has made. Only a person can confirm it. These fields are the public JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Proposal {
    #[serde(flatten)]
    pub plan: Plan,
    #[schemars(with = "crate::Time")]
    pub expires_at: Timestamp,
    /// The agent that made it over MCP.
    pub by: Option<String>,
}

/// What came of a call of a tool.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolResult {
    Found(Findings),
    Planned(Proposal),
    Refused(String),
}

impl ToolResult {
    pub fn is_error(&self) -> bool {
        matches!(self, Self::Refused(_))
    }

    /// What a model is told.
    pub fn text(&self) -> String {
        match self {
            Self::Found(findings) => findings.text(),
            Self::Refused(reason) => reason.clone(),
            Self::Planned(Proposal { plan, expires_at, .. }) => {
                let steps = plan.steps.iter().map(|step| step.text()).chain(plan.cautions.iter().map(String::as_str));
                let steps: String = steps.map(|step| format!("\n- {}", crate::format::shorten(step, 500))).collect();
                let tasks = plan.task_lines().into_iter();
                let tasks: String =
                    tasks.map(|task| format!("\nTask {}", task.replace(char::is_control, " "))).collect();
                format!(
                    "Nothing has been done yet. Plan {} waits for a person to confirm it, until {expires_at:.0}.\n{}:{steps}{tasks}",
                    plan.id, plan.title
                )
            }
        }
    }
}

/// One stored event of a conversation.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    Said(String),
    Retried,
    /// `prefix` is a checksum of all that the model was sent, since its thinking holds only after exactly that.
    Reply {
        by: Answerer,
        blocks: Vec<Block>,
        prefix: u32,
    },
    Used {
        id: String,
        result: ToolResult,
    },
    /// With no report, it was cancelled.
    Settled {
        plan: PlanId,
        report: Option<Report>,
    },
    /// `said` is what had come by then. A model is sent neither.
    Failed {
        said: String,
        cause: String,
    },
}

/// A record's place among those of all conversations. A later record has a higher one.
pub type Position = i64;

pub fn tool_uses(blocks: &[Block]) -> impl Iterator<Item = &ToolUse> {
    blocks.iter().filter_map(|block| if let Block::Tool(tool) = block { Some(tool) } else { None })
}
