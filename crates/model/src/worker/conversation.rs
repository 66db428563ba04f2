//! What an agent's log says of its work.

use std::sync::Arc;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Evidence;
use crate::ids::{ConversationId, TaskId};

/// The conversation that an agent process is in.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Conversation {
    pub id: ConversationId,
    pub evidence: Evidence,
    pub model: Option<String>,
    /// Oldest first, its subagents' included.
    pub running: Vec<ToolCall>,
    /// The same calls in full. One of them may be waiting for approval.
    pub requests: Vec<Request>,
    /// Oldest first.
    pub claims: Vec<Claim>,
    /// The files that it edited last, its subagents' included.
    pub edits: Vec<FileEdit>,
    pub last_words: Option<LastWords>,
    /// The start of it, on one line and with secrets masked.
    pub last_prompt: Option<Arc<str>>,
    /// The end of its latest answer, even if it has been prompted since.
    pub latest_answer: Option<Arc<str>>,
    /// As its status line last said.
    pub context_percent: Option<u8>,
}

impl Conversation {
    pub fn new(id: ConversationId, evidence: Evidence) -> Self {
        Self {
            id,
            evidence,
            model: None,
            running: Vec::new(),
            requests: Vec::new(),
            claims: Vec::new(),
            edits: Vec::new(),
            last_words: None,
            last_prompt: None,
            latest_answer: None,
            context_percent: None,
        }
    }

    pub fn open_claim(&self) -> Option<&Claim> {
        self.claims.iter().rfind(|claim| claim.until.is_none())
    }
}

/// How an agent's log ends.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LastWords {
    pub at: Timestamp,
    /// The end of its latest message, with secrets masked. `None` if a prompt or a tool's call has followed that.
    pub text: Option<Arc<str>>,
    pub asks_something: bool,
    /// A person began this turn.
    pub are_to_a_person: bool,
    /// It has started a background job since it was last prompted.
    pub began_a_job: bool,
    /// When a loop or a timer should have begun the next turn.
    pub restarts_at: Option<Timestamp>,
}

/// One use of a tool. These fields are the public JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// Its command, path or query, cut short.
    pub argument: String,
    #[schemars(with = "crate::Time")]
    pub started_at: Timestamp,
    #[schemars(with = "Option<crate::Time>")]
    pub ended_at: Option<Timestamp>,
    pub failed: bool,
}

/// All that an agent has asked of a tool.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    pub tool: String,
    /// As they were logged, which is a JSON object for most tools.
    pub arguments: Arc<str>,
}

/// The last time that an agent edited a file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileEdit {
    /// As the agent wrote it, which may be from its folder.
    pub path: String,
    pub at: Timestamp,
}

/// A bead that an agent took with a command of its own.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    /// As it was typed, which may be without its prefix.
    pub bead: TaskId,
    pub at: Timestamp,
    /// When it closed or released the bead, or took another.
    pub until: Option<Timestamp>,
    /// One that it only moved on from is still its own in the tracker.
    pub was_given_up: bool,
}

/// A conversation that was written to in an agent's folder while the agent ran, and so may be its own.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Candidate {
    pub id: ConversationId,
    pub title: Option<String>,
    pub started_at: Timestamp,
}
