//! The clues to each conversation's beads, and the stretches that are made from them.

use std::collections::BTreeMap;

use forge_model::Timestamp;
use forge_model::conversation::history::NamedTask;
use forge_model::conversation::{Clue, Stretch, Thread};
use forge_model::ids::{ConversationId, SubagentId};
use serde_json::{Value, json};
use sqlx::sqlite::SqliteRow;
use sqlx::{Row, SqliteConnection};

use crate::columns::{instant, text, word};
use crate::database::{Result, Store};

/// All that is stored of one thread's beads.
#[derive(Debug, Default)]
pub struct ThreadHistory {
    /// Where it began.
    pub folder: Option<String>,
    /// In the order in which they were stored.
    pub clues: Vec<(Timestamp, Clue)>,
    pub stretches: Vec<Stretch>,
}

pub(crate) fn subagent_column(thread: &Thread) -> &str {
    thread.subagent.as_ref().map_or("", SubagentId::as_str)
}

pub(crate) fn thread(row: &SqliteRow) -> sqlx::Result<Thread> {
    let subagent: &str = row.try_get("subagent")?;
    let conversation = row.try_get::<&str, _>("conversation")?.into();
    Ok(Thread { conversation, subagent: (!subagent.is_empty()).then(|| subagent.into()) })
}

fn stretch(row: SqliteRow) -> sqlx::Result<(Thread, Stretch)> {
    let stretch = Stretch {
        bead: text(&row, "bead")?,
        workspace_folder: row.try_get("workspace_folder")?,
        source: word(&row, "source")?,
        started_at: instant(row.try_get("started_at")?),
        ended_at: row.try_get::<Option<i64>, _>("ended_at")?.map(instant),
        is_unreleased: row.try_get("is_unreleased")?,
    };
    Ok((thread(&row)?, stretch))
}

/// One that is there already stays as it is.
pub(crate) async fn put_clues<'a>(
    connection: &mut SqliteConnection,
    clues: impl Iterator<Item = (&'a Thread, Timestamp, &'a Clue)>,
) -> sqlx::Result<()> {
    let row = |(thread, at, clue): (&Thread, Timestamp, &Clue)| {
        json!([thread.conversation, subagent_column(thread), at.as_millisecond(), json!(clue).to_string()])
    };
    let rows = Value::from_iter(clues.map(row)).to_string();
    let insert = sqlx::query(
        "INSERT OR IGNORE INTO clues SELECT NULL, value ->> 0, value ->> 1, value ->> 2, value ->> 3 FROM jsonb_each(?)",
    );
    insert.bind(rows).execute(connection).await.map(drop)
}

impl Store {
    pub async fn add_clues(&self, clues: &[(Thread, Timestamp, Clue)]) -> Result<()> {
        let mut connection = self.pool().await?.acquire().await?;
        let clues: Vec<_> = clues.iter().map(|(thread, at, clue)| (thread, *at, clue)).collect();
        Ok(put_clues(&mut connection, clues.into_iter()).await?)
    }

    /// The conversations with a clue after the one numbered `after`, each with the number of its last.
    pub async fn conversations_with_clues(&self, after: i64) -> Result<Vec<(ConversationId, i64)>> {
        let select = sqlx::query_as::<_, (String, i64)>(
            "SELECT conversation, max(id) FROM clues NOT INDEXED WHERE id > ? GROUP BY conversation",
        );
        let rows = select.bind(after).fetch_all(&self.pool().await?).await?;
        Ok(rows.into_iter().map(|(conversation, last)| (conversation.into(), last)).collect())
    }

    /// Of each thread of these conversations that has a clue.
    pub async fn histories(&self, conversations: &[ConversationId]) -> Result<BTreeMap<Thread, ThreadHistory>> {
        let select = sqlx::query(
            "SELECT conversation, subagent, json_group_array(json_array(at, json(clue)) ORDER BY id) AS clues,
                (SELECT folder FROM conversation_logs AS log WHERE log.conversation = clues.conversation ORDER BY subagent) AS folder
             FROM clues WHERE conversation IN (SELECT value FROM json_each(?)) GROUP BY conversation, subagent",
        );
        let history = |row: SqliteRow| {
            let clues: Vec<(i64, Clue)> =
                serde_json::from_str(row.try_get("clues")?).map_err(|cause| sqlx::Error::Decode(cause.into()))?;
            let clues = clues.into_iter().map(|(at, clue)| (instant(at), clue)).collect();
            Ok((thread(&row)?, ThreadHistory { folder: row.try_get("folder")?, clues, stretches: Vec::new() }))
        };
        let rows =
            select.bind(json!(conversations).to_string()).try_map(history).fetch_all(&self.pool().await?).await?;
        let mut histories: BTreeMap<Thread, ThreadHistory> = rows.into_iter().collect();
        for (thread, stretch) in self.stretches(conversations).await? {
            histories.entry(thread).or_default().stretches.push(stretch);
        }
        Ok(histories)
    }

