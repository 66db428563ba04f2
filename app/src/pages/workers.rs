//! The fleet, one worker a row.

use forge_model::action::{Action, Order};
use forge_model::format::{UNKNOWN, or_unknown};
use forge_model::health::Freshness;
use forge_model::ids::{TaskKey, WorkerId};
use forge_model::live::Topic;
use forge_model::views::WorkersView;
use forge_model::worker::{Agent, Worker, WorkerState};
use leptos::prelude::*;
use strum::VariantArray;

use super::places;
use super::selection::{Selection, SelectionBar};
use crate::actions::{Button, Form, use_actions};
use crate::calls;
use crate::links::{self, TasksPlace, parameter, use_parameters};
use crate::live::live_view;
use crate::ui::{Age, Empty, Guess, PageHeader, Rows, StaleNote, Tab, Time, WorkerStateMark};

#[component]
pub fn WorkersPage() -> impl IntoView {
    let parameters = use_parameters();
    let state = Memo::new(move |_| forge_model::parse_word(parameter(&parameters.read(), "state")?, "a state").ok());
    let content = move |view: Signal<WorkersView>| {
        let selection = Selection::new();
        let count = move |wanted: Option<WorkerState>| {
            view.read().workers.iter().filter(|worker| wanted.is_none_or(|wanted| worker.state == wanted)).count()
        };
        let tabs = move || {
            let states = WorkerState::VARIANTS.iter().copied().map(Some);
            let in_use = states.filter(|&tab| count(tab) > 0 || tab == state.get() || ALWAYS_SHOWN.contains(&tab));
            [None].into_iter().chain(in_use).collect::<Vec<_>>()
        };
        let tab = move |tab: Option<WorkerState>| {
            let known = move || view.read().freshness.has_data() || count(None) > 0;
            view! {
                <Tab
                    label=tab.map_or("all".into(), |state| state.to_string())
                    href=links::workers(tab)
                    count=Signal::derive(move || or_unknown(known().then(|| count(tab))))
                    is_current=Signal::derive(move || state.get() == tab)
                />
            }
        };
        view! {
            <nav class="tabs" aria-label="Worker states"><For each=tabs key=|tab| *tab children=tab /></nav>
            <WorkerTable view state selection />
            <Orders view selection />
        }
        .into_any()
    };
    view! {
        <PageHeader title="Workers" />
        {live_view(&[Topic::Workers], Signal::stored(()), |()| calls::workers(), content)}
    }
}

#[component]
fn Orders(view: Signal<WorkersView>, selection: Selection<WorkerId>) -> impl IntoView {
    let (actions, ticked) = (use_actions(), selection.ticked);
    Effect::new(move || {
        let view = view.read();
        ticked.write().retain(|id| view.workers.iter().any(|worker| worker.id == *id));
    });
    let give = move |order| actions.submit(Action::Steer { workers: ticked.get(), order });
    view! {
        <SelectionBar selection label="Selected workers">
            <Button label="Message" on_press=move || actions.ask(Form::Message(ticked.get())) />
            <Button label="Interrupt" on_press=move || give(Order::Interrupt) />
            <Button label="Stop…" on_press=move || give(Order::Kill) />
        </SelectionBar>
    }
}

/// Workers pass through these all day, and tabs that came and went would jump about.
const ALWAYS_SHOWN: [Option<WorkerState>; 3] =
    [Some(WorkerState::Waiting), Some(WorkerState::Working), Some(WorkerState::Idle)];

