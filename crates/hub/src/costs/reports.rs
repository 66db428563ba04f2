//! What every report starts from.

use forge_costs::Reporter;
use forge_model::Timestamp;
use forge_model::peer::{Client, Observed};
use forge_model::spend::Totals;
use forge_settings::Config;

/// The ledger, with one moment's prices and tasks.
pub struct Reports<'a> {
    pub(super) observed: &'a Observed,
    pub(super) config: &'a Config,
    pub(super) node: &'a Client,
    pub reporter: Reporter,
}

impl<'a> Reports<'a> {
    pub fn new(observed: &'a Observed, config: &'a Config, node: &'a Client) -> Self {
        Self { observed, config, node, reporter: Reporter::new(node.clone(), config.spending.prices.clone()) }
    }

    /// During the first import the sums would be too low, and would keep a page waiting.
    pub fn are_open(&self) -> bool {
        self.observed.today_freshness.has_data()
    }

    pub async fn spent_since(&self, start: Timestamp) -> Option<Totals> {
        let groups = self.are_open().then(|| self.reporter.since(start))?.await.ok()?;
        Some(groups.iter().map(|group| group.totals).sum())
    }
}
