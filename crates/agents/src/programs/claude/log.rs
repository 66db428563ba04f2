//! Finds the tool calls in a line of a Claude Code transcript, or of its `stream-json` output.

use std::sync::LazyLock;

use forge_model::Timestamp;
use forge_model::lenient::Scalar;
use memchr::memmem::Finder;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::log::{Content, LogEvent, mentions, time};

/// The tree of transcripts, subagents' included, in Claude Code's home.
pub const TRANSCRIPTS: &str = "projects";

#[derive(Deserialize)]
struct Record<'a> {
    #[serde(default)]
    timestamp: Scalar,
    #[serde(borrow)]
    message: Message<'a>,
}

#[derive(Deserialize)]
struct Message<'a> {
    #[serde(borrow)]
    content: Vec<Block<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Block<'a> {
    #[serde(rename = "type")]
    kind: Scalar,
    id: Scalar,
    name: Scalar,
    #[serde(borrow)]
    input: Option<&'a RawValue>,
    tool_use_id: Scalar,
    is_error: Scalar,
    content: Content,
}

/// In any text its quotes would be escaped.
pub fn is_a_tools_result(line: &[u8]) -> bool {
    static RESULT: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(b"\"tool_result\""));
    RESULT.find(line).is_some()
}

pub fn events(line: &[u8], undated: Timestamp) -> Option<Vec<LogEvent>> {
    if !mentions(line, &["\"tool_use\"", "\"tool_result\""]) {
        return None;
    }
    let Record { timestamp, message } = serde_json::from_slice(line).ok()?;
    let at = time(timestamp, undated);
    let event = |block: Block<'_>| match block.kind.into_text()?.as_str() {
        "tool_use" => Some(LogEvent::started(
            block.id.into_text()?,
            at,
            block.name.into_text()?,
            block.input.map_or("", RawValue::get),
        )),
        "tool_result" => Some(LogEvent::ended(
            block.tool_use_id.into_text()?,
            at,
            block.is_error.is_true(),
            block.content.into_text(),
        )),
        _ => None,
    };
    Some(message.content.into_iter().filter_map(event).collect())
}
