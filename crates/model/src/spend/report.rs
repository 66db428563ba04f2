//! A report of spend, and the keys that it is grouped by.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Totals;
use crate::BadValue;

/// The spend under one key of a report.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CostRow {
    pub key: String,
    #[serde(flatten)]
    pub totals: Totals,
}

impl CostRow {
    /// The key of the row for spend that has no worker, bead or workspace.
    pub const UNATTRIBUTED: &str = "unattributed";

    /// The key of a task whose id alone could be another workspace's.
    pub fn task_key(workspace: &str, id: &str) -> String {
        format!("{workspace}:{id}")
    }
}

/// Rows that add up to the totals.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CostReport {
    pub totals: Totals,
    pub rows: Vec<CostRow>,
}

/// The spend under one key of each way of grouping. These fields are the public JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct KeyedRow {
    /// Its `keys`, with a comma between two.
    pub key: String,
    pub keys: Vec<String>,
    #[serde(flatten)]
    pub totals: Totals,
}

/// Like a [`CostReport`], by one key or two.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct CostTable {
    pub totals: Totals,
    pub rows: Vec<KeyedRow>,
}

impl From<CostTable> for CostReport {
    fn from(CostTable { totals, rows }: CostTable) -> Self {
        Self { totals, rows: rows.into_iter().map(|KeyedRow { key, totals, .. }| CostRow { key, totals }).collect() }
    }
}

/// What a report of spend has a row for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[derive(Serialize, Deserialize, strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum GroupBy {
    #[default]
    Day,
    Month,
    Model,
    Worker,
    Bead,
    Epic,
    Label,
    Workspace,
    Agent,
    Account,
    Host,
    Conversation,
}

impl GroupBy {
    pub fn goes_by_associations(self) -> bool {
        self == Self::Worker || self.needs_tasks()
    }

    /// A worktree that has gone is put down to the workspace of its conversation's beads.
    pub fn needs_tasks(self) -> bool {
        matches!(self, Self::Bead | Self::Epic | Self::Label | Self::Workspace)
    }

    pub fn is_a_time(self) -> bool {
        matches!(self, Self::Day | Self::Month)
    }
}

/// One way of grouping, or two at once.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Grouping {
    pub first: GroupBy,
    pub second: Option<GroupBy>,
}

impl Grouping {
    pub fn keys(self) -> impl Iterator<Item = GroupBy> {
        std::iter::once(self.first).chain(self.second)
    }
}

impl From<GroupBy> for Grouping {
    fn from(first: GroupBy) -> Self {
        Self { first, second: None }
    }
}

impl FromStr for Grouping {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let keys: Vec<GroupBy> = text.split(',').map(str::parse).collect::<Result<_, _>>()?;
        match keys[..] {
            [only] => Ok(only.into()),
            [first, second] if first != second => Ok(Self { first, second: Some(second) }),
            _ => Err(BadValue::new(text, "a way to group costs", "one key or two different ones, as workspace,month")),
        }
    }
}

impl fmt::Display for Grouping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.keys().map(<&str>::from).collect::<Vec<_>>().join(","))
    }
}

impl FromStr for GroupBy {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        crate::parse_word(text, "a way to group costs")
    }
}
