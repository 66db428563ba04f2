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
mod prelude;
mod requests;
mod ui;
mod urls;

use leptos_meta::{Title, provide_meta_context};
use leptos_router::components::{Route, Router, Routes};
use leptos_router::path;

use crate::prelude::*;

#[component]
pub fn App() -> impl IntoView {
    provide_meta_context();
    live::provide();
    actions::provide();
    pages::chat::provide();
    provide_context(ui::Needs(LastingSignal::new(0)));
    provide_context(ui::OwnViews(LastingSignal::new(Vec::new())));
    view! {
        <Title formatter=|page| format!("{page} · FORGE") />
        <Router>
            <frame::Frame>
                <Routes fallback=pages::NotFound>
                    <Route path=path!("/") view=pages::OverviewPage />
                    <Route path=path!("/workers") view=pages::WorkersPage />
                    <Route path=path!("/tasks") view=pages::TasksPage />
                    <Route path=path!("/plan") view=pages::PlanPage />
                    <Route path=path!("/graph") view=pages::GraphPage />
                    <Route path=path!("/runs") view=pages::RunsPage />
                    <Route path=path!("/conversations") view=pages::ConversationsPage />
                    <Route path=path!("/report") view=pages::ReportPage />
                    <Route path=path!("/costs") view=pages::CostsPage />
                    <Route path=path!("/metrics") view=pages::MetricsPage />
                    <Route path=path!("/logs") view=pages::LogsPage />
                    <Route path=path!("/audit") view=pages::AuditPage />
                    <Route path=path!("/chat") view=pages::chat::ChatPage />
                    <Route path=path!("/alerts") view=pages::AlertsPage />
                    <Route path=path!("/settings") view=pages::SettingsPage />
                    <Route path=path!("/views/:name") view=pages::ViewPage />
                </Routes>
            </frame::Frame>
        </Router>
    }
}
