//! The browsers that have signed in.

use std::ops::Range;

use forge_model::Timestamp;

use crate::database::{Result, Store};

/// A SHA-256 hash of a secret.
pub type Hash = [u8; 32];

/// The oldest are forgotten by their number and not their age, since the clock may be wrong.
const MOST_OF_A_TOKEN: u32 = 1_000;

impl Store {
    pub async fn add_sign_in(&self, id: &Hash, token: &Hash, expires_at: Timestamp) -> Result<()> {
        let pool = &self.pool().await?;
        let forget = sqlx::query(
            "DELETE FROM sign_ins WHERE rowid IN
             (SELECT rowid FROM sign_ins WHERE token_hash = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
        );
        forget.bind(&token[..]).bind(MOST_OF_A_TOKEN).execute(pool).await?;
        let insert = sqlx::query("INSERT INTO sign_ins (id_hash, token_hash, expires_at) VALUES (?, ?, ?)");
        insert.bind(&id[..]).bind(&token[..]).bind(expires_at.as_millisecond()).execute(pool).await?;
        Ok(())
    }

    /// The hash of the token that it was made with, if its end is among `ends`.
    pub async fn token_of_sign_in(&self, id: &Hash, ends: Range<Timestamp>) -> Result<Option<Vec<u8>>> {
        let select =
            sqlx::query_scalar("SELECT token_hash FROM sign_ins WHERE id_hash = ? AND expires_at BETWEEN ? AND ?");
        let select = select.bind(&id[..]).bind(ends.start.as_millisecond()).bind(ends.end.as_millisecond());
        Ok(select.fetch_optional(&self.pool().await?).await?)
    }

    pub async fn remove_sign_in(&self, id: &Hash) -> Result<()> {
        sqlx::query("DELETE FROM sign_ins WHERE id_hash = ?").bind(&id[..]).execute(&self.pool().await?).await?;
        Ok(())
    }
}
