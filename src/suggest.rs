//! `forge suggest`

use forge_hub::listings;
use forge_hub::listings::SuggestionListing;
use forge_model::format::printable;
use forge_model::live::Topic;
use forge_model::suggest::Suggestion;

use crate::Folders;
use crate::output::Format;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    folders: Folders,
    /// List at most this many [default: one for each idle worker, and at least 10]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    format: Format,
}

pub async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let session = arguments.folders.options()?.look(&[Topic::Tasks, Topic::Workers, Topic::Costs]).await?;
    let listing = listings::suggestion_listing(&session, arguments.limit).await;
    Ok(arguments.format.print(&listing, &listing.warnings, paragraphs)?)
}

fn paragraphs(listing: &SuggestionListing) -> String {
    if listing.suggestions.is_empty() {
        return "No ready task is unassigned.".into();
    }
    let paragraph = |Suggestion { task, worker, reason, .. }: &Suggestion| {
        let heading = format!("{}  {}  {}", worker.as_deref().unwrap_or("(nobody)"), task.id, task.title);
        format!("{}\n    {}", printable(&heading), printable(reason))
    };
    listing.suggestions.iter().map(paragraph).collect::<Vec<_>>().join("\n")
}
