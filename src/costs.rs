//! `forge costs`

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use forge_costs::{CostQuery, parse_zone};
use forge_hub::listings::CostListing;
use forge_hub::{Session, listings};
use forge_model::format::grouped;
use forge_model::live::Topic;
use forge_model::spend::{GroupBy, Grouping, Progress, Totals, parse_day};
use indicatif::{ProgressBar, ProgressStyle};
use jiff::civil::Date;
use jiff::tz::TimeZone;

use crate::Folders;
use crate::output::Column::{Elastic, Number};
use crate::output::{self, Format};
use crate::start::Options;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// day, month, model, worker, bead, epic, label, workspace, agent, account, host or conversation; or two, as workspace,month
    #[arg(long, value_name = "KEY[,KEY]", default_value_t)]
    by: Grouping,
    /// The first day to count, such as 2026-03-02 [default: all time]
    #[arg(long, value_name = "DAY", value_parser = parse_day)]
    since: Option<Date>,
    /// The last day to count
    #[arg(long, value_name = "DAY", value_parser = parse_day)]
    until: Option<Date>,
    /// The time zone of the days, such as Europe/Berlin [default: the system's]
    #[arg(long, value_name = "ZONE", value_parser = parse_zone)]
    tz: Option<TimeZone>,
    /// Print CSV for a spreadsheet
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    filters: Filters,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Filters, each a key as --by lists them")]
struct Filters {
    /// Only the calls to this model
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Only this worker's calls
    #[arg(long, value_name = "NAME")]
    worker: Option<String>,
    /// Only the calls in this workspace
    #[arg(long, value_name = "NAME")]
    workspace: Option<String>,
    /// Only the calls on this epic, or on any task below it
    #[arg(long, value_name = "ID")]
    epic: Option<String>,
    /// Only the calls on this bead
    #[arg(long, value_name = "ID")]
    bead: Option<String>,
    /// Only the calls on tasks with this label
    #[arg(long)]
    label: Option<String>,
    /// Only this agent's calls, such as claude-code or codex
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Only this account's calls
    #[arg(long, value_name = "NAME")]
    account: Option<String>,
    /// Only the calls made on this host, or on local
    #[arg(long, value_name = "NAME")]
    host: Option<String>,
}

impl Filters {
    fn given(self) -> Vec<(GroupBy, String)> {
        let all = [
            (GroupBy::Model, self.model),
            (GroupBy::Worker, self.worker),
            (GroupBy::Workspace, self.workspace),
            (GroupBy::Epic, self.epic),
            (GroupBy::Bead, self.bead),
            (GroupBy::Label, self.label),
            (GroupBy::Agent, self.agent),
            (GroupBy::Account, self.account),
            (GroupBy::Host, self.host),
        ];
        all.into_iter().filter_map(|(by, key)| Some((by, key?))).collect()
    }
}

pub async fn run(Arguments { by, since, until, tz, csv, format, filters }: Arguments) -> anyhow::Result<()> {
    let query = CostQuery::new(by, since, until, tz.unwrap_or_else(TimeZone::system))?;
    let query = CostQuery { filters: filters.given(), ..query };
    let topics: &[Topic] =
        if query.groupings().any(GroupBy::goes_by_associations) { &Topic::ALL } else { &[Topic::Costs] };
    let mut session = look(topics).await?;
    // The ledger covers all projects, wherever this is typed.
    let mut folders: Vec<PathBuf> =
        listings::unread_workspaces(&session, &query).await?.iter().map(Into::into).collect();
    folders.retain(|folder| folder.is_dir());
    if !folders.is_empty() {
        folders.extend(session.snapshot().searched.iter().flat_map(|all| all.iter().cloned()));
        session.close().await;
        session = look_at(Folders { folders }.options()?, topics).await?;
    }
    let listing = listings::cost_listing(&session, &query).await?;
    session.close().await;
    if csv {
        listing.warnings.iter().for_each(|warning| output::tell("warning", warning));
        return Ok(io::stdout().lock().write_all(&forge_render::csv::costs(&listing.report.rows, by)?)?);
    }
    Ok(format.print(&listing, &listing.warnings, |listing| table(listing, by))?)
}

pub async fn look(topics: &[Topic]) -> anyhow::Result<Session> {
    look_at(Folders::default().options()?, topics).await
}

/// Reads the agents' logs, with a bar on a terminal if that takes a while.
pub async fn look_at(options: Options, topics: &[Topic]) -> anyhow::Result<Session> {
    const PAUSE: Duration = Duration::from_millis(200);
    let session = options.prepare(topics)?;
    let mut looking = std::pin::pin!(session.refresh(topics));
    let style = ProgressStyle::with_template("Reading the agents' logs {wide_bar} {bytes} of {total_bytes}")?;
    let bar = ProgressBar::no_length().with_style(style);
    loop {
        if let Ok(outcome) = tokio::time::timeout(PAUSE, &mut looking).await {
            bar.finish_and_clear();
            outcome?;
            return Ok(session.clone());
        }
        if let Some(Progress { done, total }) = session.snapshot().progress {
            bar.set_length(total);
            bar.set_position(done);
        }
    }
}

fn table(CostListing { report, unlogged, .. }: &CostListing, by: Grouping) -> String {
    let row = |keys: &[String], totals: &Totals| {
        let [calls, input, output, written, read] = [
            totals.calls,
            totals.input_tokens,
            totals.output_tokens,
            totals.cache_write_tokens,
            totals.cache_read_tokens,
        ]
        .map(grouped);
        [keys, &[calls, input, output, written, read, totals.cost_text()]].concat()
    };
    let figures = ["CALLS", "INPUT", "OUTPUT", "CACHE WRITE", "CACHE READ", "COST"];
    // One key needs no heading.
    let heading = |key: GroupBy| if by.second.is_some() { key.to_string().to_uppercase() } else { String::new() };
    let titles = by.keys().map(heading).chain(figures.map(String::from)).collect();
    let columns: Vec<_> = by.keys().map(|_| Elastic("")).chain(figures.map(Number)).collect();
    let total: Vec<String> = ["total".into()].into_iter().chain(by.second.map(|_| String::new())).collect();
    let rows = report.rows.iter().map(|found| row(&found.keys, &found.totals)).chain([row(&total, &report.totals)]);
    let notes = report.totals.unpriced_note().into_iter().chain(unlogged.as_ref().and_then(Totals::unlogged_note));
    [output::titled_table(titles, &columns, rows)].into_iter().chain(notes).collect::<Vec<_>>().join("\n")
}
