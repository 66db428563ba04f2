//! The ways to start a worker on this machine: the agents that are installed, and custom launchers.

use std::path::PathBuf;

use forge_agents::command_line;
use forge_agents::launch::LAUNCHABLE;
use forge_model::worker::Agent;

use crate::{Config, Environment};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Launcher {
    pub name: String,
    /// `None` for a custom launcher.
    pub agent: Option<Agent>,
    pub program: PathBuf,
    /// What to offer. Any other can be typed.
    pub models: Vec<String>,
}

/// The installed agents, then the configured launchers, then the files in `FORGE_HOME/launchers/`.
pub fn launchers(environment: &Environment, config: &Config) -> Vec<Launcher> {
    let built_in = LAUNCHABLE.into_iter().filter_map(|agent| {
        let program = environment.variables.find(command_line::command(agent))?;
        let models = ["sonnet", "opus", "haiku"].into_iter().filter(|_| agent == Agent::ClaudeCode);
        Some(Launcher {
            name: agent.to_string(),
            agent: Some(agent),
            program,
            models: models.map(Into::into).collect(),
        })
    });
    let folder = environment.forge_home.join("launchers").read_dir().into_iter().flatten().flatten();
    let mut files: Vec<PathBuf> = folder.map(|entry| entry.path()).filter(|file| file.is_file()).collect();
    files.retain(|file| config.launching.launchers.iter().all(|known| known.program != *file));
    files.sort();
    let in_folder = files.into_iter().filter_map(|program| {
        let name = program.file_name()?.to_str().filter(|name| !name.starts_with('.') && !name.ends_with(".md"))?;
        Some(Launcher { name: name.into(), agent: None, models: Vec::new(), program })
    });
    let mut all: Vec<Launcher> = Vec::new();
    for mut launcher in built_in.chain(config.launching.launchers.iter().cloned()).chain(in_folder) {
        // The terminal app's settings name its scripts after the agents.
        while all.iter().any(|known| known.name == launcher.name) {
            launcher.name += "-script";
        }
        all.push(launcher);
    }
    all
}
