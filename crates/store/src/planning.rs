//! Whose the calls of a planner are.

use forge_model::Timestamp;
use forge_model::ids::TaskId;

use crate::database::{Result, Store};
use crate::sums::QUARTER;

/// The worker that reports name for all planners.
const PLANNER: &str = "planner";

impl Store {
    /// Gives all that is spent in a planner's folder to a workspace, and to a bead once there is one.
    /// What has been summed `since` then is summed again.
    pub async fn attribute_planning(
        &self,
        folder: &str,
        workspace_folder: &str,
        bead: Option<&TaskId>,
        since: Timestamp,
    ) -> Result<()> {
        let mut transaction = self.pool().await?.begin_with("BEGIN IMMEDIATE").await?;
        sqlx::query("REPLACE INTO worktrees VALUES (? || '/', ?, ?, ?)")
            .bind(folder)
            .bind(PLANNER)
            .bind(bead.map(TaskId::as_str))
            .bind(workspace_folder)
            .execute(&mut *transaction)
            .await?;
        sqlx::query("INSERT OR IGNORE INTO stale_quarters SELECT DISTINCT quarter FROM usage WHERE quarter >= ?")
            .bind(since.as_millisecond().div_euclid(QUARTER))
            .execute(&mut *transaction)
            .await?;
        Ok(transaction.commit().await?)
    }
}
