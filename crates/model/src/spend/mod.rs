//! Tokens, money and the reports that add them up.

mod local;
mod query;
mod records;
mod spend_status;
pub mod usage;

use std::fmt;
use std::iter::Sum;
use std::ops::AddAssign;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use local::{runs_locally, served_by};
pub use query::{
    Bar, Breakdown, CostsQuestion, CostsView, FACETS, Limits, Period, Progress, Range, Receipt, parse_day,
};
pub use records::{Call, Closing, Finding, RateLimit, Record, Turn};
pub use spend_status::{
    Allowances, Budget, Outlook, RECENT, Scope, Severity, SpendStatus, SubscriptionUse, Thresholds, Window,
};

use crate::{BadValue, format};

/// US dollars, held as whole picodollars so that sums are exact. JSON has it as a number of dollars.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(from = "f64", into = "f64")]
pub struct Money(u128);

impl Money {
    const PER_DOLLAR: u128 = 1_000_000_000_000;
    const PER_CENT: u128 = Self::PER_DOLLAR / 100;

    pub const fn from_picodollars(picodollars: u128) -> Self {
        Self(picodollars)
    }

    /// This amount's share of `whole`, in whole percent.
    pub fn percent_of(self, whole: Self) -> u8 {
        (self.0 * 100 + whole.0 / 2).checked_div(whole.0).map_or(0, |percent| percent.min(100) as u8)
    }

    /// Rounded down, so that a level is never reached early. It can pass 100.
    pub fn whole_percent_of(self, whole: Self) -> u32 {
        (self.0 * 100).checked_div(whole.0).map_or(0, |percent| percent.try_into().unwrap_or(u32::MAX))
    }

    /// The difference, or else the shortfall.
    pub fn minus(self, other: Self) -> Result<Self, Self> {
        self.0.checked_sub(other.0).map(Self).ok_or(Self(self.0.abs_diff(other.0)))
    }
}

impl FromStr for Money {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let dollars =
            text.trim().trim_start_matches('$').parse::<f64>().ok().filter(|dollars| (0.0..=1e9).contains(dollars));
        dollars
            .map(Self::from)
            .ok_or_else(|| BadValue::new(text, "an amount of dollars", "a number such as 25 or 12.50"))
    }
}

impl From<f64> for Money {
    fn from(dollars: f64) -> Self {
        Self((dollars * Self::PER_DOLLAR as f64).round() as u128)
    }
}

impl From<Money> for f64 {
    fn from(money: Money) -> Self {
        money.0 as f64 / Money::PER_DOLLAR as f64
    }
}

impl AddAssign for Money {
    fn add_assign(&mut self, other: Self) {
        self.0 += other.0;
    }
}

macro_rules! summable {
    ($($name:ty),*) => {$(
        impl Sum for $name {
            fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
                let mut whole = Self::default();
                parts.for_each(|part| whole += part);
                whole
            }
        }
    )*};
}

summable!(Money, Tokens, Totals);

impl Money {
    pub fn midpoint(self, other: Self) -> Self {
        Self(self.0.midpoint(other.0))
    }

    fn rounded_cents(self) -> u64 {
        u64::try_from((self.0 + Self::PER_CENT / 2) / Self::PER_CENT).unwrap_or(u64::MAX)
    }

    /// Without the cents, if it is whole dollars.
    pub fn brief(self) -> String {
        match self.rounded_cents() {
            0 if self.0 > 0 => self.to_string(),
            cents if cents.is_multiple_of(100) => format!("${}", format::grouped(cents / 100)),
            _ => self.to_string(),
        }
    }
}

impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cents = self.rounded_cents();
        if cents == 0 && self.0 > 0 {
            return f.write_str("<$0.01");
        }
        write!(f, "${}.{:02}", format::grouped(cents / 100), cents % 100)
    }
}

/// Token counts. Input excludes the cache, and output includes reasoning.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
    pub cache_write_5m: u64,
    pub cache_write_1h: u64,
    pub cache_read: u64,
}

impl Tokens {
    pub fn cache_write(&self) -> u64 {
        self.cache_write_5m + self.cache_write_1h
    }

    /// Everything that was sent, which is what long-context prices go by.
    pub fn prompt(&self) -> u64 {
        self.input + self.cache_write() + self.cache_read
    }

    pub fn total(&self) -> u64 {
        self.prompt() + self.output
    }

