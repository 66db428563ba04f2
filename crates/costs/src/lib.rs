//! Prices, the ledger of API calls, and reports.

mod ledger;
pub mod prices;
mod report;
mod subscriptions;
pub mod terminal_app;

pub use ledger::{Kind, Ledger, Root};
pub use prices::Prices;
pub use report::{Attribution, CostQuery, Priced, Reporter, Today, parse_zone, sum};
pub use subscriptions::Subscription;
