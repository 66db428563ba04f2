//! Who needs a person, each with its remedy.

use forge_model::access::Right;
use forge_model::action::Action;
use forge_model::attention::{InboxRow, Item, Remedy};
use forge_model::format::counted;
use forge_model::ids::{CauseId, WorkerId};
use forge_model::views::Overview;

use super::message_box::message_box;
use super::{ask, prompt};
use crate::actions::{Form, Refusals, action_button, form_button, plan_steps, plan_tasks, verdict_buttons};
use crate::dom;
use crate::drafts::Draft;
use crate::live::{may, use_live};
use crate::prelude::*;
use crate::ui::{Panel, Rows, Time, pull_request_link};
use crate::urls::{self, TasksPlace, WorkersPlace, parameter, use_place};

#[component]
pub fn Inbox(overview: Signal<Overview>) -> impl IntoView {
    let rows = Memo::new(move |_| overview.read().inbox.clone());
    let snoozed = Memo::new(move |_| overview.read().snoozed.clone());
    // On a phone the first is open, and those that the person has opened or used.
    let opened = RwSignal::new(Vec::<CauseId>::new());
    let wanted = use_place(|parameters| parameter(parameters, "item").map(CauseId::from));
    let unfolded = Lasting::from(Memo::new(move |_| {
        let first = rows.read().first().map(|row| row.item.id.clone());
        opened.get().into_iter().chain(first).chain(wanted.get()).collect::<Vec<_>>()
    }));
    let is_listed = Memo::new(move |_| rows.read().iter().any(|row| Some(&row.item.id) == wanted.read().as_ref()));
    let has_gone = move || {
        let overview = overview.read();
        let mut elsewhere = overview.snoozed.iter().chain(overview.suggestions.iter().map(|(_, item)| item));
        let is_missing = |id: &CauseId| !is_listed.get() && !elsewhere.any(|item| item.id == *id);
        !overview.is_cut_down && wanted.read().as_ref().is_some_and(is_missing)
    };
    Effect::new(move || {
        if wanted.read().is_some() && is_listed.get() {
            request_animation_frame(|| dom::all("#inbox tr.selected").iter().for_each(|row| dom::reveal(row)));
        }
    });
    let live = use_live();
    let sees_screens = may(Right::SeeScreens);
    // `early-inbox.js` fills its panel, and gives way once this one has all that the person may see.
    let is_ready = Memo::new(move |was_ready| {
        was_ready == Some(&true) || (live.is_live() && !(sees_screens && overview.read().is_cut_down))
    });
    let cells = move |InboxRow { item, tone, remedies, words }: InboxRow| {
        let id = StoredValue::new(item.id.clone());
        let is_folded = move || !unfolded.read().contains(&id.read_value());
        let open = move || {
            let id = id.get_value();
            if !opened.read_untracked().contains(&id) {
                opened.write().push(id);
            }
        };
        let waited = item.last_words.as_ref().map(|_| view! { " " <span class="muted"><Time at=item.since /></span> });
        let words = words.map(
            |html| view! { <div class="last-words" tabindex="0"><div class="prose" inner_html=html.0></div></div> },
        );
        let ends = item.ends_at.map(|at| view! { " " <span class="muted">"Resets " <Time at=Some(at) /> "."</span> });
        let look =
            item.worker_id.clone().map(|id| view! { <a class="button" href=WorkersPlace::of(id).url()>{if item.pane.is_some() && may(Right::SeeScreens) { "Screen" } else { "Timeline" }}</a> });
        view! {
            <td class:folded=is_folded on:input=move |_| open()>
                <button class="unfold" data-harmless aria-label="Open this item" on:click=move |_| open()></button>
                <div class="quiet-buttons">{look} {snooze_button(&item)}</div>
                <p class="need" data-tone=tone.to_string()><span>{item.title.trim_end_matches('.').to_owned()} "." {ends} {waited}</span></p>
                {task_line(&item)}
                {words}
                {item.prompt.as_ref().map(prompt::text)}
                {item.ask.as_ref().map(ask::text)}
                {item.plan.as_ref().map(|proposal| plan_tasks(&proposal.plan))}
                {item.plan.clone().map(|proposal| plan_steps(proposal.plan))}
                <div class="buttons">{remedies.into_iter().flat_map(|remedy| buttons(remedy, &item)).collect_view()}</div>
            </td>
        }
        .into_any()
    };
    let asleep = |item: Item| {
        let wake = action_button("Bring back".into(), Action::Snooze { item: item.id.clone(), minutes: 0 });
        view! { <td><div class="quiet-buttons">{wake}</div> <p>{item.title_with_task()} ". Returns " <Time at=item.snoozed_until /> "."</p></td> }.into_any()
    };
    // A new prompt has a new id and so a new row: a finger on its way to one button never lands on another prompt's.
    view! {
        <Show when=has_gone><p class="dealt-with" role="status">"That item no longer needs you."</p></Show>
        <section class="panel" id="early-inbox" data-done=is_ready></section>
        <Show when=move || !rows.read().is_empty() || !snoozed.read().is_empty()>
            <Panel id="inbox" title="Needs you" aside=|| ()>
                <table class="inbox"><Rows rows key=|row: &InboxRow| row.item.id.clone() cells selected=wanted /></table>
                <details class="snoozed" hidden=move || snoozed.read().is_empty()>
                    <summary>{move || counted(snoozed.read().len(), "snoozed item")}</summary>
                    <table class="inbox"><Rows rows=snoozed key=|item: &Item| item.id.clone() cells=asleep /></table>
                </details>
            </Panel>
        </Show>
    }
}

