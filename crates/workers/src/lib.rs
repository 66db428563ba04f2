//! Observes tmux panes, their screens and processes, and worker status files; and types into panes.

mod occupants;
mod processes;
mod screens;
mod status;
mod steer;
mod tmux;

use std::path::PathBuf;

use forge_agents::claude::ConfigFolder;
use forge_agents::screen::Sign;
use forge_model::Timestamp;
use forge_model::health::{Freshness, Source, Warning};
use forge_model::worker::{Fleet, Pane};

use occupants::Occupants;
use screens::Screens;
use status::StatusFolder;
pub use steer::{Addressee, Steering};
pub use tmux::{Tmux, TmuxError};

#[derive(Debug)]
pub struct Observer {
    tmux: Tmux,
    local: Local,
    screens: Screens,
    /// The latest panes that tmux gave, and when.
    last_good: Option<(Timestamp, Vec<Pane>)>,
}

/// The part that blocks on files.
#[derive(Debug, Default)]
struct Local {
    occupants: Occupants,
    status: StatusFolder,
}

impl Observer {
    pub fn new(tmux: Tmux, status_folder: PathBuf, claude: Vec<ConfigFolder>) -> Self {
        Self {
            tmux,
            local: Local { occupants: Occupants::new(claude), status: StatusFolder::new(status_folder) },
            screens: Screens::default(),
            last_good: None,
        }
    }

    /// One look at the fleet, for the price of at most two tmux processes.
    pub async fn observe(&mut self, signs: &[Sign]) -> Fleet {
        let listing = self.tmux.panes().await;
        let mut local = std::mem::take(&mut self.local);
        let (local, panes, (status_files, mut warnings)) = forge_host::blocking(move || {
            let panes = listing.map(|listed| local.occupants.identify(listed));
            let status = local.status.read(local.occupants.processes());
            (local, panes, status)
        })
        .await;
        self.local = local;
        let freshness = match panes {
            Ok(mut panes) => {
                self.screens.read(&self.tmux, &mut panes, signs).await;
                self.last_good = Some((Timestamp::now(), panes));
                Freshness::Live
            }
            Err(cause) => {
                warnings.insert(0, Warning::new(Source::Workers, format!("Workers in tmux cannot be seen: {cause}")));
                Freshness::after_failure(self.last_good.as_ref().map(|&(at, _)| at))
            }
        };
        let panes = self.last_good.as_ref().map(|(_, panes)| panes.clone()).unwrap_or_default();
        Fleet { panes, freshness, status_files, warnings }
    }
}
