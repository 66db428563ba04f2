//! Sends a message through an agent's input box, and empties that box.

use std::time::Duration;

use forge_model::action::Refusal;
use forge_model::refuse;
use forge_model::worker::{Input, Screen};
use tokio::time::sleep;

use super::pane::Steering;

/// Agents take an Enter that follows a paste closely for part of it.
pub(super) const PAUSE_BEFORE_ENTER: Duration = Duration::from_millis(250);
/// Line ends and spaces that the screen does not show each take a key too, so clearing takes a few rounds.
const MOST_ROUNDS: usize = 12;
const ROUND: Duration = Duration::from_secs(1);
/// As a box's first character, each of these switches some agent to another mode, such as its shell.
const MODE_SIGNS: [char; 4] = ['!', '?', '#', '&'];
/// A last word that starts with one of these opens a list of completions, which takes the Enter.
const COMPLETION_SIGNS: [char; 4] = ['@', '$', '#', ':'];
/// An agent that ends on one of these has taken it.
const ENDINGS: [&str; 2] = ["/exit", "/quit"];

impl Steering<'_> {
    pub async fn message(&self, text: &str) -> Result<(), Refusal> {
        let name = &self.to.name;
        match self.screen().await? {
            Screen { prompt: Some(_), .. } => refuse!("{name} is at a prompt; answer that first"),
            Screen { input: None, .. } => refuse!("FORGE cannot see {name}'s input box, so nothing was sent"),
            Screen { input: Some(Input::HasText), .. } => refuse!(
                "{name} has half-typed text, so nothing was sent; its page and `forge worker clear` show the text, and clear it"
            ),
            Screen { input: Some(Input::Empty), .. } => self.paste(&as_plain_words(text)).await?,
        }
        let holds = |wanted| move |screen: &Screen| screen.input == Some(wanted);
        if !self.comes_to(holds(Input::HasText)).await? {
            refuse!("The message did not appear in {name}'s input box, so Enter was not pressed");
        }
        sleep(PAUSE_BEFORE_ENTER).await;
        let last_keys = self.watch_for_people().await?;
        // Enter would approve a prompt that has come up meanwhile.
        if !holds(Input::HasText)(&self.screen().await?) {
            refuse!("{name}'s screen changed after the message was typed, so Enter was not pressed");
        }
        self.press_unless_overtaken("Enter", &last_keys).await?;
        match self.comes_to(|screen| !holds(Input::HasText)(screen)).await {
            Ok(true) => Ok(()),
            Ok(false) => refuse!("The message is still in {name}'s input box"),
            Err(_) if ENDINGS.contains(&text.trim()) && self.agent_ends_soon().await => Ok(()),
            Err(cause) => Err(cause),
        }
    }

    /// One character at a time: Escape and Ctrl-C would also stop its work, and Ctrl-U can reach beyond what is showing.
    pub async fn clear(&self, seen: &str) -> Result<(), Refusal> {
        let name = &self.to.name;
        let last_keys = self.watch_for_people().await?;
        let mut screen = self.screen().await?;
        if screen.input.is_none() {
            refuse!("FORGE cannot see {name}'s input box, so nothing was cleared");
        }
        // A resized pane wraps the same text anew.
        if !letters(&screen.typed).eq(letters(seen)) {
            refuse!("{name}'s input box no longer holds the text that you saw, so nothing was cleared");
        }
        // The cursor can be anywhere in the text. Backspace goes first, and the other key gets its turn when that does nothing.
        let mut keys = ["BSpace", "DC"];
        for _ in 0..MOST_ROUNDS {
            let before = screen.typed;
            let count = before.chars().filter(|&c| c != '\n').count();
            self.repeat_unless_overtaken(keys[0], count, &last_keys).await?;
            if !self.comes_to_within(ROUND, |screen| screen.typed != before).await? {
                keys.reverse();
            }
            sleep(PAUSE_BEFORE_ENTER).await;
            screen = self.screen().await?;
            match screen.input {
                Some(Input::Empty) => return Ok(()),
                Some(Input::HasText) if is_left_of(seen, &screen.typed) => {}
                Some(Input::HasText) => {
                    refuse!("{name}'s input box has more text than you saw, and that was left there")
                }
                None => refuse!("{name}'s screen changed while its input box was being cleared"),
            }
        }
        refuse!("Some of the text is still in {name}'s input box")
    }
}

fn letters(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(|c| !c.is_whitespace())
}

/// Whether deleting from `seen` can leave `rest`.
fn is_left_of(seen: &str, rest: &str) -> bool {
    let mut seen = letters(seen);
    letters(rest).all(|letter| seen.any(|other| other == letter))
}

/// A space keeps an agent from taking either end of a message for a key. After a backslash, Enter would only start a new line.
fn as_plain_words(text: &str) -> String {
    let last_word = text.split_whitespace().next_back().unwrap_or_default();
    let before = if text.starts_with(MODE_SIGNS) { " " } else { "" };
    let is_a_substitution = last_word.starts_with("$(") || last_word.starts_with("${");
    let opens_a_list = last_word.starts_with(COMPLETION_SIGNS) && !is_a_substitution;
    let after = if last_word.ends_with('\\') || opens_a_list { " " } else { "" };
    format!("{before}{text}{after}")
}
