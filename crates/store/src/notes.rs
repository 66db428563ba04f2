//! Names, pauses, corrections, next tasks and snoozes.

use std::collections::HashMap;

use forge_model::Timestamp;
use forge_model::ids::{CauseId, ConversationId, TaskKey, WorkerId};
use forge_model::worker::{Correction, NextUp, Note, Pause};
use sqlx::Row;
use sqlx::sqlite::SqliteRow;

use crate::columns::{instant, text};
use crate::database::{Result, Store};

impl Store {
    pub async fn notes(&self) -> Result<HashMap<WorkerId, Note>> {
        let pool = self.pool().await?;
        let rows = sqlx::query("SELECT * FROM worker_notes").try_map(note).fetch_all(&pool).await?;
        let mut notes: HashMap<WorkerId, Note> = rows.into_iter().collect();
        let select = sqlx::query_as::<_, (String, String, String, String)>("SELECT * FROM next_up ORDER BY rowid");
        for (worker, workspace, id, by) in select.fetch_all(&pool).await? {
            let task = TaskKey { workspace: workspace.into(), id: id.into() };
            notes.entry(worker.into()).or_default().next_up.push(NextUp { task, by });
        }
        Ok(notes)
    }

    pub async fn set_name(&self, worker: &WorkerId, name: Option<&str>) -> Result<()> {
        let insert = sqlx::query(
            "INSERT INTO worker_notes (worker_id, name) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET name = ?2",
        );
        insert.bind(worker.as_str()).bind(name).execute(&self.pool().await?).await?;
        Ok(())
    }

    /// It is taken from any other worker that it was meant for.
    pub async fn add_next_up(&self, worker: &WorkerId, NextUp { task, by }: &NextUp) -> Result<()> {
        let replace = sqlx::query("REPLACE INTO next_up VALUES (?, ?, ?, ?)").bind(worker.as_str());
        replace.bind(task.workspace.as_str()).bind(task.id.as_str()).bind(by).execute(&self.pool().await?).await?;
        Ok(())
    }

    /// Whether this caller is the one who took it off. Of any number, only one is.
    pub async fn remove_next_up(&self, worker: &WorkerId, task: &TaskKey) -> Result<bool> {
        let delete = sqlx::query("DELETE FROM next_up WHERE (worker_id, workspace, bead) = (?, ?, ?)");
        let delete = delete.bind(worker.as_str()).bind(task.workspace.as_str()).bind(task.id.as_str());
        Ok(delete.execute(&self.pool().await?).await?.rows_affected() > 0)
    }

    pub async fn move_next_up(&self, from: &WorkerId, to: &WorkerId) -> Result<()> {
        let update = sqlx::query("UPDATE next_up SET worker_id = ? WHERE worker_id = ?");
        update.bind(to.as_str()).bind(from.as_str()).execute(&self.pool().await?).await?;
        Ok(())
    }

    /// For a worker that goes on in another pane.
    pub async fn move_note(&self, from: &WorkerId, to: &WorkerId) -> Result<()> {
        let update = sqlx::query("UPDATE OR REPLACE worker_notes SET worker_id = ? WHERE worker_id = ?");
        update.bind(to.as_str()).bind(from.as_str()).execute(&self.pool().await?).await?;
        self.move_next_up(from, to).await
    }

    pub async fn set_pause(&self, worker: &WorkerId, pause: Option<Pause>) -> Result<()> {
        sqlx::query(
            "INSERT INTO worker_notes (worker_id, paused_at, pause_interrupted_it) VALUES (?1, ?2, ?3)
             ON CONFLICT DO UPDATE SET paused_at = ?2, pause_interrupted_it = ?3",
        )
        .bind(worker.as_str())
        .bind(pause.map(|pause| pause.at.as_millisecond()))
        .bind(pause.is_some_and(|pause| pause.interrupted_it))
        .execute(&self.pool().await?)
        .await?;
        Ok(())
    }

