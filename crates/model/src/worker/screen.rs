//! What an agent's screen says that it is doing.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::WorkerState;

/// What FORGE reads from an agent's screen.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Screen {
    pub prompt: Option<Prompt>,
    pub is_working: bool,
    /// The words that say a usage limit is reached.
    pub limit: Option<String>,
    /// The words of any other error that has ended its turn.
    pub error: Option<String>,
    /// Its input box, if that is showing.
    pub input: Option<Input>,
    /// What that box shows.
    pub typed: String,
    /// What its pane's title says.
    pub title: Option<WorkerState>,
}

impl Screen {
    /// What a person is shown of its wait.
    pub fn stopped_at(&self) -> Option<Prompt> {
        self.prompt.clone().or_else(|| Some(Prompt::without_options(PromptKind::Error, self.error.clone()?)))
    }
}

/// Whether an agent's input box has text in it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Input {
    Empty,
    HasText,
}

/// A menu, a dialog or an error that an agent has stopped at. These fields are the public JSON.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Prompt {
    pub kind: PromptKind,
    /// All that it says above the options.
    pub text: String,
    /// The part that fits on the screen, where `text` was made whole from the scrollback or the agent's log.
    #[serde(default)]
    pub on_screen: Option<String>,
    /// It asks for approval, and FORGE has only a part of what would be approved.
    pub is_cut: bool,
    /// Empty if it has none that FORGE can read.
    pub options: Vec<String>,
    /// The option that Enter would choose, from 0.
    pub selected: Option<usize>,
    /// What it can be told by a key, and by no option.
    #[serde(default)]
    pub keys: Vec<KeyAnswer>,
}

/// An answer to a prompt that is given by a key.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct KeyAnswer {
    pub label: String,
    pub key: Key,
}

/// A key that FORGE can press in a pane.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[derive(Serialize, Deserialize, JsonSchema, strum::Display, strum::VariantArray)]
pub enum Key {
    #[strum(serialize = "Esc")]
    Escape,
    Tab,
    #[strum(serialize = "Shift-Tab")]
    ShiftTab,
    Left,
    Up,
    Down,
    Right,
    Enter,
    #[strum(serialize = "Ctrl-C")]
    CtrlC,
}

/// For an option that is ticked, as in `[x] Lint`: whether it is, and its words.
pub fn tick_box(option: &str) -> Option<(bool, &str)> {
    let (mark, words) = option.strip_prefix('[')?.split_once("] ")?;
    [" ", "x", "✔", "✓"].contains(&mark).then_some((mark != " ", words))
}

impl Prompt {
    pub fn without_options(kind: PromptKind, text: String) -> Self {
        Self { kind, text, on_screen: None, is_cut: false, options: Vec::new(), selected: None, keys: Vec::new() }
    }

    pub fn made_whole(self, text: String) -> Self {
        Self { on_screen: Some(self.text), text, is_cut: false, ..self }
    }

    pub fn text_on_screen(&self) -> &str {
        self.on_screen.as_ref().unwrap_or(&self.text)
    }

    /// What cannot be read whole can only be turned down.
    pub fn may_choose(&self, option: usize) -> bool {
        !self.is_cut || self.is_a_refusal(option)
    }

    pub fn is_a_refusal(&self, option: usize) -> bool {
        let first_word = self.options.get(option).and_then(|words| words.split([' ', ',', ':']).next());
        first_word.is_some_and(|word| ["No", "Reject", "Cancel"].contains(&word)) || self.own_words() == Some(option)
    }

    /// The option of a question that takes an answer in a person's own words.
    pub fn own_words(&self) -> Option<usize> {
        const NAMES: [&str; 4] =
            ["Type something", "Type your own answer", "Enter a custom value", "Tell Claude what to change"];
        let is_it = |option: &String| {
            let words = tick_box(option).map_or(option.as_str(), |(_, words)| words);
            NAMES.iter().any(|name| words.starts_with(name))
        };
        if self.kind == PromptKind::Question { self.options.iter().position(is_it) } else { None }
    }

    /// Whether the two look the same on the screen, wherever their cursors are.
    pub fn is_same_as(&self, other: &Self) -> bool {
        (self.kind, self.text_on_screen(), &self.options) == (other.kind, other.text_on_screen(), &other.options)
    }
}

/// What an agent has stopped for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PromptKind {
    Permission,
    Trust,
    Question,
    /// Whether to try again at a usage limit.
    Limit,
    /// Its turn has ended in an error, and it takes a message.
    Error,
}

impl PromptKind {
    /// As in "it waits for …".
    pub fn wanted(self) -> &'static str {
        match self {
            Self::Permission => "permission",
            Self::Trust => "its folder to be trusted",
            Self::Question | Self::Limit => "an answer",
            Self::Error => "help after an error",
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Permission => "permission prompt",
            Self::Trust => "folder trust prompt",
            Self::Question => "question",
            Self::Limit => "usage limit",
            Self::Error => "error",
        }
    }
}
