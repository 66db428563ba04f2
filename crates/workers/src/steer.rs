//! Types into a worker's pane, and believes only what its screen then shows: tmux exits 0 when keys go nowhere.

use std::io::Write;
use std::time::Duration;

use forge_agents::screen::{self, Keys, Sign};
use forge_model::action::{Key, Refusal};
use forge_model::refuse;
use forge_model::worker::{Agent, Input, Pane, PaneId, Prompt, PromptKind, Screen};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};

use crate::processes::is_out_of_reach;
use crate::{Tmux, TmuxError};

/// How long an agent gets to show that it has taken a key.
const PATIENCE: Duration = Duration::from_secs(5);
const GLANCE: Duration = Duration::from_millis(60);
/// Agents take an Enter that follows a paste closely for part of it.
const PAUSE_BEFORE_ENTER: Duration = Duration::from_millis(250);
/// What a worker is told when it is resumed.
pub const CARRY_ON: &str = "Continue where you left off.";
const REFUSED: &str = "refused";

/// A pane, with all that must still be true of it for keys to be meant for it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Addressee {
    pub name: String,
    pane: PaneId,
    pane_process: Option<u32>,
    /// The agent and its process.
    agent: Option<(Agent, u32)>,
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
    pub async fn kill(&self) -> Result<(), Refusal> {
        self.guarded(&[], &format!("kill-pane -t {}", self.to.target())).await.map(drop)
    }

    pub async fn kill_session(&self) -> Result<(), Refusal> {
        self.guarded(&[], &format!("kill-session -t {}", self.to.target())).await.map(drop)
    }

    /// `seen` is the prompt that the person had before them, if any. A key would answer any other unread.
    pub async fn key(&self, key: Key, seen: Option<&Prompt>) -> Result<(), Refusal> {
        if let Some(shown) = self.known_screen().await?.and_then(|screen| screen.prompt)
            && !seen.is_some_and(|seen| seen.is_same_as(&shown))
        {
            refuse!("{} has come to a prompt that you have not seen, so the key was not sent", self.to.name);
        }
        self.press(match key {
            Key::Escape => "Escape",
            Key::Enter => "Enter",
            Key::Up => "Up",
            Key::Down => "Down",
            Key::Left => "Left",
            Key::Right => "Right",
            Key::Tab => "Tab",
            Key::CtrlC => "C-c",
        })
        .await
    }

    /// Says whether there was work to interrupt.
    pub async fn interrupt_if_working(&self) -> Result<bool, Refusal> {
        match self.known_screen().await? {
            Some(Screen { is_working: true, .. }) => self.interrupt().await.map(|()| true),
            _ => Ok(false),
        }
    }

    /// Gets a worker going again after a pause or a usage limit.
    pub async fn carry_on(&self) -> Result<(), Refusal> {
        match self.screen().await? {
            Screen { prompt: Some(menu), .. } if menu.kind == PromptKind::Limit => {
                let Some(retry) = menu.options.iter().position(|option| option.starts_with("Keep trying")) else {
                    refuse!("{} asks what to do about its limit; answer that", self.to.name);
                };
                self.answer(&menu, retry).await
            }
            Screen { is_working: true, limit: Some(_), .. } => refuse!("{} is trying again by itself", self.to.name),
            Screen { is_working: true, .. } => Ok(()),
            _ => self.message(CARRY_ON).await,
        }
    }

    /// `None` for a program whose screen FORGE cannot read.
    async fn known_screen(&self) -> Result<Option<Screen>, Refusal> {
        if self.keys().is_ok() { self.screen().await.map(Some) } else { Ok(None) }
    }

    /// Moves to the option one step at a time, and presses Enter only on seeing it selected in the same prompt.
    pub async fn answer(&self, asked: &Prompt, option: usize) -> Result<(), Refusal> {
        let name = &self.to.name;
        let [back, forth] = if self.keys()?.1.menus_are_rows && asked.kind != PromptKind::Question {
            ["Left", "Right"]
        } else {
            ["Up", "Down"]
        };
        let cursor = |screen: &Screen| {
            screen.prompt.as_ref().filter(|shown| shown.is_same_as(asked)).map(|shown| shown.selected)
        };
        for _ in 0..=asked.options.len() {
            let selected = match cursor(&self.screen().await?) {
                None => {
                    refuse!("{name} is no longer at that prompt, so no answer was sent; someone else may have answered")
                }
                Some(None) => refuse!("FORGE cannot tell which option {name} has selected, so no answer was sent"),
                Some(Some(selected)) => selected,
            };
            self.press(if selected == option {
                "Enter"
            } else if selected < option {
                forth
            } else {
                back
            })
            .await?;
            let has_moved_on = self.comes_to(|screen| cursor(screen) != Some(Some(selected))).await;
            // An answer can be what ends an agent, as when it is told not to trust a folder.
            if selected == option && !self.agent_runs() {
                return Ok(());
            }
            if !has_moved_on? {
                refuse!("{name} still shows the same prompt; look at it before you answer again");
            }
            if selected == option {
                return Ok(());
            }
        }
        refuse!("The cursor in {name}'s prompt keeps moving, so no answer was sent")
    }

    pub async fn message(&self, text: &str) -> Result<(), Refusal> {
        let name = &self.to.name;
        match self.screen().await? {
            Screen { prompt: Some(_), .. } => refuse!("{name} is at a prompt; answer that first"),
            Screen { input: None, .. } => refuse!("FORGE cannot see {name}'s input box, so nothing was sent"),
            Screen { input: Some(Input::HasText), .. } => refuse!("{name} has half-typed text, so nothing was sent"),
            Screen { input: Some(Input::Empty), .. } => self.paste(text).await?,
        }
        let holds = |wanted| move |screen: &Screen| screen.input == Some(wanted);
        if !self.comes_to(holds(Input::HasText)).await? {
            refuse!("The message did not appear in {name}'s input box, so Enter was not pressed");
        }
        sleep(PAUSE_BEFORE_ENTER).await;
        // Enter would approve a prompt that has come up meanwhile.
        if !holds(Input::HasText)(&self.screen().await?) {
            refuse!("{name}'s screen changed after the message was typed, so Enter was not pressed");
        }
        self.press("Enter").await?;
        if !self.comes_to(|screen| !holds(Input::HasText)(screen)).await? {
            refuse!("The message is still in {name}'s input box");
        }
        Ok(())
    }

    pub async fn interrupt(&self) -> Result<(), Refusal> {
        let name = &self.to.name;
        if !self.screen().await?.is_working {
            refuse!("{name} is not working, so nothing was sent");
        }
        for _ in 0..self.keys()?.1.interrupt_presses {
            self.press("Escape").await?;
            sleep(PAUSE_BEFORE_ENTER).await;
        }
        if !self.comes_to(|screen| !screen.is_working).await? {
            refuse!("Escape was pressed, but {name} is still working");
        }
        Ok(())
    }

    fn keys(&self) -> Result<(Agent, Keys), Refusal> {
        let known = self.to.agent.and_then(|(agent, _)| Some((agent, screen::keys(agent)?)));
        known.ok_or_else(|| {
            Refusal::new(format_args!("FORGE cannot read {}'s screen, so it types nothing there", self.to.name))
        })
    }

    async fn screen(&self) -> Result<Screen, Refusal> {
        let (agent, _) = self.keys()?;
        Ok(screen::read(
            agent,
            &self.guarded(&[], &format!("capture-pane -p -e -t {}", self.to.target())).await?,
            self.signs,
        ))
    }

    async fn comes_to(&self, is_so: impl Fn(&Screen) -> bool) -> Result<bool, Refusal> {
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

    fn agent_runs(&self) -> bool {
        self.to.agent.is_some_and(|(_, pid)| forge_host::process::exists(pid))
    }

    async fn press(&self, key: &'static str) -> Result<(), Refusal> {
        self.typing(&format!("send-keys -t {} {key}", self.to.target())).await
    }

    /// Through a file and a buffer, so that the text is never part of a tmux command.
    async fn paste(&self, text: &str) -> Result<(), Refusal> {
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
    async fn guarded(&self, also: &[(&str, u64)], command: &str) -> Result<String, Refusal> {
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
