//! `forge attention`

use forge_engine::{AttentionListing, Engine};
use forge_model::attention::Item;
use forge_model::live::Topic;

use crate::Folders;
use crate::output::{Format, printable};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    folders: Folders,
    #[command(flatten)]
    format: Format,
}

pub async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let engine = Engine::look(arguments.folders.options()?, &[Topic::Tasks, Topic::Workers]).await?;
    let listing = engine.attention_listing(None).await;
    Ok(arguments.format.print(&listing, &listing.warnings, paragraphs)?)
}

fn paragraphs(listing: &AttentionListing) -> String {
    if listing.items.is_empty() {
        return "Nobody needs you.".into();
    }
    let paragraph = |item: &Item| {
        let prompt = item.prompt.iter().flat_map(|prompt| {
            let options = (1..).zip(&prompt.options).map(|(number, option)| format!("{number}. {option}"));
            prompt.text.lines().map(String::from).chain(options)
        });
        printable(&item.title) + &prompt.map(|line| format!("\n    {}", printable(&line))).collect::<String>()
    };
    listing.items.iter().map(paragraph).collect::<Vec<_>>().join("\n")
}
