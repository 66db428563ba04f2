//! Keeps budgets, quotas and track records current. They take more sums than today's spend, and are done less often.

use std::sync::Arc;
use std::time::Duration;

use forge_model::live::Topic;
use forge_model::spend::Standing;
use forge_store::Store;
use jiff::ZonedDateTime;
use tokio::time::Instant;

use super::Context;
use crate::Snapshot;
use crate::costs::Accounts;
use crate::state::Event;

const PAUSE: Duration = Duration::from_secs(2);
/// With a long ledger the pause is this many times the work, to keep that to a small share of a core.
const REST: u32 = 20;
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// Windows end and spend stops being recent, with nothing else changing.
const POLL: Duration = Duration::from_mins(1);

pub(super) async fn follow(context: Context, store: Store) {
    let (mut snapshots, mut last) = (context.snapshots.clone(), None::<Arc<Standing>>);
    let basis = |snapshot: &Snapshot| {
        let is_ready = snapshot.today_freshness.has_data() && snapshot.has_read(Topic::Tasks);
        let ledger = (snapshot.ledger_changes, snapshot.config.clone(), snapshot.quarter);
        is_ready.then(|| (ledger, snapshot.revisions.get(Topic::Tasks)))
    };
    // What the last sums of the whole ledger went by, and when they are too old.
    let (mut summed, mut due) = (None, Instant::now());
    loop {
        let (snapshot, started) = (snapshots.borrow().clone(), Instant::now());
        let used = basis(&snapshot);
        if started >= due {
            (summed, due) = (None, started + POLL);
        }
        if let Some((ledger, _)) = &used {
            let accounts = Accounts::new(&snapshot, &store);
            let outcome = match last.as_deref().filter(|_| summed.as_ref() == Some(ledger)) {
                Some(last) => accounts.with_tasks(last.clone()).await,
                None => accounts.standing(&ZonedDateTime::now()).await,
            };
            summed = outcome.is_ok().then(|| ledger.clone());
            // The ledger's warning says so if the database cannot be used.
            if let Ok(standing) = outcome {
                context.send_new(&mut last, Arc::new(standing), Event::Standing).await;
            }
        }
        drop(snapshot);
        if used.is_some() {
            tokio::time::sleep((started.elapsed() * REST).clamp(PAUSE, LONGEST_PAUSE)).await;
        }
        let _ =
            tokio::time::timeout_at(due, async { snapshots.wait_for(|now| basis(now) != used).await.is_ok() }).await;
    }
}
