//! One person's alerts: where they go, and what they are for.

mod browser;
mod choices;
mod places;
mod requests;

use forge_model::action::Refusal;
use forge_model::alerts::AlertsView;
use forge_model::live::Topic;

use crate::calls;
use crate::live::live_view;
use crate::prelude::*;
use crate::ui::{Empty, PageHeader};

#[component]
pub fn AlertsPage() -> impl IntoView {
    view! {
        <PageHeader title="Alerts" />
        {live_view(&[Topic::Settings], Signal::stored(()), |()| calls::alerts(), content)}
    }
}

fn content(loaded: Signal<Result<AlertsView, Refusal>>) -> AnyView {
    let is_there = Memo::new(move |_| loaded.read().is_ok());
    let page = move || match untrack(|| loaded.get()) {
        Ok(first) => {
            let view = Memo::new(move |_| loaded.get().unwrap_or_else(|_| first.clone()));
            view! { <div class="settings alerts">{places::places(view)} {choices::choices(view)}</div> }.into_any()
        }
        Err(cause) => {
            view! { <Empty title="Alerts cannot be set up"><p>{cause.to_string()} "."</p></Empty> }.into_any()
        }
    };
    view! { <For each=move || [is_there.get()] key=|is_there| *is_there children=move |_| page() /> }.into_any()
}
