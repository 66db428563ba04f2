//! A task for each idle worker.

use forge_model::action::{Action, TaskChange};
use forge_model::attention::Item;
use forge_model::suggest::Suggestion;
use forge_model::views::Overview;

use super::inbox::snooze_button;
use crate::actions::action_button;
use crate::prelude::*;
use crate::ui::{Panel, PriorityMark, Rows};
use crate::urls::TasksPlace;

#[component]
pub fn SuggestionsPanel(overview: Signal<Overview>) -> impl IntoView {
    let rows = Memo::new(move |_| overview.read().suggestions.clone());
    let workspaces = Memo::new(move |_| overview.read().ready.workspaces.clone());
    let cells = move |(Suggestion { task, worker, reason, .. }, item): (Suggestion, Item)| {
        let worker = worker.unwrap_or_default();
        let assign = Action::change(task.key(), TaskChange::Assign { worker: worker.clone() });
        let button = if workspaces.read().iter().any(|known| known.name == task.workspace && known.writer.can_write()) {
            let dispatch = Action::Dispatch {
                task: task.key(),
                worker: worker.clone(),
                worker_id: item.worker_id.clone(),
                is_at_once: false,
            };
            let prompt = item.pane.is_some().then(|| action_button("Assign and prompt".into(), dispatch));
            view! { {action_button("Assign".into(), assign)} {prompt} }.into_any()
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
            <td class="act"><div class="buttons">{button} <div class="quiet-buttons">{snooze_button(&item)}</div></div></td>
        }
        .into_any()
    };
    view! {
        <Show when=move || !rows.read().is_empty()>
            <Panel id="suggestions" title="Suggested for idle workers" aside=|| ()>
                <table class="table suggestions"><Rows rows key=|(_, item): &(Suggestion, Item)| item.id.clone() cells /></table>
            </Panel>
        </Show>
    }
}
