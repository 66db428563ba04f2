//! Who needs a person, each with its remedy.

use forge_model::access::Right;
use forge_model::action::{Action, Order, TaskChange};
use forge_model::attention::{Item, Need};
use forge_model::format::counted;
use forge_model::run::RunOrder;
use forge_model::views::Overview;
use forge_model::worker::PromptKind;

use super::{ask, prompt};
use crate::actions::{Form, action_button, form_button, plan_steps, plan_tasks, verdict_buttons};
use crate::live::may;
use crate::prelude::*;
use crate::ui::{Panel, Rows, Time};
use crate::urls::{self, TasksPlace, WorkersPlace};

#[component]
pub fn Inbox(overview: Signal<Overview>) -> impl IntoView {
    let rows = Memo::new(move |_| overview.read().inbox.clone());
    let snoozed = Memo::new(move |_| overview.read().snoozed.clone());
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
        let ends = item.ends_at.map(|at| view! { " " <span class="muted">"Resets " <Time at=Some(at) /> "."</span> });
        let look =
            item.worker_id.clone().map(|id| view! { <a class="button" href=WorkersPlace::of(id).url()>{if item.pane.is_some() && may(Right::SeeScreens) { "Screen" } else { "Timeline" }}</a> });
        view! {
            <td>
                <div class="quiet-buttons">{look} {snooze_button(&item)}</div>
                <p class="need" data-need=item.kind.to_string()><span>{item.title.trim_end_matches('.').to_owned()} "." {task} {ends}</span></p>
                {item.prompt.as_ref().map(prompt::text)}
                {item.ask.as_ref().map(ask::text)}
                {item.plan.as_ref().map(|proposal| plan_tasks(&proposal.plan))}
                {item.plan.clone().map(|proposal| plan_steps(proposal.plan))}
                <div class="buttons">{remedies(&item, can_write)}</div>
            </td>
        }
        .into_any()
    };
    let asleep = |item: Item| {
        let wake = action_button("Bring back".into(), Action::Snooze { item: item.id, minutes: 0 });
        view! { <td><div class="quiet-buttons">{wake}</div> <p>{item.title} ". Returns " <Time at=item.snoozed_until /> "."</p></td> }.into_any()
    };
    // A new prompt has a new id and so a new row: a finger on its way to one button never lands on another prompt's.
    view! {
        <Show when=move || !rows.read().is_empty() || !snoozed.read().is_empty()>
            <Panel id="inbox" title="Needs you" aside=|| ()>
                <table class="inbox"><Rows rows key=|item: &Item| item.id.clone() cells /></table>
                <details class="snoozed" hidden=move || snoozed.read().is_empty()>
                    <summary>{move || counted(snoozed.read().len(), "snoozed item")}</summary>
                    <table class="inbox"><Rows rows=snoozed key=|item: &Item| item.id.clone() cells=asleep /></table>
                </details>
            </Panel>
        </Show>
    }
}

pub fn snooze_button(item: &Item) -> AnyView {
    form_button("Snooze".into(), Form::Snooze(item.id.clone()))
}

fn remedies(item: &Item, can_write: bool) -> Vec<AnyView> {
    let order = |label: String, order| action_button(label, Action::Steer { workers: item.worker_ids.clone(), order });
    let name = item.worker.as_deref().unwrap_or("all");
    match (item.kind, item.worker_id.as_ref().zip(item.prompt.as_ref())) {
        (Need::AbandonedClaim, _) if let Some(task) = item.task().filter(|_| can_write) => {
            vec![action_button(format!("Release {}", task.id), Action::change(task, TaskChange::Release))]
        }
        _ if let Some((workspace, asked)) = item.workspace.as_ref().zip(item.ask.as_ref()) => {
            ask::answers(workspace, asked)
        }
        _ if let Some(proposal) = &item.plan => vec![verdict_buttons(proposal.plan.id.clone())],
        _ if !item.paused_runs.is_empty() => {
            let label = format!("Resume {}", counted(item.paused_runs.len(), "run"));
            vec![action_button(label, Action::ResumeRuns(item.paused_runs.clone()))]
        }
        (kind, _) if let Some(run) = &item.run => {
            let words = if kind == Need::Review && may(Right::Act) { "Review" } else { "Open the run" };
            let dismiss = Action::Direct { run: run.clone(), order: RunOrder::Dismiss };
            let open = view! { <a class="button" href=urls::run(run)>{words}</a> }.into_any();
            [open].into_iter().chain(item.is_dismissable.then(|| action_button("Dismiss".into(), dismiss))).collect()
        }
        _ if item.is_dismissable => vec![action_button("Dismiss".into(), Action::Dismiss(item.worker_ids.clone()))],
        (Need::Limited, _) => vec![order(format!("Resume {name}"), Order::Resume)],
        (Need::Budget | Need::Quota, _) if item.pane.is_none() => {
            vec![view! { <a class="button" href="/costs">"See costs"</a> }.into_any()]
        }
        _ if item.pane.is_none() => Vec::new(),
        (Need::Waiting, Some((_, asked))) if asked.kind == PromptKind::Error => {
            vec![form_button("Message".into(), Form::Message(item.worker_ids.clone()))]
        }
        (Need::Waiting, Some((id, asked))) => prompt::options(id, asked),
        (Need::Stuck | Need::DuplicateClaim | Need::WorkingOnClosed | Need::Runaway | Need::Budget, _) => {
            let message = form_button("Message".into(), Form::Message(item.worker_ids.clone()));
            vec![order(format!("Interrupt {name}"), Order::Interrupt), message]
        }
        (Need::Dead | Need::AbandonedClaim, _) => vec![order("Close its pane".into(), Order::Kill)],
        _ => Vec::new(),
    }
}
