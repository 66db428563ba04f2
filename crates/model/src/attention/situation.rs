//! What the rules look at.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;

use crate::chat::Proposal;
use crate::health::{Freshness, Warning};
use crate::host::Host;
use crate::ids::{CauseId, HostName, TaskId, WorkerId, WorkspaceName};
use crate::planning::Planning;
use crate::run::{Run, TaskBranch};
use crate::spend::{Money, SpendStatus};
use crate::task::{Ask, AskKind, Board, BoardTask};
use crate::worker::{Fleet, Holding, Lost, Restorable, Worker, WorkerState};

/// All that is known of the fleet at one moment.
#[derive(Debug, Clone, Copy)]
pub struct Situation<'a> {
    pub boards: &'a [Arc<Board>],
    pub workers: &'a [Worker],
    pub seen: &'a Fleet,
    pub workers_freshness: &'a Freshness,
    pub warnings: &'a [Warning],
    pub hosts: &'a [Host],
    pub holdings: &'a [Holding],
    pub lost: &'a [Lost],
    pub restorable: &'a [Restorable],
    pub branches: &'a [TaskBranch],
    /// Until when each cause is snoozed.
    pub snoozes: &'a HashMap<CauseId, Timestamp>,
    pub runs: &'a [Run],
    pub proposals: &'a [Proposal],
    pub plannings: &'a [Arc<Planning>],
    pub spend_status: &'a SpendStatus,
    /// A worker that has spent less than this is no runaway.
    pub least_runaway: Money,
    pub now: Timestamp,
}

impl<'a> Situation<'a> {
    /// Leaves out runs, which look after their own agents.
    pub(super) fn workers_in(&self, state: WorkerState) -> impl Iterator<Item = &'a Worker> {
        self.workers.iter().filter(move |worker| worker.state == state && worker.run.is_none())
    }

    /// The living workers that are on the same bead as `worker`.
    pub(super) fn on_the_bead_of(&self, worker: &Worker) -> impl Iterator<Item = &'a Worker> {
        let living = self.workers.iter().filter(|other| other.state != WorkerState::Dead);
        living.filter(|other| other.bead == worker.bead && other.bead_workspace == worker.bead_workspace)
    }

    /// Whether a worker that is not listed is surely not there.
    pub(super) fn sees_all_workers(&self) -> bool {
        *self.workers_freshness == Freshness::Live
    }

    /// The host with this name, if what is known of it is not current.
    pub(super) fn silent_host(&self, name: &HostName) -> Option<&'a Host> {
        self.hosts.iter().find(|host| host.name == *name && !host.is_live())
    }

    pub(super) fn board(&self, name: &WorkspaceName) -> Option<&'a Board> {
        self.boards.iter().map(Arc::as_ref).find(|board| board.workspace.name == *name)
    }

    pub(super) fn task_of(&self, run: &Run) -> Option<BoardTask<'a>> {
        self.task_in(&run.spec.workspace_folder, run.spec.first_task()?)
    }

    pub(super) fn task_in(&self, workspace_folder: &str, id: &TaskId) -> Option<BoardTask<'a>> {
        self.boards.iter().find(|board| board.workspace.path == workspace_folder)?.get(id.as_str())
    }

    pub(super) fn can_restore(&self, worker: &WorkerId) -> bool {
        self.restorable.iter().any(|one| one.worker_id == *worker)
    }

    /// Those of unfinished tasks, each with its task.
    pub(super) fn open_asks(&self, kind: AskKind) -> Vec<(Ask, BoardTask<'a>)> {
        let mut open = Vec::new();
        for board in self.boards {
            for ask in board.set().asks.iter().filter(|ask| ask.is_open() && ask.asked.kind == kind) {
                if let Some(task) = board.get(ask.task.as_str()).filter(|task| !task.is_finished()) {
                    open.push((crate::run::with_output(ask, board, self.runs), task));
                }
            }
        }
        open
    }
}
