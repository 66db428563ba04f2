//! Answers the first page, and the frame around every page.

use forge_model::Timestamp;
use forge_model::access::Who;
use forge_model::attention::{InboxRow, Item, attention, inbox};
use forge_model::health::Freshness;
use forge_model::live::Topic;
use forge_model::privacy::Private;
use forge_model::suggest::suggest;
use forge_model::views::{Frame, Overview, SpendView};
use forge_render::markdown;

use super::places::log_folders;
use super::runs::open_lanes;
use super::tasks::ready_next;
use super::workers::workers_view;
use crate::session::{PAGE_WAIT, PAGE_WAIT_FOR_COSTS, Session};
use crate::snapshot::Snapshot;
use crate::todays_spend::limits;
use crate::todays_spend::today;

const OVERVIEW_ROWS: usize = 10;

pub async fn frame(session: &Session) -> Frame {
    let snapshot = session.settled(Topic::Workers, PAGE_WAIT).await;
    Frame {
        is_demo: session.hub.is_demo,
        needs: inbox(snapshot.situation(Timestamp::now())).iter().filter(|item| item.snoozed_until.is_none()).count(),
        views: snapshot.view_links(),
        warnings: snapshot.warnings.to_vec(),
    }
}

pub async fn overview(session: &Session) -> Overview {
    let (workers, spend) = tokio::join!(workers_view(session), spend_view(session));
    let snapshot = session.snapshot();
    let (mut inbox, snoozed): (Vec<_>, Vec<_>) =
        attention_items(session, &snapshot).into_iter().partition(|item| item.snoozed_until.is_none());
    let idle: Vec<Item> = inbox.extract_if(.., |item| !item.kind.is_in_the_inbox()).collect();
    let suggestions = if idle.is_empty() {
        Vec::new()
    } else {
        suggest(&snapshot.boards, &snapshot.workers, &snapshot.hosts, snapshot.advantages(), 0)
    };
    let suggestions = suggestions.into_iter().filter_map(|one| {
        let item = idle.iter().find(|item| item.worker.is_some() && item.worker == one.worker)?;
        Some((one, item.clone()))
    });
    let suggestions = suggestions.collect();
    Overview {
        is_cut_down: session.who == Who::Onlooker,
        inbox: rows(&snapshot, inbox),
        snoozed,
        workers,
        ready: ready_next(&snapshot, OVERVIEW_ROWS),
        spend,
        limits: limits(session, &snapshot).await,
        suggestions,
        lanes: open_lanes(&snapshot),
    }
}

/// The inbox alone, for a page whose WASM has yet to load.
pub async fn inbox_rows(session: &Session) -> Vec<InboxRow> {
    let snapshot = session.settled(Topic::Workers, PAGE_WAIT).await;
    let mut items = attention_items(session, &snapshot);
    items.retain(|item| item.snoozed_until.is_none() && item.kind.is_in_the_inbox());
    rows(&snapshot, items)
}

fn rows(snapshot: &Snapshot, items: Vec<Item>) -> Vec<InboxRow> {
    let fleet = snapshot.situation(Timestamp::now());
    let row = |item: Item| {
        let words = item.last_words.as_deref().filter(|words| !words.is_empty()).map(markdown::render);
        InboxRow { words, ..InboxRow::new(item, &fleet) }
    };
    items.into_iter().map(row).collect()
}

async fn spend_view(session: &Session) -> SpendView {
    let snapshot = session.settled(Topic::Costs, PAGE_WAIT_FOR_COSTS).await;
    let today = today(session, &snapshot).await;
    let is_lost = today.is_none() && snapshot.today_freshness.has_data();
    SpendView {
        by_model: today.map(|today| today.by_model.clone()).unwrap_or_default(),
        freshness: if is_lost { Freshness::Unavailable } else { snapshot.today_freshness.clone() },
        zone: session.zone_name(),
        searched: log_folders(&snapshot.places),
        progress: snapshot.progress,
    }
}

pub fn attention_items(session: &Session, snapshot: &Snapshot) -> Vec<Item> {
    let with_its_ask_redacted = |item: Item| Item { ask: Private::new(item.ask).redacted_for(&session.who), ..item };
    attention(snapshot.situation(Timestamp::now())).into_iter().map(with_its_ask_redacted).collect()
}
