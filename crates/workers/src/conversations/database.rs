//! Reads the database of an agent that keeps no log files. It may also hold credentials, and is opened read-only.

use std::path::Path;

use forge_agents::log::LogEvent;
use forge_agents::{Database, programs};
use forge_host::sqlite::ask;
use forge_model::Timestamp;
use forge_model::ids::ConversationId;
use forge_model::worker::{Agent, Candidate};

use super::logs::Listed;

fn instant(milliseconds: i64) -> Timestamp {
    Timestamp::from_millisecond(milliseconds).unwrap_or_default()
}

/// Those written to since then, but for subagents'.
pub fn conversations(
    agent: Agent,
    queries: &Database,
    database: &Path,
    since: Timestamp,
) -> Result<Vec<Listed>, String> {
    let select = sqlx::query_as::<_, (String, String, String, i64, i64)>(queries.conversations);
    let rows = ask(database, async |connection| select.bind(since.as_millisecond()).fetch_all(connection).await)?;
    let listed = |(id, folder, title, created, updated): (String, String, _, _, _)| Listed {
        agent,
        candidate: Candidate { id: id.into(), title: Some(title), started_at: instant(created) },
        folder: folder.into(),
        file: database.into(),
        written_at: instant(updated),
    };
    Ok(rows.into_iter().map(listed).collect())
}

/// The events of a conversation and its subagents, each with its own session, in rows changed from `cursor` on.
pub fn events(
    agent: Agent,
    queries: &Database,
    database: &Path,
    id: &ConversationId,
    cursor: &mut i64,
) -> Result<Vec<(String, LogEvent)>, String> {
    let parts = sqlx::query_as::<_, (String, i64, i64, String)>(queries.tool_calls);
    let messages = sqlx::query_scalar::<_, String>(queries.last_messages);
    let (parts, messages) = ask(database, async |connection| {
        let parts = parts.bind(id.as_str()).bind(*cursor).fetch_all(&mut *connection).await?;
        Ok((parts, messages.bind(id.as_str()).fetch_all(connection).await?))
    })?;
    let read = |data: &str, at| programs::of(agent).events(data.as_bytes(), at).unwrap_or_default();
    let model = messages.iter().find_map(|data| read(data, Timestamp::UNIX_EPOCH).pop());
    let mut events = Vec::from_iter(model.map(|model| (id.to_string(), model)));
    for (session, created, updated, data) in parts {
        *cursor = updated.max(*cursor);
        events.extend(read(&data, instant(created)).into_iter().map(|event| (session.clone(), event)));
    }
    Ok(events)
}
