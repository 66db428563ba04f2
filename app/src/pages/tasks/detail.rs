//! One task, beside the list.

use forge_model::format::{counted, or_unknown};
use forge_model::ids::TaskKey;
use forge_model::live::Topic;
use forge_model::views::{TaskDetail, TaskLink};
use leptos::prelude::*;

use crate::calls;
use crate::links::TasksPlace;
use crate::live::live_view;
use crate::ui::{Age, Empty, Meter, PriorityMark, TaskStateMark, Time};

#[component]
pub fn Detail(task: TaskKey, place: Signal<TasksPlace>) -> impl IntoView {
    let content = move |detail: Signal<Option<TaskDetail>>| {
        let gone = || view! { <Empty title="No such task"><p>"It may have been deleted."</p></Empty> }.into_any();
        (move || detail.get().map_or_else(gone, |detail| body(detail, place))).into_any()
    };
    view! {
        <aside class="detail" aria-label="Task">
            <header>
                <span class="muted">{task.workspace.to_string()}</span>
                <span class="id">{task.id.to_string()}</span>
                <a class="close" href=move || place.get().opening(None).url() data-noscroll aria-label="Close"></a>
            </header>
            {live_view(&[Topic::Tasks], Signal::stored(task.clone()), calls::task, content)}
        </aside>
    }
}

fn body(detail: TaskDetail, place: Signal<TasksPlace>) -> AnyView {
    let score = score(&detail);
    let TaskDetail { row, description, held_by, .. } = detail;
    let link = |link: TaskLink| {
        let key = TaskKey { workspace: row.workspace.clone(), id: link.id.clone() };
        let id = view! { <span class="id">{link.id.to_string()}</span> };
        match link.found {
            Some((title, state)) => view! {
                <li>
                    <a class="task-link" href=move || place.get().opening(Some(key.clone())).url() data-noscroll>{id} " " {title}</a>
                    <TaskStateMark state />
                </li>
            }
            .into_any(),
            None => view! { <li>{id} <span class="muted">"not in this workspace"</span></li> }.into_any(),
        }
    };
    let held_by = (!held_by.is_empty()).then(|| {
        view! { <section><h3>"Waits on"</h3> <ul class="task-links">{held_by.into_iter().map(link).collect_view()}</ul></section> }
    });
    let labels = row.labels.iter().map(|label| view! { <span class="chip">{label.clone()}</span> }).collect_view();
    view! {
        <h2>{row.title}</h2>
        <dl class="facts">
            <dt>"State"</dt>
            <dd><TaskStateMark state=row.state status=row.status /></dd>
            <dt>"Priority"</dt>
            <dd><PriorityMark priority=row.priority /></dd>
            <dt>"Type"</dt>
            <dd class="capital">{row.kind.to_string()}</dd>
            <dt>"Assignee"</dt>
            <dd>{or_unknown(row.assignee)}</dd>
            <dt>"Created"</dt>
            <dd><Time at=row.created_at /></dd>
            <dt>"Updated"</dt>
            <dd><Time at=row.updated_at /></dd>
        </dl>
        <p class="labels">{labels}</p>
        {held_by}
        {score}
        {(!description.is_empty()).then(|| view! { <section><h3>"Description"</h3> <p class="plain-text">{description}</p></section> })}
    }
    .into_any()
}

fn score(TaskDetail { row, weights, .. }: &TaskDetail) -> AnyView {
    let parts = row.score_parts;
    let urgency = if parts.labels > 0 { "urgent" } else { "none urgent" };
    let lines = [
        ("Priority", row.priority.to_string().into_any(), parts.priority, weights.priority),
        ("Blocks", counted(row.blocks, "task").into_any(), parts.blockers, weights.blockers),
        ("Age", view! { <Age since=row.created_at /> }.into_any(), parts.age, weights.age),
        ("Labels", urgency.into_any(), parts.labels, weights.labels),
    ];
    let line = |(name, cause, points, most): (&'static str, AnyView, u8, u8)| {
        view! {
            <tr>
                <th scope="row">{name}</th>
                <td class="muted">{cause}</td>
                <td><Meter value=points of=most /></td>
                <td class="number">{points} <span class="muted">" / " {most}</span></td>
            </tr>
        }
    };
    view! {
        <section>
            <h3>"Score " <strong>{row.score}</strong></h3>
            <table class="score-parts"><tbody>{lines.map(line)}</tbody></table>
        </section>
    }
    .into_any()
}
