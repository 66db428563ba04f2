//! The tasks that workers on this machine have taken. The tracker cannot tell: an agent often claims in its owner's name.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::bead::locate;
use super::{BeadSource, Certainty, Fleet, Note, Worker, WorkerState};
use crate::health::Freshness;
use crate::ids::{TaskId, WorkerId};
use crate::task::{Board, BoardTask, TaskState};

/// A task that one of FORGE's own workers took. It is remembered after the worker has gone.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Holding {
    pub worker_id: WorkerId,
    pub worker: String,
    pub bead: TaskId,
    pub workspace_folder: String,
    pub source: BeadSource,
    /// When it took the task, if that is known.
    pub since: Option<Timestamp>,
    /// Whom the tracker first showed as holding it.
    pub assignee: Option<String>,
    /// The task has since stopped or changed hands. It is remembered, so that the old claim does not come back.
    pub has_lapsed: bool,
}

impl Holding {
    fn board<'a>(&self, boards: &'a [Arc<Board>]) -> Option<&'a Board> {
        boards.iter().map(Arc::as_ref).find(|board| board.workspace.path == self.workspace_folder)
    }

    /// Its task, for as long as the tracker shows the same claim on it.
    pub fn task<'a>(&self, boards: &'a [Arc<Board>]) -> Option<BoardTask<'a>> {
        let is_as_taken = |task: &BoardTask<'_>| {
            let assignee = &task.record().assignee;
            task.state() == TaskState::Active && (*assignee == self.assignee || assignee.as_ref() == Some(&self.worker))
        };
        if self.has_lapsed { None } else { self.board(boards)?.get(self.bead.as_str()).filter(is_as_taken) }
    }

    /// A workspace that cannot be read says nothing.
    pub fn is_over(&self, boards: &[Arc<Board>]) -> bool {
        let is_known = self.board(boards).is_some_and(|board| board.workspace.freshness == Freshness::Live);
        self.has_lapsed || (is_known && self.task(boards).is_none())
    }
}

/// `earlier`, brought up to date.
pub fn holdings(
    earlier: &[Holding],
    workers: &[Worker],
    fleet: &Fleet,
    boards: &[Arc<Board>],
    notes: &HashMap<WorkerId, Note>,
) -> Vec<Holding> {
    let live = || workers.iter().filter(|worker| worker.state != WorkerState::Dead);
    let is_corrected_away = |holding: &Holding| {
        let correction = notes.get(&holding.worker_id).and_then(|note| note.correction.as_ref());
        let is_old = correction.is_some_and(|made| holding.since.is_none_or(|since| since <= made.made_at));
        is_old && correction.and_then(|made| made.task.as_ref()).is_none_or(|task| task.id != holding.bead)
    };
    let mut all: Vec<Holding> =
        earlier.iter().map(|one| Holding { has_lapsed: one.is_over(boards), ..one.clone() }).collect();
    all.retain(|one| !one.has_lapsed || live().any(|worker| worker.id == one.worker_id));
    // A run keeps its claim without a pane.
    for worker in live().filter(|worker| worker.run.is_none()) {
        let is_sure = worker.bead_evidence.as_ref().is_some_and(|evidence| evidence.certainty != Certainty::Ambiguous);
        let source = worker.bead_source.filter(|&source| is_sure && source != BeadSource::Branch);
        let associated = worker.task(boards).zip(source).map(|(task, source)| (task, source, worker.bead_since));
        let claims = worker.process_in(fleet).and_then(|process| process.conversation.as_ref()).into_iter();
        let claimed = claims.flat_map(|own| &own.claims).filter(|claim| !claim.was_given_up).filter_map(|claim| {
            Some((locate(boards, &claim.bead, worker.workspace.as_ref())?, BeadSource::Claim, Some(claim.at)))
        });
        for (task, source, since) in claimed.chain(associated).filter(|(task, ..)| task.state() == TaskState::Active) {
            let taken = Holding {
                worker_id: worker.id.clone(),
                worker: worker.name.clone(),
                bead: task.id().clone(),
                workspace_folder: task.board().workspace.path.clone(),
                source,
                since,
                assignee: task.record().assignee.clone(),
                has_lapsed: false,
            };
            match all.iter_mut().find(|one| (&one.worker_id, &one.bead) == (&taken.worker_id, &taken.bead)) {
                // A status file or an assignee says what is so now, and a later claim is a new one.
                Some(known) if since > known.since || (known.has_lapsed && since.is_none()) => *known = taken,
                Some(_) => {}
                None => all.push(taken),
            }
        }
    }
    all.retain(|one| !is_corrected_away(one));
    all
}
