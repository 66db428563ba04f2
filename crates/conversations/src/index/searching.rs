//! Finds conversations by their words, and by the files that they edited.

use std::collections::HashMap;

use forge_host::follow::Position;
use forge_model::conversation::Thread;
use forge_model::ids::ConversationId;
use sqlx::types::Json;
use sqlx::{ConnectOptions, Connection};

use super::database::{Index, Result};
use super::tokens;

/// Where a search's first word is in a conversation.
#[derive(Debug, Clone)]
pub struct Hit {
    pub thread: Thread,
    pub start: Position,
}

impl Index {
    /// The conversations that have each word of `search`, and have edited a file with `file` in its path.
    /// It also says whether a part of the logs is left out because a person had it forgotten.
    pub async fn search(
        &self,
        search: &str,
        file: Option<&str>,
    ) -> Result<(HashMap<ConversationId, Option<Hit>>, bool)> {
        let mut connection = match self.options().connect().await {
            Err(_) if !self.exists() => return Ok(Default::default()),
            connection => connection?,
        };
        // It is being made at this moment.
        if sqlx::query("SELECT 1 FROM sqlite_schema WHERE name = 'edited_files'")
            .fetch_optional(&mut connection)
            .await?
            .is_none()
        {
            return Ok(Default::default());
        }
        let mut found: Option<HashMap<ConversationId, Option<Hit>>> = None;
        let mut narrow = |next: HashMap<ConversationId, Option<Hit>>| match &mut found {
            Some(found) => found.retain(|conversation, _| next.contains_key(conversation)),
            None => found = Some(next),
        };
        let mut expressions = search.split_whitespace().filter_map(tokens::expression);
        if let Some(first) = expressions.next() {
            let select = sqlx::query_as::<_, (String, String, u64, u32, i64)>(
                "SELECT conversation, subagent, pieces.offset, pieces.checksum, min(pieces.id)
                 FROM words CROSS JOIN pieces ON pieces.id = words.rowid CROSS JOIN logs ON logs.id = log
                 WHERE words MATCH ? GROUP BY conversation",
            );
            let hit = |(conversation, subagent, offset, checksum, _): (String, String, u64, u32, i64)| {
                let thread = Thread {
                    conversation: conversation.into(),
                    subagent: (!subagent.is_empty()).then(|| subagent.into()),
                };
                (thread.conversation.clone(), Some(Hit { thread, start: Position { offset, lines: 0, checksum } }))
            };
            narrow(select.bind(first).fetch_all(&mut connection).await?.into_iter().map(hit).collect());
        }
        let without_places = |ids: Vec<String>| ids.into_iter().map(|id| (id.into(), None)).collect();
        for expression in expressions {
            // One row, since each costs a switch of threads.
            let select = sqlx::query_scalar::<_, Json<Vec<String>>>(
                "SELECT json_group_array(conversation) FROM logs
                 WHERE id IN (SELECT log FROM words CROSS JOIN pieces ON pieces.id = words.rowid WHERE words MATCH ?)",
            );
            narrow(without_places(select.bind(expression).fetch_one(&mut connection).await?.0));
        }
        if let Some(file) = file {
            let select = sqlx::query_scalar::<_, String>(
                "SELECT DISTINCT conversation FROM edited_files JOIN logs ON id = log WHERE instr(lower(path), lower(?))",
            );
            narrow(without_places(select.bind(file).fetch_all(&mut connection).await?));
        }
        let was_forgotten = sqlx::query_scalar("SELECT EXISTS (SELECT 1 FROM logs WHERE was_forgotten)");
        let was_forgotten = was_forgotten.fetch_one(&mut connection).await?;
        connection.close().await?;
        Ok((found.unwrap_or_default(), was_forgotten))
    }
}
