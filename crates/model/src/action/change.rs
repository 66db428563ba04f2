//! What can be done to a task, whichever store holds it.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::ids::TaskId;
use crate::task::{Kind, Priority, Status, Task};

/// One change to a task that exists.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum TaskChange {
    /// `from` is what the person saw. A field that someone else has changed since is not overwritten.
    Edit {
        from: Box<Fields>,
        to: Box<Fields>,
    },
    Assign {
        worker: String,
    },
    Release,
    /// `drop` closes a card although something holds it.
    Close {
        reason: String,
        drop: bool,
    },
    Reopen {
        reason: String,
    },
    /// Any other change of status.
    Move {
        to: Status,
    },
    /// With no end, the task stays deferred until it is brought back.
    Defer {
        until: Option<Timestamp>,
    },
    Undefer,
    Comment {
        text: String,
    },
    // A card's history keeps these names.
    #[strum(serialize = "add_label")]
    AddLabels {
        labels: Vec<String>,
    },
    #[strum(serialize = "remove_label")]
    RemoveLabels {
        labels: Vec<String>,
    },
    AddDependency {
        on: TaskId,
    },
    RemoveDependency {
        on: TaskId,
    },
}

impl TaskChange {
    /// An edit that overwrites whatever is there.
    pub fn set(to: Fields) -> Self {
        Self::Edit { from: Box::default(), to: Box::new(to) }
    }

    /// The change that takes a task from one status to another, with all that goes with that.
    pub fn between(from: &Status, to: Status) -> Self {
        match (from, to) {
            (_, Status::Closed) => Self::Close { reason: String::new(), drop: false },
            (Status::Closed, Status::Open) => Self::Reopen { reason: String::new() },
            (from, Status::Open) if from.is_in_hand() => Self::Release,
            (_, to) => Self::Move { to },
        }
    }

    /// Whether a task is as this change would leave it.
    pub fn shows_in(&self, task: &Task) -> bool {
        match self {
            Self::Edit { to, .. } => to.first_difference(task).is_none(),
            Self::Assign { worker } => {
                task.assignee.as_ref() == Some(worker) && matches!(task.status, Status::InProgress | Status::Assigned)
            }
            Self::Release => task.status == Status::Open && task.assignee.is_none(),
            Self::Close { .. } => task.status == Status::Closed,
            Self::Reopen { .. } => task.status == Status::Open,
            Self::Move { to } => task.status == *to,
            Self::Defer { until: None } => task.status == Status::Deferred || task.flags.deferred,
            // Trackers keep whole seconds.
            Self::Defer { until: Some(until) } => {
                task.defer_until.is_some_and(|kept| kept.duration_since(*until).as_secs() == 0)
            }
            Self::Undefer => task.status != Status::Deferred && !task.flags.deferred && task.defer_until.is_none(),
            Self::Comment { text } => task.comments.iter().any(|comment| comment.text.trim() == text.trim()),
            Self::AddLabels { labels } => labels.iter().all(|label| task.labels.contains(label)),
            Self::RemoveLabels { labels } => !labels.iter().any(|label| task.labels.contains(label)),
            Self::AddDependency { on } => task.depends_on(on),
            Self::RemoveDependency { on } => !task.depends_on(on),
        }
    }

    /// The texts that it writes into a task.
    pub fn texts_mut(&mut self) -> Vec<&mut String> {
        match self {
            Self::Edit { to, .. } => to.texts_mut().collect(),
            Self::Close { reason: text, .. } | Self::Reopen { reason: text } => vec![text],
            Self::Comment { text } => vec![text],
            Self::AddLabels { labels } => labels.iter_mut().collect(),
            _ => Vec::new(),
        }
    }

    /// Whether it changes a task's status or holder, and so rests on what those were.
    pub fn changes_standing(&self) -> bool {
        use TaskChange::{Assign, Close, Defer, Move, Release, Reopen, Undefer};
        matches!(self, Assign { .. } | Release | Close { .. } | Reopen { .. } | Move { .. } | Defer { .. } | Undefer)
    }
}

/// The labels in a text such as `api, urgent`, each once.
pub fn labels_in(text: &str) -> Vec<String> {
    let mut seen = BTreeSet::new();
    text.split(',').map(str::trim).filter(|label| !label.is_empty() && seen.insert(*label)).map(Into::into).collect()
}

/// A task's long texts, which are Markdown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[derive(Serialize, Deserialize, strum::Display, strum::VariantArray)]
pub enum Prose {
    Description,
    Design,
    #[strum(serialize = "Acceptance criteria")]
    AcceptanceCriteria,
    Context,
    Notes,
}

impl Prose {
    pub fn of(self, task: &Task) -> &str {
        match self {
            Self::Description => &task.description,
            Self::Design => &task.design,
            Self::AcceptanceCriteria => &task.acceptance_criteria,
            Self::Context => &task.context,
            Self::Notes => &task.notes,
        }
    }

