//! The command line. Each command has a file of its own.

mod ask;
mod attention;
mod audit;
mod budgets;
mod cards;
mod chat;
mod check;
mod conversations;
mod costs;
mod demo;
mod doctor;
mod forecast;
mod hook;
mod hosts;
mod import;
mod init;
mod land;
mod logs;
mod mcp;
mod memory;
mod output;
mod peer;
mod plan;
mod planning;
mod prices;
mod reference;
mod report;
mod run;
mod runs;
mod serve;
mod share;
mod start;
mod suggest;
mod task;
mod tasks;
mod views;
mod worker;
mod workers;

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use forge_hub::Session;
use forge_model::BadValue;
use forge_model::health::Source;
use forge_model::live::Topic;
use forge_model::run::guest::GuestJobId;
use forge_node::Reach;
use forge_settings::Environment;
use tracing::level_filters::LevelFilter;

/// A web control panel for AI coding agents that run in tmux and work from beads.
///
/// With no command, FORGE serves the dashboard.
#[derive(Debug, Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
struct CommandLine {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    serve: serve::Arguments,
}

use crate::start::Options;

#[derive(Debug, Subcommand)]
enum Command {
    /// Serve the dashboard (the default)
    Serve(serve::Arguments),
    /// Serve a scripted fleet from a scratch folder; it touches nothing of yours
    Demo(serve::Listening),
    /// Make a named link for a teammate or a phone, or list or revoke links
    Share(share::Arguments),
    /// List tasks, best score first
    Tasks(tasks::Arguments),
    /// Create, update, fill in, close or show one task, on beads or on cards
    Task(Box<task::Arguments>),
    /// Have an agent turn a goal into an epic with tasks, which you correct and then store
    Plan(Box<plan::Arguments>),
    /// Run a task or an epic to completion, with a fresh agent for each attempt
    Run(Box<run::Arguments>),
    /// List runs, or show, approve, send back, add to, pause, resume or stop one
    Runs(runs::Arguments),
    /// Check, review and merge the branch of a worker or a person, as a run's work is
    Land(land::Arguments),
    /// For an agent: ask a person a question, or for a decision that blocks the task
    Ask(Box<ask::Asking>),
    /// For a run's agent: run the check that its work will be judged by
    Check,
    /// Answer a decision or a question
    Answer(ask::Answering),
    /// Ask about the fleet, or say what to do; nothing changes until you confirm it
    Chat(chat::Arguments),
    /// Serve chat's tools to your own agent, over MCP on standard input and output
    Mcp(mcp::Arguments),
    /// Suggest a task for each idle worker; nothing is assigned
    Suggest(suggest::Arguments),
    /// Say how long an epic or a task will take and what it will cost, going by history
    Forecast(forecast::Arguments),
    /// List the workers in tmux and in status files
    Workers(workers::Arguments),
    /// Start, message, answer, wait for, pause, resume or kill workers
    Worker(worker::Arguments),
    /// List the other machines, or add one, remove one or install FORGE on one
    Hosts(Box<hosts::Arguments>),
    /// Serve this machine on standard input and output, to the FORGE that has it among its hosts
    Peer,
    /// List who needs you, most urgent first
    Attention(attention::Arguments),
    /// List what the workers and people have done, from the activity feed
    Logs(logs::Arguments),
    /// List, search or read the agents' conversations
    Conversations(Box<conversations::Arguments>),
    /// Say by project what closed and why, what is unmerged or stalled, and the cost
    Report(report::Arguments),
    /// List your own views, or print one
    Views(views::Arguments),
    /// Report what the agents have spent
    Costs(Box<costs::Arguments>),
    /// Show how spend stands against budgets, subscriptions and the providers' windows
    Budgets(budgets::Arguments),
    /// Update the prices that costs are worked out from
    #[command(subcommand)]
    Prices(prices::Command),
    /// List the changes that were made through FORGE, newest first
    Audit(audit::Arguments),
    /// Write commented settings for this machine; with --cards, start a task store that needs no tracker
    Init(init::Arguments),
    /// Say what FORGE finds here, what is wrong and how to fix it
    Doctor(doctor::Arguments),
    /// For an agent's hook or status line: tell FORGE which conversation it is in, and how much it has used
    Hook(hook::Arguments),
    /// Bring a beads file or a Ringmaster project into this folder's cards, or the terminal app's costs into the ledger
    Import(import::Arguments),
    /// Write this folder's cards as a beads file
    Export(cards::Export),
    /// Print a script that completes commands and flags in a shell
    Completions { shell: clap_complete::Shell },
    /// Write a man page for each command
    Manual { folder: PathBuf },
    #[command(hide = true)]
    DemoWorker(demo::WorkerArguments),
    #[command(hide = true, name = forge_workers::RUN_LOOP)]
    RunLoop { id: String },
    #[command(hide = true, name = forge_runs::GUEST_LOOP)]
    GuestLoop { run: String, name: String },
    #[command(hide = true, name = forge_runs::RUN_PROGRAM)]
    RunProgram {
        stem: PathBuf,
        loop_lock: PathBuf,
        #[arg(last = true)]
        words: Vec<std::ffi::OsString>,
    },
    #[command(hide = true, name = forge_model::planning::PLANNER_LOOP)]
    PlannerLoop { id: String },
    #[command(hide = true, name = forge_chat::RELAY)]
    Relay { socket: PathBuf },
}

#[derive(Debug, Default, clap::Args)]
struct Folders {
    /// Project folders; each counts with its direct subfolders [default: FORGE_WORKSPACES, config.yaml, then here]
    #[arg(value_name = "DIR")]
    folders: Vec<PathBuf>,
}

