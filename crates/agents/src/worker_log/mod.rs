//! The calls in a worker's log: Claude Code's `stream-json`, or any lines with Anthropic's or OpenAI's usage.
//!
//! An `assistant` line knows its input, but only the start of its output. The turn's `result` has the rest, as running totals.

mod repeats;
mod running_totals;

use std::collections::BTreeMap;
use std::path::Path;

use forge_model::Timestamp;
use forge_model::ids::{ConversationId, TaskId};
use forge_model::lenient::Scalar;
use forge_model::spend::{self, Call, Finding, Tokens, Turn};
use forge_model::worker::Agent;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::log::{LogEvent, mentions};
use crate::program::Program;
use crate::programs::claude::ClaudeCode;
use crate::programs::claude::revisions::{Origin, Revisions};
use crate::programs::claude::totals::{LimitInfo, ModelUsage, by_model};
use crate::programs::claude::usage::{Message, Usage, billed_model};
use crate::usage::{BadRecord, Layout, Line, Lineage, Reader, UsageLogs};
use repeats::{Nameless, Repeats};
use running_totals::{ByModel, Known};

/// Workers' logs, in FORGE's own home.
pub const LOGS: UsageLogs = UsageLogs {
    folder: "logs",
    layout: Layout::Flat,
    is_a_log: |file| worker_of(file).is_some(),
    reader: |file, _| Box::new(WorkerLog::of(worker_of(file).unwrap_or_default().into())),
    has_lineage: true,
};

/// A log can hold thousands of runs. Only the latest few can be going on.
const MOST_SESSIONS: usize = 16;
const MOST_CALLS_IN_A_TURN: usize = 5_000;

/// From `NAME.log`, or `NAME.log.1` once it has been rotated.
fn worker_of(file: &Path) -> Option<&str> {
    let file_name = file.file_name()?.to_str()?;
    let (name, end) = file_name.rsplit_once(".log").or(file_name.rsplit_once(".LOG"))?;
    (end.is_empty() || end.strip_prefix('.').is_some_and(|number| number.parse::<u16>().is_ok())).then_some(name)
}

/// The tool calls in one line. One with no time is `undated`.
pub fn events(line: &[u8], undated: Timestamp) -> Vec<LogEvent> {
    ClaudeCode.events(line, undated).unwrap_or_default()
}

