//! What people and models say in a log, beside its tool calls.

use forge_model::Timestamp;

/// A prompt, a notice or an answer.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Words {
    /// Only where the agent logs a message again as it changes.
    pub id: Option<String>,
    pub at: Timestamp,
    pub text: String,
}

/// What a model was told.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Told {
    /// By a person, or by the agent that started it.
    Prompt(Words),
    /// By the agent program. It begins no turn.
    Notice(Words),
}

impl Words {
    /// `None` for no text.
    pub(crate) fn new(id: Option<String>, at: Timestamp, text: &str) -> Option<Self> {
        let text = text.trim();
        (!text.is_empty()).then(|| Self { id, at, text: text.into() })
    }
}

/// What is between `<tag>` and its end.
pub(crate) fn inside<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(&format!("<{tag}>"))?;
    Some(rest.split_once(&format!("</{tag}>"))?.0.trim())
}

/// Agents give their model its surroundings in the person's name, as one element such as `<environment_context>`.
pub(crate) fn is_context(text: &str) -> bool {
    let text = text.trim();
    let tag = text.strip_prefix('<').and_then(|rest| rest.split(['>', ' ']).next());
    tag.is_some_and(|tag| tag.contains(['-', '_']) && text.ends_with(&format!("</{tag}>")))
}
