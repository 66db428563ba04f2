//! Keeps the ledger up to date, and today's spend with it.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use forge_costs::{Ledger, Reporter, Root, Today};
use forge_host::watch::{Folder, Wake};
use forge_model::Timestamp;
use forge_model::health::{Freshness, Source, Warning};
use forge_model::spend::Progress;
use forge_store::{Store, StoreError};
use jiff::ZonedDateTime;
use tokio::sync::watch;

use super::{Context, watch_warning};
use crate::costs::Calendar;
use crate::state::{Event, Spend};
use crate::{Config, Options};

const POLL: Duration = Duration::from_secs(30);
const RETRY: Duration = Duration::from_secs(2);
/// Forty agents write all the time. Their lines are taken in at most this often.
const PAUSE: Duration = Duration::from_millis(500);
const PROGRESS_PAUSE: Duration = Duration::from_millis(300);

pub struct Books {
    ledger: Ledger,
    store: Store,
    last_good: Option<(Timestamp, Arc<Today>)>,
}

impl Books {
    pub fn new(options: &Options, store: Store, progress: watch::Sender<Progress>) -> Self {
        Self { ledger: Ledger::new(store.clone(), options.environment.log_roots(), progress), store, last_good: None }
    }

    pub async fn update(&mut self, wake: Wake, config: &Config, adds_up_today: bool) -> Spend {
        let outcome = self.import(wake, config, adds_up_today).await;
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
            findings: self.ledger.findings(),
            freshness,
            warnings,
        }
    }

    async fn import(&mut self, wake: Wake, config: &Config, adds_up_today: bool) -> Result<Today, StoreError> {
        let reporter = Reporter::new(self.store.clone(), config.spending.prices.clone());
        reporter.prepare().await?;
        match wake {
            Wake::Changed(paths) => self.ledger.import(paths.into_iter().collect()).await?,
            Wake::Sweep => self.ledger.import_all().await?,
        }
        let today = Calendar::at(&ZonedDateTime::now()).today;
        if adds_up_today { reporter.day(today).await } else { Ok(Today::default()) }
    }
}

pub(super) async fn follow(
    context: Context,
    store: Store,
    mut configs: watch::Receiver<Arc<Config>>,
    nudge: super::Nudge,
) {
    let (told, progress) = watch::channel(Progress::default());
    let mut books = Books::new(&context.options, store, told);
    let mut subscription = context.watcher.subscribe(POLL);
    // Chat writes its own calls, which no log shows.
    let (mut last, mut wake, mut asks, mut from_chat) = (None, Wake::Sweep, nudge.listen(), 0);
    loop {
        let watching = subscription.follow(watched(books.ledger.roots())).await;
        let config = configs.borrow_and_update().clone();
        let mut spend = with_progress(books.update(wake, &config, true), &progress, &context).await;
        spend.findings += from_chat;
        spend.warnings.extend(watch_warning(Source::Costs, watching));
        let patience = if spend.freshness == Freshness::Live { until_midnight() } else { RETRY };
        context.send_new(&mut last, spend, Event::Spend).await;
        let woken = async {
            tokio::select! {
                wake = subscription.wake() => wake,
                Ok(()) = configs.changed() => Wake::Sweep,
                askers = asks.within(patience) => {
                    from_chat += askers.len();
                    if askers.is_empty() { Wake::Sweep } else { Wake::Changed(Default::default()) }
                }
            }
        };
        ((), wake) = tokio::join!(tokio::time::sleep(PAUSE), woken);
    }
}

/// An absent folder makes the watch a fast poll. Most belong to agents that are not in use, and can wait for a sweep.
fn watched(roots: Vec<Root>) -> Vec<Folder> {
    let (present, absent): (Vec<_>, Vec<_>) = roots.into_iter().partition(|root| root.folder.is_dir());
    let folder = |root: Root| if root.is_flat() { Folder::Flat(root.folder) } else { Folder::Tree(root.folder) };
    if present.is_empty() { absent } else { present }.into_iter().map(folder).collect()
}

/// Tells the pages how far an import has got, if it is long enough to be noticed.
async fn with_progress<T>(
    import: impl Future<Output = T>,
    progress: &watch::Receiver<Progress>,
    context: &Context,
) -> T {
    let (mut import, mut has_told) = (pin!(import), false);
    loop {
        if let Ok(outcome) = tokio::time::timeout(PROGRESS_PAUSE, &mut import).await {
            if has_told {
                context.send(Event::Progress(None)).await;
            }
            return outcome;
        }
        let reached = *progress.borrow();
        if reached.done < reached.total {
            has_told = true;
            context.send(Event::Progress(Some(reached))).await;
        }
    }
}

fn until_midnight() -> Duration {
    let now = ZonedDateTime::now();
    let midnight = now.tomorrow().and_then(|tomorrow| tomorrow.start_of_day());
    midnight.map_or(POLL, |midnight| now.duration_until(&midnight).unsigned_abs())
}
