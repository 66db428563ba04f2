//! How spend stands against budgets, subscriptions and the providers' windows.

use std::collections::HashMap;
use std::sync::LazyLock;

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Money, RateLimit, Totals};
use crate::format::{compact, counted, grouped};
use crate::ids::{AccountName, ConversationId, TaskKey, WorkspaceName};
use crate::metrics::TrackRecord;
use crate::specialties::Advantage;
use crate::worker::Agent;

/// A runaway is judged on this much time.
pub const RECENT: SignedDuration = SignedDuration::from_mins(20);
const FIVE_HOURS: SignedDuration = SignedDuration::from_hours(5);

/// What the ledger says of spend now, for budgets and attention.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct SpendStatus {
    pub budgets: Vec<Budget>,
    pub subscriptions: Vec<SubscriptionUse>,
    pub windows: Vec<Window>,
    pub outlook: Outlook,
    /// What each conversation has spent in the last [`RECENT`].
    pub recent: HashMap<ConversationId, Money>,
    /// The median cost of a closed task, where enough have been closed.
    pub medians: HashMap<WorkspaceName, Money>,
    /// By worker's name, and by model.
    pub records: [HashMap<String, TrackRecord>; 2],
    pub advantages: Vec<Advantage>,
}

impl SpendStatus {
    /// For while the ledger has not been read.
    pub fn none() -> &'static Self {
        static NONE: LazyLock<SpendStatus> = LazyLock::new(SpendStatus::default);
        &NONE
    }
}

/// The limits in the settings.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Allowances {
    pub daily: Option<Money>,
    pub monthly: Option<Money>,
    pub per_bead: Option<Money>,
    pub thresholds: Thresholds,
    /// The least that is a runaway.
    pub runaway: Money,
}

impl Default for Allowances {
    fn default() -> Self {
        let thresholds = Thresholds { warning: 70, critical: 90 };
        Self { daily: None, monthly: None, per_bead: None, thresholds, runaway: 5.0.into() }
    }
}

/// In percent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Thresholds {
    pub warning: u32,
    pub critical: u32,
}

impl Thresholds {
    /// The terminal app's, for subscriptions.
    pub const OF_A_QUOTA: Self = Self { warning: 80, critical: 90 };

    pub fn judge(self, percent: u32) -> Severity {
        match percent {
            _ if percent >= self.critical => Severity::Critical,
            _ if percent >= self.warning => Severity::Warning,
            _ => Severity::Ok,
        }
    }
}

/// How near a budget or a quota is to its limit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Severity {
    Ok,
    Warning,
    Critical,
}

/// What a budget is for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    Day,
    Month,
    Bead(TaskKey),
}

/// These fields are the public JSON, as are those of the types below.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Budget {
    pub scope: Scope,
    /// As `Today (UTC)`, or a task's key in a report.
    pub name: String,
    /// The zone of a day or a month, and when that began.
    pub zone: Option<String>,
    #[schemars(with = "Option<crate::Time>")]
    pub began_at: Option<Timestamp>,
    pub spent_usd: Money,
    /// They are not in `spent_usd`.
    pub unpriced_calls: u64,
    pub limit_usd: Money,
    pub percent: u32,
    pub level: Severity,
}

impl Budget {
    pub fn new(scope: Scope, name: String, spent: Totals, limit_usd: Money, thresholds: Thresholds) -> Self {
        let Totals { cost_usd: spent_usd, unpriced_calls, .. } = spent;
        let percent = spent_usd.whole_percent_of(limit_usd);
        let level = thresholds.judge(percent);
        Self { scope, name, zone: None, began_at: None, spent_usd, unpriced_calls, limit_usd, percent, level }
    }

    /// For a day or a month. Its reader may be in another zone, so its name has its own.
    pub fn since(self, began_at: Timestamp, zone: &str) -> Self {
        Self { name: format!("{} ({zone})", self.name), zone: Some(zone.into()), began_at: Some(began_at), ..self }
    }

    pub fn detail(&self) -> String {
        let unpriced = match self.unpriced_calls {
            0 => String::new(),
            calls => format!(", and {}", counted(calls as usize, "unpriced call")),
        };
        format!("{} of {}{unpriced}", self.spent_usd, self.limit_usd)
    }
}

/// How much of a subscription its current period has used.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SubscriptionUse {
    pub name: String,
    #[schemars(with = "crate::Time")]
    pub began_at: Timestamp,
    #[schemars(with = "crate::Time")]
    pub resets_at: Timestamp,
    pub quota_tokens: Option<u64>,
    pub used_tokens: u64,
    pub percent: Option<u32>,
    /// The share of the quota that will be used by the reset, at the pace so far.
    pub pace_percent: Option<u32>,
    pub level: Severity,
    pub price_usd: Money,
    /// The period's calls, at API prices.
    pub totals: Totals,
}

impl SubscriptionUse {
    pub fn detail(&self) -> String {
        let quota = self.quota_tokens.map(|quota| format!(" of {}", compact(quota))).unwrap_or_default();
        let pace = self.pace_percent.map(|pace| format!(", on pace for {pace}%")).unwrap_or_default();
        let price = if self.price_usd > Money::default() { format!(", for {}", self.price_usd) } else { String::new() };
        format!(
            "{}{quota} tokens{pace}; worth {} at API prices{price}",
            compact(self.used_tokens),
            self.totals.cost_text()
        )
    }
}

