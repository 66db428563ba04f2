//! Puts together the executor of a task's run.

use forge_model::action::Refusal;
use forge_model::run::Run;
use forge_runs::{Executor, Machine};

use super::context::Runs;
use super::job::TaskJob;
use super::stamping::RunObserver;

pub fn executor(runs: &Runs, run: Run, is_the_loop: bool) -> Result<Executor<TaskJob, RunObserver>, Refusal> {
    let charter = &run.charter;
    let job = TaskJob::new(runs, charter)?;
    let observer = RunObserver::new(runs, charter, job.workspace_name(), is_the_loop);
    let machine = Machine {
        variables: runs.environment.variables.clone(),
        forge: runs.environment.own_path().into(),
        checks_folder: runs.environment.real_forge_home().join("checks"),
    };
    Ok(Executor::new(runs.shelf.journal(&charter.id), run, job, observer, machine))
}
