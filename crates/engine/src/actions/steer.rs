//! Plans and carries out an order to some workers.

use std::time::Duration;

use forge_host::files::{self, Lock};
use forge_model::action::{MOST_TASKS, Order, Plan, Refusal, Report, Step};
use forge_model::format::counted;
use forge_model::ids::WorkerId;
use forge_model::refuse;
use forge_model::worker::Worker;
use forge_workers::{Addressee, Steering};
use futures::future::join_all;

use super::Work;
use super::plan::Planner;
use crate::Engine;

const PATIENCE: Duration = Duration::from_secs(30);

impl Planner<'_> {
    pub(super) fn steer(&self, mut ids: Vec<WorkerId>, order: Order) -> Result<(Plan, Work), Refusal> {
        if !(1..=MOST_TASKS).contains(&ids.len()) {
            refuse!("Choose from 1 to {MOST_TASKS} workers");
        }
        ids.sort();
        ids.dedup();
        let order = order.checked()?;
        let (mut plan, mut addressees) = (self.titled(String::new(), Vec::new()), Vec::new());
        for id in &ids {
            let Some(worker) = self.snapshot.workers.iter().find(|worker| worker.id == *id) else {
                refuse!("A worker that was chosen has gone, so nothing was sent");
            };
            let Some(pane) = self.snapshot.panes.iter().find(|pane| pane.id.to_string() == id.as_str()) else {
                refuse!("{} has no tmux pane, so FORGE cannot reach it", worker.name);
            };
            let addressee = Addressee::new(worker.name.clone(), pane);
            plan.steps.push(step(&order, &addressee));
            plan.cautions.extend(stays_claimed(worker).filter(|_| order == Order::Kill));
            addressees.push(addressee);
        }
        let subject =
            if let [only] = &addressees[..] { only.name.clone() } else { counted(addressees.len(), "worker") };
        plan.title = order.wording(&subject).to_do;
        Ok((plan, Work::Steer { addressees, order }))
    }
}

fn step(order: &Order, to: &Addressee) -> Step {
    let place = format!("{} ({})", to.name, to.target());
    Step::Write(match order {
        Order::Answer { prompt, .. } => format!("{}:\n{}", order.wording(&place).to_do, prompt.text),
        Order::Message { text } => format!("Paste this into {place} and press Enter:\n{text}"),
        Order::Interrupt => format!("Press Escape in {place}"),
        Order::Kill => format!("Kill the pane of {place}, and all that runs in it"),
    })
}

fn stays_claimed(worker: &Worker) -> Option<String> {
    Some(format!("{} stays claimed", worker.bead.as_ref()?))
}

impl Engine {
    /// One lock covers all panes, so that two people's keys never interleave.
    pub(super) async fn steer(
        &self,
        addressees: &[Addressee],
        order: &Order,
        report: &mut Report,
    ) -> Result<(), Refusal> {
        let environment = &self.options.environment;
        let turn = Lock::on_folder(&environment.forge_home, PATIENCE).await;
        let _turn = turn.or_else(|error| refuse!("Nothing was sent: {}", files::describe(&error)))?;
        let (tmux, config) = (environment.tmux(), self.snapshot().config.clone());
        let carry_out = async |to| Steering { tmux: &tmux, signs: &config.screen_signs, to }.carry_out(order).await;
        for (to, outcome) in addressees.iter().zip(join_all(addressees.iter().map(carry_out).collect::<Vec<_>>()).await)
        {
            match outcome {
                Ok(()) => report.done.push(order.wording(&to.name).done),
                Err(refusal) => report.refused.push(refusal),
            }
        }
        Ok(())
    }
}
