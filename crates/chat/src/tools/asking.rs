//! The tools by which an agent asks a person something. Only MCP has them: in chat the person is already there.

use forge_model::action::Refusal;
use forge_model::task::Urgency;
use schemars::JsonSchema;
use serde::Deserialize;

use super::arguments::{Spec, arguments};
use super::values::{Count, Names, Word};

/// Ask a person something about a task. It is in their inbox at once, and get_answer gives the answer.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AskPerson {
    pub question: String,
    /// By default the one that you are on, if FORGE knows that
    pub task: Option<String>,
    /// Answers that one tap can give
    pub options: Option<Names>,
    /// The answer that you would choose
    pub recommendation: Option<String>,
    /// What a person needs to know to answer
    pub context: Option<String>,
    pub urgency: Option<Word<Urgency>>,
    /// Block the task until it is answered
    pub decision: Option<bool>,
    /// What you will go by until a question is answered
    pub default: Option<String>,
    pub workspace: Option<String>,
}

/// The answer to a question or a decision, if a person has given one.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetAnswer {
    /// As ask_person gave it
    pub id: String,
    /// Wait this long for it, up to 50
    pub wait_seconds: Option<Count>,
    pub workspace: Option<String>,
}

#[derive(Debug)]
pub enum Asking {
    AskPerson(Box<AskPerson>),
    GetAnswer(GetAnswer),
}

pub fn all() -> [Spec; 2] {
    [Spec::of::<AskPerson>("ask_person", false), Spec::of::<GetAnswer>("get_answer", true)]
}

/// `None` if the name is none of these.
pub fn parse(name: &str, input: &str) -> Option<Result<Asking, Refusal>> {
    match name {
        "ask_person" => Some(arguments(name, input).map(Asking::AskPerson)),
        "get_answer" => Some(arguments(name, input).map(Asking::GetAnswer)),
        _ => None,
    }
}
