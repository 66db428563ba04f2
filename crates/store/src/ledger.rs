//! API calls, and how far each log has been read.

use std::collections::BTreeSet;

use forge_model::ids::{ConversationId, TaskId};
use forge_model::spend::{Call, Finding, Record, Tokens};
use sqlx::{FromRow, QueryBuilder, SqliteConnection};

use crate::usage::QUARTER;
use crate::{Result, Store, signed};

/// Rows in one statement, which keeps it well under SQLite's limit on parameters.
const ROWS_AT_ONCE: usize = 500;

#[derive(Debug, Clone, Default, PartialEq, Eq, FromRow)]
pub struct LogState {
    pub path: String,
    /// The file's size and time when it was read to its end, to skip it while it stays so.
    pub size: u64,
    pub modified_nanos: i64,
    /// In a database, the time of the latest change that was read.
    pub offset: u64,
    pub lines: u64,
    pub checksum: u32,
    pub bad_lines: u64,
    pub first_bad_line: Option<u64>,
    pub first_problem: Option<String>,
    pub reader: Option<String>,
}

impl Store {
    pub async fn logs(&self) -> Result<Vec<LogState>> {
        Ok(sqlx::query_as("SELECT * FROM logs").fetch_all(self.pool().await?).await?)
    }

    /// Forgets how far a log was read. Its calls stay.
    pub async fn forget_log(&self, path: &str) -> Result<()> {
        sqlx::query("DELETE FROM logs WHERE path = ?").bind(path).execute(self.pool().await?).await?;
        Ok(())
    }

