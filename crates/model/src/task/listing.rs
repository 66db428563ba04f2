//! Filters, sorts and pages the tasks of several boards.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashSet;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::search::Search;
use super::{
    Board, BoardTask, Kind, LearnedOrder, Priority, Progress, Score, Sort, StateFilter, Task, TaskQuery, TaskState,
};
use crate::ids::{TaskId, TaskKey, WorkspaceName};
use crate::spend::Totals;

/// A task as lists show it. These fields are the public JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TaskRow {
    pub id: TaskId,
    pub workspace: WorkspaceName,
    pub title: String,
    pub state: TaskState,
    /// In its store's own spelling.
    pub status: String,
    pub priority: Priority,
    pub score: u8,
    pub score_parts: Score,
    /// In the learned order, what puts it ahead of the usual ready task.
    pub reasons: Vec<String>,
    pub blocked_by: Vec<TaskId>,
    /// What it waits for in other workspaces, if its tracker does not hold it for that. A parent that waits so is here too.
    pub waits_elsewhere: Vec<TaskId>,
    pub blocks: usize,
    pub unblocks: usize,
    pub unblocks_total: usize,
    pub progress: Option<Progress>,
    #[serde(rename = "type")]
    pub kind: Kind,
    pub assignee: Option<String>,
    pub labels: Vec<String>,
    pub parent: Option<TaskId>,
    #[schemars(with = "Option<crate::Time>")]
    pub created_at: Option<Timestamp>,
    #[schemars(with = "Option<crate::Time>")]
    pub updated_at: Option<Timestamp>,
    #[schemars(with = "Option<crate::Time>")]
    pub deferred_until: Option<Timestamp>,
    #[schemars(with = "Option<crate::Time>")]
    pub closed_at: Option<Timestamp>,
    /// `None` while it is unfinished.
    pub outcome: Option<Ending>,
    pub close_reason: Option<String>,
    /// Of a finished task's own calls, where a list has asked the ledger and that has any.
    pub totals: Option<Totals>,
}

/// How a task was finished.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Ending {
    Done,
    Dropped,
}

impl Task {
    pub fn ending(&self) -> Option<Ending> {
        self.is_finished().then(|| if self.is_dropped() { Ending::Dropped } else { Ending::Done })
    }

    /// A finished task that does not say when it was closed was so by its last change.
    pub fn finished_at(&self) -> Option<Timestamp> {
        self.closed_at.or(self.updated_at).filter(|_| self.is_finished())
    }
}

impl TaskRow {
    pub fn waits_on(&self) -> Vec<TaskId> {
        [&self.blocked_by[..], &self.waits_elsewhere].concat()
    }

    pub fn key(&self) -> TaskKey {
        TaskKey { workspace: self.workspace.clone(), id: self.id.clone() }
    }
}

impl From<BoardTask<'_>> for TaskRow {
    fn from(task: BoardTask<'_>) -> Self {
        let record = task.record();
        Self {
            id: record.id.clone(),
            workspace: task.board().workspace.name.clone(),
            title: record.title.clone(),
            state: task.state(),
            status: task.board().workspace.tracker.word(&record.status).into(),
            priority: record.priority,
            score: task.score().total(),
            score_parts: task.score(),
            reasons: Vec::new(),
            blocked_by: task.blocked_by().to_vec(),
            waits_elsewhere: task.board().across().unheeded(task).to_vec(),
            blocks: task.blocks(),
            unblocks: task.downstream().freed,
            unblocks_total: task.downstream().waiting,
            progress: task.progress(),
            kind: record.kind.clone(),
            assignee: record.assignee.clone(),
            labels: record.labels.clone(),
            parent: task.parent().map(|parent| parent.record().id.clone()),
            created_at: record.created_at,
            updated_at: record.updated_at,
            deferred_until: task.deferred_until(),
            closed_at: record.finished_at(),
            outcome: record.ending(),
            close_reason: record.close_reason.clone(),
            totals: None,
        }
    }
}

/// How many tasks are in each state.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StateCounts([usize; TaskState::VARIANTS.len()]);

impl StateCounts {
    pub fn add(&mut self, state: TaskState) {
        self.0[state as usize] += 1;
    }

