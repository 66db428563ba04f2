//! Keeps budgets, quotas and track records current. They take more sums than today's spend, and are done less often.

use std::sync::Arc;
use std::time::Duration;

use forge_model::live::Topic;
use forge_store::Store;
use jiff::ZonedDateTime;

use super::Context;
use crate::Snapshot;
use crate::costs::Accounts;
use crate::state::Event;

const PAUSE: Duration = Duration::from_secs(2);
/// Windows end and spend stops being recent, with nothing else changing.
const POLL: Duration = Duration::from_secs(30);

pub(super) async fn follow(context: Context, store: Store) {
    let (mut snapshots, mut last) = (context.snapshots.clone(), None);
    let basis = |snapshot: &Snapshot| {
        let is_ready = snapshot.today_freshness.has_data() && snapshot.has_read(Topic::Tasks);
        is_ready.then(|| (snapshot.ledger_changes, snapshot.revisions.get(Topic::Tasks), snapshot.config.clone()))
    };
    loop {
        let snapshot = snapshots.borrow().clone();
        let used = basis(&snapshot);
        // The ledger's warning says so if the database cannot be used.
        if used.is_some()
            && let Ok(standing) = Accounts::new(&snapshot, &store).standing(&ZonedDateTime::now()).await
        {
            context.send_new(&mut last, Arc::new(standing), Event::Standing).await;
            tokio::time::sleep(PAUSE).await;
        }
        drop(snapshot);
        let _ = tokio::time::timeout(POLL, async { snapshots.wait_for(|now| basis(now) != used).await.is_ok() }).await;
    }
}
