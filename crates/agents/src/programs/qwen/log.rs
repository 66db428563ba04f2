//! Qwen Code's chat logs: their tool calls, prompts and answers.

use forge_model::Timestamp;
use forge_model::lenient::Scalar;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::log::{Head, LogEvent, LogStart, mentions, reports_failure, time};
use crate::words::{Told, Words, is_context};

/// In Qwen's home: a folder for each project.
pub const PROJECTS: &str = "projects";
/// In a project's folder: its logs.
pub const CHATS: &str = "chats";
const SHELL: &str = "run_shell_command";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Record<'a> {
    #[serde(rename = "type")]
    kind: Scalar,
    provenance: Scalar,
    session_id: Scalar,
    timestamp: Scalar,
    cwd: Scalar,
    model: Scalar,
    is_sidechain: Scalar,
    forked_from: Option<&'a RawValue>,
    #[serde(borrow)]
    message: Message<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message<'a> {
    #[serde(borrow)]
    parts: Vec<Part<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Part<'a> {
    text: Scalar,
    thought: Scalar,
    #[serde(borrow)]
    function_call: Option<Function<'a>>,
    function_response: Option<Function<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Function<'a> {
    id: Scalar,
    name: Scalar,
    #[serde(borrow)]
    args: Option<&'a RawValue>,
    response: Response,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Response {
    output: Scalar,
    error: Scalar,
}

pub fn head(log: LogStart<'_>) -> Option<Head> {
    let record: Record<'_> = serde_json::from_slice(log.first_line).ok()?;
    // A fork begins with copies, which have their old times.
    let started_at =
        if record.forked_from.is_some() { log.created_at? } else { record.timestamp.into_instant().ok()?? };
    let head = Head { id: record.session_id.into_text()?.into(), folder: record.cwd.into_text(), started_at };
    (!record.is_sidechain.is_true()).then_some(head)
}

/// In any text its quotes would be escaped.
pub fn is_a_tools_result(line: &[u8]) -> bool {
    mentions(line, &["\"type\":\"tool_result\""])
}

pub fn events(line: &[u8], undated: Timestamp) -> Option<Vec<LogEvent>> {
    if !mentions(line, &["\"assistant\"", "\"functionResponse\""]) {
        return None;
    }
    let record: Record<'_> = serde_json::from_slice(line).ok()?;
    let at = time(record.timestamp, undated);
    let mut events: Vec<LogEvent> = record.model.into_text().map(LogEvent::Model).into_iter().collect();
    for part in record.message.parts {
        events.extend(part.function_call.and_then(|call| started(call, at)));
        events.extend(part.function_response.and_then(|answer| ended(answer, at)));
    }
    Some(events)
}

fn started(call: Function<'_>, at: Timestamp) -> Option<LogEvent> {
    Some(LogEvent::started(call.id.into_text()?, at, call.name.into_text()?, call.args.map_or("", RawValue::get)))
}

fn ended(answer: Function<'_>, at: Timestamp) -> Option<LogEvent> {
    let id = answer.id.into_text()?;
    if let Some(error) = answer.response.error.into_text() {
        return Some(LogEvent::ended(id, at, true, error));
    }
    let output = answer.response.output.into_prose();
    if answer.name.into_prose() != SHELL {
        return Some(LogEvent::ended(id, at, false, output));
    }
    let failed = reports_failure(output.lines().rev(), &["Exit Code:"]);
    Some(LogEvent::ended(id, at, failed, printed_in(&output).unwrap_or(&output).into()))
}

/// The parts of a prompt that follow this are the files that it named with `@`.
const ATTACHMENTS: &str = "--- Content from referenced files ---";

/// What a command printed, without the form around it, which repeats the command.
fn printed_in(form: &str) -> Option<&str> {
    Some(form.split_once("\nOutput: ")?.1.rsplit_once("\nError: ")?.0)
}

fn record_of<'a>(kind: &str, line: &'a [u8]) -> Option<Record<'a>> {
    let record: Record<'_> = mentions(line, &[&format!("\"{kind}\"")]).then(|| serde_json::from_slice(line).ok())??;
    (record.kind.clone().into_prose() == kind).then_some(record)
}

fn words_in(record: Record<'_>, undated: Timestamp) -> Option<Words> {
    let spoken = record.message.parts.into_iter().filter(|part| !part.thought.is_true());
    let own = spoken.filter_map(|part| part.text.into_text()).take_while(|text| text.trim() != ATTACHMENTS);
    let texts: Vec<String> = own.filter(|text| !is_context(text)).collect();
    Words::new(None, time(record.timestamp, undated), &texts.join("\n\n"))
}

pub fn told(line: &[u8], undated: Timestamp) -> Option<Told> {
    let record = record_of("user", line)?;
    let is_a_prompt = record.provenance.clone().into_text().is_none_or(|source| source == "real_user");
    words_in(record, undated).map(if is_a_prompt { Told::Prompt } else { Told::Notice })
}

pub fn said(line: &[u8], undated: Timestamp) -> Option<Words> {
    words_in(record_of("assistant", line)?, undated)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_attached_file_is_no_part_of_a_prompt() {
        let parts = ["Look at @a.txt", "\n--- Content from referenced files ---", "Work on shop-1"];
        let line = json!({"type": "user", "message": {"parts": parts.map(|text| json!({"text": text}))}});
        let prompt = told(line.to_string().as_bytes(), Timestamp::UNIX_EPOCH);
        assert!(matches!(prompt, Some(Told::Prompt(words)) if words.text == parts[0]));
    }

    #[test]
    fn a_command_ends_with_what_it_printed_and_fails_by_its_status_or_a_refusal() {
        let at = Timestamp::UNIX_EPOCH;
        let end = |response| {
            let part = json!({"functionResponse": {"id": "a", "name": SHELL, "response": response}});
            events(json!({"message": {"parts": [part]}}).to_string().as_bytes(), at).unwrap()
        };
        let form = "Command: cat b\nDirectory: (root)\nOutput: No b\nError: (none)\nExit Code: 1\nSignal: (none)";
        assert_eq!(end(json!({"output": form})), [LogEvent::ended("a".into(), at, true, "No b".into())]);
        assert_eq!(end(json!({"error": "Declined"})), [LogEvent::ended("a".into(), at, true, "Declined".into())]);
    }
}
