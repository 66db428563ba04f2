//! `forge logs`

use forge_hub::listings::FeedListing;
use forge_hub::{listings, parse_since};
use forge_model::Timestamp;
use forge_model::activity::{Entry, FeedQuery};
use forge_model::format::or_unknown;
use forge_model::live::Topic;
use jiff::tz::TimeZone;

use crate::Folders;
use crate::output::Column::{Elastic, Text};
use crate::output::{self, Format};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    folders: Folders,
    /// A worker's name or id
    #[arg(long)]
    worker: Option<String>,
    /// A bead's id
    #[arg(long)]
    bead: Option<String>,
    /// The lowest level to show: debug, info, warning or error [default: info]
    #[arg(long)]
    level: Option<String>,
    /// tool, worker, task, action or log
    #[arg(long)]
    kind: Option<String>,
    /// Words that must all be there
    #[arg(long)]
    search: Option<String>,
    /// Only entries since a day, a time, a length such as 2h, today, yesterday or week
    #[arg(long, value_name = "WHEN", value_parser = parse_since)]
    since: Option<Timestamp>,
    /// How many of the latest entries to show
    #[arg(long, value_name = "N", default_value_t = 200)]
    limit: usize,
    #[command(flatten)]
    format: Format,
}

pub async fn run(
    Arguments { folders, worker, bead, level, kind, search, since, limit, format }: Arguments,
) -> anyhow::Result<()> {
    let mut query = FeedQuery { since, ..FeedQuery::default() };
    for (name, value) in [("worker", worker), ("bead", bead), ("level", level), ("kind", kind), ("search", search)] {
        query.set(name, &value.unwrap_or_default())?;
    }
    let session = folders.options()?.look(&[Topic::Tasks, Topic::Workers, Topic::Activity]).await?;
    let listing = listings::feed_listing(&session, &query, limit).await?;
    session.close().await;
    Ok(format.print(&listing, &listing.warnings, table)?)
}

/// Oldest first, so that the latest is beside the prompt.
fn table(listing: &FeedListing) -> String {
    if listing.entries.is_empty() {
        return "No activity.".into();
    }
    let zone = TimeZone::system();
    let row = |entry: &Entry| {
        [
            zone.to_datetime(entry.at).strftime("%F %T").to_string(),
            entry.level.to_string(),
            or_unknown(entry.worker.as_ref()),
            or_unknown(entry.bead.as_ref()),
            entry.tool.clone().unwrap_or_else(|| entry.kind.to_string()),
            entry.text.clone(),
        ]
    };
    let columns = [Text("TIME"), Text("LEVEL"), Text("WORKER"), Text("BEAD"), Text("WHAT"), Elastic("")];
    output::table(columns, listing.entries.iter().rev().map(row))
}
