//! Exact amounts of dollars.

use std::fmt;
use std::ops::AddAssign;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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

    pub(super) const fn picodollars(self) -> u128 {
        self.0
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

impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cents = self.rounded_cents();
        if cents == 0 && self.0 > 0 {
            return f.write_str("<$0.01");
        }
        write!(f, "${}.{:02}", format::grouped(cents / 100), cents % 100)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn money_rounds_to_cents_but_never_to_nothing() {
        let shown = [0.0, 0.001, 0.555, 1234.5].map(|dollars| Money::from(dollars).to_string());
        assert_eq!(shown, ["$0.00", "<$0.01", "$0.56", "$1,234.50"]);
    }
}
