//! Changes in words, for plans, reports and history.

use super::TaskChange;
use crate::format::{list, shorten};
use crate::task::Status;

const REASON_LENGTH: usize = 120;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Wording {
    /// `Assign bd-1 to alpha`
    pub to_do: String,
    /// `Assigned bd-1 to alpha`
    pub done: String,
}

impl TaskChange {
    /// For the task's own history.
    pub fn summary(&self) -> String {
        match self {
            Self::Edit { to, .. } if to.priority.is_none() || to.names().len() > 1 => {
                format!("Edited the {}", list(&to.names(), "and"))
            }
            Self::AddLabel { label } => format!("Added the label {label}"),
            Self::RemoveLabel { label } => format!("Removed the label {label}"),
            _ => self.wording("it").done,
        }
    }

    /// `subject` is an id, or a count of tasks.
    pub fn wording(&self, subject: &str) -> Wording {
        let because = |reason: &str| match reason.trim().lines().next() {
            Some(line) => format!("{subject}: {}", shorten(line, REASON_LENGTH)),
            None => subject.into(),
        };
        let (to_do, done, rest) = match self {
            Self::Edit { to, .. } => match to.priority.filter(|_| to.names().len() == 1) {
                Some(priority) => ("Set", "Set", format!("{subject} to {priority}")),
                None if to.names().is_empty() => ("Edit", "Edited", subject.into()),
                None => ("Edit", "Edited", format!("the {} of {subject}", list(&to.names(), "and"))),
            },
            Self::Assign { worker } => ("Assign", "Assigned", format!("{subject} to {worker}")),
            Self::Release => ("Release", "Released", subject.into()),
            Self::Close { reason, drop: false } => ("Close", "Closed", because(reason)),
            Self::Close { reason, drop: true } => ("Drop", "Dropped", because(reason)),
            Self::Reopen { reason } => ("Reopen", "Reopened", because(reason)),
            Self::Move { to: Status::Open } => ("Make", "Made", format!("{subject} ready")),
            Self::Move { to } => ("Move", "Moved", format!("{subject} to {to}")),
            Self::Defer { until: None } => ("Defer", "Deferred", subject.into()),
            Self::Defer { until: Some(until) } => {
                ("Defer", "Deferred", format!("{subject} until {}", until.strftime("%F %R UTC")))
            }
            Self::Undefer => ("Bring", "Brought", format!("{subject} back")),
            Self::Comment { .. } => ("Comment", "Commented", format!("on {subject}")),
            Self::AddLabel { label } => ("Add", "Added", format!("the label {label} to {subject}")),
            Self::RemoveLabel { label } => ("Remove", "Removed", format!("the label {label} from {subject}")),
            Self::AddDependency { on } => ("Make", "Made", format!("{subject} wait on {on}")),
            Self::RemoveDependency { on } => ("Stop", "Stopped", format!("{subject} waiting on {on}")),
        };
        Wording { to_do: format!("{to_do} {rest}"), done: format!("{done} {rest}") }
    }
}
