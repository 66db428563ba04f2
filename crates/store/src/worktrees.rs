//! The linked worktrees that FORGE has seen, and what the ledger tells of those that it has not.

use std::collections::HashMap;

use forge_model::Timestamp;
use forge_model::ids::ConversationId;
use forge_model::workspace::LinkedWorktree;

use crate::columns::instant;
use crate::database::{Result, Store};

impl Store {
    pub async fn linked_worktrees(&self) -> Result<Vec<LinkedWorktree>> {
        let select = sqlx::query_as::<_, (String, String, i64, Option<i64>)>("SELECT * FROM linked_worktrees");
        let worktree = |(folder, checkout, created_at, gone_at): (String, String, i64, Option<i64>)| LinkedWorktree {
            folder: folder.into(),
            checkout: checkout.into(),
            created_at: instant(created_at),
            gone_at: gone_at.map(instant),
        };
        Ok(select.fetch_all(&self.pool().await?).await?.into_iter().map(worktree).collect())
    }

    /// One that is known already keeps its start.
    pub async fn keep_linked_worktrees(&self, worktrees: &[LinkedWorktree]) -> Result<()> {
        let mut transaction = self.pool().await?.begin_with("BEGIN IMMEDIATE").await?;
        for worktree in worktrees {
            sqlx::query("INSERT INTO linked_worktrees VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET gone_at = ?4")
                .bind(worktree.folder.display().to_string())
                .bind(worktree.checkout.display().to_string())
                .bind(worktree.created_at.as_millisecond())
                .bind(worktree.gone_at.map(Timestamp::as_millisecond))
                .execute(&mut *transaction)
                .await?;
        }
        Ok(transaction.commit().await?)
    }

    /// For each of these conversations whose beads are all in one workspace, that workspace's folder.
    pub async fn homes_of_beads(&self, conversations: &[&ConversationId]) -> Result<HashMap<ConversationId, String>> {
        let select = sqlx::query_as::<_, (String, String)>(
            "SELECT conversation, min(workspace_folder) FROM usage
             WHERE conversation IN (SELECT value FROM json_each(?)) AND +bead IS NOT NULL AND workspace_folder IS NOT NULL
             GROUP BY conversation HAVING count(DISTINCT workspace_folder) = 1",
        );
        let rows = select.bind(serde_json::json!(conversations).to_string()).fetch_all(&self.pool().await?).await?;
        Ok(rows.into_iter().map(|(conversation, home)| (conversation.into(), home)).collect())
    }
}
