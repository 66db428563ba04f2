//! The tasks that workers have taken, and the workers that were lost.

use std::collections::BTreeMap;

use forge_model::Timestamp;
use forge_model::ids::WorkerId;
use forge_model::worker::{Holding, Lost};
use sqlx::Row;
use sqlx::sqlite::SqliteRow;

use crate::columns::{instant, word};
use crate::database::{Result, Store};

impl Store {
    pub async fn holdings(&self, place: &str) -> Result<Vec<Holding>> {
        let holding = |row: SqliteRow| {
            Ok(Holding {
                worker_id: row.try_get::<&str, _>("worker_id")?.into(),
                worker: row.try_get("worker")?,
                bead: row.try_get::<&str, _>("bead")?.into(),
                workspace_folder: row.try_get("workspace_folder")?,
                source: word(&row, "source")?,
                since: row
                    .try_get::<Option<i64>, _>("since")?
                    .and_then(|at| Timestamp::from_nanosecond(at.into()).ok()),
                assignee: row.try_get("assignee")?,
                has_lapsed: row.try_get("has_lapsed")?,
            })
        };
        let select = sqlx::query("SELECT * FROM holdings WHERE place = ? ORDER BY rowid");
        Ok(select.bind(place).try_map(holding).fetch_all(&self.pool().await?).await?)
    }

    pub async fn replace_holdings(&self, place: &str, holdings: &[Holding]) -> Result<()> {
        let mut transaction = self.pool().await?.begin().await?;
        sqlx::query("DELETE FROM holdings WHERE place = ?").bind(place).execute(&mut *transaction).await?;
        for holding in holdings {
            sqlx::query("INSERT INTO holdings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)")
                .bind(place)
                .bind(holding.worker_id.as_str())
                .bind(&holding.worker)
                .bind(holding.bead.as_str())
                .bind(&holding.workspace_folder)
                .bind(holding.source.to_string())
                .bind(holding.since.and_then(|since| i64::try_from(since.as_nanosecond()).ok()))
                .bind(&holding.assignee)
                .bind(holding.has_lapsed)
                .execute(&mut *transaction)
                .await?;
        }
        Ok(transaction.commit().await?)
    }

    /// Oldest first, and only those that have not been dismissed.
    pub async fn lost_workers(&self) -> Result<Vec<Lost>> {
        let select = sqlx::query_as::<_, (String, String, i64, bool)>(
            "SELECT worker_id, worker, at, was_unwatched FROM lost_workers WHERE NOT is_dismissed ORDER BY at, worker",
        );
        let lost = |(id, worker, at, was_unwatched): (String, _, _, _)| Lost {
            worker_id: id.into(),
            worker,
            at: instant(at),
            was_unwatched,
        };
        Ok(select.fetch_all(&self.pool().await?).await?.into_iter().map(lost).collect())
    }

    /// Says whether it is news, which the end of a worker that was stopped is not.
    pub async fn add_lost(&self, lost: &Lost) -> Result<bool> {
        let insert = sqlx::query("INSERT OR IGNORE INTO lost_workers VALUES (?, ?, ?, 0, ?)");
        let added = insert
            .bind(lost.worker_id.as_str())
            .bind(&lost.worker)
            .bind(lost.at.as_millisecond())
            .bind(lost.was_unwatched)
            .execute(&self.pool().await?)
            .await?;
        Ok(added.rows_affected() > 0)
    }

    /// When a person stopped it, or dismissed its loss.
    pub async fn dismissed_at(&self, worker: &WorkerId) -> Result<Option<Timestamp>> {
        let select = sqlx::query_scalar::<_, i64>("SELECT at FROM lost_workers WHERE worker_id = ? AND is_dismissed");
        Ok(select.bind(worker.as_str()).fetch_optional(&self.pool().await?).await?.map(instant))
    }

    /// With their names.
    pub async fn workers_in_a_turn(&self, place: &str) -> Result<BTreeMap<WorkerId, String>> {
        let select =
            sqlx::query_as::<_, (String, String)>("SELECT worker_id, worker FROM workers_in_a_turn WHERE place = ?");
        let rows = select.bind(place).fetch_all(&self.pool().await?).await?;
        Ok(rows.into_iter().map(|(id, name)| (id.into(), name)).collect())
    }

    pub async fn replace_workers_in_a_turn(&self, place: &str, workers: &BTreeMap<WorkerId, String>) -> Result<()> {
        let mut transaction = self.pool().await?.begin().await?;
        sqlx::query("DELETE FROM workers_in_a_turn WHERE place = ?").bind(place).execute(&mut *transaction).await?;
        for (id, name) in workers {
            let insert = sqlx::query("INSERT INTO workers_in_a_turn VALUES (?, ?, ?)");
            insert.bind(place).bind(id.as_str()).bind(name).execute(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }

    /// It also holds for a worker that is about to be lost.
    pub async fn dismiss_lost(&self, worker: &WorkerId, now: Timestamp) -> Result<()> {
        let replace = sqlx::query("REPLACE INTO lost_workers VALUES (?, '', ?, 1, 0)");
        replace.bind(worker.as_str()).bind(now.as_millisecond()).execute(&self.pool().await?).await?;
        Ok(())
    }

    /// Forgets a worker that is back, if one is named, and all but the latest thousand. Age is no guide: the clock may be wrong.
    pub async fn forget_lost(&self, back: Option<&WorkerId>) -> Result<()> {
        let delete = sqlx::query(
            "DELETE FROM lost_workers WHERE worker_id = ? OR rowid <= (SELECT max(rowid) FROM lost_workers) - 1000",
        );
        delete.bind(back.map(WorkerId::as_str)).execute(&self.pool().await?).await?;
        Ok(())
    }
}
