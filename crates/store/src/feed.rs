//! The activity feed.

use std::ops::Range;
use std::time::Duration;

use forge_model::Timestamp;
use forge_model::activity::{Entry, FeedQuery, FeedScope, Kind, Level};
use forge_secrets::mask;
use serde_json::json;
use sqlx::sqlite::SqliteRow;
use sqlx::{QueryBuilder, Row};
use strum::VariantArray;

use crate::columns::{instant, signed, text, word};
use crate::database::{Result, Store};

impl Store {
    /// Secrets are masked. An entry that is there already stays as it is, unless this is its end.
    pub async fn add_to_feed(&self, entries: &[Entry]) -> Result<()> {
        // Before the transaction, which keeps other writers waiting.
        let masked: Vec<_> = entries
            .iter()
            .map(|entry| (mask(&entry.text), entry.headline.as_deref().map(mask), entry.detail.as_deref().map(mask)))
            .collect();
        let mut transaction = self.pool().await?.begin_with("BEGIN IMMEDIATE").await?;
        for (entry, (text, headline, detail)) in entries.iter().zip(masked) {
            sqlx::query(
                "INSERT INTO activity (id, at, kind, level, worker, worker_id, bead, workspace, tool, text, headline, detail, ended_at, host)
                 VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
                 ON CONFLICT (id) DO UPDATE SET ended_at = excluded.ended_at, level = excluded.level,
                    bead = coalesce(excluded.bead, bead), workspace = iif(excluded.bead IS NULL, workspace, excluded.workspace)
                 WHERE ended_at IS NULL AND excluded.ended_at IS NOT NULL",
            )
            .bind(&entry.id)
            .bind(entry.at.as_millisecond())
            .bind(entry.kind.to_string())
            .bind(entry.level as u8)
            .bind(&entry.worker)
            .bind(entry.worker_id.as_ref().map(|id| id.as_str()))
            .bind(entry.bead.as_ref().map(|id| id.as_str()))
            .bind(entry.workspace.as_ref().map(|name| name.as_str()))
            .bind(&entry.tool)
            .bind(text)
.bind(headline)
            .bind(detail)
            .bind(entry.ended_at.map(Timestamp::as_millisecond))
            .bind((!entry.host.is_local()).then(|| entry.host.as_str()))
            .execute(&mut *transaction)
            .await?;
        }
        Ok(transaction.commit().await?)
    }

    /// How many entries have been added, those that have been trimmed included.
    pub async fn feed_length(&self) -> Result<usize> {
        let select = sqlx::query_scalar::<_, u64>("SELECT coalesce(max(position), 0) FROM activity");
        Ok(select.fetch_one(&self.pool().await?).await? as usize)
    }

