//! What the metrics are made of, beside the calls: time on tasks, closures, and tools' failures.

use std::collections::HashMap;
use std::time::Duration;

use forge_model::Timestamp;
use forge_model::activity::Level;
use forge_model::ids::{TaskId, WorkerId};
use forge_model::metrics::{Closure, Share, Stint};

use crate::columns::instant;
use crate::database::{Result, Store};

impl Store {
    /// Adds time working and time waiting to the link that each worker has now.
    pub async fn add_times(&self, times: &HashMap<WorkerId, [Duration; 2]>) -> Result<()> {
        if times.is_empty() {
            return Ok(());
        }
        let rows = times.iter().map(|(worker, times)| serde_json::json!([worker, times.map(|time| time.as_millis())]));
        let update = sqlx::query(
            "UPDATE links SET working_milliseconds = working_milliseconds + (value ->> '$[1][0]'),
                waiting_milliseconds = waiting_milliseconds + (value ->> '$[1][1]')
             FROM json_each(?) WHERE worker_id = value ->> 0 AND ended_at IS NULL",
        );
        update.bind(serde_json::Value::from_iter(rows).to_string()).execute(&self.pool().await?).await?;
        Ok(())
    }

    /// Those on these beads, or with none named on any. A guess from a branch makes none.
    pub async fn stints(&self, beads: &[TaskId]) -> Result<Vec<Stint>> {
        let select = sqlx::query_as::<_, (String, String, Option<String>, i64, Option<i64>, u64, u64)>(
            "SELECT worker, bead, workspace_folder, min(started_at), iif(count(ended_at) = count(*), max(ended_at), NULL),
                sum(working_milliseconds), sum(waiting_milliseconds)
             FROM links WHERE bead IS NOT NULL AND source IS NOT 'branch' AND (?1 = '[]' OR bead IN (SELECT value FROM json_each(?1)))
             GROUP BY worker, bead, workspace_folder",
        );
        let rows = select.bind(serde_json::Value::from_iter(beads.iter().map(TaskId::as_str)).to_string());
        let stint =
            |(worker, bead, workspace_folder, began, ended, working, waiting): (_, String, _, _, Option<i64>, _, _)| {
                Stint {
                    worker,
                    bead: bead.into(),
                    workspace_folder,
                    began_at: instant(began),
                    ended_at: ended.map(instant),
                    working: Duration::from_millis(working),
                    waiting: Duration::from_millis(waiting),
                }
            };
        Ok(rows.fetch_all(&self.pool().await?).await?.into_iter().map(stint).collect())
    }

    pub async fn add_closures(&self, closures: &[Closure]) -> Result<()> {
        let rows = closures.iter().map(|(folder, task, at)| serde_json::json!([folder, task, at.as_millisecond()]));
        let insert = sqlx::query(
            "INSERT OR IGNORE INTO closures SELECT value ->> 0, value ->> 1, value ->> 2 FROM json_each(?)",
        );
        insert.bind(serde_json::Value::from_iter(rows).to_string()).execute(&self.pool().await?).await?;
        Ok(())
    }

    pub async fn closures(&self, since: Timestamp) -> Result<Vec<Closure>> {
        let select = sqlx::query_as::<_, (String, String, i64)>("SELECT * FROM closures WHERE at >= ?");
        let rows = select.bind(since.as_millisecond()).fetch_all(&self.pool().await?).await?;
        Ok(rows.into_iter().map(|(folder, task, at)| (folder, task.into(), instant(at))).collect())
    }

    /// The failures among each tool's ended calls that the feed still has, the most used tool first.
    pub async fn tool_failures(&self, since: Timestamp, workspace: Option<&str>) -> Result<Vec<(String, Share)>> {
        let select = sqlx::query_as::<_, (String, u32, u32)>(
            "SELECT tool, sum(level >= ?1), count(*) FROM activity
             WHERE at >= ?2 AND tool IS NOT NULL AND ended_at IS NOT NULL AND (?3 IS NULL OR workspace = ?3) GROUP BY tool ORDER BY 3 DESC, 1",
        );
        let rows = select
            .bind(Level::Warning as u8)
            .bind(since.as_millisecond())
            .bind(workspace)
            .fetch_all(&self.pool().await?)
            .await?;
        Ok(rows
            .into_iter()
            .map(|(tool, failed, all)| (tool, Share { count: failed as usize, of: all as usize }))
            .collect())
    }
}
