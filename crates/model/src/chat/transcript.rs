//! A conversation as people see it.

use std::collections::HashMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Answerer, Block, Findings, Position, Proposal, ProviderKind, Record, ToolResult, tool_uses};
use crate::action::{Refusal, Report};
use crate::ids::ChatId;
use crate::views::SafeHtml;

/// What has become of a plan that is shown in a conversation.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CardState {
    /// Unless it has expired.
    Waiting,
    Cancelled,
    Ended(Report),
}

/// `W` is the form of a model's words.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Part<W> {
    Said(String),
    Words(W),
    /// `is_the_answer` if no model is going to put it into words.
    Tool {
        name: String,
        input: String,
        result: Option<Result<Findings, String>>,
        is_the_answer: bool,
    },
    Card(Box<Proposal>, CardState),
    Failure(String),
}

/// One thing that a conversation shows, with a key that stays as the conversation grows.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Line<W> {
    pub key: (Position, usize),
    pub part: Part<W>,
}

pub fn transcript<W>(records: &[(Position, Record)], words: impl Fn(&str) -> W) -> Vec<Line<W>> {
    let mut results = HashMap::new();
    let mut endings = HashMap::new();
    for (_, record) in records {
        match record {
            Record::Used { id, result } => drop(results.insert(id, result)),
            Record::Settled { plan, report } => {
                endings.entry(plan).or_insert(report.clone().map_or(CardState::Cancelled, CardState::Ended));
            }
            _ => {}
        }
    }
    let spoken = |text: &str| (!text.trim().is_empty()).then(|| Part::Words(words(text)));
    let of_block = |by: &Answerer, block: &Block| match block {
        Block::Text(text) => spoken(text),
        Block::Opaque(_) => None,
        Block::Tool(tool) => {
            let result = match results.get(&tool.id) {
                Some(ToolResult::Planned(proposal)) => {
                    let state = endings.get(&proposal.plan.id).cloned().unwrap_or(CardState::Waiting);
                    return Some(Part::Card(Box::new(proposal.clone()), state));
                }
                Some(ToolResult::Found(findings)) => Some(Ok(findings.clone())),
                Some(ToolResult::Refused(reason)) => Some(Err(reason.clone())),
                None => None,
            };
            let is_the_answer = by.provider == ProviderKind::BuiltIn;
            Some(Part::Tool { name: tool.name.clone(), input: tool.input.clone(), result, is_the_answer })
        }
    };
    let parts = |record: &Record| match record {
        Record::Said(text) => vec![Part::Said(text.clone())],
        Record::Reply { by, blocks, .. } => blocks.iter().filter_map(|block| of_block(by, block)).collect(),
        Record::Failed { said, cause } => spoken(said).into_iter().chain([Part::Failure(cause.clone())]).collect(),
        Record::Retried | Record::Used { .. } | Record::Settled { .. } => Vec::new(),
    };
    let lines = |(position, record): &(Position, Record)| {
        let position = *position;
        parts(record).into_iter().enumerate().map(move |(index, part)| Line { key: (position, index), part })
    };
    records.iter().flat_map(lines).collect()
}

/// Whether the last message has had no whole answer, as after an error, a stop or a restart.
pub fn can_retry(records: &[(Position, Record)]) -> bool {
    match records.iter().rfind(|(_, record)| !matches!(record, Record::Settled { .. })) {
        Some((_, Record::Reply { blocks, .. })) => tool_uses(blocks).next().is_some(),
        last => last.is_some(),
    }
}

/// A conversation as the list of them shows it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    pub id: ChatId,
    /// The start of its first message.
    pub title: String,
    pub updated_at: Timestamp,
}

/// All that the chat page shows.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChatView {
    pub answerer: Option<Answerer>,
    /// Why no message can be answered, or the history cannot be read.
    pub problem: Option<String>,
    /// `None` for one that has not begun.
    pub id: Option<ChatId>,
    pub lines: Vec<Line<SafeHtml>>,
    /// Of its last record that is not a card's outcome.
    pub position: Position,
    pub is_answering: bool,
    pub can_retry: bool,
    /// The person's conversations, the latest first.
    pub all: Vec<Summary>,
}

/// The part of an answer that has not been kept yet.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Draft<W> {
    pub chat: ChatId,
    /// The record that it follows.
    pub after: Position,
    pub words: W,
    /// Why nothing is coming just now.
    pub status: Option<String>,
}

/// What a person's tabs are told of their chat.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pulse<W> {
    /// Changes whenever one of their conversations does.
    pub revision: u64,
    pub draft: Option<Draft<W>>,
}

/// What came of sending a message.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Sent {
    To(ChatId),
    TooFast { until: Timestamp },
    Refused(Refusal),
}
