//! Gives a listing its snapshot, with the warnings that bear on it.

use std::sync::Arc;
use std::time::Duration;

use forge_model::Timestamp;
use forge_model::action::Refusal;
use forge_model::format::span;
use forge_model::health::{Source, Warning};
use forge_model::live::Topic;
use tokio::time::timeout_at;

use crate::session::{LISTING_WAIT, Session};
use crate::snapshot::Snapshot;

const HOSTS_WAIT: Duration = Duration::from_secs(5);

pub async fn read(session: &Session, topic: Topic, source: Source) -> (Arc<Snapshot>, Vec<Warning>) {
    let snapshot = read_with_hosts(session, topic).await;
    let mut warnings = snapshot.warnings_of(source);
    for host in snapshot.hosts.iter().filter(|host| !host.is_live() && !host.is_gone) {
        let since = host.as_of.map_or("nothing is known of it".into(), |at| {
            format!("what is shown of it is {} old", span(at, Timestamp::now()))
        });
        warnings.push(Warning::new(source, format!("{} does not answer, so {since}", host.name)));
    }
    if !snapshot.has_read(topic) {
        warnings.push(Warning::new(source, "The first read is still under way, so this is incomplete"));
    }
    (snapshot, warnings)
}

pub async fn read_tasks_and_workers(session: &Session) -> (Arc<Snapshot>, Vec<Warning>) {
    let (snapshot, mut warnings) = read(session, Topic::Workers, Source::Tasks).await;
    warnings.extend(snapshot.warnings.iter().filter(|warning| warning.source == Source::Workers).cloned());
    (snapshot, warnings)
}

/// A server works out the conversations' beads in the background, and may not have yet. A command has when it looked.
pub async fn settle_history(session: &Session) -> Result<(), Refusal> {
    if session.is_a_server() {
        session.settled(Topic::Tasks, LISTING_WAIT).await;
        session.hub.node.settle_history().await?;
    }
    Ok(())
}

/// A server that has just started gives its hosts a moment too.
pub async fn read_with_hosts(session: &Session, topic: Topic) -> Arc<Snapshot> {
    session.settled(topic, LISTING_WAIT).await;
    let has_tried_all = |snapshot: &Arc<Snapshot>| {
        let has_joined = snapshot.config.hosts.is_empty() || !snapshot.hosts.is_empty();
        has_joined && snapshot.hosts.iter().all(|host| !host.is_connecting && host.has_all_its_tasks(&snapshot.boards))
    };
    if session.is_a_server() {
        let _ =
            timeout_at(session.hub.started_at + HOSTS_WAIT, session.hub.join.subscribe().wait_for(has_tried_all)).await;
    }
    session.snapshot()
}
