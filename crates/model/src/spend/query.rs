//! What the Costs page asks and is told.

use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::spend_status::{Budget, Outlook, SubscriptionUse, Window};
use super::{CostRow, GroupBy, Money, Totals};
use crate::BadValue;
use crate::health::Freshness;
use crate::ids::TaskKey;

/// The ways of grouping that can also narrow a report to one key.
pub const FACETS: [GroupBy; 9] = [
    GroupBy::Model,
    GroupBy::Workspace,
    GroupBy::Worker,
    GroupBy::Bead,
    GroupBy::Epic,
    GroupBy::Label,
    GroupBy::Agent,
    GroupBy::Account,
    GroupBy::Host,
];

/// A period that the Costs page has a tab for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Range {
    Today,
    /// Today and the six days before.
    #[default]
    Week,
    /// The calendar month so far.
    Month,
    All,
}

impl Range {
    /// `None` for all time.
    pub fn first_day(self, today: Date) -> Option<Date> {
        match self {
            Self::Today => Some(today),
            Self::Week => Some(today.saturating_sub(jiff::Span::new().days(6))),
            Self::Month => Some(today.first_of_month()),
            Self::All => None,
        }
    }
}

/// What the Costs page is asked to show.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CostsQuestion {
    pub range: Range,
    /// Either of these replaces `range`.
    pub since: Option<Date>,
    pub until: Option<Date>,
    pub filters: Vec<(GroupBy, String)>,
    /// The table that shows all its rows.
    pub in_full: Option<GroupBy>,
    /// The one in the address, or else the viewer's once the browser has said.
    pub zone: Option<String>,
}

pub fn parse_day(text: &str) -> Result<Date, BadValue> {
    text.trim().replace('/', "-").parse().map_err(|_| BadValue::new(text, "a day", "a form such as 2026-03-02"))
}

/// How much of the logs an import has read, in bytes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    pub done: u64,
    pub total: u64,
}

/// How much of each budget, subscription and window is used.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    pub budgets: Vec<Budget>,
    pub subscriptions: Vec<SubscriptionUse>,
    pub windows: Vec<Window>,
    /// `None` until the ledger has been read.
    pub outlook: Option<Outlook>,
}

/// All that the Costs page shows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CostsView {
    /// Or why there is none. `None` while the ledger cannot be read.
    pub period: Option<Result<Period, String>>,
    pub zone: String,
    pub limits: Limits,
    pub freshness: Freshness,
    pub progress: Option<Progress>,
    pub prices_as_of: String,
    /// Where logs were looked for.
    pub searched: Vec<String>,
}

/// The spend from one day to another.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Period {
    pub since: Date,
    pub until: Date,
    pub zone: String,
    pub totals: Totals,
    /// What the cached tokens would have cost as plain input, less what they did. Writes can make it a loss.
    pub cache_saving: Result<Money, Money>,
    pub unlogged: Option<Totals>,
    /// The chart's parts: the dearest models, and then the rest together.
    pub series: Vec<Option<String>>,
    pub bars: Vec<Bar>,
    pub breakdowns: Vec<Breakdown>,
}

/// One column of the chart of spend over time.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Bar {
    pub label: String,
    /// Its first and last day, unless it is an hour.
    pub days: Option<(Date, Date)>,
    pub parts: Vec<Money>,
    pub totals: Totals,
}

/// A period's spend by one key.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Breakdown {
    pub by: GroupBy,
    /// The dearest, each with its task and that task's title if it is one.
    pub rows: Vec<(CostRow, Option<(TaskKey, String)>)>,
    /// How many more there are, and their sum.
    pub rest: Option<(usize, Totals)>,
}

/// What a task and all under it have cost. These fields are the public JSON.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Receipt {
    pub totals: Totals,
    pub models: Vec<CostRow>,
    pub workers: Vec<CostRow>,
    /// `None` if it has had no run, and the server never saw a worker on it.
    pub working_seconds: Option<u64>,
    /// `None` if the server never saw a worker on it.
    pub waiting_seconds: Option<u64>,
    /// How many tasks have a part in it.
    pub tasks: usize,
    /// Of the task's own calls, if the settings give tasks a budget.
    pub budget: Option<Budget>,
}
