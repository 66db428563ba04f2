//! Reads the database of an agent that keeps no log files. It may also hold credentials, and is opened read-only.

use std::path::Path;

use forge_agents::Database;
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

/// A row of a conversation or of one of its subagents.
pub struct Row {
    pub session: String,
    pub created: Timestamp,
    pub data: String,
}

/// Its last messages, which name its model, and then the parts that have changed from `cursor` on.
pub fn changes(queries: &Database, database: &Path, id: &ConversationId, cursor: &mut i64) -> Result<Vec<Row>, String> {
    let parts = sqlx::query_as::<_, (String, i64, i64, String)>(queries.changed_parts);
    let messages = sqlx::query_scalar::<_, String>(queries.last_messages);
    let (parts, messages) = ask(database, async |connection| {
        let parts = parts.bind(id.as_str()).bind(*cursor).fetch_all(&mut *connection).await?;
        Ok((parts, messages.bind(id.as_str()).fetch_all(connection).await?))
    })?;
    let message = |data| Row { session: id.to_string(), created: Timestamp::UNIX_EPOCH, data };
    let mut rows: Vec<Row> = messages.into_iter().rev().map(message).collect();
    for (session, created, updated, data) in parts {
        *cursor = updated.max(*cursor);
        rows.push(Row { session, created: instant(created), data });
    }
    Ok(rows)
}
