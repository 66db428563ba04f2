//! Copying ledgers and feeds between machines: what a node gives out, and what a hub keeps of it.

use forge_model::Timestamp;
use forge_model::activity::FeedNews;
use forge_model::ids::HostName;
use forge_model::spend::usage::{CallGroup, LedgerCursor, LedgerNews};
use serde_json::json;
use sqlx::Row;
use sqlx::sqlite::SqliteRow;

use crate::columns::signed;
use crate::database::{Result, Store};
use crate::feed::entry;
use crate::sums::QUARTER;
use crate::usage::group;

const QUARTERS_AT_ONCE: usize = 200;
/// A hub that is further behind gets only the latest.
const ENTRIES_AT_ONCE: u32 = 2_000;

impl Store {
    /// This machine's own sums, and never the copies of others'.
    pub async fn ledger_news(&self, after: &LedgerCursor, steps: &[u64]) -> Result<LedgerNews> {
        self.sum_stale_quarters(steps).await?;
        // So that the sums are those of the revisions.
        let mut transaction = self.pool().await?.begin().await?;
        let own =
            sqlx::query_as("SELECT id, (SELECT coalesce(max(revision), 0) FROM quarter_revisions) FROM ledger_id");
        let (ledger, latest): (String, u32) = own.fetch_one(&mut *transaction).await?;
        // A database that was put back from a backup is behind its copy.
        let start = if ledger == after.ledger && after.revision <= latest { after.revision } else { 0 };
        let changed =
            sqlx::query_as("SELECT revision, quarter FROM quarter_revisions WHERE revision > ? ORDER BY 1 LIMIT ?");
        let changed: Vec<(u32, i64)> =
            changed.bind(start).bind(QUARTERS_AT_ONCE as u32).fetch_all(&mut *transaction).await?;
        let revision = changed.last().map_or(start, |&(revision, _)| revision);
        let quarters: Vec<i64> = changed.into_iter().map(|(_, quarter)| quarter).collect();
        let select = sqlx::query("SELECT * FROM usage WHERE quarter IN (SELECT value FROM json_each(?))");
        let with_its_record = |row: SqliteRow| Ok((row.try_get::<u8, _>("record")?, group(row)?));
        let rows =
            select.bind(json!(quarters).to_string()).try_map(with_its_record).fetch_all(&mut *transaction).await?;
        let (records, groups) = rows.into_iter().unzip();
        Ok(LedgerNews {
            quarters,
            groups,
            records,
            cursor: LedgerCursor { ledger, revision },
            has_more: revision < latest,
        })
    }

    /// How far a host's ledger and feed have been copied.
    pub async fn host_cursors(&self, host: &HostName) -> Result<(LedgerCursor, usize)> {
        let select = sqlx::query_as("SELECT ledger, revision, feed_position FROM host_cursors WHERE host = ?");
        let row: Option<(String, u32, u64)> = select.bind(host.as_str()).fetch_optional(&self.pool().await?).await?;
        let (ledger, revision, position) = row.unwrap_or_default();
        Ok((LedgerCursor { ledger, revision }, position as usize))
    }

