//! The listings that a widget can show, each as rows of its public JSON.

use forge_model::Timestamp;
use forge_model::access::Right;
use forge_model::health::Warning;
use forge_model::own_views::Listing;
use forge_model::spend::GroupBy;
use serde::Serialize;
use serde_json::{Value, json};

use crate::commands::Printed;
use crate::listings::{self, Parameters};
use crate::session::Session;

#[derive(Debug, Clone, Default)]
pub struct Rows {
    pub list: Vec<Value>,
    /// Those of a command's rows, as it printed them.
    pub fields: Vec<String>,
    /// How many there are in all, where that is known.
    pub total: Option<usize>,
    /// Sums that the listing gives itself. Its rows can overlap, as those by label do.
    pub totals: Option<Value>,
    /// The last rows are the latest.
    pub is_a_timeline: bool,
    pub as_of: Option<Timestamp>,
    pub warnings: Vec<Warning>,
}

impl Rows {
    fn all(list: &[impl Serialize], warnings: Vec<Warning>) -> Self {
        Self::first_of(Some(list.len()), list, warnings)
    }

    fn first_of(total: Option<usize>, list: &[impl Serialize], warnings: Vec<Warning>) -> Self {
        Self { list: list.iter().map(|row| json!(row)).collect(), total, warnings, ..Self::default() }
    }

    pub fn printed(Printed { rows, fields, at }: Printed) -> Self {
        Self { total: Some(rows.len()), list: rows, fields, as_of: Some(at), ..Self::default() }
    }

    /// For a listing that does not count: it has given all only if it has given less than it was asked for.
    fn up_to(limit: usize, list: &[impl Serialize], warnings: Vec<Warning>) -> Self {
        Self::first_of((list.len() < limit).then_some(list.len()), list, warnings)
    }
}

/// What a widget of one listing has unless it says otherwise.
pub struct Usual {
    pub columns: &'static [&'static str],
    pub label: &'static str,
    /// With none, rows are counted.
    pub value: Option<&'static str>,
    pub noun: &'static str,
    pub page: &'static str,
}

pub fn usual_for(listing: Listing) -> Usual {
    let usual = |noun, page, label, value, columns| Usual { columns, label, value, noun, page };
    match listing {
        Listing::Tasks => usual("task", "/tasks", "state", None, &["id", "title", "state", "priority"][..]),
        Listing::Suggestions => usual("suggestion", "/", "tier", None, &["task.id", "task.title", "worker"]),
        Listing::Workers => {
            usual("worker", "/workers", "state", None, &["name", "state", "bead_title", "today.cost_usd"])
        }
        Listing::Attention => usual("item", "/", "kind", None, &["title", "since"]),
        Listing::Runs => usual("run", "/runs", "state", None, &["task", "title", "state", "totals.cost_usd"]),
        Listing::Hosts => usual("host", "/workers", "state", None, &["name", "state", "workers"]),
        Listing::Costs => usual("row", "/costs", "key", Some("cost_usd"), &["key", "calls", "cost_usd"]),
        Listing::Budgets => {
            usual("budget", "/costs", "name", Some("spent_usd"), &["name", "spent_usd", "limit_usd", "percent"])
        }
        Listing::Report => {
            usual("project", "/report", "name", Some("closed_count"), &["name", "closed_count", "totals.cost_usd"])
        }
        Listing::Conversations => {
            usual("conversation", "/conversations", "agent", None, &["title", "last_call_at", "totals.cost_usd"])
        }
        Listing::Logs => usual("event", "/logs", "kind", None, &["at", "worker", "text"]),
        Listing::Audit => usual("action", "/audit", "by", None, &["at", "by", "title"]),
    }
}

pub fn right_for(listing: Listing) -> Right {
    if matches!(listing, Listing::Conversations | Listing::Audit) { Right::SeeScreens } else { Right::Read }
}

type Fault = Box<dyn std::error::Error + Send + Sync>;

/// It has at most `limit` rows where the listing can be told so.
pub async fn rows(session: &Session, listing: Listing, parameters: &Parameters, limit: usize) -> Result<Rows, Fault> {
    Ok(match listing {
        Listing::Tasks => {
            let mut query = parameters.task_query()?;
            query.limit = Some(limit);
            let found = listings::task_listing(session, &query).await?;
            Rows::first_of(found.total, &found.tasks, found.warnings)
        }
        Listing::Suggestions => {
            let found =
                listings::suggestion_listing(session, parameters.parse("limit", forge_model::parse_count)?).await;
            Rows::all(&found.suggestions, found.warnings)
        }
        Listing::Workers => {
            let mut query = parameters.worker_query()?;
            query.limit = Some(limit);
            let found = listings::worker_listing(session, &query).await?;
            Rows::first_of(Some(found.total), &found.workers, found.warnings)
        }
        Listing::Attention => {
            let found = listings::attention_listing(session, None).await;
            Rows::all(&found.items, found.warnings)
        }
        Listing::Runs => {
            let found = listings::run_listing(session, Some(limit)).await;
            Rows::first_of(Some(session.snapshot().runs.all.len()), &found.runs, found.warnings)
        }
        Listing::Hosts => {
            let found = listings::host_listing(session).await;
            Rows::all(&found.hosts, found.warnings)
        }
        Listing::Costs => {
            let query = parameters.cost_query(session.zone())?;
            let is_a_timeline = matches!(query.groupings().next(), Some(GroupBy::Day | GroupBy::Month));
            let found = listings::cost_listing(session, &query).await?;
            Rows {
                totals: Some(json!(found.report.totals)),
                is_a_timeline,
                ..Rows::all(&found.report.rows, found.warnings)
            }
        }
        Listing::Budgets => {
            let found = listings::budget_listing(session).await?;
            Rows::all(&found.budgets, found.warnings)
        }
        Listing::Report => {
            let found = listings::report_listing(session, &parameters.report_question()).await?;
            Rows::all(&found.report.projects, found.warnings)
        }
        Listing::Conversations => {
            let mut query = parameters.conversation_query()?;
            query.limit = Some(limit);
            let found = listings::conversation_listing(session, query).await?;
            Rows::first_of(Some(found.total), &found.conversations, found.warnings)
        }
        Listing::Logs => {
            let found = listings::feed_listing(session, &parameters.feed_query()?, limit).await?;
            Rows::up_to(limit, &found.entries, found.warnings)
        }
        Listing::Audit => {
            let found = listings::audit_listing(session, Some(limit)).await?;
            Rows::up_to(limit, &found.actions, found.warnings)
        }
    })
}