impl Folders {
    fn options(self) -> anyhow::Result<Options> {
        Ok(Options::new(Environment::of_this_process()?, self.folders))
    }
}

/// The store that holds the current folder, or else the one that is named.
async fn look_here(workspace: Option<&str>, topics: &[Topic]) -> anyhow::Result<Session> {
    look_from_here(workspace, topics, Reach::Awaited).await
}

async fn look_from_here(workspace: Option<&str>, topics: &[Topic], reach: Reach) -> anyhow::Result<Session> {
    let options = Folders::default().options()?;
    let only = if workspace.is_none() { forge_node::machine::store_here(&options.environment) } else { None };
    let session = Options { only, reach, ..options }.look(topics).await?;
    let snapshot = session.snapshot();
    if snapshot.boards.iter().any(|board| !board.workspace.freshness.has_data()) {
        snapshot.warnings_of(Source::Tasks).iter().for_each(|warning| output::tell("warning", warning));
    }
    Ok(session)
}

const WRONG_USAGE: u8 = 2;

fn main() -> ExitCode {
    memory::give_back_at_once();
    let line = CommandLine::parse();
    let level = std::env::var("FORGE_LOG").ok().and_then(|level| level.parse().ok()).unwrap_or(LevelFilter::WARN);
    tracing_subscriber::fmt().with_max_level(level).with_writer(io::stderr).init();
    match run(line.command.unwrap_or(Command::Serve(line.serve))) {
        Ok(status) => status,
        // The reader, such as `head`, has had enough.
        Err(error)
            if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            output::tell("error", &error);
            if error.is::<BadValue>() { WRONG_USAGE.into() } else { ExitCode::FAILURE }
        }
    }
}

fn run(command: Command) -> anyhow::Result<ExitCode> {
    let runtime = tokio::runtime::Runtime::new()?;
    // In a run's sandbox these cannot write the tasks, so the run does it for them.
    if let (Command::Ask(_) | Command::Task(_), Some(folder)) =
        (&command, std::env::var_os(forge_runs::REQUESTS_VARIABLE))
    {
        let arguments: Vec<String> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into()).collect();
        return Ok(runtime.block_on(forge_runs::forward(folder.as_ref(), &arguments))?.into());
    }
    // It is removed only after the runtime's tasks have ended, since they would make its folders again.
    let mut demos_folder = None;
    let outcome = runtime.block_on(async {
        match command {
            Command::Serve(arguments) => serve::run(arguments).await,
            Command::Demo(listening) => demo::run(demos_folder.insert(demo::Scratch::create()?), listening).await,
            Command::Share(arguments) => share::run(arguments).await,
            Command::Tasks(arguments) => tasks::run(arguments).await,
            Command::Task(arguments) => task::run(*arguments).await,
            Command::Plan(arguments) => plan::run(*arguments).await,
            Command::PlannerLoop { id } => {
                Ok(forge_node::planning::planner_loop(&Environment::of_this_process()?, &id.into()).await?)
            }
            Command::Run(arguments) => run::run(*arguments).await,
            Command::Runs(arguments) => runs::run(arguments).await,
            Command::RunLoop { id } => {
                Ok(forge_node::runs::run_loop(&Environment::of_this_process()?, &id.into(), start::node_for_a_loop)
                    .await?)
            }
            Command::GuestLoop { run, name } => {
                let id = GuestJobId { run: run.into(), name };
                Ok(forge_node::runs::guest_loop(&Environment::of_this_process()?, &id).await?)
            }
            Command::Hosts(arguments) => hosts::run(*arguments).await,
            Command::Peer => peer::run().await,
            Command::RunProgram { stem, loop_lock, words } => {
                Ok(forge_runs::supervise(&stem, &loop_lock, &words).await?)
            }
            Command::Land(arguments) => land::run(arguments).await,
            Command::Check => check::run().await,
            Command::Ask(arguments) => ask::ask(*arguments).await,
            Command::Answer(arguments) => ask::answer(arguments).await,
            Command::Chat(arguments) => chat::run(arguments).await,
            Command::Mcp(arguments) => mcp::run(arguments).await,
            Command::Relay { socket } => Ok(forge_chat::relay(&socket).await?),
            Command::Suggest(arguments) => suggest::run(arguments).await,
            Command::Forecast(arguments) => forecast::run(arguments).await,
            Command::Audit(arguments) => audit::run(arguments).await,
            Command::Init(arguments) => init::run(arguments).await,
            Command::Doctor(arguments) => doctor::run(arguments).await,
            Command::Logs(arguments) => logs::run(arguments).await,
            Command::Hook(arguments) => hook::run(arguments).await,
            Command::Import(arguments) => import::run(arguments).await,
            Command::Export(arguments) => cards::export(arguments),
            Command::Workers(arguments) => workers::run(arguments).await,
            Command::Worker(arguments) => worker::run(arguments).await,
            Command::Attention(arguments) => attention::run(arguments).await,
            Command::Conversations(arguments) => conversations::run(*arguments).await,
            Command::Report(arguments) => report::run(arguments).await,
            Command::Views(arguments) => views::run(arguments).await,
            Command::Costs(arguments) => costs::run(*arguments).await,
            Command::Budgets(arguments) => budgets::run(arguments).await,
            Command::Prices(command) => prices::run(command).await,
            Command::Completions { shell } => reference::completions(shell),
            Command::Manual { folder } => reference::manual(&folder),
            Command::DemoWorker(arguments) => demo::work(&arguments).await,
        }
    });
    // Dropping the tasks kills their child processes. A read that hangs on a dead disk is not waited for.
    runtime.shutdown_timeout(std::time::Duration::from_secs(1));
    outcome.map(|()| ExitCode::SUCCESS)
}
