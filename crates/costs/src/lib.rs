//! Prices, the ledger of API calls, and reports.

mod attribution;
mod calendar;
mod calls;
mod checkouts;
pub mod history;
mod ledger;
pub mod prices;
mod report;
mod rows;
mod subscriptions;
pub mod terminal_app;
mod zones;

pub use attribution::{Attribution, cost_key, task_paid_for, task_with_cost_key};
pub use calendar::Calendar;
pub use calls::Calls;
pub use checkouts::Checkouts;
pub use ledger::{Ledger, Root};
pub use prices::Prices;
pub use report::Reporter;
pub use rows::{CostQuery, Priced, sum};
pub use subscriptions::Subscription;
pub use zones::{parse_zone, zone_name};
