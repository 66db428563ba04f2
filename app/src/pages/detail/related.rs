//! The tasks around one, and why it is blocked.

use forge_model::action::{Action, TaskChange};
use forge_model::ids::{TaskKey, WorkspaceName};
use forge_model::task::{Cause, Found, RelatedTask, Root, TaskState};
use forge_model::views::TaskDetail;

use super::{Opening, can_write, items, part};
use crate::actions::{Button, Form, RemoveButton, use_actions};
use crate::prelude::*;
use crate::ui::{OnItMark, ProgressMark, TaskStateMark};

pub fn task_link(workspace: &WorkspaceName, related: &RelatedTask, opening: Opening) -> AnyView {
    let id = view! { <span class="id">{related.id.to_string()}</span> };
    let Some(found) = &related.found else {
        return view! { <span class="task-link">{id} " " <span class="muted">{related.absence()}</span></span> }
            .into_any();
    };
    let key = related.key(workspace);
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
        let heading = match state {
            TaskState::Ready => "Ready for its tracker, but it waits on another workspace",
            _ => "Why is this blocked?",
        };
        view! { <section class="why"><h3>{heading}</h3> {answer}</section> }.into_any()
    })
}

fn cause(workspace: &WorkspaceName, cause: &Cause, opening: Opening) -> AnyView {
    let (root, standing) = match &cause.root {
        Root::Task(related) => (task_link(workspace, related, opening), related.found.clone().map(who_is_on)),
        Root::Decision { id, question } => (
            view! { <span class="id">{id.to_string()}</span> " " {question.clone()} }.into_any(),
            Some("An open decision".into_any()),
        ),
        Root::Cycle(id) => {
            let advice = "A cycle: none of these can start until one dependency is removed";
            (view! { <span class="id">{id.to_string()}</span> " again" }.into_any(), Some(advice.into_any()))
        }
    };
    let way = (!cause.through.is_empty()).then(|| view! { <div class="id">"through " {cause.way().join(" → ")}</div> });
    view! { <li><div>{root}</div> <div class="standing">{standing}</div> {way}</li> }.into_any()
}

fn who_is_on(Found { state, on_it, is_dropped, elsewhere, .. }: Found) -> AnyView {
    if is_dropped {
        return "It was dropped. To go ahead without it, remove the dependency".into_any();
    }
    if state == TaskState::Done && elsewhere.is_some() {
        return "It is closed, but this workspace's tracker does not count that".into_any();
    }
    let who =
        on_it.map_or_else(|| "nobody is on it".into_any(), |on_it| view! { "with " <OnItMark on_it /> }.into_any());
    view! { <TaskStateMark state /> " · " {who} }.into_any()
}

#[derive(Clone, Copy)]
enum Relation {
    Child,
    Dependency,
    Dependent,
}

pub fn lists(detail: Memo<TaskDetail>, opening: Opening) -> AnyView {
    let actions = use_actions();
    let can_write = can_write(detail);
    let task = move || detail.read_untracked().row.key();
    let list = move |relation: Relation, select: fn(&TaskDetail) -> Vec<RelatedTask>| {
        view! { <ul class="task-links">{items(detail, select, move |related| line(task(), related, relation, can_write, opening))}</ul> }
    };
    view! {
        <Show when=move || !detail.read().related.children.is_empty()>
            <section aria-label="Children">
                <h3>"Children" {move || detail.read().row.progress.map(|progress| view! { <ProgressMark progress /> })}</h3>
                {list(Relation::Child, |detail| detail.related.children.clone())}
            </section>
        </Show>
        <Show when=move || can_write.get() || !detail.read().related.dependencies.is_empty()>
            <section aria-label="Waits on">
                <h3>
                    "Waits on"
                    <Show when=move || can_write.get()><Button label="Add dependency" on_press=move || actions.ask(Form::Depend(task())) /></Show>
                </h3>
                {list(Relation::Dependency, |detail| detail.related.dependencies.clone())}
            </section>
        </Show>
        <Show when=move || !detail.read().related.dependents.is_empty()>
            <section aria-label="Blocks"><h3>"Blocks"</h3> {list(Relation::Dependent, |detail| detail.related.dependents.clone())}</section>
        </Show>
    }
    .into_any()
}

fn line(task: TaskKey, related: RelatedTask, relation: Relation, can_write: Memo<bool>, opening: Opening) -> AnyView {
    let other = task_link(&task.workspace, &related, opening);
    let is_elsewhere = related.key(&task.workspace).workspace != task.workspace;
    let state = related.found.map(|found| view! { <TaskStateMark state=found.state /> });
    let ends = match relation {
        Relation::Child => None,
        // That edge is the other workspace's, and is removed from the task that has it.
        Relation::Dependent if is_elsewhere => None,
        Relation::Dependency => Some((task.id, related.id)),
        Relation::Dependent => Some((related.id, task.id)),
    };
    let remove = move || {
        let (id, on) = ends.clone().filter(|_| can_write.get())?;
        let label = format!("Stop {id} waiting on {on}");
        let action =
            Action::change(TaskKey { workspace: task.workspace.clone(), id }, TaskChange::RemoveDependency { on });
        Some(view! { <RemoveButton label action /> })
    };
    view! { <li>{other} {state} {remove}</li> }.into_any()
}
