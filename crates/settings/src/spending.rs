//! Budgets and prices from `config.yaml`, and the two files beside it: `prices.json` and `subscriptions.yaml`.

use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use forge_costs::prices::OwnPrice;
use forge_costs::{Prices, Subscription};
use forge_host::files::{self, MIB, Stamp};
use forge_model::health::{Source, Warning};
use forge_model::spend::{Allowances, Money, Thresholds, parse_day};
use forge_model::worker::Accounts;
use forge_model::{BadValue, Timestamp, lenient};
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::environment::Environment;
use crate::keys::{UnknownKey, unknown_keys};
use crate::values::{Parsed, Problem, Within, explain, limit, or};

/// The budgets, prices and subscriptions.
#[derive(Debug, Clone, PartialEq)]
pub struct Spending {
    pub allowances: Allowances,
    pub prices: Arc<Prices>,
    pub subscriptions: Vec<Subscription>,
    /// Neither file is worth refusing to start for.
    pub problems: Vec<Warning>,
}

#[derive(Default, Deserialize, JsonSchema)]
pub struct BudgetSection {
    pub daily_budget_usd: Option<Parsed<Money>>,
    pub monthly_budget_usd: Option<Parsed<Money>>,
    pub bead_budget_usd: Option<Parsed<Money>>,
    pub budget_warning_threshold: Option<Parsed<Within<1, 1_000>>>,
    pub budget_critical_threshold: Option<Parsed<Within<1, 1_000>>>,
    pub runaway_usd: Option<Parsed<Money>>,
}

impl Spending {
    /// The settings' own prices win over all others.
    pub(crate) fn new(
        section: BudgetSection,
        own_prices: impl IntoIterator<Item = (String, OwnPrice)>,
        listed: Prices,
    ) -> Result<Self, Problem> {
        let usual = Allowances::default();
        let allowances = Allowances {
            daily: limit(section.daily_budget_usd),
            monthly: limit(section.monthly_budget_usd),
            per_bead: limit(section.bead_budget_usd),
            thresholds: Thresholds {
                warning: or(section.budget_warning_threshold, usual.thresholds.warning),
                critical: or(section.budget_critical_threshold, usual.thresholds.critical),
            },
            runaway: limit(section.runaway_usd).unwrap_or(usual.runaway),
        };
        let prices = listed.with(own_prices).map_err(|message| Problem { message, line: None })?.into();
        Ok(Self { allowances, prices, subscriptions: Vec::new(), problems: Vec::new() })
    }
}

fn warning(path: &Path, outcome: &str, Problem { message, line }: Problem) -> Warning {
    Warning { line, ..Warning::new(Source::Costs, format!("{outcome}: {message}")).in_file(path) }
}

fn read(path: &Path, limit: u64) -> Result<Option<String>, Problem> {
    files::read_optional_text(path, limit).map_err(|error| Problem { message: files::describe(&error), line: None })
}

/// The built-in prices, with those that `forge prices update` has stored.
pub fn listed_prices(environment: &Environment) -> Result<Prices, Warning> {
    let path = environment.prices_file();
    let built_in = Prices::built_in().clone();
    let prices = read(&path, 8 * MIB).and_then(|text| match text {
        Some(text) => built_in.with_file(&text).map_err(|message| Problem { message, line: None }),
        None => Ok(built_in),
    });
    prices.map_err(|problem| warning(&path, "These prices are not used", problem))
}

#[derive(Default, Deserialize, JsonSchema)]
struct SubscriptionsFile {
    subscriptions: Option<Vec<SubscriptionEntry>>,
}

#[derive(Deserialize, JsonSchema)]
pub struct SubscriptionEntry {
    provider: String,
    plan: String,
    model: Option<String>,
    account: Option<String>,
    monthly_tokens: Option<Parsed<Count>>,
    current_usage: Option<Parsed<Count>>,
    monthly_cost: Option<Parsed<Money>>,
    active: Option<bool>,
    renewal_date: Option<Parsed<RenewalDay>>,
    subscription_type: Option<String>,
}

pub struct Count(u64);

impl FromStr for Count {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let count = text.replace(['_', ','], "").parse();
        count.map(Self).map_err(|_| BadValue::new(text, "a number of tokens", "a whole number"))
    }
}

