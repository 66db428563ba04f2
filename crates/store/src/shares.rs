//! The named links.

use forge_model::Timestamp;
use forge_model::access::Share;
use forge_model::ids::ShareId;
use sqlx::Row;
use sqlx::sqlite::SqliteRow;

use crate::sign_ins::Hash;
use crate::{Result, Store, instant, word};

impl Store {
    /// Says whether its name was free. An expired link gives its name up.
    pub async fn add_share(&self, share: &Share, token: &Hash) -> Result<bool> {
        let (pool, now) = (&self.pool().await?, share.created_at.as_millisecond());
        sqlx::query("DELETE FROM shares WHERE expires_at <= ?").bind(now).execute(pool).await?;
        let insert = sqlx::query("INSERT OR IGNORE INTO shares VALUES (?, ?, ?, ?, ?, ?, ?)").bind(share.id.as_str());
        let insert = insert.bind(&share.name).bind(share.role.to_string()).bind(share.sees_screens).bind(&token[..]);
        Ok(insert.bind(now).bind(share.expires_at.map(|end| end.as_millisecond())).execute(pool).await?.rows_affected()
            > 0)
    }

    /// Those that hold, oldest first, each with the hash of its token.
    pub async fn shares(&self, now: Timestamp) -> Result<Vec<(Share, Vec<u8>)>> {
        let share = |row: SqliteRow| {
            let share = Share {
                id: row.try_get::<String, _>("id")?.into(),
                name: row.try_get("name")?,
                role: word(&row, "role")?,
                sees_screens: row.try_get("sees_screens")?,
                created_at: instant(row.try_get("created_at")?),
                expires_at: row.try_get::<Option<i64>, _>("expires_at")?.map(instant),
            };
            Ok((share, row.try_get("token_hash")?))
        };
        let select = sqlx::query("SELECT * FROM shares WHERE expires_at IS NULL OR expires_at > ? ORDER BY created_at");
        Ok(select.bind(now.as_millisecond()).try_map(share).fetch_all(&self.pool().await?).await?)
    }

    pub async fn remove_share(&self, id: &ShareId) -> Result<()> {
        sqlx::query("DELETE FROM shares WHERE id = ?").bind(id.as_str()).execute(&self.pool().await?).await?;
        Ok(())
    }
}