    /// Oldest first.
    pub async fn stretches(&self, conversations: &[ConversationId]) -> Result<Vec<(Thread, Stretch)>> {
        let select = sqlx::query(
            "SELECT * FROM stretches WHERE conversation IN (SELECT value FROM json_each(?)) ORDER BY started_at, subagent",
        );
        Ok(select.bind(json!(conversations).to_string()).try_map(stretch).fetch_all(&self.pool().await?).await?)
    }

    /// Those that stay as they are leave their sums alone.
    pub async fn replace_stretches(&self, changed: &[(Thread, Vec<Stretch>)]) -> Result<()> {
        let threads = changed.iter().map(|(thread, _)| json!([thread.conversation, subagent_column(thread)]));
        let mut rows = Vec::new();
        for (thread, stretches) in changed {
            for Stretch { bead, workspace_folder, source, started_at, ended_at, is_unreleased } in stretches {
                let times = [Some(*started_at), *ended_at].map(|at| at.map(Timestamp::as_millisecond));
                let subagent = subagent_column(thread);
                rows.push(json!([
                    thread.conversation,
                    subagent,
                    bead,
                    workspace_folder,
                    source,
                    times[0],
                    times[1],
                    u8::from(*is_unreleased)
                ]));
            }
        }
        let replace = sqlx::query(
            "DELETE FROM stretches WHERE (conversation, subagent) IN (SELECT value ->> 0, value ->> 1 FROM json_each(?1))
                AND json_array(conversation, subagent, bead, workspace_folder, source, started_at, ended_at, is_unreleased)
                    NOT IN (SELECT value FROM json_each(?2));
             INSERT INTO stretches (conversation, subagent, bead, workspace_folder, source, started_at, ended_at, is_unreleased)
             SELECT value ->> 0, value ->> 1, value ->> 2, value ->> 3, value ->> 4, value ->> 5, value ->> 6, value ->> 7
             FROM jsonb_each(?2) WHERE NOT EXISTS (SELECT 1 FROM stretches
                WHERE (conversation, started_at, subagent) = (value ->> 0, value ->> 5, value ->> 1))",
        );
        let replace = replace.bind(Value::from_iter(threads).to_string()).bind(Value::from(rows).to_string());
        let mut transaction = self.pool().await?.begin_with("BEGIN IMMEDIATE").await?;
        replace.execute(&mut *transaction).await?;
        Ok(transaction.commit().await?)
    }

    pub async fn named_tasks(&self) -> Result<Vec<NamedTask>> {
        let select = sqlx::query_as::<_, (String, String, Option<i64>, Option<i64>)>("SELECT * FROM named_tasks");
        let task = |(id, folder, closed_at, released_at): (String, String, Option<i64>, Option<i64>)| NamedTask {
            id: id.into(),
            workspace_folder: Some(folder),
            closed_at: closed_at.map(instant),
            released_at: released_at.map(instant),
        };
        Ok(select.fetch_all(&self.pool().await?).await?.into_iter().map(task).collect())
    }

    pub async fn remember_tasks(&self, tasks: &[NamedTask]) -> Result<()> {
        let row = |task: &NamedTask| {
            let [closed_at, released_at] =
                [task.closed_at, task.released_at].map(|at| at.map(Timestamp::as_millisecond));
            json!([task.id, task.workspace_folder, closed_at, released_at])
        };
        let replace = sqlx::query(
            "REPLACE INTO named_tasks SELECT value ->> 0, value ->> 1, value ->> 2, value ->> 3 FROM json_each(?)",
        );
        replace.bind(Value::from_iter(tasks.iter().map(row)).to_string()).execute(&self.pool().await?).await?;
        Ok(())
    }
}
