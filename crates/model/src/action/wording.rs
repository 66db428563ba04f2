//! Changes in words, for plans, reports and history.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use super::TaskChange;
use crate::format::{list, shorten, some_of, time_in};
use crate::task::across::Target;
use crate::task::{BoardTask, Happening, Status};

const REASON_LENGTH: usize = 120;

/// A change in words, before and after it is made.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Wording {
    /// `Assign bd-1 to alpha`
    pub to_do: String,
    /// `Assigned bd-1 to alpha`
    pub done: String,
}

impl TaskChange {
    /// For the task's own history, which people in any zone share.
    pub fn summary(&self) -> String {
        match self {
            Self::Edit { to, .. } if !to.is_only_a_priority() => {
                format!("Edited the {}", list(&to.names(), "and"))
            }
            Self::AddLabels { labels } => format!("Added {}", named(labels)),
            Self::RemoveLabels { labels } => format!("Removed {}", named(labels)),
            _ => self.wording("it", &TimeZone::UTC).done,
        }
    }

    /// `subject` is an id, or a count of tasks.
    pub fn wording(&self, subject: &str, zone: &TimeZone) -> Wording {
        let because = |reason: &str| match reason.trim().lines().next() {
            Some(line) => format!("{subject}: {}", shorten(line, REASON_LENGTH)),
            None => subject.into(),
        };
        let (to_do, done, rest) = match self {
            Self::Edit { to, .. } => match to.priority {
                Some(priority) if to.is_only_a_priority() => ("Set", "Set", format!("{subject} to {priority}")),
                _ if to.names().is_empty() => ("Edit", "Edited", subject.into()),
                _ => ("Edit", "Edited", format!("the {} of {subject}", list(&to.names(), "and"))),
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
                ("Defer", "Deferred", format!("{subject} until {}", time_in(zone, *until)))
            }
            Self::Undefer => ("Bring", "Brought", format!("{subject} back")),
            Self::Comment { .. } => ("Comment", "Commented", format!("on {subject}")),
            Self::AddLabels { labels } => ("Add", "Added", format!("{} to {subject}", named(labels))),
            Self::RemoveLabels { labels } => ("Remove", "Removed", format!("{} from {subject}", named(labels))),
            Self::AddDependency { on } => ("Make", "Made", format!("{subject} wait on {on}")),
            Self::RemoveDependency { on } => ("Stop", "Stopped", format!("{subject} waiting on {on}")),
        };
        Wording { to_do: format!("{to_do} {rest}"), done: format!("{done} {rest}") }
    }
}

fn named(labels: &[String]) -> String {
    let noun = if labels.len() == 1 { "label" } else { "labels" };
    format!("the {noun} {}", list(labels, "and"))
}

impl Happening {
    /// With the end of a deferral, which is stored in UTC, in the reader's zone.
    pub fn in_zone(self, zone: &TimeZone) -> Self {
        let stored = DateTime::strptime("Deferred it until %F %R UTC", &self.summary).ok();
        match stored.and_then(|time| TimeZone::UTC.to_timestamp(time).ok()) {
            Some(until) => Self { summary: TaskChange::Defer { until: Some(until) }.wording("it", zone).done, ..self },
            None => self,
        }
    }
}

/// What holds a task, as the end of a sentence.
pub(super) fn waits_on(task: BoardTask<'_>) -> Option<String> {
    let holds = task.blocked_by();
    let is_unknown = |id| matches!(task.board().across().target(task, id), Target::Unloaded);
    let why = if holds.iter().all(is_unknown) { ", in a workspace that is not loaded" } else { "" };
    (!holds.is_empty()).then(|| format!("it waits on {}{why}", some_of(holds)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::task::testing::NOW;

    #[test]
    fn a_stored_deferral_is_read_in_the_readers_zone_and_nothing_else_changes() {
        let read = |summary: String| {
            Happening { at: NOW, by: None, summary }.in_zone(&TimeZone::fixed(jiff::tz::offset(-9))).summary
        };
        assert_eq!(read(TaskChange::Defer { until: Some(NOW) }.summary()), "Deferred it until 2027-01-14 23:00 -09");
        let own_words = "Closed it: Deferred it until 2027-01-15 08:00 UTC";
        assert_eq!(read(own_words.into()), own_words);
    }
}
