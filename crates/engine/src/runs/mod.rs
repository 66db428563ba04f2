//! Gives the executor its tasks: all that knows both a run and a bead is here.

mod desk;
mod dropping;
mod epic;
mod job;
mod orders;
mod spending;
mod stamping;
mod start;
mod views;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use forge_host::files::Lock;
use forge_model::action::Refusal;
use forge_model::ids::{RunId, TaskId};
use forge_model::refuse;
use forge_model::run::{Run, RunEvent, RunState};
use forge_runs::{Executor, Git, JOURNAL_VERSION, Journal, Machine, RUN_VARIABLE, Shelf};
use forge_store::Store;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::sleep;

pub use desk::Desk;
pub use dropping::{GO_AHEAD, left_waiting};
pub use start::{charter_for, usual_check};
pub use views::{OneRun, RunListing};

use crate::{Config, Environment};

const GLANCE: Duration = Duration::from_millis(50);

/// All that starting, driving and directing runs takes.
#[derive(Debug, Clone)]
pub struct Runs {
    environment: Environment,
    config: Arc<Config>,
    store: Store,
    shelf: Shelf,
}

impl Runs {
    pub fn new(environment: &Environment, config: Arc<Config>, store: Store) -> Self {
        Self { shelf: environment.shelf(), environment: environment.clone(), config, store }
    }

    fn executor(&self, run: Run, is_the_loop: bool) -> Result<Executor<job::TaskJob, stamping::Stamping>, Refusal> {
        let charter = &run.charter;
        let job = job::TaskJob::new(self, charter)?;
        let observer = stamping::Stamping::new(self, charter, job.workspace_name(), is_the_loop);
        let machine = Machine {
            variables: self.environment.variables.clone(),
            forge: self.environment.own_path().into(),
            checks_folder: self.environment.real_forge_home().join("checks"),
        };
        Ok(Executor::new(self.shelf.journal(&charter.id), run, job, observer, machine))
    }

    /// Is the loop of one run, until that ends or pauses. It returns at once if another process is.
    pub async fn be_the_loop(&self, id: &RunId) -> Result<(), Refusal> {
        let journal = self.shelf.journal(id);
        // It gives up its seat before its last look, so that an order is either seen here or starts a new loop.
        while journal.read()?.needs_a_loop() {
            let Some(_seat) = take_seat(&journal).await? else { break };
            journal.add(&RunEvent::LoopStarted { pid: std::process::id(), version: JOURNAL_VERSION })?;
            let run = journal.read()?;
            let driving = async {
                if run.is_epic() {
                    epic::drive(self, &journal).await
                } else {
                    self.executor(run.clone(), true)?.drive().await
                }
            };
            let driven = tokio::select! {
                driven = driving => driven,
                Err(cause) = self.pause_when_closed(&run) => Err(cause),
            };
            if let Err(cause) = driven {
                journal.add(&match journal.read()?.state {
                    RunState::Stopping => {
                        RunEvent::Ended { is_merged: false, reason: format!("It was stopped. {cause}") }
                    }
                    _ => RunEvent::trouble(&cause),
                })?;
                return Err(cause);
            }
        }
        Ok(())
    }

    /// An agent must not go on spending where nobody can see it.
    async fn pause_when_closed(&self, run: &Run) -> Result<(), Refusal> {
        let listen = |kind| signal(kind).map_err(Refusal::new);
        let (mut hang_up, mut interrupt, mut end) =
            (listen(SignalKind::hangup())?, listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
        tokio::select! { _ = hang_up.recv() => {}, _ = interrupt.recv() => {}, _ = end.recv() => {} }
        let paused = RunEvent::trouble("Its pane was closed");
        if run.is_epic() {
            self.pass_down(run, &paused).await
        } else {
            self.shelf.journal(&run.charter.id).add(&paused)
        }
    }
}

/// Others take the lock for an instant to see whether it is free.
async fn take_seat(journal: &Journal) -> Result<Option<Lock>, Refusal> {
    for _ in 0..10 {
        if let Some(seat) = journal.seat()? {
            return Ok(Some(seat));
        }
        sleep(GLANCE).await;
    }
    Ok(None)
}

/// For `forge run-loop`.
pub async fn run_loop(environment: &Environment, id: &RunId) -> Result<(), Refusal> {
    // A mistake in the settings must not end a run. Only an epic's order of tasks comes from these.
    let config = Config::load(environment).or_else(|_| Config::usual()).map_err(Refusal::new)?;
    Runs::new(environment, config.into(), Store::at(environment.database_file())).be_the_loop(id).await
}

impl Environment {
    /// The journal of the run whose agent has started this process, if one has.
    fn own_journal(&self) -> Option<Journal> {
        let journal = self.shelf().journal(&self.variables.get(RUN_VARIABLE)?.to_str()?.into());
        journal.stamp().map(|_| journal)
    }

    /// Tells a run that its agent has had an answer, so that it needs no further attempt to get that.
    pub fn note_answer_heard(&self, ask: TaskId) -> Result<(), Refusal> {
        self.own_journal().map_or(Ok(()), |journal| journal.add(&RunEvent::Heard { ask }))
    }

    /// For `forge check`: the run's check, as a command in its worktree.
    pub async fn own_check(&self) -> Result<std::process::Command, Refusal> {
        let Some(journal) = self.own_journal() else { refuse!("Only a run's agent has a check to run") };
        let charter = journal.read()?.charter;
        let Some((line, place)) = charter.settings.check.zip(charter.workplace) else {
            refuse!("This run has no check")
        };
        let prefix = Git::at(&self.variables, charter.workspace_folder).prefix().await?;
        let mut shell = std::process::Command::new("/bin/sh");
        shell.args(["-c", &line]).current_dir(Path::new(&place.worktree).join(prefix));
        Ok(shell)
    }
}