    pub async fn set_correction(&self, worker: &WorkerId, correction: Option<&Correction>) -> Result<()> {
        let task = correction.and_then(|correction| correction.task.as_ref());
        sqlx::query(
            "INSERT INTO worker_notes (worker_id, corrected_at, corrected_since, bead, workspace, instead_of)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6)
             ON CONFLICT DO UPDATE SET corrected_at = ?2, corrected_since = ?3, bead = ?4, workspace = ?5, instead_of = ?6",
        )
        .bind(worker.as_str())
        .bind(correction.map(|correction| correction.made_at.as_millisecond()))
        .bind(correction.map(|correction| correction.since.as_millisecond()))
        .bind(task.map(|task| task.id.as_str()))
        .bind(task.map(|task| task.workspace.as_str()))
        .bind(correction.and_then(|correction| correction.instead_of.as_ref()).map(|id| id.as_str()))
        .execute(&self.pool().await?)
        .await?;
        Ok(())
    }

    /// It is taken from any other worker that it was chosen for.
    pub async fn set_conversation(&self, worker: &WorkerId, conversation: Option<&ConversationId>) -> Result<()> {
        let mut transaction = self.pool().await?.begin().await?;
        let conversation = conversation.map(ConversationId::as_str);
        let take = sqlx::query("UPDATE worker_notes SET conversation = NULL WHERE conversation = ?");
        take.bind(conversation).execute(&mut *transaction).await?;
        // A live worker that was thought to be in it never was.
        let unlink = sqlx::query(
            "DELETE FROM links WHERE conversation = ? AND worker_id != ?
                AND worker_id IN (SELECT worker_id FROM links WHERE ended_at IS NULL)",
        );
        unlink.bind(conversation).bind(worker.as_str()).execute(&mut *transaction).await?;
        let give = sqlx::query(
            "INSERT INTO worker_notes (worker_id, conversation) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET conversation = ?2",
        );
        give.bind(worker.as_str()).bind(conversation).execute(&mut *transaction).await?;
        Ok(transaction.commit().await?)
    }

    pub async fn dismiss_turn(&self, worker: &WorkerId, ended_at: Timestamp) -> Result<()> {
        let insert = sqlx::query(
            "INSERT INTO worker_notes (worker_id, dismissed_turn) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET dismissed_turn = ?2",
        );
        insert.bind(worker.as_str()).bind(ended_at.as_millisecond()).execute(&self.pool().await?).await?;
        Ok(())
    }

    pub async fn forget_note(&self, worker: &WorkerId) -> Result<()> {
        for delete in ["DELETE FROM worker_notes WHERE worker_id = ?", "DELETE FROM next_up WHERE worker_id = ?"] {
            sqlx::query(delete).bind(worker.as_str()).execute(&self.pool().await?).await?;
        }
        Ok(())
    }

    pub async fn snoozes(&self) -> Result<HashMap<CauseId, Timestamp>> {
        let select = sqlx::query_as::<_, (String, i64)>("SELECT cause, until FROM snoozes");
        let rows = select.fetch_all(&self.pool().await?).await?;
        Ok(rows.into_iter().map(|(cause, until)| (cause.into(), instant(until))).collect())
    }

    pub async fn snooze(&self, cause: &CauseId, until: Timestamp) -> Result<()> {
        let replace = sqlx::query("REPLACE INTO snoozes (cause, until) VALUES (?, ?)");
        replace.bind(cause.as_str()).bind(until.as_millisecond()).execute(&self.pool().await?).await?;
        Ok(())
    }
}

fn note(row: SqliteRow) -> sqlx::Result<(WorkerId, Note)> {
    let time = |column| row.try_get::<Option<i64>, _>(column).map(|at| at.map(instant));
    let interrupted_it = row.try_get("pause_interrupted_it")?;
    let task = text(&row, "workspace")?.zip(text(&row, "bead")?).map(|(workspace, id)| TaskKey { workspace, id });
    let instead_of = text(&row, "instead_of")?;
    let corrected = time("corrected_at")?.zip(time("corrected_since")?);
    let note = Note {
        name: row.try_get("name")?,
        next_up: Vec::new(),
        pause: time("paused_at")?.map(|at| Pause { at, interrupted_it }),
        correction: corrected.map(|(made_at, since)| Correction { task, instead_of, made_at, since }),
        conversation: text(&row, "conversation")?,
        dismissed_turn: time("dismissed_turn")?,
    };
    Ok((row.try_get::<&str, _>("worker_id")?.into(), note))
}
