//! Gemini CLI's chat logs. A message is written again, whole, each time that it changes.

use std::path::Path;

use forge_model::Timestamp;
use forge_model::lenient::Scalar;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::files::Files;
use crate::log::{Head, LogEvent, ToolInput, mentions, reports_failure, time};

/// In Gemini's home: a folder for each project.
pub const PROJECTS: &str = "tmp";
/// In a project's folder: its logs.
pub const CHATS: &str = "chats";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Record<'a> {
    session_id: Scalar,
    start_time: Scalar,
    kind: Scalar,
    timestamp: Scalar,
    model: Scalar,
    #[serde(borrow)]
    tool_calls: Vec<Call<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Call<'a> {
    id: Scalar,
    name: Scalar,
    #[serde(borrow)]
    args: Option<&'a RawValue>,
    status: Scalar,
    timestamp: Scalar,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Part {
    function_response: Option<Answer>,
}

#[derive(Deserialize)]
struct Answer {
    response: Response,
}

#[derive(Deserialize)]
struct Response {
    #[serde(default)]
    output: Scalar,
}

/// The path of the project that one of the folders in [`PROJECTS`] is for.
pub fn project_of(folder: &Path, files: Files<'_>) -> Option<String> {
    Some((files.read)(&folder.join(".project_root"))?.trim().into())
}

/// From a log's first line. A subagent's has none.
pub fn head(line: &[u8]) -> Option<Head> {
    let record: Record<'_> = serde_json::from_slice(line).ok()?;
    let started_at = record.start_time.into_instant().ok()??;
    let head = Head { id: record.session_id.into_text()?.into(), folder: None, started_at };
    record.kind.into_text().is_none_or(|kind| kind == "main").then_some(head)
}

pub fn events(line: &[u8], undated: Timestamp) -> Option<Vec<LogEvent>> {
    if !mentions(line, &["\"toolCalls\"", "\"model\""]) {
        return None;
    }
    let record: Record<'_> = serde_json::from_slice(line).ok()?;
    let at = time(record.timestamp, undated);
    let mut events: Vec<LogEvent> = record.model.into_text().map(LogEvent::Model).into_iter().collect();
    for call in record.tool_calls {
        let Some(id) = call.id.into_text() else { continue };
        let arguments = call.args.map_or("", RawValue::get);
        let input = ToolInput::of(arguments);
        let is_command = matches!(input, ToolInput::Command(_));
        events.push(LogEvent::answered(id.clone(), at, call.name.into_prose(), input, arguments));
        let status = call.status.into_prose();
        if ["success", "error", "cancelled"].contains(&status.as_str()) {
            let output = call.result.and_then(output).unwrap_or_default();
            // A command that ran is a success, whatever its status.
            let failed = status != "success" || (is_command && reports_failure(output.lines().rev(), &["Exit Code:"]));
            events.push(LogEvent::ended(id, time(call.timestamp, at), failed, output));
        }
    }
    Some(events)
}

fn output(result: &RawValue) -> Option<String> {
    let parts: Vec<Part> = serde_json::from_str(result.get()).ok()?;
    parts.into_iter().find_map(|part| part.function_response?.response.output.into_text())
}