/// The [`Reader`] of one worker's log.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct WorkerLog {
    worker: String,
    /// The latest last.
    sessions: Vec<Session>,
    repeats: Repeats,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Session {
    id: Option<ConversationId>,
    folder: Option<String>,
    model: Option<String>,
    /// The model that it was started with.
    requested: Option<String>,
    /// What its last `result` said.
    totals: ByModel,
    /// The time of its last `result`, or else of its first line, if that had one.
    turn_began_at: Option<Timestamp>,
    /// This turn's calls so far, by key.
    turn: BTreeMap<String, Seen>,
    revisions: Revisions,
    /// Qwen Code prints records like Claude Code's, with other ids and counts than those in its own log.
    #[serde(default)]
    is_qwens: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Seen {
    model: String,
    tokens: Tokens,
    revision: u32,
    record: spend::Record,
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
    qwen_code_version: Scalar,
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

impl Reader for WorkerLog {
    fn name(&self) -> &'static str {
        "WorkerLog"
    }

    fn replace(&mut self, earlier: &RawValue) {
        if let Ok(earlier) = serde_json::from_str::<Self>(earlier.get()) {
            self.repeats.replace(earlier.repeats);
        }
    }

    fn reach_the_end(&mut self) {
        self.repeats.pass_kept_lines();
    }

    fn share(&self, lineage: &mut Lineage) {
        let known = lineage.shared::<Known>();
        for session in &self.sessions {
            session.id.iter().for_each(|id| known.add(id, &session.totals));
        }
    }

    fn read(&mut self, line: Line<'_>, lineage: &mut Lineage) -> Result<Vec<Finding>, BadRecord> {
        let known = lineage.shared();
        if !line.text.starts_with(b"[{") || !mentions(line.text, &["\"usage\"", "\"modelUsage\""]) {
            return self.read_record(line, known);
        }
        // `claude -p --output-format json --verbose` prints a whole run as one list.
        let mut found = Vec::new();
        for record in serde_json::from_slice::<Vec<&RawValue>>(line.text)? {
            found.extend(self.read_record(Line { text: record.get().as_bytes(), ..line }, known)?);
        }
        Ok(found)
    }
}

impl WorkerLog {
    /// A reader for the start of this worker's log.
    pub fn of(worker: String) -> Self {
        Self { worker, sessions: Vec::new(), repeats: Repeats::default() }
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
        let id = text(&mut record.session_id).map(ConversationId::from);
        let bead = text(&mut record.bead_id).map(TaskId::from);
        let earlier =
            self.sessions.iter().position(|session| session.id == id).map(|place| self.sessions.remove(place));
        let mut session = earlier.unwrap_or(Session { id: id.clone(), ..Session::default() });
        session.folder = text(&mut record.cwd).or(session.folder);
        let whose = id.as_ref().map_or(self.worker.as_str(), ConversationId::as_str);
        let nameless = Nameless { whose, stated, text: line.text };
        let at = stated.unwrap_or(line.undated);
        let mut found: Vec<Finding> =
            record.rate_limit_info.take().into_iter().flat_map(|info| info.limits(at)).collect();
        let kind = text(&mut record.kind).unwrap_or_default().to_ascii_lowercase();
        session.is_qwens |= record.qwen_code_version != Scalar::Absent;
        let calls = match kind.as_str() {
            _ if session.is_qwens => Ok(Vec::new()),
            _ if kind == "result" || (kind.is_empty() && !record.model_usage.is_empty()) => {
                let calls = session.end_turn(record, nameless, &mut self.repeats, at, known);
                // A turn's own lines are given its bead one by one. The span is for a transcript's other calls,
                // which are all of them if the lines held only estimates.
                let mut lines = calls.iter().flatten().filter(|call| call.record != spend::Record::Remainder);
                let bead = bead.clone().filter(|_| stated.is_some() || lines.all(|line| line.revision > 0));
                let start = session.turn_began_at.replace(at).unwrap_or_default();
                // The transcript's own time for the last call can be a little later.
                let span = start..at.checked_add(std::time::Duration::from_secs(1)).unwrap_or(at);
                let turn = |conversation| Turn { conversation, worker: self.worker.clone(), bead, span };
                found.extend(id.clone().map(turn).map(Finding::Turn));
                calls
            }
            "assistant" | "message" | "api_call" | "" => {
                session.turn_began_at = session.turn_began_at.or(stated);
                record.usage = record.usage.or_else(|| serde_json::from_slice(line.text).ok());
                if kind != "assistant" {
                    // Only there does one id on two lines in a row mean one response.
                    session.revisions = Revisions::default();
                }
                session.calls(record, nameless, &mut self.repeats, at)
            }
            _ => {
                session.turn_began_at = session.turn_began_at.or(stated);
                if kind == "user" {
                    session.revisions.note_a_user();
                }
                if let Some(model) = record.model.into_text() {
                    session.requested = Some(model.clone());
                    session.model = Some(model);
                }
                Ok(Vec::new())
            }
        };
        let folder = session.folder.clone();
        self.sessions.drain(..self.sessions.len().saturating_sub(MOST_SESSIONS));
        self.sessions.push(session);
        found.extend(calls?.into_iter().map(|call| {
            let conversation = id.clone();
            let worker = Some(self.worker.clone());
            let agent = id.as_ref().map(|_| Agent::ClaudeCode);
            Finding::Call(Call { conversation, folder: folder.clone(), worker, bead: bead.clone(), agent, ..call })
        }));
        Ok(found)
    }
}

impl Session {
    /// The call on this line, after the withdrawal of any estimate that it corrects.
    fn calls(
        &mut self,
        record: Record,
        nameless: Nameless<'_>,
        repeats: &mut Repeats,
        at: Timestamp,
    ) -> Result<Vec<Call>, BadRecord> {
        let message = match record.message {
            Some(MessageOrText::Message(message)) if message.usage.is_some() => *message,
            _ => Message { id: record.id, model: record.model, usage: record.usage, ..Message::default() },
        };
        if let Some(answered) = message.model.into_text().filter(|model| !model.starts_with('<')) {
            self.model = Some(billed_model(answered, self.requested.as_deref()));
        }
        let usage = message.usage.unwrap_or_default();
        let tokens = usage.tokens()?;
        if tokens.total() == 0 {
            return Ok(Vec::new());
        }
        let mut call = Call {
            record: spend::Record::Stream,
            service: usage.service(),
            sidechain: record.parent_tool_use_id != Scalar::Absent,
            ..Call::new(String::new(), at, self.model.clone(), tokens, None)
        };
        let mut withdrawal = None;
        if let Some(message_id) = message.id.into_text() {
            let has_request_id = record.request_id != Scalar::Absent;
            if !has_request_id {
                call.record = spend::Record::Provisional;
            }
            let subagent = record.parent_tool_use_id.into_text();
            withdrawal = self.revisions.follow(Origin { message_id, has_request_id, subagent, block: None }, &mut call);
        } else {
            call.key = repeats.next_key(nameless, None);
        }
        if let Some(withdrawal) = &withdrawal {
            self.turn.remove(&withdrawal.key);
        }
        let is_better = |known: &Seen| (call.revision, call.tokens.total()) > (known.revision, known.tokens.total());
        if self.turn.len() < MOST_CALLS_IN_A_TURN && self.turn.get(&call.key).is_none_or(is_better) {
            let Call { tokens, revision, record, .. } = call;
            let model = self.model.clone().unwrap_or_default();
            self.turn.insert(call.key.clone(), Seen { model, tokens, revision, record });
        }
        Ok(withdrawal.into_iter().chain([call]).collect())
    }

    /// Gives the turn's calls again with no tokens, so that they get its bead, and then what its total holds beyond them.
    /// Lines with more input than the total has were estimates, and the total takes the place of their tokens.
    fn end_turn(
        &mut self,
        record: Record,
        nameless: Nameless<'_>,
        repeats: &mut Repeats,
        at: Timestamp,
        known: &mut Known,
    ) -> Result<Vec<Call>, BadRecord> {
        let usage = record.usage.unwrap_or_default();
        let own = usage.tokens()?;
        let named = record.model_usage.keys().next().cloned();
        let totals = by_model(record.model_usage)?;
        // Its own usage leaves out the subagents.
        let covers_all_lines = !totals.is_empty();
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
                tokens.cache_write_5m -= for_an_hour;
                tokens.cache_write_1h += for_an_hour;
                model.clone()
            });
        let mut lines_of = BTreeMap::<Option<String>, Vec<(String, Seen)>>::new();
        for (key, line) in std::mem::take(&mut self.turn) {
            lines_of.entry(name_in(&added, &line.model)).or_default().push((key, line));
        }
        let again = |(key, line): (String, Seen), was_an_estimate: bool| Call {
            record: line.record,
            revision: if was_an_estimate { line.revision.saturating_add(1) } else { 0 },
            ..Call::new(key, at, Some(line.model), Tokens::default(), None)
        };
        let mut calls: Vec<Call> =
            lines_of.remove(&None).into_iter().flatten().map(|line| again(line, false)).collect();
        let uuid = record.uuid.into_text();
        for (model, total) in added {
            let lines = lines_of.remove(&Some(model.clone())).unwrap_or_default();
            let logged: Tokens = lines.iter().map(|(_, line)| line.tokens).sum();
            let were_estimates = covers_all_lines && total.prompt() > 0 && logged.input > total.input;
            let rest = if were_estimates { total } else { total.less(logged) };
            let (service, web_searches) = if main.as_ref() == Some(&model) {
                (usage.service(), usage.web_searches())
            } else {
                Default::default()
            };
            let sized_as = Some(median_prompt(&lines));
            let is_top_up = !lines.is_empty();
            calls.extend(lines.into_iter().map(|line| again(line, were_estimates)));
            if rest.total() == 0 {
                continue;
            }
            let key = match &uuid {
                Some(uuid) => format!("log:{uuid}:{model}"),
                None => repeats.next_key(nameless, Some(&model)),
            };
            calls.push(Call {
                record: spend::Record::Remainder,
                revision: were_estimates.into(),
                sized_as,
                is_top_up,
                service,
                web_searches,
                ..Call::new(key, at, Some(model), rest, None)
            });
        }
        Ok(calls)
    }
}

/// A total can spell a model another way than a line does, as with a region, a date or a suffix.
fn name_in(totals: &ByModel, model: &str) -> Option<String> {
    let is_alike = |name: &&String| name.contains(model) || model.starts_with(*name);
    let same = totals.keys().find(|name| *name == model).or(totals.keys().find(is_alike));
    same.or(totals.keys().next().filter(|_| totals.len() == 1)).cloned()
}

/// A total does not say which calls its output came from, so it is priced as most of them are.
fn median_prompt(lines: &[(String, Seen)]) -> u64 {
    let mut prompts: Vec<u64> = lines.iter().map(|(_, line)| line.tokens.prompt()).collect();
    prompts.sort_unstable();
    prompts.get(prompts.len() / 2).copied().unwrap_or(0)
}
