//! A view whose data is rendered on the server and then kept current.

use std::time::Duration;

use forge_model::live::{Revision, Topic};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::codec::Json;
use super::{Connection, use_live};
use crate::prelude::*;

const RETRY: Duration = Duration::from_secs(2);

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
    let first = OnceResource::<_, Json>::new_with_options(fetch(question.get_untracked()), false);
    let newer = RwSignal::new(None::<T>);
    let is_fetching = RwSignal::new(false);

    Effect::new(move || {
        let is_lost = matches!(live.connection.get(), Connection::Lost { .. });
        if is_fetching.get() || is_lost || shown.read().as_ref() == Some(&wanted.get()) {
            return;
        }
        let asked = wanted.get();
        is_fetching.set(true);
        leptos::task::spawn_local(async move {
            // The view may be gone by the time the answer comes.
            let finish = move || _ = is_fetching.try_set(false);
            match fetch(asked.0.clone()).await {
                Ok(data) => {
                    newer.try_set(Some(data));
                    shown.try_set(Some(asked));
                    finish();
                }
                Err(_) => set_timeout(finish, RETRY),
            }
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
