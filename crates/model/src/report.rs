//! What a period has come to in each project: what closed and why, what is unmerged or stalled, and the cost.

use jiff::civil::Date;
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::attention::{Item, Need};
use crate::format::{counted, or_unknown, shorten, some_of};
use crate::ids::{CommitId, TaskId, TaskKey, WorkspaceName};
use crate::run::{Run, TaskBranch};
use crate::spend::Totals;
use crate::task::{Board, BoardTask, Ending, Kind, Priority, TaskState};
use crate::worker::Worker;

/// A task in progress with no worker on it has stalled once it has not changed for this long.
const QUIET: SignedDuration = SignedDuration::from_hours(24);
/// The items that keep their task from going on.
const STALLING: [Need; 9] = [
    Need::Waiting,
    Need::Turn,
    Need::Decision,
    Need::Limited,
    Need::Stuck,
    Need::RunPaused,
    Need::Review,
    Need::AbandonedClaim,
    Need::Dead,
];
/// A run closes its task with its whole report.
const GIST_LENGTH: usize = 240;

/// A report as it is asked for. With neither end it is of today and the six days before.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReportQuestion {
    /// A day, a time, a length or a word such as `today`, as it was typed.
    pub since: Option<String>,
    /// The last day.
    pub until: Option<String>,
    pub workspace: Option<WorkspaceName>,
    pub zone: Option<String>,
}

/// These fields are the public JSON, as are those of the types below.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct WorkReport {
    /// `None` if it goes back to the start.
    #[schemars(with = "Option<crate::Time>")]
    pub since: Option<Timestamp>,
    /// The first instant that is not in it. `None` if it runs up to now.
    #[schemars(with = "Option<crate::Time>")]
    pub until: Option<Timestamp>,
    pub zone: String,
    /// In words, as `Since 2026-03-02`.
    pub period: String,
    pub projects: Vec<Project>,
    /// Of all these projects. `None` while the ledger cannot be read.
    pub totals: Option<Totals>,
}

/// One workspace's part of a report.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Project {
    pub name: WorkspaceName,
    pub path: String,
    /// The latest first.
    pub closed: Vec<ClosedTask>,
    /// How many closed. A page lists only the first of them. `None` if its tasks cannot be read.
    pub closed_count: Option<usize>,
    /// These two are as things stand now, whatever the period.
    pub unmerged: Vec<Item>,
    pub stalled: Vec<StalledTask>,
    /// All that was spent in it during the period, on a task or not.
    pub totals: Option<Totals>,
}

/// A task that was closed during the period.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ClosedTask {
    pub id: TaskId,
    pub workspace: WorkspaceName,
    pub title: String,
    #[serde(rename = "type")]
    pub kind: Kind,
    pub priority: Priority,
    pub assignee: Option<String>,
    #[schemars(with = "crate::Time")]
    pub closed_at: Timestamp,
    pub outcome: Ending,
    pub close_reason: Option<String>,
    /// Where it was worked on, if no run did it.
    pub branches: Vec<TaskBranch>,
    /// The commits by which runs, or `forge land`, put it on the base branch.
    pub merge_commits: Vec<CommitId>,
    /// Of its own calls, whenever they were made. `None` if none is known.
    pub totals: Option<Totals>,
}

/// An unfinished task that is not going on.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct StalledTask {
    pub id: TaskId,
    pub workspace: WorkspaceName,
    pub title: String,
    /// That of its item in the inbox, if it has one.
    pub kind: Option<Need>,
    pub reason: String,
    #[schemars(with = "Option<crate::Time>")]
    pub since: Option<Timestamp>,
}

/// All that the Report page shows.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReportView {
    /// Or why there is none.
    pub report: Result<WorkReport, String>,
    /// Its first and last day.
    pub days: [Option<Date>; 2],
    /// Choices for the filter.
    pub workspaces: Vec<WorkspaceName>,
}

impl WorkReport {
    /// As `3 tasks closed, 1 unmerged, $4.10 spent`.
    pub fn summary(&self) -> String {
        summary(&self.projects, self.totals)
    }
}

impl Project {
    pub fn summary(&self) -> String {
        summary(std::slice::from_ref(self), self.totals)
    }

    /// Whether there is nothing to say of it. One that cannot be read is not known to be quiet.
    pub fn is_quiet(&self) -> bool {
        let has_spent = self.totals.is_some_and(|totals| totals.tokens() > 0);
        self.closed_count == Some(0) && self.unmerged.is_empty() && self.stalled.is_empty() && !has_spent
    }
}

