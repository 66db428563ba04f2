//! Finds out what came of the orders whose answers were lost, and puts that in the audit log.

use std::sync::Arc;
use std::time::Duration;

use forge_model::action::Refusal;
use forge_model::peer::{Client, Observed};
use forge_store::Store;
use tokio::sync::watch;

use super::entries::entries_for;
use crate::snapshot::Snapshot;

const PAUSE: Duration = Duration::from_secs(2);

pub async fn settle_unanswered(store: &Store, node: &Client, observed: &Observed) -> Result<(), Refusal> {
    if observed.hosts.is_empty() || !store.exists() {
        return Ok(());
    }
    for (id, actor, mut report) in store.unanswered_actions().await? {
        for order in report.unanswered.clone() {
            let Some(executed) = node.recall(order.clone()).await? else { continue };
            let mut late = executed.report();
            report.unanswered.retain(|other| *other != order);
            report.refused.retain(|refusal| *refusal != order.notice());
            report.done.append(&mut late.done);
            report.refused.append(&mut late.refused);
            report.cautions.append(&mut late.cautions);
            store.finish_action(&id, &report, &executed.changes).await?;
            store.add_to_feed(&entries_for(observed, &actor, &order.order, &executed)).await?;
        }
    }
    Ok(())
}

/// For a server.
pub async fn keep_settling(store: Store, node: Client, mut snapshots: watch::Receiver<Arc<Snapshot>>) {
    while snapshots.wait_for(|snapshot| !snapshot.hosts.is_empty()).await.is_ok() {
        let snapshot = snapshots.borrow().clone();
        // The database's trouble has a warning of its own, and this is tried again.
        let _ = settle_unanswered(&store, &node, &snapshot).await;
        tokio::time::sleep(PAUSE).await;
    }
}
