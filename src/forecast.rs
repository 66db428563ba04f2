//! `forge forecast`

use forge_hub::listings::{self, ForecastListing};
use forge_model::forecast::parse_workers;
use forge_model::format::printable;
use forge_model::live::Topic;

use crate::output::Format;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// An epic, or a task
    id: String,
    /// How many work on it at once [default: as many as usual here, or as are on it now]
    #[arg(long, value_name = "N", value_parser = parse_workers)]
    workers: Option<usize>,
    /// Look in this workspace, and not in the current folder's
    #[arg(long, value_name = "NAME")]
    workspace: Option<String>,
    #[command(flatten)]
    format: Format,
}

pub async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let workspace = arguments.workspace.as_deref();
    let session = crate::look_here(workspace, &[Topic::Tasks, Topic::Workers, Topic::Costs]).await?;
    let listing = listings::forecast_listing(&session, &arguments.id, workspace, arguments.workers).await?;
    Ok(arguments.format.print(&listing, &listing.warnings, describe)?)
}

fn describe(ForecastListing { forecast, .. }: &ForecastListing) -> String {
    let mut figures = forecast.figures();
    figures.extend(forecast.bottleneck().map(|key| ("Bottleneck", key.seen_from(&forecast.workspace).to_string())));
    let mut lines = vec![format!("{}: {}", forecast.id, forecast.summary())];
    lines.extend(figures.iter().map(|(name, figure)| format!("  {name:<12}{figure}")));
    lines.extend(forecast.notes.iter().cloned());
    lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n")
}
