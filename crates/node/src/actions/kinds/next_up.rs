//! Promises a task to a worker that is busy with another, or takes that promise back. `crate::next_up` delivers it.

use forge_model::action::{Plan, Refusal, Step, Via};
use forge_model::ids::{TaskKey, WorkerId};
use forge_model::refuse;
use forge_model::task::{BoardTask, TaskState};
use forge_model::worker::{NextUp, Worker};
use serde::{Deserialize, Serialize};

use crate::actions::execution::{Execution, Work};
use crate::actions::planner::Planner;
use crate::actions::starting::promised_elsewhere;

#[derive(Debug, Serialize, Deserialize)]
pub struct NextUpWork {
    worker: WorkerId,
    task: TaskKey,
    is_promised: bool,
    done: String,
    cautions: Vec<String>,
}

/// `present` is the task that it is on.
pub fn plan(
    planner: &Planner<'_>,
    worker: &Worker,
    present: BoardTask<'_>,
    task: BoardTask<'_>,
) -> Result<(Plan, NextUpWork), Refusal> {
    let name = &worker.name;
    let id = task.id();
    forge_model::action::check_writable(task.board())?;
    if worker.pane_among(&planner.snapshot.fleet.panes).and_then(|pane| pane.agent()).is_none() {
        refuse!("{name} is no agent in a pane, so it cannot be sent a task");
    }
    if !matches!(task.state(), TaskState::Ready | TaskState::Blocked) {
        refuse!("{id} is {}, and only a ready or a blocked task can be next", task.state());
    }
    let step = format!("Once {} is closed and {name} is idle, assign it {id} and send that as a message", present.id());
    let mut plan = planner.titled(format!("Give {name} {id} next"), vec![Step::Write(step)]).about([task]);
    let may_have_no_server = planner.via == Via::CommandLine && !planner.environment.address_file().exists();
    let caution = may_have_no_server.then(|| "Only FORGE's server delivers it, and none is running".to_owned());
    let cautions: Vec<String> = promised_elsewhere(planner, task, Some(worker)).into_iter().chain(caution).collect();
    plan.cautions.extend(cautions.clone());
    let done = format!("{id} is next up for {name}, after {}", present.id());
    Ok((plan, NextUpWork { worker: worker.id.clone(), task: task.key(), is_promised: true, done, cautions }))
}

pub fn plan_to_cancel(planner: &Planner<'_>, id: WorkerId, task: TaskKey) -> Result<(Plan, NextUpWork), Refusal> {
    let Some(worker) = planner.snapshot.worker(&id).filter(|worker| worker.next_up.contains(&task)) else {
        refuse!("{} is not next up for that worker", task.id);
    };
    let plan = planner.titled(format!("Do not give {} {} next", worker.name, task.id), vec![Step::in_the_database()]);
    let done = format!("{} is no longer next up for {}", task.id, worker.name);
    Ok((plan, NextUpWork { worker: id, task, is_promised: false, done, cautions: Vec::new() }))
}

impl Work for NextUpWork {
    async fn carry_out(self, execution: &mut Execution<'_>) -> Result<(), Refusal> {
        let Self { worker, task, is_promised, done, cautions } = self;
        let store = &execution.node.store;
        if is_promised {
            store.add_next_up(&worker, &NextUp { task: task.clone(), by: execution.environment.actor() }).await?;
        } else if !store.remove_next_up(&worker, &task).await? {
            refuse!("{} has been delivered or cancelled already", task.id);
        }
        execution.result.cautions.extend(cautions);
        execution.result.affected.workers = true;
        execution.settle(Ok(done), Some(&worker), Some(task));
        Ok(())
    }
}
