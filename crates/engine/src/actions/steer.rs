//! Plans and carries out an order to some workers.

use std::path::PathBuf;
use std::time::Duration;

use forge_host::files::{self, Lock};
use forge_model::action::{self, MOST_TASKS, Order, Plan, Refusal, Step, TaskChange};
use forge_model::format::counted;
use forge_model::ids::{RunId, TaskId, TaskKey, WorkerId};
use forge_model::run::RunOrder;
use forge_model::task::BoardTask;
use forge_model::worker::{self, Input, Occupant, Pause, Prompt, StatusFile, Worker, WorkerState};
use forge_model::workspace::Tracker;
use forge_model::{Timestamp, refuse};
use forge_workers::{Addressee, CARRY_ON, Steering};
use futures::future::join_all;
use serde::{Deserialize, Serialize};

use super::Work;
use super::execute::Execution;
use super::plan::Planner;
use crate::Engine;

const PATIENCE: Duration = Duration::from_secs(30);

/// A worker, with each way in which it can be reached.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Recipient {
    id: WorkerId,
    name: String,
    pane: Option<Addressee>,
    status_file: Option<PathBuf>,
    is_limited: bool,
    run: Option<RunId>,
    was_busy: bool,
    bead: Option<TaskId>,
}

impl Recipient {
    fn has_taken_up_work(&self, now: &Worker) -> bool {
        (now.state.is_busy() && !self.was_busy) || (now.bead.is_some() && now.bead != self.bead)
    }
}

impl Planner<'_> {
    pub(super) fn steer(&self, mut ids: Vec<WorkerId>, order: Order) -> Result<(Plan, Work), Refusal> {
        if !(1..=MOST_TASKS).contains(&ids.len()) {
            refuse!("Choose from 1 to {MOST_TASKS} workers");
        }
        ids.sort();
        ids.dedup();
        let order = order.checked()?;
        let (mut plan, mut recipients, mut left_out) = (self.titled(String::new(), Vec::new()), Vec::new(), Vec::new());
        for id in &ids {
            let Some(worker) = self.snapshot.worker(id) else {
                refuse!("A worker that was chosen has gone, so nothing was sent");
            };
            match self.recipient(worker, &order) {
                Ok(recipient) => {
                    plan.steps.push(step(&order, &recipient));
                    plan.cautions.extend(stays_claimed(worker).filter(|_| order == Order::Kill));
                    plan.cautions.extend(still_limited(worker, self.now).filter(|_| order == Order::Resume));
                    recipients.push(recipient);
                }
                Err(refusal) => left_out.push(refusal.to_string()),
            }
        }
        let subject = match &recipients[..] {
            [] => refuse!("{}", left_out.join(". ")),
            [only] => only.name.clone(),
            several => counted(several.len(), "worker"),
        };
        plan.cautions.extend(left_out.iter().map(|reason| format!("Left out: {reason}")));
        (plan.title, plan.is_destructive) = (order.wording(&subject).to_do, order == Order::Kill);
        Ok((plan, Work::Steer { recipients, order, left_out }))
    }

    pub(super) fn dispatch(&self, key: TaskKey, name: String, id: Option<WorkerId>) -> Result<(Plan, Work), Refusal> {
        let is_it = |worker: &&Worker| {
            worker.name == name && id.as_ref().is_none_or(|id| *id == worker.id) && worker.state != WorkerState::Dead
        };
        let worker = match self.snapshot.workers.iter().filter(is_it).collect::<Vec<_>>()[..] {
            [only] => only,
            [] => refuse!("FORGE sees no live worker {name} to send the task to"),
            _ => refuse!("Several workers are called {name}, so FORGE cannot tell which to send the task to"),
        };
        let screen = worker.pane_among(&self.snapshot.fleet.panes).and_then(|pane| pane.screen.as_ref());
        if screen.is_none_or(|seen| seen.screen.input != Some(Input::Empty)) {
            refuse!("{name} has no empty input box to send the task to, so nothing was assigned");
        }
        let (mut plan, assign) = self.change(vec![key.clone()], TaskChange::Assign { worker: name.clone() }, None)?;
        let Some(task) = self.snapshot.task(&key) else { refuse!("There is no task {}", key.id) };
        self.check_a_card_can_start(task)?;
        let order = Order::Message { text: action::brief(task, &self.environment.own_command()) }.checked()?;
        let recipient = self.recipient(worker, &order)?;
        plan.title = format!("Assign {} to {name}, and prompt it", key.id);
        plan.steps.push(step(&order, &recipient));
        let tell = Work::Steer { recipients: vec![recipient], order, left_out: Vec::new() };
        Ok((plan, Work::Dispatch { assign: Box::new(assign), tell: Box::new(tell) }))
    }

    /// A held card can be assigned, but nobody is set to work on it. A held bead cannot even be assigned.
    pub(super) fn check_a_card_can_start(&self, task: BoardTask<'_>) -> Result<(), Refusal> {
        if task.board().workspace.tracker == Tracker::Cards {
            action::check_can_start(task, &self.zone)
        } else {
            Ok(())
        }
    }

    fn recipient(&self, worker: &Worker, order: &Order) -> Result<Recipient, Refusal> {
        let (name, pane) = (&worker.name, worker.pane_among(&self.snapshot.fleet.panes));
        let recipient = Recipient {
            id: worker.id.clone(),
            name: name.clone(),
            pane: pane.map(|pane| Addressee::new(name.clone(), pane)),
            status_file: worker::status_file_of(&self.snapshot.fleet, &worker.id).map(|file| file.path.clone()),
            is_limited: pane.and_then(|pane| pane.screen.as_ref()).is_some_and(|seen| seen.screen.limit.is_some()),
            run: worker.run.clone(),
            was_busy: worker.state.is_busy(),
            bead: worker.bead.clone(),
        };
        match order {
            _ if worker.run.is_some() && as_run_order(order).is_some() => {}
            _ if worker.run.is_some() => refuse!("{name} is a run, whose agent reads no keyboard"),
            Order::Pause | Order::Resume if worker.state == WorkerState::Dead => refuse!("{name} is dead"),
            Order::Resume
                if worker.paused_at.is_none() && worker.state != WorkerState::Paused && !recipient.is_limited =>
            {
                refuse!("{name} is neither paused nor at a usage limit")
            }
            Order::Pause | Order::Resume => {}
            _ if pane.is_none() => refuse!("{name} has no tmux pane, so FORGE cannot reach it"),
            Order::Press { .. } if pane.is_some_and(|pane| pane.occupant == Occupant::Person) => {
                refuse!("{name}'s pane shows a shell or an editor, so FORGE presses no keys there")
            }
            _ => {}
        }
        Ok(recipient)
    }
}

