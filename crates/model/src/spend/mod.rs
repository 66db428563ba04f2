//! Tokens, money and the reports that add them up.

mod local;
mod money;
mod query;
mod records;
mod report;
mod spend_status;
mod tokens;
mod totals;
pub mod usage;

use std::iter::Sum;

pub use local::{runs_locally, served_by};
pub use money::Money;
pub use query::{
    Bar, Breakdown, CostsQuestion, CostsView, FACETS, Limits, Period, Progress, Range, Receipt, parse_day,
};
pub use records::{Call, Closing, Finding, RateLimit, Record, Turn};
pub use report::{CostReport, CostRow, CostTable, GroupBy, Grouping, KeyedRow};
pub use spend_status::{
    Allowances, Budget, Outlook, RECENT, Scope, Severity, SpendStatus, SubscriptionUse, Thresholds, Window,
};
pub use tokens::{Service, Speed, Tokens};
pub use totals::{ConversationSpend, Totals};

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
