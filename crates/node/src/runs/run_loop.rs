//! `forge run-loop`: the process in tmux that drives one run.

use std::io::Write;
use std::time::Duration;

use forge_host::files::Lock;
use forge_model::action::Refusal;
use forge_model::ids::RunId;
use forge_model::run::{Run, RunEvent, RunState};
use forge_runs::{JOURNAL_VERSION, Journal};
use forge_settings::{Config, Environment};
use forge_store::Store;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::context::{GLANCE, Runs};
use super::executor::executor;
use super::fleet_look::StartNode;
use super::tokens::Handover;
use super::{epic, ready};
use crate::machine;
use crate::traces::Tracer;

/// For `forge run-loop`.
pub async fn run_loop(environment: &Environment, id: &RunId, start_node: StartNode) -> Result<(), Refusal> {
    let variables = Handover::take(&machine::journals(environment).journal(id), &environment.variables);
    let environment = &Environment { variables, ..environment.clone() };
    // A mistake in the settings must not end a run. Only the order of tasks and `pull_requests` come from these.
    let config = Config::load(environment).or_else(|_| Config::usual(environment)).map_err(Refusal::new)?;
    let runs = Runs::new(environment, config.into(), Store::at(environment.database_file()));
    let driving = Box::pin(drive(&runs, id, start_node));
    match Tracer::new(environment, &runs.config, &runs.store) {
        Some(tracer) => with_spans(&tracer, &runs.journals.journal(id), driving).await,
        None => driving.await,
    }
}

/// Sends a run's spans beside its work, which never waits for the collector, and the last of them afterwards.
async fn with_spans<T>(tracer: &Tracer, journal: &Journal, work: impl Future<Output = T>) -> T {
    const PAUSE: Duration = Duration::from_secs(5);
    let has_ended = Notify::new();
    let working = async {
        let outcome = work.await;
        has_ended.notify_one();
        outcome
    };
    let sending = async {
        let mut has_warned = false;
        let mut is_last = false;
        while !is_last {
            is_last = timeout(PAUSE, has_ended.notified()).await.is_ok();
            let Ok(run) = journal.read() else { continue };
            if let Err(warning) = tracer.send_run(journal, &run).await
                && !std::mem::replace(&mut has_warned, true)
            {
                // A pane that has closed is no error.
                let _ = writeln!(std::io::stdout(), "\n{warning}");
            }
        }
    };
    tokio::join!(working, sending).0
}

/// Is the loop of one run, until that ends or pauses. It returns at once if another process is.
async fn drive(runs: &Runs, id: &RunId, start_node: StartNode) -> Result<(), Refusal> {
    let journal = runs.journals.journal(id);
    // It gives up its lock before its last look, so that an order is either seen here or starts a new loop.
    while journal.read()?.needs_a_loop() {
        let Some(_lock) = take_loop_lock(&journal).await? else { break };
        journal.add(&RunEvent::LoopStarted { pid: std::process::id(), version: JOURNAL_VERSION })?;
        let run = journal.read()?;
        let driving = async {
            match &run.spec.ready {
                Some(rules) => Box::pin(ready::drive(runs, &journal, rules, start_node)).await,
                None if run.is_a_parent() => Box::pin(epic::drive(runs, &journal, start_node)).await,
                None => executor(runs, run.clone(), true).drive().await,
            }
        };
        let driven = tokio::select! {
            driven = driving => driven,
            Err(cause) = pause_when_closed(runs, &run) => Err(cause),
        };
        if let Err(cause) = driven {
            journal.add(&match journal.read()?.state {
                RunState::Stopping => RunEvent::Ended { is_merged: false, reason: format!("It was stopped. {cause}") },
                _ => RunEvent::trouble(&cause),
            })?;
            return Err(cause);
        }
    }
    Ok(())
}

/// An agent must not go on spending where nobody can see it.
async fn pause_when_closed(runs: &Runs, run: &Run) -> Result<(), Refusal> {
    let listen = |kind| signal(kind).map_err(Refusal::new);
    let mut hang_up = listen(SignalKind::hangup())?;
    let mut interrupt = listen(SignalKind::interrupt())?;
    let mut end = listen(SignalKind::terminate())?;
    tokio::select! { _ = hang_up.recv() => {}, _ = interrupt.recv() => {}, _ = end.recv() => {} }
    let paused = RunEvent::trouble("Its pane was closed");
    if run.is_a_parent() {
        runs.pass_down(run, &paused).await
    } else {
        runs.journals.journal(&run.spec.id).add(&paused)
    }
}

/// Others take the lock for an instant to see whether it is free.
async fn take_loop_lock(journal: &Journal) -> Result<Option<Lock>, Refusal> {
    for _ in 0..10 {
        if let Some(lock) = journal.loop_lock()? {
            return Ok(Some(lock));
        }
        sleep(GLANCE).await;
    }
    Ok(None)
}
