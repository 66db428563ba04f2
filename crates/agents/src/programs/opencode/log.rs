//! The rows of OpenCode's database. They are updated in place.

use forge_model::Timestamp;
use forge_model::lenient::Scalar;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::database::Database;
use crate::log::{LogEvent, time};
use crate::words::{Told, Words};

/// It also holds credentials, so only three tables are asked.
pub const DATABASE: Database = Database {
    file: "opencode.db",
    conversations: "SELECT id, directory, title, time_created, time_updated FROM session
        WHERE parent_id IS NULL AND time_updated >= ?1",
    changed_parts: r#"SELECT part.session_id, part.time_created, part.time_updated,
            iif(json_valid(message.data), json_set(part.data, '$.role', message.data ->> 'role'), part.data)
        FROM part LEFT JOIN message ON message.id = message_id
        WHERE part.session_id IN (SELECT id FROM session WHERE id = ?1 OR parent_id = ?1) AND part.time_updated >= ?2
          AND (part.data LIKE '%"callID"%' OR part.data LIKE '%"text"%') AND json_valid(part.data)
        ORDER BY part.time_created, part.id"#,
    last_messages: "SELECT data FROM message WHERE session_id = ?1 ORDER BY time_created DESC LIMIT 2",
    usage: r#"SELECT message.rowid, message.time_updated, session_id, parent_id, data
        FROM message LEFT JOIN session ON session.id = session_id
        WHERE message.rowid > ?1 AND message.time_updated >= ?2 AND data LIKE '%"tokens"%' ORDER BY 1 LIMIT ?3"#,
    clues: r#"SELECT message.id, message.time_created, message.data, json_set(part.data, '$.role', message.data ->> 'role')
        FROM message LEFT JOIN part ON message_id = message.id AND json_valid(part.data)
          AND (message.data ->> 'role' = 'user' OR part.data LIKE '%"command"%' OR part.data LIKE '%"issue_id"%')
        WHERE message.session_id = ?1 AND json_valid(message.data) ORDER BY message.time_created, message.id, part.id"#,
    transcript: "SELECT message.time_created, json_set(part.data, '$.role', message.data ->> 'role')
        FROM message JOIN part ON message_id = message.id
        WHERE message.session_id = ?1 AND json_valid(message.data) AND json_valid(part.data)
        ORDER BY message.time_created, message.id, part.id",
};

#[derive(Deserialize)]
struct Part<'a> {
    tool: String,
    #[serde(rename = "callID")]
    call_id: String,
    #[serde(borrow)]
    state: State<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct State<'a> {
    status: Scalar,
    #[serde(borrow)]
    input: Option<&'a RawValue>,
    output: Scalar,
    metadata: Option<Metadata>,
    time: Option<Times>,
}

#[derive(Deserialize)]
struct Metadata {
    #[serde(default)]
    exit: Scalar,
}

#[derive(Deserialize)]
struct Times {
    #[serde(default)]
    end: Scalar,
}

/// From the `data` of a row of `part`.
pub fn part_events(data: &[u8], created: Timestamp) -> Option<Vec<LogEvent>> {
    let Part { tool, call_id, state } = serde_json::from_slice(data).ok()?;
    let started = LogEvent::started(call_id.clone(), created, tool, state.input.map_or("", RawValue::get));
    let ended = |is_error: bool| {
        let status = state.metadata.and_then(|metadata| metadata.exit.whole());
        let at = state.time.map_or(created, |times| time(times.end, created));
        LogEvent::ended(call_id, at, is_error || status > Some(0), state.output.into_prose())
    };
    Some(match state.status.into_prose().as_str() {
        "running" => vec![started],
        "completed" => vec![started, ended(false)],
        "error" => vec![started, ended(true)],
        // Its arguments have yet to arrive.
        _ => Vec::new(),
    })
}

/// From the `data` of a row of `message`.
pub fn model(data: &[u8]) -> Option<LogEvent> {
    #[derive(Deserialize)]
    struct Message {
        #[serde(rename = "modelID")]
        model: String,
    }
    serde_json::from_slice(data).ok().map(|Message { model }| LogEvent::Model(model))
}

#[derive(Deserialize)]
struct TextPart {
    #[serde(rename = "type")]
    kind: String,
    /// The queries add its message's.
    role: String,
    text: String,
    /// OpenCode wrote it in the person's name.
    #[serde(default)]
    synthetic: bool,
}

fn words_of(role: &str, data: &[u8], created: Timestamp) -> Option<Words> {
    let part: TextPart = serde_json::from_slice(data).ok()?;
    (part.kind == "text" && part.role == role && !part.synthetic).then(|| Words::new(None, created, &part.text))?
}

pub fn told(data: &[u8], created: Timestamp) -> Option<Told> {
    words_of("user", data, created).map(Told::Prompt)
}

pub fn said(data: &[u8], created: Timestamp) -> Option<Words> {
    words_of("assistant", data, created)
}
