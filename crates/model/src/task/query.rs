//! Which tasks to list, and in what order. The page, the API and the command line all ask this way.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::{Priority, TaskState};
use crate::BadValue;
use crate::ids::WorkspaceName;

/// Which tasks to list, and in what order.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskQuery {
    pub state: StateFilter,
    pub priority: Option<Priority>,
    pub label: Option<String>,
    pub workspace: Option<WorkspaceName>,
    /// Words that must all be in the id, title, labels, assignee or description.
    pub search: String,
    /// Only those that were closed since then, and of the unfinished those that changed.
    pub since: Option<Timestamp>,
    pub sort: Sort,
    pub offset: usize,
    pub limit: Option<usize>,
}

impl TaskQuery {
    /// The longest search, in characters.
    pub const SEARCH_LIMIT: usize = 200;

    /// Sets one parameter of a URL. An empty value, as an untouched form field sends, changes nothing.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), BadValue> {
        let count = || crate::parse_count(value);
        match name {
            _ if value.is_empty() => {}
            "state" => self.state = value.parse()?,
            "priority" => self.priority = Some(value.parse()?),
            "label" => self.label = Some(value.into()),
            "workspace" => self.workspace = Some(value.into()),
            "search" => self.search = Self::checked_search(value)?,
            "since" => self.since = Some(crate::parse_instant(value)?),
            "sort" => self.sort = value.parse()?,
            "offset" => self.offset = count()?,
            "limit" => self.limit = Some(count()?),
            _ => {}
        }
        Ok(())
    }

    pub fn checked_search(text: &str) -> Result<String, BadValue> {
        if text.chars().nth(Self::SEARCH_LIMIT).is_some() {
            return Err(BadValue::new(text, "a search", format!("at most {} characters", Self::SEARCH_LIMIT)));
        }
        Ok(text.into())
    }

    /// The URL parameters that differ from the defaults.
    pub fn parameters(&self) -> Vec<(&'static str, String)> {
        let all = [
            ("state", (self.state != StateFilter::default()).then(|| self.state.to_string())),
            ("priority", self.priority.map(|priority| priority.number().to_string())),
            ("label", self.label.clone()),
            ("workspace", self.workspace.as_ref().map(ToString::to_string)),
            ("search", (!self.search.is_empty()).then(|| self.search.clone())),
            ("since", self.since.map(|since| since.to_string())),
            ("sort", (self.sort != Sort::default()).then(|| self.sort.to_string())),
            ("offset", (self.offset > 0).then(|| self.offset.to_string())),
            ("limit", self.limit.map(|limit| limit.to_string())),
        ];
        all.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }
}

/// Which states a list of tasks includes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum StateFilter {
    #[default]
    Unfinished,
    All,
    Only(TaskState),
}

impl StateFilter {
    pub const DONE: Self = Self::Only(TaskState::Done);

    pub fn admits(self, state: TaskState) -> bool {
        match self {
            Self::Unfinished => state != TaskState::Done,
            Self::All => true,
            Self::Only(wanted) => state == wanted,
        }
    }
}

impl FromStr for StateFilter {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let choices = || TaskState::VARIANTS.iter().copied().map(Self::Only).chain([Self::Unfinished, Self::All]);
        match text.trim().to_ascii_lowercase().as_str() {
            // The trackers' words, which their users type first.
            "in_progress" | "in-progress" => Ok(Self::Only(TaskState::Active)),
            "closed" => Ok(Self::Only(TaskState::Done)),
            word => choices()
                .find(|choice| choice.to_string() == word)
                .ok_or_else(|| BadValue::among(text, "a task state", choices())),
        }
    }
}

impl fmt::Display for StateFilter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unfinished => f.write_str("unfinished"),
            Self::All => f.write_str("all"),
            Self::Only(state) => state.fmt(f),
        }
    }
}

/// The order of a list of tasks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Sort {
    /// Best first.
    #[default]
    Score,
    /// Most urgent first.
    Priority,
    /// Oldest first.
    Age,
    /// Those that block the most first.
    Blockers,
    /// Most recently changed first.
    Updated,
    /// Most recently closed first.
    Closed,
    /// As this team takes its ready tasks, where that has been learned, and else by score.
    Learned,
}

impl Sort {
    /// A finished task's score says nothing.
    pub fn usual_for(state: StateFilter) -> Self {
        if state == StateFilter::DONE { Self::Closed } else { Self::default() }
    }
}

impl FromStr for Sort {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        crate::parse_word(text, "a sort order")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_survives_its_url() {
        let query = TaskQuery {
            state: StateFilter::Only(TaskState::Blocked),
            priority: Some(Priority::HIGHEST),
            label: Some("a&b".into()),
            workspace: Some("red/api".into()),
            search: "round totals".into(),
            since: Some(Timestamp::UNIX_EPOCH),
            sort: Sort::Age,
            offset: 50,
            limit: Some(5),
        };
        let mut read = TaskQuery::default();
        for (name, value) in query.parameters() {
            read.set(name, &value).unwrap();
        }
        assert_eq!(read, query);
        assert_eq!(TaskQuery::default().parameters(), []);
    }

    #[test]
    fn a_wrong_value_lists_the_right_ones() {
        let error = TaskQuery::default().set("sort", "size").unwrap_err();
        assert_eq!(
            error.to_string(),
            r#""size" is not a sort order; use score, priority, age, blockers, updated, closed or learned"#
        );
    }
}
