//! The tools that read tasks.

use forge_chat::tools::reading::{TaskDetail, TaskQueue};
use forge_model::action::Refusal;
use forge_model::chat::{Cell, Findings, Table};
use forge_model::format::{counted, list, or_unknown};
use forge_model::ids::{TaskId, TaskKey};
use forge_model::run::RunState;
use forge_model::task::{Cause, RelatedTask, Root, StateFilter, TaskQuery, TaskRow, TaskState};

use super::names;
use super::tables::{Found, maybe, rows, warnings};
use crate::listings::{one_task, task_listing};
use crate::session::Session;

fn blockers(task: &TaskRow) -> String {
    const MOST: usize = 5;
    let more = task.blocked_by.len().checked_sub(MOST).filter(|&more| more > 0).map(|more| format!("{more} more"));
    let named: Vec<String> = task.blocked_by.iter().take(MOST).map(ToString::to_string).chain(more).collect();
    if named.is_empty() { String::new() } else { list(&named, "and") }
}

pub async fn task_queue(session: &Session, asked: TaskQueue) -> Found {
    let query = TaskQuery {
        state: asked.state.map(|state| state.0).unwrap_or_default(),
        priority: asked.priority.map(|priority| priority.0),
        label: asked.label,
        workspace: asked.workspace.map(Into::into),
        search: TaskQuery::checked_search(&asked.search.unwrap_or_default()).map_err(Refusal::new)?,
        since: None,
        sort: asked.sort.map(|sort| sort.0).unwrap_or_default(),
        offset: 0,
        limit: Some(rows(asked.limit)),
    };
    let listing = task_listing(session, &query).await.map_err(Refusal::new)?;
    let blockers: Vec<Cell> = listing.tasks.iter().map(|task| Cell::text(blockers(task))).collect();
    let has_blockers = listing.tasks.iter().any(|task| !task.blocked_by.is_empty());
    let row = |task: TaskRow| {
        let key = Cell::Task(task.key());
        let title = Cell::text(task.title);
        let workspace = Cell::text(task.workspace);
        [
            key,
            title,
            Cell::text(task.priority),
            Cell::text(task.state),
            Cell::number(task.score),
            Cell::number(task.unblocks_total),
            workspace,
        ]
    };
    let columns = ["Task", "Title", "Priority", "State", "Score", "Holds up", "Workspace"];
    let mut table =
        Table { total: listing.total, ..Table::new(columns, listing.tasks.into_iter().map(row), Table::MOST_ROWS) };
    if has_blockers {
        table.columns.push("Blocked by".into());
        table.rows.iter_mut().zip(blockers).for_each(|(row, cell)| row.push(cell));
    }
    let is_review = query.state == StateFilter::Only(TaskState::Review);
    let state = (query.state != StateFilter::All && !is_review).then(|| format!("{} ", query.state));
    let noun = format!(
        "{}{}task",
        state.unwrap_or_default(),
        query.priority.map(|priority| format!("{priority} ")).unwrap_or_default()
    );
    let place = if is_review { " in review" } else { "" };
    // Without these, a count of none would read as an empty queue.
    let narrowing = [
        (!query.search.is_empty()).then(|| format!(" matching \"{}\"", query.search)),
        query.label.as_ref().map(|label| format!(" labelled {label}")),
        query.workspace.as_ref().map(|name| format!(" in {name}")),
    ];
    let narrowing: String = narrowing.into_iter().flatten().collect();
    let summary = listing.total.map_or("No tasks could be read.".into(), |total| {
        format!("{}{place}{narrowing}, by {}.", counted(total, &noun), query.sort)
    });
    Ok(Findings::new(summary).with(table).noting(runs_in_review(session, &query)).noting(warnings(listing.warnings)))
}

