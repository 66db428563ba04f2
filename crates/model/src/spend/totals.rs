//! Sums of calls.

use std::ops::AddAssign;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Money;
use crate::format;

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
        let picodollars = self.cost_usd.picodollars();
        let left_over = u128::from(u128::from(index) < picodollars % u128::from(count));
        Self {
            calls: part(self.calls),
            input_tokens: part(self.input_tokens),
            output_tokens: part(self.output_tokens),
            cache_write_tokens: part(self.cache_write_tokens),
            cache_read_tokens: part(self.cache_read_tokens),
            cost_usd: Money::from_picodollars(picodollars / u128::from(count) + left_over),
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
