//! Where each agent keeps its logs on this machine.

use std::path::{Path, PathBuf};

use forge_model::worker::{AccountFolder, Agent};

use crate::programs;

/// The agents' own folders, which need not exist. An agent can have several.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Homes(pub Vec<(Agent, PathBuf)>);

impl Homes {
    /// Adds those of one account, unless it has them.
    pub fn add(&mut self, agent: Agent, account: &AccountFolder, users_home: &Path) {
        let Some(home) = programs::of(agent).home() else { return };
        let folders = match account {
            AccountFolder::Usual => home.usual.iter().map(|folder| users_home.join(folder)).collect(),
            AccountFolder::Given(folder) => vec![folder.clone()],
        };
        for mut folder in folders {
            folder.extend(home.subfolder);
            if self.of(agent).all(|known| known != folder) {
                self.0.push((agent, folder));
            }
        }
    }

    /// The environment variables that move them.
    pub fn variables() -> impl Iterator<Item = &'static str> {
        programs::all().filter_map(|(agent, _)| Self::variable_of(agent))
    }

    pub fn variable_of(agent: Agent) -> Option<&'static str> {
        Some(programs::of(agent).home()?.variable)
    }

    /// The folders in which running agents keep their state files.
    pub fn state_folders(&self) -> impl Iterator<Item = PathBuf> {
        self.0.iter().filter_map(|(agent, home)| Some(programs::of(*agent).state_file(home, 0)?.parent()?.into()))
    }

    /// The usual one first.
    pub fn of(&self, agent: Agent) -> impl Iterator<Item = &Path> {
        self.0.iter().filter(move |(owner, _)| *owner == agent).map(|(_, folder)| folder.as_path())
    }
}
