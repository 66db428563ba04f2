//! Follows what needs a person over time: alerts once for each cause, and forgets a cause when it is over.

mod failure;
mod run_reports;
mod scheduled;
mod sending;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use forge_host::source::SourceTask;
use forge_model::Timestamp;
use forge_model::attention::{Item, attention};
use forge_model::health::{Freshness, Warning};
use forge_model::ids::CauseId;
use forge_model::live::Topic;
use forge_model::peer::Client;
use forge_settings::{Address, Service};
use forge_store::{Store, StoreError};
use tokio::sync::watch;
use tokio::time::Instant;

use self::failure::Failure;
use self::run_reports::RunReports;
use self::scheduled::ScheduledReports;
use crate::snapshot::Snapshot;

const PAUSE: Duration = Duration::from_secs(1);
/// A cause that is gone for less than this has only flickered.
const AFTERGLOW: Duration = Duration::from_secs(3);

struct Cause {
    first_seen: Instant,
    last_seen: Instant,
    /// The channels that need not be told again.
    told: Vec<Service>,
}

impl Cause {
    fn new() -> Self {
        Self { first_seen: Instant::now(), last_seen: Instant::now(), told: Vec::new() }
    }
}

pub struct Alerter {
    pub store: Store,
    pub node: Client,
    pub snapshots: watch::Receiver<Arc<Snapshot>>,
    /// Why alerts are not arriving.
    pub problems: watch::Sender<Vec<Warning>>,
    pub own_records: Arc<SourceTask>,
    /// Where the server listens.
    pub address: watch::Receiver<Option<Address>>,
}

impl Alerter {
    pub async fn run(self) {
        let mut causes = None;
        let mut failures = HashMap::new();
        let mut reports = ScheduledReports::new(self.store.clone(), self.node.clone());
        let mut run_reports = RunReports::new(self.store.clone());
        loop {
            tokio::time::sleep(PAUSE).await;
            let snapshot = self.snapshots.borrow().clone();
            failures
                .retain(|service, _| snapshot.config.alerts.channels.iter().any(|channel| channel.service == *service));
            // The node warns of a database that cannot be used.
            let _ = self.round(&snapshot, &mut causes, &mut failures).await;
            let _ = reports.round(&snapshot, self.link(&snapshot).as_ref()).await;
            let _ = run_reports.round(&snapshot, self.link(&snapshot).as_ref()).await;
            let of_alerts = failures.values().map(|failure: &Failure| &failure.warning);
            let warnings: Vec<Warning> =
                of_alerts.chain(reports.warnings()).chain(run_reports.warnings()).cloned().collect();
            if warnings != *self.problems.borrow() {
                self.problems.send_replace(warnings);
            }
        }
    }

    fn link(&self, snapshot: &Snapshot) -> Option<Address> {
        snapshot.config.alerts.link.clone().or_else(|| self.address.borrow().clone())
    }

    async fn round(
        &self,
        snapshot: &Snapshot,
        causes: &mut Option<HashMap<CauseId, Cause>>,
        failures: &mut HashMap<Service, Failure>,
    ) -> Result<(), StoreError> {
        let alerts = &snapshot.config.alerts;
        let has_work = !alerts.channels.is_empty() || !snapshot.own.snoozes.is_empty();
        if !has_work || !snapshot.has_read(Topic::Workers) || !snapshot.own.are_read || !snapshot.recorded.is_read {
            return Ok(());
        }
        let causes = match causes {
            Some(causes) => causes,
            None => {
                causes.insert(self.store.alerted_causes().await?.into_iter().map(|id| (id, Cause::new())).collect())
            }
        };
        let items = attention(snapshot.situation(Timestamp::now()));
        for id in snapshot.own.snoozes.keys() {
            causes.entry(id.clone()).or_insert_with(Cause::new);
        }
        for item in &items {
            causes.entry(item.id.clone()).or_insert_with(Cause::new).last_seen = Instant::now();
        }
        // While tmux cannot be seen its workers give no items, and their troubles are not over for that.
        let is_over =
            |cause: &Cause| snapshot.workers_freshness == Freshness::Live && cause.last_seen.elapsed() > AFTERGLOW;
        for (id, _) in causes.extract_if(|_, cause| is_over(cause)).collect::<Vec<_>>() {
            self.store.forget_cause(&id).await?;
            self.own_records.read_again().await;
        }

        let link = self.link(snapshot);
        for channel in &alerts.channels {
            if failures.get(&channel.service).is_some_and(Failure::is_waiting) {
                continue;
            }
            let mut due: Vec<&Item> = Vec::new();
            for item in items.iter().filter(|item| item.snoozed_until.is_none() && alerts.kinds.contains(&item.kind)) {
                let is_due = |cause: &&mut Cause| {
                    cause.first_seen.elapsed() >= alerts.delay && !cause.told.contains(&channel.service)
                };
                if let Some(cause) = causes.get_mut(&item.id).filter(is_due) {
                    due.extend(self.store.claim_alert(&item.id, &channel.service.to_string()).await?.then_some(item));
                    cause.told.push(channel.service);
                }
            }
            match sending::send(channel, &due, link.as_ref()).await {
                Ok(()) => drop(failures.remove(&channel.service)),
                Err(cause) => {
                    for item in due {
                        causes.get_mut(&item.id).into_iter().for_each(|cause| _ = cause.told.pop());
                        self.store.release_alert(&item.id, &channel.service.to_string()).await?;
                    }
                    let message = format!("Alerts are not reaching {channel}: {cause}");
                    failures.insert(channel.service, Failure::after(failures.get(&channel.service), message));
                }
            }
        }
        Ok(())
    }
}