pub async fn task_in_full(session: &Session, TaskDetail { task, workspace }: TaskDetail) -> Found {
    let key = names::task_by_its_start(&session.snapshot(), &task, workspace.as_deref())?.key();
    let found = one_task(session, key.id.as_str(), Some(key.workspace.as_str())).await?;
    let record = &found.task;
    let row = &found.task.row;
    let beside = |id: &TaskId| Cell::Task(TaskKey { id: id.clone(), ..key.clone() });
    let related_row = |how: &str, related: &RelatedTask| {
        let found = &related.found;
        let on_it = found.as_ref().and_then(|found| found.on_it.as_ref()).map(|who| &who.name);
        [
            Cell::text(how),
            Cell::Task(related.key(&key.workspace)),
            maybe(found.as_ref().map(|found| &found.title)),
            maybe(found.as_ref().map(|found| found.state)),
            maybe(on_it),
        ]
    };
    let cause = |Cause { through, root, .. }: &Cause| {
        let how = through.last().map_or("Blocked by".into(), |last| format!("Blocked, through {last}, by"));
        let other =
            |id, title: &str, state| [Cell::text(&how), id, Cell::text(title), Cell::text(state), Cell::unknown()];
        match root {
            Root::Task(other) => related_row(&how, other),
            Root::Decision { id, question } => other(Cell::text(id), question, "open decision"),
            Root::Cycle(id) => other(beside(id), "Its dependencies come back to it", "cycle"),
        }
    };
    let related = &record.related;
    let direct = related
        .dependencies
        .iter()
        .filter(|other| related.why_blocked.iter().all(|cause| cause.root != Root::Task((*other).clone())));
    let lines = (related.why_blocked.iter().map(cause))
        .chain(direct.map(|other| related_row("Depends on", other)))
        .chain(related.dependents.iter().map(|other| related_row("Holds up", other)))
        .chain(related.children.iter().map(|other| related_row("Child", other)));
    let held = match row.state {
        _ if !row.blocked_by.is_empty() => format!("It waits on {}", blockers(row)),
        TaskState::Blocked => "It was marked so by hand, and waits on no task or decision".into(),
        _ => "No task or decision blocks it".into(),
    };
    let cost =
        found.receipt.as_ref().filter(|receipt| receipt.totals.calls > 0).map(|receipt| receipt.totals.cost_text());
    let own = [
        beside(&key.id),
        Cell::text(row.priority),
        Cell::number(row.score),
        maybe(row.assignee.as_ref()),
        Cell::number(or_unknown(cost)),
        Cell::text(&key.workspace),
    ];
    let texts = [
        ("Description", &record.description),
        ("Acceptance criteria", &record.acceptance_criteria),
        ("Notes", &record.notes),
    ];
    let texts = texts
        .into_iter()
        .filter(|(_, text)| !text.trim().is_empty())
        .map(|(title, text)| format!("{title}: {}", text.trim()));
    let asks = record
        .asks
        .iter()
        .filter(|ask| ask.is_open())
        .take(5)
        .map(|ask| format!("{} asks: {} {}", ask.id, ask.asked.question, list(&ask.asked.choices(), "or")));
    let comment = record
        .comments
        .last()
        .map(|comment| format!("The last of {}: {}", counted(record.comments.len(), "comment"), comment.text));
    Ok(Findings::new(format_args!("{}, \"{}\", is {}. {held}.", key.id, Cell::text(&row.title), row.state))
        .with(Table::new(["How", "Task", "Title", "State", "On it"], lines, Table::USUAL_ROWS))
        .with(Table::new(["Task", "Priority", "Score", "Assignee", "Cost", "Workspace"], [own], 1))
        .noting(asks.chain(texts).chain(comment))
        .noting(warnings(found.warnings.clone())))
}

/// A tracker with no status for review has a run's task as active while its work waits for a person.
fn runs_in_review(session: &Session, query: &TaskQuery) -> Option<String> {
    if query.state != StateFilter::Only(TaskState::Review) {
        return None;
    }
    let snapshot = session.snapshot();
    let runs = snapshot.runs.all.iter().filter(|run| run.state == RunState::Review);
    let tasks = runs.filter_map(|run| snapshot.task_of(run));
    let ids: Vec<String> = tasks
        .filter(|task| task.state() != TaskState::Review)
        .filter(|task| query.workspace.as_ref().is_none_or(|name| *name == task.board().workspace.name))
        .map(|task| task.id().to_string())
        .collect();
    (!ids.is_empty()).then(|| format!("The work of a run waits for review on {}.", list(&ids, "and")))
}
