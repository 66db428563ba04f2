//! What a change does to a card. FORGE is the tracker here, so every rule is its own.

use std::collections::{HashMap, VecDeque};
use std::fmt;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::wording::waits_on;
use super::{Move, NewTask, Refusal, TaskChange};
use crate::format::{list, non_empty, time_in};
use crate::ids::TaskId;
use crate::refuse;
use crate::task::{Board, BoardTask, Comment, DROPPED_LABEL, Edge, EdgeKind, Kind, Status, Task};
use crate::workspace::Tracker;

/// Who makes a change, and when.
#[derive(Debug, Clone, Copy)]
pub struct Stamp<'a> {
    pub by: &'a str,
    pub at: Timestamp,
}

pub(super) fn moves(card: &Task) -> Vec<Move> {
    Move::all_from(&card.status).chain(is_ready_but_taken(card).then_some(Move::Release)).collect()
}

/// As an imported bead can be.
fn is_ready_but_taken(card: &Task) -> bool {
    card.status == Status::Open && card.assignee.is_some()
}

/// The status that a change leads to, if it is a move.
fn destination(change: &TaskChange) -> Option<Status> {
    match change {
        TaskChange::Assign { .. } => Some(Status::Assigned),
        TaskChange::Release | TaskChange::Reopen { .. } => Some(Status::Open),
        TaskChange::Close { .. } => Some(Status::Closed),
        TaskChange::Move { to } => Some(to.clone()),
        _ => None,
    }
}

pub(super) fn check(card: BoardTask<'_>, change: &TaskChange, zone: &TimeZone) -> Result<(), Refusal> {
    let id = card.id();
    let record = card.record();
    if let TaskChange::AddDependency { on } = change {
        return check_no_cycle(card, on);
    }
    let Some(to) = destination(change) else { return Ok(()) };
    let word = |status: &Status| Tracker::Cards.word(status).to_owned();
    let from = word(&record.status);
    match (change, Move::between(&record.status, &to)) {
        (TaskChange::Release, None) if is_ready_but_taken(record) => Ok(()),
        (TaskChange::Release, None | Some(Move::Validate | Move::Reopen)) => {
            refuse!("{id} is {from}, so it cannot be released")
        }
        (TaskChange::Reopen { .. }, None | Some(Move::Validate | Move::Release)) => {
            refuse!("{id} is {from}, so it cannot be reopened")
        }
        (TaskChange::Assign { .. }, None)
            if let Some(holder) = &record.assignee
                && !record.is_finished() =>
        {
            refuse!("{id} is {from}, with {holder}; only a ready card can be assigned")
        }
        (_, None) => {
            let open: Vec<String> = Move::all_from(&record.status).map(|step| word(&step.leads_to())).collect();
            refuse!("{id} cannot go from {from} to {}; it can go to {}", word(&to), list(&open, "or"))
        }
        (TaskChange::Move { .. }, Some(Move::Assign)) => refuse!("Name the worker to assign {id} to"),
        (_, Some(Move::Validate)) => {
            draft_reason(card.board(), record).map_or(Ok(()), |lack| refuse!("{id} stays a draft, because {lack}"))
        }
        (_, Some(Move::Start)) => check_can_start(card, zone),
        (TaskChange::Close { reason, drop: true }, _) if reason.trim().is_empty() => {
            refuse!("Give a reason for dropping {id}")
        }
        (TaskChange::Close { drop: true, .. }, _) => Ok(()),
        (_, Some(Move::Close)) => hold(card, zone)
            .map_or(Ok(()), |hold| refuse!("{id} cannot be closed, because {hold}; it can be dropped, with a reason")),
        (_, Some(_)) => Ok(()),
    }
}

/// Refuses if something holds this card. A worker who was told to start it would be refused in the same way.
pub fn check_can_start(card: BoardTask<'_>, zone: &TimeZone) -> Result<(), Refusal> {
    hold(card, zone).map_or(Ok(()), |hold| refuse!("{} cannot be started, because {hold}", card.id()))
}

pub(super) fn hold(card: BoardTask<'_>, zone: &TimeZone) -> Option<String> {
    waits_on(card)
        .or_else(|| card.deferred_until().map(|until| format!("it is deferred until {}", time_in(zone, until))))
        .or_else(|| card.record().flags.deferred.then(|| "it is deferred".into()))
}

/// What keeps a card from being validated. It is displayed as the end of a sentence.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Lack {
    /// By their names.
    Texts(Vec<String>),
    Dependency(TaskId),
}

impl fmt::Display for Lack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Texts(names) => write!(f, "it has no {}", list(names, "or")),
            Self::Dependency(id) => write!(f, "it waits on {id}, which does not exist"),
        }
    }
}

pub fn draft_reason(board: &Board, card: &Task) -> Option<Lack> {
    let lacks = [
        (card.title.trim().is_empty(), "title"),
        (card.description.trim().is_empty(), "description"),
        (card.kind == Kind::Epic && card.acceptance_criteria.trim().is_empty(), "acceptance criteria"),
    ];
    let lacks: Vec<String> =
        lacks.into_iter().filter(|&(is_missing, _)| is_missing).map(|(_, name)| name.into()).collect();
    let missing = card.dependencies().find(|id| board.get(id.as_str()).is_none() && !board.is_addressed_elsewhere(id));
    if lacks.is_empty() { missing.cloned().map(Lack::Dependency) } else { Some(Lack::Texts(lacks)) }
}

