//! What an agent asks of a person. A decision holds its task until it is answered, and a question holds nothing.

use std::str::FromStr;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::BoardTask;
use crate::BadValue;
use crate::ids::TaskId;

/// A decision stops its task until it is answered, and a question does not.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum AskKind {
    Decision,
    #[default]
    Question,
}

/// How soon the asker wants an answer.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, JsonSchema, strum::Display, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Urgency {
    Low,
    #[default]
    Medium,
    High,
}

impl FromStr for Urgency {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        crate::parse_word(text, "an urgency")
    }
}

/// What an agent asks a person.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct NewAsk {
    pub kind: AskKind,
    pub question: String,
    pub context: String,
    pub options: Vec<String>,
    pub recommendation: Option<String>,
    pub urgency: Urgency,
    /// What the agent goes by until a question is answered.
    pub default: Option<String>,
}

/// These fields are the public JSON.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Ask {
    pub id: TaskId,
    pub task: TaskId,
    #[serde(flatten)]
    pub asked: NewAsk,
    pub asked_by: Option<String>,
    #[schemars(with = "Option<crate::Time>")]
    pub asked_at: Option<Timestamp>,
    /// It can be empty, where a file says only that it was resolved.
    pub answer: Option<String>,
    pub answered_by: Option<String>,
    #[schemars(with = "Option<crate::Time>")]
    pub answered_at: Option<Timestamp>,
}

/// The option of FORGE's own decisions that drops their task.
pub const DROP: &str = "Drop";
/// The name in which FORGE asks whether a task is to go ahead without one that was dropped.
pub const FORGE_ITSELF: &str = "FORGE";

/// Whether an answer is this option and no more. Anything else is a person's own words.
pub fn picks(answer: &str, option: &str) -> bool {
    answer.trim().trim_end_matches('.').eq_ignore_ascii_case(option)
}

impl NewAsk {
    /// The answers that one tap can give.
    pub fn choices(&self) -> Vec<String> {
        let mut choices = self.options.clone();
        for proposed in self.recommendation.iter().chain(&self.default) {
            if !choices.contains(proposed) {
                choices.push(proposed.clone());
            }
        }
        choices
    }
}

impl Ask {
    pub fn is_open(&self) -> bool {
        self.answer.is_none()
    }

    pub fn holds_its_task(&self) -> bool {
        self.is_open() && self.asked.kind == AskKind::Decision
    }
}

impl<'a> BoardTask<'a> {
    pub fn asks(self) -> impl Iterator<Item = &'a Ask> {
        self.board().set().asks.iter().filter(move |ask| ask.task == *self.id())
    }
}
