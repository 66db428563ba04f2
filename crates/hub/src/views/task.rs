//! One task in full, for the page and for programs.

use forge_model::action::{Fields, Prose, Seen};
use forge_model::ids::TaskKey;
use forge_model::live::Topic;
use forge_model::privacy::Private;
use forge_model::run::check_runnable;
use forge_model::run::with_output;
use forge_model::task::{self, BoardTask, Comment, Happening, Related, RelatedTask, TaskRecord};
use forge_model::views::{ShownComment, TaskDetail};
use forge_model::worker::Crew;
use forge_model::workspace::Tracker;
use forge_render::markdown;
use strum::VariantArray;

use super::runs::lane;
use crate::session::{PAGE_WAIT, Session};
use crate::snapshot::Snapshot;

/// The most items that the page shows in each of a task's lists.
const SHOWN: usize = 100;

pub async fn task_detail(session: &Session, key: &TaskKey) -> Option<TaskDetail> {
    let snapshot = session.settled(Topic::Tasks, PAGE_WAIT).await;
    let task = snapshot.task(key)?;
    let crew = Crew::new(&snapshot.workers);
    let record = task.record();
    let zone = session.zone();
    let history = task::history(record, recorded_history(session, task, SHOWN).await);
    let history = history.into_iter().map(|happening| happening.in_zone(&zone)).collect();
    let written = Prose::VARIANTS.iter().filter(|prose| !prose.of(record).trim().is_empty());
    let comment = |comment: &Comment| ShownComment {
        author: comment.author.clone(),
        at: comment.created_at,
        html: markdown::render(&comment.text),
    };
    let asks: Vec<_> = task.asks().map(|ask| with_output(ask, task.board(), &snapshot.runs.all)).collect();
    let asks = Private::new(asks).redacted_for(&session.who);
    let has_work_left = !task.is_finished() && task.progress().is_some_and(|progress| progress.unfinished() > 0);
    let forecast = if has_work_left { Some(session.reports(&snapshot).forecast(task, None).await) } else { None };
    Some(TaskDetail {
        row: task.into(),
        workspace: task.board().workspace.clone(),
        weights: snapshot.config.scoring.weights,
        parent: task.parent().map(|parent| RelatedTask::seen_from(task.board(), parent, &crew)),
        on_it: crew.on(task),
        related: Related::to(task, &crew, SHOWN),
        fields: Fields::of(record),
        prose: written.map(|&prose| (prose, markdown::render(prose.of(record)))).collect(),
        close_reason: record.close_reason.clone().filter(|_| task.is_finished()),
        comments: record.comments[record.comments.len().saturating_sub(SHOWN)..].iter().map(comment).collect(),
        comment_count: record.comments.len(),
        history,
        asks,
        run: snapshot
            .runs
            .all
            .iter()
            .rfind(|run| run.is_for(&task.board().workspace.path, task.id()))
            .map(|run| lane(&snapshot, run)),
        branches: snapshot.branches_of(task).cloned().collect(),
        can_be_run: check_runnable(task, &snapshot.runs.all).is_ok(),
        receipt: session.reports(&snapshot).receipt(task).await,
        forecast,
        seen: Seen::of(record),
        moves: task.moves(),
        lack: task.lack(),
        is_deferred: task.has_own_deferral(),
    })
}

pub async fn task_record(session: &Session, snapshot: &Snapshot, task: BoardTask<'_>) -> TaskRecord {
    let mut record =
        TaskRecord::new(task, &Crew::new(&snapshot.workers), recorded_history(session, task, usize::MAX).await);
    record.asks = Private::new(record.asks).redacted_for(&session.who);
    record
}

/// Cards keep their own history. For a bead there is only what was done through FORGE.
async fn recorded_history(session: &Session, task: BoardTask<'_>, limit: usize) -> Vec<Happening> {
    let workspace = &task.board().workspace;
    let store = &session.hub.store;
    // A warning says so if the node or the database cannot be asked.
    if workspace.tracker == Tracker::Cards {
        session.hub.node.card_history(task.key(), limit).await.unwrap_or_default()
    } else if store.exists() {
        store.task_history(&workspace.path, task.id(), limit).await.unwrap_or_default()
    } else {
        Vec::new()
    }
}
