//! `forge init --cards` and `forge export`

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use forge_hub::actions;
use forge_model::action::Action;
use forge_model::format::counted;
use forge_model::live::Topic;
use forge_settings::Environment;
use forge_tasks::cards;

use crate::Folders;
use crate::output::{self, Format};

#[derive(Debug, clap::Args)]
pub struct Export {
    /// The file to write, or - for standard output
    #[arg(long, value_name = "FILE")]
    to_beads: PathBuf,
    #[command(flatten)]
    format: Format,
}

pub async fn init(folder: &Path, prefix: Option<String>, format: Format) -> anyhow::Result<()> {
    act(Action::InitCards { folder: text(folder)?, prefix }, &[], format).await
}

pub fn export(arguments: Export) -> anyhow::Result<()> {
    let environment = Environment::of_this_process()?;
    let folder =
        folder_with_cards(&environment).context("There are no cards here; `forge init --cards` starts some")?;
    let export = cards::export(&folder)?;
    for warning in &export.warnings {
        output::tell("warning", warning);
    }
    if arguments.to_beads == Path::new("-") {
        return Ok(io::stdout().lock().write_all(export.text.as_bytes())?);
    }
    cards::write_export(&export, &environment.resolve(&arguments.to_beads))?;
    arguments.format.done(vec![format!(
        "Exported {} to {}",
        counted(export.count, "card"),
        arguments.to_beads.display()
    )])
}

pub fn folder_with_cards(environment: &Environment) -> Option<PathBuf> {
    let store = forge_tasks::locate(&environment.current_folder)?;
    store.has_cards().then(|| store.root().into())
}

pub async fn act(action: Action, topics: &[Topic], format: Format) -> anyhow::Result<()> {
    let session = Folders::default().options()?.look(topics).await?;
    let report = actions::act(&session, action).await;
    session.close().await;
    format.conclude(report).map(drop)
}

pub fn text(path: &Path) -> anyhow::Result<String> {
    path.to_str().map(Into::into).with_context(|| format!("the path {} is not UTF-8", path.display()))
}