    /// What this holds beyond `other`. One of them may not say how long its cache writes last.
    pub fn less(self, other: Self) -> Self {
        let written = self.cache_write().saturating_sub(other.cache_write());
        let cache_write_1h = self.cache_write_1h.saturating_sub(other.cache_write_1h).min(written);
        Self {
            input: self.input.saturating_sub(other.input),
            output: self.output.saturating_sub(other.output),
            cache_write_5m: written - cache_write_1h,
            cache_write_1h,
            cache_read: self.cache_read.saturating_sub(other.cache_read),
        }
    }

    /// For the key of a call that has no id.
    pub fn fingerprint(self) -> String {
        format!("{}.{}.{}.{}", self.input, self.output, self.cache_write(), self.cache_read)
    }
}

impl AddAssign for Tokens {
    fn add_assign(&mut self, other: Self) {
        self.input += other.input;
        self.output += other.output;
        self.cache_write_5m += other.cache_write_5m;
        self.cache_write_1h += other.cache_write_1h;
        self.cache_read += other.cache_read;
    }
}

/// What, beyond model and tokens, changes the price of a call.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Service {
    pub speed: Speed,
    pub us_only: bool,
}

/// Anthropic's fast mode, or OpenAI's service tier. `forge.db` holds these numbers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, strum::FromRepr)]
#[repr(u8)]
pub enum Speed {
    #[default]
    Standard = 0,
    Fast = 1,
    Flex = 2,
    Ultrafast = 3,
}

impl Speed {
    pub fn named(word: &str) -> Self {
        match word.trim().to_ascii_lowercase().as_str() {
            "fast" | "priority" => Self::Fast,
            "flex" => Self::Flex,
            "ultrafast" => Self::Ultrafast,
            _ => Self::Standard,
        }
    }
}

/// The sum of some calls to models.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Totals {
    pub calls: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_write_tokens: u64,
    pub cache_read_tokens: u64,
    /// The cost of the calls that have a price.
    pub cost_usd: Money,
    pub unpriced_calls: u64,
}

impl Totals {
    pub fn tokens(&self) -> u64 {
        self.input_tokens + self.output_tokens + self.cache_write_tokens + self.cache_read_tokens
    }

    /// The one numbered `index` of `count` even parts. They add up exactly, since the first ones take what is left over.
    pub fn part(&self, index: u64, count: u64) -> Self {
        let part = |whole: u64| whole / count + u64::from(index < whole % count);
        let picodollars = self.cost_usd.0;
        let left_over = u128::from(u128::from(index) < picodollars % u128::from(count));
        Self {
            calls: part(self.calls),
            input_tokens: part(self.input_tokens),
            output_tokens: part(self.output_tokens),
            cache_write_tokens: part(self.cache_write_tokens),
            cache_read_tokens: part(self.cache_read_tokens),
            cost_usd: Money(picodollars / u128::from(count) + left_over),
            unpriced_calls: part(self.unpriced_calls),
        }
    }

    /// Whether it has calls, and none has a price.
    pub fn is_unpriced(&self) -> bool {
        self.calls > 0 && self.unpriced_calls == self.calls
    }

    pub fn unpriced_note(&self) -> Option<String> {
        let calls = format::counted(self.unpriced_calls as usize, "call");
        (self.unpriced_calls > 0).then(|| format!("The cost leaves out {calls} to models with no known price."))
    }

    /// Says, of what agents' own totals hold beyond their logs, that it is not counted.
    pub fn unlogged_note(&self) -> Option<String> {
        let cost = if self.cost_usd > Money::default() { format!(" ({})", self.cost_usd) } else { String::new() };
        (self.tokens() > 0).then(|| {
            let tokens = format::grouped(self.tokens());
            format!("Not counted: Claude Code's own totals show {tokens} more tokens{cost}, for calls that its transcripts lack.")
        })
    }

    /// The cost in words that never pass an unpriced call off as free.
    pub fn cost_text(&self) -> String {
        match self.unpriced_calls {
            0 => self.cost_usd.to_string(),
            _ if self.is_unpriced() => "unpriced".into(),
            _ => format!("{}+", self.cost_usd),
        }
    }

    /// An agent that reports no usage has an unknown cost, not none.
    pub fn cost_or_unknown(&self) -> String {
        format::or_unknown((self.calls > 0).then(|| self.cost_text()))
    }
}

impl AddAssign for Totals {
    fn add_assign(&mut self, other: Self) {
        self.calls += other.calls;
        self.input_tokens += other.input_tokens;
        self.output_tokens += other.output_tokens;
        self.cache_write_tokens += other.cache_write_tokens;
        self.cache_read_tokens += other.cache_read_tokens;
        self.cost_usd += other.cost_usd;
        self.unpriced_calls += other.unpriced_calls;
    }
}

