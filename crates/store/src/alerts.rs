//! Which alerts have been sent, and their buttons.

use forge_model::Timestamp;
use forge_model::action::Order;
use forge_model::ids::{CauseId, WorkerId};
use serde::{Deserialize, Serialize};
use sqlx::types::Json;

use crate::database::{Result, Store};
use crate::sign_ins::Hash;

const MOST_WITHDRAWALS: u32 = 500;

/// One answer to one prompt.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct AnswerButton {
    pub cause: CauseId,
    pub worker: WorkerId,
    /// When the prompt came up. The same words can be asked again.
    pub since: Option<Timestamp>,
    pub order: Order,
    /// Whose it is, as `Who::person` has it.
    pub person: String,
    pub made_at: Timestamp,
}

impl Store {
    /// Whether this caller is the one to send it. Of any number, only one is.
    pub async fn claim_alert(&self, cause: &CauseId, channel: &str) -> Result<bool> {
        let insert = sqlx::query("INSERT OR IGNORE INTO alerts (cause, channel) VALUES (?, ?)");
        Ok(insert.bind(cause.as_str()).bind(channel).execute(&self.pool().await?).await?.rows_affected() > 0)
    }

    /// For one that could not be sent.
    pub async fn release_alert(&self, cause: &CauseId, channel: &str) -> Result<()> {
        let delete = sqlx::query("DELETE FROM alerts WHERE cause = ? AND channel = ?");
        delete.bind(cause.as_str()).bind(channel).execute(&self.pool().await?).await?;
        Ok(())
    }

    /// Keeps the id by which the alert can be withdrawn.
    pub async fn note_message(&self, cause: &CauseId, channel: &str, message: &str) -> Result<()> {
        let update = sqlx::query("UPDATE alerts SET message = ? WHERE cause = ? AND channel = ?");
        update.bind(message).bind(cause.as_str()).bind(channel).execute(&self.pool().await?).await?;
        Ok(())
    }

    pub async fn alerted_causes(&self) -> Result<Vec<CauseId>> {
        let select = sqlx::query_scalar::<_, String>("SELECT DISTINCT cause FROM alerts");
        Ok(select.fetch_all(&self.pool().await?).await?.into_iter().map(Into::into).collect())
    }

    /// Forgets a cause's buttons, and has each of its messages withdrawn that no other cause is in.
    pub async fn take_back_alerts(&self, cause: &CauseId) -> Result<()> {
        let mut transaction = self.pool().await?.begin_with("BEGIN IMMEDIATE").await?;
        let steps = [
            "INSERT OR IGNORE INTO withdrawals SELECT channel, message FROM alerts AS own
             WHERE cause = ?1 AND message IS NOT NULL AND NOT EXISTS
             (SELECT 1 FROM alerts WHERE cause <> ?1 AND channel = own.channel AND message = own.message)",
            "DELETE FROM alerts WHERE cause = ? AND message IS NOT NULL",
            "DELETE FROM answer_buttons WHERE cause = ?",
        ];
        for step in steps {
            sqlx::query(step).bind(cause.as_str()).execute(&mut *transaction).await?;
        }
        // Those of a channel that has been removed are never made.
        let forget = sqlx::query("DELETE FROM withdrawals WHERE rowid <= (SELECT max(rowid) FROM withdrawals) - ?");
        forget.bind(MOST_WITHDRAWALS).execute(&mut *transaction).await?;
        Ok(transaction.commit().await?)
    }

    /// Oldest first.
    pub async fn withdrawals(&self, channel: &str) -> Result<Vec<String>> {
        let select = sqlx::query_scalar("SELECT message FROM withdrawals WHERE channel = ? ORDER BY rowid");
        Ok(select.bind(channel).fetch_all(&self.pool().await?).await?)
    }

    pub async fn end_withdrawal(&self, channel: &str, message: &str) -> Result<()> {
        let delete = sqlx::query("DELETE FROM withdrawals WHERE channel = ? AND message = ?");
        delete.bind(channel).bind(message).execute(&self.pool().await?).await?;
        Ok(())
    }

    /// For a cause that is over.
    pub async fn forget_cause(&self, cause: &CauseId) -> Result<()> {
        for delete in ["DELETE FROM alerts WHERE cause = ?", "DELETE FROM snoozes WHERE cause = ?"] {
            sqlx::query(delete).bind(cause.as_str()).execute(&self.pool().await?).await?;
        }
        Ok(())
    }

    pub async fn add_button(&self, token: &Hash, button: &AnswerButton) -> Result<()> {
        let insert = sqlx::query("INSERT INTO answer_buttons VALUES (?, ?, ?, ?)").bind(&token[..]);
        let insert = insert.bind(button.cause.as_str()).bind(button.worker.as_str()).bind(Json(button));
        insert.execute(&self.pool().await?).await?;
        Ok(())
    }

    /// Of any number of callers with buttons of one prompt, only one gets theirs.
    pub async fn use_button(&self, token: &Hash) -> Result<Option<AnswerButton>> {
        let delete = sqlx::query_as::<_, (Vec<u8>, Json<AnswerButton>)>(
            "DELETE FROM answer_buttons WHERE cause = (SELECT cause FROM answer_buttons WHERE token_hash = ?)
             RETURNING token_hash, button",
        );
        let deleted = delete.bind(&token[..]).fetch_all(&self.pool().await?).await?;
        Ok(deleted.into_iter().find(|(own, _)| own == token).map(|(_, button)| button.0))
    }

    pub async fn remove_buttons_of(&self, worker: &WorkerId) -> Result<()> {
        let delete = sqlx::query("DELETE FROM answer_buttons WHERE worker = ?");
        delete.bind(worker.as_str()).execute(&self.pool().await?).await?;
        Ok(())
    }
}
