//! `forge tasks`

use forge_hub::listings::TaskListing;
use forge_hub::{listings, parse_since};
use forge_model::format::{or_unknown, printable, time_in};
use forge_model::live::Topic;
use forge_model::report::gist;
use forge_model::task::{Priority, Sort, StateFilter, TaskQuery, TaskRow, TaskState};
use forge_model::{TimeZone, Timestamp};

use crate::Folders;
use crate::output::Column::{Elastic, Number, Text};
use crate::output::{self, Format};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    folders: Folders,
    /// ready, blocked, active, deferred, done, draft, review, failed, other, unfinished or all
    #[arg(long, default_value_t)]
    state: StateFilter,
    /// Only this priority: 0 to 4, or P0 to P4
    #[arg(long)]
    priority: Option<Priority>,
    /// Only tasks with this label
    #[arg(long)]
    label: Option<String>,
    /// Only this workspace
    #[arg(long, value_name = "NAME")]
    workspace: Option<String>,
    /// Only tasks with all these words in their id, title, labels, assignee or description
    #[arg(long, value_name = "WORDS", value_parser = TaskQuery::checked_search)]
    search: Option<String>,
    /// Only tasks that closed or changed since a day, a time, a length such as 3d, today, yesterday or week
    #[arg(long, value_name = "WHEN", value_parser = parse_since)]
    since: Option<Timestamp>,
    /// score, priority, age, blockers, updated, closed or learned [default: score, or closed for done tasks]
    #[arg(long)]
    sort: Option<Sort>,
    /// List at most this many
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Skip this many first
    #[arg(long, value_name = "N", default_value_t)]
    offset: usize,
    #[command(flatten)]
    format: Format,
}

pub async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let Arguments { folders, state, priority, label, workspace, search, since, sort, limit, offset, format } =
        arguments;
    let workspace = workspace.map(Into::into);
    let search = search.unwrap_or_default();
    let sort = sort.unwrap_or(Sort::usual_for(state));
    let query = TaskQuery { state, priority, label, workspace, search, since, sort, offset, limit };
    if state == StateFilter::DONE {
        let session = crate::costs::look_at(folders.options()?, &[Topic::Tasks, Topic::Costs]).await?;
        let listing = listings::task_listing(&session, &query).await?;
        session.close().await;
        return Ok(format.print(&listing, &listing.warnings, table_of_finished)?);
    }
    let session = folders.options()?.look(&[Topic::Tasks]).await?;
    let listing = listings::task_listing(&session, &query).await?;
    Ok(format.print(&listing, &listing.warnings, table)?)
}

fn table(listing: &TaskListing) -> String {
    if listing.tasks.is_empty() {
        return if listing.total.is_some() { "No tasks match." } else { "No tasks could be read." }.into();
    }
    let row = |task: &TaskRow| {
        let blocked_by: Vec<String> = task.waits_on().iter().map(ToString::to_string).collect();
        let waits =
            if blocked_by.is_empty() { String::new() } else { format!(" (waits on {})", blocked_by.join(", ")) };
        [
            task.score.to_string(),
            task.priority.to_string(),
            task.id.to_string(),
            task.workspace.to_string(),
            if task.state == TaskState::Other { format!("other ({})", task.status) } else { task.state.to_string() },
            or_unknown(task.assignee.as_ref()),
            format!("{}{waits}", task.title),
        ]
    };
    let columns = [
        Number("SCORE"),
        Text("PRI"),
        Text("ID"),
        Text("WORKSPACE"),
        Text("STATE"),
        Text("ASSIGNEE"),
        Elastic("TITLE"),
    ];
    let table = output::table(columns, listing.tasks.iter().map(row));
    if listing.order.is_empty() { table } else { format!("{table}\n\n{}", reasons(listing)) }
}

/// Below the table, which would cut them off.
fn reasons(listing: &TaskListing) -> String {
    const EXPLAINED: usize = 10;
    let explained = listing.tasks.iter().filter(|task| !task.reasons.is_empty()).take(EXPLAINED);
    let of_tasks = explained.map(|task| format!("  {}: {}", task.id, task.reasons.join(", ")));
    let lines = listing.order.iter().map(|note| format!("{note}.")).chain(of_tasks);
    lines.map(|line| printable(&line)).collect::<Vec<_>>().join("\n")
}

fn table_of_finished(listing: &TaskListing) -> String {
    if listing.tasks.is_empty() {
        return table(listing);
    }
    let zone = TimeZone::system();
    let row = |task: &TaskRow| {
        let reason = gist(task.close_reason.as_deref());
        [
            or_unknown(task.closed_at.map(|at| time_in(&zone, at))),
            task.id.to_string(),
            task.workspace.to_string(),
            or_unknown(task.outcome),
            or_unknown(task.totals.map(|totals| totals.cost_text())),
            reason.map_or_else(|| task.title.clone(), |reason| format!("{} ({reason})", task.title)),
        ]
    };
    let columns = [Text("CLOSED"), Text("ID"), Text("WORKSPACE"), Text("OUTCOME"), Number("COST"), Elastic("TITLE")];
    output::table(columns, listing.tasks.iter().map(row))
}
