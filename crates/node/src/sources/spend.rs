//! Keeps the ledger up to date, and today's spend with it.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use forge_costs::{Calendar, Ledger, Reporter, Root};
use forge_host::source;
use forge_host::watch::{Folder, Subscription, Wake};
use forge_model::Timestamp;
use forge_model::action::Refusal;
use forge_model::health::{Freshness, Source, Warning};
use forge_model::spend::Progress;
use forge_model::spend::usage::Today;
use forge_model::worker::Accounts;
use forge_settings::Loaded;
use jiff::ZonedDateTime;
use tokio::sync::watch;

use super::context::Context;
use crate::publisher::Publisher;
use crate::state::{Event, Spend};
use crate::{accounts, machine};

const POLL: Duration = Duration::from_secs(30);
const RETRY: Duration = Duration::from_secs(2);
/// Forty agents write all the time. Their lines are taken in at most this often.
const PAUSE: Duration = Duration::from_millis(500);
const PROGRESS_PAUSE: Duration = Duration::from_millis(300);

pub struct SpendSource {
    context: Context,
    ledger: Ledger,
    progress: watch::Receiver<Progress>,
    subscription: Subscription,
    settings: watch::Receiver<Loaded>,
    /// Those that the ledger reads.
    accounts: Arc<Accounts>,
    unread_account: Option<Warning>,
    /// What the next read is to look at.
    wake: Wake,
    /// Chat writes its own calls, which no log shows, and then asks for a read.
    early_reads: usize,
    last: Option<Spend>,
    last_good: Option<(Timestamp, Arc<Today>)>,
}

impl SpendSource {
    pub fn new(context: Context) -> Self {
        let (told, progress) = watch::channel(Progress::default());
        Self {
            ledger: Ledger::new(context.store.clone(), Vec::new(), told),
            progress,
            subscription: context.watcher.subscribe(POLL),
            settings: context.settings.subscribe(),
            accounts: Arc::default(),
            unread_account: None,
            wake: Wake::Sweep,
            early_reads: 0,
            last: None,
            last_good: None,
            context,
        }
    }

    /// Has the ledger read the accounts that the settings have now, and says whether those are new.
    fn follow_the_settings(&mut self) -> bool {
        let config = self.settings.borrow_and_update().config.clone();
        self.ledger.set_roots(machine::log_roots(&self.context.settings.environment, &config));
        std::mem::replace(&mut self.accounts, config.accounts.clone()) != config.accounts
    }

    async fn import(&mut self) -> Result<Today, Refusal> {
        let prices = self.settings.borrow().config.spending.prices.clone();
        // Before the import, which it makes quicker.
        self.context.store.set_price_steps(&prices.steps()).await?;
        match std::mem::replace(&mut self.wake, Wake::Changed(Default::default())) {
            // A command may not look at the workers, and would miss the account of one that is at work.
            _ if !self.context.is_a_server() => {
                let tmux = machine::tmux(&self.context.settings.environment);
                let (imported, in_use) = tokio::join!(self.ledger.import_all(), forge_workers::accounts_in_use(&tmux));
                imported?;
                self.unread_account = accounts::take_in(&self.context.settings, in_use).err();
                if self.follow_the_settings() {
                    self.ledger.import_all().await?;
                }
            }
            Wake::Changed(paths) => self.ledger.import(paths.into_iter().collect()).await?,
            Wake::Sweep => self.ledger.import_all().await?,
        }
        if self.context.scope.skips_todays_spend {
            return Ok(Today::default());
        }
        Reporter::new(self.context.store.clone(), prices).day(Calendar::at(&ZonedDateTime::now()).today).await
    }
}

impl source::Source for SpendSource {
    async fn read(&mut self, is_early: bool) {
        self.early_reads += usize::from(is_early);
        if self.follow_the_settings() {
            self.wake = Wake::Sweep;
        }
        let unwatched = self.context.watch(&mut self.subscription, watched(self.ledger.roots()), Source::Costs).await;
        let progress = self.progress.clone();
        let publisher = self.context.publisher.clone();
        let outcome = with_progress(self.import(), &progress, &publisher).await;
        let mut warnings = self.ledger.warnings();
        warnings.extend(unwatched);
        warnings.extend(self.unread_account.clone());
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
        let today = self.last_good.as_ref().map(|(_, today)| today.clone()).unwrap_or_default();
        let spend = Spend { today, findings: self.ledger.findings() + self.early_reads, freshness, warnings };
        publisher.publish_new(&mut self.last, spend, Event::Spend).await;
    }

    async fn changed(&mut self) {
        let is_well = self.last.as_ref().is_some_and(|spend| spend.freshness == Freshness::Live);
        self.wake = tokio::select! {
            wake = self.subscription.wake() => wake,
            Ok(()) = self.settings.changed() => Wake::Sweep,
            () = tokio::time::sleep(if is_well { until_midnight() } else { RETRY }) => Wake::Sweep,
        };
    }

    fn rest(&self) -> Duration {
        PAUSE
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
    publisher: &Publisher,
) -> T {
    let mut import = pin!(import);
    let mut has_told = false;
    loop {
        if let Ok(outcome) = tokio::time::timeout(PROGRESS_PAUSE, &mut import).await {
            if has_told {
                publisher.publish(Event::Progress(None)).await;
            }
            return outcome;
        }
        let reached = *progress.borrow();
        if reached.done < reached.total {
            has_told = true;
            publisher.publish(Event::Progress(Some(reached))).await;
        }
    }
}

fn until_midnight() -> Duration {
    let now = ZonedDateTime::now();
    let midnight = now.tomorrow().and_then(|tomorrow| tomorrow.start_of_day());
    midnight.map_or(POLL, |midnight| now.duration_until(&midnight).unsigned_abs())
}
