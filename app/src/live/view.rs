//! A view whose data is rendered on the server and then kept current.

use std::time::Duration;

use forge_model::live::{Revision, Topic};
use js_sys::Date;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::codec::Json;
use super::{Connection, use_live};
use crate::deadline::within;
use crate::dom::page_age;
use crate::prelude::*;

const RETRY: Duration = Duration::from_secs(1);
/// Each fetch that takes this long in vain gives the next as much more, in case the answer is only slow.
const DEADLINE: Duration = Duration::from_secs(8);

/// Renders `fetch(question)` once, then fetches again into the same signal when the question or a topic changes.
/// The view is never rebuilt, so focus, scroll and half-typed text stay, and a failed fetch leaves the last data.
pub fn live_view<Q, T, F>(
    topics: &'static [Topic],
    question: Signal<Q>,
    fetch: fn(Q) -> F,
    render: impl Fn(Signal<T>) -> AnyView + Clone + Send + Sync + 'static,
) -> AnyView
where
    Q: Clone + PartialEq + Send + Sync + 'static,
    T: Clone + PartialEq + Serialize + DeserializeOwned + Send + Sync + 'static,
    F: Future<Output = Result<T, ServerFnError>> + Send + 'static,
{
    let live = use_live();
    let wanted = Memo::new(move |_| {
        (question.get(), topics.iter().map(|&topic| live.revisions.get().get(topic)).collect::<Vec<Revision>>())
    });
    let shown = RwSignal::new((!live.is_cut_down.get_value()).then(|| wanted.get_untracked()));
    let first = OnceResource::<_, Json>::new_with_options(within(DEADLINE, fetch(question.get_untracked())), false);
    let newer = RwSignal::new(None::<T>);
    let is_fetching = RwSignal::new(false);
    let deadline = StoredValue::new(DEADLINE);

    let id = live.freshness.write_value().new_view();
    if cfg!(not(feature = "ssr")) {
        let is_rendered = Owner::current_shared_context().is_some_and(|context| context.during_hydration());
        let asked_at = if is_rendered { Date::now() - page_age() } else { Date::now() };
        live.freshness.write_value().show(id, topics, live.revisions.get_untracked(), asked_at);
        on_cleanup(move || _ = live.freshness.try_update_value(|freshness| freshness.forget(id)));
    }

    Effect::new(move || {
        let is_lost = matches!(live.connection.get(), Connection::Lost { .. });
        if is_fetching.get() || is_lost || shown.read().as_ref() == Some(&wanted.get()) {
            return;
        }
        let asked = wanted.get();
        let revisions = live.revisions.get_untracked();
        let asked_at = Date::now();
        let limit = deadline.get_value();
        let is_outdated = shown.read_untracked().as_ref().is_some_and(|(earlier, _)| *earlier != asked.0);
        *live.outdated_views.write() += usize::from(is_outdated);
        is_fetching.set(true);
        leptos::task::spawn_local(async move {
            let answer = within(limit, fetch(asked.0.clone())).await;
            *live.outdated_views.write() -= usize::from(is_outdated);
            if is_fetching.is_disposed() {
                return;
            }
            if let Ok(data) = answer {
                newer.set(Some(data));
                shown.set(Some(asked));
                deadline.set_value(DEADLINE);
                is_fetching.set(false);
                return live.note(|freshness| freshness.show(id, topics, revisions, asked_at));
            }
            if Date::now() - asked_at >= limit.as_millis() as f64 {
                deadline.set_value(limit + DEADLINE);
            }
            // It asks again even if the question goes back to what is shown, since only an answer ends a failure.
            shown.set(None);
            live.note(|freshness| freshness.fail(id));
            set_timeout(move || _ = is_fetching.try_set(false), RETRY);
        });
    });

    let with_data = move |first: T| {
        let data = Memo::new(move |_| newer.get().unwrap_or_else(|| first.clone()));
        untrack(|| render(data.into()))
    };
    let content = move || {
        let with_data = with_data.clone();
        Suspend::new(async move {
            match first.await {
                Ok(first) => with_data(first),
                Err(_) => {
                    shown.set(None);
                    live.freshness.write_value().forget(id);
                    let has_arrived = Memo::new(move |_| newer.read().is_some());
                    let arrived = move || has_arrived.get().then(|| newer.get_untracked()).flatten();
                    (move || arrived().map_or_else(|| waiting("Waiting for the server…"), &with_data)).into_any()
                }
            }
        })
    };
    view! { <Suspense fallback=|| waiting("Loading…")>{content.clone()}</Suspense> }.into_any()
}

fn waiting(text: &'static str) -> AnyView {
    view! { <p class="waiting">{text}</p> }.into_any()
}
