//! Prices, the ledger of API calls, and reports.

mod ledger;
pub mod prices;
mod report;
mod subscriptions;
pub mod terminal_app;
mod zones;

pub use ledger::{Kind, Ledger, Root};
pub use prices::Prices;
pub use report::{Attribution, CostQuery, Priced, Reporter, Today, sum};
pub use subscriptions::Subscription;
pub use zones::{parse_zone, zone_name};
