//! Reaches one pane, and no other, whatever has happened to tmux since it was seen.

use std::io::Write;
use std::time::Duration;

use forge_agents::screen;
use forge_model::action::Refusal;
use forge_model::refuse;
use forge_model::worker::{Agent, Pane, PaneId, Screen};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};

use super::Steering;
use crate::TmuxError;
use crate::processes::is_out_of_reach;

/// How long an agent gets to show that it has taken a key.
const PATIENCE: Duration = Duration::from_secs(5);
const GLANCE: Duration = Duration::from_millis(60);
const REFUSED: &str = "refused";

/// A pane, with all that must still be true of it for keys to be meant for it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Addressee {
    pub name: String,
    pane: PaneId,
    pane_process: Option<u32>,
    /// The agent and its process.
    pub(super) agent: Option<(Agent, u32)>,
}

impl Addressee {
    pub fn new(name: String, pane: &Pane) -> Self {
        let agent = pane.agent().map(|process| (process.agent, process.pid));
        Self { name, pane: pane.id, pane_process: pane.pids.first().copied(), agent }
    }

    pub fn target(&self) -> String {
        self.pane.target()
    }
}

impl Steering<'_> {
    pub(super) async fn screen(&self) -> Result<Screen, Refusal> {
        let (agent, _) = self.keys()?;
        Ok(screen::read(
            agent,
            &self.guarded(&[], &format!("capture-pane -p -e -t {}", self.to.target())).await?,
            self.signs,
        ))
    }

    pub(super) async fn comes_to(&self, is_so: impl Fn(&Screen) -> bool) -> Result<bool, Refusal> {
        let deadline = Instant::now() + PATIENCE;
        while Instant::now() < deadline {
            sleep(GLANCE).await;
            match self.screen().await {
                _ if !self.agent_runs() => refuse!("Keys were sent, and then {}'s agent ended", self.to.name),
                Err(cause) => refuse!("Keys were sent, but what came of them is not known. {cause}"),
                Ok(screen) if is_so(&screen) => return Ok(true),
                Ok(_) => {}
            }
        }
        Ok(false)
    }

    pub(super) fn agent_runs(&self) -> bool {
        self.to.agent.is_some_and(|(_, pid)| forge_host::process::exists(pid))
    }

    pub(super) async fn press(&self, key: &'static str) -> Result<(), Refusal> {
        self.typing(&format!("send-keys -t {} {key}", self.to.target())).await
    }

    /// Through a file and a buffer, so that the text is never part of a tmux command.
    pub(super) async fn paste(&self, text: &str) -> Result<(), Refusal> {
        let mut file = tempfile::NamedTempFile::new().map_err(Refusal::new)?;
        file.write_all(text.as_bytes()).map_err(Refusal::new)?;
        let buffer = format!("forge-{}", fastrand::u64(..));
        self.tmux
            .run(["load-buffer".as_ref(), "-b".as_ref(), buffer.as_ref(), file.path().as_os_str()])
            .await
            .map_err(Refusal::new)?;
        let pasted = self.typing(&format!("paste-buffer -p -d -b {buffer} -t {}", self.to.target())).await;
        if pasted.is_err() {
            // If tmux has gone, so has the buffer.
            let _ = self.tmux.run(["delete-buffer", "-b", &buffer]).await;
        }
        pasted
    }

    /// Copy mode would swallow the keys, and synchronised panes would all get them.
    async fn typing(&self, command: &str) -> Result<(), Refusal> {
        if self.to.agent.is_some() && !self.agent_runs() {
            refuse!("{}'s agent has ended, so nothing more was sent", self.to.name);
        }
        // Its last screen may still be showing, above a shell that would run the keys.
        if self.to.agent.is_some_and(|(_, pid)| is_out_of_reach(pid)) {
            refuse!("{}'s agent is suspended or in the background, so nothing more was sent", self.to.name);
        }
        let takes_keys_alone = [("pane_dead", 0), ("pane_input_off", 0), ("pane_synchronized", 0)];
        self.guarded(&takes_keys_alone, &format!("copy-mode -q -t {} ; {command}", self.to.target())).await.map(drop)
    }

    /// Runs a command only if the pane is still the same one, with nothing able to come between the check and the command.
    pub(super) async fn guarded(&self, also: &[(&str, u64)], command: &str) -> Result<String, Refusal> {
        let Addressee { name, pane, pane_process, .. } = self.to;
        let identity = [("pid", pane.server_pid.into()), ("start_time", pane.server_started)];
        let facts =
            identity.into_iter().chain(pane_process.map(|pid| ("pane_pid", pid.into()))).chain(also.iter().copied());
        let (actual, expected): (Vec<_>, Vec<_>) =
            facts.map(|(fact, value)| (format!("#{{{fact}}}"), value.to_string())).unzip();
        let condition = format!("#{{==:#{{pane_id}} {},{} {}}}", actual.join(" "), pane.target(), expected.join(" "));
        match self
            .tmux
            .run(["if-shell", "-F", "-t", &pane.target(), &condition, command, &format!("display -p {REFUSED}")])
            .await
        {
            Ok(printed) if printed.trim_end_matches('\n') != REFUSED => Ok(printed),
            Ok(_) if !also.is_empty() => {
                refuse!("{name}'s pane has changed, has its input off or is synchronised, so nothing more was sent")
            }
            Ok(_) | Err(TmuxError::Refused(_)) => refuse!("{name}'s pane is gone"),
            Err(cause) => refuse!("{name} cannot be reached: {cause}"),
        }
    }
}
