//! The spans of time for which a worker was in a conversation and on a bead. Costs are attributed by them.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::bead::locate;
use super::{BeadSource, Certainty, Fleet, Note, Worker, WorkerState};
use crate::ids::{ConversationId, TaskId, WorkerId};
use crate::task::{Board, BoardTask};

/// A span of time for which a worker was in one conversation and on one bead.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Association {
    pub worker_id: WorkerId,
    pub worker: String,
    pub conversation: Option<ConversationId>,
    pub bead: Option<AssociatedBead>,
    /// A person has said that it is on no bead.
    pub is_cleared: bool,
    /// `None` if nothing says when it began, so that it counts from when it is first seen.
    pub since: Option<Timestamp>,
    /// `None` while it holds.
    pub until: Option<Timestamp>,
}

/// The bead of an association, and how FORGE knows it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AssociatedBead {
    pub id: TaskId,
    pub workspace_folder: Option<String>,
    pub source: BeadSource,
    pub certainty: Certainty,
}

/// Each live worker's association as it is now, after those of the claims that its conversation has ended.
pub fn associations(
    workers: &[Worker],
    fleet: &Fleet,
    boards: &[Arc<Board>],
    notes: &HashMap<WorkerId, Note>,
) -> Vec<Association> {
    let associated = |id: &TaskId, task: Option<BoardTask<'_>>, source, certainty| AssociatedBead {
        id: task.map_or(id, BoardTask::id).clone(),
        workspace_folder: task.map(|task| task.board().workspace.path.clone()),
        source,
        certainty,
    };
    let mut associations = Vec::new();
    for worker in workers.iter().filter(|worker| worker.state != WorkerState::Dead) {
        let correction = notes.get(&worker.id).and_then(|note| note.correction.as_ref());
        let was_cleared = correction.is_some_and(|made| made.task.is_none() && worker.bead_since == Some(made.since));
        let association = |bead: Option<AssociatedBead>, since, until| Association {
            worker_id: worker.id.clone(),
            worker: worker.name.clone(),
            conversation: worker.conversation.clone(),
            is_cleared: was_cleared && bead.is_none(),
            bead,
            since,
            until,
        };
        if let Some(conversation) = worker.process_in(fleet).and_then(|process| process.conversation.as_ref()) {
            associations.extend(conversation.claims.iter().filter(|claim| claim.until.is_some()).map(|claim| {
                let task = locate(boards, &claim.bead, worker.workspace.as_ref());
                let bead = associated(&claim.bead, task, BeadSource::Claim, conversation.evidence.certainty);
                association(Some(bead), Some(claim.at), claim.until)
            }));
        }
        let bead = worker.bead.as_ref().zip(worker.bead_source).zip(worker.bead_evidence.as_ref());
        let bead = bead.map(|((id, source), evidence)| associated(id, worker.task(boards), source, evidence.certainty));
        associations.push(association(bead, worker.bead_since, None));
    }
    associations
}
