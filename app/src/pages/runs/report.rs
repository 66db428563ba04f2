//! What has come of the tasks that a run has started: what failed, what waits for whom and what landed.

use forge_model::ids::{TaskKey, WorkspaceName};
use forge_model::run::{ReportLine, RunDetail};
use forge_model::spend::Totals;

use crate::live::from_home;
use crate::prelude::*;
use crate::urls::{self, TasksPlace};

pub fn report(detail: Memo<RunDetail>) -> AnyView {
    let report = Memo::new(move |_| detail.read().report.clone().unwrap_or_default());
    let workspace = detail.read_untracked().lane.workspace.clone();
    let section = move |title: &'static str| {
        let lines = Memo::new(move |_| {
            report.read().sections().find(|(own, _)| *own == title).map(|(_, lines)| lines.to_vec()).unwrap_or_default()
        });
        let totals = move || lines.read().iter().map(|line| line.totals).sum::<Totals>();
        let workspace = workspace.clone();
        view! {
            <section class="run-report" aria-label=title>
                <h3>
                    <span>{title} " " <span class="muted number">{move || lines.read().len()}</span></span>
                    <span class="muted number">{move || (totals().calls > 0).then(|| totals().cost_or_unknown())}</span>
                </h3>
                <For each=move || lines.get() key=|line| (line.task.clone(), line.run.clone()) children=move |first| row(first, lines, workspace.clone()) />
            </section>
        }
    };
    let titles = move || report.read().sections().map(|(title, _)| title).collect::<Vec<_>>();
    view! { <For each=titles key=|title| *title children=section /> }.into_any()
}

fn row(first: ReportLine, lines: Memo<Vec<ReportLine>>, workspace: Option<WorkspaceName>) -> AnyView {
    let ReportLine { task, title, run, .. } = first.clone();
    let of_the_task =
        || Some(TasksPlace::default().opening(Some(TaskKey { workspace: workspace?, id: task.clone() })).url());
    let href = run.as_ref().map(urls::run).or_else(of_the_task);
    let line = Memo::new(move |_| {
        let is_it = |line: &&ReportLine| (&line.task, &line.run) == (&first.task, &first.run);
        lines.read().iter().find(is_it).unwrap_or(&first).clone()
    });
    view! {
        <a href=href data-noscroll>
            <span><span class="id">{task.to_string()}</span> " " {title}</span>
            <span class="number">{move || run.is_some().then(|| line.read().totals.cost_or_unknown())}</span>
            <span class="muted note">{move || from_home(&line.read().note)}</span>
        </a>
    }
    .into_any()
}