    pub fn of(&self, filter: StateFilter) -> usize {
        TaskState::VARIANTS.iter().filter(|&&state| filter.admits(state)).map(|&state| self.0[state as usize]).sum()
    }
}

/// The tasks that a query finds.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskList {
    pub rows: Vec<TaskRow>,
    /// How many tasks in each state pass the query's other filters. `None` when no store could be read.
    pub counts: Option<StateCounts>,
}

pub fn list(boards: &[Arc<Board>], query: &TaskQuery, learned: &LearnedOrder) -> TaskList {
    let (found, counts) = find(boards, query);
    TaskList { rows: page(found, query, learned), counts }
}

/// As [`list`], with no epic among the rows: an epic is done through its children, and nobody picks it up.
pub fn list_work(boards: &[Arc<Board>], query: &TaskQuery) -> TaskList {
    let (mut found, counts) = find(boards, query);
    found.retain(|task| task.record().kind != Kind::Epic);
    TaskList { rows: page(found, query, &LearnedOrder::default()), counts }
}

/// The first `limit` tasks in each state, whatever the query's own state. Finished ones come newest first.
pub fn columns(boards: &[Arc<Board>], query: &TaskQuery, learned: &LearnedOrder) -> TaskList {
    let (found, counts) = find(boards, &TaskQuery { state: StateFilter::All, ..query.clone() });
    let column = |&state: &TaskState| {
        let sort = if state == TaskState::Done { Sort::Closed } else { query.sort };
        let tasks = found.iter().copied().filter(|task| task.state() == state).collect();
        page(tasks, &TaskQuery { sort, offset: 0, ..query.clone() }, learned)
    };
    TaskList { rows: TaskState::VARIANTS.iter().flat_map(column).collect(), counts }
}

/// The tasks that match, board by board, and how many would in each state.
pub(crate) fn find<'a>(boards: &'a [Arc<Board>], query: &TaskQuery) -> (Vec<BoardTask<'a>>, Option<StateCounts>) {
    let search = Search::new(&query.search);
    let boards =
        || boards.iter().filter(|board| query.workspace.as_ref().is_none_or(|name| *name == board.workspace.name));
    let mut counts = StateCounts::default();
    let passing = boards().flat_map(|board| board.tasks()).filter(|task| passes(task.record(), query));
    let mut found = search.among(passing.collect());
    found.iter().for_each(|task| counts.add(task.state()));
    found.retain(|task| query.state.admits(task.state()));
    (found, boards().any(|board| board.workspace.freshness.has_data()).then_some(counts))
}

fn page(found: Vec<BoardTask<'_>>, query: &TaskQuery, learned: &LearnedOrder) -> Vec<TaskRow> {
    let end = query.limit.map_or(usize::MAX, |limit| query.offset.saturating_add(limit));
    let tasks = first(found, end, |a, b| learned.compare(a, b, query.sort));
    tasks.into_iter().skip(query.offset).map(|task| TaskRow { reasons: learned.reasons(task), ..task.into() }).collect()
}

/// The first `count` in this order, without sorting the rest.
pub(crate) fn first<'a>(
    mut tasks: Vec<BoardTask<'a>>,
    count: usize,
    order: impl Fn(BoardTask<'a>, BoardTask<'a>) -> Ordering,
) -> Vec<BoardTask<'a>> {
    let order = |a: &BoardTask<'a>, b: &BoardTask<'a>| order(*a, *b);
    if count < tasks.len() {
        tasks.select_nth_unstable_by(count, order);
        tasks.truncate(count);
    }
    tasks.sort_unstable_by(order);
    tasks
}

/// The labels of the tasks that `state` admits, in order.
pub fn labels_in_use(boards: &[Arc<Board>], state: StateFilter) -> BTreeSet<&str> {
    let tasks = boards.iter().flat_map(|board| board.tasks()).filter(|task| state.admits(task.state()));
    // Collecting them in order would first sort every use of each.
    let distinct: HashSet<&str> = tasks.flat_map(|task| &task.record().labels).map(String::as_str).collect();
    distinct.into_iter().collect()
}

fn passes(task: &Task, query: &TaskQuery) -> bool {
    let changed_at = || task.finished_at().or(task.updated_at).or(task.created_at);
    query.priority.is_none_or(|priority| priority == task.priority)
        && query.since.is_none_or(|since| changed_at() >= Some(since))
        && query.label.as_ref().is_none_or(|wanted| task.labels.iter().any(|label| label.eq_ignore_ascii_case(wanted)))
}

