//! A loop's own connection to the machine that its run's agent works on. It needs no server.

use std::sync::Arc;
use std::time::{Duration, Instant};

use forge_host::source::Mode;
use forge_model::action::Refusal;
use forge_model::ids::HostName;
use forge_model::peer::Client;
use forge_model::refuse;
use forge_remote::{Hosts, Remote};
use forge_settings::Settings;

use super::context::Runs;

/// A pod that is being replaced is missing for less than this.
const POD_PAUSE: Duration = Duration::from_secs(30);
/// A long copy goes on at the next try.
const COPY_TIMEOUT: Duration = Duration::from_secs(10);

pub struct RunHost {
    runs: Runs,
    name: HostName,
    connected: Option<Arc<Remote>>,
    /// When it last answered, or was last known to exist.
    seen_at: Instant,
}

impl RunHost {
    /// It connects on first use.
    pub fn new(runs: &Runs, name: &HostName) -> Self {
        Self { runs: runs.clone(), name: name.clone(), connected: None, seen_at: Instant::now() }
    }

    /// As they are now. It fails if they no longer have the host.
    pub fn settings(&self) -> Result<Settings, Refusal> {
        let settings = Settings::load(self.runs.environment.clone(), Mode::Command).map_err(Refusal::new)?;
        if !settings.config().hosts.iter().any(|setting| self.name.is_meant_by(setting.name.as_str())) {
            return Err(self.removed());
        }
        Ok(settings)
    }

    fn removed(&self) -> Refusal {
        let name = &self.name;
        Refusal::new(format_args!("The settings no longer have its host, {name}; add that and resume, or stop the run"))
    }

    /// `None` while it does not answer.
    pub async fn reach(&mut self) -> Result<Option<Client>, Refusal> {
        let remote = match &self.connected {
            Some(remote) => remote.clone(),
            None => {
                let remote = Hosts::only(&self.settings()?, &self.name).ok_or_else(|| self.removed())?;
                self.connected.insert(remote).clone()
            }
        };
        if remote.reach().await {
            self.seen_at = Instant::now();
            return Ok(Some(remote));
        }
        if self.seen_at.elapsed() > POD_PAUSE {
            if Hosts::has_lost(&self.settings()?, &remote).await {
                let name = &self.name;
                refuse!("Its pod, {name}, is gone; bring that back and resume, or stop the run and run its task again");
            }
            self.seen_at = Instant::now();
        }
        Ok(None)
    }

    pub async fn copy_ledger(&self) {
        if let Some(remote) = &self.connected {
            // A server, or the next `forge costs`, copies what this does not.
            let _ = tokio::time::timeout(COPY_TIMEOUT, remote.copy_ledger(&self.runs.store)).await;
        }
    }
}
