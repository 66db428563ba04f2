//! The questions that reports ask of a ledger, and its answers.

use std::collections::HashMap;
use std::ops::Range;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{ConversationSpend, CostReport, Service, Tokens, Totals};
use crate::ids::{ConversationId, HostName, TaskId};
use crate::worker::Agent;

/// Calls that share all that decides their price.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallGroup {
    pub latest: Timestamp,
    pub model: String,
    pub service: Service,
    /// A size that prices their prompts as their own sizes would.
    pub prompt_band: u64,
    pub calls: u64,
    pub tokens: Tokens,
    pub web_searches: u64,
    pub agent: Option<Agent>,
    /// The agent's folder that their logs are in.
    pub home: Option<String>,
    /// The machine that they were made on.
    pub host: HostName,
    /// Empty unless it was asked for.
    pub owner: Owner,
}

/// Whose some calls are.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Owner {
    pub conversation: Option<ConversationId>,
    pub folder: Option<String>,
    pub sidechain: bool,
    /// By a worker's log, or else by the association that held at the time.
    pub worker: Option<String>,
    pub bead: Option<TaskId>,
    pub workspace_folder: Option<String>,
}

/// Which calls to sum, and how finely.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Slice {
    /// It starts and ends on quarters.
    pub period: Range<Timestamp>,
    pub grain: Grain,
    pub detail: Detail,
}

/// How finely usage is summed over time.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Grain {
    Whole,
    Quarter,
    /// Days, given a zone's offset in seconds from each time on.
    Day(Vec<(Timestamp, i32)>),
}

/// How much a sum of usage says of whose it is.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Detail {
    None,
    Owners,
    /// Only the calls that are on these beads, or with none named on any; by their owners.
    Beads(Vec<TaskId>),
    /// Only the calls of these conversations; by their owners.
    Conversations(Vec<ConversationId>),
}

/// How far a hub has copied a node's ledger.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LedgerCursor {
    /// A new database has another, and starts its revisions again.
    pub ledger: String,
    pub revision: u32,
}

/// The quarters of an hour whose sums have changed since a cursor, each in full.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LedgerNews {
    pub quarters: Vec<i64>,
    pub groups: Vec<CallGroup>,
    /// For each group, the kind of record that it is from. A better one makes others of its conversation needless.
    pub records: Vec<u8>,
    pub cursor: LedgerCursor,
    pub has_more: bool,
}

/// One day's spend.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Today {
    pub period: Range<Timestamp>,
    pub by_model: CostReport,
    pub by_conversation: HashMap<ConversationId, ConversationSpend>,
    /// By the workspace's folder, and then by the worker's name.
    pub by_worker: HashMap<String, HashMap<String, Totals>>,
    /// By the worker's name, in parts that each have one conversation.
    pub by_name: HashMap<String, Vec<(Option<ConversationId>, Totals)>>,
}

impl Today {
    /// What workers of this name have spent outside one conversation, as before a `/clear`.
    pub fn outside(&self, conversation: &ConversationId, name: &str) -> Totals {
        let parts = self.by_name.get(name).into_iter().flatten();
        parts.filter(|(own, _)| own.as_ref() != Some(conversation)).map(|(_, totals)| *totals).sum()
    }
}