pub fn task_line(item: &Item) -> Option<AnyView> {
    let task = item.task()?;
    let id = task.id.to_string();
    let href = TasksPlace::default().opening(Some(task)).url();
    let title = item.bead_title.clone();
    Some(
        view! { <div class="its-task"><a class="task-link" href=href><span class="id">{id}</span> " " {title}</a></div> }
            .into_any(),
    )
}

pub fn snooze_button(item: &Item) -> AnyView {
    form_button("Snooze".into(), Form::Snooze(item.id.clone()))
}

fn reply_box(worker: WorkerId, item: &Item) -> AnyView {
    // What was begun for one question must not be sent to the next.
    let draft = Draft::of(format_args!("reply to {}", item.id));
    let refusals = RwSignal::new(Vec::new());
    view! { <div class="reply">{message_box(worker, "Reply", draft, Signal::stored(false), refusals)} <Refusals refusals /></div> }.into_any()
}

fn buttons(remedy: Remedy, item: &Item) -> Vec<AnyView> {
    let go_to = |label: &'static str, href: String| view! { <a class="button" href=href>{label}</a> }.into_any();
    match remedy {
        Remedy::Act { label, action } => vec![action_button(label, *action)],
        Remedy::Message(workers) => vec![form_button("Message".into(), Form::Message(workers))],
        Remedy::Reply(worker) => Vec::from_iter(may(Right::Act).then(|| reply_box(worker, item))),
        Remedy::AnswerPrompt => match (&item.worker_id, &item.prompt) {
            (Some(worker), Some(asked)) => prompt::options(worker, asked),
            _ => Vec::new(),
        },
        Remedy::AnswerAsk => match (&item.workspace, &item.ask) {
            (Some(workspace), Some(asked)) => ask::answers(workspace, asked),
            _ => Vec::new(),
        },
        Remedy::ExecuteOrCancel(plan) => vec![verdict_buttons(plan)],
        Remedy::Review(run) if may(Right::Act) => vec![go_to("Review", urls::run(&run))],
        Remedy::Review(run) | Remedy::OpenRun(run) => vec![go_to("Open the run", urls::run(&run))],
        Remedy::OpenPullRequest => Vec::from_iter(
            item.pull_request.clone().map(|url| pull_request_link("button", "Open the pull request".into(), url)),
        ),
        Remedy::OpenPlan(planning) => vec![go_to("Open the plan", urls::planning(&planning))],
        Remedy::Land => match (&item.workspace, item.branch.clone()) {
            (Some(workspace), Some(branch)) => {
                vec![form_button("Land…".into(), Form::Land { workspace: workspace.to_string(), branch })]
            }
            _ => Vec::new(),
        },
        Remedy::SeeCosts => vec![go_to("See costs", "/costs".into())],
    }
}
