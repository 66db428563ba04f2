//! Answers the Tasks page.

use std::path::PathBuf;

use forge_model::Timestamp;
use forge_model::format::shorten;
use forge_model::live::Topic;
use forge_model::task::{self, StateFilter, TaskRow};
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
    let mut view = TasksView { labels, ..task_rows(&snapshot, question) };
    if is_of_done {
        session.reports(&snapshot).add_totals_to_finished(&mut view.list.rows).await;
    }
    for reason in view.list.rows.iter_mut().filter_map(|row| row.close_reason.as_mut()) {
        *reason = shorten(reason, REASON_LENGTH);
    }
    view
}

/// With no choices for the filters.
pub fn task_rows(snapshot: &Snapshot, question: TasksQuestion) -> TasksView {
    let TasksQuestion { mut query, arrangement, folded } = question;
    let limit = query.limit.unwrap_or(MOST_ROWS).min(MOST_ROWS);
    query.limit = Some(limit);
    let flat = |list: task::TaskList| {
        let total = list.counts.map_or(0, |counts| counts.of(query.state));
        task::Tree { list, branches: Vec::new(), total }
    };
    let task::Tree { list, branches, total } = match arrangement {
        Arrangement::List => flat(task::list(&snapshot.boards, &query)),
        Arrangement::Board => flat(task::columns(&snapshot.boards, &query)),
        Arrangement::Tree => task::tree(&snapshot.boards, &query, &folded),
    };
    if query.offset > 0 && query.offset >= total {
        query.offset = total.saturating_sub(1) / limit.max(1) * limit;
        return task_rows(snapshot, TasksQuestion { query, arrangement, folded });
    }
    let now = Timestamp::now();
    let offers = |row: &TaskRow| snapshot.task(&row.key()).map(|task| task.offers(now)).unwrap_or_default();
    let folder = |path: &PathBuf| Folder { path: path.display().to_string(), shown: shown(&snapshot.places, path) };
    TasksView {
        arrangement,
        offers: list.rows.iter().map(offers).collect(),
        offset: query.offset,
        list,
        branches,
        total,
        labels: Vec::new(),
        workspaces: snapshot.boards.iter().map(|board| board.workspace.clone()).collect(),
        searched: snapshot.searched.as_ref().map(|folders| folders.iter().map(folder).collect()),
    }
}
