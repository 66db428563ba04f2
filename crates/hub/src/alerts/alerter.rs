//! The server's loop of alerts. Each second it works out what each person is to hear of, and has the couriers send it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use forge_host::source::SourceTask;
use forge_model::Timestamp;
use forge_model::alerts::{Reach, TabNews};
use forge_model::attention::Item;
use forge_model::health::{Freshness, Source, Warning};
use forge_model::ids::{CauseId, DeviceId};
use forge_model::live::Topic;
use forge_model::peer::Client;
use forge_settings::{Address, Environment};
use forge_store::{Store, StoreError};
use futures::future::join_all;
use tokio::sync::watch;

use super::causes::{Causes, Change};
use super::courier::{Courier, Errand};
use super::delivery::Delivery;
use super::message::{Message, tag_of};
use super::recipients::{Recipient, Route, Target, recipients};
use super::run_reports::RunReports;
use super::scheduled::ScheduledReports;
use crate::snapshot::Snapshot;

const PAUSE: Duration = Duration::from_secs(1);

pub struct Alerter {
    pub store: Store,
    pub node: Client,
    pub environment: Arc<Environment>,
    pub snapshots: watch::Receiver<Arc<Snapshot>>,
    /// Why alerts are not reaching the channels in the settings.
    pub problems: watch::Sender<Vec<Warning>>,
    pub tabs: watch::Sender<HashMap<DeviceId, TabNews>>,
    pub own_records: Arc<SourceTask>,
    /// Where the server listens.
    pub address: watch::Receiver<Option<Address>>,
}

/// By their routes' keys.
type Couriers = HashMap<String, Courier>;

impl Alerter {
    pub async fn run(self) {
        let mut causes = None;
        let mut couriers = Couriers::new();
        let mut reports = ScheduledReports::new(self.store.clone(), self.node.clone());
        let mut run_reports = RunReports::new(self.store.clone());
        loop {
            tokio::time::sleep(PAUSE).await;
            let snapshot = self.snapshots.borrow().clone();
            let link = snapshot.config.alerts.link.clone().or_else(|| self.address.borrow().clone());
            let people = recipients(&snapshot);
            let routes = || people.iter().flat_map(|person| &person.routes);
            couriers.retain(|key, courier| routes().any(|route| route.key == *key && route.target == courier.target));
            for route in routes() {
                couriers.entry(route.key.clone()).or_insert_with(|| Courier::new(route.target.clone()));
            }
            // The node warns of a database that cannot be used.
            let _ = self.round(&snapshot, &people, link.as_ref(), &mut causes, &mut couriers).await;
            let owner = &people[0];
            let channels = owner.report_channels();
            let _ = reports.round(&snapshot, &channels, link.as_ref()).await;
            if !owner.is_quiet(Timestamp::now()) {
                let _ = run_reports.round(&snapshot, &channels, link.as_ref()).await;
            }
            let mut warnings = Vec::new();
            for route in routes() {
                warnings.extend(self.tell_of_trouble(route, &couriers[&route.key]).await);
            }
            warnings.extend(reports.warnings().chain(run_reports.warnings()));
            self.problems.send_if_modified(|told| std::mem::replace(told, warnings) != *told);
        }
    }

