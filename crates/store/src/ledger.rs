//! API calls, and how far each log has been read.

use std::ops::Range;

use forge_model::Timestamp;
use forge_model::ids::{ConversationId, TaskId};
use forge_model::spend::{Call, Service, Tokens};
use sqlx::sqlite::SqliteRow;
use sqlx::{FromRow, QueryBuilder, Row};

use crate::{Result, Store, signed};

/// Rows in one statement, which keeps it well under SQLite's limit on parameters.
const ROWS_AT_ONCE: usize = 500;

#[derive(Debug, Clone, Default, PartialEq, Eq, FromRow)]
pub struct LogState {
    pub path: String,
    /// The file's size and time when it was read to its end, to skip it while it stays so.
    pub size: u64,
    pub modified_nanos: i64,
    pub offset: u64,
    pub lines: u64,
    pub checksum: u32,
    pub bad_lines: u64,
    pub first_bad_line: Option<u64>,
    pub first_problem: Option<String>,
}

/// Calls that were made in one quarter of an hour and share all that decides their price and owner.
/// Every time zone's days begin on a quarter, so these can be summed into anyone's days.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CallGroup {
    pub latest: Timestamp,
    pub model: String,
    pub service: Service,
    pub conversation: Option<ConversationId>,
    pub folder: Option<String>,
    pub sidechain: bool,
    pub largest_prompt: u64,
    pub calls: u64,
    pub tokens: Tokens,
    pub web_searches: u64,
    pub owner: Owner,
}

/// Whose calls these were, by the link that held at their time.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Owner {
    pub worker: Option<String>,
    pub bead: Option<TaskId>,
    pub workspace_folder: Option<String>,
}

impl Store {
    pub async fn logs(&self) -> Result<Vec<LogState>> {
        Ok(sqlx::query_as("SELECT * FROM logs ORDER BY path").fetch_all(self.pool().await?).await?)
    }

    /// Forgets how far a log was read. Its calls stay.
    pub async fn forget_log(&self, path: &str) -> Result<()> {
        sqlx::query("DELETE FROM logs WHERE path = ?").bind(path).execute(self.pool().await?).await?;
        Ok(())
    }

    /// Stores calls together with the read positions that follow them.
    ///
    /// Of two records of one call, the one with more tokens wins, since counts only grow while a response
    /// streams. On a tie the first stays, unless it is a sidechain's copy. So reading a log again changes nothing.
    pub async fn record(&self, calls: &[Call], logs: &[LogState]) -> Result<()> {
        let mut transaction = self.pool().await?.begin_with("BEGIN IMMEDIATE").await?;
        for chunk in calls.chunks(ROWS_AT_ONCE) {
            let mut insert = QueryBuilder::new(
                "INSERT INTO calls (key, at, model, input, output, cache_write_5m, cache_write_1h, cache_read,
                    web_searches, fast, us_only, conversation, folder, sidechain) ",
            );
            insert.push_values(chunk, |mut row, call| {
                let Tokens { input, output, cache_write_5m, cache_write_1h, cache_read } = call.tokens;
                row.push_bind(&call.key).push_bind(call.at.as_millisecond()).push_bind(&call.model);
                for count in [input, output, cache_write_5m, cache_write_1h, cache_read, call.web_searches] {
                    row.push_bind(signed(count));
                }
                row.push_bind(call.service.fast).push_bind(call.service.us_only);
                row.push_bind(call.conversation.as_ref().map(ConversationId::as_str));
                row.push_bind(&call.folder).push_bind(call.sidechain);
            });
            insert.push(
                " ON CONFLICT (key) DO UPDATE SET
                    (at, model, input, output, cache_write_5m, cache_write_1h, cache_read,
                     web_searches, fast, us_only, conversation, folder, sidechain) =
                    (excluded.at, excluded.model, excluded.input, excluded.output, excluded.cache_write_5m,
                     excluded.cache_write_1h, excluded.cache_read, excluded.web_searches, excluded.fast,
                     excluded.us_only, excluded.conversation, excluded.folder, excluded.sidechain)
                  WHERE (excluded.prompt + excluded.output, NOT excluded.sidechain) > (prompt + output, NOT sidechain)",
            );
            insert.build().persistent(chunk.len() == ROWS_AT_ONCE).execute(&mut *transaction).await?;
        }
        for log in logs {
            sqlx::query("INSERT OR REPLACE INTO logs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)")
                .bind(&log.path)
                .bind(signed(log.size))
                .bind(log.modified_nanos)
                .bind(signed(log.offset))
                .bind(signed(log.lines))
                .bind(log.checksum)
                .bind(signed(log.bad_lines))
                .bind(log.first_bad_line.map(signed))
                .bind(&log.first_problem)
                .execute(&mut *transaction)
                .await?;
        }
        Ok(transaction.commit().await?)
    }

    /// The calls of a period. No group has prompts on both sides of one of `price_steps`.
    pub async fn call_groups(
        &self,
        period: Range<Timestamp>,
        price_steps: &[u64],
        with_owners: bool,
    ) -> Result<Vec<CallGroup>> {
        let mut select = QueryBuilder::new(
            "SELECT max(at), model, fast, us_only, calls.conversation, folder, sidechain, max(prompt), count(*), sum(input),
                sum(output), sum(cache_write_5m), sum(cache_write_1h), sum(cache_read), sum(web_searches), ",
        );
        // A call from before any link is still that of the first worker to have had its conversation.
        select.push(match with_owners {
            false => "NULL, NULL, NULL, NULL AS link FROM calls",
            true => {
                "coalesce(worker, (SELECT worker FROM links WHERE conversation = calls.conversation ORDER BY started_at)),
                    bead, workspace_folder, id AS link
                 FROM calls LEFT JOIN links ON id = (SELECT id FROM links WHERE conversation = calls.conversation
                    AND started_at <= at AND at < coalesce(ended_at, at + 1) ORDER BY started_at DESC)"
            }
        });
        select.push(" WHERE at >= ");
        select.push_bind(period.start.as_millisecond()).push(" AND at < ").push_bind(period.end.as_millisecond());
        select.push(" GROUP BY at / 900000, model, fast, us_only, calls.conversation, folder, sidechain, link");
        for &step in price_steps {
            select.push(", prompt > ").push_bind(signed(step));
        }
        Ok(select.build().try_map(call_group).fetch_all(self.pool().await?).await?)
    }
}

fn call_group(row: SqliteRow) -> sqlx::Result<CallGroup> {
    Ok(CallGroup {
        latest: Timestamp::from_millisecond(row.try_get(0)?).map_err(|error| sqlx::Error::Decode(error.into()))?,
        model: row.try_get(1)?,
        service: Service { fast: row.try_get(2)?, us_only: row.try_get(3)? },
        conversation: row.try_get::<Option<String>, _>(4)?.map(Into::into),
        folder: row.try_get(5)?,
        sidechain: row.try_get(6)?,
        largest_prompt: row.try_get(7)?,
        calls: row.try_get(8)?,
        tokens: Tokens {
            input: row.try_get(9)?,
            output: row.try_get(10)?,
            cache_write_5m: row.try_get(11)?,
            cache_write_1h: row.try_get(12)?,
            cache_read: row.try_get(13)?,
        },
        web_searches: row.try_get(14)?,
        owner: Owner {
            worker: row.try_get(15)?,
            bead: row.try_get::<Option<&str>, _>(16)?.map(Into::into),
            workspace_folder: row.try_get(17)?,
        },
    })
}
