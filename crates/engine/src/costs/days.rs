//! Today and this month, as the person who asks has them. A snapshot holds the server's, which serve whoever shares them.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use forge_costs::{Today, zone_name};
use forge_model::Timestamp;
use forge_model::live::{Revision, Topic};
use forge_model::spend::{Limits, Outlook};
use forge_model::worker::Worker;
use jiff::ZonedDateTime;
use jiff::civil::Date;

use crate::{Engine, Snapshot};

const MOST_ZONES: usize = 8;

/// Where one zone's day and month begin and end.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Calendar {
    pub today: Range<Timestamp>,
    pub month: Range<Timestamp>,
}

impl Calendar {
    pub fn at(now: &ZonedDateTime) -> Self {
        let start_of =
            |day: Date| day.to_zoned_datetime(now.time_zone().clone()).map_or(now.timestamp(), |at| at.timestamp());
        let end_of = |day: Date| start_of(day.tomorrow().unwrap_or(day));
        let today = now.date();
        Self {
            today: start_of(today)..end_of(today),
            month: start_of(today.first_of_month())..end_of(today.last_of_month()),
        }
    }

    pub fn month_so_far(&self) -> Range<Timestamp> {
        self.month.start..self.today.end
    }
}

/// Sums for the zones of those who are looking, so that many tabs cost as little as one.
#[derive(Debug, Default)]
pub struct OtherZones {
    days: Latest<(Calendar, Revision), Arc<Today>>,
    /// Each is as fresh as the server's own, in its key.
    outlooks: Latest<(Calendar, Outlook), Outlook>,
}

#[derive(Debug)]
struct Latest<K, V>(Mutex<VecDeque<(K, V)>>);

impl<K, V> Default for Latest<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: PartialEq, V: Clone> Latest<K, V> {
    fn get(&self, key: &K) -> Option<V> {
        let all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.iter().find(|(known, _)| known == key).map(|(_, value)| value.clone())
    }

    fn keep(&self, key: K, value: V) -> V {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.push_front((key, value.clone()));
        all.truncate(MOST_ZONES);
        value
    }
}

impl Engine {
    pub(crate) fn zone_name(&self) -> String {
        zone_name(&self.zone())
    }

    pub(crate) fn now(&self) -> ZonedDateTime {
        Timestamp::now().to_zoned_datetime(self.zone())
    }

    /// `None` while the ledger cannot be read.
    pub(crate) async fn today(&self, snapshot: &Snapshot) -> Option<Arc<Today>> {
        let calendar = Calendar::at(&self.now());
        if !snapshot.today_freshness.has_data() {
            return None;
        }
        if snapshot.today.period == calendar.today {
            return Some(snapshot.today.clone());
        }
        let key = (calendar, snapshot.revisions.get(Topic::Costs));
        if let Some(known) = self.other_zones.days.get(&key) {
            return Some(known);
        }
        let today = self.accounts(snapshot).reporter.day(key.0.today.clone()).await.ok()?;
        Some(self.other_zones.days.keep(key, Arc::new(today)))
    }

    /// The workers, each with what it has spent on the asker's day.
    pub(crate) async fn workers_today(&self, snapshot: &Snapshot) -> Vec<Worker> {
        let today = self.today(snapshot).await;
        let midnight = Calendar::at(&self.now()).today.start;
        let spent = |worker: &Worker| {
            let Some(run) = snapshot.runs.all.iter().find(|run| Some(&run.charter.id) == worker.run.as_ref()) else {
                let today = today.as_ref()?;
                let conversation = worker.conversation.as_ref()?;
                let mut totals = today.by_conversation.get(conversation).map(|spend| spend.totals).unwrap_or_default();
                // The ledger knows workers by name, which the panes of one session share.
                if snapshot.workers.iter().all(|other| other.id == worker.id || other.name != worker.name) {
                    totals += today.outside(conversation, &worker.name);
                }
                return Some(totals);
            };
            // A run's journal has its whole spend, and no days.
            let whole = worker.today?;
            if run.started_at >= midnight {
                return Some(whole);
            }
            let key = (run.charter.workspace_folder.clone(), run.charter.worker.clone());
            Some(today.as_ref()?.by_worker.get(&key).copied().unwrap_or_default())
        };
        snapshot.workers.iter().map(|worker| Worker { today: spent(worker), ..worker.clone() }).collect()
    }

    /// The budgets are everyone's, and the outlook is for the asker's month.
    pub(crate) async fn limits(&self, snapshot: &Snapshot) -> Limits {
        let limits = snapshot.limits();
        let now = self.now();
        let calendar = Calendar::at(&now);
        let Some(of_the_server) = limits.outlook.filter(|_| calendar != Calendar::at(&ZonedDateTime::now())) else {
            return limits;
        };
        let key = (calendar, of_the_server);
        if let Some(known) = self.other_zones.outlooks.get(&key) {
            return Limits { outlook: Some(known), ..limits };
        }
        let outlook = self.accounts(snapshot).outlook(&now).await.ok();
        Limits { outlook: outlook.map(|outlook| self.other_zones.outlooks.keep(key, outlook)), ..limits }
    }
}
