//! How the work is going: throughput, cycle time, the queue, and each worker's and model's record.

use std::collections::{BTreeMap, HashMap};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::ids::WorkspaceName;
use crate::spend::Money;
use crate::task::Priority;
use crate::worker::Agent;

/// With fewer closed tasks than this, a record decides nothing.
pub const ENOUGH: usize = 5;

/// A task that was done, with what went into it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Job {
    pub workspace: WorkspaceName,
    pub kind: String,
    pub priority: Priority,
    pub labels: Vec<String>,
    /// When it was closed, or else last changed.
    pub ended_at: Option<jiff::Timestamp>,
    /// Those that spent most on it.
    pub by: Doers,
    /// `None` if nobody is known to have worked on it.
    pub first_attempt: Option<FirstAttempt>,
    /// `None` if it has no calls, or any that have no price.
    pub cost: Option<Money>,
    /// From its start to its close.
    pub cycle_seconds: Option<u64>,
    /// From its creation to its close.
    pub lead_seconds: Option<u64>,
    pub working_seconds: Option<u64>,
}

/// Who did some work.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Doers {
    /// A run goes by the name that it shares with its like.
    pub worker: Option<String>,
    pub model: Option<String>,
    pub agent: Option<Agent>,
}

/// What records are kept by.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
pub enum Doer {
    Model,
    Agent,
    Worker,
}

impl Doers {
    pub fn name(&self, doer: Doer) -> Option<&str> {
        match doer {
            Doer::Model => self.model.as_deref(),
            Doer::Agent => self.agent.map(|agent| agent.title()),
            Doer::Worker => self.worker.as_deref(),
        }
    }
}

/// Who began a task, and whether that was all it took.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FirstAttempt {
    pub by: Doers,
    pub has_succeeded: bool,
}

/// A median, and how many values it is of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Median<T> {
    pub value: T,
    pub of: usize,
}

/// The least value that is at least `percent` of the way up.
pub fn percentile<T: Ord + Copy>(values: impl Iterator<Item = T>, percent: usize) -> Option<Median<T>> {
    let mut values: Vec<T> = values.collect();
    values.sort_unstable();
    let value = *values.get((values.len() * percent).div_ceil(100).checked_sub(1)?)?;
    Some(Median { value, of: values.len() })
}

/// The middle value, or the mean of the middle two.
pub fn median<T: Ord + Copy + Midpoint>(values: impl Iterator<Item = T>) -> Option<Median<T>> {
    let mut values: Vec<T> = values.collect();
    values.sort_unstable();
    let lower = *values.get(values.len().checked_sub(1)? / 2)?;
    let upper = *values.get(values.len() / 2)?;
    Some(Median { value: lower.halfway_to(upper), of: values.len() })
}

/// What the median of an even number of values needs.
pub trait Midpoint {
    fn halfway_to(self, other: Self) -> Self;
}

impl Midpoint for Money {
    fn halfway_to(self, other: Self) -> Self {
        self.midpoint(other)
    }
}

impl Midpoint for u64 {
    fn halfway_to(self, other: Self) -> Self {
        self.midpoint(other)
    }
}

/// The median cost of the tasks that a worker, or else its model, has closed. These fields are the public JSON.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TrackRecord {
    pub median_cost_usd: Money,
    pub tasks: usize,
    pub is_of_its_model: bool,
}

pub fn track_records(jobs: &[Job], of_models: bool) -> HashMap<String, TrackRecord> {
    let mut costs: HashMap<&String, Vec<Money>> = HashMap::new();
    for (name, cost) in
        jobs.iter().filter_map(|job| if of_models { &job.by.model } else { &job.by.worker }.as_ref().zip(job.cost))
    {
        costs.entry(name).or_default().push(cost);
    }
    let record = |(name, costs): (&String, Vec<Money>)| {
        let Median { value, of } = median(costs.into_iter()).filter(|median| median.of >= ENOUGH)?;
        Some((name.clone(), TrackRecord { median_cost_usd: value, tasks: of, is_of_its_model: of_models }))
    };
    costs.into_iter().filter_map(record).collect()
}

/// How a worker's or a model's record is divided into rows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Split {
    #[default]
    Total,
    Type,
    Label,
    Priority,
}

/// How a worker or a model has done on the tasks that it closed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RecordRow {
    pub name: String,
    /// The type, label or priority, if the rows are split by one.
    pub part: Option<String>,
    pub closed: usize,
    pub cost: Option<Median<Money>>,
    pub cycle_seconds: Option<Median<u64>>,
    pub working_seconds: Option<Median<u64>>,
    /// Of the tasks that it began, whoever closed them.
    pub first_attempt: Share,
}