/// The spend under one key of a report.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CostRow {
    pub key: String,
    #[serde(flatten)]
    pub totals: Totals,
}

impl CostRow {
    /// The key of the row for spend that has no worker, bead or workspace.
    pub const UNATTRIBUTED: &str = "unattributed";

    /// The key of a task whose id alone could be another workspace's.
    pub fn task_key(workspace: &str, id: &str) -> String {
        format!("{workspace}:{id}")
    }
}

/// Rows that add up to the totals.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CostReport {
    pub totals: Totals,
    pub rows: Vec<CostRow>,
}

/// The spend under one key of each way of grouping. These fields are the public JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct KeyedRow {
    /// Its `keys`, with a comma between two.
    pub key: String,
    pub keys: Vec<String>,
    #[serde(flatten)]
    pub totals: Totals,
}

/// Like a [`CostReport`], by one key or two.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct CostTable {
    pub totals: Totals,
    pub rows: Vec<KeyedRow>,
}

impl From<CostTable> for CostReport {
    fn from(CostTable { totals, rows }: CostTable) -> Self {
        Self { totals, rows: rows.into_iter().map(|KeyedRow { key, totals, .. }| CostRow { key, totals }).collect() }
    }
}

/// What a report of spend has a row for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[derive(Serialize, Deserialize, strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum GroupBy {
    #[default]
    Day,
    Month,
    Model,
    Worker,
    Bead,
    Epic,
    Label,
    Workspace,
    Agent,
    Account,
    Host,
    Conversation,
}

impl GroupBy {
    pub fn goes_by_associations(self) -> bool {
        self == Self::Worker || self.needs_tasks()
    }

    /// A worktree that has gone is put down to the workspace of its conversation's beads.
    pub fn needs_tasks(self) -> bool {
        matches!(self, Self::Bead | Self::Epic | Self::Label | Self::Workspace)
    }

    pub fn is_a_time(self) -> bool {
        matches!(self, Self::Day | Self::Month)
    }
}

/// One way of grouping, or two at once.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Grouping {
    pub first: GroupBy,
    pub second: Option<GroupBy>,
}

impl Grouping {
    pub fn keys(self) -> impl Iterator<Item = GroupBy> {
        std::iter::once(self.first).chain(self.second)
    }
}

impl From<GroupBy> for Grouping {
    fn from(first: GroupBy) -> Self {
        Self { first, second: None }
    }
}

impl FromStr for Grouping {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let keys: Vec<GroupBy> = text.split(',').map(str::parse).collect::<Result<_, _>>()?;
        match keys[..] {
            [only] => Ok(only.into()),
            [first, second] if first != second => Ok(Self { first, second: Some(second) }),
            _ => Err(BadValue::new(text, "a way to group costs", "one key or two different ones, as workspace,month")),
        }
    }
}

impl fmt::Display for Grouping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.keys().map(<&str>::from).collect::<Vec<_>>().join(","))
    }
}

impl FromStr for GroupBy {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        crate::parse_word(text, "a way to group costs")
    }
}

/// What one conversation has used today.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ConversationSpend {
    pub totals: Totals,
    /// The model of its latest call that was not a subagent's.
    pub model: Option<String>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn money_rounds_to_cents_but_never_to_nothing() {
        let shown = [0.0, 0.001, 0.555, 1234.5].map(|dollars| Money::from(dollars).to_string());
        assert_eq!(shown, ["$0.00", "<$0.01", "$0.56", "$1,234.50"]);
    }

    #[test]
    fn even_parts_add_up_exactly() {
        let whole = Totals { calls: 7, output_tokens: 2, unpriced_calls: 1, cost_usd: 1.0.into(), ..Totals::default() };
        assert_eq!((0..3).map(|index| whole.part(index, 3)).sum::<Totals>(), whole);
        assert_eq!([0, 1, 2].map(|index| whole.part(index, 3).calls), [3, 2, 2]);
    }

    #[test]
    fn unpriced_calls_are_not_shown_as_free() {
        let totals = |unpriced_calls| Totals { calls: 2, unpriced_calls, cost_usd: 1.0.into(), ..Totals::default() };
        assert_eq!([0, 1, 2].map(|unpriced| totals(unpriced).cost_text()), ["$1.00", "$1.00+", "unpriced"]);
    }
}
