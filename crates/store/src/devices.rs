//! Each person's devices, and their choices of alerts.

use std::collections::HashMap;

use forge_model::alerts::{Choices, Device, Reach};
use forge_model::ids::DeviceId;
use sqlx::types::Json;

use crate::database::{Result, Store};
use crate::sign_ins::Hash;

impl Store {
    pub async fn alert_choices(&self) -> Result<HashMap<String, Choices>> {
        let select = sqlx::query_as::<_, (String, Json<Choices>)>("SELECT person, choices FROM alert_choices");
        let rows = select.fetch_all(&self.pool().await?).await?;
        Ok(rows.into_iter().map(|(person, choices)| (person, choices.0)).collect())
    }

    pub async fn set_alert_choices(&self, person: &str, choices: &Choices) -> Result<()> {
        let replace = sqlx::query("REPLACE INTO alert_choices VALUES (?, ?)");
        replace.bind(person).bind(Json(choices)).execute(&self.pool().await?).await?;
        Ok(())
    }

    /// Oldest first, without those that were added under another token of the owner's.
    pub async fn devices(&self, owners_token: Option<&Hash>) -> Result<Vec<Device>> {
        let select = sqlx::query_as::<_, (String, String, String, Json<Reach>, Option<String>)>(
            "SELECT id, person, name, reach, problem FROM devices WHERE token_hash IS NULL OR token_hash = ? ORDER BY rowid",
        );
        let rows = select.bind(owners_token.map(|hash| &hash[..])).fetch_all(&self.pool().await?).await?;
        let device = |(id, person, name, Json(reach), problem): (String, _, _, _, _)| Device {
            id: id.into(),
            person,
            name,
            reach,
            problem,
        };
        Ok(rows.into_iter().map(device).collect())
    }

    /// It replaces one with the same id, as when someone else signs in on that browser.
    pub async fn put_device(&self, device: &Device, owners_token: Option<&Hash>) -> Result<()> {
        sqlx::query("REPLACE INTO devices VALUES (?, ?, ?, ?, ?, ?)")
            .bind(device.id.as_str())
            .bind(&device.person)
            .bind(&device.name)
            .bind(Json(&device.reach))
            .bind(&device.problem)
            .bind(owners_token.map(|hash| &hash[..]))
            .execute(&self.pool().await?)
            .await?;
        Ok(())
    }

    pub async fn set_device_problem(&self, id: &DeviceId, problem: Option<&str>) -> Result<()> {
        let update = sqlx::query("UPDATE devices SET problem = ? WHERE id = ?");
        update.bind(problem).bind(id.as_str()).execute(&self.pool().await?).await?;
        Ok(())
    }

    /// Deletes a subscription that has ended. Its browser is still told while a tab is open.
    pub async fn stop_pushing(&self, id: &DeviceId, problem: &str) -> Result<()> {
        let update = sqlx::query("UPDATE devices SET reach = ?, problem = ? WHERE id = ?");
        update.bind(Json(Reach::Tab)).bind(problem).bind(id.as_str()).execute(&self.pool().await?).await?;
        Ok(())
    }

    pub async fn remove_device(&self, person: &str, id: &DeviceId) -> Result<bool> {
        let delete = sqlx::query("DELETE FROM devices WHERE person = ? AND id = ?").bind(person).bind(id.as_str());
        Ok(delete.execute(&self.pool().await?).await?.rows_affected() > 0)
    }
}