    fn of_mut(self, task: &mut Task) -> &mut String {
        match self {
            Self::Description => &mut task.description,
            Self::Design => &mut task.design,
            Self::AcceptanceCriteria => &mut task.acceptance_criteria,
            Self::Context => &mut task.context,
            Self::Notes => &mut task.notes,
        }
    }

    pub fn noun(self) -> String {
        self.to_string().to_lowercase()
    }
}

/// Some of the fields that can be edited.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fields {
    pub title: Option<String>,
    pub priority: Option<Priority>,
    pub kind: Option<Kind>,
    pub prose: Vec<(Prose, String)>,
}

impl Fields {
    /// All of them.
    pub fn of(task: &Task) -> Self {
        let prose = Prose::VARIANTS.iter().map(|&prose| (prose, prose.of(task).into())).collect();
        Self { title: Some(task.title.clone()), priority: Some(task.priority), kind: Some(task.kind.clone()), prose }
    }

    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        self.title.iter_mut().chain(self.prose.iter_mut().map(|(_, text)| text))
    }

    pub fn text(&self, wanted: Prose) -> Option<&str> {
        self.prose.iter().find(|(prose, _)| *prose == wanted).map(|(_, text)| text.as_str())
    }

    /// The fields that say something other than `other` does.
    pub fn unlike(&self, other: &Self) -> Self {
        let is_new = |(prose, text): &&(Prose, String)| !same_text(text, other.text(*prose).unwrap_or_default());
        Self {
            title: self.title.clone().filter(|title| other.title.as_ref().is_none_or(|old| title.trim() != old.trim())),
            priority: if self.priority == other.priority { None } else { self.priority },
            kind: if self.kind == other.kind { None } else { self.kind.clone() },
            prose: self.prose.iter().filter(is_new).cloned().collect(),
        }
    }

    /// The fields that `other` has too.
    pub fn among(&self, other: &Self) -> Self {
        Self {
            title: other.title.as_ref().and(self.title.clone()),
            priority: other.priority.and(self.priority),
            kind: other.kind.as_ref().and(self.kind.clone()),
            prose: self.prose.iter().filter(|(prose, _)| other.text(*prose).is_some()).cloned().collect(),
        }
    }

    pub fn names(&self) -> Vec<String> {
        let short =
            [(self.title.is_some(), "title"), (self.priority.is_some(), "priority"), (self.kind.is_some(), "type")];
        let short = short.into_iter().filter(|&(is_set, _)| is_set).map(|(_, name)| name.into());
        short.chain(self.prose.iter().map(|(prose, _)| prose.noun())).collect()
    }

    pub fn is_only_a_priority(&self) -> bool {
        self.priority.is_some() && self.names().len() == 1
    }

    /// Each with its name.
    pub fn lines(&self) -> Vec<String> {
        let short = [
            self.title.clone(),
            self.priority.map(|priority| priority.to_string()),
            self.kind.as_ref().map(ToString::to_string),
        ];
        let values = short.into_iter().flatten().chain(self.prose.iter().map(|(_, text)| text.clone()));
        self.names().into_iter().zip(values).map(|(name, value)| format!("{name}: {value}")).collect()
    }

    /// The name of a field in which `task` differs.
    pub fn first_difference(&self, task: &Task) -> Option<String> {
        self.unlike(&Self::of(task)).names().into_iter().next()
    }

    /// Like [`Self::first_difference`], for what a tracker has saved, which it may have trimmed.
    pub fn first_unsaved(&self, task: &Task) -> Option<String> {
        let trimmed = |fields: &Self| Self {
            prose: fields.prose.iter().map(|(prose, text)| (*prose, text.trim().into())).collect(),
            ..fields.clone()
        };
        trimmed(self).unlike(&trimmed(&Self::of(task))).names().into_iter().next()
    }

    pub(super) fn write_to(&self, task: &mut Task) {
        if let Some(title) = &self.title {
            task.title = title.trim().into();
        }
        task.priority = self.priority.unwrap_or(task.priority);
        if let Some(kind) = &self.kind {
            task.kind = kind.clone();
        }
        for (prose, text) in &self.prose {
            prose.of_mut(task).clone_from(text);
        }
    }
}

/// Browsers change line ends.
fn same_text(one: &str, other: &str) -> bool {
    one.trim_end().lines().eq(other.trim_end().lines())
}

/// A request for a task.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct NewTask {
    /// With no priority, a child takes its parent's.
    pub fields: Fields,
    pub labels: Vec<String>,
    pub parent: Option<TaskId>,
    pub dependencies: Vec<TaskId>,
    /// Keeps a card a draft although it could be validated.
    pub draft: bool,
}

impl NewTask {
    pub fn title(&self) -> &str {
        self.fields.title.as_deref().unwrap_or_default().trim()
    }
}
