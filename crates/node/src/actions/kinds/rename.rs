//! Gives a worker the name that a person has chosen.

use forge_model::action::{Plan, Refusal, Step};
use forge_model::ids::WorkerId;
use forge_model::refuse;
use forge_model::run::RunSpec;
use forge_model::worker::{NAME_LENGTH, is_a_plain_name};
use serde::{Deserialize, Serialize};

use crate::actions::execution::{Execution, Work};
use crate::actions::planner::Planner;
use crate::actions::starting::check_not_lost;

#[derive(Debug, Serialize, Deserialize)]
pub struct RenameWork {
    worker: WorkerId,
    name: Option<String>,
    done: String,
}

pub fn plan(planner: &Planner<'_>, id: WorkerId, name: Option<String>) -> Result<(Plan, RenameWork), Refusal> {
    let Some(worker) = planner.snapshot.worker(&id) else { refuse!("That worker has gone") };
    let old = &worker.name;
    if worker.run.is_some() {
        refuse!("{old} is a run, which holds its task by that name");
    }
    if let Some(name) = &name {
        if !is_a_plain_name(name) {
            refuse!("A name is up to {NAME_LENGTH} letters, digits, - and _, and starts with a letter or digit");
        }
        if RunSpec::is_a_runs_name(name) {
            refuse!("Names that start with {} are for runs", RunSpec::WORKER_PREFIX);
        }
        if planner.snapshot.workers.iter().any(|other| other.id != id && other.name.eq_ignore_ascii_case(name)) {
            refuse!("Another worker is called {name}");
        }
        check_not_lost(planner, name)?;
    }
    let new = name.as_deref().unwrap_or("its usual name");
    let plan = planner.titled(format!("Rename {old} to {new}"), vec![Step::in_the_database()]);
    Ok((plan, RenameWork { worker: id, done: format!("Renamed {old} to {new}"), name }))
}

impl Work for RenameWork {
    async fn carry_out(self, execution: &mut Execution<'_>) -> Result<(), Refusal> {
        // So that the task which it holds under its old name is on record.
        execution.node.readers.record().await;
        execution.node.store.set_name(&self.worker, self.name.as_deref()).await?;
        execution.node.readers.record().await;
        execution.result.affected.workers = true;
        execution.settle(Ok(self.done), Some(&self.worker), None);
        Ok(())
    }
}
