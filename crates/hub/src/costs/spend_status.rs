//! Works out how spend stands against budgets, subscriptions and the providers' windows.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use forge_agents::programs;
use forge_costs::{Calendar, Priced, zone_name};
use forge_model::Timestamp;
use forge_model::action::Refusal;
use forge_model::ids::WorkspaceName;
use forge_model::metrics::{ENOUGH, Job, median, track_records};
use forge_model::specialties::advantages;
use forge_model::spend::usage::{Detail, Grain, Slice};
use forge_model::spend::{
    Budget, Money, Outlook, RECENT, Scope, Severity, SpendStatus, SubscriptionUse, Totals, Window,
};
use forge_model::task::TaskState;
use forge_model::worker::Account;
use jiff::{SignedDuration, ZonedDateTime};

use super::reports::Reports;

const DAY: SignedDuration = SignedDuration::from_hours(24);
/// The projection's basis, and the longest of the providers' windows.
const WEEK: SignedDuration = SignedDuration::from_hours(7 * 24);

fn total<'a>(groups: impl IntoIterator<Item = &'a Priced>) -> Totals {
    groups.into_iter().map(|group| group.totals).sum()
}

/// What the tasks that had work on them come to.
#[derive(Default)]
struct OfTasks {
    /// Of the unfinished tasks that are near or past theirs.
    budgets: Vec<Budget>,
    /// Those that were done.
    jobs: Vec<Job>,
    /// Those that were dropped, or have failed so far.
    setbacks: Vec<Job>,
}