#[component]
pub fn WorkerTable(
    #[prop(into)] view: Signal<WorkersView>,
    #[prop(into)] state: Signal<Option<WorkerState>>,
    #[prop(optional)] selection: Option<Selection<WorkerId>>,
) -> impl IntoView {
    let rows = Memo::new(move |_| {
        let wanted = |worker: &&Worker| state.get().is_none_or(|state| worker.state == state);
        view.read().workers.iter().filter(wanted).cloned().collect::<Vec<_>>()
    });
    let in_panes = Signal::derive(move || {
        rows.get().into_iter().filter(|worker| worker.pane.is_some()).map(|worker| worker.id).collect()
    });
    let freshness = Memo::new(move |_| view.read().freshness.clone());
    let nothing = move || match (freshness.get(), state.get()) {
        (Freshness::Loading, _) => view! { <Empty title="Looking for workers…" /> }.into_any(),
        (Freshness::Unavailable, _) => ().into_any(),
        (_, Some(state)) => view! { <Empty title=format!("No worker is {state}") /> }.into_any(),
        (_, None) => {
            let searched = view.read_untracked().searched.clone();
            view! {
                <Empty title="No workers">
                    <p>"FORGE looked in " {places(searched)} "."</p>
                    <p>"Start an agent in any pane and it appears here: " <code>"tmux new -s alpha claude"</code></p>
                </Empty>
            }
            .into_any()
        }
    };
    view! {
        {move || view! { <StaleNote what="Workers in tmux" freshness=freshness.get() /> }}
        <Show when=move || !rows.read().is_empty() fallback=move || nothing>
            <div class="table-frame" class:stale=move || matches!(freshness.get(), Freshness::Stale { .. })>
                <table class="table workers">
                    <thead>
                        <tr>
                            {selection.map(|selection| view! { <th class="pick">{selection.checkbox("Select all".into(), in_panes)}</th> })}
                            <th class="name">"Worker"</th>
                            <th class="status">"State"</th>
                            <th class="doing">"Task"</th>
                            <th class="workspace">"Workspace"</th>
                            <th class="agent">"Agent"</th>
                            <th class="model">"Model"</th>
                            <th class="tier">"Tier"</th>
                            <th class="cost number">"Today"</th>
                            <th class="seen number">"Last active"</th>
                        </tr>
                    </thead>
                    <Rows rows key=|worker: &Worker| worker.id.clone() cells=move |worker| cells(worker, selection) />
                </table>
            </div>
        </Show>
    }
}

fn cells(worker: Worker, selection: Option<Selection<WorkerId>>) -> AnyView {
    let pick = selection.map(|selection| {
        let own = || selection.checkbox(format!("Select {}", worker.name), Signal::stored(vec![worker.id.clone()]));
        let checkbox = worker.pane.is_some().then(own);
        view! { <td class="pick">{checkbox}</td> }
    });
    let is_in_need = worker.state.needs_a_person();
    let place = format!("{} {}", worker.name, worker.pane.as_deref().unwrap_or("(no pane)"));
    let since = worker.state_since.filter(|_| worker.state != WorkerState::Working);
    // Nothing is claimed of an unknown state, so its reason is no guess.
    let is_unknown = worker.state == WorkerState::Unknown;
    let cause = (is_in_need || is_unknown)
        .then(|| view! { <span class="cause capital">{worker.state_evidence.reason.clone()}</span> });
    let task = task(&worker);
    view! {
        {pick}
        <th scope="row" class="name" class:in-need=is_in_need title=place>{worker.name}</th>
        <td class="status">
            <WorkerStateMark state=worker.state />
            {(!is_unknown).then(|| view! { <Guess evidence=worker.state_evidence /> })}
            {since.map(|since| view! { <span class="since"><Age since=Some(since) /></span> })}
        </td>
        <td class="doing"><div class="line">{cause} {task}</div></td>
        <td class="workspace" title=worker.folder>{or_unknown(worker.workspace)}</td>
        <td class="agent">{or_unknown(worker.agent.map(Agent::title))}</td>
        <td class="model" title=worker.model.clone()>{or_unknown(worker.model.clone())}</td>
        <td class="tier capital">{or_unknown(worker.tier)}</td>
        <td class="cost number">{or_unknown(worker.today.map(|today| today.cost_text()))}</td>
        <td class="seen number"><Time at=worker.last_activity /></td>
    }
    .into_any()
}

fn task(worker: &Worker) -> AnyView {
    let Some(id) = worker.bead.clone() else {
        return view! { <span class="muted nothing">{UNKNOWN}</span> }.into_any();
    };
    let key = worker.bead_workspace.clone().map(|workspace| TaskKey { workspace, id: id.clone() });
    view! {
        <a class="task-link" href=key.map(|key| TasksPlace::default().opening(Some(key)).url())>
            <span class="id">{id.to_string()}</span> " " {worker.bead_title.clone()}
        </a>
        {worker.bead_evidence.clone().map(|evidence| view! { <Guess evidence /> })}
    }
    .into_any()
}
