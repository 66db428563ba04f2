//! Gathers each project's part of a report from the boards, the inbox and the ledger.

use std::cmp::Reverse;
use std::collections::HashMap;

use forge_costs::{Attribution, zone_name};
use forge_model::Timestamp;
use forge_model::attention::{Item, Need, attention};
use forge_model::ids::WorkspaceName;
use forge_model::report::{ClosedTask, Project, StalledTask, WorkReport};
use forge_model::spend::Totals;
use forge_model::spend::usage::{Detail, Grain, Slice};
use forge_model::task::{Board, BoardTask};

use super::period::Period;
use crate::costs::Reports;
use crate::snapshot::Snapshot;

/// Of the workspace that is named, or else of all. Each lists at most `most_closed` tasks.
pub async fn report(
    snapshot: &Snapshot,
    reports: &Reports<'_>,
    period: &Period,
    only: Option<&WorkspaceName>,
    most_closed: usize,
) -> WorkReport {
    let now = Timestamp::now();
    // A report is passed on, so it has no secret, and nothing that an agent printed or asked.
    let items: Vec<Item> = attention(snapshot.situation(now)).iter().map(Item::for_an_alert).collect();
    let spent = spent_by_workspace(snapshot, reports, period).await;
    let boards = snapshot.boards.iter().filter(|board| only.is_none_or(|name| *name == board.workspace.name));
    let closed: Vec<(&Board, Vec<BoardTask<'_>>)> = boards.map(|board| (&**board, closed_in(board, period))).collect();
    let listed = closed.iter().flat_map(|(_, tasks)| tasks.iter().take(most_closed));
    let costs = reports.totals_of(listed.map(|task| task.id().clone()).collect()).await;

    let project = |(board, closed): (&Board, Vec<BoardTask<'_>>)| {
        let workspace = &board.workspace;
        let row = |task: &BoardTask<'_>| {
            let branches = snapshot.branches_of(*task).cloned().collect();
            ClosedTask::of(*task, branches, &snapshot.runs.all, costs.get(&task.key()).copied())
        };
        let is_unmerged =
            |item: &&Item| item.kind == Need::Unmerged && workspace_of(item, snapshot) == Some(&workspace.name);
        Project {
            name: workspace.name.clone(),
            path: workspace.path.clone(),
            closed: closed.iter().take(most_closed).filter_map(row).collect(),
            closed_count: workspace.freshness.has_data().then_some(closed.len()),
            unmerged: items.iter().filter(is_unmerged).cloned().collect(),
            stalled: StalledTask::all_on(board, &items, &snapshot.workers, now),
            totals: spent.as_ref().map(|spent| spent.get(workspace.name.as_str()).copied().unwrap_or_default()),
        }
    };
    let projects: Vec<Project> = closed.into_iter().map(project).map(masked).collect();
    WorkReport {
        since: period.since,
        until: period.until,
        zone: zone_name(&period.zone),
        period: period.words(),
        totals: spent.map(|_| projects.iter().filter_map(|project| project.totals).sum()),
        projects,
    }
}

fn masked(mut project: Project) -> Project {
    let of_closed = project.closed.iter_mut().flat_map(|task| task.close_reason.iter_mut().chain([&mut task.title]));
    let of_stalled = project.stalled.iter_mut().flat_map(|task| [&mut task.title, &mut task.reason]);
    let of_unmerged = project.unmerged.iter_mut().map(|item| &mut item.title);
    of_closed.chain(of_stalled).chain(of_unmerged).for_each(|text| *text = forge_secrets::mask(text));
    project
}

/// The latest first.
fn closed_in<'a>(board: &'a Board, period: &Period) -> Vec<BoardTask<'a>> {
    let during = period.range();
    let is_wanted = |task: &BoardTask<'_>| task.record().finished_at().is_some_and(|at| during.contains(&at));
    let mut closed: Vec<BoardTask<'_>> = board.tasks().filter(is_wanted).collect();
    closed.sort_by_key(|task| (Reverse(task.record().finished_at()), task.id()));
    closed
}

/// `None` while the ledger cannot be read.
async fn spent_by_workspace(
    snapshot: &Snapshot,
    reports: &Reports<'_>,
    period: &Period,
) -> Option<HashMap<String, Totals>> {
    if !reports.are_open() {
        return None;
    }
    let slice = Slice { period: period.range(), grain: Grain::Whole, detail: Detail::Owners };
    let mut spent = HashMap::<String, Totals>::new();
    for priced in reports.reporter.priced(&slice).await.ok()? {
        if let Some(workspace) = snapshot.observed.made_in(&priced.group.owner) {
            *spent.entry(workspace).or_default() += priced.totals;
        }
    }
    Some(spent)
}

/// Work can be unmerged with no task, or with one that has since been deleted.
fn workspace_of<'a>(item: &'a Item, snapshot: &'a Snapshot) -> Option<&'a WorkspaceName> {
    let of_its_run = || {
        let run = snapshot.runs.all.iter().find(|run| Some(&run.spec.id) == item.run.as_ref())?;
        snapshot.folders.workspace_of(run.spec.workspace_folder.as_ref())
    };
    let of_its_worker = || snapshot.worker(item.worker_id.as_ref()?)?.workspace.as_ref();
    item.workspace.as_ref().or_else(of_its_run).or_else(of_its_worker)
}