impl Reports<'_> {
    /// Budgets are shared, so their days and months are those of the server's zone, which is `now`'s.
    pub async fn spend_status(&self, now: &ZonedDateTime) -> Result<SpendStatus, Refusal> {
        let instant = now.timestamp();
        let allowances = self.config.spending.allowances;
        let calendar = Calendar::at(now);
        let week = self.priced(instant - WEEK..calendar.today.end, Grain::Quarter).await?;
        let outlook = self.outlook_after(&week, now).await?;

        let today = total(week.iter().filter(|one| calendar.today.contains(&one.group.latest)));
        let zone = zone_name(now.time_zone());
        let budget = |scope, name: &str, began_at, spent, limit: Option<Money>| {
            Some(Budget::new(scope, name.into(), spent, limit?, allowances.thresholds).since(began_at, &zone))
        };
        let daily = budget(Scope::Day, "Today", calendar.today.start, today, allowances.daily);
        let monthly = budget(Scope::Month, "This month", calendar.month.start, outlook.month, allowances.monthly);

        let mut recent = HashMap::<_, Money>::new();
        for Priced { group, totals } in self.reporter.since(instant - RECENT).await? {
            if let Some(conversation) = group.owner.conversation {
                *recent.entry(conversation).or_default() += totals.cost_usd;
            }
        }
        self.with_tasks(SpendStatus {
            budgets: daily.into_iter().chain(monthly).collect(),
            subscriptions: self.subscriptions(now).await?,
            windows: self.windows(&week, instant).await?,
            outlook,
            recent,
            ..SpendStatus::default()
        })
        .await
    }

    /// Renews only the parts of `spend_status` that depend on the tasks.
    pub async fn with_tasks(&self, mut spend_status: SpendStatus) -> Result<SpendStatus, Refusal> {
        let OfTasks { budgets, mut jobs, setbacks } = self.of_tasks().await?;
        spend_status.budgets.retain(|budget| !matches!(budget.scope, Scope::Bead(_)));
        spend_status.budgets.extend(budgets);
        let records = [false, true].map(|of_models| track_records(&jobs, of_models));
        let medians = medians(&jobs);
        jobs.extend(setbacks);
        Ok(SpendStatus { medians, records, advantages: advantages(&jobs), ..spend_status })
    }

    async fn priced(&self, period: Range<Timestamp>, grain: Grain) -> Result<Vec<Priced>, Refusal> {
        self.reporter.priced(&Slice { period, grain, detail: Detail::None }).await
    }

    async fn of_tasks(&self) -> Result<OfTasks, Refusal> {
        let mut found = OfTasks::default();
        for (key, effort) in self.efforts(Vec::new()).await? {
            let task = self.observed.task(&key);
            match task {
                Some(task) if task.record().is_dropped() => found.setbacks.push(effort.job(task)),
                Some(task) if task.is_finished() => found.jobs.push(effort.job(task)),
                _ => {
                    let failed = task.filter(|task| task.state() == TaskState::Failed || effort.has_a_failed_attempt());
                    found.setbacks.extend(failed.map(|task| effort.job(task)));
                    found.budgets.extend(self.budget_of(key, &effort).filter(|budget| budget.level > Severity::Ok));
                }
            }
        }
        found.budgets.sort_by_cached_key(|budget| (Reverse(budget.spent_usd), budget.name.clone()));
        Ok(found)
    }

    /// For the month of `now`'s zone.
    pub async fn outlook(&self, now: &ZonedDateTime) -> Result<Outlook, Refusal> {
        let week = self.priced(now.timestamp() - WEEK..Calendar::at(now).today.end, Grain::Quarter).await?;
        self.outlook_after(&week, now).await
    }

    async fn outlook_after(&self, week: &[Priced], now: &ZonedDateTime) -> Result<Outlook, Refusal> {
        let calendar = Calendar::at(now);
        let now = now.timestamp();
        let history = self.node.usage_span().await?.map(|(first, _)| now.duration_since(first)).unwrap_or_default();
        let basis = history.min(WEEK);
        let rest = calendar.month.end.duration_since(now);
        let month = total(&self.priced(calendar.month_so_far(), Grain::Whole).await?);
        let in_basis = f64::from(total(week.iter().filter(|one| one.group.latest <= now)).cost_usd);
        Ok(Outlook {
            last_hour: total(&self.reporter.since(now - SignedDuration::from_hours(1)).await?),
            month,
            // In whole dollars: cents would be false precision, and would change with each second.
            month_end_usd: (basis >= DAY && !month.is_unpriced())
                .then(|| (f64::from(month.cost_usd) + in_basis * rest.div_duration_f64(basis)).ceil().into()),
            basis_days: basis.div_duration_f64(DAY).round() as u8,
        })
    }

    async fn subscriptions(&self, now: &ZonedDateTime) -> Result<Vec<SubscriptionUse>, Refusal> {
        let mut all = Vec::new();
        for plan in &self.config.spending.subscriptions {
            let Some(period) = plan.period(now) else { continue };
            let calls = self.priced(period.clone(), Grain::Whole).await?;
            let covered = calls.iter().filter(|one| plan.covers(self.reporter.prices.model_meant_by(&one.group.model)));
            let is_its_accounts = |one: &&Priced| {
                plan.account.as_ref().is_none_or(|name| self.account_of(one).is_some_and(|own| own.name == *name))
            };
            let totals = covered.filter(is_its_accounts).map(|one| one.totals).sum();
            all.push(plan.used(period, totals, now.timestamp()));
        }
        Ok(all)
    }

    fn account_of(&self, one: &Priced) -> Option<&Account> {
        self.observed.accounts.charged_for(one.group.agent?, one.group.home.as_deref())
    }

    async fn windows(&self, week: &[Priced], now: Timestamp) -> Result<Vec<Window>, Refusal> {
        let accounts = &self.observed.accounts;
        let logged = self.node.rate_limits().await?;
        let mut windows = Vec::new();
        for account in &accounts.0 {
            // Through a gateway an agent runs other makers' models, which its own maker's windows do not count.
            let Some(family) = programs::of(account.agent).metered_models() else { continue };
            let mut quarters = BTreeMap::<Timestamp, Totals>::new();
            let is_own = |one: &&Priced| one.group.model.contains(family) && self.account_of(one) == Some(account);
            for one in week.iter().filter(is_own).filter(|one| one.group.latest <= now) {
                let start = Timestamp::from_second(one.group.latest.as_second() / 900 * 900).unwrap_or_default();
                *quarters.entry(start).or_default() += one.totals;
            }
            let mut limits = logged.clone();
            limits.retain(|limit| accounts.charged_for(limit.agent, limit.home.as_deref()) == Some(account));
            let own = Window::all(account.agent, &limits, &Vec::from_iter(quarters), now);
            windows.extend(own.into_iter().map(|window| Window { account: accounts.label(account), ..window }));
        }
        Ok(windows)
    }
}

fn medians(jobs: &[Job]) -> HashMap<WorkspaceName, Money> {
    let mut costs = HashMap::<&WorkspaceName, Vec<Money>>::new();
    for job in jobs {
        costs.entry(&job.workspace).or_default().extend(job.cost);
    }
    let enough = |(name, costs): (&WorkspaceName, Vec<Money>)| {
        let found = median(costs.into_iter()).filter(|found| found.of >= ENOUGH && found.value > Money::default())?;
        Some((name.clone(), found.value))
    };
    costs.into_iter().filter_map(enough).collect()
}
