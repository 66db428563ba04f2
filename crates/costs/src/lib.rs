//! Prices, the ledger of API calls, and reports.

mod ledger;
mod prices;
mod report;

pub use ledger::Ledger;
pub use prices::Prices;
pub use report::{Attribution, CostQuery, Reporter, Today, parse_day, parse_zone};
