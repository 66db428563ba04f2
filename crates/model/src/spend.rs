//! Tokens, money and the reports that add them up.

use std::fmt;
use std::ops::AddAssign;
use std::str::FromStr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::ids::ConversationId;
use crate::{BadValue, format};

/// US dollars, held as whole picodollars so that sums are exact. JSON has it as a number of dollars.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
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

impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cents = u64::try_from((self.0 + Self::PER_CENT / 2) / Self::PER_CENT).unwrap_or(u64::MAX);
        if cents == 0 && self.0 > 0 {
            return f.write_str("<$0.01");
        }
        write!(f, "${}.{:02}", format::grouped(cents / 100), cents % 100)
    }
}

/// Token counts. Input excludes the cache, and output includes reasoning.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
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
}

/// What, beyond model and tokens, changes the price of a call.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Service {
    pub fast: bool,
    pub us_only: bool,
}

/// One API call, as an agent's log recorded it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Call {
    /// The same for every record of this call, in whichever file it is found.
    pub key: String,
    pub at: Timestamp,
    pub model: String,
    pub tokens: Tokens,
    pub web_searches: u64,
    pub service: Service,
    pub conversation: Option<ConversationId>,
    pub folder: Option<String>,
    /// Made by a subagent or a side question.
    pub sidechain: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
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

    /// The cost in words that never pass an unpriced call off as free.
    pub fn cost_text(&self) -> String {
        match self.unpriced_calls {
            0 => self.cost_usd.to_string(),
            unpriced if unpriced == self.calls => "unpriced".into(),
            _ => format!("{}+", self.cost_usd),
        }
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

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CostRow {
    pub key: String,
    #[serde(flatten)]
    pub totals: Totals,
}

impl CostRow {
    /// The key of the row for spend that has no worker, bead or workspace.
    pub const UNATTRIBUTED: &str = "unattributed";
}

/// Rows that add up to the totals.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CostReport {
    pub totals: Totals,
    pub rows: Vec<CostRow>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum GroupBy {
    #[default]
    Day,
    Model,
    Worker,
    Bead,
    Epic,
    Workspace,
}

impl GroupBy {
    pub fn goes_by_links(self) -> bool {
        matches!(self, Self::Worker | Self::Bead | Self::Epic)
    }
}

impl FromStr for GroupBy {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        crate::parse_word(text, "a way to group costs")
    }
}

/// What one conversation has used today.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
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
    fn unpriced_calls_are_not_shown_as_free() {
        let totals = |unpriced_calls| Totals { calls: 2, unpriced_calls, cost_usd: 1.0.into(), ..Totals::default() };
        assert_eq!([0, 1, 2].map(|unpriced| totals(unpriced).cost_text()), ["$1.00", "$1.00+", "unpriced"]);
    }
}
