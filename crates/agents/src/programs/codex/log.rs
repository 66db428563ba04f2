//! Codex's rollouts, which are its logs.

use std::path::Path;

use forge_model::Timestamp;
use forge_model::ids::ConversationId;
use forge_model::lenient::Scalar;
use serde::Deserialize;

use crate::log::{Content, Head, LogEvent, ToolInput, mentions, reports_failure, time};

/// The tree of rollouts, in Codex's home.
pub const SESSIONS: &str = "sessions";
/// How Codex tells its model that a call did not run.
const REFUSALS: [&str; 4] =
    ["aborted by user", "exec_command failed", "exec command rejected", "apply_patch verification failed"];

#[derive(Deserialize)]
struct Record {
    #[serde(default)]
    timestamp: Scalar,
    #[serde(rename = "type")]
    kind: String,
    payload: Payload,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Payload {
    #[serde(rename = "type")]
    kind: Scalar,
    id: Scalar,
    cwd: Scalar,
    timestamp: Scalar,
    /// A word, or for a subagent an object.
    source: Scalar,
    thread_source: Scalar,
    model: Scalar,
    call_id: Scalar,
    name: Scalar,
    #[serde(alias = "input")]
    arguments: Scalar,
    output: Content,
}

/// Newer models run their commands from inside a script. Only the record of each one's end has the command itself.
#[derive(Deserialize)]
struct Completion {
    #[serde(default)]
    timestamp: Scalar,
    payload: Completed,
}

#[derive(Deserialize)]
struct Completed {
    item: Execution,
}

#[derive(Deserialize)]
struct Execution {
    id: String,
    command: Vec<String>,
    #[serde(default)]
    aggregated_output: Scalar,
    exit_code: Option<i64>,
}

pub fn is_rollout(path: &Path) -> bool {
    path.file_name()
        .and_then(|name| name.to_str())
        .is_some_and(|name| name.starts_with("rollout-") && name.ends_with(".jsonl"))
}

/// From a rollout's first line. A subagent's has none, since it is no pane's own conversation.
pub fn head(line: &[u8]) -> Option<Head> {
    let Record { kind, payload, timestamp } = serde_json::from_slice(line).ok()?;
    let is_a_persons =
        payload.source != Scalar::Compound && payload.thread_source.into_text().is_none_or(|by| by == "user");
    let started_at = [payload.timestamp, timestamp].into_iter().find_map(|at| at.into_instant().ok()?)?;
    let head = Head { id: payload.id.into_text()?.into(), folder: payload.cwd.into_text(), started_at };
    (kind == "session_meta" && is_a_persons).then_some(head)
}

/// From a line of the file of titles.
pub fn title(line: &[u8]) -> Option<(ConversationId, String)> {
    #[derive(Deserialize)]
    struct Titled {
        id: ConversationId,
        thread_name: String,
    }
    serde_json::from_slice(line).ok().map(|Titled { id, thread_name }| (id, thread_name))
}

fn scripted_command(line: &[u8], undated: Timestamp) -> Option<Vec<LogEvent>> {
    let Completion { timestamp, payload: Completed { item } } = serde_json::from_slice(line).ok()?;
    // Any other has the id of a call, which has records of its own.
    let id = item.id;
    if !id.starts_with("exec-") {
        return None;
    }
    let at = time(timestamp, undated);
    let input = ToolInput::of_words(item.command);
    let started = LogEvent::answered(id.clone(), at, "exec_command".into(), input, "");
    Some(vec![started, LogEvent::ended(id, at, item.exit_code != Some(0), item.aggregated_output.into_prose())])
}

pub fn is_a_tools_result(line: &[u8]) -> bool {
    /// A record's type is near its start.
    const START: usize = 200;
    mentions(&line[..line.len().min(START)], &["_call_output\""])
}

pub fn events(line: &[u8], undated: Timestamp) -> Option<Vec<LogEvent>> {
    if mentions(line, &["\"CommandExecution\""]) {
        return scripted_command(line, undated);
    }
    if !mentions(line, &["\"call_id\"", "\"turn_context\""]) {
        return None;
    }
    let Record { timestamp, kind, payload } = serde_json::from_slice(line).ok()?;
    let at = time(timestamp, undated);
    let event = match (kind.as_str(), payload.kind.into_text().as_deref()) {
        ("turn_context", _) => LogEvent::Model(payload.model.into_text()?),
        ("response_item", Some("function_call" | "custom_tool_call")) => LogEvent::started(
            payload.call_id.into_text()?,
            at,
            payload.name.into_text()?,
            &payload.arguments.into_prose(),
        ),
        ("response_item", Some("function_call_output" | "custom_tool_call_output")) => {
            let output = payload.output.into_text();
            let header = output.lines().take_while(|line| *line != "Output:");
            let failed = reports_failure(header.clone(), &["Process exited with code", "Exit code:"])
                || header.take(2).any(|line| REFUSALS.iter().any(|refusal| line.starts_with(refusal)));
            LogEvent::ended(payload.call_id.into_text()?, at, failed, output)
        }
        _ => return None,
    };
    Some(vec![event])
}
