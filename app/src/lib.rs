//! The pages. They are rendered on the server, readable as they arrive, and made live by the WASM module.

#![recursion_limit = "256"]

mod actions;
mod calls;
mod deadline;
#[cfg(feature = "ssr")]
pub mod document;
mod dom;
mod drafts;
#[cfg(feature = "ssr")]
mod early_inbox;
mod frame;
mod line_comments;
mod live;
mod page_key;
mod pages;
mod pieces;
mod prelude;
mod requests;
mod status;
mod ui;
mod urls;

use leptos_meta::{Title, provide_meta_context};
use leptos_router::components::{Route, Router, Routes};
use leptos_router::path;

use crate::pieces::Piece;
use crate::prelude::*;

/// Makes the rendered page live. `script` is the address that it was started from.
#[cfg(feature = "hydrate")]
#[cfg_attr(not(feature = "split"), expect(unused_variables, reason = "a whole module has nothing more to fetch"))]
pub async fn hydrate(script: &str) {
    #[cfg(feature = "split")]
    pieces::load_page_at(&location().pathname().unwrap_or_default(), script).await;
    leptos::mount::hydrate_body(App);
}

#[component]
pub fn App() -> impl IntoView {
    provide_meta_context();
    live::provide();
    actions::provide();
    pages::chat::provide();
    provide_context(ui::Needs(LastingSignal::new(0)));
    provide_context(ui::OwnViews(LastingSignal::new(Vec::new())));
    #[cfg(feature = "split")]
    pieces::load_the_rest_when_live();
    let page = |piece: Piece| move || piece.draw();
    view! {
        <Title formatter=|page| format!("{page} · FORGE") />
        <Router>
            <frame::Frame>
                <Routes fallback=pages::NotFound>
                    <Route path=path!("/") view=pages::OverviewPage />
                    <Route path=path!("/workers") view=page(Piece::Workers) />
                    <Route path=path!("/tasks") view=page(Piece::Tasks) />
                    <Route path=path!("/plan") view=page(Piece::Plan) />
                    <Route path=path!("/graph") view=page(Piece::Graph) />
                    <Route path=path!("/runs") view=page(Piece::Runs) />
                    <Route path=path!("/conversations") view=page(Piece::Conversations) />
                    <Route path=path!("/report") view=page(Piece::Report) />
                    <Route path=path!("/costs") view=page(Piece::Costs) />
                    <Route path=path!("/metrics") view=page(Piece::Metrics) />
                    <Route path=path!("/logs") view=page(Piece::Logs) />
                    <Route path=path!("/audit") view=page(Piece::Audit) />
                    <Route path=path!("/chat") view=page(Piece::Chat) />
                    <Route path=path!("/alerts") view=page(Piece::Alerts) />
                    <Route path=path!("/settings") view=page(Piece::Settings) />
                    <Route path=path!("/views/:name") view=page(Piece::Views) />
                </Routes>
            </frame::Frame>
        </Router>
    }
}
