//! The tasks around one, and why it is blocked.

use forge_model::action::{Action, TaskChange};
use forge_model::ids::{TaskId, TaskKey, WorkspaceName};
use forge_model::task::{Cause, Found, Root, TaskLink, TaskState};
use forge_model::views::TaskDetail;
use leptos::prelude::*;

use super::{Opening, part};
use crate::actions::{Button, Form, RemoveButton, use_actions};
use crate::ui::{OnItMark, ProgressMark, TaskStateMark};

pub fn task_link(workspace: &WorkspaceName, link: &TaskLink, opening: Opening) -> AnyView {
    let id = view! { <span class="id">{link.id.to_string()}</span> };
    let Some(found) = &link.found else {
        let absence = if link.id.is_external() { " in another project" } else { " not in this workspace" };
        return view! { <span class="task-link">{id} <span class="muted">{absence}</span></span> }.into_any();
    };
    let key = TaskKey { workspace: workspace.clone(), id: link.id.clone() };
    view! { <a class="task-link" href=move || opening.run(Some(key.clone())) data-noscroll>{id} " " {found.title.clone()}</a> }.into_any()
}

pub fn why_blocked(detail: Memo<TaskDetail>, opening: Opening) -> AnyView {
    let select =
        |detail: &TaskDetail| (detail.row.workspace.clone(), detail.row.state, detail.related.why_blocked.clone());
    part(detail, select, move |(workspace, state, causes): (WorkspaceName, TaskState, Vec<Cause>)| {
        let answer = match (causes.is_empty(), state) {
            (false, _) => {
                view! { <ul>{causes.iter().map(|one| cause(&workspace, one, opening)).collect_view()}</ul> }.into_any()
            }
            (true, TaskState::Blocked) => {
                view! { <p>"Someone marked it as blocked. No dependency holds it."</p> }.into_any()
            }
            (true, _) => return ().into_any(),
        };
        view! { <section class="why"><h3>"Why is this blocked?"</h3> {answer}</section> }.into_any()
    })
}

fn cause(workspace: &WorkspaceName, cause: &Cause, opening: Opening) -> AnyView {
    let (root, standing) = match &cause.root {
        Root::Task(link) => (task_link(workspace, link, opening), link.found.clone().map(who_is_on)),
        Root::Decision { id, question } => (
            view! { <span class="id">{id.to_string()}</span> " " {question.clone()} }.into_any(),
            Some("An open decision".into_any()),
        ),
        Root::Cycle(id) => {
            let advice = "A cycle: none of these can start until one link is removed";
            (view! { <span class="id">{id.to_string()}</span> " again" }.into_any(), Some(advice.into_any()))
        }
    };
    let way = (!cause.through.is_empty()).then(|| view! { <div class="id">"through " {cause.way().join(" → ")}</div> });
    view! { <li><div>{root}</div> <div class="standing">{standing}</div> {way}</li> }.into_any()
}

fn who_is_on(Found { state, on_it, .. }: Found) -> AnyView {
    let who =
        on_it.map_or_else(|| "nobody is on it".into_any(), |on_it| view! { "with " <OnItMark on_it /> }.into_any());
    view! { <TaskStateMark state /> " · " {who} }.into_any()
}

pub fn lists(detail: Memo<TaskDetail>, opening: Opening) -> AnyView {
    let actions = use_actions();
    let select = |detail: &TaskDetail| {
        (detail.row.key(), detail.related.clone(), detail.row.progress, detail.workspace.writer.can_write())
    };
    part(detail, select, move |(task, related, progress, can_write)| {
        let workspace = task.workspace.clone();
        // `ends` gives the task that waits, and the one that it waits on.
        let list = |links: Vec<TaskLink>, ends: &dyn Fn(TaskId) -> Option<(TaskId, TaskId)>| {
            let line = |link: TaskLink| {
                let remove = ends(link.id.clone()).filter(|_| can_write).map(|(id, on)| {
                    let label = format!("Stop {id} waiting on {on}");
                    let action = Action::change(
                        TaskKey { workspace: workspace.clone(), id },
                        TaskChange::RemoveDependency { on },
                    );
                    view! { <RemoveButton label action /> }
                });
                let state = link.found.as_ref().map(|found| view! { <TaskStateMark state=found.state /> });
                view! { <li>{task_link(&workspace, &link, opening)} {state} {remove}</li> }
            };
            view! { <ul class="task-links">{links.into_iter().map(line).collect_view()}</ul> }.into_any()
        };
        let section = |title: &'static str, aside: AnyView, list: AnyView| {
            view! { <section aria-label=title><h3>{title} {aside}</h3> {list}</section> }
        };
        let children = progress.map(|progress| {
            section("Children", view! { <ProgressMark progress /> }.into_any(), list(related.children, &|_| None))
        });
        let waits_on = (can_write || !related.dependencies.is_empty()).then(|| {
            let depend = Form::Depend(task.clone());
            let add = can_write
                .then(|| view! { <Button label="Add dependency" on_press=move || actions.ask(depend.clone()) /> });
            section("Waits on", add.into_any(), list(related.dependencies, &|other| Some((task.id.clone(), other))))
        });
        let blocks = (!related.dependents.is_empty()).then(|| {
            section("Blocks", ().into_any(), list(related.dependents, &|other| Some((other, task.id.clone()))))
        });
        view! { {children} {waits_on} {blocks} }.into_any()
    })
}
