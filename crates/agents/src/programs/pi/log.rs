//! Pi's session logs: their tool calls, prompts and answers. Its headless output has the same messages.

use std::path::{Path, PathBuf};

use forge_model::Timestamp;
use forge_model::lenient::Scalar;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::log::{Content, Head, LogEvent, mentions, time};
use crate::words::Words;

/// In Pi's home: a folder for each project.
pub const SESSIONS: &str = "sessions";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry<'a> {
    #[serde(rename = "type")]
    kind: Scalar,
    id: Scalar,
    timestamp: Scalar,
    cwd: Scalar,
    #[serde(borrow)]
    message: Message<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Message<'a> {
    role: Scalar,
    model: Scalar,
    tool_call_id: Scalar,
    is_error: Scalar,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Block<'a> {
    #[serde(rename = "type")]
    kind: Scalar,
    id: Scalar,
    name: Scalar,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
}

/// The one that holds a project's logs.
pub fn folder_of(home: &Path, project: &Path) -> PathBuf {
    let name = project.to_string_lossy().trim_start_matches('/').replace(['/', '\\', ':'], "-");
    home.join(SESSIONS).join(format!("--{name}--"))
}

pub fn head(line: &[u8]) -> Option<Head> {
    let entry: Entry<'_> = serde_json::from_slice(line).ok()?;
    let started_at = entry.timestamp.into_instant().ok()??;
    let head = Head { id: entry.id.into_text()?.into(), folder: entry.cwd.into_text(), started_at };
    (entry.kind.into_prose() == "session").then_some(head)
}

/// In any text its quotes would be escaped.
pub fn is_a_tools_result(line: &[u8]) -> bool {
    mentions(line, &["\"role\":\"toolResult\""])
}

fn text_of(content: Option<&RawValue>) -> String {
    let content: Content = content.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default();
    let mut parts = content.into_parts();
    parts.retain(|text| !text.is_empty());
    parts.join("\n")
}

pub fn events(line: &[u8], undated: Timestamp) -> Option<Vec<LogEvent>> {
    if !mentions(line, &["\"assistant\"", "\"toolResult\""]) {
        return None;
    }
    let Entry { timestamp, message, .. } = serde_json::from_slice(line).ok()?;
    let at = time(timestamp, undated);
    if let Some(id) = message.tool_call_id.into_text() {
        return Some(vec![LogEvent::ended(id, at, message.is_error.is_true(), text_of(message.content))]);
    }
    let blocks: Vec<Block<'_>> = serde_json::from_str(message.content?.get()).ok()?;
    let started = |block: Block<'_>| {
        block.kind.into_text().filter(|kind| kind == "toolCall")?;
        let arguments = block.arguments.map_or("", RawValue::get);
        Some(LogEvent::started(block.id.into_text()?, at, block.name.into_text()?, arguments))
    };
    let model = message.model.into_text().map(LogEvent::Model);
    Some(model.into_iter().chain(blocks.into_iter().filter_map(started)).collect())
}

/// The text of a message with this role.
pub fn words_of(role: &str, line: &[u8], undated: Timestamp) -> Option<Words> {
    let entry: Entry<'_> = mentions(line, &[&format!("\"{role}\"")]).then(|| serde_json::from_slice(line).ok())??;
    entry.message.role.into_text().filter(|own| own == role)?;
    Words::new(None, time(entry.timestamp, undated), &text_of(entry.message.content))
}
