//! `forge runs`

use std::path::Path;

use anyhow::bail;
use forge_hub::listings::{OneRun, RunListing};
use forge_hub::{Session, listings};
use forge_model::action::Action;
use forge_model::format::{bytes, lasted, or_unknown, printable, relative};
use forge_model::live::Topic;
use forge_model::run::{
    Attempt, AttemptStep, ChangedFile, Lane, LeftOut, PullRequest, ReadyRules, ReportLine, Run, RunOrder,
};
use forge_model::spend::Money;
use forge_settings::Environment;
use jiff::Timestamp;

use crate::Folders;
use crate::output::Column::{Elastic, Number, Text};
use crate::output::{self, Format};

#[derive(Debug, clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// List at most this many, the latest first
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Print JSON for programs
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Show a run's attempts, the replay of one and its changes, or the report of one that starts others
    Show {
        /// A run's id, or its task's
        run: String,
        /// [default: the latest]
        #[arg(long, value_name = "N")]
        attempt: Option<usize>,
        /// Show only this file: its diff, or its text if it was left out
        #[arg(long, value_name = "PATH")]
        file: Option<String>,
    },
    /// Put work that is in review in the landing queue and wait until it is merged, or have its pull request merged
    Approve(Confirmed),
    /// Interrupt a run with a message, or send work that is in review back with one
    Rework {
        run: String,
        #[arg(allow_hyphen_values = true)]
        note: String,
    },
    /// Put files that were left out into the work, and check it again
    Include {
        #[command(flatten)]
        which: Confirmed,
        /// As `forge runs show` lists them
        #[arg(required = true)]
        paths: Vec<String>,
    },
    /// Stop the attempt that is going on, and start no other
    Pause { run: String },
    /// Go on after a pause
    Resume {
        run: String,
        /// A new budget, for all of the run
        #[arg(long, value_name = "USD")]
        budget: Option<Money>,
        /// A new set-up; empty for none
        #[arg(long, value_name = "CMD")]
        setup: Option<String>,
        /// A new check; empty for none
        #[arg(long, value_name = "CMD")]
        check: Option<String>,
    },
    /// Have a run of the ready tasks start no more, and end when those under way have
    Finish {
        #[arg(default_value = ReadyRules::NAME)]
        run: String,
    },
    /// End a run and release its task; its work is kept
    Stop(Confirmed),
    /// Take an ended run's unmerged work out of the inbox
    Dismiss { run: String },
}

#[derive(Debug, clap::Args)]
struct Confirmed {
    /// A run's id, or its task's
    run: String,
    /// Do it without asking
    #[arg(long, short)]
    yes: bool,
}

pub async fn run(Arguments { command, limit, json }: Arguments) -> anyhow::Result<()> {
    let format = Format { json };
    let session = Folders::default().options()?.look(&[Topic::Tasks, Topic::Workers]).await?;
    let (run, order, is_agreed) = match command {
        None => {
            let listing = listings::run_listing(&session, limit).await;
            return Ok(format.print(&listing, &listing.warnings, table)?);
        }
        Some(Command::Show { run, attempt, file }) => {
            let found = listings::one_run(&session, &as_meant_here(&session, run)?, attempt, file).await?;
            return Ok(format.print(&found, &found.warnings, describe)?);
        }
        Some(Command::Approve(Confirmed { run, yes })) => (run, RunOrder::Approve { commit: None }, yes),
        Some(Command::Stop(Confirmed { run, yes })) => (run, RunOrder::Stop, yes),
        Some(Command::Rework { run, note }) => (run, RunOrder::NeedsWork { note }, true),
        Some(Command::Pause { run }) => (run, RunOrder::Pause, true),
        Some(Command::Include { which: Confirmed { run, yes }, paths }) => (run, RunOrder::Include { paths }, yes),
        Some(Command::Resume { run, budget, setup, check }) => {
            (run, RunOrder::Resume { budget_usd: budget, setup, check }, true)
        }
        Some(Command::Finish { run }) => (run, RunOrder::Finish, true),
        Some(Command::Dismiss { run }) => (run, RunOrder::Dismiss, true),
    };
    let run = as_meant_here(&session, run)?.into();
    crate::run::confirm(&session, Action::Direct { run, order }, is_agreed, format).await.map(drop)
}

/// Each workspace can have a run that is called `ready`, and in a workspace that name means its own.
fn as_meant_here(session: &Session, name: String) -> anyhow::Result<String> {
    let store = forge_node::machine::store_here(&Environment::of_this_process()?);
    let Some(store) = store.filter(|_| name == ReadyRules::NAME) else { return Ok(name) };
    let snapshot = session.snapshot();
    let is_it = |run: &&Run| run.spec.task.as_str() == name && Path::new(&run.spec.workspace_folder) == store.root();
    match snapshot.runs.all.iter().rfind(is_it) {
        Some(run) => Ok(run.spec.id.to_string()),
        None => bail!("The ready tasks in {} have had no run; `forge runs` lists all runs", store.root().display()),
    }
}

