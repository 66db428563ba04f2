//! Observes tmux panes, the processes in them, and worker status files.

mod occupants;
mod processes;
mod status;
mod tmux;

use std::path::PathBuf;

use forge_agents::claude::ConfigFolder;
use forge_model::Timestamp;
use forge_model::health::{Freshness, Source, Warning};
use forge_model::worker::{Fleet, Pane};

use occupants::Occupants;
use status::StatusFolder;
pub use tmux::{Tmux, TmuxError};

#[derive(Debug)]
pub struct Observer {
    tmux: Tmux,
    local: Local,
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
            last_good: None,
        }
    }

    /// One look at the fleet, for the price of one tmux process.
    pub async fn observe(&mut self) -> Fleet {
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
            Ok(panes) => {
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
