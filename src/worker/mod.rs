//! `forge worker`: starts and steers workers in tmux.

mod answer;
mod starting;
mod wait;

use std::path::Path;

use anyhow::bail;
use forge_hub::{Snapshot, actions};
use forge_model::action::{Action, Order, Reassociation, Via};
use forge_model::live::Topic;
use forge_model::worker::Worker;
use serde::Serialize;

use self::starting::{Choice, Restoring, Spawning};
use crate::Folders;
use crate::output::{self, Format};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Print JSON for programs
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    #[command(flatten)]
    Act(Act),
    /// Wait until a worker stops, and print its state
    Wait(wait::Arguments),
}

#[derive(Debug, clap::Subcommand)]
enum Act {
    /// Start workers, each in a tmux session of its own
    Spawn(Spawning),
    /// Start workers again that were lost with their tmux server, each in its conversation
    Restore(Restoring),
    /// Give a worker's task, folder and last words to a new one, and stop it
    Handover {
        worker: String,
        #[command(flatten)]
        to: Choice,
        /// Do not ask first
        #[arg(long, short)]
        yes: bool,
    },
    /// Give a worker another name, or with none its usual one
    Rename {
        worker: String,
        name: Option<String>,
        /// It never asks
        #[arg(long, short)]
        yes: bool,
    },
    /// Type a message into agents' input boxes, and see that it is taken
    #[command(override_usage = "forge worker send <WORKER>... <TEXT>")]
    Send {
        /// Each worker's exact name, pane (such as %3) or id, and then the text
        #[arg(value_name = "WORKER... TEXT", required = true, num_args = 2.., allow_hyphen_values = true)]
        words: Vec<String>,
    },
    /// Answer the prompt that an agent has stopped at
    Answer(answer::Arguments),
    /// Show the text in an agent's input box, and clear it
    Clear {
        worker: String,
        /// Clear it without asking if it is this text, as `input_text` in `forge workers --json` gives it
        #[arg(long, allow_hyphen_values = true)]
        text: Option<String>,
        /// Do not ask first
        #[arg(long, short)]
        yes: bool,
    },
    /// Assign a task to a worker and send it that as a message, once it has closed any task that it has
    Assign {
        worker: String,
        task: String,
        /// Do not wait for its present task
        #[arg(long)]
        now: bool,
        /// Take the task off those that are next up for it
        #[arg(long, conflicts_with = "now")]
        cancel: bool,
    },
    /// Interrupt what agents are doing
    Interrupt(Chosen),
    /// Interrupt workers, and offer them no work
    Pause(Chosen),
    /// End a pause, or try again after a usage limit
    Resume(Chosen),
    /// Kill workers' panes; their tasks stay claimed
    Kill {
        #[arg(required = true)]
        workers: Vec<String>,
        /// Do not ask first
        #[arg(long, short)]
        yes: bool,
    },
    /// Correct which bead or conversation a worker is associated with
    Link {
        worker: String,
        #[command(flatten)]
        to: Target,
    },
}

#[derive(Debug, clap::Args)]
#[group(required = true, multiple = false)]
pub struct Chosen {
    /// Each worker's exact name, pane (such as %3) or id
    workers: Vec<String>,
    /// Every worker that this applies to
    #[arg(long)]
    all: bool,
}

#[derive(Debug, clap::Args)]
#[group(required = true, multiple = false)]
pub struct Target {
    /// The bead that it is on
    #[arg(long, value_name = "ID")]
    bead: Option<String>,
    /// It is on no bead
    #[arg(long)]
    no_bead: bool,
    /// The conversation that it is in
    #[arg(long, value_name = "ID")]
    conversation: Option<String>,
    /// Drop the corrections
    #[arg(long)]
    automatic: bool,
}

pub async fn run(Arguments { command, json }: Arguments) -> anyhow::Result<()> {
    match command {
        Command::Act(Act::Send { mut words }) => {
            // A message can start with a hyphen, so a flag after it is among its words.
            let ends_with_the_flag = words.len() > 2 && words.pop_if(|last| last == "--json").is_some();
            act(Act::Send { words }, json || ends_with_the_flag).await
        }
        Command::Act(command) => act(command, json).await,
        Command::Wait(arguments) => {
            let session = Folders::default().options()?.look(&[Topic::Tasks, Topic::Workers]).await?;
            let id = find(&session.snapshot(), &arguments.worker)?.id.clone();
            let worker = wait::wait(&session, &id, &arguments).await;
            session.close().await;
            Ok(Format { json }.print(&worker?, &[], |worker| worker.state.to_string())?)
        }
    }
}

/// What `--json` prints for an action.
#[derive(Serialize)]
struct Done<'a> {
    done: &'a [String],
    refused: Vec<String>,
}