fn table(listing: &RunListing) -> String {
    if listing.runs.is_empty() {
        return "There are no runs; `forge run TASK` starts one.".into();
    }
    let row = |lane: &Lane| {
        let Lane { run, totals, .. } = lane;
        let id = run.spec.id.to_string();
        let task = run.spec.subject();
        let since = relative(run.since, Timestamp::now());
        [
            id,
            task,
            run.state.to_string(),
            since,
            run.attempts.len().to_string(),
            totals.cost_or_unknown(),
            lane.status(),
        ]
    };
    let columns =
        [Text("RUN"), Text("TASK"), Text("STATE"), Text("SINCE"), Number("ATTEMPTS"), Number("COST"), Elastic("")];
    output::table(columns, listing.runs.iter().map(row))
}

fn pull_request(own: &PullRequest) -> String {
    format!("{}\n{}", own.url, own.untrusted_note().unwrap_or_default())
}

fn describe(OneRun { lane, changes, file, replay, report, .. }: &OneRun) -> String {
    if let Some(file) = file {
        let cut = file.is_cut.then_some("[The rest is too long to show.]");
        return file.patch.lines().chain(cut).map(|line| printable(&line.replace('\t', "    ")) + "\n").collect();
    }
    let run = &lane.run;
    let attempt = |one: &Attempt| {
        let took = or_unknown(one.ended_at.map(|end| lasted(one.started_at, end)));
        format!("{}. {} ({took}, {})\n", one.number, one.summary(), one.totals.cost_or_unknown())
    };
    let left_out = |item: &LeftOut| {
        let size = item.size.map(|size| format!(" ({})", bytes(size))).unwrap_or_default();
        format!("{}{size}: {}\n", item.path, item.why)
    };
    let changed =
        |file: &ChangedFile| format!("{:8} {:>9}  {}\n", file.change, or_unknown(file.size.map(bytes)), file.path);
    let step = |step: &AttemptStep| match &step.tool {
        Some(tool) => {
            format!("{tool}({}){}\n{}\n", step.text, if step.failed { " failed" } else { "" }, step.output.trim_end())
        }
        None => format!("{}\n", step.text.trim_end()),
    };
    let heading = format!("{}  {}  {}", run.spec.id, run.spec.task, run.spec.title);
    let assumed = lane.assumed_note().map(|note| format!(". {note}")).unwrap_or_default();
    let mut sections = vec![
        (heading, format!("{}: {}\nCost: {}{assumed}", run.state, lane.status(), lane.totals.cost_or_unknown())),
        ("Pull request".into(), run.pull_request.as_ref().map(pull_request).unwrap_or_default()),
        ("Why it is paused".into(), run.detail.clone()),
        ("Attempts".into(), run.attempts.iter().map(attempt).collect()),
    ];
    let line = |line: &ReportLine| {
        format!("{}  {} ({})\n  {}\n", line.task, line.title, line.totals.cost_or_unknown(), line.note)
    };
    for (title, lines) in report.iter().flat_map(|report| report.sections()) {
        sections.push((title.into(), lines.iter().map(line).collect()));
    }
    sections.extend(run.opinion().map(|opinion| (opinion.verdict.sentence().into(), opinion.findings.clone())));
    if let Some(replay) = replay {
        sections.push((format!("The prompt of attempt {}", replay.attempt), replay.prompt.clone()));
        sections.push(("Its steps".into(), replay.steps.iter().map(step).collect()));
        sections.push(("Its check".into(), replay.check_output.clone().unwrap_or_default()));
        sections.push(("The check of its merge".into(), replay.landing_output.clone().unwrap_or_default()));
    }
    let kept = run.kept.as_ref().map(|folder| format!(", and kept in {folder}")).unwrap_or_default();
    let apart = run.submission.iter().flat_map(|work| &work.left_out);
    sections.push((format!("Not in the merge{kept}"), apart.map(left_out).collect()));
    if let Some(changes) = changes {
        let cut = if changes.is_cut { "\n[The rest is cut. --file PATH shows any one file.]" } else { "" };
        sections.push((format!("Changes: {}", changes.summary), changes.files.iter().map(changed).collect()));
        sections.push(("Its diff".into(), format!("{}{cut}", changes.patch)));
    }
    let indented = |line: &str| format!("\n  {}", printable(&line.replace('\t', "    ")));
    let section = |(title, text): &(String, String)| printable(title) + &text.lines().map(indented).collect::<String>();
    sections.iter().filter(|(_, text)| !text.is_empty()).map(section).collect::<Vec<_>>().join("\n\n")
}