/// A provider's rolling usage limit, such as one of five hours.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Window {
    pub agent: Agent,
    /// Where its agent has several.
    pub account: Option<AccountName>,
    pub minutes: u32,
    #[schemars(with = "crate::Time")]
    pub resets_at: Timestamp,
    /// The provider's own figure, and when it was logged. Without these the whole window is an estimate.
    pub used_percent: Option<f64>,
    #[schemars(with = "Option<crate::Time>")]
    pub as_of: Option<Timestamp>,
    pub totals: Totals,
}

impl Window {
    /// Those of one account, without its name. `quarters` are its totals by the start of each quarter of an hour, in order.
    pub fn all(agent: Agent, logged: &[RateLimit], quarters: &[(Timestamp, Totals)], now: Timestamp) -> Vec<Self> {
        let window = |minutes: u32, resets_at: Timestamp, logged: Option<&RateLimit>| {
            let start = resets_at - SignedDuration::from_mins(minutes.into());
            let inside = quarters.iter().filter(|(at, _)| *at + SignedDuration::from_mins(15) > start);
            let (used_percent, as_of) = logged.map(|limit| (limit.used_percent, limit.as_of)).unzip();
            let totals = inside.map(|&(_, totals)| totals).sum();
            Self { agent, account: None, minutes, resets_at, used_percent, as_of, totals }
        };
        let is_the_latest =
            |limit: &RateLimit| logged.iter().all(|other| other.minutes != limit.minutes || other.as_of <= limit.as_of);
        let current = logged.iter().filter(|limit| limit.resets_at > now && is_the_latest(limit));
        let mut windows: Vec<Self> = current.map(|limit| window(limit.minutes, limit.resets_at, Some(limit))).collect();
        // A window opens at the hour of the first call that falls in none.
        let end = quarters.iter().fold(None, |end: Option<Timestamp>, &(at, _)| {
            end.filter(|&end| at < end)
                .or(Timestamp::from_second(at.as_second() / 3_600 * 3_600).ok().map(|hour| hour + FIVE_HOURS))
        });
        if let Some(end) = end.filter(|&end| end > now && windows.iter().all(|known| known.minutes != 300)) {
            windows.push(window(300, end, None));
        }
        windows.sort_by_key(|window| window.minutes);
        windows.dedup_by_key(|window| window.minutes);
        windows
    }

    pub fn name(&self) -> String {
        let length = match self.minutes {
            minutes if minutes % 1_440 == 0 => format!("{}-day", minutes / 1_440),
            minutes if minutes % 60 == 0 => format!("{}-hour", minutes / 60),
            minutes => format!("{minutes}-minute"),
        };
        let account = self.account.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
        format!("{}'s {length} window{account}", self.agent.title())
    }

    pub fn percent(&self) -> Option<u32> {
        self.used_percent.map(|percent| percent as u32)
    }

    pub fn level(&self) -> Severity {
        Thresholds::OF_A_QUOTA.judge(self.percent().unwrap_or(0))
    }

    pub fn detail(&self) -> String {
        let source =
            if self.used_percent.is_some() { "the provider's own figure" } else { "an estimate from the calls' times" };
        format!("{} tokens, {}; {source}", compact(self.totals.tokens()), self.totals.cost_text())
    }
}

/// The rate of spend, and where it leads by the end of the month.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Outlook {
    pub last_hour: Totals,
    pub month: Totals,
    /// The month so far, and the rest of it at the mean rate of the last `basis_days`. It takes a day of history.
    pub month_end_usd: Option<Money>,
    pub basis_days: u8,
}

impl Outlook {
    /// The burn rate, the month in `zone` and its projection.
    pub fn sentences(&self, zone: &str) -> String {
        let hour = self.last_hour.cost_text();
        let month = self.month.cost_text();
        format!("Last hour: {hour}. This month ({zone}): {month}. {}", self.projection())
    }

    /// The projection with its method.
    pub fn projection(&self) -> String {
        if self.month.is_unpriced() {
            return "A projection takes prices.".into();
        }
        let Some(end) = self.month_end_usd else { return "A projection takes a day of history.".into() };
        let dollars = grouped(f64::from(end) as u64);
        let days = counted(self.basis_days.into(), "day");
        format!("About ${dollars} by the month's end, if the rest goes at the mean rate of the last {days}.")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_is_estimated_only_where_none_is_logged() {
        let at = |minutes: i64| Timestamp::from_second(minutes * 60).unwrap();
        let quarters = [45, 285, 315, 450].map(|minute| (at(minute), Totals { calls: 1, ..Totals::default() }));
        let seen = |logged: &[RateLimit], now| {
            let windows = Window::all(Agent::Codex, logged, &quarters, at(now));
            windows
                .iter()
                .map(|one| (one.resets_at.as_second() / 60, one.totals.calls, one.used_percent))
                .collect::<Vec<_>>()
        };
        assert_eq!(seen(&[], 460), [(600, 2, None)]);
        assert_eq!(seen(&[], 600), []);
        let logged = RateLimit {
            agent: Agent::Codex,
            home: None,
            minutes: 300,
            used_percent: 12.5,
            resets_at: at(590),
            as_of: at(450),
        };
        assert_eq!(seen(&[logged], 460), [(590, 3, Some(12.5))]);
    }
}