async fn act(command: Act, json: bool) -> anyhow::Result<()> {
    let mut folders = Folders::default();
    if let Act::Spawn(spawning) = &command {
        let folder = spawning.workspace.as_deref().unwrap_or(".");
        folders.folders.extend(Path::new(folder).is_dir().then(|| folder.into()));
    }
    let mut topics = vec![Topic::Tasks, Topic::Workers];
    // It is in recording a look that FORGE finds who was lost.
    topics.extend(
        matches!(command, Act::Restore(_) | Act::Spawn(_) | Act::Handover { .. } | Act::Rename { .. })
            .then_some(Topic::Activity),
    );
    let session = folders.options()?.look(&topics).await?;
    let is_agreed = matches!(
        command,
        Act::Kill { yes: true, .. } | Act::Handover { yes: true, .. } | Act::Spawn(Spawning { yes: true, .. })
    );
    let plan = actions::plan(&session, Via::CommandLine, action(command, &session.snapshot(), json)?).await?;
    let question = [vec![plan.title.clone()], plan.task_lines(), plan.cautions.clone()].concat().join("; ");
    if plan.is_destructive && !is_agreed && !output::is_confirmed(&question)? {
        actions::cancel(&session, &plan.id).await;
        let cause: String = plan.cautions.iter().map(|caution| format!("{caution}. ")).collect();
        bail!("{cause}Nothing was stopped; --yes confirms it");
    }
    let report = actions::confirm(&session, &plan.id).await;
    session.close().await;
    if json {
        let refused = report.refused.iter().map(ToString::to_string).collect();
        Format { json }.print(&Done { done: &report.done, refused }, &[], |_| String::new())?;
    } else {
        output::say(&report.done)?;
    }
    Ok(output::accept(report).map(drop)?)
}

fn action(command: Act, snapshot: &Snapshot, json: bool) -> anyhow::Result<Action> {
    let all = &snapshot.workers;
    let steer = |names: &[String], order| {
        let workers = names.iter().map(|name| Ok(find(snapshot, name)?.id.clone())).collect::<anyhow::Result<_>>()?;
        Ok(Action::Steer { workers, order })
    };
    let steer_chosen = |chosen: Chosen, order: Order| {
        // The terminal app spells it as a word.
        if !chosen.all && (chosen.workers != ["all"] || all.iter().any(|worker| worker.name == "all")) {
            return steer(&chosen.workers, order);
        }
        match order.all_among(all) {
            workers if workers.is_empty() => {
                bail!("There is no worker to {}", order.wording("").to_do.trim().to_lowercase())
            }
            workers => Ok(Action::Steer { workers, order }),
        }
    };
    match command {
        Act::Spawn(spawning) => Ok(spawning.into()),
        Act::Restore(restoring) => restoring.action(snapshot),
        Act::Handover { worker, to, .. } => Ok(to.taking_over_from(find(snapshot, &worker)?)),
        Act::Rename { worker, name, .. } => Ok(Action::Rename { worker: find(snapshot, &worker)?.id.clone(), name }),
        Act::Send { mut words } => {
            let text = words.pop().unwrap_or_default();
            steer(&words, Order::Message { text })
        }
        Act::Answer(arguments) => {
            let worker = find(snapshot, &arguments.worker)?;
            Ok(Action::Steer { workers: vec![worker.id.clone()], order: answer::order(arguments, worker)? })
        }
        Act::Clear { worker, text: Some(text), .. } => steer(&[worker], Order::Clear { text }),
        Act::Clear { worker, text: None, yes } => {
            let text = text_to_clear(find(snapshot, &worker)?, yes, json)?;
            steer(&[worker], Order::Clear { text })
        }
        Act::Assign { worker, task, now, cancel } => {
            let worker = find(snapshot, &worker)?;
            let own = worker.workspace.as_ref().and_then(|name| snapshot.board(name)?.get(&task));
            let task = own.map_or_else(|| snapshot.choose_task(&task, None), Ok)?.key();
            let id = worker.id.clone();
            Ok(match cancel {
                true => Action::CancelNextUp { worker: id, task },
                false => Action::Dispatch { task, worker: worker.name.clone(), worker_id: Some(id), is_at_once: now },
            })
        }
        Act::Interrupt(chosen) => steer_chosen(chosen, Order::Interrupt),
        Act::Pause(chosen) => steer_chosen(chosen, Order::Pause),
        Act::Resume(chosen) => steer_chosen(chosen, Order::Resume),
        Act::Kill { workers, .. } => steer(&workers, Order::Kill),
        Act::Link { worker, to } => {
            let to = match to {
                Target { conversation: Some(id), .. } => Reassociation::Conversation(id.into()),
                Target { automatic: true, .. } => Reassociation::Automatic,
                Target { bead, .. } => Reassociation::Bead(bead.map(Into::into)),
            };
            Ok(Action::Reassociate { worker: find(snapshot, &worker)?.id.clone(), to })
        }
    }
}

fn text_to_clear(worker: &Worker, is_agreed: bool, json: bool) -> anyhow::Result<String> {
    let name = &worker.name;
    let Some(text) = &worker.input_text else { bail!("FORGE sees no text in {name}'s input box") };
    if json {
        text.lines().for_each(|line| output::tell(name, &line));
    } else {
        output::say(&text.lines().collect::<Vec<_>>())?;
    }
    if !is_agreed && !output::is_confirmed(&format!("Clear this from {name}'s input box"))? {
        bail!("Nothing was cleared; --yes confirms it");
    }
    Ok(text.clone())
}

fn find<'a>(snapshot: &'a Snapshot, name: &str) -> anyhow::Result<&'a Worker> {
    let Some(worker) = snapshot.choose_worker(name)? else {
        bail!("There is no worker {name}; `forge workers` lists them")
    };
    Ok(worker)
}
