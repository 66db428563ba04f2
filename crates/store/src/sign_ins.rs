//! The browsers that have signed in.

use forge_model::Timestamp;

use crate::{Result, Store};

/// A SHA-256 hash of a secret.
pub type Hash = [u8; 32];

impl Store {
    pub async fn add_sign_in(&self, id: &Hash, token: &Hash, now: Timestamp, expires_at: Timestamp) -> Result<()> {
        let pool = &self.pool().await?;
        sqlx::query("DELETE FROM sign_ins WHERE expires_at <= ?").bind(now.as_millisecond()).execute(pool).await?;
        let insert = sqlx::query("INSERT INTO sign_ins (id_hash, token_hash, expires_at) VALUES (?, ?, ?)");
        insert.bind(&id[..]).bind(&token[..]).bind(expires_at.as_millisecond()).execute(pool).await?;
        Ok(())
    }

    /// The hash of the token that it was made with, unless it has ended.
    pub async fn token_of_sign_in(&self, id: &Hash, now: Timestamp) -> Result<Option<Vec<u8>>> {
        let select = sqlx::query_scalar("SELECT token_hash FROM sign_ins WHERE id_hash = ? AND expires_at > ?");
        Ok(select.bind(&id[..]).bind(now.as_millisecond()).fetch_optional(&self.pool().await?).await?)
    }

    pub async fn remove_sign_in(&self, id: &Hash) -> Result<()> {
        sqlx::query("DELETE FROM sign_ins WHERE id_hash = ?").bind(&id[..]).execute(&self.pool().await?).await?;
        Ok(())
    }
}