    /// Keeps at most `most` entries, and forgets those older than `life`.
    ///
    /// A clock that is ahead would make every entry seem old. So the feed itself must show that the time has passed: it must have
    /// later entries in enough of the sevenths of `life`, and a jump adds only one or two of those.
    pub async fn trim_feed(&self, now: Timestamp, life: Duration, most: usize) -> Result<()> {
        let delete = sqlx::query(
            "DELETE FROM activity WHERE position <= (SELECT max(position) FROM activity) - ?3 OR (at < ?1 - ?2 AND at < (
                SELECT DISTINCT at - at % (?2 / 7) AS start FROM activity WHERE at <= ?1 ORDER BY start DESC LIMIT 1 OFFSET 9))",
        );
        let delete = delete.bind(now.as_millisecond()).bind(signed(life.as_millis() as u64)).bind(signed(most as u64));
        delete.execute(&self.pool().await?).await?;
        Ok(())
    }

    /// Masks up to `most` of the entries that an earlier release stored unmasked, and says whether there were any.
    pub async fn mask_earlier_entries(&self, most: u32) -> Result<bool> {
        let pool = &self.pool().await?;
        let select = sqlx::query_as::<_, (i64, Option<String>, Option<String>, Option<String>)>(
            "SELECT position, text, headline, detail FROM unmasked_activity LEFT JOIN activity USING (position) ORDER BY position DESC LIMIT ?",
        );
        let rows = select.bind(most).fetch_all(pool).await?;
        let Some(&(oldest, ..)) = rows.last() else { return Ok(false) };
        for (position, text, headline, detail) in rows {
            let stored = [text, headline, detail];
            let masked = stored.each_ref().map(|text| text.as_deref().map(mask));
            if masked != stored {
                let [text, headline, detail] = masked;
                let update = sqlx::query("UPDATE activity SET text = ?, headline = ?, detail = ? WHERE position = ?");
                update.bind(text).bind(headline).bind(detail).bind(position).execute(pool).await?;
            }
        }
        sqlx::query("DELETE FROM unmasked_activity WHERE position >= ?").bind(oldest).execute(pool).await?;
        Ok(true)
    }

    /// Newest first.
    /// Unless it `searches_all`, only the text of a task's entry is searched, since a match tells what a text holds.
    pub async fn feed(
        &self,
        query: &FeedQuery,
        during: Range<Timestamp>,
        limit: usize,
        searches_all: bool,
    ) -> Result<Vec<Entry>> {
        let mut select = QueryBuilder::new("SELECT * FROM activity WHERE level >= ");
        select.push_bind(query.level as u8);
        select.push(" AND at BETWEEN ").push_bind(during.start.as_millisecond());
        select.push(" AND ").push_bind(during.end.as_millisecond());
        if let Some(worker) = &query.worker {
            select.push(" AND (worker = ").push_bind(worker).push(" OR worker_id = ").push_bind(worker).push(")");
        }
        if let Some(bead) = &query.bead {
            select.push(" AND bead = ").push_bind(bead.as_str());
        }
        if let Some(kind) = query.kind {
            select.push(" AND kind = ").push_bind(kind.to_string());
        }
        if let Some(since) = query.since {
            select.push(" AND at >= ").push_bind(since.as_millisecond());
        }
        if let Some(FeedScope { workspaces, other_workers }) = &query.within {
            select.push(" AND workspace IN (SELECT value FROM json_each(").push_bind(json!(workspaces).to_string());
            select.push(")) AND coalesce(worker_id, '') NOT IN (SELECT value FROM json_each(");
            select.push_bind(json!(other_workers).to_string()).push("))");
        }
        if let Some(upto) = query.upto {
            select.push(" AND position <= ").push_bind(signed(upto as u64));
        }
        for word in query.search.split_whitespace() {
            select
                .push(" AND instr(lower(concat_ws(' ', tool, worker, bead, iif(kind = 'task' OR ")
                .push_bind(searches_all)
                .push(", text, ''))), lower(")
                .push_bind(word)
                .push("))");
        }
        select.push(" ORDER BY at DESC, position DESC LIMIT ").push_bind(signed(limit as u64));
        select.push(" OFFSET ").push_bind(signed(query.offset as u64));
        Ok(select.build().try_map(entry).fetch_all(&self.pool().await?).await?)
    }

    /// Those that have died, or gone in the middle of their work.
    pub async fn workers_lost(&self, since: Timestamp) -> Result<usize> {
        let select = sqlx::query_scalar::<_, u64>(
            "SELECT count(DISTINCT worker_id) FROM activity WHERE at >= ? AND kind = ? AND level = ?",
        );
        let select = select.bind(since.as_millisecond()).bind(Kind::Worker.to_string()).bind(Level::Error as u8);
        Ok(select.fetch_one(&self.pool().await?).await? as usize)
    }
}

