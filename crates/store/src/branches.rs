//! The commits that branches have for tasks.

use forge_model::Timestamp;
use forge_model::ids::TaskId;
use forge_model::run::TaskBranch;
use serde_json::json;
use sqlx::sqlite::SqliteRow;

use crate::columns::{from_json, instant, text};
use crate::database::{Result, Store};

fn task_branch(row: SqliteRow) -> sqlx::Result<TaskBranch> {
    let branch: TaskBranch = from_json(&row, "record")?;
    let is_dismissed = text(&row, "dismissed_extent")? == Some(branch.extent());
    Ok(TaskBranch { is_dismissed, ..branch })
}

impl Store {
    pub async fn task_branches(&self) -> Result<Vec<TaskBranch>> {
        let select = sqlx::query("SELECT * FROM task_branches ORDER BY rowid");
        Ok(select.try_map(task_branch).fetch_all(&self.pool().await?).await?)
    }

    pub async fn put_task_branch(&self, one: &TaskBranch) -> Result<()> {
        let put = sqlx::query(
            "INSERT INTO task_branches VALUES (?1, ?2, ?3, ?4, NULL) ON CONFLICT DO UPDATE SET record = ?4",
        );
        let put =
            put.bind(&one.workspace_folder).bind(one.task.as_str()).bind(&one.branch).bind(json!(one).to_string());
        put.execute(&self.pool().await?).await?;
        Ok(())
    }

    /// It holds until the branch has other work for the task.
    pub async fn dismiss_task_branch(&self, one: &TaskBranch) -> Result<()> {
        sqlx::query("UPDATE task_branches SET dismissed_extent = ? WHERE (workspace_folder, bead, branch) = (?, ?, ?)")
            .bind(one.extent())
            .bind(&one.workspace_folder)
            .bind(one.task.as_str())
            .bind(&one.branch)
            .execute(&self.pool().await?)
            .await?;
        Ok(())
    }

    /// When each conversation that began in this folder, or below it, took up each task.
    pub async fn tasks_taken_in(&self, folder: &str) -> Result<Vec<(TaskId, Timestamp)>> {
        let select = sqlx::query_as::<_, (String, i64)>(
            "SELECT bead, min(started_at) FROM stretches WHERE bead IS NOT NULL AND subagent = '' AND conversation IN
                (SELECT conversation FROM conversation_logs WHERE folder = ?1 OR instr(folder, ?1 || '/') = 1)
             GROUP BY bead",
        );
        let rows = select.bind(folder).fetch_all(&self.pool().await?).await?;
        Ok(rows.into_iter().map(|(bead, at)| (bead.into(), instant(at))).collect())
    }
}