/// In order of name. Tasks with no name are left out, and a task with several labels is in the row of each.
pub fn record_rows(jobs: &[Job], doer: Doer, split: Split) -> Vec<RecordRow> {
    #[derive(Default)]
    struct Tasks<'a> {
        closed: Vec<&'a Job>,
        /// Whether each first attempt succeeded.
        begun: Vec<bool>,
    }
    let mut groups: BTreeMap<(&str, Option<String>), Tasks<'_>> = BTreeMap::new();
    for job in jobs {
        let parts = match split {
            Split::Total => vec![None],
            Split::Type => vec![Some(job.kind.clone())],
            Split::Label => job.labels.iter().cloned().map(Some).collect(),
            Split::Priority => vec![Some(job.priority.to_string())],
        };
        for part in parts {
            if let Some(name) = job.by.name(doer) {
                groups.entry((name, part.clone())).or_default().closed.push(job);
            }
            if let Some(first) = &job.first_attempt
                && let Some(name) = first.by.name(doer)
            {
                groups.entry((name, part)).or_default().begun.push(first.has_succeeded);
            }
        }
    }
    let row = |((name, part), Tasks { closed, begun }): ((&str, _), Tasks<'_>)| RecordRow {
        name: name.into(),
        part,
        closed: closed.len(),
        cost: median(closed.iter().filter_map(|job| job.cost)),
        cycle_seconds: median(closed.iter().filter_map(|job| job.cycle_seconds)),
        working_seconds: median(closed.iter().filter_map(|job| job.working_seconds)),
        first_attempt: begun.into_iter().collect(),
    };
    groups.into_iter().map(row).collect()
}

/// So many out of so many.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    pub count: usize,
    pub of: usize,
}

impl Share {
    /// It never rounds to none or to all.
    pub fn percent(self) -> Option<String> {
        Some(match (self.count * 100 + self.of / 2).checked_div(self.of)? {
            0 if self.count > 0 => "<1%".into(),
            100 if self.count < self.of => ">99%".into(),
            percent => format!("{percent}%"),
        })
    }
}

impl FromIterator<bool> for Share {
    fn from_iter<I: IntoIterator<Item = bool>>(all: I) -> Self {
        all.into_iter().fold(Self::default(), |so_far, counts| Self {
            count: so_far.count + usize::from(counts),
            of: so_far.of + 1,
        })
    }
}

/// What the Metrics page is asked to show.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct MetricsQuestion {
    /// Today and the days before it. One day is shown by the hour.
    pub days: u16,
    pub workspace: Option<WorkspaceName>,
    pub split: Split,
    pub zone: Option<String>,
}

/// One column of the Metrics page's charts.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    pub label: String,
    pub closed: usize,
    /// Tasks that had been created and not closed, at its end. `None` for one that is yet to come.
    pub queue: Option<usize>,
}

/// All that the Metrics page shows.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct MetricsView {
    pub days: u16,
    /// How much of the period has passed.
    pub elapsed_seconds: u64,
    pub zone: String,
    pub workspaces: Vec<WorkspaceName>,
    /// As done, here and below.
    pub closed: usize,
    pub dropped: usize,
    pub closed_last_hour: usize,
    pub steps: Vec<Step>,
    pub cycle_seconds: Option<Median<u64>>,
    pub slow_cycle_seconds: Option<Median<u64>>,
    /// From creation to close.
    pub lead_seconds: Option<Median<u64>>,
    pub success: Share,
    pub reopened: Share,
    /// Failures among calls, for each tool.
    pub tools: Vec<(String, Share)>,
    pub workers: Vec<RecordRow>,
    pub models: Vec<RecordRow>,
    pub agents: Vec<RecordRow>,
    /// Who is clearly better at what, whatever the period.
    pub specialties: Vec<String>,
}

/// All of one worker's time on one bead.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stint {
    pub worker: String,
    pub bead: crate::ids::TaskId,
    pub workspace_folder: Option<String>,
    pub began_at: jiff::Timestamp,
    /// `None` while it lasts.
    pub ended_at: Option<jiff::Timestamp>,
    pub working: std::time::Duration,
    pub waiting: std::time::Duration,
}

/// A workspace's folder, a task in it, and when that was closed.
pub type Closure = (String, crate::ids::TaskId, jiff::Timestamp);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_of_an_even_number_is_between_the_middle_two() {
        let of = |dollars: &[f64]| median(dollars.iter().map(|&one| Money::from(one))).map(|found| found.value);
        assert_eq!(of(&[35.0, 3.0, 32.0, 17.0]), Some(24.5.into()));
        assert_eq!([of(&[3.0, 35.0, 17.0]), of(&[3.0]), of(&[])], [Some(17.0.into()), Some(3.0.into()), None]);
    }

    #[test]
    fn a_record_needs_enough_priced_tasks() {
        let job = |worker: &str, dollars: Option<f64>| Job {
            workspace: "shop".into(),
            kind: "task".into(),
            priority: Priority::default(),
            labels: Vec::new(),
            ended_at: None,
            by: Doers { worker: Some(worker.into()), ..Doers::default() },
            first_attempt: None,
            cost: dollars.map(Into::into),
            cycle_seconds: None,
            lead_seconds: None,
            working_seconds: None,
        };
        let seasoned = [9.0, 1.0, 2.0, 3.0, 1.0].map(|dollars| job("old", Some(dollars)));
        let jobs =
            [seasoned, [Some(1.0), Some(1.0), Some(1.0), Some(1.0), None].map(|dollars| job("new", dollars))].concat();
        let expected = TrackRecord { median_cost_usd: 2.0.into(), tasks: 5, is_of_its_model: false };
        assert_eq!(track_records(&jobs, false), [("old".into(), expected)].into());
        let rows = record_rows(&jobs, Doer::Worker, Split::Priority);
        assert_eq!((rows[0].part.as_deref(), rows[0].closed, rows[0].cost.unwrap().of), (Some("P2"), 5, 4));
    }
}
