//! The output of `pi --mode json`. Pi exits with 0 after an API error, so only its last answer says how it went.

use forge_model::lenient::Scalar;
use serde::Deserialize;

use super::log;
use crate::log::LogEvent;
use crate::printed::{Printed, Record};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Ending {
    stop_reason: Scalar,
    error_message: Scalar,
}

pub fn printed(record: &Record<'_>) -> Option<Vec<Printed>> {
    if record.kind != "message_end" {
        return None;
    }
    let words = log::words_of("assistant", record.line, record.at);
    let mut printed = Printed::said(words.map(|words| words.text).unwrap_or_default());
    let events = log::events(record.line, record.at).into_iter().flatten();
    printed.extend(Printed::tools(events.filter(|event| !matches!(event, LogEvent::Model(_)))));
    let ending: Ending = serde_json::from_str(record.message?.get()).ok()?;
    if let Some(reason) = ending.stop_reason.into_text() {
        let has_failed = ["error", "aborted"].contains(&reason.as_str());
        printed.push(Printed::Verdict(has_failed.then(|| ending.error_message.into_text().unwrap_or(reason))));
    }
    Some(printed)
}
