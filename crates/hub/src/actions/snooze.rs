//! Hides an item of the inbox for a while, or brings it back.

use forge_model::action::{Plan, Refusal, Step};
use forge_model::attention::{Item, attention};
use forge_model::format::span;
use forge_model::ids::{CauseId, PlanId};
use forge_model::{Timestamp, refuse};
use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use crate::session::Session;

#[derive(Debug, Serialize, Deserialize)]
pub struct SnoozeWork {
    cause: CauseId,
    until: Timestamp,
    done: String,
}

pub fn plan(session: &Session, id: PlanId, cause: CauseId, minutes: u16) -> Result<(Plan, SnoozeWork), Refusal> {
    let now = Timestamp::now();
    let Some(Item { title, .. }) =
        attention(session.snapshot().situation(now)).into_iter().find(|item| item.id == cause)
    else {
        refuse!("That no longer needs you");
    };
    let until = now + SignedDuration::from_mins(minutes.into());
    let (to_do, done) = match (minutes, span(now, until)) {
        (0, _) => (format!("Bring back: {title}"), format!("Brought back: {title}")),
        (_, time) => (format!("Snooze for {time}: {title}"), format!("Snoozed for {time}: {title}")),
    };
    Ok((Plan::new(id, to_do, vec![Step::in_the_database()]), SnoozeWork { cause, until, done }))
}

pub async fn carry_out(session: &Session, work: SnoozeWork) -> Result<String, Refusal> {
    session.hub.store.snooze(&work.cause, work.until).await?;
    Ok(work.done)
}
