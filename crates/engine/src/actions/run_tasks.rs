//! A change to a task that has a run. It goes to the run, or says what it leaves behind.

use forge_model::action::{Action, Refusal, TaskChange, Via};
use forge_model::ids::TaskKey;
use forge_model::refuse;
use forge_model::run::{Run, RunOrder, run_covering};
use forge_model::task::{BoardTask, NewAsk, Status};
use forge_runs::{RUN_VARIABLE, scanner_for};

use super::plan::Planner;

/// For a task that is sent back by its status, where no note can be given.
const SENT_BACK: &str = "A person has sent this back for more work. The task's comments may say why";

pub(super) enum Effect<'a> {
    None,
    /// The change is made, with this caution.
    Leaves(String),
    /// This order is what the person means.
    Order(&'a Run, RunOrder),
}

impl<'a> Planner<'a> {
    /// The run whose agent is asking, if one is.
    pub(super) fn asking_run(&self) -> Option<&'a Run> {
        let id = self.environment.variables.get(RUN_VARIABLE).filter(|_| self.via == Via::CommandLine)?;
        self.snapshot.runs.all.iter().find(|run| id == run.charter.id.as_str())
    }

    pub(super) fn effect_on_run(&self, task: BoardTask<'_>, change: &TaskChange) -> Result<Effect<'a>, Refusal> {
        let id = task.id();
        let Some(run) = run_covering(task, &self.snapshot.runs.all).filter(|_| change.changes_standing()) else {
            return Ok(Effect::None);
        };
        let whose = &run.charter.task;
        if self.asking_run().is_some_and(|own| own.charter.id == run.charter.id) {
            return Ok(Effect::None);
        }
        let Some(place) = &run.charter.workplace else {
            let stops = format!("This stops the run of {id} and those of its tasks, and merges no more of their work");
            return Ok(if matches!(change, TaskChange::Close { .. }) { Effect::Leaves(stops) } else { Effect::None });
        };
        if whose != id {
            return Ok(Effect::Leaves(format!("{id} is part of the run of {whose}, whose work is not merged yet")));
        }
        Ok(match change {
            // Merging asks first, which a command that changes a task does not.
            TaskChange::Close { drop: false, .. } if run.has_passed() && self.via == Via::CommandLine => refuse!(
                "{id} has work that is not merged; `forge runs approve {id}` merges and closes it, or stop its run first"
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
    pub(super) fn as_run_order(&self, keys: &[TaskKey], change: &TaskChange) -> Option<(&'a Run, RunOrder)> {
        let [key] = keys else { return None };
        match self.effect_on_run(self.snapshot.task(key)?, change) {
            Ok(Effect::Order(run, order)) => Some((run, order)),
            _ => None,
        }
    }

    /// A run's agent may ask, comment, add tasks and change its own. All else is for a person to decide.
    pub(super) fn check_an_agents_action(&self, action: &Action) -> Result<(), Refusal> {
        let Some(run) = self.asking_run() else { return Ok(()) };
        let is_its_own = |key: &TaskKey| {
            let Some(task) = self.snapshot.task(key) else { return true };
            let covering = run_covering(task, &self.snapshot.runs.all);
            task.record().created_by.as_ref() == Some(&run.charter.worker)
                || covering.is_some_and(|covering| covering.charter.id == run.charter.id)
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

    /// Tasks are committed and pushed, and a run's agent may quote anything that it has seen.
    pub(super) fn mask_an_agents_words(&self, action: &mut Action) {
        let Some(run) = self.asking_run() else { return };
        let scanner = scanner_for(&self.environment.variables, &run.charter);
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
}
