//! The named links.

use std::time::Duration;

use forge_model::Timestamp;
use forge_model::access::Share;
use sqlx::query::Query;
use sqlx::sqlite::{SqliteArguments, SqliteRow};
use sqlx::types::Json;
use sqlx::{AssertSqlSafe, Row, Sqlite};

use crate::columns::{instant, signed, word};
use crate::database::{Result, Store};
use crate::sign_ins::Hash;

/// A link that ends must hold by the clock and, until the machine restarts, by its uptime: either can fall behind.
/// One that was dated by a clock over an hour ahead does not hold, so it cannot last until that date.
const HOLDS: &str = "(expires_at IS NULL OR (expires_at > ?1 AND iif(boot = ?2,
    expires_at_uptime > ?3 AND expires_at - ?1 < expires_at_uptime - ?3 + 3600000,
    created_at < ?1 + 3600000)))";

/// The time by the clock, which can be wrong, and by the machine's uptime, which stops in a paused virtual machine.
#[derive(Debug, Clone)]
pub struct Moment {
    pub clock: Timestamp,
    /// Names this start of the machine, where the system does.
    pub boot: Option<String>,
    pub uptime: Duration,
}

impl Moment {
    fn uptime_milliseconds(&self) -> i64 {
        signed(self.uptime.as_millis() as u64)
    }

    fn query(&self, statement: String) -> Query<'static, Sqlite, SqliteArguments> {
        let query = sqlx::query(AssertSqlSafe(statement));
        query.bind(self.clock.as_millisecond()).bind(self.boot.clone()).bind(self.uptime_milliseconds())
    }
}

impl Store {
    /// Says whether its name was free. A link that has ended gives its name up, and until then it is kept: the clock may be wrong.
    pub async fn add_share(&self, share: &Share, token: &Hash, now: &Moment) -> Result<bool> {
        let pool = &self.pool().await?;
        now.query(format!(
            "DELETE FROM shares WHERE name = ?4 AND iif(boot = ?2, expires_at_uptime <= ?3, NOT {HOLDS})"
        ))
        .bind(&share.name)
        .execute(pool)
        .await?;
        let end = share.expires_at.map(Timestamp::as_millisecond);
        let insert = sqlx::query("INSERT OR IGNORE INTO shares VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")
            .bind(share.id.as_str())
            .bind(&share.name)
            .bind(share.role.to_string())
            .bind(share.sees_screens)
            .bind(&token[..])
            .bind(share.created_at.as_millisecond())
            .bind(end)
            .bind(&now.boot)
            .bind(end.map(|end| end - now.clock.as_millisecond() + now.uptime_milliseconds()))
            .bind(share.workspaces.as_ref().map(Json));
        Ok(insert.execute(pool).await?.rows_affected() > 0)
    }

    /// Forgets the links whose life the uptime has used up, so that none holds again when the clock reaches its date.
    /// One from before a restart that is dated ahead has its life counted from now, since it cannot have more left.
    pub async fn retire_shares(&self, now: &Moment) -> Result<()> {
        let pool = &self.pool().await?;
        let count_anew = "UPDATE shares SET boot = ?2, expires_at_uptime = ?3 + expires_at - created_at
            WHERE boot <> ?2 AND expires_at IS NOT NULL AND created_at >= ?1 + 3600000";
        now.query(count_anew.into()).execute(pool).await?;
        now.query("DELETE FROM shares WHERE boot = ?2 AND expires_at_uptime <= ?3".into()).execute(pool).await?;
        Ok(())
    }

    /// Those that hold, oldest first, each with the hash of its token.
    pub async fn shares(&self, now: &Moment) -> Result<Vec<(Share, Vec<u8>)>> {
        let share = |row: SqliteRow| {
            let share = Share {
                id: row.try_get::<String, _>("id")?.into(),
                name: row.try_get("name")?,
                role: word(&row, "role")?,
                sees_screens: row.try_get("sees_screens")?,
                created_at: instant(row.try_get("created_at")?),
                expires_at: row.try_get::<Option<i64>, _>("expires_at")?.map(instant),
                workspaces: row.try_get::<Option<Json<_>>, _>("workspaces")?.map(|list| list.0),
            };
            Ok((share, row.try_get("token_hash")?))
        };
        let select = now.query(format!("SELECT * FROM shares WHERE {HOLDS} ORDER BY created_at"));
        Ok(select.try_map(share).fetch_all(&self.pool().await?).await?)
    }

    /// Also one that does not hold just now. It gives the name as it was written, if there was such a link.
    pub async fn remove_share(&self, name: &str) -> Result<Option<String>> {
        let delete = sqlx::query_scalar("DELETE FROM shares WHERE name = ? RETURNING name").bind(name);
        Ok(delete.fetch_all(&self.pool().await?).await?.pop())
    }
}

#[cfg(test)]
mod tests {
    use forge_model::access::Role;

    use super::*;

    const HOUR: u64 = 3600;
    const YEAR: u64 = 365 * 24 * HOUR;

    fn moment(clock: u64, boot: &str, uptime: u64) -> Moment {
        Moment { clock: instant(signed(clock * 1000)), boot: Some(boot.into()), uptime: Duration::from_secs(uptime) }
    }

    #[tokio::test]
    async fn a_wrong_clock_neither_deletes_a_link_nor_extends_one() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::at(folder.path().join("forge.db"));
        for (name, now) in [("right", moment(HOUR, "a", 0)), ("ahead", moment(YEAR, "a", 1))] {
            let created_at = now.clock;
            let expires_at = Some(now.clock + Duration::from_hours(1));
            let share = Share {
                id: name.into(),
                name: name.into(),
                role: Role::Viewer,
                sees_screens: false,
                created_at,
                expires_at,
                workspaces: None,
            };
            assert!(store.add_share(&share, &[0; 32], &now).await.unwrap());
        }
        let holding =
            async |now| store.shares(&now).await.unwrap().into_iter().map(|(share, _)| share.name).collect::<Vec<_>>();
        assert_eq!(holding(moment(HOUR + 2, "a", 2)).await, ["right"]);
        assert_eq!(holding(moment(HOUR + 2, "after a restart", 9 * HOUR)).await, ["right"]);
        // The clock has been set back, or has reached the time that it once showed.
        assert_eq!(holding(moment(HOUR + 2, "a", 2 * HOUR)).await, [""; 0]);
        assert_eq!(holding(moment(YEAR + 2, "a", YEAR)).await, [""; 0]);

        // After a restart the clock is behind for a minute, and a year later it reaches the wrong date.
        store.retire_shares(&moment(0, "b", 0)).await.unwrap();
        assert_eq!(holding(moment(HOUR + 60, "b", 60)).await, ["right"]);
        store.retire_shares(&moment(3 * HOUR, "b", 2 * HOUR)).await.unwrap();
        assert_eq!(holding(moment(YEAR + 2, "c", 0)).await, [""; 0]);
    }
}
