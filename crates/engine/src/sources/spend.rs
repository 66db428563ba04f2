//! Keeps the ledger up to date, and today's spend with it.

use std::sync::Arc;
use std::time::Duration;

use forge_costs::{Ledger, Reporter, Today};
use forge_host::watch::{Folder, Wake};
use forge_model::Timestamp;
use forge_model::health::{Freshness, Source, Warning};
use forge_store::{Store, StoreError};
use jiff::ZonedDateTime;

use super::{Context, watch_warning};
use crate::Options;
use crate::state::{Event, Spend};

const POLL: Duration = Duration::from_secs(30);
const RETRY: Duration = Duration::from_secs(2);
/// Forty agents write all the time. Their lines are taken in at most this often.
const PAUSE: Duration = Duration::from_millis(500);

struct Books {
    ledger: Ledger,
    reporter: Reporter,
    last_good: Option<(Timestamp, Arc<Today>)>,
}

impl Books {
    fn new(options: &Options, store: Store) -> Self {
        let ledger = Ledger::new(store.clone(), options.environment.transcript_folders());
        Self { ledger, reporter: Reporter::new(store), last_good: None }
    }

    async fn update(&mut self, wake: Wake) -> Spend {
        let outcome = self.import(wake).await;
        let mut warnings = self.ledger.warnings();
        let freshness = match outcome {
            Ok(today) => {
                self.last_good = Some((Timestamp::now(), Arc::new(today)));
                Freshness::Live
            }
            Err(cause) => {
                warnings.insert(0, Warning::new(Source::Costs, format!("Spend is not being recorded: {cause}")));
                Freshness::after_failure(self.last_good.as_ref().map(|&(at, _)| at))
            }
        };
        Spend {
            today: self.last_good.as_ref().map(|(_, today)| today.clone()).unwrap_or_default(),
            freshness,
            warnings,
        }
    }

    async fn import(&mut self, wake: Wake) -> Result<Today, StoreError> {
        match wake {
            Wake::Changed(paths) => self.ledger.import(paths.into_iter().collect()).await?,
            Wake::Sweep => self.ledger.import_all().await?,
        }
        let now = ZonedDateTime::now();
        self.reporter.day(now.date(), now.time_zone().clone()).await
    }
}

pub async fn read_once(options: &Options, store: Store) -> Event {
    Event::Spend(Books::new(options, store).update(Wake::Sweep).await)
}

pub(super) async fn follow(context: Context, store: Store) {
    let mut books = Books::new(&context.options, store);
    let mut subscription = context.watcher.subscribe(POLL);
    let (mut last, mut wake) = (None, Wake::Sweep);
    loop {
        // Only one of Claude Code's possible folders is in use, so the absent ones are not worth a fast poll.
        let (present, absent): (Vec<_>, Vec<_>) = books.ledger.roots().into_iter().partition(|root| root.is_dir());
        let roots = if present.is_empty() { absent } else { present };
        let watching = subscription.follow(roots.into_iter().map(Folder::Tree).collect()).await;
        let mut spend = books.update(wake).await;
        spend.warnings.extend(watch_warning(Source::Costs, watching));
        let patience = if spend.freshness == Freshness::Live { until_midnight() } else { RETRY };
        context.send_new(&mut last, spend, Event::Spend).await;
        let (_, woken) = tokio::join!(tokio::time::sleep(PAUSE), tokio::time::timeout(patience, subscription.wake()));
        wake = woken.unwrap_or(Wake::Sweep);
    }
}

fn until_midnight() -> Duration {
    let now = ZonedDateTime::now();
    let midnight = now.tomorrow().and_then(|tomorrow| tomorrow.start_of_day());
    midnight.map_or(POLL, |midnight| now.duration_until(&midnight).unsigned_abs())
}
