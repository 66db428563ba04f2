//! The calls in a worker's log: Claude Code's `stream-json`, or any lines with Anthropic's or OpenAI's usage.
//!
//! An `assistant` line knows its input, but only the start of its output. The turn's `result` has the rest, as running totals.

use std::collections::BTreeMap;

use forge_model::Timestamp;
use forge_model::ids::{ConversationId, TaskId};
use forge_model::lenient::Scalar;
use forge_model::spend::{self, Call, Finding, Tokens, Turn};
use forge_model::worker::Agent;
use serde::{Deserialize, Serialize};

use super::{BadRecord, Line};
use crate::claude::{LimitInfo, Message, ModelUsage, Usage, by_model};
use crate::log::mentions;

/// A log can hold thousands of runs. Only the latest few can be going on.
const MOST_SESSIONS: usize = 16;
const MOST_CALLS_IN_A_TURN: usize = 5_000;

type ByModel = BTreeMap<String, Tokens>;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct WorkerLog {
    worker: String,
    /// The latest last.
    sessions: Vec<Session>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Session {
    id: Option<ConversationId>,
    folder: Option<String>,
    model: Option<String>,
    /// What its last `result` said, and when.
    totals: ByModel,
    turn_began_at: Timestamp,
    /// This turn's calls so far, by key.
    turn: BTreeMap<String, Tokens>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Record {
    #[serde(rename = "type")]
    kind: Scalar,
    uuid: Scalar,
    id: Scalar,
    session_id: Scalar,
    request_id: Scalar,
    parent_tool_use_id: Scalar,
    timestamp: Scalar,
    written_at: Scalar,
    cwd: Scalar,
    model: Scalar,
    bead_id: Scalar,
    message: Option<MessageOrText>,
    usage: Option<Usage>,
    #[serde(rename = "modelUsage")]
    model_usage: BTreeMap<String, ModelUsage>,
    model_usage_since_last_result: Option<BTreeMap<String, ModelUsage>>,
    rate_limit_info: Option<LimitInfo>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum MessageOrText {
    Message(Box<Message>),
    Other(serde::de::IgnoredAny),
}

impl WorkerLog {
    pub fn of(worker: String) -> Self {
        Self { worker, sessions: Vec::new() }
    }

    pub(super) fn read(&mut self, line: Line<'_>) -> Result<Vec<Finding>, BadRecord> {
        if !line.text.starts_with(b"{") || !mentions(line.text, &["sage\"", "\"init\"", "\"rate_limit_info\""]) {
            return Ok(Vec::new());
        }
        let mut record: Record = match serde_json::from_slice(line.text) {
            Err(_) if !mentions(line.text, &["\"usage\"", "\"modelUsage\""]) => return Ok(Vec::new()),
            parsed => parsed?,
        };
        let text = |field: &mut Scalar| std::mem::take(field).into_text();
        let stated = record.timestamp.clone().into_instant()?.or(record.written_at.clone().into_instant()?);
        let (id, bead) =
            (text(&mut record.session_id).map(ConversationId::from), text(&mut record.bead_id).map(TaskId::from));
        let earlier =
            self.sessions.iter().position(|session| session.id == id).map(|place| self.sessions.remove(place));
        let mut session = earlier.unwrap_or(Session { id: id.clone(), ..Session::default() });
        session.folder = text(&mut record.cwd).or(session.folder);
        let whose = id.as_ref().map_or(self.worker.as_str(), ConversationId::as_str);
        let nameless = format!("log:{whose}:{}:{:08x}", line.offset, crc32fast::hash(line.text));
        let at = stated.unwrap_or(line.undated);
        let mut found: Vec<Finding> =
            record.rate_limit_info.take().into_iter().flat_map(|info| info.limits(at)).collect();
        let calls = match text(&mut record.kind).unwrap_or_default().to_ascii_lowercase().as_str() {
            "result" => {
                // The transcript's own time for the last call can be a little later.
                let span = std::mem::replace(&mut session.turn_began_at, at)..at + std::time::Duration::from_secs(1);
                let turn = |conversation| Turn { conversation, worker: self.worker.clone(), bead: bead.clone(), span };
                found.extend(id.clone().map(turn).map(Finding::Turn));
                session.remainders(record, nameless, at)
            }
            "assistant" | "" => session.call(record, nameless, at).map(Vec::from_iter),
            _ => {
                session.model = record.model.into_text().or(session.model);
                Ok(Vec::new())
            }
        };
        let folder = session.folder.clone();
        self.sessions.drain(..self.sessions.len().saturating_sub(MOST_SESSIONS));
        self.sessions.push(session);
        found.extend(calls?.into_iter().map(|call| {
            let (conversation, worker, agent) =
                (id.clone(), Some(self.worker.clone()), id.as_ref().map(|_| Agent::ClaudeCode));
            Finding::Call(Call { conversation, folder: folder.clone(), worker, bead: bead.clone(), agent, ..call })
        }));
        Ok(found)
    }
}

impl Session {
    fn call(&mut self, record: Record, nameless: String, at: Timestamp) -> Result<Option<Call>, BadRecord> {
        let message = match record.message {
            Some(MessageOrText::Message(message)) if message.usage.is_some() => *message,
            _ => Message { id: record.id, model: record.model, usage: record.usage, ..Message::default() },
        };
        self.model = message.model.into_text().filter(|model| !model.starts_with('<')).or(self.model.take());
        let usage = message.usage.unwrap_or_default();
        let tokens = usage.tokens()?;
        if tokens.total() == 0 {
            return Ok(None);
        }
        let key = message
            .id
            .into_text()
            .map_or(nameless, |id| crate::claude::key(&id, record.request_id != Scalar::Absent, tokens));
        if self.turn.len() < MOST_CALLS_IN_A_TURN {
            let known = self.turn.entry(format!("{}\n{key}", self.model.as_deref().unwrap_or_default())).or_default();
            *known = std::cmp::max_by_key(*known, tokens, Tokens::total);
        }
        let call = Call::new(key, at, self.model.clone(), tokens, None);
        Ok(Some(Call {
            record: spend::Record::Stream,
            service: usage.service(),
            sidechain: record.parent_tool_use_id != Scalar::Absent,
            ..call
        }))
    }

    fn remainders(&mut self, record: Record, nameless: String, at: Timestamp) -> Result<Vec<Call>, BadRecord> {
        let usage = record.usage.unwrap_or_default();
        let (own, named) = (usage.tokens()?, record.model_usage.keys().next().cloned());
        let totals = by_model(record.model_usage)?;
        let before = std::mem::replace(&mut self.totals, totals.clone());
        let sum = |all: &ByModel| all.values().map(Tokens::total).sum::<u64>();
        let mut added = match record.model_usage_since_last_result {
            Some(stated) => by_model(stated)?,
            None if totals.is_empty() => {
                let model = named.or(usage.model.into_text()).or(record.model.into_text()).or(self.model.clone());
                [(model.unwrap_or("unknown".into()), own)].into()
            }
            None if totals == before => ByModel::new(),
            // Older versions start again from nothing with each process.
            None if sum(&totals) < sum(&before) + own.total() => totals,
            None => totals
                .into_iter()
                .map(|(model, now)| (model.clone(), now.less(before.get(&model).copied().unwrap_or_default())))
                .collect(),
        };
        let mut has_lines = Vec::new();
        for (key, tokens) in std::mem::take(&mut self.turn) {
            // The total can spell a model another way, as with a date or a suffix.
            let model = key.split('\n').next().unwrap_or_default();
            let same = added
                .keys()
                .find(|name| *name == model)
                .or(added.keys().find(|name| name.starts_with(model) || model.starts_with(*name)));
            if let Some(name) = same.or(added.keys().next().filter(|_| added.len() == 1)).cloned() {
                added.entry(name.clone()).and_modify(|left| *left = left.less(tokens));
                has_lines.push(name);
            }
        }
        let key = record.uuid.into_text().map_or(nameless, |uuid| format!("log:{uuid}"));
        let remainder = |(model, tokens): (String, Tokens)| Call {
            record: spend::Record::Remainder,
            is_top_up: has_lines.contains(&model),
            ..Call::new(format!("{key}:{model}"), at, Some(model.clone()), tokens, None)
        };
        Ok(added.into_iter().filter(|(_, tokens)| tokens.total() > 0).map(remainder).collect())
    }
}
