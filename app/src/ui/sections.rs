//! The parts that a page is divided into.

use forge_model::health::Freshness;
use forge_model::own_views::ViewLink;
use forge_model::workspace::Workspace;
use leptos_meta::Title;

use super::Time;
use crate::prelude::*;

/// How many items are in the inbox, for the tab's title.
#[derive(Debug, Clone, Copy)]
pub struct Needs(pub LastingSignal<usize>);

/// The views that people have made, for the navigation and the palette.
#[derive(Debug, Clone, Copy)]
pub struct OwnViews(pub LastingSignal<Vec<ViewLink>>);

#[component]
pub fn PageHeader(#[prop(into)] title: String, #[prop(optional)] children: Option<Children>) -> impl IntoView {
    let Needs(needs) = expect_context();
    let own = title.clone();
    let tab_title = move || if needs.get() > 0 { format!("({}) {own}", needs.get()) } else { own.clone() };
    view! {
        <Title text=tab_title />
        <header class="page-header">
            <h1>{title}</h1>
            {children.map(Children::run)}
        </header>
    }
}

/// A titled part of a page. `aside` goes at the end of the title's line.
#[component]
pub fn Panel(
    id: &'static str,
    title: &'static str,
    #[prop(into)] aside: ViewFnOnce,
    children: Children,
) -> impl IntoView {
    view! {
        <section class="panel" id=id aria-label=title>
            <header>
                <h2>{title}</h2>
                <div class="aside">{aside.run()}</div>
            </header>
            {children.run()}
        </section>
    }
}

/// An area with nothing in it. The children say where FORGE looked and what to do.
#[component]
pub fn Empty(#[prop(into)] title: String, #[prop(optional)] children: Option<Children>) -> impl IntoView {
    view! {
        <div class="empty">
            <strong>{title}</strong>
            {children.map(Children::run)}
        </div>
    }
}

/// Says how old data is when its source has failed. The cause is among the page's warnings.
#[component]
pub fn StaleNote(#[prop(into)] what: String, freshness: Freshness) -> impl IntoView {
    let text = match freshness {
        Freshness::Stale { as_of } => view! { " may be stale, as of " <Time at=Some(as_of) /> }.into_any(),
        Freshness::Unavailable => " cannot be read".into_any(),
        Freshness::Loading | Freshness::Live => return None,
    };
    Some(view! { <p class="stale-note">{what} {text}</p> })
}

/// A [`StaleNote`] for each workspace that needs one.
#[component]
pub fn StaleNotes(workspaces: Signal<Vec<Workspace>>) -> impl IntoView {
    let workspaces = Memo::new(move |_| workspaces.get());
    let note =
        |known: Workspace| view! { <StaleNote what=format!("Tasks in {}", known.name) freshness=known.freshness /> };
    move || workspaces.get().into_iter().map(note).collect_view()
}