pub struct RenewalDay(i8);

impl FromStr for RenewalDay {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let day = text.parse().ok().filter(|day| (1..=31).contains(day)).or_else(|| {
            Some(
                parse_day(text).ok().or_else(|| Some(TimeZone::UTC.to_datetime(lenient::instant(text)?).date()))?.day(),
            )
        });
        day.map(Self).ok_or_else(|| BadValue::new(text, "a renewal date", "a day from 1 to 31, or such as 2026-03-02"))
    }
}

pub fn subscriptions(environment: &Environment) -> Result<Vec<Subscription>, Warning> {
    let path = environment.subscriptions_file();
    let saved_at = Stamp::of(&path).and_then(|stamp| stamp.modified.try_into().ok());
    let found = read(&path, MIB).and_then(|text| parse_subscriptions(&text.unwrap_or_default(), saved_at));
    found.map_err(|problem| warning(&path, "Subscriptions are not shown", problem))
}

pub fn unknown_accounts(environment: &Environment, plans: &[Subscription], accounts: &Accounts) -> Vec<Warning> {
    let named = plans.iter().filter_map(|plan| plan.account.as_ref());
    let unknown = named.filter(|&name| accounts.0.iter().all(|account| account.name != *name));
    let problem = |name| Problem { message: format!("there is no account {name}"), line: None };
    unknown
        .map(|name| warning(&environment.subscriptions_file(), "A subscription counts no calls", problem(name)))
        .collect()
}

pub fn unknown_subscription_keys(environment: &Environment) -> Vec<UnknownKey> {
    let path = environment.subscriptions_file();
    let text = read(&path, MIB).ok().flatten().unwrap_or_default();
    unknown_keys::<SubscriptionsFile>(&text, &path, &[])
}

fn parse_subscriptions(text: &str, saved_at: Option<Timestamp>) -> Result<Vec<Subscription>, Problem> {
    let file: Option<SubscriptionsFile> = serde_saphyr::from_str(text).map_err(|error| explain(&error))?;
    let entries = file.and_then(|file| file.subscriptions).into_iter().flatten();
    Ok(entries.filter(|entry| entry.active != Some(false)).map(|entry| entry.into_subscription(saved_at)).collect())
}

impl SubscriptionEntry {
    pub fn into_subscription(self, saved_at: Option<Timestamp>) -> Subscription {
        /// The terminal app's.
        const USUAL_RENEWAL_DAY: i8 = 28;
        let kind = self.subscription_type.unwrap_or_default().to_ascii_lowercase().replace(['_', '-'], "");
        let has_quota = !["unlimited", "payperuse"].contains(&kind.as_str());
        Subscription {
            provider: self.provider,
            plan: self.plan,
            model: self.model,
            account: self.account.map(Into::into),
            quota_tokens: self.monthly_tokens.map(|count| count.0.0).filter(|&count| count > 0 && has_quota),
            price: self.monthly_cost.map(|dollars| dollars.0).unwrap_or_default(),
            renewal_day: self.renewal_date.map_or(USUAL_RENEWAL_DAY, |day| day.0.0),
            stated_use: self.current_usage.map(|count| count.0.0).zip(saved_at),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_terminal_apps_subscriptions_are_read() {
        let text = "subscriptions:\r
  - {provider: Anthropic, plan: Max, monthly_tokens: 5_000_000, monthly_cost: 200, renewal_date: 2026-03-02}\r
  - {provider: Z.ai, plan: 20, monthly_tokens: 9, subscription_type: Unlimited, renewal_date: \"15\"}\r
  - {provider: Cursor, plan: Pro, active: false}\r\n";
        let plans = parse_subscriptions(text, None).unwrap();
        let facts: Vec<_> = plans.iter().map(|plan| (plan.quota_tokens, plan.renewal_day, plan.price)).collect();
        assert_eq!(facts, [(Some(5_000_000), 2, 200.0.into()), (None, 15, 0.0.into())]);

        let problem = parse_subscriptions(&text.replace("\"15\"", "32"), None).unwrap_err();
        assert_eq!((problem.line, &problem.message[..26]), (Some(3), "\"32\" is not a renewal date"));
    }
}
