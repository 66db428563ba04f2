//! What a person's text must be like in any store.

use super::{Fields, NewTask, Refusal, TaskChange};
use crate::format::grouped;
use crate::refuse;
use crate::task::NewAsk;

/// In bytes, as br has it.
pub const TITLE_LIMIT: usize = 500;
/// In bytes. It fits bd's columns, and one argument of a command.
pub const TEXT_LIMIT: usize = 65_000;
/// The most tasks in a selection, labels in a change, and labels or dependencies of a new task.
pub const MOST_TASKS: usize = 200;
const NAME_LIMIT: usize = 200;

pub(crate) fn check_text(what: &str, text: &str, limit: usize) -> Result<(), Refusal> {
    if text.len() > limit {
        refuse!("The {what} is {} bytes long, and the limit is {}", grouped(text.len() as u64), grouped(limit as u64));
    }
    if text.contains('\0') {
        refuse!("The {what} has a NUL character in it");
    }
    Ok(())
}

pub(crate) fn check_line(what: &str, text: &str, limit: usize) -> Result<(), Refusal> {
    check_text(what, text, limit)?;
    if text.trim().is_empty() {
        refuse!("The {what} is empty");
    }
    if text.trim().contains(char::is_control) {
        refuse!("The {what} must be one line, with no control characters");
    }
    Ok(())
}

fn check_name(what: &str, name: &str) -> Result<(), Refusal> {
    check_line(what, name, NAME_LIMIT)?;
    if name.trim() != name {
        refuse!("The {what} {name:?} starts or ends with a space");
    }
    Ok(())
}

fn check_label(label: &str) -> Result<(), Refusal> {
    check_name("label", label)?;
    if label.contains(',') {
        refuse!("The label {label:?} has a comma in it, which would make it two");
    }
    Ok(())
}

fn check_fields(fields: &Fields) -> Result<(), Refusal> {
    fields.title.iter().try_for_each(|title| check_line("title", title, TITLE_LIMIT))?;
    fields.kind.iter().try_for_each(|kind| check_name("type", kind.as_str()))?;
    fields.prose.iter().try_for_each(|(prose, text)| check_text(&prose.noun(), text, TEXT_LIMIT))
}

impl TaskChange {
    pub fn check_limits(&self) -> Result<(), Refusal> {
        match self {
            Self::Edit { to, .. } => check_fields(to),
            Self::Assign { worker } => check_name("worker's name", worker),
            Self::Close { reason, .. } | Self::Reopen { reason } => check_text("reason", reason, TEXT_LIMIT),
            Self::Move { to } => check_name("status", to.as_str()),
            Self::Comment { text } if text.trim().is_empty() => refuse!("The comment is empty"),
            Self::Comment { text } => check_text("comment", text, TEXT_LIMIT),
            Self::AddLabels { labels } | Self::RemoveLabels { labels } if !(1..=MOST_TASKS).contains(&labels.len()) => {
                refuse!("Give from 1 to {MOST_TASKS} labels")
            }
            Self::AddLabels { labels } => labels.iter().try_for_each(|label| check_label(label)),
            Self::RemoveLabels { labels } => labels.iter().try_for_each(|label| check_line("label", label, TEXT_LIMIT)),
            Self::AddDependency { on } | Self::RemoveDependency { on } => check_name("dependency's id", on.as_str()),
            Self::Release | Self::Defer { .. } | Self::Undefer => Ok(()),
        }
    }
}

impl NewTask {
    pub(super) fn check_limits(&self) -> Result<(), Refusal> {
        check_line("title", self.title(), TITLE_LIMIT)?;
        check_fields(&self.fields)?;
        if self.labels.len().max(self.dependencies.len()) > MOST_TASKS {
            refuse!("A new task can have at most {MOST_TASKS} labels and {MOST_TASKS} dependencies");
        }
        self.labels.iter().try_for_each(|label| check_label(label))
    }
}

/// For a question, an answer or a note. Several must fit in one comment.
pub fn check_words(what: &str, text: &str) -> Result<(), Refusal> {
    if text.trim().is_empty() {
        refuse!("The {what} is empty");
    }
    check_text(what, text, TEXT_LIMIT / 4)
}

impl NewAsk {
    pub fn check_limits(&self) -> Result<(), Refusal> {
        const MOST_OPTIONS: usize = 12;
        if self.options.len() > MOST_OPTIONS {
            refuse!("Give at most {MOST_OPTIONS} options");
        }
        check_words("question", &self.question)?;
        check_text("context", &self.context, TEXT_LIMIT)?;
        self.choices().iter().try_for_each(|choice| check_words("option", choice))
    }
}
