//! One run: where it stands, what can be done with it, its changes and its attempts.

use forge_model::access::Right;
use forge_model::action::Action;
use forge_model::ids::{CommitId, RunId};
use forge_model::live::Topic;
use forge_model::run::{Lane, RunDetail, RunOrder, RunState};
use forge_model::spend::Money;

use super::{changes, replay, report};
use crate::actions::{Button, Form, use_actions};
use crate::calls;
use crate::line_comments::LineComments;
use crate::live::{live_view, may};
use crate::pages::ask;
use crate::prelude::*;
use crate::ui::{Empty, RunStateMark, Time, pull_request_link};
use crate::urls::{self, TasksPlace, WorkersPlace};

pub fn panel(id: RunId) -> AnyView {
    let content = |found: Signal<Option<RunDetail>>| {
        let is_there = Memo::new(move |_| found.read().is_some());
        let shown = move || match is_there.get().then(|| found.get_untracked()).flatten() {
            Some(first) => untrack(|| body(Memo::new(move |_| found.get().unwrap_or_else(|| first.clone())))),
            None => view! { <Empty title="No such run" /> }.into_any(),
        };
        shown.into_any()
    };
    view! {
        <aside class="detail run-panel" aria-label="Run">
            <header><span class="muted">"Run"</span> <span class="id">{id.to_string()}</span> <a class="close" href="/runs" data-noscroll aria-label="Close"></a></header>
            {live_view(&[Topic::Workers, Topic::Tasks], Signal::stored(id.clone()), calls::run, content)}
        </aside>
    }
    .into_any()
}

fn body(detail: Memo<RunDetail>) -> AnyView {
    let lane = Memo::new(move |_| Lane { latest_step: None, ..detail.read().lane.clone() });
    let seen = RwSignal::new(None::<CommitId>);
    let card = move |one| Some(ask::card(lane.read_untracked().workspace.as_ref()?, one));
    let notes = Memo::new(move |_| lane.read().run.notes.clone());
    let comments = LineComments::new(lane.read_untracked().run.spec.id.clone(), notes);
    let was_reviewed_before = Memo::new(move |_| detail.read().was_reviewed_before);
    let rest = match lane.read_untracked().run.is_a_parent() {
        true => report::report(detail),
        false if !may(Right::SeeScreens) => ().into_any(),
        false => view! { {changes::changes(lane, was_reviewed_before, seen, comments)} {replay::attempts(detail)} }
            .into_any(),
    };
    view! {
        <h2>{lane.read_untracked().run.spec.title.clone()}</h2>
        {toolbar(lane, seen, comments)}
        {move || facts(lane.get())}
        <For each=move || detail.read().asks.clone() key=Clone::clone children=card />
        {rest}
    }
    .into_any()
}

/// Its buttons keep their places, so that a change of state never puts another under the pointer.
fn toolbar(lane: Memo<Lane>, seen: RwSignal<Option<CommitId>>, comments: LineComments) -> AnyView {
    let actions = use_actions();
    let id = move || lane.read_untracked().run.spec.id.clone();
    let give = move |order| actions.submit(Action::Direct { run: id(), order });
    let is = move |state| lane.read().run.state == state;
    let cannot_be_approved = Signal::derive(move || {
        // Comments that were never sent would be lost.
        !lane.read().run.has_passed() || lane.read().run.is_in_the_queue() || !comments.all().is_empty()
    });
    let cannot_be_sent_back = Signal::derive(move || lane.read().run.check_can_be_told().is_err());
    // A spent cap needs a larger one, and a program that has failed may need another set-up.
    let resume = move || {
        let Lane { run, totals, assumed_usd, .. } = lane.get_untracked();
        let spent: Money = [totals.cost_usd, assumed_usd].into_iter().sum();
        let is_spent = run.budget_usd.is_some_and(|most| spent >= most) && !run.is_past_spending();
        let budget = if is_spent { run.budget_usd.map(|most| [spent, most].into_iter().sum()) } else { run.budget_usd };
        match is_spent || !run.detail.is_empty() {
            true => actions.ask(Form::Resume { run: id(), budget, setup: run.setup, check: run.check }),
            false => give(RunOrder::RESUME),
        }
    };
    let review = (!lane.read_untracked().run.is_a_parent()).then(|| {
        view! {
            <Button label="Approve" is_primary=true is_off=cannot_be_approved on_press=move || give(RunOrder::Approve { commit: seen.get_untracked() }) />
            <Button label="Needs work" is_off=cannot_be_sent_back on_press=move || actions.ask(Form::NeedsWork(id())) />
        }
    });
    view! {
        <div class="toolbar buttons" role="toolbar" aria-label="Actions" hidden=move || lane.read().run.has_ended()>
            {review}
            <Button label="Pause" is_off=Signal::derive(move || is(RunState::Paused)) on_press=move || give(RunOrder::Pause) />
            <Button label="Resume" is_off=Signal::derive(move || !is(RunState::Paused)) on_press=resume />
            <Button label="Stop…" on_press=move || give(RunOrder::Stop) />
        </div>
    }
    .into_any()
}

