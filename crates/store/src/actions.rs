//! Plans, the audit log that they become, and the choices that some of them make.

use std::collections::HashMap;

use forge_model::Timestamp;
use forge_model::action::{AuditEntry, Outcome, Plan, Report, Step, Via};
use forge_model::ids::{PlanId, TaskId};
use forge_model::peer::TaskChanged;
use forge_model::task::Happening;
use forge_model::workspace::Tracker;
use sqlx::types::Json;

use crate::columns::{instant, signed};
use crate::database::{Result, Store};

fn json_list(items: &[impl AsRef<str>]) -> String {
    serde_json::Value::from_iter(items.iter().map(AsRef::as_ref)).to_string()
}

/// A plan that ends later than this was made while the clock was ahead.
const LONGEST_LIFE_MS: i64 = 2 * 3_600_000;
const LONGEST_LIFE_OF_AN_AGENTS_MS: i64 = 26 * 3_600_000;

/// Who has made a plan, and where.
#[derive(Debug, Clone, Copy)]
pub struct PlanMaker<'a> {
    /// The name for the audit log.
    pub actor: &'a str,
    /// What their own things are kept under.
    pub person: &'a str,
    pub via: Via,
}

impl Store {
    /// Also forgets the plans that have expired by the start of its `life`.
    pub async fn add_plan(
        &self,
        plan: &Plan,
        work: &str,
        maker: PlanMaker<'_>,
        life: std::ops::Range<Timestamp>,
    ) -> Result<()> {
        let pool = &self.pool().await?;
        let forget = sqlx::query("DELETE FROM actions WHERE confirmed_at IS NULL AND expires_at <= ?");
        forget.bind(life.start.as_millisecond()).execute(pool).await?;
        sqlx::query(
            "INSERT INTO actions (id, actor, via, title, steps, work, expires_at, person) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        )
        .bind(plan.id.as_str())
        .bind(maker.actor)
        .bind(maker.via.to_string())
        .bind(&plan.title)
        .bind(json_list(&plan.steps.iter().map(Step::text).collect::<Vec<_>>()))
        .bind(work)
        .bind(life.end.as_millisecond())
        .bind(maker.person)
        .execute(pool)
        .await?;
        Ok(())
    }

    /// Confirmed or not.
    pub async fn is_plan_of(&self, id: &PlanId, person: &str) -> Result<bool> {
        let select = sqlx::query("SELECT 1 FROM actions WHERE id = ? AND person = ?").bind(id.as_str()).bind(person);
        Ok(select.fetch_optional(&self.pool().await?).await?.is_some())
    }

    /// Says whether it was still there to confirm.
    pub async fn remove_plan(&self, id: &PlanId) -> Result<bool> {
        let delete = sqlx::query("DELETE FROM actions WHERE id = ? AND confirmed_at IS NULL");
        Ok(delete.bind(id.as_str()).execute(&self.pool().await?).await?.rows_affected() > 0)
    }

    /// Records the intent to carry out a plan, and gives its work. Of any number of callers, only one gets it.
    pub async fn confirm_plan(&self, id: &PlanId, actor: &str, now: Timestamp) -> Result<Option<String>> {
        let update = sqlx::query_scalar(
            "UPDATE actions SET confirmed_at = ?1, outcome = ?2, actor = ?4
             WHERE id = ?3 AND confirmed_at IS NULL AND expires_at > ?1 AND expires_at < ?1 + iif(via = 'mcp', ?6, ?5) RETURNING work",
        );
        let update = update
            .bind(now.as_millisecond())
            .bind(Outcome::Started.to_string())
            .bind(id.as_str())
            .bind(actor)
            .bind(LONGEST_LIFE_MS)
            .bind(LONGEST_LIFE_OF_AN_AGENTS_MS);
        // All rows, because SQLite commits only when the statement has run to its end.
        Ok(update.fetch_all(&self.pool().await?).await?.pop())
    }

    pub async fn finish_action(&self, id: &PlanId, report: &Report, changes: &[TaskChanged]) -> Result<()> {
        let mut transaction = self.pool().await?.begin().await?;
        let update = sqlx::query("UPDATE actions SET outcome = ?, result = ?, report = ?, work = NULL WHERE id = ?");
        let update = update.bind(report.outcome().to_string()).bind(json_list(&report.lines()));
        // A link's token is a secret.
        let kept = Report { link: None, ..report.clone() };
        update.bind(Json(kept)).bind(id.as_str()).execute(&mut *transaction).await?;
        for change in changes {
            sqlx::query(
                "INSERT INTO task_changes (action, workspace_folder, task, at, summary) VALUES (?, ?, ?, ?, ?)",
            )
            .bind(id.as_str())
            .bind(&change.workspace_folder)
            .bind(change.task.as_str())
            .bind(change.at.as_millisecond())
            .bind(&change.summary)
            .execute(&mut *transaction)
            .await?;
        }
        Ok(transaction.commit().await?)
    }

    /// `None` if the plan has not been confirmed, and `Some(None)` if its end is not on record.
    pub async fn report_of(&self, id: &PlanId) -> Result<Option<Option<Report>>> {
        let select = sqlx::query_scalar::<_, Option<Json<Report>>>(
            "SELECT report FROM actions WHERE id = ? AND confirmed_at IS NOT NULL",
        );
        let row = select.bind(id.as_str()).fetch_optional(&self.pool().await?).await?;
        Ok(row.map(|report| report.map(|report| report.0)))
    }

    /// The actions that wait for a host to say what came of them.
    pub async fn unanswered_actions(&self) -> Result<Vec<(PlanId, String, Report)>> {
        let select = sqlx::query_as::<_, (String, String, Json<Report>)>(
            "SELECT id, actor, report FROM actions WHERE outcome = ? AND report IS NOT NULL",
        );
        let rows = select.bind(Outcome::Unknown.to_string()).fetch_all(&self.pool().await?).await?;
        Ok(rows.into_iter().map(|(id, actor, Json(report))| (id.into(), actor, report)).collect())
    }

    /// For what was done with no plan. An entry that is there already stays as it is.
    pub async fn add_to_audit_log(&self, entry: &AuditEntry) -> Result<()> {
        sqlx::query(
            "INSERT OR IGNORE INTO actions (id, actor, via, title, steps, result, outcome, expires_at, confirmed_at)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?8)",
        )
        .bind(entry.id.as_str())
        .bind(&entry.by)
        .bind(entry.via.to_string())
        .bind(&entry.title)
        .bind(json_list(&entry.steps))
        .bind(json_list(&entry.result))
        .bind(entry.outcome.to_string())
        .bind(entry.at.as_millisecond())
        .execute(&self.pool().await?)
        .await?;
        Ok(())
    }

    /// Newest first. With a `person`, only what they planned.
    pub async fn audit_log(&self, limit: usize, person: Option<&str>) -> Result<Vec<AuditEntry>> {
        type Row = (String, i64, String, String, String, String, String, String);
        let select = sqlx::query_as::<_, Row>(
            "SELECT id, confirmed_at, actor, via, title, steps, outcome, result FROM actions
             WHERE confirmed_at IS NOT NULL AND (?2 IS NULL OR person = ?2) ORDER BY confirmed_at DESC, rowid DESC LIMIT ?1",
        );
        let rows = select.bind(signed(limit as u64)).bind(person).fetch_all(&self.pool().await?).await?;
        let entry = |(id, at, by, via, title, steps, outcome, result): Row| {
            Ok::<_, sqlx::error::BoxDynError>(AuditEntry {
                id: id.into(),
                at: instant(at),
                by,
                via: forge_model::parse_word(&via, "a way to act")?,
                title,
                steps: serde_json::from_str(&steps)?,
                outcome: forge_model::parse_word(&outcome, "an outcome")?,
                result: serde_json::from_str(&result)?,
            })
        };
        rows.into_iter().map(|row| entry(row).map_err(|cause| sqlx::Error::Decode(cause).into())).collect()
    }

    /// The latest `limit` changes to a task, oldest first.
    pub async fn task_history(&self, workspace_folder: &str, task: &TaskId, limit: usize) -> Result<Vec<Happening>> {
        let select = sqlx::query_as::<_, (i64, String, String)>(
            "SELECT at, actor, summary FROM task_changes JOIN actions ON actions.id = action
             WHERE workspace_folder = ? AND task = ? ORDER BY at DESC LIMIT ?",
        );
        let select = select.bind(workspace_folder).bind(task.as_str()).bind(signed(limit as u64));
        let rows = select.fetch_all(&self.pool().await?).await?.into_iter().rev();
        Ok(rows.map(|(at, by, summary)| Happening { at: instant(at), by: Some(by), summary }).collect())
    }

    pub async fn choose_tracker(&self, workspace_folder: &str, tracker: Tracker) -> Result<()> {
        let replace = sqlx::query("REPLACE INTO tracker_choices (workspace_folder, tracker) VALUES (?, ?)");
        replace.bind(workspace_folder).bind(tracker.to_string()).execute(&self.pool().await?).await?;
        Ok(())
    }

    /// By workspace folder.
    pub async fn tracker_choices(&self) -> Result<HashMap<String, Tracker>> {
        let select = sqlx::query_as::<_, (String, String)>("SELECT workspace_folder, tracker FROM tracker_choices");
        let rows = select.fetch_all(&self.pool().await?).await?;
        Ok(rows.into_iter().filter_map(|(folder, tracker)| Some((folder, tracker.parse().ok()?))).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_plan_is_confirmed_once_and_not_after_it_expires_or_is_cancelled() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::at(folder.path().join("forge.db"));
        let at = |second| Timestamp::from_second(second).unwrap();
        for id in ["used", "late", "cancelled"] {
            let plan = Plan {
                id: id.into(),
                title: id.into(),
                tasks: vec![],
                steps: vec![],
                cautions: vec![],
                usual_arguments: None,
                is_destructive: false,
            };
            let maker = PlanMaker { actor: "dev", person: "owner", via: Via::Page };
            store.add_plan(&plan, "work", maker, at(0)..at(10)).await.unwrap();
        }
        store.remove_plan(&"cancelled".into()).await.unwrap();
        let confirm = async |id: &str, second| store.confirm_plan(&id.into(), "dev", at(second)).await.unwrap();
        assert_eq!(confirm("used", 9).await.as_deref(), Some("work"));
        assert_eq!(
            [confirm("used", 9).await, confirm("late", 10).await, confirm("cancelled", 1).await],
            [None, None, None]
        );

        store.remove_plan(&"used".into()).await.unwrap();
        let log = store.audit_log(9, None).await.unwrap();
        assert_eq!(
            log.iter().map(|entry| (entry.id.as_str(), entry.outcome)).collect::<Vec<_>>(),
            [("used", Outcome::Started)]
        );

        let report_of = async |id: &str| store.report_of(&id.into()).await.unwrap();
        assert_eq!([report_of("used").await, report_of("late").await], [Some(None), None]);
        let report = Report { done: vec!["Closed a".into()], cautions: vec!["Mind b".into()], ..Report::default() };
        store.finish_action(&"used".into(), &report, &[]).await.unwrap();
        assert_eq!(report_of("used").await, Some(Some(report)));
    }
}
