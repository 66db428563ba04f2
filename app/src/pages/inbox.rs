//! Who needs a person, each with its remedy.

use forge_model::action::{Action, Order, TaskChange};
use forge_model::attention::{Item, Need};
use forge_model::ids::WorkerId;
use forge_model::views::Overview;
use forge_model::worker::Prompt;
use leptos::prelude::*;

use crate::actions::{Button, Form, use_actions};
use crate::links::TasksPlace;
use crate::ui::{Panel, Rows};

/// A new prompt is a new row, so that a finger on its way to one button never lands on another prompt's.
fn identity(item: &Item) -> (Need, Option<WorkerId>, Option<String>) {
    let subject = item
        .prompt
        .as_ref()
        .map(|prompt| prompt.text.clone())
        .or_else(|| item.workspace.as_ref().map(ToString::to_string));
    (item.kind, item.worker_id.clone(), subject)
}

#[component]
pub fn Inbox(overview: Signal<Overview>) -> impl IntoView {
    let rows = Memo::new(move |_| overview.read().inbox.clone());
    let workspaces = Memo::new(move |_| overview.read().ready.workspaces.clone());
    let cells = move |item: Item| {
        let can_write = workspaces
            .read()
            .iter()
            .any(|known| Some(&known.name) == item.workspace.as_ref() && known.writer.can_write());
        let task = item.task().map(|task| {
            let id = task.id.to_string();
            view! { " " <a class="task-link id" href=TasksPlace::default().opening(Some(task)).url()>{id}</a> }
        });
        view! {
            <td>
                <p class="need" data-need=item.kind.to_string()><span>{item.title.clone()} "." {task}</span></p>
                {item.prompt.as_ref().map(prompt_text)}
                <div class="buttons">{remedies(&item, can_write)}</div>
            </td>
        }
        .into_any()
    };
    view! {
        <Show when=move || !rows.read().is_empty()>
            <Panel id="inbox" title="Needs you" aside=|| ()>
                <table class="inbox"><Rows rows key=identity cells /></table>
            </Panel>
        </Show>
    }
}

fn prompt_text(prompt: &Prompt) -> AnyView {
    let cut = prompt.is_cut.then(|| view! { <p class="caution">"The start of this is off its screen. Look at the pane before you allow it."</p> });
    view! { {cut} <pre class="steps">{prompt.text.clone()}</pre> }.into_any()
}

fn remedies(item: &Item, can_write: bool) -> Vec<AnyView> {
    let actions = use_actions();
    let doing = |label: String, action: Action| {
        view! { <Button label on_press=move || actions.submit(action.clone()) /> }.into_any()
    };
    let (Some(id), Some(name)) = (&item.worker_id, &item.worker) else { return Vec::new() };
    let order = |label: String, order| doing(label, Action::Steer { workers: vec![id.clone()], order });
    let message = Form::Message(vec![id.clone()]);
    let message = view! { <Button label="Message" on_press=move || actions.ask(message.clone()) /> }.into_any();
    let release = item
        .task()
        .filter(|_| can_write)
        .map(|task| doing(format!("Release {}", task.id), Action::change(task, TaskChange::Release)));
    match (item.kind, &item.prompt) {
        (Need::AbandonedClaim, _) => release.into_iter().collect(),
        _ if item.pane.is_none() => Vec::new(),
        (Need::Waiting, Some(prompt)) => {
            let answer = |(option, words): (usize, &String)| {
                order(words.clone(), Order::Answer { prompt: prompt.clone(), option })
            };
            prompt.options.iter().enumerate().map(answer).collect()
        }
        (Need::Stuck | Need::DuplicateClaim | Need::WorkingOnClosed, _) => {
            vec![order(format!("Interrupt {name}"), Order::Interrupt), message]
        }
        (Need::Limited, _) => vec![message],
        (Need::Dead, _) => vec![order("Close its pane".into(), Order::Kill)],
        _ => Vec::new(),
    }
}
