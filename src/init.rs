//! `forge init`

use std::path::{Path, PathBuf};

use anyhow::anyhow;
use forge_host::files::{describe, real_path};
use forge_model::settings::SettingsChange;
use forge_settings::{Config, Environment, page};

use crate::output::Format;
use crate::{Folders, cards, doctor};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Start cards in .ringmaster/, in place of writing settings
    #[arg(long)]
    cards: bool,
    /// What the ids of new cards start with [default: bd]
    #[arg(long, requires = "cards")]
    prefix: Option<String>,
    /// The project's folder [default: here]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    #[command(flatten)]
    format: Format,
}

pub async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let environment = Environment::of_this_process()?;
    let is_named = arguments.folder.is_some();
    let folder = environment.resolve(&arguments.folder.unwrap_or_default());
    folder
        .read_dir()
        .map_err(|cause| anyhow!("the folder {} cannot be read: {}", folder.display(), describe(&cause)))?;
    if arguments.cards {
        return cards::init(&folder, arguments.prefix, arguments.format).await;
    }
    let has_tasks = !forge_tasks::discover(std::slice::from_ref(&folder)).stores.is_empty();
    let workspaces: Vec<&Path> = (is_named || has_tasks).then_some(folder.as_path()).into_iter().collect();
    let file = environment.config_file();
    let was_written = forge_settings::write_first_config(&environment, &workspaces)
        .map_err(|cause| anyhow!("{} cannot be written: {}", file.display(), describe(&cause)))?;
    let mut done = vec![format!("{} {}.", if was_written { "Wrote" } else { "Kept your" }, file.display())];
    if is_named && !was_written && !is_listed(&Config::load(&environment)?, &folder) {
        // The file is the user's, so the folder goes where the Settings page would put it.
        page::change(&SettingsChange::add_workspace(folder.display().to_string()), &environment)?;
        done.push(format!("Added {} to the workspaces on the Settings page.", folder.display()));
    }
    let mut lines = doctor::lines(&doctor::checkup(Folders::default().options()?).await);
    lines.push(String::new());
    arguments.format.remark(&lines)?;
    done.push("Run `forge` to open the dashboard.".into());
    arguments.format.done(vec![done.join(" ")])
}

fn is_listed(config: &Config, folder: &Path) -> bool {
    config.workspaces.iter().chain(&config.added_workspaces).any(|one| real_path(&one.path) == real_path(folder))
}
