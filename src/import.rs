//! `forge import`

use std::path::PathBuf;

use forge_model::action::Action;
use forge_model::live::Topic;
use forge_settings::Environment;

use crate::cards::{act, folder_with_cards, text};
use crate::output::Format;

#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("from").required(true).args(["from_beads", "from_ringmaster", "from_forge_db"]))]
pub struct Arguments {
    /// A beads file, such as .beads/issues.jsonl or what `bd export` prints
    #[arg(long, value_name = "FILE")]
    from_beads: Option<PathBuf>,
    /// A Ringmaster database, such as ~/.ringmaster/ringmaster.db, which is only read
    #[arg(long, value_name = "FILE")]
    from_ringmaster: Option<PathBuf>,
    /// Which of its projects, by name or id [default: the only one, or the one in this folder]
    #[arg(long, value_name = "NAME", conflicts_with_all = ["from_beads", "from_forge_db"])]
    project: Option<String>,
    /// The FORGE terminal app's database, which is only read [default: costs.db in FORGE_HOME]
    #[arg(long, value_name = "FILE")]
    from_forge_db: Option<Option<PathBuf>>,
    #[command(flatten)]
    format: Format,
}

pub async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let environment = Environment::of_this_process()?;
    let folder = || text(&folder_with_cards(&environment).unwrap_or_else(|| environment.current_folder.clone()));
    if let Some(file) = arguments.from_beads {
        let action = Action::ImportBeads { folder: folder()?, file: text(&environment.resolve(&file))? };
        return act(action, &[], arguments.format).await;
    }
    if let Some(file) = arguments.from_ringmaster {
        let action = Action::ImportRingmaster {
            folder: folder()?,
            file: text(&environment.resolve(&file))?,
            project: arguments.project,
        };
        return act(action, &[], arguments.format).await;
    }
    let file = arguments.from_forge_db.flatten().unwrap_or_else(|| environment.forge_home.join("costs.db"));
    // The logs first, so that the calls which they still hold are known.
    act(Action::ImportCosts { file: text(&environment.resolve(&file))? }, &[Topic::Costs], arguments.format).await
}