    /// Each quarter takes the place of its earlier copy, so nothing counts twice however often it comes.
    /// It does nothing if another process has copied more since the news were asked for `after` a cursor.
    pub async fn copy_ledger(&self, host: &HostName, after: &LedgerCursor, news: &LedgerNews) -> Result<()> {
        let LedgerCursor { ledger, revision } = &news.cursor;
        let mut transaction = self.pool().await?.begin_with("BEGIN IMMEDIATE").await?;
        let advance = sqlx::query(
            "INSERT INTO host_cursors (host, ledger, revision) VALUES (?1, ?2, ?3)
             ON CONFLICT DO UPDATE SET ledger = ?2, revision = ?3 WHERE (ledger, revision) = (?4, ?5)",
        );
        let advance = advance.bind(host.as_str()).bind(ledger).bind(revision).bind(&after.ledger).bind(after.revision);
        if advance.execute(&mut *transaction).await?.rows_affected() == 0 {
            return Ok(());
        }
        let rows = news.groups.iter().zip(&news.records).map(|(group, &record)| columns(group, record));
        // A new database that has read the same logs has the same conversations. What only the old one had stays.
        let replace = sqlx::query(
            "DELETE FROM host_usage WHERE host = ?1 AND ledger = ?2 AND quarter IN (SELECT value FROM json_each(?3));
             DELETE FROM host_usage WHERE host = ?1 AND ledger != ?2
                AND (quarter, conversation) IN (SELECT value ->> 0, value ->> 8 FROM jsonb_each(?4));
             INSERT INTO host_usage SELECT ?1, ?2, value ->> 0, value ->> 1, value ->> 2, value ->> 3, value ->> 4,
                value ->> 5, value ->> 6, value ->> 7, value ->> 8, value ->> 9, value ->> 10, value ->> 11, value ->> 12,
                value ->> 13, value ->> 14, value ->> 15, value ->> 16, value ->> 17, value ->> 18, value ->> 19,
                value ->> 20, value ->> 21 FROM jsonb_each(?4)",
        );
        let replace = replace.bind(host.as_str()).bind(ledger).bind(json!(news.quarters).to_string());
        replace.bind(serde_json::Value::from_iter(rows).to_string()).execute(&mut *transaction).await?;
        Ok(transaction.commit().await?)
    }

    /// How many rows of a host's sums are kept.
    pub async fn copied_sums(&self, host: &HostName) -> Result<u64> {
        let count = sqlx::query_scalar("SELECT count(*) FROM host_usage WHERE host = ?");
        Ok(count.bind(host.as_str()).fetch_one(&self.pool().await?).await?)
    }

    /// This machine's own entries, and never the copies of others'.
    pub async fn feed_news(&self, after: usize, open: &[String]) -> Result<FeedNews> {
        let position = self.feed_length().await?;
        let start = if after <= position { after } else { 0 };
        let select = sqlx::query(
            "SELECT * FROM activity WHERE host IS NULL AND (position > ?1 AND position <= ?2
                OR id IN (SELECT value FROM json_each(?3)) AND ended_at IS NOT NULL)
             ORDER BY position DESC LIMIT ?4",
        );
        let select = select.bind(signed(start as u64)).bind(signed(position as u64)).bind(json!(open).to_string());
        let mut entries = select.bind(ENTRIES_AT_ONCE).try_map(entry).fetch_all(&self.pool().await?).await?;
        entries.reverse();
        Ok(FeedNews { entries, position })
    }

    /// The ids of a host's latest tool calls that have not been seen to end.
    pub async fn open_entries(&self, host: &HostName, since: Timestamp) -> Result<Vec<String>> {
        let select = sqlx::query_scalar(
            "SELECT id FROM activity WHERE at >= ? AND host = ? AND tool IS NOT NULL AND ended_at IS NULL
             ORDER BY at DESC LIMIT 200",
        );
        Ok(select.bind(since.as_millisecond()).bind(host.as_str()).fetch_all(&self.pool().await?).await?)
    }

    pub async fn copy_feed(&self, host: &HostName, news: &FeedNews) -> Result<()> {
        self.add_to_feed(&news.entries[..news.entries.len().min(ENTRIES_AT_ONCE as usize)]).await?;
        let advance = sqlx::query(
            "INSERT INTO host_cursors (host, feed_position) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET feed_position = ?2",
        );
        advance.bind(host.as_str()).bind(signed(news.position as u64)).execute(&self.pool().await?).await?;
        Ok(())
    }
}

/// In the order of `host_usage`, after its first two.
fn columns(group: &CallGroup, record: u8) -> serde_json::Value {
    let CallGroup { latest, model, service, prompt_band, calls, tokens, web_searches, agent, home, owner, .. } = group;
    let latest = latest.as_millisecond();
    json!([
        latest.div_euclid(QUARTER),
        latest,
        model,
        service.speed as u8,
        service.us_only,
        prompt_band,
        agent,
        record,
        owner.conversation,
        owner.folder,
        owner.sidechain,
        owner.worker,
        owner.bead,
        owner.workspace_folder,
        calls,
        tokens.input,
        tokens.output,
        tokens.cache_write_5m,
        tokens.cache_write_1h,
        tokens.cache_read,
        web_searches,
        home
    ])
}
