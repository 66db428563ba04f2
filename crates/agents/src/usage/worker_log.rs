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
use serde_json::value::RawValue;

use super::running_totals::{self, ByModel, Known};
use super::{BadRecord, Line};
use crate::claude::{LimitInfo, Message, ModelUsage, Usage, by_model};
use crate::log::mentions;

/// A log can hold thousands of runs. Only the latest few can be going on.
const MOST_SESSIONS: usize = 16;
const MOST_CALLS_IN_A_TURN: usize = 5_000;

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
    /// What its last `result` said.
    totals: ByModel,
    /// The time of its last `result`, or else of its first line, if that had one.
    turn_began_at: Option<Timestamp>,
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
    usage: Option<Box<Usage>>,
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

    pub(super) fn share(&self, known: &mut Known) {
        for session in &self.sessions {
            session.id.iter().for_each(|id| known.add(id, &session.totals));
        }
    }

    pub(super) fn read(&mut self, line: Line<'_>, known: &mut Known) -> Result<Vec<Finding>, BadRecord> {
        if !line.text.starts_with(b"[{") || !mentions(line.text, &["\"usage\"", "\"modelUsage\""]) {
            return self.read_record(line, known);
        }
        // `claude -p --output-format json --verbose` prints a whole run as one list.
        let mut found = Vec::new();
        for (offset, record) in (line.offset..).zip(serde_json::from_slice::<Vec<&RawValue>>(line.text)?) {
            found.extend(self.read_record(Line { text: record.get().as_bytes(), offset, ..line }, known)?);
        }
        Ok(found)
    }

    fn read_record(&mut self, line: Line<'_>, known: &mut Known) -> Result<Vec<Finding>, BadRecord> {
        if !line.text.starts_with(b"{")
            || !mentions(line.text, &["sage\"", "\"init\"", "\"rate_limit_info\"", "_tokens\""])
        {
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
        // Lines with no time can be alike, and then only their places tell them apart.
        let place = stated.map_or(line.offset.into(), Timestamp::as_nanosecond);
        let nameless = format!("log:{whose}:{place}:{:08x}", crc32fast::hash(line.text));
        let at = stated.unwrap_or(line.undated);
        let mut found: Vec<Finding> =
            record.rate_limit_info.take().into_iter().flat_map(|info| info.limits(at)).collect();
        let kind = text(&mut record.kind).unwrap_or_default().to_ascii_lowercase();
        let calls = match kind.as_str() {
            _ if kind == "result" || (kind.is_empty() && !record.model_usage.is_empty()) => {
                // A turn's own lines are given its bead one by one. The span is for a transcript's other calls.
                let bead = bead.clone().filter(|_| stated.is_some() || session.turn.is_empty());
                let start = session.turn_began_at.replace(at).unwrap_or_default();
                // The transcript's own time for the last call can be a little later.
                let span = start..at.checked_add(std::time::Duration::from_secs(1)).unwrap_or(at);
                let turn = |conversation| Turn { conversation, worker: self.worker.clone(), bead, span };
                found.extend(id.clone().map(turn).map(Finding::Turn));
                session.end_turn(record, nameless, at, known)
            }
            "assistant" | "message" | "api_call" | "" => {
                session.turn_began_at = session.turn_began_at.or(stated);
                record.usage = record.usage.or_else(|| serde_json::from_slice(line.text).ok());
                session.call(record, nameless, at).map(Vec::from_iter)
            }
            _ => {
                session.turn_began_at = session.turn_began_at.or(stated);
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

    /// Gives the turn's calls again with no tokens, so that they get its bead, and then what its total holds beyond them.
    fn end_turn(
        &mut self,
        record: Record,
        nameless: String,
        at: Timestamp,
        known: &mut Known,
    ) -> Result<Vec<Call>, BadRecord> {
        let usage = record.usage.unwrap_or_default();
        let (own, named) = (usage.tokens()?, record.model_usage.keys().next().cloned());
        let totals = by_model(record.model_usage)?;
        let before = match (&self.id, std::mem::replace(&mut self.totals, totals.clone())) {
            (Some(id), before) if before.is_empty() => known.start_of(id, &totals, own),
            (Some(_), before) => before,
            (None, _) => ByModel::new(),
        };
        self.id.iter().for_each(|id| known.add(id, &totals));
        let mut added = match record.model_usage_since_last_result {
            Some(stated) => by_model(stated)?,
            None if totals.is_empty() => {
                let model =
                    named.or(usage.model.clone().into_text()).or(record.model.into_text()).or(self.model.clone());
                [(model.unwrap_or("unknown".into()), own)].into()
            }
            None => running_totals::added(totals, &before, own),
        };
        // The turn's own usage says how it was served, which a total may not.
        let main =
            added.iter_mut().min_by_key(|(_, tokens)| tokens.total().abs_diff(own.total())).map(|(model, tokens)| {
                let for_an_hour = own.cache_write_1h.saturating_sub(tokens.cache_write_1h).min(tokens.cache_write_5m);
                (tokens.cache_write_5m, tokens.cache_write_1h) =
                    (tokens.cache_write_5m - for_an_hour, tokens.cache_write_1h + for_an_hour);
                model.clone()
            });
        let (mut calls, mut has_lines) = (Vec::new(), Vec::new());
        for (key, tokens) in std::mem::take(&mut self.turn) {
            let (model, key) = key.split_once('\n').unwrap_or_default();
            let again = Call::new(key.into(), at, Some(model.into()), Tokens::default(), None);
            calls.push(Call { record: spend::Record::Stream, ..again });
            // The total can spell a model another way, as with a date or a suffix.
            let is_alike = |name: &&String| name.starts_with(model) || model.starts_with(*name);
            let same = added.keys().find(|name| *name == model).or(added.keys().find(is_alike));
            if let Some(name) = same.or(added.keys().next().filter(|_| added.len() == 1)).cloned() {
                added.entry(name.clone()).and_modify(|left| *left = left.less(tokens));
                has_lines.push(name);
            }
        }
        let key = record.uuid.into_text().map_or(nameless, |uuid| format!("log:{uuid}"));
        for (model, tokens) in added.into_iter().filter(|(_, tokens)| tokens.total() > 0) {
            let (service, web_searches) = if main.as_ref() == Some(&model) {
                (usage.service(), usage.web_searches())
            } else {
                Default::default()
            };
            let call = Call::new(format!("{key}:{model}"), at, Some(model.clone()), tokens, None);
            calls.push(Call {
                record: spend::Record::Remainder,
                is_top_up: has_lines.contains(&model),
                service,
                web_searches,
                ..call
            });
        }
        Ok(calls)
    }
}
