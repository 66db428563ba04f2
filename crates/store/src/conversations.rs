//! Which conversations the ledger has, and where their logs are.

use std::ops::Range;

use forge_model::Timestamp;
use forge_model::conversation::{Log, Summary};
use forge_model::ids::{ConversationId, TaskId};
use forge_model::spend::Totals;
use serde_json::{Value, json};
use sqlx::sqlite::SqliteRow;
use sqlx::{Row, SqliteConnection};

use crate::columns::{instant, word};
use crate::database::{Result, Store};
use crate::stretches::{subagent_column, thread};
use crate::sums::QUARTER;

/// A conversation, as far as its calls tell of it.
#[derive(Debug)]
pub struct Counted {
    /// It has no workspace, words or totals yet.
    pub summary: Summary,
    /// That of one of its beads.
    pub workspace_folder: Option<String>,
}

/// A log, with how it stood when the ledger last read it.
#[derive(Debug, Clone)]
pub struct KnownLog {
    pub log: Log,
    /// `None` once its file has gone.
    pub read: Option<ReadLog>,
}

#[derive(Debug, Clone, Copy)]
pub struct ReadLog {
    pub size: u64,
    pub modified_nanos: i64,
    /// With `lines` and `checksum`, the position at its end.
    pub offset: u64,
    pub lines: u64,
    pub checksum: u32,
}

pub(crate) async fn put_logs<'a>(
    connection: &mut SqliteConnection,
    logs: impl Iterator<Item = &'a Log>,
) -> sqlx::Result<()> {
    let row = |Log { thread, agent, file, folder, started_at, revision }: &Log| {
        json!([
            thread.conversation,
            subagent_column(thread),
            file,
            agent,
            folder,
            started_at.as_millisecond(),
            revision
        ])
    };
    let rows = Value::from_iter(logs.map(row)).to_string();
    let insert = sqlx::query(
        "INSERT INTO conversation_logs
         SELECT value ->> 0, value ->> 1, value ->> 2, value ->> 3, value ->> 4, value ->> 5, value ->> 6 FROM jsonb_each(?) WHERE true
         ON CONFLICT DO UPDATE SET revision = excluded.revision, started_at = min(started_at, excluded.started_at)",
    );
    insert.bind(rows).execute(connection).await.map(drop)
}

impl Store {
    /// Those with a call in `period`, that were on `bead` and are among the `wanted`. The latest is first.
    pub async fn conversations(
        &self,
        period: &Range<Timestamp>,
        bead: Option<&TaskId>,
        wanted: Option<&[ConversationId]>,
        steps: &[u64],
    ) -> Result<Vec<Counted>> {
        self.sum_stale_quarters(steps).await?;
        let is_wanted = match wanted {
            Some(_) => "conversation IN (SELECT value FROM json_each(?4))",
            None => "conversation IS NOT NULL AND ?4 IS NULL",
        };
        let is_on_the_bead = match bead {
            Some(_) => "conversation IN (SELECT conversation FROM usage WHERE bead = ?3)",
            None => "true",
        };
        let select = sqlx::query(sqlx::AssertSqlSafe(format!(
            "SELECT conversation, max(agent) AS agent, min(folder) AS folder, max(worker) AS worker, max(latest) AS latest,
                max(workspace_folder) AS workspace_folder
             FROM usage WHERE {is_wanted} AND {is_on_the_bead}
             GROUP BY conversation HAVING max(quarter >= ?1 AND quarter < ?2) ORDER BY latest DESC, 1"
        )));
        let counted = |row: SqliteRow| {
            let summary = Summary {
                host: Default::default(),
                id: row.try_get::<&str, _>(0)?.into(),
                agent: row.try_get::<Option<&str>, _>(1)?.and_then(|agent| agent.parse().ok()),
                workspace: None,
                folder: row.try_get(2)?,
                title: None,
                excerpt: None,
                beads: Vec::new(),
                worker: row.try_get(3)?,
                started_at: None,
                last_call_at: instant(row.try_get(4)?),
                totals: Totals::default(),
                has_log: false,
            };
            Ok(Counted { summary, workspace_folder: row.try_get(5)? })
        };
        let [start, end] = [period.start, period.end].map(|at| at.as_millisecond().div_euclid(QUARTER));
        let wanted = wanted.map(|ids| json!(ids).to_string());
        let select = select.bind(start).bind(end).bind(bead.map(TaskId::as_str)).bind(wanted);
        Ok(select.try_map(counted).fetch_all(&self.pool().await?).await?)
    }

    /// The beads that these conversations' calls are on, in the order of the work.
    pub async fn beads_of(&self, conversations: &[ConversationId]) -> Result<Vec<(ConversationId, TaskId)>> {
        let select = sqlx::query_as::<_, (String, String)>(
            "SELECT conversation, bead FROM usage WHERE conversation IN (SELECT value FROM json_each(?)) AND +bead IS NOT NULL
             GROUP BY conversation, bead ORDER BY min(latest)",
        );
        let rows = select.bind(json!(conversations).to_string()).fetch_all(&self.pool().await?).await?;
        Ok(rows.into_iter().map(|(conversation, bead)| (conversation.into(), bead.into())).collect())
    }

    /// At most two of the conversations whose ids start so, for someone who has typed only the start.
    pub async fn conversations_starting(&self, start: &str) -> Result<Vec<ConversationId>> {
        let select = sqlx::query_scalar::<_, String>(
            "SELECT DISTINCT conversation FROM contexts WHERE conversation >= ?1 AND conversation < ?1 || x'ff' ORDER BY 1 LIMIT 2",
        );
        Ok(select.bind(start).fetch_all(&self.pool().await?).await?.into_iter().map(Into::into).collect())
    }

    /// Those of these conversations and their subagents, or of all. The latest is first.
    pub async fn conversation_logs(&self, conversations: Option<&[ConversationId]>) -> Result<Vec<KnownLog>> {
        let narrowed =
            if conversations.is_some() { "conversation IN (SELECT value FROM json_each(?))" } else { "? IS NOT NULL" };
        let select = sqlx::query(sqlx::AssertSqlSafe(format!(
            "SELECT conversation_logs.*, size, modified_nanos, offset, lines, checksum
             FROM conversation_logs LEFT JOIN logs ON path = file WHERE {narrowed} ORDER BY started_at DESC"
        )));
        let known = |row: SqliteRow| {
            let log = Log {
                thread: thread(&row)?,
                agent: word(&row, "agent")?,
                file: row.try_get("file")?,
                folder: row.try_get("folder")?,
                started_at: instant(row.try_get("started_at")?),
                revision: row.try_get("revision")?,
            };
            let read = |size| -> sqlx::Result<ReadLog> {
                Ok(ReadLog {
                    size,
                    modified_nanos: row.try_get("modified_nanos")?,
                    offset: row.try_get("offset")?,
                    lines: row.try_get("lines")?,
                    checksum: row.try_get("checksum")?,
                })
            };
            Ok(KnownLog { log, read: row.try_get::<Option<u64>, _>("size")?.map(read).transpose()? })
        };
        Ok(select.bind(json!(conversations).to_string()).try_map(known).fetch_all(&self.pool().await?).await?)
    }
}
