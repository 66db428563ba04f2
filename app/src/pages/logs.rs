//! The activity feed.

use forge_model::activity::{FeedQuery, Kind, Level};
use forge_model::format::grouped;
use forge_model::live::Topic;
use forge_model::views::FeedView;
use strum::VariantArray;

use super::feed::FeedTable;
use crate::calls;
use crate::live::{Connection, live_view, use_live};
use crate::pages::save_view::save_view;
use crate::prelude::*;
use crate::ui::{Choice, Empty, PageHeader, SearchField, Select, SinceFilter, shortcut};
use crate::urls::{self, use_go, use_parameters};
use forge_model::own_views::Listing;

#[component]
pub fn LogsPage() -> impl IntoView {
    let parameters = use_parameters();
    let query = Memo::new(move |_| {
        let mut query = FeedQuery::default();
        // A mistyped parameter is left at its default, which the filters then show.
        parameters.read().iter().for_each(|(name, value)| _ = query.set(name, value));
        query
    });
    live_view(&[Topic::Activity], query.into(), calls::feed, move |view| content(view, query))
}

fn content(view: Signal<FeedView>, query: Memo<FeedQuery>) -> AnyView {
    let rows = Memo::new(move |_| view.read().entries.clone());
    let is_paused = move || query.read().upto.is_some();
    // Older pages are always paused, or their rows would slide away.
    let paused_at = move |offset| {
        let upto = query.read().upto.or(view.read().length);
        urls::logs(&FeedQuery { upto, offset, ..query.get() })
    };
    let toggle = move || {
        if is_paused() { urls::logs(&FeedQuery { upto: None, offset: 0, ..query.get() }) } else { paused_at(0) }
    };
    let held_back = move || {
        let count = view.read().length?.saturating_sub(query.read().upto?);
        Some(if count == 0 { "Paused".into() } else { format!("Paused, {} new", grouped(count as u64)) })
    };
    let offset = move || query.read().offset;
    let nothing = move || {
        match (view.read().length, query.get() == FeedQuery::default()) {
        (None, _) => view! { <Empty title="The feed cannot be read"><p>"The warning above has the cause."</p></Empty> }.into_any(),
        (_, false) => view! { <Empty title="Nothing matches"><p><a href="/logs">"Clear the filters"</a></p></Empty> }.into_any(),
        (_, true) => view! {
            <Empty title="Nothing has happened yet">
                <p>"Workers' tool calls, changes to workers and tasks, your actions and the lines in " <code>"FORGE_HOME/logs/*.log"</code> " appear here."</p>
            </Empty>
        }
        .into_any(),
    }
    };
    view! {
        <PageHeader title="Logs">
            <span class="muted" role="status">{held_back}</span>
            {save_view(Listing::Logs, move || query.get().parameters())}
            <a class="button" href=toggle aria-keyshortcuts=move || shortcut(if is_paused() { 'U' } else { 'P' }) data-noscroll>{move || if is_paused() { "Resume" } else { "Pause" }}</a>
        </PageHeader>
        <Filters view query />
        <Show when=move || !rows.read().is_empty() fallback=move || nothing><FeedTable rows /></Show>
        <nav class="pager" aria-label="Pages of activity" hidden=move || offset() == 0 && !view.read().has_more>
            <span></span>
            <a class="button" href=move || (offset() > 0).then(|| paused_at(offset().saturating_sub(FeedView::PAGE)))>"Newer"</a>
            <a class="button" href=move || view.read().has_more.then(|| paused_at(offset().saturating_add(FeedView::PAGE)))>"Older"</a>
        </nav>
    }
    .into_any()
}

#[component]
fn Filters(view: Signal<FeedView>, query: Memo<FeedQuery>) -> impl IntoView {
    let value = move |name: &'static str| {
        let found = move || query.read().parameters().into_iter().find(|&(known, _)| known == name);
        Signal::derive(move || found().map(|(_, value)| value).unwrap_or_default())
    };
    let go = use_go();
    let set = move |name: &'static str| {
        Callback::new(move |new: String| {
            let mut next = FeedQuery { offset: 0, ..query.get_untracked() };
            // Each letter that is typed is not a step for Back.
            let replace = ["search", "bead"].contains(&name) && !value(name).read_untracked().is_empty();
            if next.set(name, &new).is_ok() {
                go.run((urls::logs(&next), replace));
            }
        })
    };
    let select = move |name, label, choices: Signal<Vec<Choice>>| view! { <Select name label choices value=value(name) on_change=set(name) /> };
    let workers = Signal::derive(move || {
        let view = view.read();
        // One that is chosen by its id takes the place of its name.
        let chosen = view.chosen_worker.as_ref();
        let others = view.workers.iter().filter(|name| chosen.is_none_or(|(_, own)| own != *name));
        let mut choices = vec![Choice::new("", "Everyone")];
        choices.extend(chosen.map(|(id, name)| Choice::new(id, name)));
        choices.extend(others.map(|name| Choice::new(name, name)));
        choices
    });
    let kinds = ["Tool calls", "Workers", "Tasks", "Actions", "Log lines", "Runs"];
    let kinds = [Choice::new("", "All kinds")]
        .into_iter()
        .chain(Kind::VARIANTS.iter().zip(kinds).map(|(kind, label)| Choice::new(kind, label)));
    let levels = [
        Choice::new(Level::Debug, "Debug+"),
        Choice::new("", "Info+"),
        Choice::new(Level::Warning, "Warning+"),
        Choice::new(Level::Error, "Error"),
    ];
    let is_static = use_live().connection.get_untracked() == Connection::Static;
    view! {
        <form class="filters feed-filters" role="search" action="/logs" on:submit=|event| event.prevent_default()>
            <SearchField label="Search activity" value=value("search") on_change=set("search") />
            <SearchField name="bead" label="Task id" value=value("bead") on_change=set("bead") />
            {select("worker", "Worker", workers)}
            {select("kind", "Kind", Signal::stored(kinds.collect()))}
            {select("level", "Level", Signal::stored(levels.into()))}
            {move || query.read().since.map(|since| view! { <SinceFilter since without=urls::logs(&FeedQuery { since: None, ..query.get() }) /> })}
            {is_static.then(|| view! { <button class="button">"Apply"</button> })}
        </form>
    }
}
