//! What surrounds every page: navigation, the connection, and warnings.

mod focus;
mod keys;
mod navigation;
mod overlay;
mod palette;
mod presses;
mod share;
pub mod theme;

use forge_model::access::Right;
use forge_model::format::counted;
use forge_model::health::Warning;
use forge_model::live::Topic;
use forge_model::views;

pub use self::share::share;
use crate::actions::{ActionDialog, Toast};
use crate::calls;
use crate::live::{Connection, Live, from_home, live_view, may, use_live};
use crate::pages::chat::ChatDrawer;
use crate::prelude::*;
use crate::ui::{Needs, OwnViews, Time};

/// Warnings past these are folded away, so that they do not push the page down.
const OPEN_WARNINGS: usize = 2;

#[component]
pub fn Frame(children: Children) -> impl IntoView {
    provide_context(overlay::Overlays(RwSignal::new(None)));
    provide_context(theme::Theme::new());
    crate::urls::provide();
    keys::listen();
    presses::guard();
    focus::keep();
    let Live { connection, outdated_views, .. } = use_live();
    view! {
        <div class="app" class:disconnected=move || connection.get().is_stale()>
            <a class="skip" href="#main">"Skip to content"</a>
            <header class="masthead">
                <a class="brand" href="/">"FORGE"</a>
                <ConnectionMark />
            </header>
            <navigation::Navigation />
            <section class="notices" aria-label="Notices">
                <ConnectionNotice />
                {live_view(&[Topic::Health, Topic::Workers, Topic::Tasks, Topic::Costs, Topic::Views], Signal::stored(()), |()| calls::frame(), notices)}
            </section>
            <main id="main" class:outdated=move || { outdated_views.get() > 0 }>{children.run()}</main>
            <ChatDrawer />
            <keys::StatusBar />
            <overlay::OverlayDialog />
            <ActionDialog />
            <Toast />
        </div>
    }
}

/// Those that this person can read.
fn pages() -> impl Iterator<Item = (char, &'static str, &'static str)> {
    let sees_screens = may(Right::SeeScreens);
    let is_the_owner = may(Right::Share);
    keys::PAGES.into_iter().filter(move |&(.., path)| match path {
        "/audit" | "/conversations" => sees_screens,
        "/settings" => is_the_owner,
        _ => true,
    })
}

#[component]
fn ConnectionMark() -> impl IntoView {
    let connection = use_live().connection;
    let word = move || match connection.get() {
        Connection::Static => "Not live",
        Connection::Connecting => "Connecting",
        Connection::Live => "Live",
        Connection::Behind { .. } => "Updating",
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
        Connection::Behind { since } => Some(
            view! { <p class="notice lost behind" role="status">"Catching up. This page is from " <Time at=Some(since) /></p> }
                .into_any(),
        ),
        Connection::Connecting | Connection::Live => None,
    }
    }
}

fn notices(frame: Signal<views::Frame>) -> AnyView {
    let Needs(needs) = expect_context();
    Effect::new(move || needs.set(frame.read().needs));
    let OwnViews(views) = expect_context();
    let listed = Memo::new(move |_| frame.read().views.clone());
    Effect::new(move || views.set(listed.get()));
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
    let place = warning.place().map(|place| view! { " " <code>{from_home(&place)}</code> });
    view! { <p class="notice warning">{from_home(&warning.message)} "." {place}</p> }
}
