//! The controls above the graph.

use forge_model::format::shorten;
use forge_model::graph::Scope;
use forge_model::views::GraphView;

use crate::prelude::*;
use crate::ui::{Choice, SearchField, Select};
use crate::urls::{self, GraphPlace, use_go};

const TITLE_LENGTH: usize = 60;
/// The value of the epic menu while it stands for a neighbourhood.
const AROUND: &str = "around";

/// `match_step` counts the presses of Enter, each of which goes to the next match.
#[component]
pub fn Controls(view: Signal<GraphView>, place: Signal<GraphPlace>, match_step: RwSignal<usize>) -> impl IntoView {
    let go = use_go();
    let scope = Memo::new(move |_| place.read().query.scope.clone());
    let rescope = move |scope| go.run((place.get_untracked().scoped(scope).url(), false));
    let search = move |text: String| {
        let mut place = place.get_untracked();
        // Each letter of a search is not a step for Back.
        let replace = !std::mem::replace(&mut place.query.search, text).is_empty();
        match_step.set(0);
        go.run((place.url(), replace));
    };
    let show_done = move |event| {
        let mut place = place.get_untracked();
        place.query.with_done = event_target_checked(&event);
        go.run((place.url(), false));
    };

    let workspaces = Signal::derive(move || {
        let known = view.read().workspaces.iter().map(|known| Choice::new(&known.name, &known.name)).collect();
        [vec![Choice::new("", "All workspaces")], known].concat()
    });
    let workspace = Signal::derive(move || scope.read().workspace().map(ToString::to_string).unwrap_or_default());
    let whole = |name: String| if name.is_empty() { Scope::Everything } else { Scope::Workspace(name.into()) };
    let epic = Signal::derive(move || match scope.get() {
        Scope::Epic(epic) => urls::joined(&epic),
        Scope::Around(_) => AROUND.into(),
        Scope::Everything | Scope::Workspace(_) => String::new(),
    });
    let epics = Signal::derive(move || {
        let view = view.read();
        let listed = view.epics.iter().map(|(key, title)| Choice::new(urls::joined(key), shorten(title, TITLE_LENGTH)));
        let own = match scope.get() {
            Scope::Around(task) => Some(Choice::new(AROUND, format!("Around {}", task.id))),
            Scope::Epic(task) if view.epics.iter().all(|(key, _)| *key != task) => {
                Some(Choice::new(epic.get(), format!("Below {}", task.id)))
            }
            _ => None,
        };
        [Choice::new("", "All epics")].into_iter().chain(own).chain(listed).collect::<Vec<_>>()
    });
    let matches = move || {
        let count = view.read().drawing.nodes.iter().filter(|placed| placed.node.is_match).count();
        (!view.read().query.search.trim().is_empty()).then(|| match count {
            0 => "No match".into(),
            _ => format!("{} of {count}", match_step.get() % count + 1),
        })
    };
    view! {
        <form class="filters" role="search" action="/graph" on:submit=move |event| { event.prevent_default(); *match_step.write() += 1; }>
            <SearchField label="Find in the graph" value=Signal::derive(move || place.read().query.search.clone()) on_change=search />
            <Show when=move || { view.read().workspaces.len() > 1 }>
                <Select name="workspace" label="Workspace" choices=workspaces value=workspace on_change=move |name| rescope(whole(name)) />
            </Show>
            <Select
                name="epic"
                label="Epic"
                choices=epics
                value=epic
                on_change=move |value: String| rescope(urls::split(&value).map_or_else(|| whole(workspace.get_untracked()), Scope::Epic))
            />
            <label class="check">
                <input type="checkbox" name="done" checked=place.read_untracked().query.with_done prop:checked=move || place.read().query.with_done on:change=show_done />
                "Finished work"
            </label>
            <output class="muted">{matches}</output>
        </form>
    }
}
