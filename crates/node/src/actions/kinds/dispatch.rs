//! Assigns a task to a worker, and then sends it the task as a message.

use forge_model::action::{self, Order, Plan, Refusal, TaskChange};
use forge_model::ids::{TaskKey, WorkerId};
use forge_model::refuse;
use forge_model::task::BoardTask;
use forge_model::worker::{Input, Worker, WorkerState};
use forge_model::workspace::Tracker;
use serde::{Deserialize, Serialize};

use super::change_tasks::{self, ChangeTasksWork};
use super::steer::{self, SteerWork};
use crate::actions::execution::{Execution, Work};
use crate::actions::planner::Planner;
use crate::actions::starting::{brief, cautions_about, note_who_has_which_task};

#[derive(Debug, Serialize, Deserialize)]
pub struct DispatchWork {
    assign: ChangeTasksWork,
    tell: SteerWork,
}

pub fn worker_named<'a>(planner: &Planner<'a>, name: &str, id: Option<&WorkerId>) -> Result<&'a Worker, Refusal> {
    let is_it = |worker: &&Worker| {
        worker.name == name && id.is_none_or(|id| *id == worker.id) && worker.state != WorkerState::Dead
    };
    match planner.snapshot.workers.iter().filter(is_it).collect::<Vec<_>>()[..] {
        [only] => Ok(only),
        [] => refuse!("FORGE sees no live worker {name} to send the task to"),
        _ => {
            let cause = Refusal::new(format_args!("Several workers are called {name}"));
            Err(cause.so("FORGE cannot tell which to send the task to"))
        }
    }
}

pub fn plan(planner: &Planner<'_>, worker: &Worker, key: TaskKey) -> Result<(Plan, DispatchWork), Refusal> {
    let name = &worker.name;
    let screen = worker.pane_among(&planner.snapshot.fleet.panes).and_then(|pane| pane.screen.as_ref());
    if screen.is_none_or(|seen| seen.screen.input != Some(Input::Empty)) {
        let cause = Refusal::new(format_args!("{name} has no empty input box to send the task to"));
        return Err(cause.so("nothing was assigned"));
    }
    let (mut plan, assign) =
        change_tasks::plan(planner, vec![key.clone()], TaskChange::Assign { worker: name.clone() }, None)?;
    let Some(task) = planner.snapshot.task(&key) else { refuse!("There is no task {}", key.id) };
    check_a_card_can_start(planner, task)?;
    let order = Order::Message { text: brief(planner, task, worker.folder.as_deref().map(AsRef::as_ref)) }.checked()?;
    let (step, tell) = steer::step_for(planner, worker, order)?;
    plan.title = format!("Assign {} to {name}, and prompt it", key.id);
    plan.steps.push(step);
    plan.cautions.extend(cautions_about(planner, task, Some(worker)));
    Ok((plan, DispatchWork { assign, tell }))
}

/// A held card can be assigned, but nobody is set to work on it. A held bead cannot even be assigned.
pub fn check_a_card_can_start(planner: &Planner<'_>, task: BoardTask<'_>) -> Result<(), Refusal> {
    if task.board().workspace.tracker == Tracker::Cards { action::check_can_start(task, &planner.zone) } else { Ok(()) }
}

impl Work for DispatchWork {
    async fn carry_out(self, execution: &mut Execution<'_>) -> Result<(), Refusal> {
        execution.run(self.assign).await;
        if !execution.result.settled.is_empty() {
            execution.run(self.tell).await;
            note_who_has_which_task(execution).await;
        }
        Ok(())
    }
}
