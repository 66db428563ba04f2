//! A host's workers, under its name and on the tasks of their projects' homes.

use std::collections::HashMap;
use std::sync::Arc;

use forge_model::health::Freshness;
use forge_model::task::{Board, BoardTask, TaskState};
use forge_model::worker::{BeadSource, Certainty, Job, Pane, Worker, WorkerState, locate};

use super::parts::{Part, Sum};
use crate::wire::picture::Picture;

pub fn add(part: &Part, picture: &Picture, sum: &mut Sum) {
    if part.is_gone() {
        return;
    }
    let host = &part.layout.host;
    for (id, row) in &picture.workers {
        let worker = Worker { id: part.layout.id(id), ..under_its_host(&row.worker, part, picture) };
        sum.fleet.panes.extend(row.pane.iter().map(|pane| Pane { host: host.clone(), ..pane.clone() }));
        sum.fleet.jobs.extend(row.job.iter().map(|job| Job { name: worker.id.to_string(), ..job.clone() }));
        sum.workers.push(worker);
    }
}

pub fn under_its_host(own: &Worker, part: &Part, picture: &Picture) -> Worker {
    let layout = &part.layout;
    let stale_since = match picture.outline.workers_freshness {
        _ if !part.status.is_live() => Some(part.status.as_of.unwrap_or_default()),
        Freshness::Stale { as_of } if own.pane.is_some() => Some(as_of),
        _ => None,
    };
    Worker {
        id: layout.id(&own.id),
        host: layout.host.clone(),
        stale_since,
        // There is nothing to answer while no answer would arrive.
        prompt: own.prompt.clone().filter(|_| stale_since.is_none()),
        workspace: own.workspace.as_ref().and_then(|name| layout.name(name)),
        bead_workspace: own.bead_workspace.as_ref().and_then(|name| layout.name(name)),
        next_up: own.next_up.iter().filter_map(|task| layout.task(task.clone())).collect(),
        run: own.run.as_ref().map(|id| layout.id(id)),
        record: None,
        ..own.clone()
    }
}

/// A host has only its own clone to go by, which may be days behind.
pub fn link_to_homes(workers: &mut [Worker], boards: &[Arc<Board>]) {
    let assigned: HashMap<&str, BoardTask<'_>> = boards
        .iter()
        .flat_map(|board| board.active())
        .filter_map(|task| Some((task.record().assignee.as_deref().filter(|name| name.contains('@'))?, task)))
        .collect();
    for worker in workers.iter_mut().filter(|worker| worker.run.is_none()) {
        if !worker.host.is_local() {
            follow_its_home(worker, boards);
        }
        if worker.task_in_hand(boards).is_none()
            && !assigned.is_empty()
            && let Some(&task) = assigned.get(worker.host.qualify(&worker.name).as_str())
        {
            put_on(worker, task);
            worker.bead_source = Some(BeadSource::Assignee);
            worker.bead_evidence = Some(Certainty::Inferred.because("Assigned to its name and host"));
            worker.bead_since = None;
        }
    }
}

fn follow_its_home(worker: &mut Worker, boards: &[Arc<Board>]) {
    let Some(bead) = &worker.bead else { return };
    let workspace = worker.bead_workspace.as_ref().or(worker.workspace.as_ref());
    // An id alone could be any project's, and this host may have nothing to do with that one.
    let Some(task) = locate(boards, bead, workspace).filter(|task| Some(&task.board().workspace.name) == workspace)
    else {
        worker.bead_workspace = None;
        return;
    };
    let home = task.board().workspace.host();
    let is_its_own = task.record().assignee.as_ref() == Some(&worker.name_seen_from(&home));
    let still_holds = match worker.bead_source {
        _ if home == worker.host => true,
        Some(BeadSource::Tag | BeadSource::StatusFile) => true,
        _ if task.is_finished() => {
            worker.state == WorkerState::Working && worker.bead_source == Some(BeadSource::Claim)
        }
        Some(BeadSource::Launch) => is_its_own,
        Some(BeadSource::Assignee | BeadSource::Branch) => {
            task.state() == TaskState::Ready || is_its_own || task.record().assignee.as_ref() == Some(&worker.name)
        }
        Some(BeadSource::Claim | BeadSource::Correction) | None => true,
    };
    if still_holds {
        return put_on(worker, task);
    }
    worker.bead = None;
    worker.bead_title = None;
    worker.bead_workspace = None;
    worker.bead_source = None;
    worker.bead_evidence = None;
    worker.bead_since = None;
}

fn put_on(worker: &mut Worker, task: BoardTask<'_>) {
    worker.bead = Some(task.id().clone());
    worker.bead_title = Some(task.record().title.clone());
    worker.bead_workspace = Some(task.board().workspace.name.clone());
}
