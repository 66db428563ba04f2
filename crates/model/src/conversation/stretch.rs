//! A span of a conversation that was on one bead.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::ids::{ConversationId, SubagentId, TaskId};
use crate::worker::{Certainty, Evidence};

/// A conversation's own line of work, or one of its subagents'. Each has its own log.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Thread {
    pub conversation: ConversationId,
    pub subagent: Option<SubagentId>,
}

impl Thread {
    /// Its id in an agent's database.
    pub fn session(&self) -> &str {
        self.subagent.as_ref().map_or(self.conversation.as_str(), SubagentId::as_str)
    }
}

impl From<ConversationId> for Thread {
    fn from(conversation: ConversationId) -> Self {
        Self { conversation, subagent: None }
    }
}

/// These fields are the public JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Stretch {
    /// `None` where a person has said that it was on no bead.
    pub bead: Option<TaskId>,
    /// Of the workspace that holds `bead`, if FORGE has found it.
    pub workspace_folder: Option<String>,
    pub source: StretchSource,
    #[schemars(with = "crate::Time")]
    pub started_at: Timestamp,
    /// `None` if it lasts to the conversation's end.
    #[schemars(with = "Option<crate::Time>")]
    pub ended_at: Option<Timestamp>,
    /// It rests on a claim that the log never gives up.
    pub is_unreleased: bool,
}

impl Stretch {
    pub fn holds(&self, at: Timestamp) -> bool {
        self.started_at <= at && self.ended_at.is_none_or(|end| at < end)
    }
}

/// In order of weight.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[derive(Serialize, Deserialize, JsonSchema, strum::Display, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum StretchSource {
    Correction,
    Claim,
    Commit,
    Close,
    Prompt,
    Branch,
}

impl StretchSource {
    pub fn evidence(self) -> Evidence {
        match self {
            Self::Correction => Certainty::Exact.because("A person said so"),
            Self::Claim => Certainty::Exact.because("It claimed this bead"),
            Self::Commit => Certainty::Inferred.because("Its commit names this bead"),
            Self::Close => Certainty::Inferred.because("It closed this bead"),
            Self::Prompt => Certainty::Inferred.because("Its first prompt names this bead"),
            Self::Branch => Certainty::Inferred.because("Its branch names this bead"),
        }
    }
}
