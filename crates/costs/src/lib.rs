//! Prices, the ledger of API calls, and reports.

mod attribution;
mod calendar;
mod calls;
pub mod history;
mod ledger;
pub mod prices;
mod report;
mod subscriptions;
pub mod terminal_app;
mod zones;

pub use attribution::{Attribution, cost_key, task_paid_for, task_with_cost_key};
pub use calendar::Calendar;
pub use calls::Calls;
pub use ledger::{Ledger, Root};
pub use prices::Prices;
pub use report::{CostQuery, Priced, Reporter, sum};
pub use subscriptions::Subscription;
pub use zones::{parse_zone, zone_name};
