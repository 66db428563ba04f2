//! What a run's own agent may do, when it is the one who asks.

use forge_model::action::{Action, Refusal, TaskChange, Via};
use forge_model::ids::TaskKey;
use forge_model::refuse;
use forge_model::run::{RUN_VARIABLE, Run, run_covering};
use forge_model::task::{BoardTask, NewAsk};
use forge_runs::scanner_for;

use super::planner::Planner;

/// The run whose agent is asking, if one is.
pub fn asking_run<'a>(planner: &Planner<'a>) -> Option<&'a Run> {
    let id = planner.environment.variables.get(RUN_VARIABLE).filter(|_| planner.via == Via::CommandLine)?;
    planner.snapshot.runs.all.iter().find(|run| id == run.spec.id.as_str())
}

/// A run's agent may ask, comment, add tasks and change its own. All else is for a person to decide.
pub fn check(planner: &Planner<'_>, action: &Action) -> Result<(), Refusal> {
    let Some(run) = asking_run(planner) else { return Ok(()) };
    if run.spec.clone.is_some() {
        check_from_a_host(planner, run, action)?;
    }
    let is_its_own = |key: &TaskKey| {
        let Some(task) = planner.snapshot.task(key) else { return true };
        task.record().created_by.as_ref() == Some(&run.spec.worker) || covers(planner, run, task)
    };
    match action {
        Action::Ask { .. } | Action::CreateTask { .. } => Ok(()),
        Action::ChangeTasks { change: TaskChange::Comment { .. }, .. } => Ok(()),
        Action::ChangeTasks { change: TaskChange::Close { drop: true, .. }, .. } => {
            refuse!("Only a person drops a task; raise a decision with `ask`")
        }
        Action::ChangeTasks { tasks, .. } => match tasks.iter().find(|key| !is_its_own(key)) {
            Some(other) => refuse!("{} is not this run's task, so its agent may only comment on it", other.id),
            None => Ok(()),
        },
        _ => refuse!("Only a person does that, and this is a run's agent"),
    }
}

fn covers(planner: &Planner<'_>, run: &Run, task: BoardTask<'_>) -> bool {
    run_covering(task, &planner.snapshot.runs.all).is_some_and(|covering| covering.spec.id == run.spec.id)
}

/// Any other task's words could become the prompt of an agent on another machine, which a host must have no way to steer.
fn check_from_a_host(planner: &Planner<'_>, run: &Run, action: &Action) -> Result<(), Refusal> {
    let is_the_runs = |key: &TaskKey| planner.snapshot.task(key).is_some_and(|task| covers(planner, run, task));
    match action {
        Action::Ask { task, .. } if is_the_runs(task) => Ok(()),
        Action::ChangeTasks { tasks, change: TaskChange::Comment { .. } | TaskChange::Close { .. }, .. }
            if tasks.iter().all(is_the_runs) =>
        {
            Ok(())
        }
        _ => refuse!(
            "From another machine, an agent may only ask about, comment on or close its run's own tasks; say the rest in a comment"
        ),
    }
}

/// Tasks are committed and pushed, and a run's agent may quote anything that it has seen.
pub fn mask_words(planner: &Planner<'_>, action: &mut Action) {
    let Some(run) = asking_run(planner) else { return };
    let scanner = scanner_for(&planner.environment.variables, &run.spec);
    let texts = match action {
        Action::CreateTask { task, .. } => task.fields.texts_mut().chain(&mut task.labels).collect(),
        Action::ChangeTasks { change, .. } => change.texts_mut(),
        Action::Ask { ask, .. } => {
            let NewAsk { question, context, options, recommendation, default, .. } = &mut **ask;
            [question, context].into_iter().chain(options).chain(recommendation).chain(default).collect()
        }
        _ => Vec::new(),
    };
    for text in texts {
        *text = scanner.mask(text);
    }
}
