//! `forge runs`

use forge_engine::{Engine, OneRun, RunListing};
use forge_model::action::Action;
use forge_model::format::{lasted, or_unknown, relative};
use forge_model::live::Topic;
use forge_model::run::{Attempt, AttemptStep, Lane, Outcome, RunOrder};
use forge_model::spend::{Money, Totals};
use jiff::Timestamp;

use crate::Folders;
use crate::output::Column::{Elastic, Number, Text};
use crate::output::{self, Format, printable};

#[derive(Debug, clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// List at most this many, the latest first
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    format: Format,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Show a run's attempts, the replay of one, and its changes
    Show {
        /// A run's id, or its task's
        run: String,
        /// [default: the latest]
        #[arg(long, value_name = "N")]
        attempt: Option<usize>,
        #[command(flatten)]
        format: Format,
    },
    /// Merge work that is in review, and close its task
    Approve(Confirmed),
    /// Send work that is in review back, with a note for the next attempt
    Rework {
        run: String,
        #[arg(allow_hyphen_values = true)]
        note: String,
    },
    /// Stop the attempt that is going on, and start no other
    Pause { run: String },
    /// Go on after a pause
    Resume {
        run: String,
        /// A new budget, for all of the run
        #[arg(long, value_name = "USD")]
        budget: Option<Money>,
    },
    /// End a run and release its task; its work is kept
    Stop(Confirmed),
}

#[derive(Debug, clap::Args)]
struct Confirmed {
    /// A run's id, or its task's
    run: String,
    /// Do it without asking
    #[arg(long, short)]
    yes: bool,
}

pub async fn run(Arguments { command, limit, format }: Arguments) -> anyhow::Result<()> {
    let engine = Engine::look(Folders::default().options()?, &[Topic::Tasks, Topic::Workers]).await?;
    let (run, order, is_agreed) = match command {
        None => {
            let listing = engine.run_listing(limit).await;
            return Ok(format.print(&listing, &listing.warnings, table)?);
        }
        Some(Command::Show { run, attempt, format }) => {
            let found = engine.one_run(&run, attempt).await?;
            return Ok(format.print(&found, &found.warnings, describe)?);
        }
        Some(Command::Approve(Confirmed { run, yes })) => (run, RunOrder::Approve { commit: None }, yes),
        Some(Command::Stop(Confirmed { run, yes })) => (run, RunOrder::Stop, yes),
        Some(Command::Rework { run, note }) => (run, RunOrder::NeedsWork { note }, true),
        Some(Command::Pause { run }) => (run, RunOrder::Pause, true),
        Some(Command::Resume { run, budget }) => (run, RunOrder::Resume { budget_usd: budget }, true),
    };
    crate::run::confirm(&engine, Action::Direct { run: run.into(), order }, is_agreed).await.map(drop)
}

fn cost(totals: Totals) -> String {
    or_unknown((totals.calls > 0).then(|| totals.cost_text()))
}

fn table(listing: &RunListing) -> String {
    if listing.runs.is_empty() {
        return "There are no runs; `forge run TASK` starts one.".into();
    }
    let row = |Lane { run, totals, .. }: &Lane| {
        let (id, task, since) =
            (run.charter.id.to_string(), run.charter.task.to_string(), relative(run.since, Timestamp::now()));
        [id, task, run.state.to_string(), since, run.attempts.len().to_string(), cost(*totals), run.status()]
    };
    let columns =
        [Text("RUN"), Text("TASK"), Text("STATE"), Text("SINCE"), Number("ATTEMPTS"), Number("COST"), Elastic("")];
    output::table(columns, listing.runs.iter().map(row))
}

fn describe(OneRun { lane: Lane { run, totals, .. }, changes, replay, .. }: &OneRun) -> String {
    let attempt = |Attempt { number, started_at, ended_at, outcome, totals, .. }: &Attempt| {
        let (took, outcome) = (ended_at.map(|end| lasted(*started_at, end)), outcome.as_ref().map(Outcome::summary));
        format!("{number}. {} ({}, {})\n", outcome.unwrap_or("It is going on".into()), or_unknown(took), cost(*totals))
    };
    let step = |step: &AttemptStep| match &step.tool {
        Some(tool) => {
            format!("{tool}({}){}\n{}\n", step.text, if step.failed { " failed" } else { "" }, step.output.trim_end())
        }
        None => format!("{}\n", step.text.trim_end()),
    };
    let heading = format!("{}  {}  {}", run.charter.id, run.charter.task, run.charter.title);
    let mut sections = vec![
        (heading, format!("{}: {}\nCost: {}", run.state, run.status(), cost(*totals))),
        ("Attempts".into(), run.attempts.iter().map(attempt).collect()),
    ];
    if let Some(replay) = replay {
        sections.push((format!("The prompt of attempt {}", replay.attempt), replay.prompt.clone()));
        sections.push(("Its steps".into(), replay.steps.iter().map(step).collect()));
        sections.push(("Its check".into(), replay.check_output.clone().unwrap_or_default()));
    }
    sections.extend(changes.iter().map(|changes| (format!("Changes: {}", changes.summary), changes.patch.clone())));
    let indented = |line: &str| format!("\n  {}", printable(&line.replace('\t', "    ")));
    let section = |(title, text): &(String, String)| printable(title) + &text.lines().map(indented).collect::<String>();
    sections.iter().filter(|(_, text)| !text.is_empty()).map(section).collect::<Vec<_>>().join("\n\n")
}
