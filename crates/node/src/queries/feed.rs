//! Reads the feed, and marks the entries that are still going on.

use std::collections::HashSet;
use std::time::Duration;

use forge_model::Timestamp;
use forge_model::activity::{Entry, FeedQuery, tool_key};
use forge_store::StoreError;

use crate::resources::Resources;

pub async fn entries(
    node: &Resources,
    query: &FeedQuery,
    limit: usize,
    searches_all: bool,
) -> Result<Vec<Entry>, StoreError> {
    let snapshot = node.snapshot();
    let busy = snapshot.workers.iter().filter(|worker| worker.state.is_busy());
    let conversations =
        busy.filter_map(|worker| Some((worker, worker.process_in(&snapshot.fleet)?.conversation.as_ref()?)));
    let running: HashSet<String> =
        conversations.flat_map(|(worker, own)| own.running.iter().map(|call| tool_key(&worker.name, call))).collect();
    let in_attempts =
        snapshot.runs.all.iter().filter_map(|run| Some(format!("run:{}:{}:", run.spec.id, run.open_attempt()?.number)));
    let in_attempts: Vec<String> = in_attempts.collect();
    // Older entries go only once that is safe. Those of a clock that was ahead would stay on top until it caught up.
    let now = Timestamp::now();
    let during =
        now.saturating_sub(snapshot.config.feed_life).unwrap_or(Timestamp::MIN)..now + Duration::from_hours(24);
    let mut entries = node.store.feed(query, during, limit, searches_all).await?;
    for entry in &mut entries {
        entry.is_running = entry.ended_at.is_none()
            && (running.contains(&entry.id) || in_attempts.iter().any(|start| entry.id.starts_with(start)));
    }
    Ok(entries)
}
