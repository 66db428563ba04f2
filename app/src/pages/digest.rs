//! What has happened since this browser last showed FORGE.

use forge_model::activity::{Digest, FeedQuery, Kind, Level};
use forge_model::format::{counted, or_unknown};
use leptos::task::spawn_local;

use crate::calls;
use crate::live::use_live;
use crate::prelude::*;
use crate::ui::Time;
use crate::urls::{self, ReportPlace};

#[component]
pub fn SinceYouLooked() -> impl IntoView {
    let away_since = use_live().away_since;
    let digest = RwSignal::new(None::<Digest>);
    Effect::new(move || match away_since.get() {
        Some(since) => spawn_local(async move { _ = digest.try_set(calls::digest(since).await.ok()) }),
        None => digest.set(None),
    });
    let line = move |Digest { since, tasks_closed, spent, workers_lost }: Digest| {
        let closed = ReportPlace::default().since(Some(format!("{since:.0}")));
        let lost =
            FeedQuery { kind: Some(Kind::Worker), level: Level::Error, since: Some(since), ..FeedQuery::default() };
        view! {
            <section class="digest" aria-label="Since you last looked">
                <p>
                    <span class="muted">"Since you last looked, " <Time at=Some(since) /> ": "</span>
                    <a href=closed.url()>{counted(tasks_closed, "task")} " closed"</a> ", "
                    <a href="/costs">{or_unknown(spent.map(|spent| spent.cost_text()))} " spent"</a> ", "
                    <a href=urls::logs(&lost)>{or_unknown(workers_lost.map(|count| counted(count, "worker")))} " lost"</a> "."
                </p>
                <button class="close" aria-label="Dismiss" on:click=move |_| away_since.set(None)></button>
            </section>
        }
    };
    move || digest.get().map(line)
}
