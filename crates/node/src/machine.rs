//! This machine's tmux server, folders and logs, as the environment names them.

use std::path::PathBuf;

use forge_conversations::Index;
use forge_costs::Root;
use forge_model::peer::Places;
use forge_runs::Journals;
use forge_secrets::Scanner;
use forge_settings::{Config, Environment};
use forge_tasks::Location;
use forge_workers::Tmux;
use forge_workers::hook::HookError;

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

/// Notes what an agent has told its hook.
pub fn record_hook(environment: &Environment, input: &[u8]) -> Result<(), HookError> {
    forge_workers::hook::record(&environment.forge_home.join(forge_workers::HOOKS_FOLDER), input)
}

/// How a shell runs this program. Others are called `forge` too, so it is the full path.
pub fn own_command(environment: &Environment) -> String {
    forge_workers::launch::quoted(&environment.own_path())
}

pub fn journals(environment: &Environment) -> Journals {
    Journals::at(environment.forge_home.join("runs"))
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
        log_folders: log_roots(environment, config).into_iter().map(|root| root.folder).collect(),
    }
}

/// What `forge.db` keeps this tmux server's associations and holdings under.
pub(crate) fn tmux_server_name(environment: &Environment) -> String {
    environment.tmux_socket().unwrap_or_default().display().to_string()
}
