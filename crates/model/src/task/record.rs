//! A task as its store records it.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::BadValue;
use crate::ids::TaskId;

/// A dropped card has this label until it is reopened.
pub const DROPPED_LABEL: &str = "dropped";
/// A dropped bead's reason starts with this. A tracker sets and clears a reason with the status, as it would not a label.
pub const DROPPED_AFTER: &str = "Dropped after ";

/// A task as its store has it, whichever tracker that is.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Task {
    pub id: TaskId,
    pub title: String,
    pub status: Status,
    pub priority: Priority,
    pub kind: Kind,
    pub assignee: Option<String>,
    pub labels: Vec<String>,
    /// What this task waits for, or is a child of.
    pub edges: Vec<Edge>,
    pub flags: Flags,
    pub description: String,
    pub design: String,
    pub acceptance_criteria: String,
    pub notes: String,
    /// What the tasks of an epic all need to know. Only cards have it.
    pub context: String,
    pub comments: Vec<Comment>,
    pub created_by: Option<String>,
    pub close_reason: Option<String>,
    pub created_at: Option<Timestamp>,
    pub updated_at: Option<Timestamp>,
    pub started_at: Option<Timestamp>,
    pub closed_at: Option<Timestamp>,
    pub defer_until: Option<Timestamp>,
}

impl Task {
    /// An open task with nothing but an id and a title.
    pub fn new(id: TaskId, title: String) -> Self {
        Self {
            id,
            title,
            status: Status::Open,
            priority: Priority::default(),
            kind: Kind::Task,
            assignee: None,
            labels: Vec::new(),
            edges: Vec::new(),
            flags: Flags::default(),
            description: String::new(),
            design: String::new(),
            acceptance_criteria: String::new(),
            notes: String::new(),
            context: String::new(),
            comments: Vec::new(),
            created_by: None,
            close_reason: None,
            created_at: None,
            updated_at: None,
            started_at: None,
            closed_at: None,
            defer_until: None,
        }
    }

    pub fn is_finished(&self) -> bool {
        matches!(self.status, Status::Closed | Status::Tombstone)
    }

    /// It was given up, so it is closed without being done.
    pub fn is_dropped(&self) -> bool {
        let says_so = self.close_reason.as_ref().is_some_and(|reason| reason.starts_with(DROPPED_AFTER));
        self.is_finished() && (says_so || self.labels.iter().any(|label| label == DROPPED_LABEL))
    }

    /// The targets of its blocking edges, finished or not.
    pub fn dependencies(&self) -> impl Iterator<Item = &TaskId> {
        self.edges.iter().filter(|edge| edge.kind.is_blocking()).map(|edge| &edge.target)
    }

    pub fn depends_on(&self, id: &TaskId) -> bool {
        self.dependencies().any(|target| target == id)
    }

    pub fn parents(&self) -> impl Iterator<Item = &TaskId> {
        self.edges.iter().filter(|edge| edge.kind == EdgeKind::ParentChild).map(|edge| &edge.target)
    }
}

/// One line of a task's history.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Happening {
    #[schemars(with = "crate::Time")]
    pub at: Timestamp,
    pub by: Option<String>,
    pub summary: String,
}

/// The marks that bear on whether a task is ready.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Flags {
    pub pinned: bool,
    pub template: bool,
    pub ephemeral: bool,
    /// The older spelling of `ephemeral`, which bd honours and br does not.
    pub wisp: bool,
    /// Blocked by hand in bead-rs, where that is not a status.
    pub manually_blocked: bool,
    /// A card that is deferred with no end, which is not a status there.
    pub deferred: bool,
}

/// A comment on a task.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Comment {
    pub author: Option<String>,
    pub text: String,
    #[schemars(with = "Option<crate::Time>")]
    pub created_at: Option<Timestamp>,
}

