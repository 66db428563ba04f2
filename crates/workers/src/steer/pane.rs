//! Reaches one pane, and no other, whatever has happened to tmux since it was seen.

use std::io::Write;
use std::time::Duration;

use forge_agents::screen::{self, Sign};
use forge_model::action::Refusal;
use forge_model::worker::{Agent, Pane, PaneId, Screen};
use forge_model::{Timestamp, refuse};
use rustix::fs::{Mode, OFlags};
use rustix::termios::{LocalModes, tcgetattr};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};

use crate::processes::{Processes, is_out_of_reach, is_running};
use crate::tmux::{Tmux, TmuxError};

/// How long an agent gets to show that it has taken a key.
const KEY_TIMEOUT: Duration = Duration::from_secs(5);
const GLANCE: Duration = Duration::from_millis(60);
/// tmux tells the time of a key in whole seconds. By this long after, that second is over and the key's effect is drawn.
const SETTLING: Duration = Duration::from_millis(1_300);
const REFUSED: &str = "refused";

/// A tmux format, and what it must come to.
type Fact = (String, String);

fn fact(variable: &str, value: u64) -> Fact {
    (format!("#{{{variable}}}"), value.to_string())
}

/// When a key last came from each attached session that shows the pane.
pub(super) struct LastKeys {
    format: String,
    times: String,
}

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

/// The caller must hold the lock on typing.
pub struct Steering<'a> {
    pub tmux: &'a Tmux,
    pub signs: &'a [Sign],
    pub to: &'a Addressee,
}

