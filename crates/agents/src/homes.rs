//! Where each agent keeps its logs on this machine.

use std::path::{Path, PathBuf};

use forge_model::worker::Agent;

use crate::programs;

/// The agents' own folders, which need not exist. An agent can have several.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Homes(pub Vec<(Agent, PathBuf)>);

impl Homes {
    /// `path_in` gives the value of an environment variable.
    pub fn find(users_home: &Path, path_in: impl Fn(&str) -> Option<PathBuf>) -> Self {
        let mut homes = Vec::new();
        for (agent, program) in programs::all() {
            let Some(home) = program.home() else { continue };
            let usual = || home.usual.iter().map(|folder| users_home.join(folder)).collect();
            for mut folder in path_in(home.variable).map_or_else(usual, |only| vec![only]) {
                folder.extend(home.subfolder);
                homes.push((agent, folder));
            }
        }
        Self(homes)
    }

    /// The environment variables that move them.
    pub fn variables() -> impl Iterator<Item = &'static str> {
        programs::all().filter_map(|(_, program)| Some(program.home()?.variable))
    }

    /// The usual one first.
    pub fn of(&self, agent: Agent) -> impl Iterator<Item = &Path> {
        self.0.iter().filter(move |(owner, _)| *owner == agent).map(|(_, folder)| folder.as_path())
    }
}
