//! The dependency graph, with one task's detail beside it.

mod camera;
mod canvas;
mod controls;
mod gestures;
mod node;
mod shapes;
mod viewer;

use forge_model::format::{counted, grouped};
use forge_model::graph::{CriticalPath, Legend, NODE_LIMIT, Scope};
use forge_model::ids::TaskKey;
use forge_model::live::Topic;
use forge_model::views::GraphView;

use canvas::Canvas;
use controls::Controls;

use super::detail::Detail;
pub(super) use shapes::definitions;

use crate::calls;
use crate::live::live_view;
use crate::prelude::*;
use crate::ui::{Empty, PageHeader, StaleNotes};
use crate::urls::{GraphPlace, use_place};

const MOST_PATHS: usize = 3;

#[component]
pub fn GraphPage() -> impl IntoView {
    let place = use_place(GraphPlace::read);
    let query = Memo::new(move |_| place.get().query);
    let open = Memo::new(move |_| place.get().open);
    let opening = Callback::new(move |task| place.get().opening(task).url());
    view! {
        <div class="split graph-page">
            <div class="list">
                <PageHeader title="Graph" />
                {live_view(&[Topic::Tasks, Topic::Workers], query.into(), calls::graph, move |view| content(view, place))}
            </div>
            <For each=move || open.get() key=Clone::clone children=move |task| view! { <Detail task opening /> } />
        </div>
    }
}

fn content(view: Signal<GraphView>, place: Signal<GraphPlace>) -> AnyView {
    let legend = Memo::new(move |_| view.read().drawing.legend.clone());
    let match_step = RwSignal::new(0);
    view! {
        <Controls view place match_step />
        <StaleNotes workspaces=Signal::derive(move || view.read().workspaces.clone()) />
        <Show when=move || !view.read().drawing.nodes.is_empty() fallback=move || move || nothing(&view.read(), place.get())>
            <div class="graph-notes">{move || notes(legend.get(), place)}</div>
            <Canvas view place match_step />
        </Show>
    }
    .into_any()
}

fn notes(legend: Legend, place: Signal<GraphPlace>) -> AnyView {
    let is_named = legend.critical_paths.len() > 1;
    let path = move |CriticalPath { workspace, start, length }| {
        let name = if is_named { format!("Critical path in {workspace}") } else { "Critical path".into() };
        let more = (length > start.len()).then_some(" → …");
        let step = |(index, key): (usize, TaskKey)| {
            let id = key.seen_from(&workspace);
            view! { {(index > 0).then_some(" → ")} <a href=move || place.get().opening(Some(key.clone())).url() data-noscroll>{id.to_string()}</a> }
        };
        let steps = start.into_iter().enumerate().map(step).collect_view();
        view! { <div class="critical-path"><strong>{name}</strong> <span>{counted(length, "task")}</span> <span class="id">{steps} {more}</span></div> }
    };
    let cut = (legend.left_out > 0).then(|| {
        let left_out = grouped(legend.left_out as u64);
        let tasks = counted(legend.tasks, "task");
        format!("The graph stops at {NODE_LIMIT} nodes, so {left_out} of {tasks} are left out. Search for one, or narrow the scope. ")
    });
    let tangled = (legend.arrows_left_out > 0)
        .then(|| format!("{} not drawn; narrow the scope to see all.", counted(legend.arrows_left_out, "arrow")));
    view! {
        {legend.critical_paths.is_empty().then(|| view! { <p class="muted">"No unfinished task here waits on another, so there is no critical path."</p> })}
        {legend.critical_paths.into_iter().take(MOST_PATHS).map(path).collect_view()}
        <p class="caution">{cut} {tangled}</p>
    }
    .into_any()
}

fn nothing(view: &GraphView, mut place: GraphPlace) -> AnyView {
    let (title, advice, href) = if !view.workspaces.iter().any(|known| known.freshness.has_data()) {
        ("No tasks have been read", "See where FORGE looked", "/tasks".into())
    } else if place.query.scope.subject().is_some() {
        ("No such task", "Show everything", place.scoped(Scope::Everything).url())
    } else if place.query.with_done {
        ("No tasks", "Go to the list to add one", "/tasks".into())
    } else {
        place.query.with_done = true;
        ("Nothing is open", "Show finished work", place.url())
    };
    view! { <Empty title><p><a href=href>{advice}</a></p></Empty> }.into_any()
}
