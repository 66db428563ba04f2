//! How the work is going.

mod tables;

use forge_model::format::{UNKNOWN, counted, duration, grouped, or_unknown};
use forge_model::live::Topic;
use forge_model::metrics::{Median, MetricsQuestion, MetricsView, Share, Split, Step};
use forge_model::task::{Sort, StateFilter, TaskState};

use crate::calls;
use crate::live::{live_view, use_live};
use crate::prelude::*;
use crate::ui::{Chart, Choice, Column, PageHeader, Panel, Select, Tab};
use crate::urls::{TasksPlace, parameter, url, use_go, use_parameters};

const USUAL_DAYS: u16 = 7;

fn read(parameters: &[(String, String)]) -> MetricsQuestion {
    let given = |name| parameter(parameters, name);
    MetricsQuestion {
        days: given("days").and_then(|days| days.parse().ok()).unwrap_or(USUAL_DAYS),
        workspace: given("workspace").map(Into::into),
        split: given("split").and_then(|word| forge_model::parse_word(word, "a split").ok()).unwrap_or_default(),
        zone: None,
    }
}

fn metrics_url(MetricsQuestion { days, workspace, split, .. }: MetricsQuestion) -> String {
    let parameters = [
        (days != USUAL_DAYS).then(|| ("days", days.to_string())),
        workspace.map(|name| ("workspace", name.to_string())),
        (split != Split::default()).then(|| ("split", split.to_string())),
    ];
    url("/metrics", parameters.into_iter().flatten())
}

#[component]
pub fn MetricsPage() -> impl IntoView {
    let parameters = use_parameters();
    let zone = use_live().zone;
    let question = Memo::new(move |_| MetricsQuestion { zone: zone.get(), ..read(&parameters.read()) });
    view! {
        <PageHeader title="Metrics" />
        {live_view(&[Topic::Tasks, Topic::Costs], question.into(), calls::metrics, move |view| content(view, question))}
    }
}

fn content(view: Signal<MetricsView>, question: Memo<MetricsQuestion>) -> AnyView {
    let chart = move |id, title, words: &'static str, value: fn(&Step) -> Option<usize>| {
        let column = move |step: &Step| Column {
            label: step.label.clone(),
            parts: value(step).map(|count| count as f64).into_iter().collect(),
            tip: format!("{}: {}", step.label, or_unknown(value(step).map(|count| counted(count, "task") + words))),
            href: None,
        };
        let columns = Memo::new(move |_| view.read().steps.iter().map(column).collect());
        let step = move || format!("Each {}, {}", if view.read().days == 1 { "hour" } else { "day" }, view.read().zone);
        view! { <Panel id title aside=move || step><Chart columns least=2.0 unit=|count| grouped(count as u64) /></Panel> }
    };
    view! {
        {choices(view, question)}
        {move || summary(&view.read(), &question.read())}
        <div class="costs">
            <Panel id="flow" title="Flow" aside=|| ()>{move || flow(&view.read())}</Panel>
            {tables::tools(view)}
            {chart("closed", "Tasks closed", " closed", |step| Some(step.closed))}
            {chart("queue", "Queue depth", " not closed at its end", |step| step.queue)}
            {tables::records("by-worker", "By worker", "Worker", Memo::new(move |_| view.read().workers.clone()))}
            {tables::records("by-model", "By model", "Model", Memo::new(move |_| view.read().models.clone()))}
            {tables::records("by-agent", "By agent", "Agent", Memo::new(move |_| view.read().agents.clone()))}
            {tables::specialties(Memo::new(move |_| view.read().specialties.clone()))}
            <p class="footnote wide">
                "Each figure is a median for one closed task, with the size of its sample. A task counts for the worker, model and agent that spent most on it, but its first try for those that began it. Epics and dropped tasks are left out."
            </p>
        </div>
    }
    .into_any()
}

