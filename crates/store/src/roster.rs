//! The workers that are remembered, so that they can be restored.

use std::path::PathBuf;

use forge_model::Timestamp;
use forge_model::ids::WorkerId;
use forge_model::worker::Remembered;
use serde_json::json;

use crate::columns::from_json;
use crate::database::{Result, Store};

impl Store {
    pub async fn roster(&self, place: &str) -> Result<Vec<Remembered>> {
        let select = sqlx::query("SELECT record FROM roster WHERE place = ? ORDER BY record ->> 'name', worker_id");
        Ok(select.bind(place).try_map(|row| from_json(&row, "record")).fetch_all(&self.pool().await?).await?)
    }

    /// Writes only what differs, so that it brings back none that another process has taken off meanwhile.
    pub async fn change_roster(&self, place: &str, before: &[Remembered], after: &[Remembered]) -> Result<()> {
        let mut transaction = self.pool().await?.begin().await?;
        for gone in before.iter().filter(|one| after.iter().all(|other| other.pane != one.pane)) {
            let delete = sqlx::query("DELETE FROM roster WHERE place = ? AND worker_id = ?");
            delete.bind(place).bind(gone.pane.to_string()).execute(&mut *transaction).await?;
        }
        for one in after.iter().filter(|one| !before.contains(one)) {
            let replace = sqlx::query("REPLACE INTO roster VALUES (?, ?, ?)").bind(place).bind(one.pane.to_string());
            replace.bind(json!(one).to_string()).execute(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }

    /// Of the workers of all tmux servers.
    pub async fn roster_folders(&self) -> Result<Vec<PathBuf>> {
        let select = sqlx::query_scalar::<_, String>("SELECT record ->> 'folder' FROM roster");
        Ok(select.fetch_all(&self.pool().await?).await?.into_iter().map(Into::into).collect())
    }

    /// For a lost worker that is back or was given up. That it ended in the middle of a turn is then no news either.
    pub async fn settle_loss(&self, worker: &WorkerId, now: Timestamp) -> Result<()> {
        self.dismiss_lost(worker, now).await?;
        let delete = sqlx::query("DELETE FROM roster WHERE worker_id = ?");
        delete.bind(worker.as_str()).execute(&self.pool().await?).await?;
        Ok(())
    }
}
