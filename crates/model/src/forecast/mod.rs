//! How long a task or an epic will take and what it will cost, going by its workspace's history.

mod burn_up;
mod history;
mod simulation;
mod spread;
#[cfg(test)]
mod tests;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use burn_up::BurnUpPoint;
pub use history::History;
use history::LEAST_HISTORY;
use simulation::Simulation;
pub use spread::Spread;

use crate::BadValue;
use crate::format::{counted, some_of};
use crate::ids::{TaskId, TaskKey, WorkspaceName};
use crate::spend::Money;
use crate::task::across::Across;
use crate::task::{BoardTask, Hold, Kind, Remaining, TaskState};

const MOST_WORKERS: usize = 1_000;

/// These fields are the public JSON.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Forecast {
    pub id: TaskId,
    pub workspace: WorkspaceName,
    /// The unfinished tasks under it, and those that they wait for.
    pub tasks: usize,
    pub workers: usize,
    pub days: Option<Spread<f64>>,
    pub cost_usd: Option<Spread<Money>>,
    pub days_with_one_more_worker: Option<Spread<f64>>,
    /// The task that the end most often waits for, however many workers there are.
    pub bottleneck: Option<TaskId>,
    pub bottleneck_workspace: Option<WorkspaceName>,
    /// How many finished tasks the days go by.
    pub timed_tasks: usize,
    /// How many the cost goes by.
    pub priced_tasks: usize,
    /// Why a figure is missing, and what the figures leave out.
    pub notes: Vec<String>,
    pub burn_up: Vec<BurnUpPoint>,
}

pub fn parse_workers(given: &str) -> Result<usize, BadValue> {
    let count = given.trim().parse().ok().filter(|count| (1..=MOST_WORKERS).contains(count));
    count.ok_or_else(|| BadValue::new(given, "a number of workers", format!("1 to {MOST_WORKERS}")))
}

impl Forecast {
    /// With no `workers`, there are as many as there usually were, or as have its tasks in hand. `now` bears only on deferrals.
    pub fn of(task: BoardTask<'_>, history: &History, workers: Option<usize>, now: Timestamp) -> Self {
        let remaining = Remaining::of(task);
        let across = task.board().across();
        let times = history.times();
        let in_hand = remaining.work().filter(|task| task.state() == TaskState::Active).count();
        let mut forecast = Self {
            id: task.id().clone(),
            workspace: task.board().workspace.name.clone(),
            tasks: remaining.work().count(),
            workers: workers.unwrap_or_else(|| history.usual_workers().max(in_hand)),
            days: None,
            cost_usd: None,
            days_with_one_more_worker: None,
            bottleneck: None,
            bottleneck_workspace: None,
            timed_tasks: times.len(),
            priced_tasks: history.priced(),
            notes: Vec::new(),
            burn_up: burn_up::burn_up(task),
        };
        if is_an_empty_epic(task) && !task.is_finished() {
            forecast.tasks = 0;
            forecast.notes.push("It has no tasks yet, so its size is not known.".into());
            return forecast;
        }
        if forecast.tasks == 0 {
            forecast.days = Some(Spread::default());
            forecast.cost_usd = Some(Spread::default());
            return forecast;
        }

        if let Some(cyclic) = remaining.cycle {
            let cyclic = across.name(cyclic);
            forecast.notes.push(format!("It cannot finish while {cyclic} waits for itself through a cycle."));
        } else if times.len() >= LEAST_HISTORY {
            forecast.simulate(&Simulation::new(&remaining, &times, now));
            forecast.notes.extend(caveats(across, &remaining));
        } else {
            forecast.notes.push(too_little("time", times.len()));
        }
        let elsewhere = remaining.work().filter(|one| one.key().workspace != forecast.workspace);
        let elsewhere: Vec<TaskId> = elsewhere.map(|one| across.name(one)).collect();
        if !elsewhere.is_empty() {
            forecast
                .notes
                .push(format!("Work in other workspaces counts as if it were done here: {}.", some_of(&elsewhere)));
        }
        forecast.cost_usd = history.cost_of(forecast.tasks);
        if forecast.cost_usd.is_none() {
            forecast.notes.push(too_little("cost", history.priced()));
        }
        forecast
    }

