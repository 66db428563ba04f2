//! The agents' conversations, and one of them beside the list.

mod message;
mod of_a_task;
mod panel;
mod place;
mod reader;
mod table;

use forge_model::access::Right;
use forge_model::action::{Action, IndexReset, Refusal};
use forge_model::conversation::ConversationsView;
use forge_model::format::{counted, grouped, some_of};
use forge_model::live::Topic;
use forge_model::worker::Agent;
use strum::VariantArray;

pub use of_a_task::of_a_task;
pub use place::ConversationsPlace;
pub use reader::own_reader;

use super::places;
use crate::actions::action_button;
use crate::calls;
use crate::live::{Connection, from_home, live_view, may, use_live};
use crate::pages::save_view::save_view;
use crate::prelude::*;
use crate::ui::{Choice, Empty, PageHeader, SearchField, Select};
use crate::urls::{use_go, use_place};
use forge_model::own_views::Listing;

#[component]
pub fn ConversationsPage() -> impl IntoView {
    if !may(Right::SeeScreens) {
        return view! {
            <PageHeader title="Conversations" />
            <Empty title="Your link does not show conversations"><p>"They hold prompts, commands and their output."</p></Empty>
        }
        .into_any();
    }
    let place = use_place(ConversationsPlace::read);
    let zone = use_live().zone;
    let question = Signal::derive(move || (place.get().query, zone.get()));
    let open = Memo::new(move |_| place.get().open);
    view! {
        <div class="split">
            <div class="list">
                <PageHeader title="Conversations">{save_view(Listing::Conversations, move || place.get().query.parameters())}</PageHeader>
                {live_view(&[Topic::Costs], question, |(query, zone)| calls::conversations(query, zone), move |view| content(view, place))}
            </div>
            <For each=move || open.get() key=Clone::clone children=move |id| panel::panel(id, place) />
        </div>
    }
    .into_any()
}

fn content(view: Signal<Result<ConversationsView, Refusal>>, place: Signal<ConversationsPlace>) -> AnyView {
    let found = Memo::new(move |_| view.get().map(|view| view.found).unwrap_or_default());
    let rows = Memo::new(move |_| found.get().rows);
    let nothing = move || match view.get() {
        Err(cause) => {
            view! { <Empty title="Conversations cannot be listed"><p>{from_home(&cause.to_string())} "."</p></Empty> }
                .into_any()
        }
        Ok(view) if view.is_loading => view! { <Empty title="Reading the agents' logs…" /> }.into_any(),
        Ok(_) if !place.get().query.parameters().is_empty() => {
            view! { <Empty title="Nothing matches"><p><a href="/conversations">"Clear the filters"</a></p></Empty> }
                .into_any()
        }
        Ok(view) => {
            view! { <Empty title="No conversations"><p>"FORGE looked in " {places(view.searched)} "."</p></Empty> }
                .into_any()
        }
    };
    let backlog = move || {
        let left = found.read().unindexed;
        (left > 0).then(|| view! { <p class="stale-note">"The search index has " {counted(left, "log")} " still to read, so this is incomplete."</p> })
    };
    let left_out = move || {
        let hosts = found.read().silent_hosts.clone();
        (!hosts.is_empty()).then(|| view! { <p class="stale-note">"No answer from " {some_of(&hosts)} ", so the conversations there are left out."</p> })
    };
    let offset = move || place.read().query.offset;
    let page_at = move |offset| place.get().at(offset).url();
    let span = move || {
        let total = grouped(found.read().total as u64);
        format!("{}–{} of {total}", offset() + 1, offset() + rows.read().len())
    };
    let is_searching = Memo::new(move |_| place.read().query.needs_the_index());
    let was_forgotten = Memo::new(move |_| found.read().was_forgotten);
    let about_the_index = move || {
        let reset =
            |label: &str, reset| may(Right::Share).then(|| action_button(label.into(), Action::ResetIndex(reset)));
        is_searching.get().then(|| view! {
            <div class="footnote buttons">
                {was_forgotten.get().then(|| view! { <span>"What the index was told to forget is left out."</span> {reset("Index it again…", IndexReset::Rebuild)} })}
                {reset("Delete the index…", IndexReset::Forget)}
            </div>
        })
    };
    view! {
        {filters(view, place)}
        {backlog}
        {left_out}
        <Show when=move || !rows.read().is_empty() fallback=move || nothing>
            {table::table(rows, place)}
            <nav class="pager" aria-label="Pages of conversations" hidden=move || rows.read().len() == found.read().total>
                <span class="muted">{span}</span>
                <a class="button" href=move || (offset() > 0).then(|| page_at(offset().saturating_sub(ConversationsView::PAGE)))>"Newer"</a>
                <a class="button" href=move || (offset() + rows.read().len() < found.read().total).then(|| page_at(offset() + ConversationsView::PAGE))>"Older"</a>
            </nav>
        </Show>
        {about_the_index}
    }
    .into_any()
}

fn filters(view: Signal<Result<ConversationsView, Refusal>>, place: Signal<ConversationsPlace>) -> AnyView {
    let value = move |name: &'static str| {
        let found = move || place.read().query.parameters().into_iter().find(|&(known, _)| known == name);
        Signal::derive(move || found().map(|(_, value)| value).unwrap_or_default())
    };
    let go = use_go();
    let set = move |name: &'static str| {
        Callback::new(move |new: String| {
            let mut next = place.get_untracked().at(0);
            // Each letter that is typed is not a step for Back.
            let replace = ["search", "bead", "file"].contains(&name) && !value(name).read_untracked().is_empty();
            if next.query.set(name, &new).is_ok() {
                go.run((next.url(), replace));
            }
        })
    };
    let workspaces = Signal::derive(move || {
        let names = view.read().as_ref().map(|view| view.workspaces.clone()).unwrap_or_default();
        [Choice::new("", "All workspaces")]
            .into_iter()
            .chain(names.iter().map(|name| Choice::new(name, name)))
            .collect::<Vec<_>>()
    });
    let agents = Agent::VARIANTS.iter().map(|agent| Choice::new(agent, agent.title()));
    let agents: Vec<Choice> = [Choice::new("", "All agents")].into_iter().chain(agents).collect();
    let day = move |name: &'static str, label: &'static str| {
        let set = set(name);
        view! {
            <label class="day">
                <span class="muted">{label}</span>
                <input type="date" name=name value=value(name).get_untracked() prop:value=value(name) on:change=move |event| set.run(event_target_value(&event)) />
            </label>
        }
    };
    let has_more_filters =
        place.get_untracked().query.parameters().iter().any(|(name, _)| !["search", "offset"].contains(name));
    let is_static = use_live().connection.get_untracked() == Connection::Static;
    view! {
        <form class="conversation-filters" role="search" action="/conversations" on:submit=|event| event.prevent_default()>
            <SearchField label="Search all conversations" value=value("search") on_change=set("search") />
            <details open=has_more_filters>
                <summary>"Filters"</summary>
                <div class="filters">
                    <SearchField name="bead" label="Task id" value=value("bead") on_change=set("bead") />
                    <SearchField name="file" label="Edited file" value=value("file") on_change=set("file") />
                    <Select name="workspace" label="Workspace" choices=workspaces value=value("workspace") on_change=set("workspace") />
                    <Select name="agent" label="Agent" choices=Signal::stored(agents) value=value("agent") on_change=set("agent") />
                    {day("since", "From")} {day("until", "To")}
                </div>
            </details>
            {is_static.then(|| view! { <button class="button">"Apply"</button> })}
        </form>
    }
    .into_any()
}
