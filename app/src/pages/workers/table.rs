//! The fleet, one worker a row.

use forge_model::format::{UNKNOWN, or_unknown};
use forge_model::health::Freshness;
use forge_model::ids::WorkerId;
use forge_model::views::WorkersView;
use forge_model::worker::{Agent, EndedTurn, Worker, WorkerState};

use crate::live::use_live;
use crate::pages::places;
use crate::pages::selection::Selection;
use crate::prelude::*;
use crate::ui::{Age, Empty, Guess, Rows, StaleNote, Time, WorkerStateMark, host_mark};
use crate::urls::{TasksPlace, WorkersPlace};

#[component]
pub fn WorkerTable(
    #[prop(into)] view: Signal<WorkersView>,
    #[prop(into)] place: Signal<WorkersPlace>,
    #[prop(optional)] selection: Option<Selection<WorkerId>>,
) -> impl IntoView {
    let filter = Memo::new(move |_| place.get().opening(None));
    let selected = Signal::derive(move || place.get().open);
    let rows = Memo::new(move |_| {
        let filter = filter.read();
        view.read().workers.iter().filter(|worker| filter.shows(worker)).cloned().collect::<Vec<_>>()
    });
    let all = Signal::derive(move || rows.get().into_iter().map(|worker| worker.id).collect());
    let freshness = Memo::new(move |_| view.read().freshness.clone());
    let nothing = move || match (freshness.get(), filter.read().state) {
        (Freshness::Loading, _) => view! { <Empty title="Looking for workers…" /> }.into_any(),
        (Freshness::Unavailable, _) => ().into_any(),
        (_, Some(state)) => view! { <Empty title=format!("No worker is {state}") /> }.into_any(),
        (_, None) if filter.read().host.is_some() => {
            view! { <Empty title="No worker is known on this machine" /> }.into_any()
        }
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
                            {selection.map(|selection| view! { <th class="pick">{selection.checkbox("Select all".into(), all)}</th> })}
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
                    <Rows rows key=|worker: &Worker| worker.id.clone() selected cells=move |worker| cells(worker, filter.get(), selection) />
                </table>
            </div>
        </Show>
    }
}

fn cells(worker: Worker, filter: WorkersPlace, selection: Option<Selection<WorkerId>>) -> AnyView {
    let pick = selection.map(|selection| {
        let checkbox =
            selection.checkbox(format!("Select {}", worker.full_name()), Signal::stored(vec![worker.id.clone()]));
        view! { <td class="pick">{checkbox}</td> }
    });
    let is_stale = worker.stale_since.is_some();
    let is_in_need = worker.state.needs_a_person() && !is_stale;
    let place = format!("{} {}", worker.full_name(), worker.pane.as_deref().unwrap_or("(no pane)"));
    let since = if worker.state == WorkerState::Working || is_stale { None } else { worker.state_since };
    // Nothing is claimed of an unknown state, so its reason is no guess.
    let is_unknown = worker.state == WorkerState::Unknown;
    let cause = (is_in_need || is_unknown)
        .then(|| view! { <span class="cause capital">{worker.state_evidence.reason.clone()}</span> });
    let is_its_persons_turn = !is_stale && worker.ended_turn.as_ref().is_some_and(EndedTurn::needs_a_reply);
    let your_turn = is_its_persons_turn.then(|| view! { <span class="news">"Your turn"</span> });
    let has_news = use_live().seen_turns.has_news(&worker);
    let finished = move || has_news().then(|| view! { <span class="news quiet">"Finished"</span> });
    let task = task(&worker);
    view! {
        {pick}
        <th scope="row" class="name" class:in-need=is_in_need class:is-stale=is_stale title=place>
            <a class="row-link" href=filter.opening(Some(worker.id)).url() data-noscroll>{worker.name} {host_mark(&worker.host)}</a>
        </th>
        <td class="status">
            <WorkerStateMark state=worker.state />
            {(!is_unknown && !is_stale).then(|| view! { <Guess evidence=worker.state_evidence /> })}
            {worker.stale_since.map(|since| view! { <span class="since stale-for">"stale " <Age since=Some(since) /></span> })}
            {since.map(|since| view! { <span class="since"><Age since=Some(since) /></span> })}
        </td>
        <td class="doing"><div class="line">{cause} {your_turn} {finished} {task}</div></td>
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
    let Some(id) = worker.bead.clone() else { return without_a_task(worker) };
    let key = worker.task_key();
    view! {
        <a class="task-link" href=key.map(|key| TasksPlace::default().opening(Some(key)).url())>
            <span class="id">{id.to_string()}</span> " " {worker.bead_title.clone()}
        </a>
        {worker.bead_evidence.clone().map(|evidence| view! { <Guess evidence /> })}
    }
    .into_any()
}

fn without_a_task(worker: &Worker) -> AnyView {
    if worker.branch.is_none() && worker.last_prompt.is_none() {
        return view! { <span class="muted nothing">{UNKNOWN}</span> }.into_any();
    }
    let branch = worker.branch.clone().map(|branch| view! { <span class="id">{branch}</span> " " });
    view! { <span class="muted last-prompt" title=worker.last_prompt.clone()>{branch} {worker.last_prompt.clone()}</span> }.into_any()
}