    async fn round(
        &self,
        snapshot: &Arc<Snapshot>,
        people: &[Recipient],
        link: Option<&Address>,
        causes: &mut Option<Causes>,
        couriers: &mut Couriers,
    ) -> Result<(), StoreError> {
        let alerts = &snapshot.config.alerts;
        let has_work = !couriers.is_empty() || !snapshot.own.snoozes.is_empty();
        if !has_work || !snapshot.has_read(Topic::Workers) || !snapshot.own.are_read || !snapshot.recorded.is_read {
            return Ok(());
        }
        let alerted = if causes.is_none() { self.store.alerted_causes().await? } else { Vec::new() };
        let causes = causes.get_or_insert_default();
        alerted.iter().chain(snapshot.own.snoozes.keys()).for_each(|id| _ = causes.expect(id));

        let now = Timestamp::now();
        let items: Vec<Vec<Item>> = people.iter().map(|person| person.items(snapshot, now)).collect();
        let change = |item: &Item| Some((item.id.clone(), causes.see(item, alerts.ntfy_answers)?));
        let mut changes: Vec<(CauseId, Change)> = items.iter().flatten().filter_map(change).collect();
        // While tmux cannot be seen its workers give no items, and their troubles are not over for that.
        if snapshot.workers_freshness == Freshness::Live {
            changes.extend(causes.take_ended().into_iter().map(|id| (id, Change::Ended)));
        }
        for (id, change) in changes {
            self.take_back(&id, change, couriers).await?;
        }

        let mut due: Vec<Vec<&Item>> = Vec::new();
        for (person, items) in people.iter().zip(&items) {
            let is_due = |item: &&Item| {
                item.snoozed_until.is_none()
                    && person.wants(item.kind, alerts)
                    && causes.has_lasted(&item.id, alerts.delay)
            };
            due.push(if person.is_quiet(now) { Vec::new() } else { items.iter().filter(is_due).collect() });
        }
        self.tell_tabs(people, &items, &due);

        let delivery = Delivery { environment: &self.environment, alerts, link };
        let mut errands: HashMap<&str, Errand<'_>> = HashMap::new();
        for (recipient, due) in people.iter().zip(&due) {
            let errand = |route| Errand { store: &self.store, delivery, recipient, route, due };
            errands.extend(recipient.routes.iter().map(|route| (route.key.as_str(), errand(route))));
        }
        // Together, so that a service that hangs holds up no other.
        let mut rounds = Vec::new();
        for (key, courier) in couriers {
            rounds.extend(errands.remove(key.as_str()).map(|errand| courier.round(errand)));
        }
        join_all(rounds).await.into_iter().collect()
    }

    async fn take_back(&self, cause: &CauseId, change: Change, couriers: &mut Couriers) -> Result<(), StoreError> {
        self.store.take_back_alerts(cause).await?;
        couriers.values_mut().for_each(|courier| courier.withdraw(cause));
        if change == Change::Ended {
            self.store.forget_cause(cause).await?;
            self.own_records.read_again().await;
        }
        Ok(())
    }

    /// A tab shows what no push will bring.
    fn tell_tabs(&self, people: &[Recipient], items: &[Vec<Item>], due: &[Vec<&Item>]) {
        let mut tabs = HashMap::new();
        for ((person, items), due) in people.iter().zip(items).zip(due) {
            let browsers = person.routes.iter().filter_map(|route| route.device.as_ref());
            for browser in browsers.filter(|device| !matches!(device.reach, Reach::Ntfy(_))) {
                let is_pushed_to = browser.reach != Reach::Tab && browser.problem.is_none();
                let due = due.iter().filter(|_| !is_pushed_to).map(|item| Message::about(&[item]).notice()).collect();
                let open =
                    items.iter().filter(|item| item.snoozed_until.is_none()).map(|item| tag_of(&item.id)).collect();
                tabs.insert(browser.id.clone(), TabNews { due, open });
            }
        }
        self.tabs.send_if_modified(|told| std::mem::replace(told, tabs) != *told);
    }

    /// A channel's trouble is everyone's warning. A device's is kept with it, for its person alone.
    async fn tell_of_trouble(&self, route: &Route, courier: &Courier) -> Option<Warning> {
        let problem = courier
            .failure
            .as_ref()
            .map(|failure| format!("Alerts are not reaching {}: {}", route.name(), failure.cause));
        let Some(device) = &route.device else { return Some(Warning::new(Source::Workers, problem?)) };
        let is_sent_to = courier.target != Target::Tab;
        if is_sent_to && device.problem != problem {
            self.store.set_device_problem(&device.id, problem.as_deref()).await.ok()?;
        }
        if (is_sent_to && device.problem != problem) || courier.target != route.target {
            self.own_records.read_again().await;
        }
        None
    }
}
