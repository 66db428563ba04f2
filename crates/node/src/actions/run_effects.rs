//! A change to a task that has a run. It goes to the run, or says what it leaves behind.

use forge_model::action::{Refusal, TaskChange, Via};
use forge_model::ids::TaskKey;
use forge_model::refuse;
use forge_model::run::{Run, RunOrder, run_covering};
use forge_model::task::{BoardTask, Status};

use super::planner::Planner;
use super::run_agent::asking_run;

/// For a task that is sent back by its status, where no note can be given.
const SENT_BACK: &str = "A person has sent this back for more work. The task's comments may say why";

/// What a change to a task means for that task's run.
pub enum Effect<'a> {
    None,
    /// The change is made, with this caution.
    Leaves(String),
    /// This order is what the person means.
    Order(&'a Run, RunOrder),
}

pub fn effect_on_run<'a>(
    planner: &Planner<'a>,
    task: BoardTask<'_>,
    change: &TaskChange,
) -> Result<Effect<'a>, Refusal> {
    let id = task.id();
    let Some(run) = run_covering(task, &planner.snapshot.runs.all).filter(|_| change.changes_standing()) else {
        return Ok(Effect::None);
    };
    let whose = &run.spec.task;
    if asking_run(planner).is_some_and(|own| own.spec.id == run.spec.id) {
        return Ok(Effect::None);
    }
    let Some(place) = &run.spec.workplace else {
        let stops = format!("This stops the run of {id} and those of its tasks, and merges no more of their work");
        return Ok(if matches!(change, TaskChange::Close { .. }) { Effect::Leaves(stops) } else { Effect::None });
    };
    if whose != id {
        return Ok(Effect::Leaves(format!("{id} is part of the run of {whose}, whose work is not merged yet")));
    }
    Ok(match change {
        // Merging asks first, which a command that changes a task does not.
        TaskChange::Close { drop: false, .. } if run.has_passed() && planner.via == Via::CommandLine => refuse!(
            "{id} has a run that has not landed; `forge runs approve {id}` lands and closes it, or stop that run first"
        ),
        TaskChange::Close { drop: false, .. } if run.has_passed() => {
            Effect::Order(run, RunOrder::Approve { commit: None })
        }
        TaskChange::Move { to: Status::InProgress } if run.has_passed() => {
            Effect::Order(run, RunOrder::NeedsWork { note: SENT_BACK.into() })
        }
        TaskChange::Release => Effect::Order(run, RunOrder::Stop),
        TaskChange::Close { .. } | TaskChange::Assign { .. } => Effect::Leaves(format!(
            "This ends the run of {id}. Its work is not merged, and stays in {}",
            place.worktree
        )),
        _ => refuse!("{id} has a run, which sets its status; pause or stop that instead"),
    })
}

/// The order that a change to a single task stands for, if it stands for one.
pub fn as_run_order<'a>(planner: &Planner<'a>, keys: &[TaskKey], change: &TaskChange) -> Option<(&'a Run, RunOrder)> {
    let [key] = keys else { return None };
    match effect_on_run(planner, planner.snapshot.task(key)?, change) {
        Ok(Effect::Order(run, order)) => Some((run, order)),
        _ => None,
    }
}
