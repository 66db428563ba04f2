//! Puts a node and a hub together in this process. A command is the same as a server, but reads only when it asks.

use std::path::PathBuf;
use std::sync::Arc;

use forge_host::source::Mode;
use forge_hub::Session;
use forge_model::action::Refusal;
use forge_model::live::Topic;
use forge_model::peer::Client;
use forge_node::{Node, Reach, Scope};
use forge_remote::{AllHosts, Showing};
use forge_settings::{Environment, EnvironmentError, Settings};
use forge_store::Store;
use forge_tasks::Location;

#[derive(Debug, Clone)]
pub struct Options {
    pub environment: Environment,
    /// The folders given on the command line.
    pub folders: Vec<PathBuf>,
    /// No other workspace is shown.
    pub only: Option<Location>,
    pub reach: Reach,
    pub is_demo: bool,
}

impl Options {
    pub fn new(environment: Environment, folders: Vec<PathBuf>) -> Self {
        Self { environment, folders, only: None, reach: Reach::default(), is_demo: false }
    }

    /// The owner's session with a server, which follows all sources from now on.
    pub fn follow(self) -> anyhow::Result<Session> {
        self.start(Mode::Server, false)
    }

    /// The owner's session, once the sources of `topics` have been read.
    pub async fn look(self, topics: &[Topic]) -> anyhow::Result<Session> {
        let session = self.prepare(topics)?;
        session.refresh(topics).await?;
        Ok(session)
    }

    /// For a command that will read `topics`, and has not yet.
    pub fn prepare(self, topics: &[Topic]) -> anyhow::Result<Session> {
        // Today's spend is for the workers' rows.
        self.start(Mode::Command, topics.contains(&Topic::Costs) && !topics.contains(&Topic::Workers))
    }

    fn start(self, mode: Mode, skips_todays_spend: bool) -> anyhow::Result<Session> {
        let store = Store::at(self.environment.database_file());
        let settings = Settings::load(self.environment, mode)?;
        let node = with_its_hosts(
            &settings,
            &store,
            Scope {
                folders: self.folders,
                has_a_page: mode == Mode::Server,
                only: self.only,
                reach: self.reach,
                skips_todays_spend,
            },
        )?;
        Ok(forge_hub::start(settings, store, node, self.is_demo))
    }
}

fn with_its_hosts(settings: &Settings, store: &Store, scope: Scope) -> Result<Client, EnvironmentError> {
    let showing = if scope.only.is_some() { Showing::OwnProjects } else { Showing::AllProjects };
    let node = Node::start(settings.clone(), store.clone(), scope)?;
    Ok(Arc::new(AllHosts::start(settings.clone(), store.clone(), Arc::new(node), showing)))
}

/// For a loop that starts runs, and must know who has which of its workspace's tasks.
pub fn node_for_a_loop(settings: &Settings, workspace: &Location) -> Result<Client, Refusal> {
    let scope = Scope { only: Some(workspace.clone()), skips_todays_spend: true, ..Scope::default() };
    with_its_hosts(settings, &Store::at(settings.environment.database_file()), scope).map_err(Refusal::new)
}