/// A held parent holds its children, so a parent that waits for its own descendant is a cycle too.
fn check_no_cycle(card: BoardTask<'_>, on: &TaskId) -> Result<(), Refusal> {
    const NAMED: usize = 8;
    let mut reached_from: HashMap<&TaskId, Option<&TaskId>> = HashMap::from([(on, None)]);
    let mut queue = VecDeque::from([on]);
    while let Some(id) = queue.pop_front()
        && !reached_from.contains_key(card.id())
    {
        let Some(task) = card.board().get(id.as_str()).map(BoardTask::record) else { continue };
        for next in task.dependencies().chain(task.parents()) {
            reached_from.entry(next).or_insert_with(|| {
                queue.push_back(next);
                Some(id)
            });
        }
    }
    if !reached_from.contains_key(card.id()) {
        return Ok(());
    }
    let back = std::iter::successors(Some(card.id()), |id| reached_from.get(id).copied().flatten());
    let mut cycle: Vec<&str> = back.chain([card.id()]).map(TaskId::as_str).collect();
    cycle.reverse();
    if cycle.len() > NAMED {
        cycle.splice(NAMED / 2..cycle.len() - NAMED / 2, ["…"]);
    }
    refuse!("{} cannot wait on {on}, because that would make a cycle: {}", card.id(), cycle.join(" → "))
}

/// The card after a change that [`super::check_change`] has allowed.
pub fn apply_to_card(before: &Task, change: &TaskChange, stamp: Stamp<'_>) -> Task {
    let mut card = before.clone();
    // Never earlier than before: of two lines for one card, the later update counts.
    card.updated_at = card.updated_at.max(Some(stamp.at));
    // As in the trackers, what is deferred is no longer under way.
    let is_put_down = matches!(change, TaskChange::Defer { .. }) && before.status.is_in_hand();
    if let Some(to) = destination(change).or(is_put_down.then_some(Status::Open)) {
        match to {
            Status::Open => (card.assignee, card.closed_at, card.close_reason) = (None, None, None),
            Status::InProgress => card.started_at = card.started_at.or(Some(stamp.at)),
            Status::Closed => card.closed_at = Some(stamp.at),
            _ => {}
        }
        if matches!(to, Status::InProgress | Status::Closed) {
            (card.defer_until, card.flags.deferred) = (None, false);
        }
        if before.is_finished() {
            card.labels.retain(|label| label != DROPPED_LABEL);
        }
        card.status = to;
        if matches!(change, TaskChange::Close { drop: true, .. }) && !card.is_dropped() {
            card.labels.push(DROPPED_LABEL.into());
        }
    }
    let comment = |text: &str| Comment { author: Some(stamp.by.into()), text: text.into(), created_at: Some(stamp.at) };
    match change {
        TaskChange::Edit { to, .. } => to.write_to(&mut card),
        TaskChange::Assign { worker } => card.assignee = Some(worker.clone()),
        TaskChange::Close { reason, .. } => card.close_reason = non_empty(reason.trim()).map(Into::into),
        TaskChange::Reopen { reason } if !reason.trim().is_empty() => card.comments.push(comment(reason)),
        TaskChange::Defer { until } => (card.defer_until, card.flags.deferred) = (*until, until.is_none()),
        TaskChange::Undefer => (card.defer_until, card.flags.deferred) = (None, false),
        TaskChange::Comment { text } => card.comments.push(comment(text)),
        TaskChange::AddLabels { labels } => {
            for label in labels {
                if !card.labels.contains(label) {
                    card.labels.push(label.clone());
                }
            }
        }
        TaskChange::RemoveLabels { labels } => card.labels.retain(|known| !labels.contains(known)),
        TaskChange::AddDependency { on } => card.edges.push(Edge::new(EdgeKind::Blocks, on.clone())),
        TaskChange::RemoveDependency { on } => card.edges.retain(|edge| !edge.kind.is_blocking() || edge.target != *on),
        TaskChange::Reopen { .. } | TaskChange::Release | TaskChange::Move { .. } => {}
    }
    card
}

/// A card for a task that [`super::check_new_task`] has given. It is validated at once if it can be.
pub fn new_card(board: &Board, id: TaskId, new: &NewTask, stamp: Stamp<'_>) -> Task {
    let parent = new.parent.iter().map(|parent| Edge::new(EdgeKind::ParentChild, parent.clone()));
    let dependencies = new.dependencies.iter().map(|on| Edge::new(EdgeKind::Blocks, on.clone()));
    let mut card = Task {
        labels: new.labels.clone(),
        edges: parent.chain(dependencies).collect(),
        created_by: Some(stamp.by.into()),
        created_at: Some(stamp.at),
        updated_at: Some(stamp.at),
        ..Task::new(id, String::new())
    };
    new.fields.write_to(&mut card);
    if new.draft || draft_reason(board, &card).is_some() {
        card.status = Status::Draft;
    }
    card
}
