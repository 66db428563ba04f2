//! What an agent's screen says that it is doing.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::WorkerState;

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
    /// What its pane's title says.
    pub title: Option<WorkerState>,
}

impl Screen {
    /// What a person is shown of its wait.
    pub fn stopped_at(&self) -> Option<Prompt> {
        self.prompt.clone().or_else(|| Some(Prompt::without_options(PromptKind::Error, self.error.clone()?)))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Input {
    Empty,
    HasText,
}

/// A menu, a dialog or an error that an agent has stopped at. These fields are the public JSON.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Prompt {
    pub kind: PromptKind,
    /// All that is shown above the options.
    pub text: String,
    /// The start of it has scrolled off the screen.
    pub is_cut: bool,
    /// Empty if it has none that FORGE can read.
    pub options: Vec<String>,
    /// The option that Enter would choose, from 0.
    pub selected: Option<usize>,
}

impl Prompt {
    pub fn without_options(kind: PromptKind, text: String) -> Self {
        Self { kind, text, is_cut: false, options: Vec::new(), selected: None }
    }

    /// The option of a question that takes an answer in a person's own words.
    pub fn own_words(&self) -> Option<usize> {
        const NAMES: [&str; 3] = ["Type something", "Type your own answer", "Enter a custom value"];
        let is_it = |option: &String| NAMES.iter().any(|name| option.starts_with(name));
        self.options.iter().position(is_it).filter(|_| self.kind == PromptKind::Question)
    }

    /// Whether the two ask the same thing, wherever their cursors are.
    pub fn is_same_as(&self, other: &Self) -> bool {
        (self.kind, &self.text, &self.options) == (other.kind, &other.text, &other.options)
    }
}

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
