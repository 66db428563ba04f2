//! Makes the picture of this machine, and remembers what the hub has been told.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use forge_model::Timestamp;
use forge_model::health::Freshness;
use forge_model::ids::{RunId, TaskId};
use forge_model::live::Topic;
use forge_model::peer::{Observed, Running, Update};
use forge_model::run::Run;
use forge_model::task::{Board, BoardTask, TaskState};
use forge_model::worker::{Pane, Worker};
use forge_settings::Settings;

use crate::project::Projects;
use crate::wire::changes::Changes;
use crate::wire::picture::{Checkout, Counters, Outline, Picture, RunRow, Taken, WorkerRow};

/// Of each workspace. A clone that is further ahead of its home than this has long needed a sync.
const MOST_CHANGES: usize = 200;

pub struct Picturer {
    settings: Settings,
    pub wanted_boards: BTreeSet<String>,
    projects: Projects,
    /// With what it was made from.
    told: Option<(Picture, Arc<Observed>)>,
}

impl Picturer {
    pub fn new(settings: Settings, wanted_boards: BTreeSet<String>) -> Self {
        Self { settings, wanted_boards, projects: Projects::default(), told: None }
    }

    /// `None` if there is nothing to tell. The first picture waits until all is read, so that no row seems to have gone.
    pub async fn changes(&mut self, update: &Update) -> Option<Changes> {
        let observed = &update.observed;
        if self.told.is_none() && !observed.has_read(Topic::Workers) {
            return None;
        }
        let told = self.told.take();
        let checkouts = match &told {
            Some((picture, from)) if from.task_changes == observed.task_changes => picture.outline.checkouts.clone(),
            _ => self.checkouts(observed).await,
        };
        let runs = match &told {
            Some((picture, from)) if Arc::ptr_eq(&from.runs, &observed.runs) => picture.runs.clone(),
            _ => run_rows(&observed.runs),
        };
        let boards = observed.boards.iter().filter(|board| self.wanted_boards.contains(&board.workspace.path));
        let picture = Picture {
            outline: Arc::new(self.outline(update, checkouts)),
            counters: Counters { ledger: observed.ledger_changes, feed: update.recorded.feed_changes },
            workers: observed.workers.iter().map(|one| (one.id.clone(), Arc::new(worker_row(one, observed)))).collect(),
            runs,
            boards: boards.map(|board| (board.workspace.path.clone(), board.set().clone())).collect(),
        };
        let before = told.map(|(picture, _)| picture);
        let changes = Changes::between(before.as_ref().unwrap_or(&Picture::default()), &picture);
        self.told = Some((picture, observed.clone()));
        before.is_none_or(|before| !changes.is_nothing_for(&before)).then_some(changes)
    }

    async fn checkouts(&mut self, observed: &Observed) -> Vec<Checkout> {
        let mut checkouts = Vec::new();
        for board in observed.boards.iter().filter(|board| board.workspace.freshness != Freshness::Loading) {
            let project = self.projects.of(board, &self.settings.environment.variables).await;
            let (taken, others) = latest_changes(board);
            checkouts.push(Checkout { workspace: board.workspace.clone(), project, taken, others });
        }
        checkouts
    }

    fn outline(&self, Update { observed, recorded }: &Update, checkouts: Vec<Checkout>) -> Outline {
        let mut warnings = self.settings.subscribe().borrow().problems.clone();
        warnings.extend(observed.warnings.iter().cloned());
        warnings.extend(recorded.problem.clone().filter(|_| !observed.has_lost_its_ledger()));
        Outline {
            checkouts,
            folders: observed.folders.as_ref().clone(),
            workers_freshness: observed.workers_freshness.clone(),
            max_workers: self.settings.config().launching.max_workers,
            agents: self.settings.environment.installed_agents().into_iter().map(|(agent, _)| agent).collect(),
            notes: observed.notes.as_ref().clone(),
            holdings: observed.holdings.as_deref().unwrap_or_default().into(),
            branches: observed.branches.to_vec(),
            plannings: observed.runs.plannings.clone(),
            lost: recorded.lost.clone(),
            restorable: recorded.restorable.clone(),
            warnings,
        }
    }
}

fn worker_row(worker: &Worker, observed: &Observed) -> WorkerRow {
    let pane = worker.pane_among(&observed.fleet.panes);
    WorkerRow {
        worker: worker.clone(),
        // These change with each frame of a spinner, and no hub goes by them.
        pane: pane.map(|pane| Pane {
            text: None,
            title: String::new(),
            pids: Vec::new(),
            last_output: None,
            ..pane.clone()
        }),
        job: worker.job_in(&observed.fleet).cloned(),
    }
}

fn run_rows(running: &Running) -> BTreeMap<RunId, Arc<RunRow>> {
    let row = |run: &Run| RunRow {
        run: run.clone(),
        internals: run.inner.clone(),
        latest_step: running.latest_steps.get(&run.spec.id).cloned(),
    };
    running.all.iter().map(|run| (run.spec.id.clone(), Arc::new(row(run)))).collect()
}

/// Of the tasks that are taken, and of the others.
fn latest_changes(board: &Board) -> (Vec<Taken>, Vec<(TaskId, Timestamp)>) {
    let mut all: Vec<_> = board.tasks().filter_map(|task| Some((task, task.record().updated_at?))).collect();
    all.sort_by_key(|&(_, at)| Reverse(at));
    let is_taken =
        |task: &BoardTask<'_>| matches!(task.state(), TaskState::Active | TaskState::Review | TaskState::Done);
    let (taken, others): (Vec<_>, Vec<_>) = all.into_iter().partition(|(task, _)| is_taken(task));
    let as_taken =
        |(task, at): (BoardTask<'_>, _)| Taken { task: task.id().clone(), at, is_closed: task.is_finished() };
    (
        taken.into_iter().take(MOST_CHANGES).map(as_taken).collect(),
        others.into_iter().take(MOST_CHANGES).map(|(task, at)| (task.id().clone(), at)).collect(),
    )
}
