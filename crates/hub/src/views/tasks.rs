//! Answers the Tasks page.

use std::path::PathBuf;

use forge_model::Timestamp;
use forge_model::format::shorten;
use forge_model::live::Topic;
use forge_model::task::{self, StateFilter, TaskQuery, TaskRow, TaskState};
use forge_model::views::{Arrangement, Folder, TasksQuestion, TasksView};

use super::places::shown;
use crate::session::{PAGE_WAIT, Session};
use crate::snapshot::Snapshot;

const MOST_ROWS: usize = 200;
const MOST_LABELS: usize = 200;
/// A run closes its task with its whole report, of which a row shows the start.
const REASON_LENGTH: usize = 200;

pub async fn tasks_view(session: &Session, question: TasksQuestion) -> TasksView {
    let snapshot = session.settled(Topic::Tasks, PAGE_WAIT).await;
    let labels = task::labels_in_use(&snapshot.boards, question.query.state).into_iter();
    let labels = labels.take(MOST_LABELS).map(Into::into).collect();
    let is_of_done = question.query.state == StateFilter::DONE;
    let has_a_learned_order = snapshot.has_a_learned_order(&question.query);
    let learned_notes = snapshot.learned_notes(&question.query);
    let mut view = TasksView { labels, has_a_learned_order, learned_notes, ..task_rows(&snapshot, question) };
    if is_of_done {
        session.reports(&snapshot).add_totals_to_finished(&mut view.list.rows).await;
    }
    for reason in view.list.rows.iter_mut().filter_map(|row| row.close_reason.as_mut()) {
        *reason = shorten(reason, REASON_LENGTH);
    }
    view
}

/// The best of the ready tasks that a worker can pick up.
pub fn ready_next(snapshot: &Snapshot, limit: usize) -> TasksView {
    let query = TaskQuery { state: StateFilter::Only(TaskState::Ready), limit: Some(limit), ..TaskQuery::default() };
    view_of(snapshot, flat(task::list_work(&snapshot.boards, &query), query.state), Arrangement::List, 0)
}

fn flat(list: task::TaskList, state: StateFilter) -> task::Tree {
    let total = list.counts.map_or(0, |counts| counts.of(state));
    task::Tree { list, branches: Vec::new(), total }
}

/// With no choices for the filters.
fn task_rows(snapshot: &Snapshot, question: TasksQuestion) -> TasksView {
    let TasksQuestion { mut query, arrangement, folded } = question;
    let limit = query.limit.unwrap_or(MOST_ROWS).min(MOST_ROWS);
    query.limit = Some(limit);
    let learned = snapshot.learned_order(&query);
    let rows = match arrangement {
        Arrangement::List => flat(task::list(&snapshot.boards, &query, &learned), query.state),
        Arrangement::Board => flat(task::columns(&snapshot.boards, &query, &learned), query.state),
        Arrangement::Tree => task::tree(&snapshot.boards, &query, &folded, &learned),
    };
    if query.offset > 0 && query.offset >= rows.total {
        query.offset = rows.total.saturating_sub(1) / limit.max(1) * limit;
        return task_rows(snapshot, TasksQuestion { query, arrangement, folded });
    }
    view_of(snapshot, rows, arrangement, query.offset)
}

fn view_of(snapshot: &Snapshot, rows: task::Tree, arrangement: Arrangement, offset: usize) -> TasksView {
    let task::Tree { list, branches, total } = rows;
    let now = Timestamp::now();
    let offers = |row: &TaskRow| snapshot.task(&row.key()).map(|task| task.offers(now)).unwrap_or_default();
    let folder = |path: &PathBuf| Folder { path: path.display().to_string(), shown: shown(&snapshot.places, path) };
    TasksView {
        arrangement,
        offers: list.rows.iter().map(offers).collect(),
        offset,
        list,
        branches,
        total,
        labels: Vec::new(),
        has_a_learned_order: false,
        learned_notes: Vec::new(),
        workspaces: snapshot.boards.iter().map(|board| board.workspace.clone()).collect(),
        searched: snapshot.searched.as_ref().map(|folders| folders.iter().map(folder).collect()),
    }
}