    fn simulate(&mut self, simulation: &Simulation<'_, '_>) {
        self.days = simulation.time(self.workers).map(Spread::in_days);
        self.days_with_one_more_worker = simulation.time(self.workers + 1).map(Spread::in_days);
        let bottleneck = simulation.bottleneck().map(BoardTask::key);
        (self.bottleneck, self.bottleneck_workspace) = bottleneck.map(|key| (key.id, key.workspace)).unzip();
        self.notes.push(format!("The time supposes {} on this and nothing else.", counted(self.workers, "worker")));
    }

    pub fn bottleneck(&self) -> Option<TaskKey> {
        Some(TaskKey { workspace: self.bottleneck_workspace.clone()?, id: self.bottleneck.clone()? })
    }

    pub fn summary(&self) -> String {
        match (self.tasks, self.days) {
            (0, None) => "No forecast".into(),
            (0, Some(_)) => "No work is left".into(),
            (tasks, _) => format!("{} left", counted(tasks, "task")),
        }
    }

    /// Each figure that there is, with its name.
    pub fn figures(&self) -> Vec<(&'static str, String)> {
        if self.tasks == 0 {
            return Vec::new();
        }
        let range = |usual: String, most: String| format!("About {usual}; 9 in 10 within {most}");
        let gain = |(usual, more): (Spread<f64>, Spread<f64>)| {
            // Less is within the noise of the trials.
            let is_worthwhile = more.p50 < usual.p50 * 0.95;
            if is_worthwhile { format!("Saves about {}", days(usual.p50 - more.p50)) } else { "Saves little".into() }
        };
        let figures = [
            ("Time", self.days.map(|spread| range(days(spread.p50), days(spread.p90)))),
            ("Cost", self.cost_usd.map(|spread| range(spread.p50.to_string(), spread.p90.to_string()))),
            ("+1 worker", self.days.zip(self.days_with_one_more_worker).map(gain)),
        ];
        figures.into_iter().filter_map(|(name, figure)| Some((name, figure?))).collect()
    }
}

/// In one unit, since more would claim a precision that is not there.
fn days(days: f64) -> String {
    let hours = days * 24.0;
    let (amount, unit) = match hours {
        ..1.0 => ((hours * 60.0).ceil(), "min"),
        ..24.0 => (hours, "h"),
        _ => (days, "d"),
    };
    let rounded = if amount < 10.0 { (amount * 10.0).round() / 10.0 } else { amount.round() };
    format!("{rounded} {unit}")
}

fn is_an_empty_epic(task: BoardTask<'_>) -> bool {
    task.record().kind == Kind::Epic && task.progress().is_none()
}

fn too_little(what: &str, known: usize) -> String {
    format!("A {what} needs {LEAST_HISTORY} finished tasks whose {what} is known, and this workspace has {known}.")
}

/// The waits and the work whose length no history tells.
fn caveats<'a>(across: Across<'a>, remaining: &Remaining<'a>) -> Vec<String> {
    let waits_for_people = |task: BoardTask<'a>| {
        let is_set_aside = match task.state() {
            TaskState::Deferred => task.deferred_until().is_none(),
            TaskState::Blocked => task.blocked_by().is_empty(),
            state => matches!(state, TaskState::Draft | TaskState::Failed | TaskState::Other),
        };
        is_set_aside || across.holds(task).any(|hold| matches!(hold, Hold::Decision(_) | Hold::Absent(_)))
    };
    let named = |is_meant: &dyn Fn(BoardTask<'a>) -> bool| {
        let tasks = remaining.milestones.iter().map(|milestone| milestone.task);
        let mut ids: Vec<TaskId> = tasks.filter(|&task| is_meant(task)).map(|task| across.name(task)).collect();
        ids.dedup();
        (!ids.is_empty()).then(|| some_of(&ids))
    };
    let held = named(&waits_for_people)
        .map(|ids| format!("It leaves out the wait for a person or another project, which holds {ids}."));
    let unplanned = named(&is_an_empty_epic).map(|ids| format!("An epic with no tasks counts as one task: {ids}."));
    let deferred =
        named(&|task| task.deferred_until().is_some()).map(|ids| format!("It waits out the deferral of {ids}."));
    [held, deferred, unplanned].into_iter().flatten().collect()
}
