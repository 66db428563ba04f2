//! Sends each channel the report of an epic's run, or of a run of the ready tasks, when its work comes to rest.

use std::collections::HashMap;

use forge_model::Timestamp;
use forge_model::health::Warning;
use forge_model::ids::RunId;
use forge_model::live::Topic;
use forge_model::run::{Run, RunReport};
use forge_settings::{Address, Channel, Service};
use forge_store::{Store, StoreError};
use jiff::SignedDuration;

use super::failure::FailedChannels;
use super::forms::send_run_report;
use crate::snapshot::Snapshot;

/// A server that starts in the morning reports the night, and a new channel gets no history.
const OLDEST: SignedDuration = SignedDuration::from_hours(24);

pub struct RunReports {
    store: Store,
    /// The latest rest of each run that each channel is known to be done with.
    done: HashMap<(Service, RunId), Timestamp>,
    failures: FailedChannels,
}

impl RunReports {
    pub fn new(store: Store) -> Self {
        Self { store, done: HashMap::new(), failures: FailedChannels::default() }
    }

    pub fn warnings(&self) -> impl Iterator<Item = Warning> {
        self.failures.warnings("A run's report")
    }

    pub async fn round(
        &mut self,
        snapshot: &Snapshot,
        channels: &[Channel],
        link: Option<&Address>,
    ) -> Result<(), StoreError> {
        let channels = if snapshot.config.alerts.reports_runs { channels } else { &[] };
        self.failures.keep_only(channels);
        if channels.is_empty() || !snapshot.has_read(Topic::Workers) {
            return Ok(());
        }
        let due = due(snapshot);
        self.done.retain(|(_, id), _| due.iter().any(|(run, _)| run.spec.id == *id));
        for channel in channels {
            let service = channel.service;
            for &(run, rest) in &due {
                let key = (service, run.spec.id.clone());
                if self.done.get(&key) == Some(&rest) || self.failures.is_waiting(service) {
                    continue;
                }
                let reader = format!("{service}:{}", run.spec.id);
                // Of two servers, only one gets to change it.
                if self.store.set_reported_until(&reader, rest).await? {
                    let report = RunReport::of(run, &snapshot.runs.all, snapshot.board_of(run));
                    let page = link.map(|link| link.with_path(&format!("/runs?run={}", run.spec.id)));
                    if let Err(cause) = send_run_report(channel, report, page.as_deref()).await {
                        self.failures.add(channel, &cause);
                        self.store.set_reported_until(&reader, Timestamp::UNIX_EPOCH).await?;
                        continue;
                    }
                }
                self.failures.remove(service);
                self.done.insert(key, rest);
            }
        }
        Ok(())
    }
}

/// Each with its rest. A person at the desk gets the alerts' delay to make the work go on.
fn due(snapshot: &Snapshot) -> Vec<(&Run, Timestamp)> {
    let all = &snapshot.runs.all;
    let has_rested = |run: &&Run| {
        let last_change = run.children(all).map(|child| child.since).fold(run.since, Timestamp::max);
        let rest = Timestamp::now().duration_since(last_change);
        rest < OLDEST && rest.unsigned_abs() >= snapshot.config.alerts.delay
    };
    let parents = all.iter().filter(|run| run.is_a_parent()).filter(has_rested);
    parents.filter_map(|run| Some((run, run.rest_to_report(all)?))).collect()
}
