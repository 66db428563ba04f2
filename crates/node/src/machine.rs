//! This machine's tmux server, folders and logs, as the environment names them.

use std::path::PathBuf;

use forge_agents::status_line;
use forge_conversations::Index;
use forge_costs::Root;
use forge_host::files;
use forge_model::action::Refusal;
use forge_model::peer::Places;
use forge_model::spend::Finding;
use forge_runs::{Guests, Journals};
use forge_secrets::Scanner;
use forge_settings::{Config, Environment};
use forge_store::Store;
use forge_tasks::Location;
use forge_workers::{Tmux, hook};

/// The store that a tracker's command would use here.
pub fn store_here(environment: &Environment) -> Option<Location> {
    forge_tasks::locate(&environment.default_workspace())
}

pub fn tmux(environment: &Environment) -> Tmux {
    Tmux::new(environment.variables.clone(), environment.tmux_socket())
}

pub fn status_folder(environment: &Environment) -> PathBuf {
    environment.forge_home.join(forge_workers::STATUS_FOLDER)
}

/// Notes what an agent has told its hook or its status line.
pub async fn record_hook(environment: &Environment, input: &[u8]) -> Result<(), Refusal> {
    let folder = environment.forge_home.join(forge_workers::HOOKS_FOLDER);
    let Some(status) = status_line::read(input) else { return hook::record(&folder, input).map_err(Refusal::new) };
    let limits = hook::record_status(&folder, input, &status).map_err(Refusal::new)?;
    if !limits.is_empty() {
        let findings: Vec<Finding> = limits.into_iter().map(Finding::Limit).collect();
        Store::at(environment.database_file()).record(&findings, &[]).await?;
        files::replace(&limits_sign(environment), &[]).map_err(|error| Refusal::new(files::describe(&error)))?;
    }
    Ok(())
}

/// A file that is written anew whenever a hook has put an account's usage in the ledger.
pub(crate) fn limits_sign(environment: &Environment) -> PathBuf {
    environment.forge_home.join(forge_workers::HOOKS_FOLDER).join("limits")
}

/// How a shell runs this program. Others are called `forge` too, so it is the full path.
pub fn own_command(environment: &Environment) -> String {
    forge_workers::launch::quoted(&environment.own_path())
}

pub fn journals(environment: &Environment) -> Journals {
    Journals::at(environment.forge_home.join("runs"))
}

pub(crate) fn guests(environment: &Environment) -> Guests {
    Guests {
        forge_home: environment.real_forge_home(),
        variables: environment.variables.clone(),
        forge: environment.own_path().into(),
    }
}

pub fn log_roots(environment: &Environment, config: &Config) -> Vec<Root> {
    Root::all(&environment.homes_of(&config.accounts), &environment.forge_home)
}

/// It also knows the secrets among FORGE's own variables.
pub(crate) fn scanner(environment: &Environment) -> Scanner {
    Scanner::knowing(environment.variables.iter())
}

pub(crate) fn search_folder(environment: &Environment) -> PathBuf {
    environment.forge_home.join("search")
}

pub(crate) fn search_index(environment: &Environment) -> Index {
    Index::in_folder(search_folder(environment), scanner(environment))
}

pub(crate) fn places(environment: &Environment, config: &Config) -> Places {
    Places {
        home: environment.home.clone(),
        current_folder: environment.current_folder.clone(),
        tmux_socket: environment.tmux_socket(),
        status_folder: status_folder(environment),
        worktrees_folder: environment.real_forge_home().join("workers"),
        log_folders: log_roots(environment, config).into_iter().map(|root| root.folder).collect(),
    }
}

/// What `forge.db` keeps this tmux server's associations and holdings under.
pub fn tmux_server_name(environment: &Environment) -> String {
    environment.tmux_socket().unwrap_or_default().display().to_string()
}
