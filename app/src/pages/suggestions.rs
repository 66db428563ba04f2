//! A task for each idle worker.

use forge_model::action::{Action, TaskChange};
use forge_model::suggest::Suggestion;
use forge_model::views::Overview;
use leptos::prelude::*;

use crate::actions::{Button, use_actions};
use crate::links::TasksPlace;
use crate::ui::{Panel, PriorityMark, Rows};

#[component]
pub fn SuggestionsPanel(overview: Signal<Overview>) -> impl IntoView {
    let actions = use_actions();
    let rows = Memo::new(move |_| overview.read().suggestions.clone());
    let workspaces = Memo::new(move |_| overview.read().ready.workspaces.clone());
    let cells = move |Suggestion { task, worker, reason, .. }: Suggestion| {
        let worker = worker.unwrap_or_default();
        let assign = Action::change(task.key(), TaskChange::Assign { worker: worker.clone() });
        let button = if workspaces.read().iter().any(|known| known.name == task.workspace && known.writer.can_write()) {
            view! { <Button label="Assign" on_press=move || actions.submit(assign.clone()) /> }.into_any()
        } else {
            view! { <span class="muted">"Read-only"</span> }.into_any()
        };
        view! {
            <th scope="row" class="name">{worker}</th>
            <td class="what">
                <a class="task-link" href=TasksPlace::default().opening(Some(task.key())).url()>
                    <PriorityMark priority=task.priority /> " " <span class="id">{task.id.to_string()}</span> " " {task.title.clone()}
                </a>
                <p class="muted">{reason} "."</p>
            </td>
            <td class="act">{button}</td>
        }
        .into_any()
    };
    view! {
        <Show when=move || !rows.read().is_empty()>
            <Panel id="suggestions" title="Suggested for idle workers" aside=|| ()>
                <table class="table suggestions"><Rows rows key=|row: &Suggestion| row.worker.clone() cells /></table>
            </Panel>
        </Show>
    }
}
