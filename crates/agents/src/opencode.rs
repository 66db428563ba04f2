//! The rows of OpenCode's database. They are updated in place.

use forge_model::Timestamp;
use forge_model::lenient::Scalar;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::log::{LogEvent, time};

/// In OpenCode's data folder.
pub const DATABASE: &str = "opencode.db";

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
pub fn part_events(data: &str, created: Timestamp) -> Vec<LogEvent> {
    let Ok(Part { tool, call_id, state }) = serde_json::from_str(data) else { return Vec::new() };
    let started = LogEvent::started(call_id.clone(), created, tool, state.input.map_or("", RawValue::get));
    let ended = |is_error: bool| {
        let status = state.metadata.and_then(|metadata| metadata.exit.whole());
        let at = state.time.map_or(created, |times| time(times.end, created));
        LogEvent::ended(call_id, at, is_error || status > Some(0), &state.output.into_prose())
    };
    match state.status.into_prose().as_str() {
        "running" => vec![started],
        "completed" => vec![started, ended(false)],
        "error" => vec![started, ended(true)],
        // Its arguments have yet to arrive.
        _ => Vec::new(),
    }
}

/// From the `data` of a row of `message`.
pub fn model(data: &str) -> Option<LogEvent> {
    #[derive(Deserialize)]
    struct Message {
        #[serde(rename = "modelID")]
        model: String,
    }
    serde_json::from_str(data).ok().map(|Message { model }| LogEvent::Model(model))
}
