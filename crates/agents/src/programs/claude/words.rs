//! Finds the prompts and answers in a Claude Code transcript.

use forge_model::Timestamp;
use forge_model::lenient::Scalar;
use serde::Deserialize;

use crate::log::{Content, mentions, time};
use crate::words::{Told, Words, inside, is_context};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Record {
    #[serde(rename = "type")]
    kind: Scalar,
    timestamp: Scalar,
    is_meta: Scalar,
    is_compact_summary: Scalar,
    scheduled_task_id: Scalar,
    message: Message,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    content: Content,
}

fn record_of(kind: &str, line: &[u8]) -> Option<Record> {
    let record: Record = serde_json::from_slice(line).ok()?;
    matches!(&record.kind, Scalar::Text(own) if own == kind).then_some(record)
}

pub fn told(line: &[u8], undated: Timestamp) -> Option<Told> {
    if !mentions(line, &["\"user\""]) {
        return None;
    }
    let record = record_of("user", line)?;
    let at = time(record.timestamp, undated);
    if record.scheduled_task_id != Scalar::Absent {
        return Words::new(None, at, &format!("Scheduled: {}", record.message.content.into_text())).map(Told::Notice);
    }
    if record.is_meta.is_true() {
        return None;
    }
    let notice = |text| Words::new(None, at, text).map(Told::Notice);
    if record.is_compact_summary.is_true() {
        return notice("The conversation was compacted");
    }
    let mut parts = record.message.content.into_parts();
    if let Some(text) = parts.first() {
        if let Some(name) = inside(text, "command-name").filter(|_| text.starts_with("<command-")) {
            let arguments = inside(text, "command-args").unwrap_or_default();
            return Words::new(None, at, &format!("{name} {arguments}")).map(Told::Prompt);
        }
        if text.starts_with("[Request interrupted") {
            return notice(text.trim().trim_matches(['[', ']']));
        }
        if text.starts_with("<task-notification>") {
            return notice(inside(text, "summary").unwrap_or("A background task ended"));
        }
    }
    parts.retain(|text| !is_context(text) && !text.starts_with("<bash-stdout>"));
    Words::new(None, at, &parts.join("\n\n")).map(Told::Prompt)
}

pub fn said(line: &[u8], undated: Timestamp) -> Option<Words> {
    let record = mentions(line, &["\"assistant\""]).then(|| record_of("assistant", line))??;
    Words::new(None, time(record.timestamp, undated), &record.message.content.into_text())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_schedules_prompt_is_a_notice() {
        let line = br#"{"type":"user","message":{"content":"Look again"},"isMeta":true,"scheduledTaskId":"94c6d703"}"#;
        let told = told(line, Timestamp::UNIX_EPOCH);
        assert!(matches!(&told, Some(Told::Notice(words)) if words.text == "Scheduled: Look again"), "{told:?}");
    }
}
