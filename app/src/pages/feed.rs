//! Entries of the activity feed, as the Logs page and a worker's timeline show them.

use forge_model::activity::{Entry, FeedQuery, Kind, Level};
use forge_model::format::lasted;

use crate::live::from_home;
use crate::prelude::*;
use crate::ui::{Rows, Time, host_mark};
use crate::urls::{self, TasksPlace, WorkersPlace};

#[component]
pub fn FeedTable(#[prop(into)] rows: Signal<Vec<Entry>>, #[prop(optional)] is_of_one_worker: bool) -> impl IntoView {
    let head = view! {
        <thead>
            <tr>
                <th class="when">"When"</th>
                <th class="who">"Worker"</th>
                <th class="what">"What"</th>
                <th class="said">"Detail"</th>
                <th class="bead">"Task"</th>
                <th class="took number">"Took"</th>
            </tr>
        </thead>
    };
    view! {
        <div class="table-frame">
            <table class="table feed" class:timeline=is_of_one_worker>{head} <Rows rows key=|entry: &Entry| entry.id.clone() cells /></table>
        </div>
    }
}

fn cells(entry: Entry) -> AnyView {
    let of_worker = |name: &String| urls::logs(&FeedQuery { worker: Some(name.clone()), ..FeedQuery::default() });
    let worker =
        entry.worker_id.clone().map(|id| WorkersPlace::of(id).url()).or_else(|| entry.worker.as_ref().map(of_worker));
    let task = entry.task().map(|task| TasksPlace::default().opening(Some(task)).url());
    let took = match entry.ended_at {
        Some(end) => lasted(entry.at, end),
        None if entry.is_running => "running".into(),
        None if entry.kind == Kind::Tool => "no end".into(),
        None => String::new(),
    };
    let trouble = (entry.level >= Level::Warning).then(|| {
        let word = if entry.kind == Kind::Tool { "failed".into() } else { entry.level.to_string() };
        view! { <span class="chip level" data-level=entry.level.to_string()>{word}</span> " " }
    });
    let is_code = matches!(entry.kind, Kind::Tool | Kind::Log);
    view! {
        <td class="when"><Time at=Some(entry.at) /></td>
        <td class="who"><a class="task-link" href=worker>{entry.worker} {host_mark(&entry.host)}</a></td>
        <td class="what capital">{entry.tool.unwrap_or_else(|| entry.kind.to_string())}</td>
        // With the focus, it shows all of its text.
        <td class="said" tabindex="-1">
            {trouble} <span class:code=is_code>{if is_code { entry.text } else { from_home(&entry.text) }}</span>
            {entry.detail.map(|screen| view! { <details><summary>"Last screen"</summary> <pre class="steps">{screen}</pre></details> })}
        </td>
        <td class="bead"><a class="task-link id" href=task>{entry.bead.map(|id| id.to_string())}</a></td>
        <td class="took number" class:running=entry.is_running>{took}</td>
    }
    .into_any()
}
