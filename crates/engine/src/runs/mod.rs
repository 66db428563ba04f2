//! Gives the executor its tasks: all that knows both a run and a bead is here.

mod desk;
mod epic;
mod job;
mod stamping;
mod start;
mod views;

use std::sync::Arc;
use std::time::Duration;

use forge_host::files::Lock;
use forge_model::action::Refusal;
use forge_model::ids::RunId;
use forge_model::refuse;
use forge_model::run::{Run, RunEvent, RunOrder, RunState};
use forge_runs::{Executor, Journal, Shelf};
use forge_store::Store;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{Instant, sleep};

pub use desk::Desk;
pub use start::{charter_for, usual_check};
pub use views::{OneRun, RunListing};

use crate::{Config, Environment};

/// How long an order waits for the loop to have obeyed it.
const PATIENCE: Duration = Duration::from_secs(30);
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
        let (charter, variables) = (&run.charter, self.environment.variables.clone());
        let job = job::TaskJob::new(&self.environment, charter)?;
        let observer = stamping::Stamping::new(self, charter, job.workspace_name(), is_the_loop);
        Ok(Executor::new(self.shelf.journal(&charter.id), run, job, observer, variables))
    }

    /// Carries out a person's order, and gives any cautions.
    pub async fn direct(&self, id: &RunId, order: RunOrder) -> Result<Vec<String>, Refusal> {
        let journal = self.shelf.journal(id);
        let (run, by) = (journal.read()?, self.environment.actor());
        let task = run.charter.task.clone();
        let event = match order {
            _ if run.has_ended() => refuse!("The run of {task} has ended: {}", run.status()),
            RunOrder::Approve { commit } => {
                let left = self.executor(run, false)?.approve(commit.as_deref()).await?;
                return Ok(left.iter().map(ToString::to_string).collect());
            }
            RunOrder::NeedsWork { note } => {
                self.check_its_epic(&run)?;
                self.executor(run, false)?.send_back(note).await?;
                return self.ensure_loop(&journal).await.map(|()| Vec::new());
            }
            RunOrder::Pause if run.state == RunState::Paused => refuse!("The run of {task} is paused already"),
            RunOrder::Pause => RunEvent::Paused { reason: format!("Paused by {by}"), is_trouble: false },
            RunOrder::Stop => RunEvent::StopAsked { reason: format!("Stopped by {by}") },
            RunOrder::Resume { .. } if run.needs_a_loop() && !journal.has_a_loop() => {
                return self.ensure_loop(&journal).await.map(|()| Vec::new());
            }
            RunOrder::Resume { .. } if run.state != RunState::Paused => refuse!("The run of {task} is not paused"),
            RunOrder::Resume { budget_usd } => {
                let (all, _) = self.shelf.clone().read();
                let raised = Run { budget_usd: budget_usd.or(run.budget_usd), ..run.clone() };
                if let Some(reason) = raised.overspent(&all) {
                    refuse!("{reason}; resume it with a larger one");
                }
                self.check_its_epic(&run)?;
                RunEvent::Resumed { budget_usd }
            }
        };
        self.pass_down(&run, &event).await.map(|()| Vec::new())
    }

    /// A paused epic has no loop to hold its tasks to its budget.
    fn check_its_epic(&self, run: &Run) -> Result<(), Refusal> {
        match run.charter.parent.as_ref().map(|id| self.shelf.journal(id).read()) {
            Some(Ok(epic)) if epic.state == RunState::Paused => {
                refuse!("The run of its epic {} is paused; resume that first", epic.charter.task)
            }
            _ => Ok(()),
        }
    }

    /// Gives a pause, a resume or a stop to a run and to those that it has started, and sees them obey.
    async fn pass_down(&self, run: &Run, event: &RunEvent) -> Result<(), Refusal> {
        let journals = {
            // So that an epic's loop is not in the middle of starting another.
            let _turn = self.shelf.turn().await?;
            let (all, _) = self.shelf.clone().read();
            let mut journals = Vec::new();
            for child in run.children(&all).filter(|child| !child.has_ended()) {
                let journal = self.shelf.journal(&child.charter.id);
                match event {
                    // Its work can be approved all the same.
                    RunEvent::Paused { .. } if child.state == RunState::Review => continue,
                    RunEvent::Paused { .. } => journal
                        .add(&RunEvent::Paused { reason: "Its epic's run is paused".into(), is_trouble: false })?,
                    RunEvent::Resumed { .. } => journal.add(&RunEvent::Resumed { budget_usd: None })?,
                    event => journal.add(event)?,
                }
                journals.push(journal);
            }
            journals.push(self.shelf.journal(&run.charter.id));
            self.shelf.journal(&run.charter.id).add(event)?;
            journals
        };
        for journal in &journals {
            self.ensure_loop(journal).await?;
        }
        let is_still_to_obey =
            |run: Run| run.needs_a_loop() && matches!(run.state, RunState::Paused | RunState::Stopping);
        let deadline = Instant::now() + PATIENCE;
        while journals.iter().any(|journal| journal.read().is_ok_and(is_still_to_obey)) {
            if Instant::now() > deadline {
                refuse!("The run of {} has been told, but has yet to obey", run.charter.task);
            }
            sleep(GLANCE).await;
        }
        Ok(())
    }

    /// Is the loop of one run, until that ends or pauses. It returns at once if another process is.
    pub async fn be_the_loop(&self, id: &RunId) -> Result<(), Refusal> {
        let journal = self.shelf.journal(id);
        // It gives up its seat before its last look, so that an order is either seen here or starts a new loop.
        while journal.read()?.needs_a_loop() {
            let Some(_seat) = take_seat(&journal).await? else { break };
            journal.add(&RunEvent::LoopStarted { pid: std::process::id() })?;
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
                    _ => RunEvent::Paused { reason: cause.to_string(), is_trouble: true },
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
        let paused = RunEvent::Paused { reason: "Its pane was closed".into(), is_trouble: true };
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
    // A mistake in the settings must not end a run. They only price its calls.
    let config = Config::load(environment).or_else(|_| Config::usual()).map_err(Refusal::new)?;
    Runs::new(environment, config.into(), Store::at(environment.database_file())).be_the_loop(id).await
}
