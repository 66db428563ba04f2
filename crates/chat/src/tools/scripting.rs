//! The actions that the API plans besides the tools'. No model has these: they are a person's to decide.

use forge_model::action::Refusal;
use schemars::JsonSchema;
use serde::Deserialize;

use super::arguments::{Spec, arguments};

/// Choose an option of the prompt that a worker has stopped at.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AnswerPrompt {
    pub worker: String,
    /// The `text` of the worker's `prompt`. No other prompt is answered
    pub asking: String,
    /// From 1
    pub option: std::num::NonZeroUsize,
}

/// Hide an item of the inbox for a while.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Snooze {
    /// Its id
    pub item: String,
    /// 0 brings it back
    pub minutes: u16,
}

#[derive(Debug)]
pub enum Scripting {
    AnswerPrompt(AnswerPrompt),
    Snooze(Snooze),
}

pub fn all() -> [Spec; 2] {
    [Spec::of::<AnswerPrompt>("answer_prompt", false), Spec::of::<Snooze>("snooze", false)]
}

/// `None` if the name is none of these.
pub fn parse(name: &str, input: &str) -> Option<Result<Scripting, Refusal>> {
    match name {
        "answer_prompt" => Some(arguments(name, input).map(Scripting::AnswerPrompt)),
        "snooze" => Some(arguments(name, input).map(Scripting::Snooze)),
        _ => None,
    }
}
