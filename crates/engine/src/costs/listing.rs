//! Costs and budgets for programs, as JSON and as CSV.

use forge_costs::{CostQuery, zone_name};
use forge_model::health::{Source, Warning};
use forge_model::live::Topic;
use forge_model::spend::{Budget, CostReport, CostRow, GroupBy, Outlook, SubscriptionUse, Totals, Window};
use forge_store::StoreError;
use jiff::ZonedDateTime;
use schemars::JsonSchema;
use serde::Serialize;

use crate::Engine;
use crate::listings::PATIENCE;

#[derive(Debug, Serialize, JsonSchema)]
pub struct CostListing {
    #[serde(flatten)]
    pub report: CostReport,
    /// What the agents' own totals hold beyond their logs. `None` if there is a filter.
    pub unlogged: Option<Totals>,
    /// That of the days.
    pub zone: String,
    pub prices_as_of: String,
    pub warnings: Vec<Warning>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct BudgetListing {
    pub budgets: Vec<Budget>,
    pub subscriptions: Vec<SubscriptionUse>,
    pub windows: Vec<Window>,
    pub outlook: Outlook,
    /// The server's, which all of these go by.
    pub zone: String,
    pub warnings: Vec<Warning>,
}

impl Engine {
    pub async fn cost_listing(&self, query: &CostQuery) -> Result<CostListing, StoreError> {
        if query.groupings().any(GroupBy::needs_tasks) {
            self.settled(Topic::Tasks, PATIENCE).await;
        }
        let (snapshot, warnings) = self.read(Topic::Costs, Source::Costs).await;
        let reporter = self.accounts(&snapshot).reporter;
        let report = reporter.report(query, &*snapshot).await?;
        let unlogged = reporter.unlogged(query).await?;
        let zone = zone_name(&query.zone);
        Ok(CostListing { report, unlogged, zone, prices_as_of: reporter.prices.as_of.clone(), warnings })
    }

    pub async fn budget_listing(&self) -> Result<BudgetListing, StoreError> {
        self.settled(Topic::Tasks, PATIENCE).await;
        let (snapshot, warnings) = self.read(Topic::Costs, Source::Costs).await;
        let now = ZonedDateTime::now();
        let standing = self.accounts(&snapshot).standing(&now).await?;
        let (budgets, subscriptions, windows) = (standing.budgets, standing.subscriptions, standing.windows);
        Ok(BudgetListing {
            budgets,
            subscriptions,
            windows,
            outlook: standing.outlook,
            zone: zone_name(now.time_zone()),
            warnings,
        })
    }
}

impl CostListing {
    /// One line for each row. There is none for the total, so that a column can be summed.
    pub fn csv(&self, by: GroupBy) -> std::io::Result<Vec<u8>> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        let counts = ["calls", "input_tokens", "output_tokens", "cache_write_tokens", "cache_read_tokens"];
        writer.write_record([&[by.into()][..], &counts, &["cost_usd", "unpriced_calls"]].concat())?;
        for CostRow { key, totals } in &self.report.rows {
            let Totals { calls, input_tokens, output_tokens, cache_write_tokens, cache_read_tokens, .. } = totals;
            let cost = (!totals.is_unpriced()).then(|| f64::from(totals.cost_usd).to_string());
            let counts = (calls, input_tokens, output_tokens, cache_write_tokens, cache_read_tokens);
            writer.serialize((as_text(key), counts, cost, totals.unpriced_calls))?;
        }
        writer.into_inner().map_err(csv::IntoInnerError::into_error)
    }
}

/// A spreadsheet runs a cell that starts like a formula, and a terminal obeys control characters.
fn as_text(cell: &str) -> String {
    let cell = cell.replace(char::is_control, " ");
    if cell.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{cell}") } else { cell }
}