    /// Stores what was found together with the read positions that follow it. Reading a log again changes nothing.
    pub async fn record(&self, found: &[Finding], logs: &[LogState]) -> Result<()> {
        let mut transaction = self.pool().await?.begin_with("BEGIN IMMEDIATE").await?;
        let calls: Vec<&Call> =
            found.iter().filter_map(|one| if let Finding::Call(call) = one { Some(call) } else { None }).collect();
        for chunk in calls.chunks(ROWS_AT_ONCE) {
            put_calls(&mut transaction, chunk).await?;
        }
        for finding in found {
            put_the_rest(&mut transaction, finding).await?;
        }
        let quarters: BTreeSet<i64> = calls.iter().map(|call| call.at.as_millisecond() / QUARTER).collect();
        let stale = sqlx::query("INSERT OR IGNORE INTO stale_quarters SELECT value FROM json_each(?)");
        stale.bind(serde_json::Value::from_iter(quarters).to_string()).execute(&mut *transaction).await?;
        for chunk in logs.chunks(ROWS_AT_ONCE) {
            let mut insert = QueryBuilder::new("INSERT OR REPLACE INTO logs ");
            insert.push_values(chunk, |mut row, log| {
                row.push_bind(&log.path).push_bind(signed(log.size)).push_bind(log.modified_nanos);
                row.push_bind(signed(log.offset)).push_bind(signed(log.lines)).push_bind(log.checksum);
                row.push_bind(signed(log.bad_lines)).push_bind(log.first_bad_line.map(signed));
                row.push_bind(&log.first_problem).push_bind(&log.reader);
            });
            insert.build().persistent(false).execute(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }

    /// What the workers' logs have given, of the calls that are in no conversation.
    pub async fn nameless_calls(&self) -> Result<Vec<(String, u64, u64)>> {
        let select = sqlx::query_as(
            "SELECT worker, prompt, output FROM calls WHERE worker IS NOT NULL AND conversation IS NULL AND record < 3",
        );
        Ok(select.fetch_all(self.pool().await?).await?)
    }
}

/// Of two records of one call, the one with more tokens wins, since counts only grow while a response streams.
/// On a tie the better record wins, and then the first, unless it is a sidechain's copy.
async fn put_calls(connection: &mut SqliteConnection, calls: &[&Call]) -> sqlx::Result<()> {
    let mut insert = QueryBuilder::new(
        "INSERT INTO calls (key, at, model, input, output, cache_write_5m, cache_write_1h, cache_read,
            web_searches, fast, us_only, conversation, folder, sidechain, agent, record, is_top_up) ",
    );
    insert.push_values(calls, |mut row, call| {
        let Tokens { input, output, cache_write_5m, cache_write_1h, cache_read } = call.tokens;
        row.push_bind(&call.key).push_bind(call.at.as_millisecond()).push_bind(&call.model);
        for count in [input, output, cache_write_5m, cache_write_1h, cache_read, call.web_searches] {
            row.push_bind(signed(count));
        }
        row.push_bind(call.service.fast).push_bind(call.service.us_only);
        row.push_bind(call.conversation.as_ref().map(ConversationId::as_str));
        row.push_bind(&call.folder).push_bind(call.sidechain).push_bind(call.agent.map(|agent| agent.to_string()));
        row.push_bind(call.record as u8).push_bind(call.is_top_up);
    });
    insert.push(
        " ON CONFLICT (key) DO UPDATE SET
            (model, input, output, cache_write_5m, cache_write_1h, cache_read,
             web_searches, fast, us_only, conversation, folder, sidechain, record) =
            (excluded.model, excluded.input, excluded.output, excluded.cache_write_5m,
             excluded.cache_write_1h, excluded.cache_read, excluded.web_searches, excluded.fast,
             excluded.us_only, excluded.conversation, excluded.folder, excluded.sidechain, excluded.record)
          WHERE (excluded.prompt + excluded.output, -excluded.record, NOT excluded.sidechain) > (prompt + output, -record, NOT sidechain)",
    );
    insert.build().persistent(calls.len() == ROWS_AT_ONCE).execute(connection).await.map(drop)
}

async fn put_the_rest(connection: &mut SqliteConnection, finding: &Finding) -> sqlx::Result<()> {
    let query = match finding {
        Finding::Call(Call { record: Record::Own, .. }) => return Ok(()),
        // Whichever record of the call is kept, only a worker's log has these.
        Finding::Call(call) => {
            sqlx::query("UPDATE calls SET worker = coalesce(worker, ?), bead = coalesce(bead, ?) WHERE key = ?")
                .bind(&call.worker)
                .bind(call.bead.as_ref().map(TaskId::as_str))
                .bind(&call.key)
        }
        Finding::Closing(closing) => {
            let Tokens { input, output, cache_write_5m, cache_write_1h, cache_read } = closing.tokens;
            let query = sqlx::query("REPLACE INTO closings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)");
            let query = query.bind(closing.conversation.as_str()).bind(&closing.model);
            let query = query.bind(closing.began_at.as_millisecond()).bind(closing.at.as_millisecond());
            [input, output, cache_write_5m, cache_write_1h, cache_read]
                .into_iter()
                .fold(query, |query, count| query.bind(signed(count)))
        }
        Finding::Limit(limit) => sqlx::query(
            "INSERT INTO rate_limits VALUES (?1, ?2, ?3, ?4, ?5)
             ON CONFLICT DO UPDATE SET used_percent = ?3, resets_at = ?4, as_of = ?5 WHERE as_of <= ?5",
        )
        .bind(limit.agent.to_string())
        .bind(limit.minutes)
        .bind(limit.used_percent)
        .bind(limit.resets_at.as_millisecond())
        .bind(limit.as_of.as_millisecond()),
        Finding::Turn(turn) => sqlx::query(
            "INSERT INTO links (place, worker_id, worker, conversation, bead, started_at, ended_at, seen_at)
             VALUES ('log', 'log-' || ?1, ?1, ?2, ?3, ?4, ?5, ?5)
             ON CONFLICT DO UPDATE SET bead = coalesce(bead, ?3), ended_at = max(ended_at, ?5)",
        )
        .bind(&turn.worker)
        .bind(turn.conversation.as_str())
        .bind(turn.bead.as_ref().map(TaskId::as_str))
        .bind(turn.span.start.as_millisecond())
        .bind(turn.span.end.as_millisecond()),
    };
    query.execute(connection).await.map(drop)
}
