//! The claims that hosts' workers have made or left, of which no one machine knows.

use std::sync::Arc;
use std::time::Duration;

use forge_model::Timestamp;
use forge_model::format::some_of;
use forge_model::health::{Freshness, Source, Warning};
use forge_model::ids::{TaskId, TaskKey};
use forge_model::task::{Board, BoardTask, TaskState};
use forge_model::worker::{BeadSource, Holding, Restorable, Worker};

use super::parts::Part;
use super::workers::under_its_host;
use crate::wire::picture::Checkout;

/// A task is assigned before its worker is started, and its worktree may have to be set up first.
const TIME_TO_START: Duration = Duration::from_mins(2);

/// Trackers round a time differently in their databases and in their files.
const ROUNDING: Duration = Duration::from_secs(1);

fn holding(task: BoardTask<'_>, worker: &str) -> Holding {
    Holding {
        worker_id: worker.into(),
        worker: worker.into(),
        bead: task.id().clone(),
        workspace_folder: task.board().workspace.path.clone(),
        source: BeadSource::Assignee,
        since: task.record().updated_at,
        assignee: task.record().assignee.clone(),
        has_lapsed: false,
    }
}

/// Those of workers that have surely gone: their host says so, or has gone itself.
pub fn left_behind(
    parts: &[Part],
    boards: &[Arc<Board>],
    workers: &[Worker],
    restorable: &[Restorable],
    now: Timestamp,
) -> Vec<Holding> {
    let mut holdings = Vec::new();
    for task in boards.iter().flat_map(|board| board.active()) {
        let Some(assignee) = &task.record().assignee else { continue };
        let of_its_host = parts.iter().find_map(|part| Some((part, part.layout.host.unqualify(assignee)?)));
        let Some((part, name)) = of_its_host else { continue };
        let sees_all =
            part.status.picture.as_ref().is_some_and(|picture| picture.outline.workers_freshness == Freshness::Live);
        let has_had_time = task.record().updated_at.is_none_or(|at| at < now - TIME_TO_START);
        let is_there = workers.iter().any(|worker| worker.host == part.layout.host && worker.name == name)
            || restorable.iter().any(|lost| lost.name == *assignee);
        if part.is_gone() || (part.status.is_live() && sees_all && has_had_time && !is_there) {
            holdings.push(holding(task, assignee));
        }
    }
    for part in parts.iter().filter(|part| part.is_gone()) {
        let active = last_tasks(part, boards).into_iter().filter(|(_, task)| task.state() == TaskState::Active);
        // Someone else may have it by now.
        let its_own = active.filter(|(name, task)| {
            task.board().workspace.host() == part.layout.host || task.record().assignee.as_ref() == Some(name)
        });
        holdings.extend(its_own.map(|(name, task)| holding(task, &part.layout.host.qualify(name))));
    }
    holdings
}

/// The name of each worker that was last seen on a task, with that task in its home.
fn last_tasks<'a>(part: &Part, boards: &'a [Arc<Board>]) -> Vec<(String, BoardTask<'a>)> {
    let Some(picture) = &part.status.picture else { return Vec::new() };
    let with_its_task = |mut worker: Worker| {
        worker.bead_workspace = worker.bead_workspace.or(worker.workspace.clone());
        Some((worker.name.clone(), worker.task(boards)?))
    };
    picture.workers.values().map(|row| under_its_host(&row.worker, part, picture)).filter_map(with_its_task).collect()
}

fn clones_and_homes<'a>(part: &'a Part, boards: &'a [Arc<Board>]) -> impl Iterator<Item = (&'a Checkout, &'a Board)> {
    part.status.picture.iter().flat_map(|picture| &picture.outline.checkouts).filter_map(|checkout| {
        let place = part.layout.at(&checkout.workspace.path).filter(|place| !place.is_home)?;
        Some((checkout, &**boards.iter().find(|board| board.workspace.path == place.path)?))
    })
}

/// Only a home's tasks are shown, so those that were made or changed in a clone would go unseen.
pub fn unseen_changes(part: &Part, boards: &[Arc<Board>]) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for (checkout, board) in clones_and_homes(part, boards) {
        let is_new = |id: &TaskId| board.get(id.as_str()).is_none();
        let is_newer = |id: &TaskId, at: Timestamp| {
            board.get(id.as_str()).is_some_and(|task| task.record().updated_at.is_some_and(|own| own + ROUNDING < at))
        };
        let claimed = checkout.taken.iter().filter(|one| !one.is_closed && is_new(&one.task)).map(|one| &one.task);
        let others = checkout.others.iter().filter(|(id, at)| is_new(id) || is_newer(id, *at)).map(|(id, _)| id);
        let ids: Vec<&TaskId> = claimed.chain(others).collect();
        if !ids.is_empty() && board.workspace.freshness == Freshness::Live && part.status.is_live() {
            let message = format!(
                "The clone of {} on {} has changes that its home lacks, to {}. They show once you sync the two",
                board.workspace.name,
                part.layout.host,
                some_of(&ids)
            );
            warnings.push(Warning::new(Source::Tasks, message));
        }
    }
    warnings
}

/// What its clones have claimed and closed, and their homes have not heard of.
pub fn ahead_of_their_homes(part: &Part, boards: &[Arc<Board>]) -> (Vec<TaskKey>, Vec<TaskKey>) {
    let mut claimed = Vec::new();
    let mut closed = Vec::new();
    for (checkout, board) in clones_and_homes(part, boards) {
        for taken in &checkout.taken {
            match board.get(taken.task.as_str()).filter(|task| task.record().updated_at < Some(taken.at)) {
                Some(task) if taken.is_closed && !task.is_finished() => closed.push(task.key()),
                Some(task) if task.state() == TaskState::Ready => claimed.push(task.key()),
                _ => {}
            }
        }
    }
    if part.is_gone() {
        let ready = last_tasks(part, boards).into_iter().filter(|(_, task)| task.state() == TaskState::Ready);
        claimed.extend(ready.map(|(_, task)| task.key()).filter(|task| !closed.contains(task)));
    }
    claimed.sort();
    claimed.dedup();
    (claimed, closed)
}