/// A total order, so that rows keep their places from one refresh to the next.
pub fn compare(a: BoardTask<'_>, b: BoardTask<'_>, sort: Sort) -> Ordering {
    let created = |task: BoardTask<'_>| task.record().created_at.unwrap_or(Timestamp::MAX);
    let by_record = |task: BoardTask<'_>| (task.record().priority, created(task));
    let chosen = match sort {
        Sort::Score | Sort::Learned => Ordering::Equal,
        Sort::Priority => a.record().priority.cmp(&b.record().priority),
        Sort::Age => created(a).cmp(&created(b)),
        Sort::Blockers => b.blocks().cmp(&a.blocks()),
        Sort::Updated => b.record().updated_at.cmp(&a.record().updated_at),
        Sort::Closed => b.record().finished_at().cmp(&a.record().finished_at()),
    };
    chosen
        .then_with(|| b.score().total().cmp(&a.score().total()))
        .then_with(|| by_record(a).cmp(&by_record(b)))
        .then_with(|| a.board().workspace.name.cmp(&b.board().workspace.name))
        .then_with(|| a.record().id.cmp(&b.record().id))
}

#[cfg(test)]
mod tests {
    use jiff::SignedDuration;

    use super::*;
    use crate::health::Freshness;
    use crate::task::testing::{NOW, board, board_at, task};
    use crate::workspace::Tracker;

    fn boards() -> Vec<Arc<Board>> {
        let shop = vec![
            Task { priority: Priority::HIGHEST, title: "Größe (cm) is wrong".into(), ..task("urgent") },
            Task { created_at: Some(NOW - SignedDuration::from_hours(48)), labels: vec!["Tax".into()], ..task("old") },
            Task { description: "Needs the VAT table".into(), ..task("root") },
            task("leaf blocks>root"),
            task("shipped closed"),
        ];
        vec![Arc::new(board(Tracker::Br, shop)), Arc::new(board_at("api", Tracker::Br, vec![task("leaf")], NOW))]
    }

    fn listed(parameters: &[(&str, &str)]) -> TaskList {
        let mut query = TaskQuery::default();
        for (name, value) in parameters {
            query.set(name, value).unwrap();
        }
        list(&boards(), &query, &LearnedOrder::default())
    }

    #[track_caller]
    fn check(parameters: &[(&str, &str)], expected: &[&str]) {
        assert_eq!(listed(parameters).rows.iter().map(|row| row.id.as_str()).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn sorts_and_pages() {
        check(&[], &["urgent", "root", "old", "leaf", "leaf"]);
        check(&[("offset", "1"), ("limit", "2")], &["root", "old"]);
        check(&[("sort", "age"), ("limit", "1")], &["old"]);
        check(&[("sort", "blockers"), ("limit", "1")], &["root"]);
        check(&[("offset", "99")], &[]);
    }

    #[test]
    fn filters() {
        check(&[("state", "done")], &["shipped"]);
        check(&[("priority", "P0")], &["urgent"]);
        check(&[("label", "tax")], &["old"]);
        check(&[("workspace", "api")], &["leaf"]);
    }

    #[test]
    fn search_is_literal_and_needs_every_word() {
        check(&[("search", "GRÖßE (cm")], &["urgent"]);
        check(&[("search", "vat root")], &["root"]);
        check(&[("search", "vat old")], &[]);
        check(&[("search", ".*")], &[]);
    }

    #[test]
    fn counts_follow_every_filter_but_the_state() {
        let counts = listed(&[("state", "ready"), ("search", "leaf")]).counts.unwrap();
        assert_eq!(["ready", "blocked", "all"].map(|state| counts.of(state.parse().unwrap())), [1, 1, 2]);
    }

    #[test]
    fn an_unreadable_store_has_no_counts() {
        let mut unreadable = board(Tracker::Bd, Vec::new());
        unreadable.workspace.freshness = Freshness::Unavailable;
        assert_eq!(list(&[Arc::new(unreadable)], &TaskQuery::default(), &LearnedOrder::default()).counts, None);
    }
}
