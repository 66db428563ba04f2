//! Up to when each reader has had a report.

use forge_model::Timestamp;

use crate::columns::instant;
use crate::database::{Result, Store};

impl Store {
    pub async fn reported_until(&self, reader: &str) -> Result<Option<Timestamp>> {
        let select = sqlx::query_scalar::<_, i64>("SELECT until FROM reports WHERE reader = ?").bind(reader);
        Ok(select.fetch_optional(&self.pool().await?).await?.map(instant))
    }

    /// Says whether that was news. Of several callers with one time, it is to only one.
    pub async fn set_reported_until(&self, reader: &str, until: Timestamp) -> Result<bool> {
        let upsert =
            sqlx::query("INSERT INTO reports VALUES (?1, ?2) ON CONFLICT DO UPDATE SET until = ?2 WHERE until != ?2");
        Ok(upsert.bind(reader).bind(until.as_millisecond()).execute(&self.pool().await?).await?.rows_affected() > 0)
    }
}
