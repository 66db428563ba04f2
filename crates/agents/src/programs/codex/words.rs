//! Finds the prompts and answers in a Codex rollout.

use forge_model::Timestamp;
use forge_model::lenient::Scalar;
use serde::Deserialize;

use crate::log::{Content, mentions, time};
use crate::words::{Told, Words, is_context};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Record {
    timestamp: Scalar,
    #[serde(rename = "type")]
    kind: String,
    payload: Payload,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Payload {
    role: Scalar,
    content: Content,
}

impl Record {
    fn is_by(&self, role: &str) -> bool {
        self.kind == "response_item" && matches!(&self.payload.role, Scalar::Text(own) if own == role)
    }
}

pub fn told(line: &[u8], undated: Timestamp) -> Option<Told> {
    let record: Record =
        mentions(line, &["\"user\"", "\"compacted\""]).then(|| serde_json::from_slice(line).ok())??;
    let is_a_prompt = record.is_by("user");
    let at = time(record.timestamp, undated);
    if record.kind == "compacted" {
        return Words::new(None, at, "The conversation was compacted").map(Told::Notice);
    }
    let mut parts = record.payload.content.into_parts();
    parts.retain(|text| is_a_prompt && !is_context(text) && !text.starts_with("# AGENTS.md instructions"));
    Words::new(None, at, &parts.join("\n\n")).map(Told::Prompt)
}

pub fn said(line: &[u8], undated: Timestamp) -> Option<Words> {
    let record: Record = mentions(line, &["\"assistant\""]).then(|| serde_json::from_slice(line).ok())??;
    record
        .is_by("assistant")
        .then(|| Words::new(None, time(record.timestamp, undated), &record.payload.content.into_text()))?
}