fn as_run_order(order: &Order) -> Option<RunOrder> {
    match order {
        Order::Interrupt | Order::Pause => Some(RunOrder::Pause),
        Order::Resume => Some(RunOrder::RESUME),
        Order::Kill => Some(RunOrder::Stop),
        Order::Answer { .. } | Order::Reply { .. } | Order::Press { .. } => None,
        Order::Message { .. } | Order::Clear { .. } => None,
    }
}

fn step(order: &Order, to: &Recipient) -> Step {
    let place = to.pane.as_ref().map_or_else(|| to.name.clone(), |pane| format!("{} ({})", to.name, pane.target()));
    let file = |status| {
        to.status_file.as_ref().map(|file| format!(", set {} to {status}", file.display())).unwrap_or_default()
    };
    Step::Write(match order {
        Order::Kill if to.run.is_some() => format!("Stop the run {}, release its task and keep its work", to.name),
        Order::Interrupt | Order::Pause if to.run.is_some() => format!("Pause the run {}, and keep its work", to.name),
        Order::Answer { prompt, .. } => format!("{}:\n{}", order.wording(&place).to_do, prompt.text),
        Order::Reply { prompt, text } => format!("Answer {place}:\n{}\n\n{text}", prompt.text),
        Order::Message { text } => format!("Paste this into {place} and press Enter:\n{text}"),
        Order::Clear { text } => format!("Delete this from the input box of {place}:\n{text}"),
        Order::Press { .. } => order.wording(&place).to_do,
        Order::Interrupt => format!("Press Escape in {place}"),
        Order::Pause => format!("Offer {place} no work{}, and interrupt it if it is working", file("paused")),
        Order::Resume if to.is_limited => format!("Tell {place} to try again: {CARRY_ON}"),
        Order::Resume => {
            format!("End the pause of {place}{}, and if that interrupted it, tell it: {CARRY_ON}", file("idle"))
        }
        Order::Kill => format!("Kill the pane of {place}, and its agent"),
    })
}

fn stays_claimed(worker: &Worker) -> Option<String> {
    Some(format!("{} stays claimed", worker.bead.as_ref().filter(|_| worker.run.is_none())?))
}

fn still_limited(worker: &Worker, now: Timestamp) -> Option<String> {
    let end = worker.limit_ends_at.filter(|&end| end > now)?;
    Some(format!("{}'s limit does not end for {}", worker.name, forge_model::format::span(now, end)))
}

impl Execution<'_> {
    pub(super) async fn steer(&mut self, recipients: &[Recipient], order: &Order) -> Result<(), Refusal> {
        let engine = self.engine;
        let _turn = engine.turn_to_type().await?;
        let outcomes = join_all(recipients.iter().map(|to| engine.carry_out(order, to)).collect::<Vec<_>>()).await;
        for (to, outcome) in recipients.iter().zip(outcomes) {
            let outcome = outcome.map(|caution| self.report.cautions.extend(caution));
            self.settle(outcome.map(|()| order.wording(&to.name).done), Some(&to.id), None);
        }
        self.moves_workers = true;
        Ok(())
    }
}

impl Engine {
    /// One lock covers all panes, so that two people's keys never interleave.
    async fn turn_to_type(&self) -> Result<Lock, Refusal> {
        let turn = Lock::on_folder(&self.options.environment.forge_home, PATIENCE).await;
        turn.or_else(|error| refuse!("Nothing was sent: {}", files::describe(&error)))
    }

