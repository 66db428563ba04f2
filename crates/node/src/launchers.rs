//! The ways to start a worker on this machine: the agents that are installed, and custom launchers.

use std::path::PathBuf;

use forge_agents::launch::{self, agent_for};
use forge_model::action::{Refusal, Spawn};
use forge_model::format::list;
use forge_model::refuse;
use forge_model::worker::Agent;
use forge_settings::{Config, Environment, Launcher};

/// The installed agents, then the configured launchers, then the files in `FORGE_HOME/launchers/`.
pub fn launchers(environment: &Environment, config: &Config) -> Vec<Launcher> {
    let built_in = environment.installed_agents().into_iter().map(|(agent, program)| {
        let models = launch::of(agent).into_iter().flat_map(|launch| launch.models()).copied();
        Launcher { name: agent.to_string(), agent: Some(agent), program, models: models.map(Into::into).collect() }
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

/// Those that are installed, the usual one first.
pub fn agents_for_runs(environment: &Environment, config: &Config) -> Vec<Agent> {
    let mut agents: Vec<Agent> = environment.installed_agents().into_iter().map(|(agent, _)| agent).collect();
    agents.sort_by_key(|&agent| Some(agent) != config.running.agent);
    agents
}

/// The launcher that a person means, and the model that it is to run.
pub fn choose_launcher(
    environment: &Environment,
    config: &Config,
    spawn: &Spawn,
) -> Result<(Launcher, Option<String>), Refusal> {
    let all = launchers(environment, config);
    let usual = &config.launching.default_model;
    let wanted = spawn.launcher.clone().unwrap_or_else(|| agent_for(spawn.model.as_ref().unwrap_or(usual)).to_string());
    let agent = wanted.parse::<Agent>().ok();
    let found = all
        .iter()
        .find(|one| one.name == wanted)
        .or_else(|| all.iter().find(|one| agent.is_some() && one.agent == agent))
        .or_else(|| {
            all.iter().find(|one| {
                spawn.launcher.is_none() && spawn.model.as_ref().is_some_and(|model| one.models.contains(model))
            })
        });
    let is_free_choice = spawn.launcher.is_none() && spawn.model.is_none();
    let Some(launcher) = found.or(all.first().filter(|first| is_free_choice && first.agent.is_some())).cloned() else {
        let names: Vec<String> = all.into_iter().map(|one| one.name).collect();
        let others = if names.is_empty() {
            "`forge doctor` says where FORGE looked".into()
        } else {
            format!("use {}", list(&names, "or"))
        };
        refuse!("{wanted} is not an installed agent or a launcher; {others}");
    };
    // An agent that cannot run the usual model runs its own.
    let usual = Some(usual).filter(|usual| launcher.agent.is_none_or(|agent| agent == agent_for(usual)));
    let offered = launcher
        .models
        .first()
        .filter(|_| launcher.agent.is_none() && !usual.is_some_and(|usual| launcher.models.contains(usual)));
    let model = spawn.model.as_ref().or(offered).or(usual).cloned();
    Ok((launcher, model))
}
