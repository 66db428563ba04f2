//! Costs and budgets, as JSON and for Prometheus.

use std::collections::BTreeSet;
use std::fmt;

use forge_costs::{CostQuery, task_paid_for, zone_name};
use forge_model::action::Refusal;
use forge_model::format::some_of;
use forge_model::health::{Source, Warning};
use forge_model::live::Topic;
use forge_model::spend::usage::{Detail, Grain, Slice};
use forge_model::spend::{Budget, CostTable, GroupBy, Outlook, SpendStatus, SubscriptionUse, Totals, Window};
use jiff::ZonedDateTime;
use schemars::JsonSchema;
use serde::Serialize;

use super::reading::{read, settle_history};
use crate::narrowing::without_shared_limits;
use crate::session::{LISTING_WAIT, PAGE_WAIT, Session};
use crate::telemetry::figures_of;
use crate::todays_spend::limits;

/// `forge costs`
#[derive(Debug, Serialize, JsonSchema)]
pub struct CostListing {
    #[serde(flatten)]
    pub report: CostTable,
    /// What the agents' own totals hold beyond their logs. `None` if there is a filter.
    pub unlogged: Option<Totals>,
    /// That of the days.
    pub zone: String,
    pub prices_as_of: String,
    pub warnings: Vec<Warning>,
}

/// `forge budgets`
#[derive(Debug, Serialize, JsonSchema)]
pub struct BudgetListing {
    pub budgets: Vec<Budget>,
    pub subscriptions: Vec<SubscriptionUse>,
    pub windows: Vec<Window>,
    pub outlook: Outlook,
    /// The server's, which all of these go by.
    pub zone: String,
    pub warnings: Vec<Warning>,
}

pub async fn cost_listing(session: &Session, query: &CostQuery) -> Result<CostListing, Refusal> {
    if query.groupings().any(GroupBy::needs_tasks) {
        session.settled(Topic::Tasks, LISTING_WAIT).await;
    }
    let (snapshot, mut warnings) = read(session, Topic::Costs, Source::Costs).await;
    if query.groupings().any(GroupBy::goes_by_associations) {
        settle_history(session).await?;
    }
    let reporter = session.reports(&snapshot).reporter;
    let report = reporter.table(query, &snapshot.observed).await?;
    let unread = unread_workspaces(session, query).await?;
    if !unread.is_empty() {
        let folders = some_of(&Vec::from_iter(unread));
        warnings.push(Warning::new(
            Source::Costs,
            format!("Spend on tasks in {folders} has no label or epic, since those are not being read"),
        ));
    }
    let unlogged = reporter.unlogged(query).await?;
    let zone = zone_name(&query.zone);
    Ok(CostListing { report, unlogged, zone, prices_as_of: reporter.prices.as_of.clone(), warnings })
}

/// The folders of the tasks whose labels or epics a query needs, and that this session does not have.
pub async fn unread_workspaces(session: &Session, query: &CostQuery) -> Result<BTreeSet<String>, Refusal> {
    if !query.groupings().any(|by| matches!(by, GroupBy::Label | GroupBy::Epic)) {
        return Ok(BTreeSet::new());
    }
    let snapshot = session.snapshot();
    let slice = Slice { period: query.period(), grain: Grain::Whole, detail: Detail::Owners };
    let owners = session.reports(&snapshot).reporter.priced(&slice).await?.into_iter().map(|priced| priced.group.owner);
    let unplaced = owners.filter(|owner| owner.bead.is_some() && task_paid_for(&snapshot, owner).is_none());
    let folders = unplaced.filter_map(|owner| owner.workspace_folder.or(owner.folder));
    Ok(folders.filter(|folder| snapshot.folders.workspace_of(folder.as_ref()).is_none()).collect())
}

pub async fn budget_listing(session: &Session) -> Result<BudgetListing, Refusal> {
    session.settled(Topic::Tasks, LISTING_WAIT).await;
    let (snapshot, warnings) = read(session, Topic::Costs, Source::Costs).await;
    let now = ZonedDateTime::now();
    let mut spend_status = session.reports(&snapshot).spend_status(&now).await?;
    if session.is_limited() {
        spend_status = without_shared_limits(spend_status);
    }
    let budgets = spend_status.budgets;
    let subscriptions = spend_status.subscriptions;
    let windows = spend_status.windows;
    Ok(BudgetListing {
        budgets,
        subscriptions,
        windows,
        outlook: spend_status.outlook,
        zone: zone_name(now.time_zone()),
        warnings,
    })
}

pub async fn prometheus_text(session: &Session) -> Result<String, fmt::Error> {
    session.settled(Topic::Workers, PAGE_WAIT).await;
    let snapshot = session.settled(Topic::Costs, PAGE_WAIT).await;
    let outlook = limits(session, &snapshot).await.outlook;
    let spend_status = snapshot.spend_status.as_deref().zip(outlook);
    let spend_status = spend_status.map(|(spend_status, outlook)| SpendStatus { outlook, ..spend_status.clone() });
    forge_render::prometheus::text(figures_of(&snapshot, &session.reports(&snapshot), spend_status.as_ref()).await)
}
