//! `forge budgets`

use forge_hub::listings;
use forge_hub::listings::BudgetListing;
use forge_model::live::Topic;
use forge_model::spend::{Budget, Severity, SubscriptionUse, Window};
use forge_model::{Timestamp, format};

use crate::output::Column::{Elastic, Number, Text};
use crate::output::{self, Format};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    format: Format,
}

pub async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let session = crate::costs::look(&[Topic::Tasks, Topic::Costs]).await?;
    let listing = listings::budget_listing(&session).await?;
    session.close().await;
    Ok(arguments.format.print(&listing, &listing.warnings, describe)?)
}

fn describe(listing: &BudgetListing) -> String {
    let row = |name: String, percent: Option<u32>, level: Severity, detail: String, resets_at: Option<Timestamp>| {
        let resets = resets_at.map(|at| format::relative(at, Timestamp::now())).unwrap_or_default();
        let level = percent.map(|_| level.to_string()).unwrap_or_default();
        [name, format::or_unknown(percent.map(|percent| format!("{percent}%"))), level, resets, detail]
    };
    let budget = |one: &Budget| row(one.name.clone(), Some(one.percent), one.level, one.detail(), None);
    let plan = |one: &SubscriptionUse| row(one.name.clone(), one.percent, one.level, one.detail(), Some(one.resets_at));
    let window = |one: &Window| row(one.name(), one.percent(), one.level(), one.detail(), Some(one.resets_at));
    let rows = listing.budgets.iter().map(budget).chain(listing.subscriptions.iter().map(plan));
    let rows: Vec<_> = rows.chain(listing.windows.iter().map(window)).collect();
    let spent = listing.outlook.sentences(&listing.zone);
    if rows.is_empty() {
        return format!("{spent}\nNo budget is set; add `cost_tracking` to config.yaml.");
    }
    format!("{}\n{spent}", output::table([Text(""), Number("USED"), Text("LEVEL"), Text("RESETS"), Elastic("")], rows))
}