fn choices(view: Signal<MetricsView>, question: Memo<MetricsQuestion>) -> AnyView {
    let tab = move |(days, label)| {
        let href = Signal::derive(move || metrics_url(MetricsQuestion { days, ..question.get() }));
        view! { <Tab label href is_current=Signal::derive(move || question.read().days == days) /> }
    };
    let go = use_go();
    let workspaces = Signal::derive(move || {
        let named = view.read().workspaces.iter().map(|name| Choice::new(name, name)).collect();
        [vec![Choice::new("", "All workspaces")], named].concat()
    });
    let workspace = Signal::derive(move || question.get().workspace.map(|name| name.to_string()).unwrap_or_default());
    let choose_workspace = move |name: String| {
        let workspace = (!name.is_empty()).then(|| name.into());
        go.run((metrics_url(MetricsQuestion { workspace, ..question.get_untracked() }), false));
    };
    let splits = [
        (Split::Total, "All tasks together"),
        (Split::Type, "By type"),
        (Split::Label, "By label"),
        (Split::Priority, "By priority"),
    ];
    let choose_split = move |word: String| {
        let split = forge_model::parse_word(&word, "a split").unwrap_or_default();
        go.run((metrics_url(MetricsQuestion { split, ..question.get_untracked() }), false));
    };
    view! {
        <div class="period">
            <nav class="tabs" aria-label="Periods">{[(1, "Today"), (7, "7 days"), (30, "30 days"), (90, "90 days")].map(tab)}</nav>
            <div class="filters">
                <Select name="workspace" label="Workspace" choices=workspaces value=workspace on_change=choose_workspace />
                <Select
                    name="split"
                    label="Workers' and models' rows"
                    choices=splits.map(|(split, label)| Choice::new(split, label)).to_vec()
                    value=Signal::derive(move || question.read().split.to_string())
                    on_change=choose_split
                />
            </div>
        </div>
    }
    .into_any()
}

fn summary(view: &MetricsView, question: &MetricsQuestion) -> AnyView {
    // A rate over less than its own unit of time would be a guess.
    let rate = |seconds: u64| {
        let elapsed = view.elapsed_seconds;
        let hundredths = (elapsed >= seconds).then(|| (view.closed as u64 * seconds * 100 + elapsed / 2) / elapsed);
        or_unknown(hundredths.map(|rate| match rate {
            0 if view.closed > 0 => "<0.01".into(),
            _ => format!("{}.{:02}", rate / 100, rate % 100),
        }))
    };
    let closed = TasksPlace::in_state(StateFilter::Only(TaskState::Done))
        .filtered(|query| (query.sort, query.workspace) = (Sort::Updated, question.workspace.clone()));
    let figure =
        |figure: String, words: &'static str| view! { <a href=closed.url()><strong>{figure}</strong> {words}</a> };
    view! {
        <nav class="summary" aria-label="Summary">
            {figure(grouped(view.closed as u64), " closed")}
            {(view.days > 1).then(|| figure(rate(86_400), " a day"))}
            {figure(rate(3_600), " an hour")}
            {figure(grouped(view.closed_last_hour as u64), " in the last hour")}
            {(view.dropped > 0).then(|| figure(grouped(view.dropped as u64), " dropped"))}
        </nav>
    }
    .into_any()
}

fn flow(view: &MetricsView) -> AnyView {
    let time = |found: Option<Median<u64>>| found.map(|found| (duration(found.value), counted(found.of, "task")));
    let share = |share: Share| Some((share.percent()?, format!("{} of {}", share.count, share.of)));
    let rows = [
        ("Cycle time", "start to close, median", time(view.cycle_seconds)),
        ("Slow cycle time", "start to close, 90th percentile", time(view.slow_cycle_seconds)),
        ("Lead time", "creation to close, median", time(view.lead_seconds)),
        ("Success rate", "a worker or run left it done", share(view.success)),
        ("Reopen rate", "a closed task was opened again", share(view.reopened)),
    ];
    let row = |(name, meaning, found): (&'static str, &'static str, Option<(String, String)>)| {
        let (value, sample) = found.unwrap_or_else(|| (UNKNOWN.into(), "none".into()));
        view! {
            <tr>
                <th scope="row">{name} " " <span class="muted meaning">{meaning}</span></th>
                <td class="figure number">{value}</td>
                <td class="figure number muted">{sample}</td>
            </tr>
        }
    };
    view! {
        <table class="table measures">
            <thead><tr><th>"Measure"</th> <th class="figure number">"Value"</th> <th class="figure number">"Sample"</th></tr></thead>
            <tbody>{rows.map(row)}</tbody>
        </table>
    }
    .into_any()
}
