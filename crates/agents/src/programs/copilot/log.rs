//! Copilot CLI's events: their tool calls, prompts and answers. It logs and prints the same ones, and its subagents' among them.

use std::path::{Path, PathBuf};

use forge_model::Timestamp;
use forge_model::lenient::Scalar;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::log::{Head, LogEvent, mentions, time};
use crate::words::{Told, Words};

/// In Copilot's home: a folder for each conversation.
pub const SESSIONS: &str = "session-state";
/// In a conversation's folder: its log.
pub const EVENTS: &str = "events.jsonl";
const TOOL_START: &str = "tool.execution_start";
const TOOL_END: &str = "tool.execution_complete";
pub const ANSWER: &str = "assistant.message";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Event<'a> {
    #[serde(rename = "type")]
    kind: String,
    timestamp: Scalar,
    /// Only a subagent's events have one.
    agent_id: Scalar,
    #[serde(borrow)]
    data: Data<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Data<'a> {
    session_id: Scalar,
    start_time: Scalar,
    context: Option<Place>,
    model: Scalar,
    content: Scalar,
    /// Of a message that no person typed.
    source: Scalar,
    tool_call_id: Scalar,
    tool_name: Scalar,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
    success: Scalar,
    shell_execution: Option<Exit>,
    result: Option<Output>,
    error: Option<Output>,
}

/// Where it runs.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Place {
    pub cwd: Scalar,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Exit {
    exit_code: Option<i64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Output {
    content: Scalar,
    message: Scalar,
}

fn event_among<'a>(kinds: &[&str], line: &'a [u8]) -> Option<Event<'a>> {
    let event: Event<'_> = mentions(line, kinds).then(|| serde_json::from_slice(line).ok())??;
    kinds.contains(&event.kind.as_str()).then_some(event)
}

/// While it is in a conversation, it holds `inuse.PID.hold` open beside the log.
pub fn held_by(file: &Path) -> Option<PathBuf> {
    let is_a_hold = file.file_name()?.to_str()?.starts_with("inuse.");
    (is_a_hold && file.parent()?.parent()?.ends_with(SESSIONS)).then(|| file.with_file_name(EVENTS))
}

pub fn head(line: &[u8]) -> Option<Head> {
    let data = event_among(&["session.start"], line)?.data;
    let folder = data.context.and_then(|place| place.cwd.into_text());
    Some(Head { id: data.session_id.into_text()?.into(), folder, started_at: data.start_time.into_instant().ok()?? })
}

pub fn is_a_tools_result(line: &[u8]) -> bool {
    line.starts_with(b"{\"type\":\"tool.execution_complete\"")
}

pub fn events(line: &[u8], undated: Timestamp) -> Option<Vec<LogEvent>> {
    let Event { kind, timestamp, agent_id, data } = event_among(&[TOOL_START, TOOL_END, ANSWER], line)?;
    let at = time(timestamp, undated);
    let event = match kind.as_str() {
        TOOL_START => {
            // A patch is one string.
            let raw = data.arguments.map_or("", RawValue::get);
            let arguments = serde_json::from_str::<String>(raw).unwrap_or_else(|_| raw.into());
            LogEvent::started(data.tool_call_id.into_text()?, at, data.tool_name.into_text()?, &arguments)
        }
        TOOL_END => {
            // A command that ran is a success, whatever its status.
            let status = data.shell_execution.and_then(|exit| exit.exit_code).unwrap_or(0);
            let output = data.result.or(data.error).unwrap_or_default();
            let text = output.content.into_text().or(output.message.into_text()).unwrap_or_default();
            LogEvent::ended(data.tool_call_id.into_text()?, at, !data.success.is_true() || status != 0, text)
        }
        _ => LogEvent::Model(data.model.into_text().filter(|_| agent_id == Scalar::Absent)?),
    };
    Some(vec![event])
}

pub fn told(line: &[u8], undated: Timestamp) -> Option<Told> {
    let event = event_among(&["user.message"], line).filter(|event| event.agent_id == Scalar::Absent)?;
    let words = Words::new(None, time(event.timestamp, undated), &event.data.content.into_prose())?;
    let is_a_prompt = event.data.source.into_text().is_none_or(|source| source == "user");
    Some(if is_a_prompt { Told::Prompt(words) } else { Told::Notice(words) })
}

pub fn said(line: &[u8], undated: Timestamp) -> Option<Words> {
    let event = event_among(&[ANSWER], line).filter(|event| event.agent_id == Scalar::Absent)?;
    Words::new(None, time(event.timestamp, undated), &event.data.content.into_prose())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_hold_on_a_conversation_points_to_a_log() {
        let log = held_by(Path::new("/h/session-state/s1/inuse.37.hold"));
        assert_eq!(log, Some("/h/session-state/s1/events.jsonl".into()));
        assert_eq!(held_by(Path::new("/h/pkg/linux-x64/1.0.102/inuse.37.hold")), None);
    }

    #[test]
    fn a_command_fails_by_its_status_or_a_refusal() {
        for data in [r#""success":true,"shellExecution":{"exitCode":1}"#, r#""success":false,"error":{"message":"No"}"#]
        {
            let line = format!(r#"{{"type":"{TOOL_END}","data":{{"toolCallId":"a",{data}}}}}"#);
            let found = events(line.as_bytes(), Timestamp::UNIX_EPOCH).unwrap();
            assert!(matches!(found[..], [LogEvent::ToolEnded { failed: true, .. }]), "{data}");
        }
    }
}
