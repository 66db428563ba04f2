//! What every source is given.

use std::path::PathBuf;
use std::sync::Arc;

use forge_host::source::Mode;
use forge_host::watch::{Folder, Subscription, Watcher};
use forge_model::health::{Source, Warning};
use forge_settings::Settings;
use forge_store::Store;
use forge_tasks::Location;

use crate::neighbours::Reach;
use crate::publisher::Publisher;

/// What a node is to read.
#[derive(Debug, Clone, Default)]
pub struct Scope {
    /// The folders given on the command line.
    pub folders: Vec<PathBuf>,
    /// The workspaces that were added on the Settings page are read beside those folders.
    pub has_a_page: bool,
    /// No other workspace is shown.
    pub only: Option<Location>,
    /// Which others are read beside that one, for the dependencies between them.
    pub reach: Reach,
    /// For a command that reports costs, and so makes its own sums.
    pub skips_todays_spend: bool,
}

#[derive(Clone)]
pub struct Context {
    pub settings: Settings,
    pub scope: Arc<Scope>,
    pub store: Store,
    pub watcher: Watcher,
    pub publisher: Arc<Publisher>,
}

impl Context {
    pub fn is_a_server(&self) -> bool {
        self.settings.mode == Mode::Server
    }

    /// Has a server's `subscription` follow these folders, and gives a warning if it cannot.
    pub async fn watch(
        &self,
        subscription: &mut Subscription,
        folders: Vec<Folder>,
        source: Source,
    ) -> Option<Warning> {
        if !self.is_a_server() {
            return None;
        }
        subscription.follow(folders).await.err().map(|error| Warning::new(source, error.to_string()))
    }
}
