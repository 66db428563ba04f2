//! `forge audit`

use forge_hub::listings;
use forge_hub::listings::AuditListing;
use forge_model::action::AuditEntry;
use jiff::tz::TimeZone;

use crate::Folders;
use crate::output::Column::{Elastic, Text};
use crate::output::{self, Format};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// List at most this many
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    format: Format,
}

pub async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let session = Folders::default().options()?.look(&[]).await?;
    let listing = listings::audit_listing(&session, arguments.limit).await?;
    Ok(arguments.format.print(&listing, &listing.warnings, table)?)
}

fn table(listing: &AuditListing) -> String {
    if listing.actions.is_empty() {
        return "Nothing has been changed through FORGE.".into();
    }
    let zone = TimeZone::system();
    let row = |entry: &AuditEntry| {
        [
            zone.to_datetime(entry.at).strftime("%F %T").to_string(),
            entry.by.clone(),
            entry.via.to_string(),
            entry.outcome.to_string(),
            entry.title.clone(),
            entry.result.join(". "),
        ]
    };
    let columns = [Text("WHEN"), Text("BY"), Text("VIA"), Text("OUTCOME"), Elastic("ACTION"), Elastic("RESULT")];
    output::table(columns, listing.actions.iter().map(row))
}