/// Defines an enum of a store's known words that keeps any other word as it was written.
macro_rules! open_words {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $word:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
        #[serde(from = "String", into = "String")]
        pub enum $name {
            $($variant,)*
            Other(Box<str>),
        }

        impl $name {
            pub fn as_str(&self) -> &str {
                match self {
                    $(Self::$variant => $word,)*
                    Self::Other(word) => word,
                }
            }
        }

        impl From<&str> for $name {
            fn from(word: &str) -> Self {
                $(if word.eq_ignore_ascii_case($word) {
                    return Self::$variant;
                })*
                Self::Other(word.into())
            }
        }

        impl From<String> for $name {
            fn from(word: String) -> Self {
                word.as_str().into()
            }
        }

        impl From<$name> for String {
            fn from(word: $name) -> Self {
                word.as_str().into()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}

open_words! {
    /// The store's own word for where a task stands.
    Status {
        Open = "open",
        InProgress = "in_progress",
        Hooked = "hooked",
        Assigned = "assigned",
        Blocked = "blocked",
        Deferred = "deferred",
        Closed = "closed",
        Pinned = "pinned",
        Tombstone = "tombstone",
        Draft = "draft",
        Review = "review",
        Failed = "failed",
    }
}

impl Status {
    /// Whether a task with this status has been taken up, and can be released.
    pub fn is_in_hand(&self) -> bool {
        matches!(self, Self::Assigned | Self::InProgress | Self::Hooked | Self::Blocked)
    }

    /// Reads a card's status, or one that a person typed, where `ready` is open and `done` is closed.
    pub fn from_either_word(word: &str) -> Self {
        match word.trim().to_ascii_lowercase().replace(['-', ' '], "_").as_str() {
            "ready" => Self::Open,
            "done" => Self::Closed,
            "in_progress" => Self::InProgress,
            _ => word.trim().into(),
        }
    }
}

open_words! {
    /// The type of a task.
    Kind {
        Task = "task",
        Bug = "bug",
        Feature = "feature",
        Epic = "epic",
        Chore = "chore",
    }
}

open_words! {
    /// The type of a dependency. Look-alikes such as `parent_child` are `Other`: trackers ignore them too.
    EdgeKind {
        Blocks = "blocks",
        ConditionalBlocks = "conditional-blocks",
        WaitsFor = "waits-for",
        ParentChild = "parent-child",
    }
}

impl EdgeKind {
    /// Whether the edge orders two tasks. A parent edge only groups them.
    pub fn is_blocking(&self) -> bool {
        matches!(self, Self::Blocks | Self::ConditionalBlocks | Self::WaitsFor)
    }
}

/// A task's relation to another, such as a dependency or its parent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edge {
    pub target: TaskId,
    pub kind: EdgeKind,
    pub gate: Option<Gate>,
    /// A `waits-for` edge that waits for its target too, and not only for the children.
    pub also_blocks: bool,
}

impl Edge {
    pub fn new(kind: EdgeKind, target: TaskId) -> Self {
        Self { target, kind, gate: None, also_blocks: false }
    }
}

impl TaskId {
    /// Whether this is `external:PROJECT:CAPABILITY`, which an edge can name in place of a task.
    pub fn is_external(&self) -> bool {
        self.as_str().starts_with("external:")
    }
}

/// How many of its target's children a `waits-for` edge waits for under bd's rule.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Gate {
    AllChildren,
    AnyChild,
}

/// The releases of bd whose rules differ.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum BdSeries {
    /// Up to 1.1, which was released again as 1.2.2.
    Earlier,
    /// From 1.3.0, and the withdrawn 1.2.1.
    #[default]
    Current,
}

/// 0 (most urgent) to 4.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "u8")]
pub struct Priority(u8);

impl Priority {
    pub const HIGHEST: Self = Self(0);
    pub const ALL: [Self; 5] = [Self(0), Self(1), Self(2), Self(3), Self(4)];

    pub fn number(self) -> u8 {
        self.0
    }
}

impl Default for Priority {
    fn default() -> Self {
        Self(2)
    }
}

impl TryFrom<u8> for Priority {
    type Error = BadValue;

    fn try_from(number: u8) -> Result<Self, BadValue> {
        number.to_string().parse()
    }
}

impl FromStr for Priority {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let trimmed = text.trim();
        match trimmed.strip_prefix(['P', 'p']).unwrap_or(trimmed).parse() {
            Ok(number @ 0..=4) => Ok(Self(number)),
            _ => Err(BadValue::new(text, "a priority", "0 to 4, or P0 to P4")),
        }
    }
}

impl fmt::Display for Priority {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "P{}", self.0)
    }
}
