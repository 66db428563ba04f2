//! What a period has come to in each project.

mod last_look;
mod project;

use forge_model::format::{grouped, list, or_unknown};
use forge_model::ids::WorkspaceName;
use forge_model::live::Topic;
use forge_model::report::{Project, ReportQuestion, ReportView, WorkReport};
use forge_model::spend::parse_day;

use crate::calls;
use crate::live::{Connection, live_view, use_live};
use crate::pages::save_view::save_view;
use crate::prelude::*;
use crate::ui::{Choice, Empty, PageHeader, Select, Tab};
use crate::urls::{ReportPlace, use_go, use_place};
use forge_model::own_views::Listing;

#[component]
pub fn ReportPage() -> impl IntoView {
    let place = use_place(ReportPlace::read);
    let zone = use_live().zone;
    let question = Signal::derive(move || {
        let asked = place.get().0;
        ReportQuestion { zone: asked.zone.or_else(|| zone.get()), ..asked }
    });
    live_view(&[Topic::Tasks, Topic::Workers, Topic::Costs], question, calls::report, move |view| content(view, place))
}

fn content(view: Signal<ReportView>, place: Signal<ReportPlace>) -> AnyView {
    let report = Lasting::from(Memo::new(move |_| view.read().report.clone().ok()));
    let names = move |are_quiet: bool| -> Vec<WorkspaceName> {
        let report = report.read();
        let projects = report.iter().flat_map(|report| &report.projects);
        projects.filter(|project| project.is_quiet() == are_quiet).map(|project| project.name.clone()).collect()
    };
    let export = move |format: &'static str, label: &'static str, file: &'static str| {
        let href = move || Some(place.get().export(report.read().as_ref()?.zone.clone(), format));
        view! { <a class="button" href=href download=file>{label}</a> }
    };
    let nothing = move || {
        match view.read().report.clone() {
        Err(cause) => view! { <Empty title="This period cannot be shown"><p>{cause} "."</p></Empty> }.into_any(),
        Ok(_) if view.read().workspaces.is_empty() => {
            view! { <Empty title="No workspace found"><p><a href="/tasks">"Tasks"</a> " says where FORGE looked."</p></Empty> }.into_any()
        }
        Ok(_) => view! { <Empty title="Nothing to report"><p>"No task closed in this period, none is stalled, and nothing was spent."</p></Empty> }.into_any(),
    }
    };
    let notes = move || {
        let quiet: Vec<String> = names(true).iter().map(ToString::to_string).collect();
        let quiet =
            if quiet.is_empty() { String::new() } else { format!("Nothing to report in {}. ", list(&quiet, "and")) };
        let period = report.read().as_ref()?.period.clone();
        Some(format!(
            "{quiet}{period}. Unmerged and stalled work is as it stands now. A task's cost is all of it, at API list prices."
        ))
    };
    view! {
        <PageHeader title="Report">{save_view(Listing::Report, move || place.get().parameters().collect())} {export("markdown", "Markdown", "report.md")} {export("json", "JSON", "report.json")}</PageHeader>
        {choices(view, place)}
        {move || report.read().as_ref().map(summary)}
        <div class="report">
            <Show when=move || !names(false).is_empty() fallback=move || nothing>
                <For each=move || names(false) key=Clone::clone children=move |name| project::section(name, report) />
                <p class="footnote">{notes}</p>
            </Show>
        </div>
    }
    .into_any()
}

fn choices(view: Signal<ReportView>, place: Signal<ReportPlace>) -> AnyView {
    let tab = move |label: &'static str, since: Option<String>| {
        let target = Memo::new(move |_| place.get().since(since.clone()));
        view! { <Tab label href=Signal::derive(move || target.read().url()) is_current=Signal::derive(move || target.get() == place.get()) /> }
    };
    let last_look = last_look::use_last_look();
    let since_then = move || last_look.get().map(|at| tab("Since I last looked", Some(format!("{at:.0}"))));
    let go = use_go();
    let field = move |end: usize, name, label| {
        let value = Memo::new(move |_| view.read().days[end].map(|day| day.to_string()).unwrap_or_default());
        let change = move |event| {
            // A year that is half typed is not yet meant.
            let Some(day) = parse_day(&event_target_value(&event)).ok().filter(|day| day.year() >= 1970) else {
                return;
            };
            let mut days = view.read_untracked().days;
            days[end] = Some(day);
            let [since, until] = days.map(|day| day.map(|day| day.to_string()));
            go.run((ReportPlace(ReportQuestion { since, until, ..place.get_untracked().0 }).url(), false));
        };
        view! { <input type="date" name=name aria-label=label value=value prop:value=value on:change=change /> }
    };
    let workspaces = Signal::derive(move || {
        let named: Vec<Choice> = view.read().workspaces.iter().map(|name| Choice::new(name, name)).collect();
        [vec![Choice::new("", "All workspaces")], named].concat()
    });
    let chosen = Signal::derive(move || place.get().0.workspace.map(|name| name.to_string()).unwrap_or_default());
    let choose = move |name: String| {
        let workspace = (!name.is_empty()).then(|| name.into());
        go.run((ReportPlace(ReportQuestion { workspace, ..place.get_untracked().0 }).url(), false));
    };
    let is_static = use_live().connection.get_untracked() == Connection::Static;
    view! {
        <div class="period">
            <nav class="tabs" aria-label="Periods">
                {tab("Today", Some("today".into()))} {tab("This week", Some("week".into()))} {tab("7 days", None)} {since_then}
            </nav>
            <form class="filters report-filters" action="/report" on:submit=|event| event.prevent_default()>
                {field(0, "since", "First day")} <span class="muted">"to"</span> {field(1, "until", "Last day")}
                <Show when=move || { view.read().workspaces.len() > 1 || !chosen.read().is_empty() }>
                    <Select name="workspace" label="Workspace" choices=workspaces value=chosen on_change=choose />
                </Show>
                {is_static.then(|| view! { <button class="button">"Apply"</button> })}
            </form>
        </div>
    }
    .into_any()
}

fn summary(report: &WorkReport) -> AnyView {
    let figure = |count: fn(&Project) -> usize, words: &'static str, is_trouble: bool| {
        let count: usize = report.projects.iter().map(count).sum();
        view! { <span class:trouble={is_trouble && count > 0}><strong>{grouped(count as u64)}</strong> {words}</span> }
    };
    let closed = report.projects.iter().filter_map(|project| project.closed_count).reduce(|sum, count| sum + count);
    view! {
        <div class="summary">
            <span><strong>{or_unknown(closed.map(|count| grouped(count as u64)))}</strong> " closed"</span>
            {figure(|project| project.unmerged.len(), " unmerged", true)}
            {figure(|project| project.stalled.len(), " stalled", true)}
            <span><strong>{or_unknown(report.totals.map(|totals| totals.cost_text()))}</strong> " spent"</span>
        </div>
    }
    .into_any()
}
