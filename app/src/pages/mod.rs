mod alerts;
pub mod ask;
mod audit;
mod changes;
pub mod chat;
mod conversations;
mod costs;
mod detail;
mod diff;
mod digest;
mod feed;
mod found_projects;
mod graph;
pub(crate) mod inbox;
mod logs;
mod message_box;
mod metrics;
mod overview;
mod own_view;
mod planning;
pub mod prompt;
mod report;
mod runs;
mod save_view;
mod selection;
mod settings;
mod spend;
mod suggestions;
mod tasks;
mod welcome;
mod worker;
mod workers;

pub use alerts::AlertsPage;
pub use audit::AuditPage;
pub use conversations::{ConversationsPage, ConversationsPlace};
pub use costs::CostsPage;
pub use graph::GraphPage;
pub use logs::LogsPage;
pub use metrics::MetricsPage;
pub use overview::OverviewPage;
pub use own_view::ViewPage;
pub use planning::PlanPage;
pub use report::ReportPage;
pub use runs::RunsPage;
pub use settings::SettingsPage;
pub use tasks::TasksPage;
pub use workers::WorkersPage;

use crate::live::from_home;
use crate::prelude::*;
use crate::ui::{Empty, PageHeader};

#[component]
pub fn NotFound() -> impl IntoView {
    view! {
        <PageHeader title="Not found" />
        <Empty title="There is no page at this address">
            <p><a href="/">"Go to the overview"</a></p>
        </Empty>
    }
}

/// `a, b or c`, each as code.
fn places(places: Vec<String>) -> impl IntoView {
    let last = places.len().saturating_sub(1);
    let joiner = move |index| match index {
        0 => "",
        _ if index == last => " and ",
        _ => ", ",
    };
    places
        .into_iter()
        .enumerate()
        .map(|(index, place)| view! { {joiner(index)} <code>{from_home(&place)}</code> })
        .collect_view()
}
