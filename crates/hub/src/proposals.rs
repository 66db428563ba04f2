//! Tells of a plan that a model has made, and of how that ended.

use forge_model::Timestamp;
use forge_model::action::{Refusal, Report, Via};
use forge_model::activity::{Entry, Kind, Level};
use forge_model::chat::Proposal;
use forge_model::ids::PlanId;
use forge_model::peer::Affected;

use crate::chat_log::{Auditor, Event};
use crate::session::Session;

/// A longer feed is also how a server in another process notices a change to the inbox.
pub async fn announce_proposal(session: &Session, what: &str, Proposal { plan, .. }: &Proposal) {
    let id = format!("proposal:{}:{what}", plan.id);
    let text = format!("{what}: {}", plan.title);
    let entry = Entry::new(id, Timestamp::now(), Kind::Action, Level::Info, &text);
    if session.hub.store.add_to_feed(&[entry]).await.is_ok() {
        session.catch_up(Affected::default()).await;
    }
}

/// If a model made the plan, this tells it and the audit log how that ended. With no report, it was cancelled.
pub async fn settle_proposal(session: &Session, plan: &PlanId, report: Option<&Report>) -> Result<(), Refusal> {
    let settled = session.hub.store.settle_proposal(plan, report, Timestamp::now()).await?;
    let Some((proposal, chat)) = settled else { return Ok(()) };
    session.chat_channel().pulse.send_modify(|pulse| pulse.revision += 1);
    if chat.is_none() && report.is_none() {
        announce_proposal(session, &format!("{} declined", session.actor()), &proposal).await;
    }
    let title = &*proposal.plan.title;
    let result = &report.map(Report::lines).unwrap_or_default().join(". ");
    let confirmation = |report: &Report| Event::Confirmation { plan, title, outcome: report.outcome(), result };
    let via = if session.is_a_server() { Via::Page } else { Via::CommandLine };
    let auditor = Auditor { who: session.actor(), agent: None, via, chat };
    auditor.write(session.environment(), report.map_or(Event::Cancellation { plan, title }, confirmation))
}
