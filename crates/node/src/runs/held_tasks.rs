//! The ready tasks that are not free, though no claim in the tracker says so.

use std::collections::HashSet;
use std::time::Duration;

use forge_host::source::Mode;
use forge_model::action::Refusal;
use forge_model::ids::TaskId;
use forge_model::live::Topic;
use forge_model::peer::Observed;
use forge_model::refuse;
use forge_model::task::{Board, BoardTask, TaskState};
use forge_model::worker::WorkerState;
use forge_settings::Settings;
use forge_tasks::Location;
use tokio::time::Instant;

use super::context::Runs;
use crate::resources::Resources;
use crate::sources::Scope;

/// A task that was found held is not looked at again for this long.
const MEMORY: Duration = Duration::from_secs(10);

/// For a loop, which has no server to watch the workers for it.
#[derive(Default)]
pub struct HeldTasks {
    sources: Option<Resources>,
    tasks: HashSet<TaskId>,
    looked_at: Option<Instant>,
}

impl HeldTasks {
    /// Those that a recent look has found.
    pub fn lately(&mut self) -> &HashSet<TaskId> {
        if self.looked_at.is_some_and(|at| at.elapsed() > MEMORY) {
            self.tasks.clear();
        }
        &self.tasks
    }

    pub async fn now(&mut self, runs: &Runs, workspace: &Location) -> Result<&HashSet<TaskId>, Refusal> {
        let sources = match &mut self.sources {
            Some(sources) => sources,
            none => {
                let settings = Settings::load(runs.environment.clone(), Mode::Command).map_err(Refusal::new)?;
                let scope = Scope { folders: Vec::new(), only: Some(workspace.clone()), skips_todays_spend: true };
                none.insert(Resources::start(settings, runs.store.clone(), scope))
            }
        };
        sources.readers.refresh(&[Topic::Tasks, Topic::Workers]).await;
        let snapshot = sources.snapshot();
        let Some(board) = snapshot.boards.first().filter(|_| snapshot.sees_all_workers()) else {
            refuse!("It cannot see which tasks other workers have");
        };
        self.tasks = held_tasks(&snapshot, board);
        self.looked_at = Some(Instant::now());
        Ok(&self.tasks)
    }
}

/// Those that a worker is on or is to get next, that someone has a branch for, or that wait for work which is still on a branch.
pub fn held_tasks(observed: &Observed, board: &Board) -> HashSet<TaskId> {
    let others = || observed.workers.iter().filter(|worker| worker.run.is_none() && worker.state != WorkerState::Dead);
    let theirs = others().flat_map(|worker| worker.task_key().into_iter().chain(worker.next_up.iter().cloned()));
    let mut held: HashSet<TaskId> =
        theirs.filter(|task| task.workspace == board.workspace.name).map(|task| task.id).collect();

    let is_unmerged = |on: BoardTask<'_>| observed.branches_of(on).any(|work| work.is_left_behind(on));
    for task in board.tasks().filter(|task| task.state() == TaskState::Ready) {
        let is_begun = observed.branches_of(task).any(|work| work.is_unmerged() && !work.is_dismissed)
            || others().any(|worker| worker.is_on_a_branch_named_for(task));
        if is_begun || task.dependencies().any(is_unmerged) {
            held.insert(task.id().clone());
        }
    }
    held
}
