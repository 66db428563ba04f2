//! `forge workers`

use forge_hub::listings;
use forge_hub::listings::WorkerListing;
use forge_model::Timestamp;
use forge_model::format::{or_unknown, span};
use forge_model::live::Topic;
use forge_model::worker::{Certainty, Evidence, Worker};

use crate::Folders;
use crate::output::Column::{Elastic, Number, Text};
use crate::output::{self, Format};
use forge_hub::listings::WorkerQuery;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    folders: Folders,
    /// Only those on this host, or on local
    #[arg(long, value_name = "NAME")]
    host: Option<String>,
    #[command(flatten)]
    format: Format,
}

pub async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let session = arguments.folders.options()?.look(&Topic::ALL).await?;
    let listing =
        listings::worker_listing(&session, &WorkerQuery { host: arguments.host, ..WorkerQuery::default() }).await?;
    session.close().await;
    Ok(arguments.format.print(&listing, &listing.warnings, table)?)
}

fn table(listing: &WorkerListing) -> String {
    if listing.workers.is_empty() {
        return "No workers found. Start an agent in any tmux pane, such as `tmux new -s alpha claude`.".into();
    }
    let row = |worker: &Worker| {
        [
            // A run's name is the same on any machine.
            match worker.run.is_some() && !worker.host.is_local() {
                true => format!("{} (on {})", worker.name, worker.host),
                false => worker.full_name(),
            },
            match worker.stale_since {
                Some(since) => format!("{} ({} ago)", worker.state, span(since, Timestamp::now())),
                None => format!("{}{}", worker.state, doubt(Some(&worker.state_evidence))),
            },
            or_unknown(worker.agent),
            or_unknown(worker.model.as_ref()),
            or_unknown(worker.today.map(|today| today.cost_text())),
            format!("{}{}", or_unknown(worker.bead.as_ref()), doubt(worker.bead_evidence.as_ref())),
            worker.bead_title.clone().unwrap_or_else(|| without_a_task(worker)),
        ]
    };
    let columns =
        [Text("NAME"), Text("STATE"), Text("AGENT"), Text("MODEL"), Number("TODAY"), Text("BEAD"), Elastic("TITLE")];
    output::table(columns, listing.workers.iter().map(row))
}

fn without_a_task(worker: &Worker) -> String {
    let branch = worker.branch.as_ref().map(|branch| format!("[{branch}]"));
    branch.into_iter().chain(worker.last_prompt.clone()).collect::<Vec<_>>().join(" ")
}

fn doubt(evidence: Option<&Evidence>) -> &'static str {
    match evidence.map(|evidence| evidence.certainty) {
        Some(Certainty::Inferred) => " (inferred)",
        Some(Certainty::Ambiguous) => " (ambiguous)",
        Some(Certainty::Exact) | None => "",
    }
}
