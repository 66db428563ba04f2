//! A subscription's period, and how much of it has been used.

use std::ops::Range;

use forge_model::Timestamp;
use forge_model::ids::AccountName;
use forge_model::spend::{Money, Severity, SubscriptionUse, Thresholds, Totals};
use jiff::civil::Date;
use jiff::{ToSpan, ZonedDateTime};

use crate::prices::listed_name;

/// A plan with a provider, as the settings describe it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Subscription {
    pub provider: String,
    pub plan: String,
    pub model: Option<String>,
    /// With none, it covers all.
    pub account: Option<AccountName>,
    pub quota_tokens: Option<u64>,
    pub price: Money,
    /// It renews on this day of each month, or on the month's last.
    pub renewal_day: i8,
    /// What its owner says has been used, and when they said so.
    pub stated_use: Option<(u64, Timestamp)>,
}

impl Subscription {
    pub fn period(&self, now: &ZonedDateTime) -> Option<Range<Timestamp>> {
        let renewal = |months: i32| {
            let month = now.date().first_of_month().checked_add(months.months()).ok()?;
            let day = Date::new(month.year(), month.month(), self.renewal_day.min(month.days_in_month())).ok()?;
            Some(day.to_zoned_datetime(now.time_zone().clone()).ok()?.timestamp())
        };
        let latest = if renewal(0)? <= now.timestamp() { 0 } else { -1 };
        Some(renewal(latest)?..renewal(latest + 1)?)
    }

    /// Its `model`, by the whole name or a family such as `sonnet`; or with none, all of its provider's.
    /// A local copy uses none of its maker's quota.
    pub fn covers(&self, model: &str) -> bool {
        if forge_model::spend::runs_locally(model) {
            return self.model.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(model));
        }
        let name = listed_name(model);
        if let Some(own) = self.model.as_ref().map(|own| own.to_ascii_lowercase()) {
            return name == listed_name(&own) || name.split('-').any(|word| word == own);
        }
        let provider = self.provider.to_ascii_lowercase();
        let makers: [(&str, &[&str]); 3] =
            [("claude", &["anthropic"]), ("gpt", &["openai", "codex"]), ("gemini", &["google"])];
        let makers = makers.into_iter().chain([("glm", &["z.ai", "zai", "zhipu"][..])]);
        let is_named =
            |family: &str, others: &[&str]| others.iter().chain([&family]).any(|word| provider.contains(word));
        name.starts_with(&provider)
            || makers.into_iter().any(|(family, others)| name.starts_with(family) && is_named(family, others))
    }

    pub fn used(&self, period: Range<Timestamp>, totals: Totals, now: Timestamp) -> SubscriptionUse {
        let stated = self.stated_use.filter(|(_, at)| period.contains(at)).map_or(0, |(tokens, _)| tokens);
        let used_tokens = totals.tokens().max(stated);
        let share = self.quota_tokens.map(|quota| used_tokens as f64 * 100.0 / quota as f64);
        let elapsed = now.duration_since(period.start);
        let whole = period.end.duration_since(period.start);
        let pace = share.filter(|_| elapsed.as_hours() >= 24).map(|share| share * whole.div_duration_f64(elapsed));
        let percent = share.map(|share| share as u32);
        let account = self.account.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
        SubscriptionUse {
            name: format!("{} {}{account}", self.provider, self.plan),
            began_at: period.start,
            resets_at: period.end,
            quota_tokens: self.quota_tokens,
            used_tokens,
            percent,
            pace_percent: pace.map(|pace| pace as u32),
            level: percent.map_or(Severity::Ok, |percent| Thresholds::OF_A_QUOTA.judge(percent)),
            price_usd: self.price,
            totals,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_period_runs_between_renewals_and_pace_is_the_share_by_its_end() {
        let provider = "Anthropic".into();
        let plan = "Max".into();
        let plan = Subscription {
            provider,
            plan,
            model: None,
            account: None,
            quota_tokens: Some(100),
            price: 0.0.into(),
            renewal_day: 31,
            stated_use: None,
        };
        let now: ZonedDateTime = "2027-02-14T00:00[UTC]".parse().unwrap();
        let period = plan.period(&now).unwrap();
        assert_eq!([period.start, period.end].map(|at| at.strftime("%F").to_string()), ["2027-01-31", "2027-02-28"]);
        let used = plan.used(period, Totals { input_tokens: 85, ..Totals::default() }, now.timestamp());
        assert_eq!((used.percent, used.pace_percent, used.level), (Some(85), Some(170), Severity::Warning));

        assert_eq!(["claude-opus-5-6", "glm-4.7"].map(|model| plan.covers(model)), [true, false]);
        assert!(!plan.covers("ollama/claude-opus-5-6"));
        let sonnet = Subscription { model: Some("Sonnet".into()), ..plan };
        assert_eq!(["claude-opus-5-6", "claude-sonnet-5-6"].map(|model| sonnet.covers(model)), [false, true]);
    }
}
