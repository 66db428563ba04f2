//! One task, beside a list or the graph.

mod branches;
mod comments;
mod draft;
mod facts;
mod forecast;
mod receipt;
mod related;
mod score;
mod toolbar;

use std::hash::Hash;

use forge_model::access::Right;
use forge_model::action::Prose;
use forge_model::ids::{RunId, TaskKey};
use forge_model::live::Topic;
use forge_model::run::{PullRequest, RunState};
use forge_model::task::Happening;
use forge_model::views::{SafeHtml, TaskDetail};

use super::{ask, conversations};
use crate::live::{live_view, may, use_live};
use crate::prelude::*;
use crate::ui::{Empty, RunStateMark, Time, pull_request_link};
use crate::{calls, urls};

/// Gives the URL of this page with another task open, or none.
type Opening = Callback<Option<TaskKey>, String>;

#[component]
pub fn Detail(task: TaskKey, opening: Opening) -> impl IntoView {
    let content = move |found: Signal<Option<TaskDetail>>| {
        // The last version stays if the task goes, so that a half-typed comment does too.
        let latest = Memo::new(move |last: Option<&Option<TaskDetail>>| found.get().or_else(|| last?.clone()));
        let has_been_seen = Memo::new(move |_| latest.read().is_some());
        let body = move || {
            let first = has_been_seen.get().then(|| latest.get_untracked()).flatten()?;
            Some(untrack(|| body(Memo::new(move |_| latest.get().unwrap_or_else(|| first.clone())), opening)))
        };
        view! {
            <Show when=move || found.read().is_none()><Empty title="No such task"><p>"It may have been deleted."</p></Empty></Show>
            {body}
        }
        .into_any()
    };
    let zone = use_live().zone;
    let own = task.clone();
    let question = Signal::derive(move || (own.clone(), zone.get()));
    view! {
        <aside class="detail" aria-label="Task">
            <header>
                <span class="muted">{task.workspace.to_string()}</span>
                <span class="id">{task.id.to_string()}</span>
                <a class="close" href=move || opening.run(None) data-noscroll aria-label="Close"></a>
            </header>
            {live_view(&[Topic::Tasks, Topic::Workers, Topic::Costs], question, |(task, zone)| calls::task(task, zone), content)}
        </aside>
    }
}

/// Renders one part of the detail, and again only when that part changes, so that the rest keeps its focus.
fn part<T: Clone + PartialEq + Send + Sync + 'static>(
    detail: Memo<TaskDetail>,
    select: fn(&TaskDetail) -> T,
    render: impl Fn(T) -> AnyView + Send + 'static,
) -> AnyView {
    let selected = Memo::new(move |_| select(&detail.read()));
    (move || render(selected.get())).into_any()
}

/// A list whose items have buttons. Each keeps its own element, so a focused button never turns into another's.
fn items<T: Clone + Eq + Hash + Send + Sync + 'static>(
    detail: Memo<TaskDetail>,
    select: fn(&TaskDetail) -> Vec<T>,
    render: impl Fn(T) -> AnyView + Clone + Send + 'static,
) -> AnyView {
    view! { <For each=move || select(&detail.read()) key=T::clone children=render /> }.into_any()
}

fn can_write(detail: Memo<TaskDetail>) -> Memo<bool> {
    let may_act = may(Right::Act);
    Memo::new(move |_| may_act && detail.read().workspace.writer.can_write())
}

fn body(detail: Memo<TaskDetail>, opening: Opening) -> AnyView {
    view! {
        <h2>{move || detail.read().row.title.clone()}</h2>
        {toolbar::toolbar(detail)}
        {draft::why_a_draft(detail)}
        {facts::facts(detail, opening)}
        {part(detail, |detail| detail.run.as_ref().map(|lane| (lane.run.spec.id.clone(), lane.run.state, lane.status(), lane.run.pull_request.clone())), run)}
        {part(detail, |detail| (detail.workspace.name.clone(), detail.branches.clone()), branches::branches)}
        {items(detail, |detail| detail.asks.clone(), move |one| ask::card(&detail.read_untracked().workspace.name, one))}
        {related::why_blocked(detail, opening)}
        {part(detail, |detail| detail.prose.clone(), prose)}
        {part(detail, |detail| detail.forecast.clone(), move |one| forecast::forecast(one, opening))}
        {related::lists(detail, opening)}
        {part(detail, receipt::select, receipt::receipt)}
        {may(Right::SeeScreens).then(|| conversations::of_a_task(detail.read_untracked().row.key()))}
        {comments::comments(detail)}
        {part(detail, |detail| (detail.row.clone(), detail.weights), |(row, weights)| score::score(&row, weights))}
        {part(detail, |detail| detail.history.clone(), history)}
    }
    .into_any()
}

fn run(latest: Option<(RunId, RunState, String, Option<PullRequest>)>) -> AnyView {
    let section = |(id, state, status, pull_request): (_, _, _, Option<PullRequest>)| {
        let link = pull_request.map(|own| pull_request_link("", "See the pull request".into(), own.url));
        let link = link.map(|link| view! { " · " {link} });
        view! { <section><h3>"Run" <a class="button" href=urls::run(&id)>"Open"</a></h3> <p><RunStateMark state /> " " <span class="muted">{status}</span> {link}</p></section> }
    };
    latest.map(section).into_any()
}

fn prose(texts: Vec<(Prose, SafeHtml)>) -> AnyView {
    let section = |(prose, html): (Prose, SafeHtml)| {
        view! { <section><h3>{prose.to_string()}</h3> <div class="prose" inner_html=html.0></div></section> }
    };
    texts.into_iter().map(section).collect_view().into_any()
}

fn history(happenings: Vec<Happening>) -> AnyView {
    let line = |Happening { at, by, summary }| {
        view! { <li><span>{summary} {by.map(|name| view! { <span class="muted">" · " {name}</span> })}</span> <Time at=Some(at) /></li> }
    };
    (!happenings.is_empty())
        .then(|| view! { <section><h3>"History"</h3> <ol class="history">{happenings.into_iter().map(line).collect_view()}</ol></section> })
        .into_any()
}
