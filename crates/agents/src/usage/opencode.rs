//! The call in one of OpenCode's messages, be it a row of its database or a file of its older storage.

use forge_model::ids::ConversationId;
use forge_model::lenient::Scalar;
use forge_model::spend::{Call, Tokens, served_by};
use forge_model::worker::Agent;
use serde::Deserialize;

use super::{BadRecord, count};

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
pub fn call(data: &[u8]) -> Result<Option<Call>, BadRecord> {
    let Message { model, provider, session, path, finish, time, tokens } = serde_json::from_slice(data)?;
    let tokens = Tokens {
        input: count(&tokens.input, "input")?,
        output: count(&tokens.output, "output")? + count(&tokens.reasoning, "reasoning")?,
        cache_write_5m: count(&tokens.cache.write, "cache write")?,
        cache_write_1h: 0,
        cache_read: count(&tokens.cache.read, "cache read")?,
    };
    let has_ended = finish != Scalar::Absent || time.completed != Scalar::Absent;
    let Some(at) = time.created.into_instant()?.filter(|_| has_ended && tokens.total() > 0) else { return Ok(None) };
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
