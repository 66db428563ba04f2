//! Workers, what needs a person, and what has been done.

use forge_model::access::{Right, Share};
use forge_model::action::{AuditEntry, Refusal};
use forge_model::activity::{Entry, FeedQuery};
use forge_model::attention::Item;
use forge_model::health::{Source, Warning};
use forge_model::host::Host;
use forge_model::live::Topic;
use forge_model::worker::Worker;
use schemars::JsonSchema;
use serde::Serialize;

use super::reading::{read, read_tasks_and_workers, read_with_hosts};
use crate::actions::settle_unanswered;
use crate::parameters::WorkerQuery;
use crate::session::Session;
use crate::todays_spend::workers_today;
use crate::views::{attention_items, entries};

/// `forge workers`
#[derive(Debug, Serialize, JsonSchema)]
pub struct WorkerListing {
    pub workers: Vec<Worker>,
    pub total: usize,
    pub warnings: Vec<Warning>,
}

/// `forge hosts`
#[derive(Debug, Serialize, JsonSchema)]
pub struct HostListing {
    pub hosts: Vec<Host>,
    pub warnings: Vec<Warning>,
}

/// `forge attention`
#[derive(Debug, Serialize, JsonSchema)]
pub struct AttentionListing {
    pub items: Vec<Item>,
    pub snoozed: Vec<Item>,
    pub warnings: Vec<Warning>,
}

/// `forge logs`
#[derive(Debug, Serialize, JsonSchema)]
pub struct FeedListing {
    pub entries: Vec<Entry>,
    pub warnings: Vec<Warning>,
}

/// `forge audit`
#[derive(Debug, Serialize, JsonSchema)]
pub struct AuditListing {
    pub actions: Vec<AuditEntry>,
    pub warnings: Vec<Warning>,
}

/// `forge share --list`
#[derive(Debug, Serialize)]
pub struct ShareListing {
    pub shares: Vec<Share>,
    pub warnings: Vec<Warning>,
}

pub async fn worker_listing(session: &Session, query: &WorkerQuery) -> Result<WorkerListing, Refusal> {
    let WorkerQuery { host, state, limit } = query;
    let (snapshot, warnings) = read(session, Topic::Workers, Source::Workers).await;
    host.iter().try_for_each(|host| snapshot.check_host(host))?;
    let mut workers = workers_today(session, &snapshot).await;
    workers.retain(|worker| host.as_ref().is_none_or(|host| worker.host.is_meant_by(host)));
    workers.retain(|worker| state.is_none_or(|state| worker.state == state));
    let total = workers.len();
    workers.truncate(limit.unwrap_or(usize::MAX));
    Ok(WorkerListing { workers, total, warnings })
}

pub async fn host_listing(session: &Session) -> HostListing {
    let snapshot = read_with_hosts(session, Topic::Workers).await;
    HostListing { hosts: snapshot.hosts.to_vec(), warnings: snapshot.warnings_of(Source::Config) }
}

pub async fn attention_listing(session: &Session, limit: Option<usize>) -> AttentionListing {
    let (snapshot, warnings) = read_tasks_and_workers(session).await;
    let all = attention_items(session, &snapshot).into_iter();
    let (mut items, snoozed): (Vec<_>, Vec<_>) = all.partition(|item| item.snoozed_until.is_none());
    items.truncate(limit.unwrap_or(usize::MAX));
    AttentionListing { items, snoozed, warnings }
}

pub async fn feed_listing(session: &Session, query: &FeedQuery, limit: usize) -> Result<FeedListing, Refusal> {
    let (_, warnings) = read(session, Topic::Workers, Source::Workers).await;
    Ok(FeedListing { entries: entries(session, query.clone(), limit).await?, warnings })
}

/// Its steps quote prompts and messages. A limited link has only its own entries.
pub async fn audit_listing(session: &Session, limit: Option<usize>) -> Result<AuditListing, Refusal> {
    if !session.is_a_server() && session.hub.store.exists() && !session.hub.store.unanswered_actions().await?.is_empty()
    {
        session.refresh(&[Topic::Workers]).await?;
        settle_unanswered(&session.hub.store, &session.hub.node, &session.snapshot()).await?;
    }
    let can_be_read = session.hub.store.exists() && session.who.may(Right::SeeScreens);
    let person = session.is_limited().then(|| session.who.person());
    let limit = limit.unwrap_or(usize::MAX);
    let actions = if can_be_read { session.hub.store.audit_log(limit, person.as_deref()).await? } else { Vec::new() };
    Ok(AuditListing { actions, warnings: Vec::new() })
}
