//! Tasks, one a row.

use forge_model::format::or_unknown;
use forge_model::health::Freshness;
use forge_model::task::{Kind, Score, Sort, StateFilter, TaskQuery, TaskRow, TaskState};
use forge_model::views::TasksView;
use leptos::prelude::*;

use crate::links::TasksPlace;
use crate::pages::places;
use crate::ui::{Age, Empty, PriorityMark, Rows, StaleNote, TaskStateMark, Time, state_title};

const MOST_LABELS: usize = 3;

/// An excerpt is part of another page, so its headings do not sort.
#[component]
pub fn TaskTable(
    #[prop(into)] view: Signal<TasksView>,
    place: Signal<TasksPlace>,
    #[prop(optional)] is_excerpt: bool,
) -> impl IntoView {
    let rows = Memo::new(move |_| view.read().list.rows.clone());
    let workspaces = Memo::new(move |_| view.read().workspaces.clone());
    let by_update = Memo::new(move |_| place.read().query.sort == Sort::Updated);
    let heading = move |title: &'static str, sort: Sort| {
        let href = move || (!is_excerpt).then(|| place.get().filtered(|query| query.sort = sort).url());
        view! { <a href=href class:sorted=move || !is_excerpt && place.read().query.sort == sort>{title}</a> }
    };
    let stale_notes = move || {
        let notes = workspaces.get().into_iter();
        notes
            .map(|known| view! { <StaleNote what=format!("Tasks in {}", known.name) freshness=known.freshness /> })
            .collect_view()
    };
    let cells = move |row: TaskRow| {
        let is_stale =
            workspaces.read().iter().any(|known| known.name == row.workspace && known.freshness != Freshness::Live);
        cells(row, place, by_update.get(), is_stale, is_excerpt)
    };
    view! {
        {stale_notes}
        <Show when=move || !rows.read().is_empty() fallback=move || move || nothing(&view.read(), place.get())>
            <div class="table-frame">
                <table class="table tasks" class:excerpt=is_excerpt class:one-workspace=move || workspaces.read().len() == 1>
                    <thead>
                        <tr>
                            <th class="rank">{heading("Pri", Sort::Priority)}</th>
                            <th class="key">"ID"</th>
                            <th class="title">"Title"</th>
                            <th class="status">"State"</th>
                            <th class="assignee">"Assignee"</th>
                            <th class="workspace">"Workspace"</th>
                            <th class="blocks number">{heading("Blocks", Sort::Blockers)}</th>
                            <th class="age number">
                                {move || if by_update.get() { heading("Updated", Sort::Updated) } else { heading("Age", Sort::Age) }}
                            </th>
                            <th class="score number">{heading("Score", Sort::Score)}</th>
                        </tr>
                    </thead>
                    <Rows rows key=TaskRow::key cells selected=Signal::derive(move || place.get().open) />
                </table>
            </div>
        </Show>
    }
}

fn cells(row: TaskRow, place: Signal<TasksPlace>, by_update: bool, is_stale: bool, is_excerpt: bool) -> AnyView {
    let key = row.key();
    let href = move || place.get().opening(Some(key.clone())).url();
    let kind = (row.kind != Kind::Task).then(|| view! { <span class="chip kind">{row.kind.to_string()}</span> });
    let labels = row
        .labels
        .into_iter()
        .take(MOST_LABELS)
        .map(|label| view! { <span class="chip">{label}</span> })
        .collect_view();
    let waits = match (&row.blocked_by[..], row.deferred_until) {
        ([], None) => None,
        ([], until) => Some(view! { "returns " <Time at=until /> }.into_any()),
        ([only], _) => Some(format!("waits on {only}").into_any()),
        ([first, more @ ..], _) => Some(format!("waits on {first} +{}", more.len()).into_any()),
    };
    view! {
        <td class="rank"><PriorityMark priority=row.priority /></td>
        <td class="key id" title=row.id.to_string()>{row.id.to_string()}</td>
        <th scope="row" class="title" class:stale=is_stale>
            <div class="line">
                <a class="row-link" href=href data-noscroll=(!is_excerpt).then_some("")>
                    {if row.title.is_empty() { "(no title)".into() } else { row.title }}
                </a>
                <span class="chips">{kind} {waits.map(|waits| view! { <span class="waits">{waits}</span> })} {labels}</span>
            </div>
        </th>
        <td class="status"><TaskStateMark state=row.state status=row.status /></td>
        <td class="assignee" class:nothing=row.assignee.is_none()>{or_unknown(row.assignee.clone())}</td>
        <td class="workspace">{row.workspace.to_string()}</td>
        <td class="blocks number" class:nothing=row.blocks == 0>{row.blocks}</td>
        <td class="age number"><Age since=if by_update { row.updated_at } else { row.created_at } /></td>
        <td class="score number"><ScoreBar score=row.score_parts /></td>
    }
    .into_any()
}

/// The four parts end to end, then their total.
#[component]
fn ScoreBar(score: Score) -> impl IntoView {
    let Score { priority, blockers, age, labels } = score;
    let mut start = 0;
    let parts = [priority, blockers, age, labels].map(|points| {
        let x = start;
        start += u16::from(points);
        view! { <rect x=x width=points.saturating_sub(2) height="1"></rect> }
    });
    view! {
        <span class="score-bar" tabindex="-1" data-tip=format!("Priority {priority} + blocks {blockers} + age {age} + labels {labels}")>
            <svg viewBox="0 0 100 1" preserveAspectRatio="none" aria-hidden="true">{parts}</svg>
            <span>{score.total()}</span>
        </span>
    }
}

fn nothing(view: &TasksView, place: TasksPlace) -> AnyView {
    let state = place.query.state;
    let unfiltered = TaskQuery { state, sort: place.query.sort, ..TaskQuery::default() };
    let is_loading = view.workspaces.iter().any(|known| known.freshness == Freshness::Loading);
    match view.searched.clone().filter(|_| !is_loading) {
        None => view! { <Empty title="Reading tasks…" /> }.into_any(),
        Some(searched) if view.workspaces.is_empty() => view! {
            <Empty title="No workspace found">
                <p>"FORGE looked for " <code>".beads"</code> " in " {places(searched)} " and one level below."</p>
                <p>"Start it with your project's folder, " <code>"forge ~/code/shop"</code> ", or run " <code>"bd init"</code> " there."</p>
            </Empty>
        }
        .into_any(),
        Some(_) if place.query != unfiltered => {
            let cleared = TasksPlace { query: unfiltered, ..place }.url();
            view! { <Empty title="No task matches"><p><a href=cleared>"Clear the filters"</a></p></Empty> }.into_any()
        }
        // The notes above say which stores cannot be read.
        Some(_) if view.list.counts.is_none() => ().into_any(),
        Some(_) => {
            let title = match state {
                StateFilter::Only(TaskState::Other) | StateFilter::All => "No tasks".into(),
                StateFilter::Only(state) => format!("Nothing is {}", state_title(state).to_lowercase()),
                StateFilter::Unfinished => "Nothing is open".into(),
            };
            let folders = view.workspaces.iter().map(|known| known.path.clone()).collect();
            view! { <Empty title><p>"FORGE is watching " {places(folders)} "."</p></Empty> }.into_any()
        }
    }
}
