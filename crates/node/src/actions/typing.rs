//! Delivers an order to one worker: through its pane, its status file or its run.

use std::path::PathBuf;
use std::time::Duration;

use forge_host::files::{self, Lock};
use forge_model::action::{Order, Refusal};
use forge_model::ids::{RunId, TaskId, WorkerId};
use forge_model::run::RunOrder;
use forge_model::worker::{self, Pause, Prompt, StatusFile, Worker};
use forge_model::{Timestamp, refuse};
use forge_workers::{Addressee, Steering};
use serde::{Deserialize, Serialize};

use super::execution::Execution;
use crate::machine;

const TURN_TIMEOUT: Duration = Duration::from_secs(30);

/// A worker, with each way in which it can be reached.
#[derive(Debug, Serialize, Deserialize)]
pub struct Recipient {
    pub id: WorkerId,
    pub name: String,
    pub pane: Option<Addressee>,
    pub status_file: Option<PathBuf>,
    pub is_limited: bool,
    pub run: Option<RunId>,
    pub was_busy: bool,
    pub bead: Option<TaskId>,
}

impl Recipient {
    fn has_taken_up_work(&self, now: &Worker) -> bool {
        (now.state.is_busy() && !self.was_busy) || (now.bead.is_some() && now.bead != self.bead)
    }
}

pub fn as_run_order(order: &Order) -> Option<RunOrder> {
    match order {
        Order::Interrupt | Order::Pause => Some(RunOrder::Pause),
        Order::Resume => Some(RunOrder::RESUME),
        Order::Kill => Some(RunOrder::Stop),
        Order::Message { text } => Some(RunOrder::NeedsWork { note: text.clone() }),
        Order::Answer { .. } | Order::Reply { .. } | Order::Press { .. } | Order::Clear { .. } => None,
    }
}

/// One lock covers all panes, so that two people's keys never interleave.
pub async fn take_turn(execution: &Execution<'_>) -> Result<Lock, Refusal> {
    let turn = Lock::on_folder(&execution.environment.forge_home, TURN_TIMEOUT).await;
    turn.or_else(|error| refuse!("Nothing was sent: {}", files::describe(&error)))
}

/// Gives a caution if the order holds and a part of it failed.
pub async fn deliver(execution: &Execution<'_>, order: &Order, to: &Recipient) -> Result<Option<String>, Refusal> {
    if let Some((run, order)) = to.run.as_ref().zip(as_run_order(order)) {
        return execution.runs().direct(run, order).await.map(|()| None);
    }
    let tmux = machine::tmux(&execution.environment);
    let config = execution.node.snapshot().config.clone();
    let steering = to.pane.as_ref().map(|to| Steering { tmux: &tmux, signs: &config.screen_signs, to });
    let done = match (order, &steering) {
        (Order::Pause, _) => return pause(execution, to, steering.as_ref()).await,
        (Order::Resume, _) => resume(execution, to, steering.as_ref()).await,
        (_, None) => refuse!("{} has no tmux pane", to.name),
        (Order::Answer { prompt, .. }, Some(_)) if !is_still_all_of_it(execution, prompt, &to.id).await => {
            refuse!("{} is no longer at that prompt, so no answer was sent; someone else may have answered", to.name)
        }
        (Order::Answer { prompt, option }, Some(pane)) => pane.answer(prompt, *option).await,
        (Order::Clear { text }, Some(pane)) => pane.clear(text).await,
        (Order::Reply { prompt, text }, Some(pane)) => pane.reply(prompt, text).await,
        (Order::Message { text }, Some(pane)) => pane.message(text).await,
        (Order::Press { key, prompt }, Some(pane)) => pane.key(*key, prompt.as_ref()).await,
        (Order::Interrupt, Some(pane)) => pane.interrupt().await,
        (Order::Kill, Some(_))
            if execution.node.snapshot().worker(&to.id).is_some_and(|now| to.has_taken_up_work(now)) =>
        {
            refuse!("{} has taken up work since this was planned, so it was not stopped", to.name)
        }
        (Order::Kill, Some(pane)) => {
            expect_the_end_of(execution, &to.id).await?;
            pane.kill().await
        }
    };
    done.map(|()| None)
}

/// Two long commands can look the same on the screen, which is all that is checked while keys are sent.
async fn is_still_all_of_it(execution: &Execution<'_>, seen: &Prompt, worker: &WorkerId) -> bool {
    if seen.on_screen.is_none() {
        return true;
    }
    execution.node.readers.fleet.read_again().await;
    let snapshot = execution.node.snapshot();
    let now = snapshot.worker(worker).and_then(|worker| worker.prompt.as_ref());
    now.is_some_and(|now| now.text == seen.text)
}

/// So that its end is not taken for a loss. Its status file outlasts the pane, as a dead worker with another id.
pub async fn expect_the_end_of(execution: &Execution<'_>, id: &WorkerId) -> Result<(), Refusal> {
    let of_its_file = worker::status_file_of(&execution.node.snapshot().fleet, id).map(StatusFile::worker);
    for id in of_its_file.iter().chain([id]) {
        execution.node.store.dismiss_lost(id, Timestamp::now()).await?;
    }
    Ok(())
}

async fn pause(
    execution: &Execution<'_>,
    to: &Recipient,
    pane: Option<&Steering<'_>>,
) -> Result<Option<String>, Refusal> {
    let earlier = pause_of(execution, &to.id).await?;
    let pause = earlier.unwrap_or(Pause { at: Timestamp::now(), interrupted_it: false });
    keep_pause(execution, to, Some(pause)).await?;
    let Some(pane) = pane else { return Ok(None) };
    match pane.interrupt_if_working().await {
        Ok(true) => keep_pause(execution, to, Some(Pause { interrupted_it: true, ..pause })).await.map(|()| None),
        Ok(false) => Ok(None),
        Err(cause) => Ok(Some(format!("{} is offered no work, but was not interrupted. {cause}", to.name))),
    }
}

/// It stays paused if it cannot be told, so that the order can be given again.
async fn resume(execution: &Execution<'_>, to: &Recipient, pane: Option<&Steering<'_>>) -> Result<(), Refusal> {
    let was_interrupted = pause_of(execution, &to.id).await?.is_some_and(|pause| pause.interrupted_it);
    if (was_interrupted || to.is_limited)
        && let Some(pane) = pane
    {
        pane.carry_on().await?;
    }
    keep_pause(execution, to, None).await
}

async fn pause_of(execution: &Execution<'_>, worker: &WorkerId) -> Result<Option<Pause>, Refusal> {
    Ok(execution.node.store.notes().await?.get(worker).and_then(|note| note.pause))
}

async fn keep_pause(execution: &Execution<'_>, to: &Recipient, pause: Option<Pause>) -> Result<(), Refusal> {
    if let Some(file) = to.status_file.clone() {
        let written = forge_host::blocking(move || forge_workers::set_paused(&file, pause.map(|pause| pause.at))).await;
        written.or_else(|error| refuse!("{}'s status file cannot be changed: {}", to.name, files::describe(&error)))?;
    }
    // A status file is its own record, which its worker or another program may change back.
    let pause = pause.filter(|pause| to.status_file.is_none() || pause.interrupted_it);
    execution.node.store.set_pause(&to.id, pause).await.map_err(Refusal::new)
}
