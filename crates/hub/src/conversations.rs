//! Asks the node for conversations, and prices them. All of it is for those who may see screens.

use std::collections::HashMap;
use std::ops::Range;

use forge_costs::CostQuery;
use forge_model::Timestamp;
use forge_model::access::Right;
use forge_model::action::Refusal;
use forge_model::conversation::{ConversationQuery, Details, Found, Reading, Summary, Thread, Transcript};
use forge_model::ids::ConversationId;
use forge_model::spend::usage::{Detail, Grain, Slice};
use forge_model::spend::{GroupBy, Totals};

use crate::session::Session;

pub async fn list(session: &Session, query: ConversationQuery) -> Result<Found, Refusal> {
    session.who.check(Right::SeeScreens)?;
    let days = CostQuery::new(GroupBy::Conversation, query.since, query.until, session.zone()).map_err(Refusal::new)?;
    let mut found = session.hub.node.conversations(query, days.period()).await?.shown_to(&session.who)?;
    add_totals(session, &mut found.rows).await?;
    Ok(found)
}

/// `id` may be only its start.
pub async fn details(session: &Session, id: &str) -> Result<Details, Refusal> {
    session.who.check(Right::SeeScreens)?;
    let mut details = session.hub.node.conversation(id.into()).await?.shown_to(&session.who)?;
    add_totals(session, std::slice::from_mut(&mut details.summary)).await?;
    Ok(details)
}

async fn add_totals(session: &Session, rows: &mut [Summary]) -> Result<(), Refusal> {
    let detail = Detail::Conversations(rows.iter().map(|row| row.id.clone()).collect());
    let slice = Slice { period: Timestamp::MIN..Timestamp::MAX, grain: Grain::Whole, detail };
    let mut totals = HashMap::<Option<ConversationId>, Totals>::new();
    for priced in session.reports(&session.snapshot()).reporter.priced(&slice).await? {
        *totals.entry(priced.group.owner.conversation).or_default() += priced.totals;
    }
    for row in rows {
        row.totals = totals.remove(&Some(row.id.clone())).unwrap_or_default();
    }
    Ok(())
}

/// Each prompt has the cost of its turn.
pub async fn transcript(session: &Session, reading: Reading) -> Result<Transcript, Refusal> {
    session.who.check(Right::SeeScreens)?;
    let thread = reading.thread.clone();
    let mut transcript = session.hub.node.transcript(reading).await?.shown_to(&session.who)?;
    add_costs_of_turns(session, thread, &mut transcript).await?;
    Ok(transcript)
}

async fn add_costs_of_turns(session: &Session, thread: Thread, transcript: &mut Transcript) -> Result<(), Refusal> {
    let mut turns: Vec<(usize, Range<Timestamp>)> = Vec::new();
    for &(number, end) in &transcript.turns {
        let place = transcript.messages.partition_point(|message| message.number < number);
        turns.extend(transcript.messages.get(place).map(|prompt| (place, prompt.at..end.unwrap_or(Timestamp::MAX))));
    }
    let Some(((_, first), (_, last))) = turns.first().zip(turns.last()) else { return Ok(()) };
    let reporter = session.reports(&session.snapshot()).reporter;
    for call in session.hub.node.calls_of(thread, first.start..last.end, reporter.prices.steps()).await? {
        // The ledger keeps milliseconds.
        let later = turns.partition_point(|(_, span)| span.start.as_millisecond() <= call.latest.as_millisecond());
        if let Some((place, _)) = turns[..later].last().filter(|(_, span)| call.latest < span.end) {
            *transcript.messages[*place].totals.get_or_insert_default() += reporter.price(call).totals;
        }
    }
    Ok(())
}
