//! `forge attention`

use forge_hub::listings::AttentionListing;
use forge_hub::{actions, listings};
use forge_model::action::Action;
use forge_model::attention::Item;
use forge_model::format::{counted, printable};
use forge_model::live::Topic;

use crate::Folders;
use crate::output::Format;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    folders: Folders,
    /// Hide the item with this id, as --json gives it
    #[arg(long, value_name = "ID")]
    snooze: Option<String>,
    /// For how long; 0 brings it back
    #[arg(long, value_name = "N", default_value_t = 60, requires = "snooze")]
    minutes: u16,
    #[command(flatten)]
    format: Format,
}

pub async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let session = arguments.folders.options()?.look(&Topic::ALL).await?;
    if let Some(item) = arguments.snooze {
        let report = actions::act(&session, Action::Snooze { item: item.into(), minutes: arguments.minutes }).await;
        session.close().await;
        return arguments.format.conclude(report).map(drop);
    }
    let listing = listings::attention_listing(&session, None).await;
    session.close().await;
    Ok(arguments.format.print(&listing, &listing.warnings, paragraphs)?)
}

fn paragraphs(listing: &AttentionListing) -> String {
    let nobody = listing.items.is_empty().then(|| "Nobody needs you.".into());
    let snoozed = (!listing.snoozed.is_empty()).then(|| format!("{} snoozed.", counted(listing.snoozed.len(), "item")));
    let paragraph = |item: &Item| {
        let prompt = item.prompt.iter().flat_map(|prompt| {
            let options = (1..).zip(&prompt.options).map(|(number, option)| format!("{number}. {option}"));
            prompt.text.lines().map(String::from).chain(options)
        });
        let ask = item.ask.iter().flat_map(|ask| {
            let choices = ask.asked.choices().into_iter().map(|choice| format!("- {choice}"));
            ask.asked.question.lines().map(String::from).chain(choices).chain([format!("forge answer {} TEXT", ask.id)])
        });
        let words = item.last_words.iter().flat_map(|words| words.lines().map(String::from));
        printable(&item.title_with_task())
            + &prompt.chain(words).chain(ask).map(|line| format!("\n    {}", printable(&line))).collect::<String>()
    };
    listing.items.iter().map(paragraph).chain(nobody).chain(snoozed).collect::<Vec<_>>().join("\n")
}
