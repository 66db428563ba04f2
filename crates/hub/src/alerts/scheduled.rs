//! Sends each channel a report when one is due. It starts where that channel's last one ended.

use std::collections::HashMap;

use forge_model::Timestamp;
use forge_model::health::Warning;
use forge_model::live::Topic;
use forge_model::peer::Client;
use forge_model::report::Project;
use forge_settings::{Address, Channel, Service};
use forge_store::{Store, StoreError};
use jiff::ZonedDateTime;

use super::failure::FailedChannels;
use super::forms::send_report;
use super::sending::Undelivered;
use crate::costs::Reports;
use crate::report::{Period, report};
use crate::snapshot::Snapshot;

pub struct ScheduledReports {
    store: Store,
    node: Client,
    /// The latest time that each channel is known to be done with.
    done: HashMap<Service, Timestamp>,
    failures: FailedChannels,
}

impl ScheduledReports {
    pub fn new(store: Store, node: Client) -> Self {
        Self { store, node, done: HashMap::new(), failures: FailedChannels::default() }
    }

    pub fn warnings(&self) -> impl Iterator<Item = Warning> {
        self.failures.warnings("The report")
    }

    pub async fn round(
        &mut self,
        snapshot: &Snapshot,
        channels: &[Channel],
        link: Option<&Address>,
    ) -> Result<(), StoreError> {
        let alerts = &snapshot.config.alerts;
        self.failures.keep_only(if alerts.report.is_some() { channels } else { &[] });
        let is_ready = snapshot.has_read(Topic::Workers)
            && snapshot.today_freshness.has_data()
            && snapshot.has_tried_its_records();
        let Some(schedule) = alerts.report.as_ref().filter(|_| is_ready) else { return Ok(()) };
        let now = ZonedDateTime::now();
        let mut times = schedule.times_before(&now);
        let Some((due_at, time_before)) = times.next().zip(times.next()) else { return Ok(()) };

        for channel in channels {
            let service = channel.service;
            if self.done.get(&service) == Some(&due_at) || self.failures.is_waiting(service) {
                continue;
            }
            let reader = service.to_string();
            // One from the future was sent while the clock was ahead.
            let last = self.store.reported_until(&reader).await?.filter(|&until| until <= now.timestamp());
            let since = last.unwrap_or(time_before);
            // Of two servers, only one gets to change it.
            if since < due_at && self.store.set_reported_until(&reader, due_at).await? {
                let period = Period::new(Some(since), Some(due_at), now.time_zone().clone());
                if let Err(cause) = self.send(channel, snapshot, &period, link).await {
                    self.failures.add(channel, &cause);
                    self.store.set_reported_until(&reader, since).await?;
                    continue;
                }
            }
            self.failures.remove(service);
            self.done.insert(service, due_at);
        }
        Ok(())
    }

    /// A report with nothing in it is not sent.
    async fn send(
        &self,
        channel: &Channel,
        snapshot: &Snapshot,
        period: &Period,
        link: Option<&Address>,
    ) -> Result<(), Undelivered> {
        self.node.settle_history().await.map_err(Undelivered::failed)?;
        let reports = Reports::new(snapshot, &snapshot.config, &self.node);
        let report = report(snapshot, &reports, period, None, usize::MAX).await;
        if report.projects.iter().all(Project::is_quiet) {
            return Ok(());
        }
        let page = |link: &Address| link.with_path(&format!("/report?since={}", period.range().start));
        send_report(channel, report, link.map(page).as_deref()).await
    }
}