impl Steering<'_> {
    /// tmux only hangs up on the pane. An agent that outlives that is killed; what it has detached is left alone.
    pub async fn kill(&self) -> Result<(), Refusal> {
        let root = self.to.pane_process;
        let agent = self.to.agent;
        let own = forge_host::blocking(move || {
            let (root, (agent, pid)) = root.zip(agent)?;
            let processes = Processes::scan(&[root]);
            processes.family(root).contains(&pid).then(|| processes.agent_itself(agent, pid))
        });
        let mut own = own.await.unwrap_or_default();
        self.guarded(&[], &format!("kill-pane -t {}", self.to.target())).await?;
        let deadline = Instant::now() + KEY_TIMEOUT;
        while !own.is_empty() && Instant::now() < deadline {
            sleep(GLANCE).await;
            own.retain(|&pid| is_running(pid));
        }
        match own.into_iter().try_for_each(forge_host::process::kill) {
            Ok(()) => Ok(()),
            Err(cause) => refuse!("{}'s pane is gone, but its agent could not be killed: {cause}", self.to.name),
        }
    }

    pub(super) async fn screen(&self) -> Result<Screen, Refusal> {
        let (agent, _) = self.keys()?;
        Ok(screen::read(
            agent,
            &self.guarded(&[], &format!("capture-pane -p -e -t {}", self.to.target())).await?,
            self.signs,
        ))
    }

    pub(super) async fn comes_to(&self, is_so: impl Fn(&Screen) -> bool) -> Result<bool, Refusal> {
        self.comes_to_within(KEY_TIMEOUT, is_so).await
    }

    pub(super) async fn comes_to_within(
        &self,
        time: Duration,
        is_so: impl Fn(&Screen) -> bool,
    ) -> Result<bool, Refusal> {
        let deadline = Instant::now() + time;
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

    /// Its pane can go a moment before it does.
    pub(super) async fn agent_ends_soon(&self) -> bool {
        let deadline = Instant::now() + KEY_TIMEOUT;
        // One that tmux has yet to reap still exists, but has no arguments.
        let arguments = || forge_host::descendants::arguments_of(self.to.agent?.1);
        let has_ended = || arguments().is_none_or(|words| words.is_empty());
        while !has_ended() && Instant::now() < deadline {
            sleep(GLANCE).await;
        }
        has_ended()
    }

    pub(super) async fn press(&self, key: &'static str) -> Result<(), Refusal> {
        self.typing(&[], &format!("send-keys -t {} {key}", self.to.target())).await
    }

    /// Notes when people last typed in the pane, and waits until its screen shows what they typed.
    pub(super) async fn watch_for_people(&self) -> Result<LastKeys, Refusal> {
        let target = self.to.target();
        // By its number alone, since `display` takes a `%` for the start of a time format.
        let is_active = format!("#{{==:#{{s/[^0-9]//:pane_id}},{}}}", self.to.pane.number);
        let is_shown = format!("#{{&&:#{{session_attached}},{is_active}}}");
        let format = format!("#{{S:#{{?{is_shown},#{{session_activity}}/,}}}}");
        let times = self.guarded(&[], &format!("display -p -t {target} '{format}'")).await?.trim().to_owned();
        let is_recent = |second: i64| Timestamp::now().as_second().abs_diff(second) <= SETTLING.as_secs();
        if times.split('/').filter_map(|second| second.parse().ok()).any(is_recent) {
            sleep(SETTLING).await;
        }
        Ok(LastKeys { format, times })
    }

    /// For a key that answers whatever is on the screen. A person who has typed since may have changed that.
    pub(super) async fn press_unless_overtaken(&self, key: &'static str, last: &LastKeys) -> Result<(), Refusal> {
        self.repeat_unless_overtaken(key, 1, last).await
    }

    pub(super) async fn repeat_unless_overtaken(
        &self,
        key: &'static str,
        times: usize,
        last: &LastKeys,
    ) -> Result<(), Refusal> {
        let command = format!("send-keys -N {times} -t {} {key}", self.to.target());
        let pressed = self.typing(&[(last.format.clone(), last.times.clone())], &command).await;
        if pressed.is_err() && self.watch_for_people().await.is_ok_and(|now| now.times != last.times) {
            refuse!("Someone is typing in {}'s pane, so {key} was not pressed", self.to.name);
        }
        pressed
    }

    /// Through a file and a buffer, so that the text is never part of a tmux command.
    pub(super) async fn paste(&self, text: &str) -> Result<(), Refusal> {
        // Text that no agent reads waits in the terminal, for the shell to run once the agent has ended.
        let terminal = self.guarded(&[], &format!("display -p -t {} '#{{pane_tty}}'", self.to.target())).await?;
        if collects_lines(terminal.trim()) {
            refuse!("{}'s agent is not reading its keyboard, so nothing was sent", self.to.name);
        }
        let mut file = tempfile::NamedTempFile::new().map_err(Refusal::new)?;
        file.write_all(text.as_bytes()).map_err(Refusal::new)?;
        let buffer = format!("forge-{}", fastrand::u64(..));
        self.tmux
            .run(["load-buffer".as_ref(), "-b".as_ref(), buffer.as_ref(), file.path().as_os_str()])
            .await
            .map_err(Refusal::new)?;
        let pasted = self.typing(&[], &format!("paste-buffer -p -d -b {buffer} -t {}", self.to.target())).await;
        if pasted.is_err() {
            // If tmux has gone, so has the buffer.
            let _ = self.tmux.run(["delete-buffer", "-b", &buffer]).await;
        }
        pasted
    }

    /// Copy mode would swallow the keys, and synchronised panes would all get them.
    async fn typing(&self, also: &[Fact], command: &str) -> Result<(), Refusal> {
        if self.to.agent.is_some() && !self.agent_runs() {
            refuse!("{}'s agent has ended, so nothing more was sent", self.to.name);
        }
        // Its last screen may still be showing, above a shell that would run the keys.
        if let Some((_, pid)) = self.to.agent
            && is_out_of_reach(pid).await
        {
            refuse!("{}'s agent is suspended or in the background, so nothing more was sent", self.to.name);
        }
        let takes_keys_alone = ["pane_dead", "pane_input_off", "pane_synchronized"].map(|switch| fact(switch, 0));
        let facts = [&takes_keys_alone[..], also].concat();
        self.guarded(&facts, &format!("copy-mode -q -t {} ; {command}", self.to.target())).await.map(drop)
    }

    /// Runs a command only if the pane is still the same one, with nothing able to come between the check and the command.
    pub(super) async fn guarded(&self, also: &[Fact], command: &str) -> Result<String, Refusal> {
        let Addressee { name, pane, pane_process, .. } = self.to;
        let server = [fact("pid", pane.server_pid.into()), fact("start_time", pane.server_started)];
        let identity = server.into_iter().chain(pane_process.map(|pid| fact("pane_pid", pid.into())));
        let (actual, expected): (Vec<_>, Vec<_>) = identity.chain(also.iter().cloned()).unzip();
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

/// An agent that shows an input box reads each key as it comes.
fn collects_lines(terminal: &str) -> bool {
    let opened =
        rustix::fs::open(terminal, OFlags::RDONLY | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty());
    opened.and_then(tcgetattr).is_ok_and(|modes| modes.local_modes.contains(LocalModes::ICANON))
}
