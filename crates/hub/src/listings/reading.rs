//! Gives a listing its snapshot, with the warnings that bear on it.

use std::sync::Arc;

use forge_model::action::Refusal;
use forge_model::health::{Source, Warning};
use forge_model::live::Topic;

use crate::session::{LISTING_WAIT, Session};
use crate::snapshot::Snapshot;

pub async fn read(session: &Session, topic: Topic, source: Source) -> (Arc<Snapshot>, Vec<Warning>) {
    let snapshot = session.settled(topic, LISTING_WAIT).await;
    let mut warnings = snapshot.warnings_of(source);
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
