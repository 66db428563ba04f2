//! What surrounds every page: navigation, the connection, and warnings.

use forge_model::format::counted;
use forge_model::health::Warning;
use forge_model::live::Topic;
use forge_model::views;
use leptos::prelude::*;
use leptos_router::hooks::use_location;

use crate::actions::{ActionDialog, Toast};
use crate::calls;
use crate::live::{Connection, live_view, use_live};
use crate::pages::chat::ChatDrawer;
use crate::ui::{Needs, Time};

/// Warnings past these are folded away, so that they do not push the page down.
const OPEN_WARNINGS: usize = 2;

#[component]
pub fn Frame(children: Children) -> impl IntoView {
    crate::keys::listen();
    let connection = use_live().connection;
    view! {
        <div class="app" class:disconnected=move || matches!(connection.get(), Connection::Lost { .. })>
            <a class="skip" href="#main">"Skip to content"</a>
            <header class="masthead">
                <a class="brand" href="/">"FORGE"</a>
                <ConnectionMark />
                <form method="post" action="/sign-out">
                    <button class="sign-out">"Sign out"</button>
                </form>
            </header>
            <nav class="navigation" aria-label="Pages">
                <PageLink path="/" title="Overview" />
                <PageLink path="/workers" title="Workers" />
                <PageLink path="/tasks" title="Tasks" />
                <PageLink path="/graph" title="Graph" />
                <PageLink path="/runs" title="Runs" />
                <PageLink path="/costs" title="Costs" />
                <PageLink path="/metrics" title="Metrics" />
                <PageLink path="/logs" title="Logs" />
                <PageLink path="/chat" title="Chat" />
            </nav>
            <div class="notices">
                <ConnectionNotice />
                {live_view(&[Topic::Health, Topic::Workers, Topic::Tasks, Topic::Costs], Signal::stored(()), |()| calls::frame(), notices)}
            </div>
            <main id="main">{children()}</main>
            <ChatDrawer />
            <ActionDialog />
            <Toast />
        </div>
    }
}

#[component]
fn PageLink(path: &'static str, title: &'static str) -> impl IntoView {
    let current = use_location().pathname;
    view! {
        <a href=path data-icon=title.to_ascii_lowercase() aria-current=move || (current.get() == path).then_some("page")>
            {title}
        </a>
    }
}

#[component]
fn ConnectionMark() -> impl IntoView {
    let connection = use_live().connection;
    let word = move || match connection.get() {
        Connection::Static => "Not live",
        Connection::Connecting => "Connecting",
        Connection::Live => "Live",
        Connection::Lost { .. } => "Offline",
    };
    view! { <span class="connection" role="status" data-connection=word>{word}</span> }
}

#[component]
fn ConnectionNotice() -> impl IntoView {
    let connection = use_live().connection;
    let connection = Memo::new(move |_| connection.get());
    move || {
        match connection.get() {
        Connection::Static => Some(
            view! {
                <p class="notice">
                    "This build has no WASM, so reload the page to see changes. For the live version, run "
                    <code>"rustup target add wasm32-unknown-unknown"</code> " and build again, or use " <code>"scripts/run"</code> "."
                </p>
            }
            .into_any(),
        ),
        Connection::Lost { since } => Some(
            view! {
                <p class="notice trouble lost" role="alert">
                    "Disconnected, and trying again. Last heard from FORGE: " <Time at=Some(since) />
                </p>
            }
            .into_any(),
        ),
        Connection::Connecting | Connection::Live => None,
    }
    }
}

fn notices(frame: Signal<views::Frame>) -> AnyView {
    let Needs(needs) = expect_context();
    Effect::new(move || needs.set(frame.read().needs));
    let warnings = Memo::new(move |_| frame.read().warnings.clone());
    let folded = move || warnings.read().len().saturating_sub(OPEN_WARNINGS);
    view! {
        <Show when=move || frame.read().is_demo>
            <p class="notice demo"><strong>"Demo"</strong> " The projects and workers here are scripted."</p>
        </Show>
        {move || warnings.get().into_iter().take(OPEN_WARNINGS).map(warning).collect_view()}
        <Show when=move || { folded() > 0 }>
            <details class="more-warnings">
                <summary>{move || counted(folded(), "more warning")}</summary>
                {move || warnings.get().into_iter().skip(OPEN_WARNINGS).map(warning).collect_view()}
            </details>
        </Show>
    }
    .into_any()
}

fn warning(warning: Warning) -> impl IntoView {
    let place = warning.place().map(|place| view! { " " <code>{place}</code> });
    view! { <p class="notice warning">{warning.message} "." {place}</p> }
}
