//! Keeps budgets, quotas and track records current. They take more sums than today's spend, and are done less often.

use std::sync::Arc;
use std::time::Duration;

use forge_host::source;
use forge_model::Timestamp;
use forge_model::live::Topic;
use forge_model::peer::{Client, Observed, Update};
use forge_model::spend::SpendStatus;
use forge_settings::{Config, Settings};
use jiff::ZonedDateTime;
use tokio::sync::watch;
use tokio::time::Instant;

use crate::costs::Reports;
use crate::snapshot::quarter;

const PAUSE: Duration = Duration::from_secs(2);
/// With a long ledger the pause is this many times the work, to keep that to a small share of a core.
const REST: u32 = 20;
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// Windows end and spend stops being recent, with nothing else changing.
const POLL: Duration = Duration::from_mins(1);

/// What the sums of the whole ledger go by.
#[derive(Clone, PartialEq)]
struct Basis {
    ledger_changes: usize,
    config: Arc<Config>,
    quarter: i64,
}

pub struct SpendStatusSource {
    node: Client,
    updates: watch::Receiver<Update>,
    settings: Settings,
    published: watch::Sender<Option<Arc<SpendStatus>>>,
    /// What the last read went by, with the count of the tasks' changes.
    used: Option<(Basis, u64)>,
    /// When the ledger was last summed with success.
    summed: Option<(Basis, Instant)>,
    took: Duration,
}

impl SpendStatusSource {
    pub fn new(node: Client, settings: Settings, published: watch::Sender<Option<Arc<SpendStatus>>>) -> Self {
        Self { updates: node.subscribe(), node, settings, published, used: None, summed: None, took: Duration::ZERO }
    }

    /// `None` until there is anything to sum.
    fn basis(&self, observed: &Observed) -> Option<(Basis, u64)> {
        let is_ready = observed.today_freshness.has_data() && observed.has_read(Topic::Tasks);
        let basis = Basis {
            ledger_changes: observed.ledger_changes,
            config: self.settings.config(),
            quarter: quarter(Timestamp::now()),
        };
        is_ready.then_some((basis, observed.task_changes))
    }
}

impl source::Source for SpendStatusSource {
    async fn read(&mut self, _: bool) {
        let observed = self.updates.borrow().observed.clone();
        self.used = self.basis(&observed);
        let Some((basis, _)) = self.used.clone() else {
            // Or it would be overdue, and `changed` would never wait.
            self.summed = None;
            return;
        };
        let started = Instant::now();
        let reports = Reports::new(&observed, &basis.config, &self.node);
        let last = self.published.borrow().clone();
        let are_sums_current = self.summed.as_ref().is_some_and(|(known, at)| *known == basis && at.elapsed() < POLL);
        let outcome = match &last {
            Some(last) if are_sums_current => reports.with_tasks(SpendStatus::clone(last)).await,
            _ => {
                let outcome = reports.spend_status(&ZonedDateTime::now()).await;
                self.summed = outcome.is_ok().then(|| (basis.clone(), started));
                outcome
            }
        };
        // The ledger's warning says so if the database cannot be used.
        if let Ok(spend_status) = outcome
            && last.as_deref() != Some(&spend_status)
        {
            self.published.send_replace(Some(Arc::new(spend_status)));
        }
        self.took = started.elapsed();
    }

    async fn changed(&mut self) {
        let due = self.summed.as_ref().map_or_else(Instant::now, |(_, at)| *at) + POLL;
        while Instant::now() < due && self.basis(&self.updates.borrow().observed) == self.used {
            // The settings and the quarter change with no update.
            let _ = tokio::time::timeout(PAUSE, self.updates.changed()).await;
        }
    }

    fn rest(&self) -> Duration {
        if self.used.is_some() { (self.took * REST).clamp(PAUSE, LONGEST_PAUSE) } else { Duration::ZERO }
    }
}
