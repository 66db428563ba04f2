//! Lets the runs that a spent budget has paused go on past it.

use forge_model::action::{Plan, Refusal, Step};
use forge_model::format::counted;
use forge_model::ids::RunId;
use forge_model::run::{Run, RunOrder, RunState};
use serde::{Deserialize, Serialize};

use super::direct_run::{self, DirectRunWork};
use crate::actions::execution::{Execution, Work};
use crate::actions::planner::Planner;

#[derive(Debug, Serialize, Deserialize)]
pub struct ResumeRunsWork {
    parts: Vec<DirectRunWork>,
}

pub async fn plan(planner: &Planner<'_>, ids: Vec<RunId>) -> Result<(Plan, ResumeRunsWork), Refusal> {
    let mut runs: Vec<&Run> =
        ids.iter().map(|id| planner.snapshot.choose_run(id.as_str())).collect::<Result<_, _>>()?;
    // An epic resumes its own.
    runs.retain(|run| run.state == RunState::Paused && run.spec.parent.as_ref().is_none_or(|epic| !ids.contains(epic)));
    if runs.is_empty() {
        return Err(Refusal::conflict("Those runs are no longer paused"));
    }
    let mut steps = Vec::new();
    let mut parts = Vec::new();
    for &run in &runs {
        steps.push(Step::Write(format!("Let the run of {} go on past the budget", run.spec.subject())));
        parts.push(direct_run::plan(planner, run.spec.id.clone(), RunOrder::RESUME).await?.1);
    }
    let plan = planner.titled(format!("Resume {}", counted(parts.len(), "run")), steps);
    Ok((plan.about(runs.into_iter().filter_map(|run| planner.snapshot.task_of(run))), ResumeRunsWork { parts }))
}

impl Work for ResumeRunsWork {
    async fn carry_out(self, execution: &mut Execution<'_>) -> Result<(), Refusal> {
        for part in self.parts {
            execution.run(part).await;
        }
        Ok(())
    }
}
