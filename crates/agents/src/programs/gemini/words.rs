//! Finds the prompts and answers in a Gemini CLI chat.

use forge_model::Timestamp;
use forge_model::lenient::Scalar;
use serde::Deserialize;

use crate::log::{Content, mentions, time};
use crate::words::{Told, Words, is_context};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Record {
    id: Scalar,
    timestamp: Scalar,
    #[serde(rename = "type")]
    kind: String,
    content: Content,
}

fn words_of(kind: &str, line: &[u8], undated: Timestamp) -> Option<Words> {
    let record = serde_json::from_slice::<Record>(line).ok().filter(|record| record.kind == kind)?;
    let mut parts = record.content.into_parts();
    parts.retain(|text| !is_context(text));
    Words::new(record.id.into_text(), time(record.timestamp, undated), &parts.join("\n\n"))
}

pub fn told(line: &[u8], undated: Timestamp) -> Option<Told> {
    mentions(line, &["\"user\""]).then(|| words_of("user", line, undated))?.map(Told::Prompt)
}

pub fn said(line: &[u8], undated: Timestamp) -> Option<Words> {
    mentions(line, &["\"gemini\""]).then(|| words_of("gemini", line, undated))?
}
