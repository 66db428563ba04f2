//! One project's part of the report: trouble first, and then what closed.

use forge_model::Timestamp;
use forge_model::attention::Item;
use forge_model::format::{counted, or_unknown};
use forge_model::ids::{TaskKey, WorkspaceName};
use forge_model::report::{ClosedTask, Project, StalledTask, WorkReport};
use forge_model::task::{Ending, Sort, StateFilter};

use crate::prelude::*;
use crate::ui::{Rows, Time};
use crate::urls::{self, TasksPlace};

/// The rest are folded, so that old claims do not bury what closed.
const MOST_STALLED: usize = 5;

/// A row of any of the three kinds.
#[derive(Debug, Clone, PartialEq)]
struct Line {
    key: String,
    /// The state of a task or a worker that it looks like, and its own word.
    mark: (&'static str, &'static str),
    id: String,
    title: String,
    href: String,
    notes: Vec<String>,
    at: Option<Timestamp>,
    cost: Option<String>,
}

fn task_url(key: TaskKey) -> String {
    TasksPlace::in_state(StateFilter::All).opening(Some(key)).url()
}

fn unmerged(item: &Item) -> Line {
    Line {
        key: item.id.to_string(),
        mark: ("waiting", "Unmerged"),
        id: or_unknown(item.bead.as_ref()),
        title: item.title.clone(),
        href: item.run.as_ref().map(urls::run).or_else(|| item.task().map(task_url)).unwrap_or_else(|| "/".into()),
        notes: Vec::new(),
        at: item.since,
        cost: None,
    }
}

fn stalled(task: &StalledTask) -> Line {
    Line {
        key: format!("stalled {}", task.id),
        mark: ("stuck", "Stalled"),
        id: task.id.to_string(),
        title: task.title.clone(),
        href: task_url(task.key()),
        notes: vec![task.reason.clone()],
        at: task.since,
        cost: None,
    }
}

fn closed(task: &ClosedTask) -> Line {
    Line {
        key: format!("closed {}", task.id),
        mark: if task.outcome == Ending::Dropped { ("draft", "Dropped") } else { ("done", "Done") },
        id: task.id.to_string(),
        title: task.title.clone(),
        href: task_url(task.key()),
        notes: task.notes(),
        at: Some(task.closed_at),
        cost: Some(or_unknown(task.totals.map(|totals| totals.cost_text()))),
    }
}

fn table(rows: Signal<Vec<Line>>) -> AnyView {
    view! { <table class="table outcomes" hidden=move || rows.read().is_empty()><Rows rows key=|line: &Line| line.key.clone() cells /></table> }.into_any()
}

fn cells(Line { mark: (look, word), id, title, href, notes, at, cost, .. }: Line) -> AnyView {
    view! {
        <td class="status"><span class="state" data-state=look><span>{word}</span></span></td>
        <td class="key id" title=id.clone()>{id.clone()}</td>
        <th scope="row" class="title">
            <a class="row-link" href=href>{if title.is_empty() { "(no title)".into() } else { title }}</a>
            {notes.into_iter().map(|note| view! { <p class="muted">{note}</p> }).collect_view()}
        </th>
        <td class="age number"><Time at /></td>
        <td class="cost number">{cost}</td>
    }
    .into_any()
}

pub fn section(name: WorkspaceName, report: Lasting<Memo<Option<WorkReport>>>) -> AnyView {
    let title = name.to_string();
    let project =
        Memo::new(move |_| report.read().as_ref()?.projects.iter().find(|project| project.name == name).cloned());
    let lines = move |of: fn(&Project) -> Vec<Line>| {
        Signal::derive(move || project.read().as_ref().map(of).unwrap_or_default())
    };
    let trouble = lines(|project| {
        let first_stalled = project.stalled.iter().take(MOST_STALLED).map(stalled);
        project.unmerged.iter().map(unmerged).chain(first_stalled).collect()
    });
    let folded = lines(|project| project.stalled.iter().skip(MOST_STALLED).map(stalled).collect());
    let finished = lines(|project| project.closed.iter().map(closed).collect());
    let more = move || {
        let project = project.get()?;
        let count = project.closed_count?.checked_sub(project.closed.len()).filter(|&count| count > 0)?;
        let all = TasksPlace::in_state(StateFilter::DONE).filtered(|query| {
            query.workspace = Some(project.name);
            query.since = report.read().as_ref().and_then(|report| report.since);
            query.sort = Sort::Closed;
        });
        Some(view! { <p class="footnote"><a href=all.url()>{counted(count, "more closed task")}</a></p> })
    };
    view! {
        <section class="panel" aria-label=title.clone()>
            <header>
                <h2>{title.clone()}</h2>
                <div class="aside">{move || project.read().as_ref().map(Project::summary)}</div>
            </header>
            {table(trouble)}
            <Show when=move || !folded.read().is_empty()>
                <details>
                    <summary class="footnote">{move || counted(folded.read().len(), "more stalled task")}</summary>
                    {table(folded)}
                </details>
            </Show>
            {table(finished)}
            {more}
        </section>
    }
    .into_any()
}
