//! `forge worker`: steers workers in tmux.

use std::io::{self, IsTerminal};

use anyhow::bail;
use forge_engine::Engine;
use forge_model::access::Who;
use forge_model::action::{Action, Order, Via};
use forge_model::ids::WorkerId;
use forge_model::live::Topic;
use forge_model::worker::Worker;

use crate::{Folders, output};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Type a message into an agent's input box, and see that it is taken
    Send {
        /// A worker's exact name, its pane (such as %3) or its id
        worker: String,
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// Interrupt what agents are doing
    Interrupt {
        #[arg(required = true)]
        workers: Vec<String>,
    },
    /// Kill workers' panes; their tasks stay claimed
    Kill {
        #[arg(required = true)]
        workers: Vec<String>,
        /// Do not ask first
        #[arg(long, short)]
        yes: bool,
    },
}

pub async fn run(command: Command) -> anyhow::Result<()> {
    let (names, order, must_ask) = match command {
        Command::Send { worker, text } => (vec![worker], Order::Message { text }, false),
        Command::Interrupt { workers } => (workers, Order::Interrupt, false),
        Command::Kill { workers, yes } => (workers, Order::Kill, !yes),
    };
    let engine = Engine::look(Folders::default().options()?, &[Topic::Tasks, Topic::Workers]).await?;
    let snapshot = engine.snapshot();
    let workers = names.iter().map(|name| find(&snapshot.workers, name)).collect::<anyhow::Result<_>>()?;
    let plan = engine.plan(Who::Owner, Via::CommandLine, Action::Steer { workers, order }).await?;
    if must_ask && !is_confirmed(&[vec![plan.title.clone()], plan.cautions].concat().join("; "))? {
        engine.cancel(Who::Owner, &plan.id).await;
        bail!("Nothing was stopped; --yes confirms it");
    }
    let report = engine.confirm(Who::Owner, &plan.id).await;
    engine.close().await;
    output::say(&report.done)?;
    Ok(output::accept(report).map(drop)?)
}

fn find(workers: &[Worker], name: &str) -> anyhow::Result<WorkerId> {
    let is_named = |worker: &&Worker| {
        [Some(worker.name.as_str()), worker.pane.as_deref(), Some(worker.id.as_str())].contains(&Some(name))
    };
    match workers.iter().filter(is_named).collect::<Vec<_>>()[..] {
        [only] => Ok(only.id.clone()),
        [] => bail!("There is no worker {name}; `forge workers` lists them"),
        ref several => {
            let panes: Vec<&str> = several.iter().filter_map(|worker| worker.pane.as_deref()).collect();
            bail!("Several workers are called {name}; name one by its pane: {}", panes.join(", "))
        }
    }
}

fn is_confirmed(question: &str) -> io::Result<bool> {
    let mut answer = String::new();
    if io::stdin().is_terminal() {
        output::tell("confirm", &format_args!("{question}? [y/N]"));
        io::stdin().read_line(&mut answer)?;
    }
    Ok(["y", "yes"].contains(&answer.trim().to_ascii_lowercase().as_str()))
}
