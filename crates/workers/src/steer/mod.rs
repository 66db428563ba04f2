//! Types into a worker's pane, and believes only what its screen then shows: tmux exits 0 when keys go nowhere.

mod input_box;
mod pane;

use forge_agents::screen::{self, Keys};
use forge_model::action::{Key, Refusal};
use forge_model::refuse;
use forge_model::worker::{Agent, Prompt, PromptKind, Screen, tick_box};
use tokio::time::sleep;

pub use pane::{Addressee, Steering};

use input_box::PAUSE_BEFORE_ENTER;

/// What a worker is told when it is resumed.
pub const CARRY_ON: &str = "Continue where you left off.";

impl Steering<'_> {
    pub async fn kill_session(&self) -> Result<(), Refusal> {
        self.guarded(&[], &format!("kill-session -t {}", self.to.target())).await.map(drop)
    }

    /// `seen` is the prompt that the person had before them, if any. A key would answer any other unread.
    pub async fn key(&self, key: Key, seen: Option<&Prompt>) -> Result<(), Refusal> {
        let last_keys = self.watch_for_people().await?;
        if let Some(shown) = self.known_screen().await?.and_then(|screen| screen.prompt)
            && !seen.is_some_and(|seen| seen.is_same_as(&shown))
        {
            refuse!("{} has come to a prompt that you have not seen, so the key was not sent", self.to.name);
        }
        let name = match key {
            Key::Escape => "Escape",
            Key::Enter => "Enter",
            Key::Up => "Up",
            Key::Down => "Down",
            Key::Left => "Left",
            Key::Right => "Right",
            Key::Tab => "Tab",
            Key::ShiftTab => "BTab",
            Key::CtrlC => "C-c",
        };
        self.press_unless_overtaken(name, &last_keys).await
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
                match menu.options.iter().position(|option| option.starts_with("Keep trying")) {
                    Some(retry) => self.answer(&menu, retry).await,
                    None => self.leave_the_menu_and_carry_on(&menu).await,
                }
            }
            Screen { is_working: true, limit: Some(_), .. } => refuse!("{} is trying again by itself", self.to.name),
            Screen { is_working: true, .. } => Ok(()),
            _ => self.message(CARRY_ON).await,
        }
    }

    /// Its other options may cost money, so FORGE chooses none.
    async fn leave_the_menu_and_carry_on(&self, menu: &Prompt) -> Result<(), Refusal> {
        self.key(Key::Escape, Some(menu)).await?;
        if !self.comes_to(|screen| screen.input.is_some()).await? {
            refuse!("{} asks what to do about its limit; answer that", self.to.name);
        }
        self.message(CARRY_ON).await
    }

    /// `None` for a program whose screen FORGE cannot read.
    async fn known_screen(&self) -> Result<Option<Screen>, Refusal> {
        if self.keys().is_ok() { self.screen().await.map(Some) } else { Ok(None) }
    }

    pub async fn answer(&self, asked: &Prompt, option: usize) -> Result<(), Refusal> {
        self.select(asked, option).await?;
        self.submit(&Prompt { selected: Some(option), ..asked.clone() }).await
    }

    pub async fn reply(&self, asked: &Prompt, text: &str) -> Result<(), Refusal> {
        let name = &self.to.name;
        let Some(option) = asked.own_words() else { refuse!("{name}'s question takes only its own options") };
        // Still the same question, with something new in that option.
        let typed = |screen: &Screen, before: &Prompt| {
            let is_it = |shown: &Prompt| shown.text == asked.text_on_screen() && shown.selected == Some(option);
            screen.prompt.clone().filter(|shown| is_it(shown) && shown.options != before.options)
        };
        self.select(asked, option).await?;
        let mut before = asked.clone();
        if self.keys()?.1.menus_are_rows {
            // OpenCode opens its field first.
            self.key(Key::Enter, Some(asked)).await?;
            self.comes_to(|screen| typed(screen, asked).is_some()).await?;
            let Some(open) = typed(&self.screen().await?, asked) else {
                refuse!("{name} opened no field for an answer")
            };
            before = open;
        }
        self.paste(text).await?;
        self.comes_to(|screen| typed(screen, &before).is_some()).await?;
        sleep(PAUSE_BEFORE_ENTER).await;
        match typed(&self.screen().await?, &before) {
            Some(filled_in) => self.submit(&filled_in).await,
            None => refuse!("The answer did not appear in {name}'s question, so Enter was not pressed"),
        }
    }

    /// Moves one step at a time, until it sees the option selected in the same prompt.
    async fn select(&self, asked: &Prompt, option: usize) -> Result<(), Refusal> {
        let name = &self.to.name;
        let is_a_row = self.keys()?.1.menus_are_rows && asked.kind != PromptKind::Question;
        let [back, forth] = if is_a_row { ["Left", "Right"] } else { ["Up", "Down"] };
        let cursor = |screen: &Screen| {
            screen.prompt.as_ref().filter(|shown| shown.is_same_as(asked)).map(|shown| shown.selected)
        };
        for _ in 0..=asked.options.len() {
            let selected = match cursor(&self.screen().await?) {
                None => {
                    refuse!("{name} is no longer at that prompt, so no answer was sent; someone else may have answered")
                }
                Some(None) => refuse!("FORGE cannot tell which option {name} has selected, so no answer was sent"),
                Some(Some(selected)) if selected == option => return Ok(()),
                Some(Some(selected)) => selected,
            };
            self.press(if selected < option { forth } else { back }).await?;
            if !self.comes_to(|screen| cursor(screen) != Some(Some(selected))).await? {
                refuse!("The cursor in {name}'s prompt does not move, so no answer was sent");
            }
        }
        refuse!("The cursor in {name}'s prompt keeps moving, so no answer was sent")
    }

    async fn submit(&self, shown: &Prompt) -> Result<(), Refusal> {
        let last_keys = self.watch_for_people().await?;
        let is_as_left = |now: Prompt| now.is_same_as(shown) && now.selected == shown.selected;
        if !self.screen().await?.prompt.is_some_and(is_as_left) {
            refuse!("{}'s prompt has changed, so no answer was sent; someone else may have answered", self.to.name);
        }
        self.press_unless_overtaken("Enter", &last_keys).await?;
        // Among boxes to tick, Enter on a person's own words only moves the cursor on.
        let has_boxes = shown.options.iter().any(|option| tick_box(option).is_some());
        let has_stayed = |now: &Prompt| now.is_same_as(shown) && (!has_boxes || now.selected == shown.selected);
        let has_moved_on = self.comes_to(|screen| !screen.prompt.as_ref().is_some_and(has_stayed)).await;
        // An answer can be what ends an agent, as when it is told not to trust a folder.
        let has_ended = has_moved_on.is_err() && self.agent_ends_soon().await;
        if !has_ended && !has_moved_on? {
            refuse!("{} still shows the same prompt; look at it before you answer again", self.to.name);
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
}