    /// Gives a caution if the order holds and a part of it failed.
    async fn carry_out(&self, order: &Order, to: &Recipient) -> Result<Option<String>, Refusal> {
        if let Some((run, order)) = to.run.as_ref().zip(as_run_order(order)) {
            return self.runs().direct(run, order).await.map(|()| None);
        }
        let (tmux, config) = (self.options.environment.tmux(), self.snapshot().config.clone());
        let steering = to.pane.as_ref().map(|to| Steering { tmux: &tmux, signs: &config.screen_signs, to });
        let done = match (order, &steering) {
            (Order::Pause, _) => return self.pause(to, steering.as_ref()).await,
            (Order::Resume, _) => self.resume(to, steering.as_ref()).await,
            (_, None) => refuse!("{} has no tmux pane", to.name),
            (Order::Answer { prompt, .. }, Some(_)) if !self.is_still_all_of_it(prompt, &to.id).await => {
                refuse!(
                    "{} is no longer at that prompt, so no answer was sent; someone else may have answered",
                    to.name
                )
            }
            (Order::Answer { prompt, option }, Some(pane)) => pane.answer(prompt, *option).await,
            (Order::Clear { text }, Some(pane)) => pane.clear(text).await,
            (Order::Reply { prompt, text }, Some(pane)) => pane.reply(prompt, text).await,
            (Order::Message { text }, Some(pane)) => pane.message(text).await,
            (Order::Press { key, prompt }, Some(pane)) => pane.key(*key, prompt.as_ref()).await,
            (Order::Interrupt, Some(pane)) => pane.interrupt().await,
            (Order::Kill, Some(_)) if self.snapshot().worker(&to.id).is_some_and(|now| to.has_taken_up_work(now)) => {
                refuse!("{} has taken up work since this was planned, so it was not stopped", to.name)
            }
            (Order::Kill, Some(pane)) => {
                self.expect_the_end_of(&to.id).await?;
                pane.kill().await
            }
        };
        done.map(|()| None)
    }

    /// Two long commands can look the same on the screen, which is all that is checked while keys are sent.
    async fn is_still_all_of_it(&self, seen: &Prompt, worker: &WorkerId) -> bool {
        if seen.on_screen.is_none() {
            return true;
        }
        if self.sources.are_running {
            self.sources.fleet.read_again().await;
        }
        let snapshot = self.snapshot();
        let now = snapshot.worker(worker).and_then(|worker| worker.prompt.as_ref());
        now.is_some_and(|now| now.text == seen.text)
    }

    /// So that its end is not taken for a loss. Its status file outlasts the pane, as a dead worker with another id.
    pub(super) async fn expect_the_end_of(&self, id: &WorkerId) -> Result<(), Refusal> {
        let of_its_file = worker::status_file_of(&self.snapshot().fleet, id).map(StatusFile::worker);
        for id in of_its_file.iter().chain([id]) {
            self.store.dismiss_lost(id, Timestamp::now()).await.map_err(Refusal::new)?;
        }
        Ok(())
    }

    async fn pause(&self, to: &Recipient, pane: Option<&Steering<'_>>) -> Result<Option<String>, Refusal> {
        let earlier = self.pause_of(&to.id).await?;
        let pause = earlier.unwrap_or(Pause { at: Timestamp::now(), interrupted_it: false });
        self.keep_pause(to, Some(pause)).await?;
        let Some(pane) = pane else { return Ok(None) };
        match pane.interrupt_if_working().await {
            Ok(true) => self.keep_pause(to, Some(Pause { interrupted_it: true, ..pause })).await.map(|()| None),
            Ok(false) => Ok(None),
            Err(cause) => Ok(Some(format!("{} is offered no work, but was not interrupted. {cause}", to.name))),
        }
    }

    /// It stays paused if it cannot be told, so that the order can be given again.
    async fn resume(&self, to: &Recipient, pane: Option<&Steering<'_>>) -> Result<(), Refusal> {
        let was_interrupted = self.pause_of(&to.id).await?.is_some_and(|pause| pause.interrupted_it);
        if let Some(pane) = pane.filter(|_| was_interrupted || to.is_limited) {
            pane.carry_on().await?;
        }
        self.keep_pause(to, None).await
    }

    async fn pause_of(&self, worker: &WorkerId) -> Result<Option<Pause>, Refusal> {
        Ok(self.store.notes().await.map_err(Refusal::new)?.get(worker).and_then(|note| note.pause))
    }

    async fn keep_pause(&self, to: &Recipient, pause: Option<Pause>) -> Result<(), Refusal> {
        if let Some(file) = to.status_file.clone() {
            let written =
                forge_host::blocking(move || forge_workers::set_paused(&file, pause.map(|pause| pause.at))).await;
            written
                .or_else(|error| refuse!("{}'s status file cannot be changed: {}", to.name, files::describe(&error)))?;
        }
        // A status file is its own record, which its worker or another program may change back.
        let pause = pause.filter(|pause| to.status_file.is_none() || pause.interrupted_it);
        self.store.set_pause(&to.id, pause).await.map_err(Refusal::new)
    }
}
