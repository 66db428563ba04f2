//! Joins the ledger to the tasks and the settings.

mod effort;
mod forecast;
mod other_zones;
mod period;
mod reports;
mod spend_status;

pub use other_zones::OtherZones;
pub use reports::Reports;
