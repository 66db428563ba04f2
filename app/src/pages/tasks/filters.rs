//! The controls above the list.

use forge_model::format::{grouped, or_unknown};
use forge_model::task::{Priority, Sort, StateFilter, TaskQuery, TaskState};
use forge_model::views::TasksView;
use strum::VariantArray;

use crate::live::{Connection, use_live};
use crate::pages::save_view::save_view;
use crate::prelude::*;
use crate::ui::{Choice, SearchField, Select, SinceFilter, Tab, state_title};
use crate::urls::{TasksPlace, use_go};
use forge_model::own_views::Listing;

const MAIN_STATES: [TaskState; 4] = [TaskState::Ready, TaskState::Active, TaskState::Blocked, TaskState::Done];

#[component]
pub fn StateTabs(view: Signal<TasksView>, place: Signal<TasksPlace>) -> impl IntoView {
    let count = move |filter| view.read().list.counts.map(|counts| counts.of(filter));
    let tabs = move || {
        let rare =
            TaskState::VARIANTS.iter().filter(|state| !MAIN_STATES.contains(state)).copied().map(StateFilter::Only);
        let in_use = rare.filter(|&filter| count(filter) > Some(0) || filter == place.read().query.state);
        let main = [StateFilter::Unfinished].into_iter().chain(MAIN_STATES.map(StateFilter::Only));
        main.chain(in_use).chain([StateFilter::All]).collect::<Vec<_>>()
    };
    let tab = move |filter: StateFilter| {
        let label = match filter {
            StateFilter::Unfinished => "Open",
            StateFilter::All => "All",
            StateFilter::Only(state) => state_title(state),
        };
        view! {
            <Tab
                label
                href=Signal::derive(move || place.get().filtered(|query| show_state(query, filter)).url())
                count=Signal::derive(move || or_unknown(count(filter).map(|count| grouped(count as u64))))
                is_current=Signal::derive(move || place.read().query.state == filter)
            />
        }
    };
    view! { <nav class="tabs" aria-label="Task states"><For each=tabs key=|filter| *filter children=tab /></nav> }
}

/// Finished work is read newest first, and a score says nothing about it.
fn show_state(query: &mut TaskQuery, state: StateFilter) {
    if query.sort == Sort::usual_for(query.state) {
        query.sort = Sort::usual_for(state);
    }
    query.state = state;
}

#[component]
pub fn Filters(view: Signal<TasksView>, place: Signal<TasksPlace>) -> impl IntoView {
    let value = move |name: &'static str| {
        let parameters = place.read().query.parameters();
        parameters.into_iter().find(|&(known, _)| known == name).map(|(_, value)| value).unwrap_or_default()
    };
    let go = use_go();
    let set = Callback::new(move |(name, new): (&'static str, String)| {
        let mut query = TaskQuery::default();
        let current = place.get_untracked();
        let kept = current.query.parameters().into_iter().filter(|&(known, _)| known != name && known != "offset");
        if kept.chain([(name, new)]).all(|(name, value)| query.set(name, &value).is_ok()) {
            // Each letter of a search is not a step for Back.
            let replace = name == "search" && !current.query.search.is_empty();
            go.run((TasksPlace { query, ..current }.url(), replace));
        }
    });
    let select = move |name: &'static str, label: &'static str, choices: Signal<Vec<Choice>>| {
        view! { <Select name label choices value=Signal::derive(move || value(name)) on_change=move |new| set.run((name, new)) /> }
    };
    let any = |label: &str, choices: Vec<Choice>| [vec![Choice::new("", label)], choices].concat();
    let priorities = any("Any priority", Priority::ALL.map(|priority| Choice::new(priority.number(), priority)).into());
    let labels = Signal::derive(move || {
        any("Any label", view.read().labels.iter().map(|label| Choice::new(label, label)).collect())
    });
    let workspaces = Signal::derive(move || {
        any(
            "All workspaces",
            view.read().workspaces.iter().map(|known| Choice::new(&known.name, &known.name)).collect(),
        )
    });
    let sorts = Signal::derive(move || {
        let has_learned = view.read().has_a_learned_order || place.read().query.sort == Sort::Learned;
        let choice = |&sort: &Sort| match sort {
            Sort::Score => Some(Choice::new("", "Sort by score")),
            Sort::Learned => has_learned.then(|| Choice::new(sort, "Sort as learned")),
            _ => Some(Choice::new(sort, format!("Sort by {sort}"))),
        };
        Sort::VARIANTS.iter().filter_map(choice).collect()
    });

    let notes = Memo::new(move |_| view.read().learned_notes.clone());

    // On a phone the menus are folded away unless one is in use.
    let is_unfolded =
        RwSignal::new(untrack(|| ["priority", "label", "workspace"].iter().any(|name| !value(name).is_empty())));
    let unfold = move |_| is_unfolded.update(|is_unfolded| *is_unfolded = !*is_unfolded);
    let is_static = use_live().connection.get_untracked() == Connection::Static;
    view! {
        <form class="filters" role="search" action="/tasks" on:submit=|event| event.prevent_default()>
            <input type="hidden" name="state" value=move || value("state") />
            <input type="hidden" name="view" value=move || place.read().arrangement.to_string() />
            <SearchField label="Search tasks" value=Signal::derive(move || value("search")) on_change=move |new| set.run(("search", new)) />
            {(!is_static).then(|| view! {
                <button type="button" class="button unfold" data-harmless aria-expanded=move || is_unfolded.get().to_string() on:click=unfold>
                    "Filters"
                </button>
            })}
            {select("priority", "Priority", Signal::stored(priorities))}
            {select("label", "Label", labels)}
            <Show when=move || { view.read().workspaces.len() > 1 || place.read().query.workspace.is_some() }>
                {select("workspace", "Workspace", workspaces)}
            </Show>
            {move || place.read().query.since.map(|since| view! { <SinceFilter since without=place.get().filtered(|query| query.since = None).url() /> })}
            {select("sort", "Sort", sorts)}
            {save_view(Listing::Tasks, move || place.get().query.parameters())}
            {is_static.then(|| view! { <button class="button">"Apply"</button> })}
        </form>
        <Show when=move || !notes.read().is_empty()>
            <details class="footnote learned-notes">
                <summary>{move || if view.read().has_a_learned_order { "Ready tasks are in the order that your team takes them" } else { "No learned order beats the score here" }}</summary>
                {move || notes.get().into_iter().map(|note| view! { <p>{note} "."</p> }).collect_view()}
            </details>
        </Show>
    }
}
