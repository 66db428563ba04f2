//! What the agents' logs say of usage.

use std::cmp::Reverse;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Service, Tokens};
use crate::conversation::{Clue, Log, Thread};
use crate::ids::{ConversationId, SubagentId, TaskId};
use crate::worker::Agent;

/// Something that a line of an agent's log tells the ledger.
#[derive(Debug, Clone, PartialEq)]
pub enum Finding {
    Call(Call),
    /// At the time of the call that gave it.
    Clue(Thread, Timestamp, Clue),
    Log(Log),
    Closing(Closing),
    Limit(RateLimit),
    Turn(Turn),
}

impl Finding {
    /// Says which of an agent's folders it came from.
    pub fn set_home(&mut self, home: &Arc<str>) {
        match self {
            Self::Call(call) => call.home = Some(home.clone()),
            Self::Limit(limit) => limit.home = Some(home.to_string()),
            Self::Clue(..) | Self::Log(_) | Self::Closing(_) | Self::Turn(_) => {}
        }
    }
}

/// One API call, as a log recorded it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Call {
    /// The same for every record of this call, in whichever file it is found.
    pub key: String,
    pub at: Timestamp,
    pub model: String,
    pub tokens: Tokens,
    /// How often its input has been corrected. A gateway can give an estimate first, and the true counts at the end.
    pub revision: u32,
    /// For a total of many calls, the size of prompt that it is priced by.
    pub sized_as: Option<u64>,
    pub web_searches: u64,
    pub service: Service,
    pub conversation: Option<ConversationId>,
    pub folder: Option<String>,
    /// Made by a subagent or a side question.
    pub sidechain: bool,
    /// If that has a log of its own.
    pub subagent: Option<SubagentId>,
    /// That its folder was on, if its log says.
    pub branch: Option<String>,
    pub agent: Option<Agent>,
    /// The agent's folder that its log is in, which tells its account.
    pub home: Option<Arc<str>>,
    pub record: Record,
    /// It only adds tokens to calls that have rows of their own.
    pub is_top_up: bool,
    /// Only a worker's log names these two.
    pub worker: Option<String>,
    pub bead: Option<TaskId>,
}

impl Call {
    pub fn new(key: String, at: Timestamp, model: Option<String>, tokens: Tokens, agent: Option<Agent>) -> Self {
        Self {
            key,
            at,
            model: model.unwrap_or_else(|| "unknown".into()),
            tokens,
            revision: 0,
            sized_as: None,
            web_searches: 0,
            service: Service::default(),
            conversation: None,
            folder: None,
            sidechain: false,
            subagent: None,
            branch: None,
            agent,
            home: None,
            record: Record::Own,
            is_top_up: false,
            worker: None,
            bead: None,
        }
    }

    /// Of two records of one call, whether to keep this one. The database decides in the same way.
    pub fn is_better_than(&self, other: &Self) -> bool {
        let rank = |call: &Self| {
            (Reverse(call.record), call.revision, call.tokens.output, call.tokens.prompt(), !call.sidechain)
        };
        rank(self) > rank(other)
    }
}

/// Where a call is known from, best first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Record {
    /// The agent's own log.
    Own = 0,
    /// A line of its output in a worker's log, whose count of output is only a start.
    Stream = 1,
    /// Such a line from a gateway, whose input may be an estimate, so that its key need not be that of the agent's own record.
    /// It counts only if the conversation has no log of its own.
    Provisional = 2,
    /// What a turn's total there holds beyond its lines. It too counts only then.
    Remainder = 3,
    /// The terminal app's database. It counts only if the conversation is known from nowhere else.
    Imported = 4,
}

/// Claude Code's own running total for one model, which has calls that its transcript lacks.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Closing {
    pub conversation: ConversationId,
    /// When the total began. Resumes and forks carry it on, and so share this.
    pub began_at: Timestamp,
    pub at: Timestamp,
    pub model: String,
    pub tokens: Tokens,
}

/// A provider's own figure for one of its windows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RateLimit {
    pub agent: Agent,
    /// As a [`Call`] has it.
    pub home: Option<String>,
    pub minutes: u32,
    pub used_percent: f64,
    pub resets_at: Timestamp,
    pub as_of: Timestamp,
}

/// A worker's log says whose a stretch of a conversation was.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Turn {
    pub conversation: ConversationId,
    pub worker: String,
    pub bead: Option<TaskId>,
    pub span: std::ops::Range<Timestamp>,
}
