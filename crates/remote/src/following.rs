//! What a server does by itself: it keeps the join current, and copies what each host records.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use forge_model::ids::HostName;
use forge_model::peer::Affected;
use tokio::sync::Notify;
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use crate::network::Network;
use crate::remote::Remote;
use crate::wire::picture::Counters;

/// Some of the join goes by the time.
const TICK: Duration = Duration::from_secs(2);
const QUIET_TICK: Duration = Duration::from_secs(10);
/// Many busy hosts are joined at most this often.
const JOIN_PAUSE: Duration = Duration::from_millis(25);
const COPY_PAUSE: Duration = Duration::from_secs(1);
const RETRY: Duration = Duration::from_secs(5);

pub async fn follow(network: Arc<Network>) {
    let copied = Arc::new(Notify::new());
    let _summing = AbortOnDropHandle::new(tokio::spawn(sum_again(network.clone(), copied.clone())));
    let mut copiers: HashMap<HostName, (Weak<Remote>, AbortOnDropHandle<()>)> = HashMap::new();
    let mut own_updates = network.local.subscribe();
    let mut changes = network.hosts.changes.subscribe();
    let mut settings = network.settings.subscribe();
    let mut tick = TICK;
    loop {
        network.rejoin(true).await;
        drop(network.ask_for_boards());
        let remotes = network.joined_remotes();
        copiers.retain(|_, (known, _)| remotes.iter().any(|remote| Arc::as_ptr(remote) == known.as_ptr()));
        for remote in &remotes {
            copiers.entry(remote.name().clone()).or_insert_with(|| {
                let copying = tokio::spawn(keep_copying(network.clone(), remote.clone(), copied.clone()));
                (Arc::downgrade(remote), AbortOnDropHandle::new(copying))
            });
        }
        let has_hosts = !network.observed().hosts.is_empty();
        drop(remotes);
        if has_hosts {
            sleep(JOIN_PAUSE).await;
        }
        tokio::select! {
            Ok(()) = own_updates.changed() => {}
            Ok(()) = changes.changed() => {}
            Ok(()) = settings.changed() => {}
            () = sleep(tick), if has_hosts => tick = QUIET_TICK,
            else => return,
        }
    }
}

/// Has this machine sum today's spend again, once for however many hosts have added to it.
async fn sum_again(network: Arc<Network>, copied: Arc<Notify>) {
    loop {
        copied.notified().await;
        // The next copy tries again.
        let _ = network.local.catch_up(Affected { ledger: true, ..Affected::default() }).await;
    }
}

async fn keep_copying(network: Arc<Network>, remote: Arc<Remote>, copied: Arc<Notify>) {
    let mut statuses = remote.statuses();
    let of_the_ledger = |(connection, counters): (u32, Counters)| (connection, counters.ledger);
    let of_the_feed = |(connection, counters): (u32, Counters)| (connection, counters.feed);
    let mut done = None;
    loop {
        let counters = statuses.borrow_and_update().counters();
        if counters.is_none() || counters == done {
            done = counters;
            if statuses.changed().await.is_err() {
                return;
            }
            continue;
        }
        let copying = async {
            if done.map(of_the_ledger) != counters.map(of_the_ledger) && remote.copy_ledger(&network.store).await? {
                copied.notify_one();
            }
            let Some(layout) = network.known_layout(remote.name()) else { return Ok(false) };
            if done.map(of_the_feed) != counters.map(of_the_feed) {
                remote.copy_feed(&network.store, &layout).await?;
            }
            Ok(true)
        };
        // The join has yet to place any workspace that came with these.
        sleep(4 * JOIN_PAUSE).await;
        let outcome = copying.await;
        done = if outcome == Ok(true) { counters } else { None };
        let pause = if outcome.is_ok() { COPY_PAUSE } else { RETRY };
        remote.note_copying(outcome.map(drop));
        sleep(pause).await;
    }
}