pub(crate) fn entry(row: SqliteRow) -> sqlx::Result<Entry> {
    Ok(Entry {
        id: row.try_get("id")?,
        at: instant(row.try_get("at")?),
        kind: word(&row, "kind")?,
        level: Level::VARIANTS.get(usize::from(row.try_get::<u8, _>("level")?)).copied().unwrap_or_default(),
        host: text(&row, "host")?.unwrap_or_default(),
        worker: row.try_get("worker")?,
        worker_id: text(&row, "worker_id")?,
        bead: text(&row, "bead")?,
        workspace: text(&row, "workspace")?,
        tool: row.try_get("tool")?,
        text: row.try_get("text")?,
        headline: row.try_get("headline")?,
        detail: row.try_get("detail")?,
        ended_at: row.try_get::<Option<i64>, _>("ended_at")?.map(instant),
        is_running: false,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn entries_are_kept_once_filtered_as_text_and_trimmed() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::at(folder.path().join("forge.db"));
        let entry = |at, text: &str| Entry::new(text.into(), instant(at), Kind::Tool, Level::Info, text);
        let failed = Entry { level: Level::Warning, ended_at: Some(instant(9)), ..entry(2, "100% 'done'") };
        store
            .add_to_feed(&[entry(1, "old"), entry(2, "100% 'done'"), entry(3, "new"), failed, entry(2, "100% 'done'")])
            .await
            .unwrap();
        let found = async |name, value| {
            let mut query = FeedQuery::default();
            query.set(name, value).unwrap();
            store
                .feed(&query, instant(0)..Timestamp::MAX, 9, true)
                .await
                .unwrap()
                .iter()
                .map(|entry| entry.at.as_millisecond())
                .collect::<Vec<_>>()
        };
        assert_eq!(found("search", "").await, [3, 2, 1]);
        assert_eq!([found("search", "'DONE %").await, found("level", "warn").await], [[2], [2]]);
        assert_eq!(found("upto", "2").await, [2, 1]);

        store.trim_feed(instant(3), Duration::from_hours(1), 1).await.unwrap();
        assert_eq!(found("search", "").await, [3]);
    }

    #[tokio::test]
    async fn entries_of_format_7_are_masked_once_and_given_headlines() {
        let folder = tempfile::tempdir().unwrap();
        let options = sqlx::sqlite::SqliteConnectOptions::new().filename(folder.path().join("forge.db"));
        let old = sqlx::SqlitePool::connect_with(options.create_if_missing(true)).await.unwrap();
        crate::migrations::migrator().run_to(7, &old).await.unwrap();
        let rows = "INSERT INTO activity (id, at, kind, level, text)
            VALUES ('a', 1, 'worker', 1, ?), ('b', 2, 'tool', 1, 'ls'), ('c', 3, 'worker', 1, 'Died: a: b')";
        sqlx::query(rows).bind(concat!("ghp_", "x7Kq9ZpL2mVw8RtY4nBc6HdJ3sFg5AeU1iOo")).execute(&old).await.unwrap();
        old.close().await;

        let store = Store::at(folder.path().join("forge.db"));
        for were_any in [true, true, true, false] {
            assert_eq!(store.mask_earlier_entries(1).await.unwrap(), were_any);
        }
        let entries = store.feed(&FeedQuery::default(), instant(0)..Timestamp::MAX, 9, true).await.unwrap();
        let texts: Vec<_> = entries.iter().map(|entry| (entry.text.as_str(), entry.headline.as_deref())).collect();
        assert_eq!(texts, [("Died: a: b", Some("Died")), ("ls", None), ("[secret]", Some("[secret]"))]);
    }

    #[tokio::test]
    async fn days_that_passed_trim_the_feed_and_a_clock_that_jumped_does_not() {
        const DAY: i64 = 86_400_000;
        let folder = tempfile::tempdir().unwrap();
        let store = Store::at(folder.path().join("forge.db"));
        let days_left_after = async |day: i64| {
            let now = instant(day * DAY);
            store.add_to_feed(&[Entry::new(day.to_string(), now, Kind::Tool, Level::Info, "ls")]).await.unwrap();
            store.trim_feed(now, Duration::from_hours(7 * 24), 99).await.unwrap();
            store.feed(&FeedQuery::default(), instant(0)..Timestamp::MAX, 99, true).await.unwrap().len()
        };
        for day in 1..=7 {
            days_left_after(day).await;
        }
        assert_eq!(days_left_after(372).await, 8);
        for day in 8..30 {
            days_left_after(day).await;
        }
        assert_eq!(days_left_after(30).await, 11);
    }
}
