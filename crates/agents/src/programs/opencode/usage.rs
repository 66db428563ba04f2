//! The call in one of OpenCode's messages, be it a row of its database or a file of its older storage.

use std::path::Path;

use forge_model::ids::ConversationId;
use forge_model::lenient::Scalar;
use forge_model::spend::{Call, Finding, Tokens, served_by};
use forge_model::worker::Agent;
use serde::{Deserialize, Serialize};

use super::log::DATABASE;
use crate::usage::{BadRecord, Layout, Line, Lineage, Reader, UsageLogs, count, has_extension};

const FILES: UsageLogs = UsageLogs {
    folder: "storage/message",
    layout: Layout::Tree,
    is_a_log: |file| has_extension(file, "json"),
    reader: |_, _| Box::new(Messages),
    has_lineage: false,
};
pub const LOGS: &[UsageLogs] =
    &[UsageLogs { folder: "", layout: Layout::Databases(&DATABASE), is_a_log: is_a_database, ..FILES }, FILES];

fn is_a_database(file: &Path) -> bool {
    has_extension(file, "db") && file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"opencode"))
}

#[derive(Clone, Serialize, Deserialize)]
struct Messages;

impl Reader for Messages {
    fn name(&self) -> &'static str {
        "Opencode"
    }

    fn read(&mut self, line: Line<'_>, _: &mut Lineage) -> Result<Vec<Finding>, BadRecord> {
        Ok(call(line.text)?.map(Finding::Call).into_iter().collect())
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    #[serde(rename = "modelID")]
    model: Scalar,
    #[serde(rename = "providerID")]
    provider: Scalar,
    #[serde(rename = "sessionID")]
    session: Option<ConversationId>,
    path: Option<Place>,
    finish: Scalar,
    time: Times,
    tokens: Counts,
}

#[derive(Deserialize)]
struct Place {
    cwd: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Times {
    created: Scalar,
    completed: Scalar,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Counts {
    input: Scalar,
    output: Scalar,
    reasoning: Scalar,
    cache: Cache,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Cache {
    read: Scalar,
    write: Scalar,
}

/// `None` until the message has ended, since its counts are part of its key. A fork's copy has the same key.
fn call(data: &[u8]) -> Result<Option<Call>, BadRecord> {
    let Message { model, provider, session, path, finish, time, tokens } = serde_json::from_slice(data)?;
    let tokens = Tokens {
        input: count(&tokens.input, "input")?,
        output: count(&tokens.output, "output")? + count(&tokens.reasoning, "reasoning")?,
        cache_write_5m: count(&tokens.cache.write, "cache write")?,
        cache_write_1h: 0,
        cache_read: count(&tokens.cache.read, "cache read")?,
    };
    let has_ended = finish != Scalar::Absent || time.completed != Scalar::Absent;
    let Some(at) = time.created.into_instant()? else { return Ok(None) };
    if !has_ended || tokens.total() == 0 {
        return Ok(None);
    }
    let model = model.into_text();
    let key =
        format!("opencode:{}:{}:{}", at.as_millisecond(), model.as_deref().unwrap_or_default(), tokens.fingerprint());
    let model = model.map(|model| served_by(provider.into_text().as_deref(), model));
    Ok(Some(Call {
        conversation: session,
        folder: path.and_then(|path| path.cwd),
        ..Call::new(key, at, model, tokens, Some(Agent::Opencode))
    }))
}
