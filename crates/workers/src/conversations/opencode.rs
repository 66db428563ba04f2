//! Reads OpenCode's database. That also holds credentials, so it is opened read-only and only three tables are asked.

use std::path::Path;

use forge_agents::log::LogEvent;
use forge_agents::opencode;
use forge_host::sqlite::ask;
use forge_model::Timestamp;
use forge_model::ids::ConversationId;
use forge_model::worker::{Agent, Candidate};

use super::catalogue::Listed;

fn instant(milliseconds: i64) -> Timestamp {
    Timestamp::from_millisecond(milliseconds).unwrap_or_default()
}

/// Those written to since then, but for subagents'.
pub fn sessions(database: &Path, since: Timestamp) -> Result<Vec<Listed>, String> {
    let select = sqlx::query_as::<_, (String, String, String, i64, i64)>(
        "SELECT id, directory, title, time_created, time_updated FROM session WHERE parent_id IS NULL AND time_updated >= ?",
    );
    let rows = ask(database, async |connection| select.bind(since.as_millisecond()).fetch_all(connection).await)?;
    let listed = |(id, folder, title, created, updated): (String, String, _, _, _)| Listed {
        agent: Agent::Opencode,
        candidate: Candidate { id: id.into(), title: Some(title), started_at: instant(created) },
        folder: folder.into(),
        file: database.into(),
        written_at: instant(updated),
    };
    Ok(rows.into_iter().map(listed).collect())
}

/// The events of a conversation and its subagents, each with its own session, in rows changed from `cursor` on.
pub fn events(database: &Path, id: &ConversationId, cursor: &mut i64) -> Result<Vec<(String, LogEvent)>, String> {
    let parts = sqlx::query_as::<_, (String, i64, i64, String)>(
        "SELECT session_id, time_created, time_updated, data FROM part
         WHERE session_id IN (SELECT id FROM session WHERE id = ?1 OR parent_id = ?1)
           AND time_updated >= ?2 AND data LIKE '%\"callID\"%' ORDER BY time_created, id",
    );
    let messages = sqlx::query_scalar::<_, String>(
        "SELECT data FROM message WHERE session_id = ? ORDER BY time_created DESC LIMIT 2",
    );
    let (parts, messages) = ask(database, async |connection| {
        let parts = parts.bind(id.as_str()).bind(*cursor).fetch_all(&mut *connection).await?;
        Ok((parts, messages.bind(id.as_str()).fetch_all(connection).await?))
    })?;
    let mut events: Vec<_> = messages
        .iter()
        .find_map(|data| opencode::model(data))
        .map(|model| (id.to_string(), model))
        .into_iter()
        .collect();
    for (session, created, updated, data) in parts {
        *cursor = updated.max(*cursor);
        events.extend(opencode::part_events(&data, instant(created)).into_iter().map(|event| (session.clone(), event)));
    }
    Ok(events)
}
