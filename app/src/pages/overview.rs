//! The first screen: who needs a person, who is working, what is next, and what today has cost.

use forge_model::activity::Entry;
use forge_model::format::{grouped, or_unknown};
use forge_model::live::Topic;
use forge_model::spend::Range;
use forge_model::task::{StateFilter, TaskState};
use forge_model::views::Overview;
use forge_model::worker::{Worker, WorkerState};

use super::costs::{CostsPlace, limits};
use super::digest::SinceYouLooked;
use super::feed::FeedTable;
use super::inbox::Inbox;
use super::runs::Lanes;
use super::spend::SpendPanel;
use super::suggestions::SuggestionsPanel;
use super::tasks::TaskTable;
use super::welcome::Welcome;
use super::workers::WorkerTable;
use crate::calls;
use crate::live::{live_view, use_live};
use crate::prelude::*;
use crate::ui::{Empty, PageHeader, Panel};
use crate::urls::{TasksPlace, WorkersPlace};

#[component]
pub fn OverviewPage() -> impl IntoView {
    let zone = use_live().zone;
    let zone = Signal::derive(move || zone.get());
    view! {
        <PageHeader title="Overview" />
        {live_view(&[Topic::Workers, Topic::Tasks, Topic::Costs], zone, calls::overview, content)}
    }
}

fn content(overview: Signal<Overview>) -> AnyView {
    let workers = Memo::new(move |_| overview.read().workers.clone());
    let ready = Memo::new(move |_| overview.read().ready.clone());
    let spend = Memo::new(move |_| overview.read().spend.clone());
    let lanes = Memo::new(move |_| overview.read().lanes.clone());
    let ready_place = TasksPlace::in_state(StateFilter::Only(TaskState::Ready));
    let all_ready = ready_place.url();
    let no_runs = || view! { <Empty title="Nothing is running"><p>"Open a ready task and press Run."</p></Empty> };
    let recent = |rows: Signal<Vec<Entry>>| {
        view! { <Show when=move || !rows.read().is_empty() fallback=|| view! { <Empty title="Nothing has happened yet" /> }><FeedTable rows /></Show> }.into_any()
    };
    view! {
        <Summary overview />
        <div class="overview">
            <Inbox overview />
            <Welcome overview />
            <SinceYouLooked />
            <SuggestionsPanel overview />
            <Panel id="runs" title="Runs" aside=|| view! { <a href="/runs">"All runs"</a> }>
                <Show when=move || !lanes.read().is_empty() fallback=no_runs><Lanes lanes /></Show>
            </Panel>
            <Panel id="workers" title="Workers" aside=|| view! { <a href="/workers">"All workers"</a> }>
                <WorkerTable view=workers place=Signal::stored(WorkersPlace::default()) />
            </Panel>
            <Panel id="ready" title="Ready next" aside=move || view! { <a href=all_ready>"All ready tasks"</a> }>
                <TaskTable view=ready place=Signal::stored(ready_place) is_excerpt=true />
            </Panel>
            <Panel id="activity" title="Activity" aside=|| view! { <a href="/logs">"All activity"</a> }>
                {live_view(&[Topic::Activity], Signal::stored(()), |()| calls::recent(), recent)}
            </Panel>
            <SpendPanel view=spend />
            {limits(Memo::new(move |_| overview.read().limits.clone()).into())}
        </div>
    }
    .into_any()
}

/// One line of figures, each a link to its list.
#[component]
fn Summary(overview: Signal<Overview>) -> impl IntoView {
    let workers = move |counts: fn(&Worker) -> bool| {
        let view = &overview.read().workers;
        (view.freshness.has_data() || !view.workers.is_empty())
            .then(|| view.workers.iter().filter(|worker| counts(worker)).count())
    };
    let in_need = Memo::new(move |_| workers(|_| true).map(|_| overview.read().inbox.len()));
    let tasks = move |state: TaskState, words: &'static str| {
        let filter = StateFilter::Only(state);
        let count =
            move || or_unknown(overview.read().ready.list.counts.map(|counts| grouped(counts.of(filter) as u64)));
        view! { <a href=TasksPlace::in_state(filter).url()><strong>{count}</strong> " " {words}</a> }
    };
    let cost = move || {
        let spend = &overview.read().spend;
        or_unknown(spend.freshness.has_data().then(|| spend.by_model.totals.cost_text()))
    };
    view! {
        <nav class="summary" aria-label="Summary">
            <a href="#inbox" class:trouble=move || { in_need.get() > Some(0) }>
                <strong>{move || or_unknown(in_need.get())}</strong>
                {move || if in_need.get() == Some(1) { " needs you" } else { " need you" }}
            </a>
            <a href=WorkersPlace { state: Some(WorkerState::Working), ..WorkersPlace::default() }.url()>
                <strong>{move || or_unknown(workers(|worker| worker.state == WorkerState::Working))}</strong> " working"
            </a>
            <a href=CostsPlace::of(Range::Today).url()><strong>{cost}</strong> " today"</a>
            {tasks(TaskState::Ready, "ready")}
            {tasks(TaskState::Active, "in progress")}
            {tasks(TaskState::Blocked, "blocked")}
        </nav>
    }
}
