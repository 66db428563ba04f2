//! Answers the questions about what has happened.

use forge_model::Timestamp;
use forge_model::access::{Right, Who};
use forge_model::action::Refusal;
use forge_model::activity::{Digest, Entry, FeedQuery};
use forge_model::ids::WorkerId;
use forge_model::live::Topic;
use forge_model::views::FeedView;

use crate::session::{PAGE_WAIT, Session};
use crate::snapshot::Snapshot;

const RECENT_ENTRIES: usize = 8;

pub async fn feed_view(session: &Session, query: FeedQuery) -> FeedView {
    let snapshot = session.settled(Topic::Workers, PAGE_WAIT).await;
    let chosen_worker = match query.worker.as_deref().map(WorkerId::from) {
        Some(id) => name_of(session, &snapshot, &id).await.map(|name| (id, name)),
        None => None,
    };
    // The length first, so that pausing at it hides nothing that is shown.
    let read = async {
        let length = session.hub.node.feed_length().await?;
        let query = FeedQuery { upto: query.upto.or(Some(length)), ..query };
        Ok::<_, Refusal>((length, entries(session, query, FeedView::PAGE + 1).await?))
    };
    let (length, mut entries) = match read.await {
        Ok((length, entries)) => (Some(length), entries),
        Err(_) => (None, Vec::new()),
    };
    let has_more = entries.len() > FeedView::PAGE;
    entries.truncate(FeedView::PAGE);
    let mut workers: Vec<String> = snapshot.workers.iter().map(|worker| worker.name.clone()).collect();
    workers.sort();
    workers.dedup();
    FeedView { entries, has_more, length, workers, chosen_worker }
}

async fn name_of(session: &Session, snapshot: &Snapshot, id: &WorkerId) -> Option<String> {
    match snapshot.worker(id) {
        Some(worker) => Some(worker.name.clone()),
        None => session.hub.node.last_name_of(id.clone()).await.ok()?,
    }
}

/// For the overview.
pub async fn recent(session: &Session) -> Vec<Entry> {
    entries(session, FeedQuery::default(), RECENT_ENTRIES).await.unwrap_or_default()
}

pub async fn digest(session: &Session, since: Timestamp) -> Digest {
    let snapshot = session.settled(Topic::Tasks, PAGE_WAIT).await;
    let tasks = snapshot.boards.iter().flat_map(|board| board.tasks());
    let closed = tasks.filter(|task| task.is_finished() && task.record().closed_at >= Some(since));
    Digest {
        since,
        tasks_closed: closed.count(),
        spent: session.reports(&snapshot).spent_since(since).await,
        workers_lost: session.hub.node.workers_lost(since).await.ok(),
    }
}

pub async fn entries(session: &Session, query: FeedQuery, limit: usize) -> Result<Vec<Entry>, Refusal> {
    let found = session.hub.node.feed(query, limit, session.who.may(Right::SeeScreens)).await?;
    let mut entries = found.redacted_for(&session.who);
    if session.who == Who::Onlooker {
        // The page fetches these once its scripts run.
        for entry in entries.iter_mut().filter(|entry| entry.kind.is_all_private()) {
            entry.text = "…".into();
        }
    }
    Ok(entries)
}
