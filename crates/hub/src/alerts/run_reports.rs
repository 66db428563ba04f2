//! Sends each channel the report of an epic's run, or of a run of the ready tasks, when its work comes to rest.

use std::collections::HashMap;

use forge_model::Timestamp;
use forge_model::health::{Source, Warning};
use forge_model::ids::RunId;
use forge_model::live::Topic;
use forge_model::run::{Run, RunReport};
use forge_settings::{Address, Service};
use forge_store::{Store, StoreError};
use jiff::SignedDuration;

use super::failure::Failure;
use super::forms::send_run_report;
use crate::snapshot::Snapshot;

/// A server that starts in the morning reports the night, and a new channel gets no history.
const OLDEST: SignedDuration = SignedDuration::from_hours(24);

pub struct RunReports {
    store: Store,
    /// The latest rest of each run that each channel is known to be done with.
    done: HashMap<(Service, RunId), Timestamp>,
    /// Each with the channel's name.
    failures: HashMap<Service, (String, Failure)>,
}

impl RunReports {
    pub fn new(store: Store) -> Self {
        Self { store, done: HashMap::new(), failures: HashMap::new() }
    }

    pub fn warnings(&self) -> impl Iterator<Item = Warning> {
        let message = |(channel, failure): &(String, Failure)| {
            format!("A run's report is not reaching {channel}: {}", failure.cause)
        };
        self.failures.values().map(message).map(|message| Warning::new(Source::Workers, message))
    }

    pub async fn round(&mut self, snapshot: &Snapshot, link: Option<&Address>) -> Result<(), StoreError> {
        let alerts = &snapshot.config.alerts;
        let channels = if alerts.reports_runs { &alerts.channels[..] } else { &[] };
        self.failures.retain(|service, _| channels.iter().any(|channel| channel.service == *service));
        if channels.is_empty() || !snapshot.has_read(Topic::Workers) {
            return Ok(());
        }
        let due = due(snapshot);
        self.done.retain(|(_, id), _| due.iter().any(|(run, _)| run.spec.id == *id));
        for channel in channels {
            let service = channel.service;
            for &(run, rest) in &due {
                let key = (service, run.spec.id.clone());
                if self.done.get(&key) == Some(&rest)
                    || self.failures.get(&service).is_some_and(|(_, failure)| failure.is_waiting())
                {
                    continue;
                }
                let reader = format!("{service}:{}", run.spec.id);
                // Of two servers, only one gets to change it.
                if self.store.set_reported_until(&reader, rest).await? {
                    let report = RunReport::of(run, &snapshot.runs.all, snapshot.board_of(run));
                    let page = link.map(|link| link.with_path(&format!("/runs?run={}", run.spec.id)));
                    if let Err(cause) = send_run_report(channel, report, page.as_deref()).await {
                        let failure = Failure::after(self.failures.get(&service).map(|(_, last)| last), &cause);
                        self.failures.insert(service, (channel.to_string(), failure));
                        self.store.set_reported_until(&reader, Timestamp::UNIX_EPOCH).await?;
                        continue;
                    }
                }
                self.failures.remove(&service);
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
