//! `forge report`

use std::io::{self, Write};

use forge_hub::listings::{self, ReportListing};
use forge_model::Timestamp;
use forge_model::format::{or_unknown, printable, span};
use forge_model::live::Topic;
use forge_model::report::{ClosedTask, Project, ReportQuestion, StalledTask};
use forge_model::task::Ending;

use crate::Folders;
use crate::output::{self, Format};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    folders: Folders,
    /// A first day, a time, a length such as 12h, today, yesterday, week, or last for your last report [default: 7 days]
    #[arg(long, value_name = "DAY")]
    since: Option<String>,
    /// The last day
    #[arg(long, value_name = "DAY")]
    until: Option<String>,
    /// Only this workspace
    #[arg(long, value_name = "NAME")]
    workspace: Option<String>,
    /// The time zone of the days, such as Europe/Berlin [default: the system's]
    #[arg(long, value_name = "ZONE")]
    tz: Option<String>,
    /// Print Markdown
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    #[command(flatten)]
    format: Format,
}

pub async fn run(
    Arguments { folders, since, until, workspace, tz, markdown, format }: Arguments,
) -> anyhow::Result<()> {
    let looked_at = Timestamp::now();
    let session = crate::costs::look_at(folders.options()?, &Topic::ALL).await?;
    let since = match since {
        Some(word) if word.eq_ignore_ascii_case("last") => {
            listings::last_report(&session).await?.map(|at| at.to_string())
        }
        other => other,
    };
    let question = ReportQuestion { since, until, workspace: workspace.map(Into::into), zone: tz };
    let listing = listings::report_listing(&session, &question).await?;
    // The next `--since last` must not pass over what this one has left out.
    if question.until.is_none()
        && question.workspace.is_none()
        && let Err(cause) = listings::note_report(&session, looked_at).await
    {
        output::tell("warning", &format_args!("`--since last` will not start from this report: {cause}"));
    }
    session.close().await;
    if markdown {
        listing.warnings.iter().for_each(|warning| output::tell("warning", warning));
        return Ok(io::stdout().lock().write_all(listing.markdown().as_bytes())?);
    }
    Ok(format.print(&listing, &listing.warnings, describe)?)
}

fn describe(ReportListing { report, .. }: &ReportListing) -> String {
    let mut lines = vec![format!("{}: {}.", report.period, report.summary())];
    lines.extend(report.projects.iter().filter(|project| !project.is_quiet()).flat_map(project));
    lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n")
}

fn project(project: &Project) -> Vec<String> {
    let mut lines = vec![String::new(), format!("{}: {}.", project.name, project.summary())];
    let lists: [(&str, Vec<String>); 3] = [
        ("Unmerged", project.unmerged.iter().map(|item| item.title.clone()).collect()),
        ("Stalled", project.stalled.iter().flat_map(stalled).collect()),
        ("Closed", project.closed.iter().flat_map(closed).collect()),
    ];
    for (title, list) in lists.into_iter().filter(|(_, list)| !list.is_empty()) {
        lines.push(format!("  {title}"));
        lines.extend(list.iter().map(|line| format!("    {line}")));
    }
    lines
}

fn closed(task: &ClosedTask) -> Vec<String> {
    let outcome = if task.outcome == Ending::Dropped { "dropped " } else { "" };
    let ago = span(task.closed_at, Timestamp::now());
    let cost = or_unknown(task.totals.map(|totals| totals.cost_text()));
    let heading = format!("{}  {} ({outcome}{ago} ago, {cost})", task.id, task.title);
    [heading].into_iter().chain(task.notes().iter().map(|note| format!("  {note}"))).collect()
}

fn stalled(task: &StalledTask) -> [String; 2] {
    [format!("{}  {}", task.id, task.title), format!("  {}", task.reason)]
}