fn facts(lane: Lane) -> AnyView {
    let fact =
        |name: &'static str, value: AnyView| view! { <dt class="wide">{name}</dt> <dd class="wide links">{value}</dd> };
    let task = lane.task_key().map(|key| TasksPlace::default().opening(Some(key)).url());
    let status = lane.status();
    let assumed = lane.assumed_note().map(|note| view! { <span class="muted status">" · " {note}</span> });
    let run = lane.run;
    let spec = run.spec.clone();
    let first_task = spec.first_task().cloned();
    let detail = (!run.detail.is_empty()).then(|| view! { <pre class="steps" tabindex="0">{run.detail.clone()}</pre> });
    let screen = lane.worker_id.map(|id| view! { " · " <a href=WorkersPlace::of(id).url()>"Screen"</a> });
    let epic = spec.parent.map(|id| view! { " · " <a href=urls::run(&id)>"The run that started it"</a> });
    let again = run.resumes_at().filter(|_| run.reason.is_none()).map(|at| view! { ". Again " <Time at=Some(at) /> });
    let branch = spec.source.clone().map(|source| source.branch).or(spec.workplace.clone().map(|place| place.branch));
    let account = run.account().map(|account| format!(", on the account {}", account.name));
    let host = (!spec.host.is_local()).then(|| format!(", on {}", spec.host));
    let by_priority = spec.settings.tier_models.as_ref().map(|_| "a model for each priority".to_owned());
    let model = run.model.clone().or(by_priority).map(|model| format!(", with {model}"));
    let reviewer = spec.settings.reviewer.clone().map(|reviewer| reviewer.driver.to_string());
    let until = spec.ready.as_ref().and_then(|rules| rules.until);
    let pull_request = run.pull_request.map(|own| {
        let untrusted = own.untrusted_note().map(|note| view! { <span class="muted status">" · " {note}</span> });
        let repository = spec.settings.remote.as_ref().map_or("", |remote| &remote.repository);
        view! { {pull_request_link("", format!("Pull request #{} in {repository}", own.number), own.url)} {untrusted} }
            .into_any()
    });
    let budget = run.budget_usd.map(|most| format!(" of {most}"));
    view! {
        <dl class="facts">
            {fact("State", view! { <RunStateMark state=run.state /> <span class="muted status">" · " {status} {again}</span> }.into_any())}
            {pull_request.map(|value| fact("Review", value))}
            {first_task.map(|id| fact("Task", view! { <a href=task>{id.to_string()}</a> {screen} {epic} }.into_any()))}
            {spec.source.is_none().then(|| view! {
                {fact("Cost", view! { {lane.totals.cost_or_unknown()} {budget} {assumed} }.into_any())}
                {fact("Agent", view! { {spec.settings.driver.to_string()} {model} {account} {host} }.into_any())}
                {reviewer.map(|reviewer| fact("Reviewer", reviewer.into_any()))}
            })}
            {run.setup.map(|setup| fact("Set-up", view! { <code>{setup}</code> }.into_any()))}
            {fact("Check", run.check.map_or("None".into_any(), |check| view! { <code>{check}</code> }.into_any()))}
            {fact("Branch", view! { {branch.map(|branch| view! { <code>{branch}</code> " into " })} <code>{spec.base}</code> }.into_any())}
            {fact("Started", view! { <Time at=Some(run.started_at) /> " by " {spec.by} }.into_any())}
            {until.map(|at| fact("Last start", view! { <Time at=Some(at) /> }.into_any()))}
        </dl>
        {detail}
    }
    .into_any()
}
