//! One plan: its planner at work, or its proposal with what can be done about it.

use forge_model::action::Action;
use forge_model::ids::{PlanningId, TaskKey};
use forge_model::live::Topic;
use forge_model::planning::{PlanningDetail, PlanningOrder, PlanningRow, PlanningState, Proposal};
use forge_model::run::AttemptStep;
use leptos::task::spawn_local;

use super::proposal;
use crate::actions::{Button, ProposalPart, action_button, perform, use_actions};
use crate::calls;
use crate::live::{from_home, live_view};
use crate::prelude::*;
use crate::ui::{Age, Empty};
use crate::urls::{TasksPlace, use_go};

/// Goes to an address. It lasts as long as the plan is on show, and a button only until the plan changes.
type Go = Callback<(String, bool)>;

pub fn page(id: PlanningId) -> AnyView {
    let go = use_go();
    let content = move |found: Signal<Option<PlanningDetail>>| {
        // What changes each second is left out, so that no button is made anew under a finger.
        let settled = Memo::new(move |_| {
            let detail = found.get()?;
            Some(PlanningDetail { steps: Vec::new(), row: PlanningRow { cost: None, ..detail.row.clone() }, ..detail })
        });
        let shown = move || {
            match settled.get() {
            Some(detail) => untrack(|| body(&detail, found, go)),
            None => view! { <Empty title="No such plan"><p>"A plan is kept for a week after it has been stored or discarded."</p></Empty> }.into_any(),
        }
        };
        shown.into_any()
    };
    live_view(&[Topic::Workers], Signal::stored(id), calls::planning, content)
}

/// It looks like the state of a task or a worker that means the same.
pub fn state_mark(row: &PlanningRow) -> AnyView {
    let (look, word) = match row.state {
        PlanningState::Working => ("working", "Planning"),
        PlanningState::Stopping => ("paused", "Stopping"),
        PlanningState::Waiting if row.has_a_proposal => ("review", "Proposed"),
        PlanningState::Waiting if row.was_stopped => ("paused", "Stopped"),
        PlanningState::Waiting => ("failed", "Failed"),
        PlanningState::Stored(_) => ("done", "Stored"),
        PlanningState::Discarded => ("draft", "Discarded"),
    };
    view! { <span class="state" data-state=look><span>{word}</span></span> }.into_any()
}

fn body(detail: &PlanningDetail, latest: Signal<Option<PlanningDetail>>, go: Go) -> AnyView {
    let row = &detail.row;
    let is_working = row.state.has_a_planner();
    let cost =
        move || latest.get().and_then(|detail| detail.row.cost).map(|cost| view! { <span>{cost} " spent"</span> });
    let cap = is_working.then(|| format!("At most {} for this answer", detail.budget_usd));
    let quote = |text: &String| view! { <blockquote>{text.clone()}</blockquote> };
    let problem = detail.problem.as_ref().filter(|_| !row.state.has_ended()).map(|problem| {
        let kept = detail.proposal.is_some().then_some(" The proposal below is the one from before.");
        view! { <div class="refusal" role="alert"><p>{from_home(problem)} "." {kept}</p></div> }
    });
    let rest = if is_working { progress(latest) } else { proposal::shown(detail) };
    view! {
        <article class="planning" aria-label="Plan">
            <header>
                <h2>{row.title.clone()}</h2>
                <p class="standing">
                    {state_mark(row)}
                    {is_working.then(|| view! { <Age since=Some(row.since) /> })}
                    <span>{row.workspace.to_string()}</span>
                    <span class="planner" title=detail.planner.clone()>{detail.planner.clone()}</span>
                    {cost}
                    {cap.map(|cap| view! { <span>{cap}</span> })}
                </p>
                {detail.goal.iter().chain(&detail.notes).map(quote).collect_view()}
                {problem}
            </header>
            <div class="toolbar buttons" role="toolbar" aria-label="Actions">{toolbar(detail, go)}</div>
            {rest}
        </article>
    }
    .into_any()
}

fn toolbar(detail: &PlanningDetail, go: Go) -> Vec<AnyView> {
    let row = &detail.row;
    let button =
        |label: &str, order| action_button(label.into(), Action::DirectPlanning { planning: row.id.clone(), order });
    let mut buttons = Vec::new();
    match &row.state {
        PlanningState::Working => buttons.push(button("Stop the planner", PlanningOrder::Stop)),
        PlanningState::Stopping | PlanningState::Discarded => {}
        PlanningState::Stored(id) => {
            let task = TaskKey { workspace: row.workspace.clone(), id: id.clone() };
            let link = TasksPlace::default().opening(Some(task)).url();
            buttons.push(view! { <a class="button primary" href=link>{format!("Open {id}")}</a> }.into_any());
        }
        PlanningState::Waiting => {
            buttons.extend(detail.proposal.as_ref().map(|proposal| store_button(detail, proposal, go)));
            if detail.problem.is_some() {
                buttons.push(button("Try again", PlanningOrder::SendBack { note: String::new() }));
            }
            buttons.push(proposal::opener("Send back…", detail, ProposalPart::Note));
            buttons
                .push(view! { <span class="apart-end">{button("Discard", PlanningOrder::Discard)}</span> }.into_any());
        }
    }
    buttons
}

/// It leads on to the epic, where Run is.
fn store_button(detail: &PlanningDetail, proposal: &Proposal, go: Go) -> AnyView {
    let actions = use_actions();
    let is_off = RwSignal::new(false);
    let label = match proposal {
        Proposal::Breakdown(_) => "Store the plan",
        Proposal::Enrichment(_) => "Store the texts",
    };
    let planning = detail.row.id.clone();
    let order = PlanningOrder::Store { revision: detail.revision };
    let store = move || {
        is_off.set(true);
        let action = Action::DirectPlanning { planning: planning.clone(), order: order.clone() };
        spawn_local(async move {
            let report = perform(action).await;
            is_off.try_set(false);
            if let Some(task) = report.created.clone() {
                go.try_run((TasksPlace::default().opening(Some(task)).url(), false));
            }
            actions.tell(report);
        });
    };
    view! { <Button label is_primary=true is_off on_press=store /> }.into_any()
}

fn progress(latest: Signal<Option<PlanningDetail>>) -> AnyView {
    let step = |step: AttemptStep| view! { <li>{step.tool.map(|tool| view! { <span class="id">{tool}</span> " " })} {step.text}</li> };
    let steps = move || {
        let steps = latest.get().map(|detail| detail.steps).unwrap_or_default();
        let waiting = steps.is_empty().then(|| view! { <li class="muted">"Reading the project…"</li> });
        view! { {waiting} {steps.into_iter().map(step).collect_view()} }
    };
    view! {
        <section>
            <p class="muted">"This takes a few minutes. It goes on if you leave, and the inbox says when it is done."</p>
            <ul class="steps" aria-label="What the planner is doing">{steps}</ul>
        </section>
    }
    .into_any()
}
