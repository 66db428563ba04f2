//! What was said and done in a conversation, and which part of that to read.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::listing::Summary;
use super::stretch::{Stretch, Thread};
use crate::ids::{SubagentId, TaskId, TaskKey};
use crate::spend::Totals;
use crate::views::SafeHtml;
use crate::worker::Evidence;

/// Whose a message is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[schemars(rename = "MessageRole")]
pub enum Role {
    User,
    Assistant,
    Tool,
    /// The agent program's own, as when it compacts the conversation.
    System,
}

/// These fields are the public JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Message {
    /// Its place in its thread, from 1.
    pub number: usize,
    pub role: Role,
    #[schemars(with = "crate::Time")]
    pub at: Timestamp,
    /// For a tool, its command, path or query.
    pub text: String,
    pub tool: Option<ToolUse>,
    /// For a prompt, what its turn has used, subagents included.
    pub totals: Option<Totals>,
    /// Those that began with this message.
    pub subagents: Vec<Subagent>,
}

/// These fields are the public JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ToolUse {
    pub name: String,
    pub has_ended: bool,
    pub failed: bool,
    /// `None` if it was not asked for.
    pub output: Option<String>,
    /// What it changed in files, as a unified diff.
    pub diff: Option<String>,
}

/// These fields are the public JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Subagent {
    pub id: SubagentId,
    /// The start of its first prompt.
    pub title: Option<String>,
    /// Empty if they were not asked for.
    pub messages: Vec<Message>,
}

/// Which messages of a thread to read.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reading {
    pub thread: Thread,
    /// Only the prompts, and the last answer of each turn.
    pub is_brief: bool,
    /// Only those that have all these words.
    pub find: String,
    /// Only those from while it was on this bead, if its log tells when that was.
    pub bead: Option<TaskId>,
    /// Only those with a lower number.
    pub before: Option<usize>,
    /// Only the last so many.
    pub limit: Option<usize>,
    /// With the tools' output, all diffs and the subagents' messages.
    pub is_in_full: bool,
}

impl Reading {
    pub const PAGE: usize = 60;

    pub fn of(thread: Thread) -> Self {
        Self { thread, is_brief: false, find: String::new(), bead: None, before: None, limit: None, is_in_full: false }
    }
}

/// The messages that a [`Reading`] asks for, oldest first.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Transcript {
    pub messages: Vec<Message>,
    /// How many more fit before these.
    pub earlier: usize,
    pub has_later: bool,
    /// The `before` of the next page, unless that is the last.
    pub next_before: Option<usize>,
    /// For each prompt among `messages`, its number and when its turn ended.
    pub turns: Vec<(usize, Option<Timestamp>)>,
    /// Why there is nothing to read.
    pub problem: Option<String>,
}

/// A transcript as the page shows it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TranscriptView {
    /// Its prompts and answers have no text, since that is in `html`.
    pub transcript: Transcript,
    /// For each message.
    pub html: Vec<Option<SafeHtml>>,
}

/// One conversation, apart from its messages. These fields are the public JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ConversationDetails")]
pub struct Details {
    #[serde(flatten)]
    pub summary: Summary,
    /// What its log says of its beads, oldest first.
    pub stretches: Vec<BeadStretch>,
    /// For a shell.
    pub resume_command: Option<String>,
}

/// A stretch, with whose it is and its task. These fields are the public JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct BeadStretch {
    #[serde(flatten)]
    pub stretch: Stretch,
    pub subagent: Option<SubagentId>,
    pub evidence: Evidence,
    /// These two if a workspace has the bead.
    pub task: Option<TaskKey>,
    pub title: Option<String>,
}