fn summary(projects: &[Project], totals: Option<Totals>) -> String {
    let closed = projects.iter().filter_map(|project| project.closed_count).reduce(|sum, count| sum + count);
    let some = |count: usize, word: &str| (count > 0).then(|| format!("{count} {word}"));
    let parts = [
        Some(closed.map_or("No tasks could be read".into(), |count| format!("{} closed", counted(count, "task")))),
        some(projects.iter().map(|project| project.unmerged.len()).sum(), "unmerged"),
        some(projects.iter().map(|project| project.stalled.len()).sum(), "stalled"),
        Some(format!("{} spent", or_unknown(totals.map(|totals| totals.cost_text())))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

impl ClosedTask {
    /// `None` if it is unfinished, or does not say when it was closed.
    pub fn of(task: BoardTask<'_>, branches: Vec<TaskBranch>, runs: &[Run], totals: Option<Totals>) -> Option<Self> {
        let record = task.record();
        let runs = runs.iter().filter(|run| run.carries(task));
        Some(Self {
            id: record.id.clone(),
            workspace: task.board().workspace.name.clone(),
            title: record.title.clone(),
            kind: record.kind.clone(),
            priority: record.priority,
            assignee: record.assignee.clone(),
            closed_at: record.finished_at()?,
            outcome: record.ending()?,
            close_reason: record.close_reason.clone(),
            branches,
            merge_commits: runs.filter_map(|run| run.merge_commit.clone()).collect(),
            totals,
        })
    }

    pub fn key(&self) -> TaskKey {
        TaskKey { workspace: self.workspace.clone(), id: self.id.clone() }
    }

    /// What the page, the text and the Markdown each say under its title, a line each.
    pub fn notes(&self) -> Vec<String> {
        let mut lines = Vec::from_iter(gist(self.close_reason.as_deref()));
        for work in &self.branches {
            let commits = if work.commits.is_empty() { String::new() } else { format!(": {}", some_of(&work.commits)) };
            lines.push(format!("On {}, {}{commits}", work.branch, work.standing()));
        }
        lines.extend(self.merge_commits.iter().map(|commit| format!("Landed as {commit:.8}")));
        lines
    }
}

/// The start of a reason for closing, on one line. `None` for a tracker's own filler, which says nothing.
pub fn gist(reason: Option<&str>) -> Option<String> {
    let words = reason?.split_whitespace().collect::<Vec<_>>().join(" ");
    let is_filler = ["", "closed", "done"].iter().any(|filler| words.eq_ignore_ascii_case(filler));
    (!is_filler).then(|| shorten(&words, GIST_LENGTH))
}

impl StalledTask {
    pub fn key(&self) -> TaskKey {
        TaskKey { workspace: self.workspace.clone(), id: self.id.clone() }
    }

    /// Each task once: those with one of the `items`, in that order, and then those that have failed or been left.
    pub fn all_on(board: &Board, items: &[Item], workers: &[Worker], now: Timestamp) -> Vec<Self> {
        let name = &board.workspace.name;
        let stalled = |task: BoardTask<'_>, kind, reason: &str, since| Self {
            id: task.id().clone(),
            workspace: name.clone(),
            title: task.record().title.clone(),
            kind,
            reason: reason.into(),
            since,
        };
        let of_an_item = |item: &Item| {
            let key = item.task().filter(|key| key.workspace == *name && STALLING.contains(&item.kind))?;
            let task = board.get(key.id.as_str()).filter(|task| !task.is_finished())?;
            Some(stalled(task, Some(item.kind), &item.title, item.since))
        };
        let of_its_own = |task: BoardTask<'_>| {
            let changed_at = task.record().updated_at;
            let is_left = || {
                // An epic is in progress for as long as its tasks are.
                task.progress().is_none()
                    && changed_at.is_some_and(|at| now.duration_since(at) >= QUIET)
                    && workers.iter().all(|worker| worker.task_key() != Some(task.key()))
            };
            match task.state() {
                TaskState::Failed => Some(stalled(task, None, "It has failed", changed_at)),
                TaskState::Active if is_left() => {
                    Some(stalled(task, None, "It is in progress, and no worker is on it", changed_at))
                }
                _ => None,
            }
        };
        let mut all: Vec<Self> =
            items.iter().filter_map(of_an_item).chain(board.tasks().filter_map(of_its_own)).collect();
        let mut seen = std::collections::HashSet::new();
        all.retain(|task| seen.insert(task.id.clone()));
        all
    }
}
