//! The activity feed: tool calls, changes to workers and tasks, actions, and the lines of workers' logs.

mod changes;
mod stamp;

use std::str::FromStr;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use changes::{task_changes, worker_changes};
pub use stamp::{Happened, LogLine, Origin, stamp, tool_key};

use crate::BadValue;
use crate::format::{non_empty, shorten};
use crate::ids::{HostName, TaskId, TaskKey, WorkerId, WorkspaceName};
use crate::spend::Totals;
use crate::task::TaskQuery;
use crate::worker::Worker;

/// The most characters that are kept of an entry's text.
pub const TEXT_LENGTH: usize = 2_000;

/// What an entry of the feed is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[derive(Serialize, Deserialize, JsonSchema, strum::Display, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[schemars(rename = "EntryKind")]
pub enum Kind {
    Tool,
    Worker,
    Task,
    Action,
    Log,
    Run,
}

/// How serious an entry is, from the least.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
#[derive(Serialize, Deserialize, JsonSchema, strum::Display, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Level {
    Debug,
    #[default]
    Info,
    Warning,
    Error,
}

impl FromStr for Level {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        match text.trim().to_ascii_lowercase().as_str() {
            "trace" => Ok(Self::Debug),
            "warn" => Ok(Self::Warning),
            "critical" | "fatal" => Ok(Self::Error),
            _ => crate::parse_word(text, "a level"),
        }
    }
}

/// These fields are the public JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Entry {
    /// The same however often the thing is seen, so that reading a log again adds nothing.
    pub id: String,
    #[schemars(with = "crate::Time")]
    pub at: Timestamp,
    pub kind: Kind,
    pub level: Level,
    /// The machine that it happened on.
    pub host: HostName,
    pub worker: Option<String>,
    pub worker_id: Option<WorkerId>,
    pub bead: Option<TaskId>,
    /// That of its bead, or with no bead that of its worker.
    pub workspace: Option<WorkspaceName>,
    /// For a tool call, whose `text` is its argument.
    pub tool: Option<String>,
    pub text: String,
    /// For a worker's entry, the start of `text` that quotes nothing from the agent. Anyone may see it.
    pub headline: Option<String>,
    /// A lost worker's last screen.
    pub detail: Option<String>,
    #[schemars(with = "Option<crate::Time>")]
    pub ended_at: Option<Timestamp>,
    pub is_running: bool,
}

impl Entry {
    pub fn new(id: String, at: Timestamp, kind: Kind, level: Level, text: &str) -> Self {
        Self {
            id,
            at,
            kind,
            level,
            host: HostName::local(),
            worker: None,
            worker_id: None,
            bead: None,
            workspace: None,
            tool: None,
            text: shorten(text, TEXT_LENGTH),
            headline: None,
            detail: None,
            ended_at: None,
            is_running: false,
        }
    }

    /// What happened to a worker. `reason` can quote its screen, so only those who may see screens get that.
    pub fn of_worker(id: String, at: Timestamp, level: Level, headline: &str, reason: Option<&str>) -> Self {
        let text = match reason {
            Some(reason) => format!("{headline}: {reason}"),
            None => headline.into(),
        };
        Self { headline: Some(shorten(headline, TEXT_LENGTH)), ..Self::new(id, at, Kind::Worker, level, &text) }
    }

    /// Also about the bead that it is on, or else about the workspace that it is in.
    pub fn of(self, worker: &Worker) -> Self {
        Self {
            worker: Some(worker.name.clone()),
            worker_id: Some(worker.id.clone()),
            bead: worker.bead.clone(),
            workspace: if worker.bead.is_some() { &worker.bead_workspace } else { &worker.workspace }.clone(),
            ..self
        }
    }

    pub fn about(self, task: TaskKey) -> Self {
        Self { bead: Some(task.id), workspace: Some(task.workspace), ..self }
    }

    pub fn task(&self) -> Option<TaskKey> {
        Some(TaskKey { workspace: self.workspace.clone()?, id: self.bead.clone()? })
    }
}

/// What a node's feed has gained, for a hub that keeps a copy.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FeedNews {
    /// Oldest first.
    pub entries: Vec<Entry>,
    /// Where the next question starts.
    pub position: usize,
}

/// Which entries of the feed to list.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FeedQuery {
    /// A name or an id.
    pub worker: Option<String>,
    pub bead: Option<TaskId>,
    /// The lowest level to show.
    pub level: Level,
    pub kind: Option<Kind>,
    /// Words that must all be there.
    pub search: String,
    pub since: Option<Timestamp>,
    /// Leaves out what was added after the feed was this long. That is how it is paused.
    pub upto: Option<usize>,
    pub offset: usize,
    /// The hub sets it for a limited link.
    pub within: Option<FeedScope>,
}

/// The part of the feed that is about some workspaces.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FeedScope {
    pub workspaces: Vec<WorkspaceName>,
    /// Those that work elsewhere, although one may be on a task of these.
    pub other_workers: Vec<WorkerId>,
}

impl FeedQuery {
    /// Takes one parameter of a URL. An empty value is the default, and an unknown name is ignored.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), BadValue> {
        let given = non_empty(value.trim());
        match name {
            "worker" => self.worker = given.map(Into::into),
            "bead" => self.bead = given.map(Into::into),
            "level" => self.level = given.map(str::parse).transpose()?.unwrap_or_default(),
            "kind" => self.kind = given.map(|word| crate::parse_word(word, "a kind of activity")).transpose()?,
            "search" if value.chars().count() > TaskQuery::SEARCH_LIMIT => {
                return Err(BadValue::new(
                    value,
                    "a search",
                    format!("at most {} characters", TaskQuery::SEARCH_LIMIT),
                ));
            }
            "search" => self.search = value.into(),
            "since" => self.since = given.map(crate::parse_instant).transpose()?,
            "upto" => self.upto = given.map(crate::parse_count).transpose()?,
            "offset" => self.offset = given.map(crate::parse_count).transpose()?.unwrap_or(0),
            _ => {}
        }
        Ok(())
    }

    /// Those that are not at their defaults.
    pub fn parameters(&self) -> Vec<(&'static str, String)> {
        let all = [
            ("worker", self.worker.clone()),
            ("bead", self.bead.as_ref().map(ToString::to_string)),
            ("level", (self.level != Level::default()).then(|| self.level.to_string())),
            ("kind", self.kind.map(|kind| kind.to_string())),
            ("search", non_empty(&self.search).map(Into::into)),
            ("since", self.since.map(|since| since.to_string())),
            ("upto", self.upto.map(|upto| upto.to_string())),
            ("offset", (self.offset > 0).then(|| self.offset.to_string())),
        ];
        all.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }
}

/// What has happened since someone last looked. What could not be read is `None`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Digest {
    pub since: Timestamp,
    pub tasks_closed: usize,
    pub spent: Option<Totals>,
    pub workers_lost: Option<usize>,
}
