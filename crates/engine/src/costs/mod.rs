//! Joins the ledger to the tasks and the settings.

mod attribution;
mod days;
mod effort;
mod listing;
mod page;
mod prices;
mod standing;

use forge_costs::Reporter;
use forge_model::Timestamp;
use forge_model::spend::Totals;
use forge_store::Store;

pub use days::{Calendar, OtherZones};
pub use listing::{BudgetListing, CostListing};
pub use prices::update_prices;

use crate::Snapshot;

/// The ledger, at one snapshot's prices and with its tasks.
pub struct Accounts<'a> {
    snapshot: &'a Snapshot,
    store: &'a Store,
    pub reporter: Reporter,
}

impl<'a> Accounts<'a> {
    pub fn new(snapshot: &'a Snapshot, store: &'a Store) -> Self {
        Self { snapshot, store, reporter: Reporter::new(store.clone(), snapshot.config.spending.prices.clone()) }
    }

    /// During the first import the sums would be too low, and would keep a page waiting.
    pub fn are_open(&self) -> bool {
        self.snapshot.today_freshness.has_data()
    }

    pub async fn spent_since(&self, start: Timestamp) -> Option<Totals> {
        let groups = self.are_open().then(|| self.reporter.since(start))?.await.ok()?;
        Some(groups.iter().map(|group| group.totals).sum())
    }
}
