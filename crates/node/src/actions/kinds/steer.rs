//! Gives an order to some workers.

use forge_model::action::{MOST_TASKS, Order, Plan, Refusal, Step};
use forge_model::format::counted;
use forge_model::ids::WorkerId;
use forge_model::worker::{self, Occupant, Worker, WorkerState};
use forge_model::{Timestamp, refuse};
use forge_workers::Addressee;
use forge_workers::CARRY_ON;
use futures::future::join_all;
use serde::{Deserialize, Serialize};

use crate::actions::execution::{Execution, Work};
use crate::actions::planner::Planner;
use crate::actions::typing::{self, Recipient, as_run_order};

#[derive(Debug, Serialize, Deserialize)]
pub struct SteerWork {
    recipients: Vec<Recipient>,
    order: Order,
    left_out: Vec<String>,
}

pub fn plan(planner: &Planner<'_>, mut ids: Vec<WorkerId>, order: Order) -> Result<(Plan, SteerWork), Refusal> {
    if !(1..=MOST_TASKS).contains(&ids.len()) {
        refuse!("Choose from 1 to {MOST_TASKS} workers");
    }
    ids.sort();
    ids.dedup();
    let order = order.checked()?;
    let mut plan = planner.titled(String::new(), Vec::new());
    let mut recipients = Vec::new();
    let mut left_out = Vec::new();
    for id in &ids {
        let Some(worker) = planner.snapshot.worker(id) else {
            refuse!("A worker that was chosen has gone, so nothing was sent");
        };
        match recipient(planner, worker, &order) {
            Ok(recipient) => {
                plan.steps.push(step(&order, &recipient));
                plan.cautions.extend(match order {
                    Order::Kill => stays_claimed(worker),
                    Order::Resume => still_limited(worker, planner.now),
                    _ => None,
                });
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
    plan.title = order.wording(&subject).to_do;
    plan.is_destructive = order == Order::Kill;
    Ok((plan, SteerWork { recipients, order, left_out }))
}

/// For one worker, as a step of another plan.
pub fn step_for(planner: &Planner<'_>, worker: &Worker, order: Order) -> Result<(Step, SteerWork), Refusal> {
    let recipient = recipient(planner, worker, &order)?;
    Ok((step(&order, &recipient), SteerWork { recipients: vec![recipient], order, left_out: Vec::new() }))
}

fn recipient(planner: &Planner<'_>, worker: &Worker, order: &Order) -> Result<Recipient, Refusal> {
    let name = &worker.name;
    let pane = worker.pane_among(&planner.snapshot.fleet.panes);
    let recipient = Recipient {
        id: worker.id.clone(),
        name: name.clone(),
        pane: pane.map(|pane| Addressee::new(name.clone(), pane)),
        status_file: worker::status_file_of(&planner.snapshot.fleet, &worker.id).map(|file| file.path.clone()),
        is_limited: pane.and_then(|pane| pane.screen.as_ref()).is_some_and(|seen| seen.screen.limit.is_some()),
        run: worker.run.clone(),
        was_busy: worker.state.is_busy(),
        bead: worker.bead.clone(),
    };
    match order {
        Order::Message { .. } if let Some(id) = &worker.run => {
            planner.snapshot.choose_run(id.as_str())?.check_can_be_told()?
        }
        _ if worker.run.is_some() && as_run_order(order).is_some() => {}
        _ if worker.run.is_some() => refuse!("{name} is a run, whose agent reads no keyboard"),
        _ if let Some(job) = worker.job_in(&planner.snapshot.fleet) => {
            refuse!("{name} is a background job. Run `{}` in tmux, and FORGE can steer it there", job.attach_command)
        }
        Order::Pause | Order::Resume if worker.state == WorkerState::Dead => refuse!("{name} is dead"),
        Order::Resume if worker.paused_at.is_none() && worker.state != WorkerState::Paused && !recipient.is_limited => {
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

fn step(order: &Order, to: &Recipient) -> Step {
    let place = to.pane.as_ref().map_or_else(|| to.name.clone(), |pane| format!("{} ({})", to.name, pane.target()));
    let file = |status| {
        to.status_file.as_ref().map(|file| format!(", set {} to {status}", file.display())).unwrap_or_default()
    };
    Step::Write(match order {
        Order::Kill if to.run.is_some() => format!("Stop the run {}, release its task and keep its work", to.name),
        Order::Interrupt | Order::Pause if to.run.is_some() => format!("Pause the run {}, and keep its work", to.name),
        Order::Message { text } if to.run.is_some() => {
            format!("Interrupt the run {}, and have it go on with:\n{text}", to.name)
        }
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

impl Work for SteerWork {
    async fn carry_out(self, execution: &mut Execution<'_>) -> Result<(), Refusal> {
        let Self { recipients, order, left_out } = self;
        for reason in left_out {
            execution.result.add(Err(Refusal::new(reason)));
        }
        let _turn = typing::take_turn(execution).await?;
        let outcomes =
            join_all(recipients.iter().map(|to| typing::deliver(execution, &order, to)).collect::<Vec<_>>()).await;
        for (to, outcome) in recipients.iter().zip(outcomes) {
            let outcome = outcome.map(|caution| execution.result.cautions.extend(caution));
            execution.settle(outcome.map(|()| order.wording(&to.name).done), Some(&to.id), None);
        }
        execution.result.affected.workers = true;
        Ok(())
    }
}
