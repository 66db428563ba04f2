//! The views that people make, each a file of widgets, as the page gets them.

use std::str::FromStr;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::BadValue;
use crate::ids::{CauseId, ConversationId, RunId, TaskKey, ViewName, WorkerId};
use crate::live::Topic;
use crate::run::RunState;
use crate::task::{Priority, TaskState};
use crate::worker::WorkerState;

/// A listing of the API that a widget can show.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Listing {
    Tasks,
    Suggestions,
    Workers,
    Attention,
    Runs,
    Hosts,
    Costs,
    Budgets,
    Report,
    Conversations,
    Logs,
    Audit,
}

impl FromStr for Listing {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        crate::parse_word(text, "a source")
    }
}

/// What a widget is fetched again for. One with no listing has a command or a mistake.
pub fn topics_of(listing: Option<Listing>) -> &'static [Topic] {
    use Listing::*;
    match listing {
        None => &[Topic::Views],
        Some(Tasks | Costs | Budgets | Conversations) => &[Topic::Views, Topic::Tasks, Topic::Costs],
        Some(Logs | Audit) => &[Topic::Views, Topic::Activity],
        Some(Suggestions | Workers | Attention | Runs | Hosts | Report) => {
            &[Topic::Views, Topic::Workers, Topic::Tasks, Topic::Costs, Topic::Health]
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[derive(Serialize, Deserialize, JsonSchema, strum::Display, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Show {
    #[default]
    Table,
    Number,
    Bars,
}

impl FromStr for Show {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        if text.trim().eq_ignore_ascii_case("chart") {
            Ok(Self::Bars)
        } else {
            crate::parse_word(text, "a way to show rows")
        }
    }
}

/// A list to be kept as a view.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct NewView {
    pub title: String,
    pub listing: Listing,
    /// As in the API's address.
    pub query: String,
    pub show: Show,
}

/// These fields are the public JSON.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct ViewLink {
    pub name: ViewName,
    pub title: String,
}

/// A view without its data, which each widget fetches for itself.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ViewOutline {
    pub title: String,
    pub file: String,
    /// Mistakes that are in no one widget.
    pub problems: Vec<String>,
    pub widgets: Vec<WidgetPlace>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct WidgetPlace {
    pub index: usize,
    pub listing: Option<Listing>,
    pub show: Show,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DrawnWidget {
    pub title: String,
    pub body: Body,
    /// Says what is left out.
    pub note: Option<String>,
    /// The page that has the same list.
    pub page: Option<String>,
    /// When its command ended.
    pub as_of: Option<Timestamp>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Body {
    Table {
        columns: Vec<Column>,
        rows: Vec<Row>,
    },
    /// With what it counts or sums.
    Number {
        text: String,
        unit: String,
    },
    Bars(Vec<Bar>),
    /// Its command has yet to end for the first time.
    Running,
    NeedsScreens,
    Error(String),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    pub title: String,
    pub fit: Fit,
}

/// How much room a column needs. It has the last of those that its cells need.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Fit {
    Number,
    Letters,
    Word,
    Words,
    /// It takes the room that is left.
    Prose,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Row {
    /// No other row has it, and it stays as the row changes.
    pub key: String,
    pub opens: Option<Subject>,
    pub cells: Vec<Cell>,
}

/// What a row is about.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Subject {
    Task(TaskKey),
    Worker(WorkerId),
    Item(CauseId),
    Run(RunId),
    Conversation(ConversationId),
    /// An `http` or `https` address.
    Web(String),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Cell {
    Unknown,
    Text(String),
    Id(String),
    Number(String),
    Time(Timestamp),
    Priority(Priority),
    TaskState(TaskState),
    WorkerState(WorkerState),
    RunState(RunState),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Bar {
    pub label: String,
    pub text: String,
    /// Of the longest, from 0 to 1.
    pub share: f64,
}
