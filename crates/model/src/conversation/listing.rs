//! Which conversations to list, and what is said of each.

use jiff::Timestamp;
use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::stretch::Thread;
use crate::ids::{ConversationId, HostName, TaskId, WorkspaceName};
use crate::spend::{Totals, parse_day};
use crate::task::TaskQuery;
use crate::worker::Agent;
use crate::{BadValue, parse_count};

/// Where a thread is written down.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Log {
    pub thread: Thread,
    pub agent: Agent,
    pub file: String,
    /// Where it began.
    pub folder: Option<String>,
    pub started_at: Timestamp,
    /// In a database, which holds many, the time of its own last change.
    pub revision: i64,
}

/// A conversation must fit all that is set.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ConversationQuery {
    pub search: String,
    pub workspace: Option<WorkspaceName>,
    pub agent: Option<Agent>,
    pub bead: Option<TaskId>,
    /// A part of the path of a file that it edited.
    pub file: Option<String>,
    /// The first and last days on which it must have made a call.
    pub since: Option<Date>,
    pub until: Option<Date>,
    /// It must be in one of these folders, or in a workspace that is.
    pub within: Vec<String>,
    pub offset: usize,
    pub limit: Option<usize>,
}

impl ConversationQuery {
    /// Sets a URL's parameter. An empty value clears it, and an unknown name is passed over.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), BadValue> {
        let given = crate::format::non_empty(value.trim());
        match name {
            "search" => self.search = TaskQuery::checked_search(value)?,
            "workspace" => self.workspace = given.map(Into::into),
            "agent" => self.agent = given.map(str::parse).transpose()?,
            "bead" => self.bead = given.map(Into::into),
            "file" => self.file = given.map(TaskQuery::checked_search).transpose()?,
            "since" => self.since = given.map(parse_day).transpose()?,
            "until" => self.until = given.map(parse_day).transpose()?,
            "offset" => self.offset = given.map(parse_count).transpose()?.unwrap_or(0),
            _ => {}
        }
        Ok(())
    }

    /// The URL parameters that differ from the defaults.
    pub fn parameters(&self) -> Vec<(&'static str, String)> {
        let all = [
            ("search", (!self.search.is_empty()).then(|| self.search.clone())),
            ("workspace", self.workspace.as_ref().map(ToString::to_string)),
            ("agent", self.agent.map(|agent| agent.to_string())),
            ("bead", self.bead.as_ref().map(ToString::to_string)),
            ("file", self.file.clone()),
            ("since", self.since.map(|day| day.to_string())),
            ("until", self.until.map(|day| day.to_string())),
            ("offset", (self.offset > 0).then(|| self.offset.to_string())),
        ];
        all.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }

    pub fn needs_the_index(&self) -> bool {
        !self.search.trim().is_empty() || self.file.is_some()
    }
}

/// A conversation as lists show it. These fields are the public JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Conversation")]
pub struct Summary {
    /// The agent's own.
    pub id: ConversationId,
    /// The machine that has its log.
    pub host: HostName,
    pub agent: Option<Agent>,
    pub workspace: Option<WorkspaceName>,
    pub folder: Option<String>,
    /// The start of its first prompt.
    pub title: Option<String>,
    /// For a search, the words around a match.
    pub excerpt: Option<String>,
    /// Those that its calls are on, in the order of the work.
    pub beads: Vec<TaskId>,
    /// The name of a worker that FORGE saw in it.
    pub worker: Option<String>,
    #[schemars(with = "Option<crate::Time>")]
    pub started_at: Option<Timestamp>,
    #[schemars(with = "crate::Time")]
    pub last_call_at: Timestamp,
    /// Its subagents' calls included.
    pub totals: Totals,
    /// Without it, only its costs are known.
    pub has_log: bool,
}

/// One page of the conversations that fit a query, the latest first.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Found {
    pub rows: Vec<Summary>,
    /// On all pages.
    pub total: usize,
    /// For a search, how many logs the index has yet to read.
    pub unindexed: usize,
    /// For a search, whether a person has had the index forget what it held.
    pub was_forgotten: bool,
    /// Those whose conversations are missing, since they did not answer in time.
    pub silent_hosts: Vec<HostName>,
}

/// All that the Conversations page lists.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ConversationsView {
    pub found: Found,
    /// The first read of the logs has yet to end.
    pub is_loading: bool,
    /// Choices for the filter.
    pub workspaces: Vec<WorkspaceName>,
    /// Where logs were looked for.
    pub searched: Vec<String>,
}

impl ConversationsView {
    pub const PAGE: usize = 30;
}
