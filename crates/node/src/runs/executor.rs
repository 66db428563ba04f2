//! Puts together the executor of a task's run.

use forge_model::run::Run;
use forge_runs::{Executor, Machine};

use super::context::Runs;
use super::job::TaskJob;
use super::observer::RunObserver;
use crate::accounts;

pub fn executor(runs: &Runs, run: Run, is_the_loop: bool) -> Executor<TaskJob, RunObserver> {
    let spec = &run.spec;
    let job = TaskJob::new(runs, spec);
    let observer = RunObserver::new(runs, &run, job.workspace_name(), is_the_loop);
    let machine = Machine {
        variables: accounts::variables_for(run.account(), &runs.environment.variables),
        forge: runs.environment.own_path().into(),
        checks_folder: runs.environment.real_forge_home().join("checks"),
        pollers_folder: runs.environment.real_forge_home().join("pollers"),
        pull_requests: runs.config.pull_requests.clone(),
    };
    Executor::new(runs.journals.journal(&spec.id), run, job, observer, machine)
}
