//! Turns a bead into a card and back, losing nothing.
//!
//! Most fields, and all unknown ones, are carried over as they are written. What the other form cannot say rides along
//! in a `beads` or `card` object, and is used again only while it still agrees with the record.

use forge_model::Timestamp;
use forge_model::ids::TaskId;
use forge_model::task::{Edge, EdgeKind, Kind, Status, Task};
use forge_model::workspace::Tracker;
use serde::Serialize;
use serde_json::value::RawValue;

use super::object::{Object, raw};
use super::revisions;
use crate::record;

pub(super) const BEADS_STASH: &str = "beads";
pub(super) const CARD_STASH: &str = "card";
/// In the card stash: the bead is `blocked` only because a decision holds its card.
const HELD: &str = "held";
/// What a card means by these, a bead would not.
const CARD_ONLY: [&str; 8] =
    ["type", "parent", "worker", "deferred", "dependents", "children", "subtasks", revisions::FIELD];
const BEAD_ONLY: [&str; 5] = ["issue_type", "assignee", "priority", "status", "dependencies"];

/// A card's status, and whether it is deferred with no end.
type Standing = (Status, bool);

fn card_standing(bead: &Status) -> Standing {
    match bead {
        Status::Deferred => (Status::Open, true),
        Status::Hooked => (Status::Assigned, false),
        // A custom status that is one of the cards' own words means the same.
        Status::Other(word) if matches!(Status::from_either_word(word), Status::Open | Status::Closed) => {
            (Status::from_either_word(word), false)
        }
        Status::Pinned | Status::Other(_) => (Status::Draft, false),
        same => (same.clone(), false),
    }
}

/// Only the statuses that both br and bd know.
fn bead_status(standing: &Standing) -> Status {
    match standing {
        (Status::Open, true) | (Status::Draft | Status::Other(_), _) => Status::Deferred,
        (Status::Assigned, _) => Status::Open,
        (Status::Review | Status::Hooked, _) => Status::InProgress,
        (Status::Failed, _) => Status::Blocked,
        (same, _) => same.clone(),
    }
}

fn bead_kind(card: &Kind) -> Kind {
    if card.as_str() == "subtask" { Kind::Task } else { card.clone() }
}

#[derive(Serialize)]
struct BeadEdge<'a> {
    issue_id: &'a TaskId,
    depends_on_id: &'a TaskId,
    #[serde(rename = "type")]
    kind: &'a EdgeKind,
    created_at: Timestamp,
}

/// A card's edges, each as it was imported if it was.
fn bead_edges(card: &Task, imported: Vec<Box<RawValue>>) -> Vec<Box<RawValue>> {
    let read = |item: Box<RawValue>| Some((record::edge(&item)?, item));
    let mut kept: Vec<(Edge, Box<RawValue>)> = imported.into_iter().filter_map(read).collect();
    let is_parent = |edge: &Edge| edge.kind == EdgeKind::ParentChild;
    let has_same_parent =
        kept.iter().find(|(edge, _)| is_parent(edge)).map(|(edge, _)| &edge.target) == card.parents().next();
    kept.retain(|(edge, _)| match &edge.kind {
        EdgeKind::ParentChild => has_same_parent,
        kind => !kind.is_blocking() || card.depends_on(&edge.target),
    });
    let is_kept = |edge: &Edge| {
        let is_like = |known: &Edge| known.kind == edge.kind || (known.kind.is_blocking() && edge.kind.is_blocking());
        kept.iter().any(|(known, _)| known.target == edge.target && is_like(known))
    };
    let created_at = card.created_at.unwrap_or_default();
    let written =
        |edge: &Edge| raw(BeadEdge { issue_id: &card.id, depends_on_id: &edge.target, kind: &edge.kind, created_at });
    let added: Vec<_> = card.edges.iter().filter(|edge| !is_kept(edge)).map(written).collect();
    kept.into_iter().map(|(_, item)| item).chain(added).collect()
}

pub(super) fn card_of(bead: &Task, mut rest: Object) -> Object {
    let mut remembered: Object = rest.get(CARD_STASH).unwrap_or_default();
    if !remembered.is_empty() {
        rest.take(CARD_STASH);
    }
    let former = remembered.get::<String>("status").map(|word| Status::from_either_word(&word));
    let former = former.map(|status| (status, remembered.has("deferred")));
    let status = if remembered.has(HELD) && bead.status == Status::Blocked { &Status::Open } else { &bead.status };
    let standing = former.filter(|former| bead_status(former) == *status).unwrap_or_else(|| card_standing(status));
    let kind = remembered.get::<Kind>("type").filter(|kind| bead_kind(kind) == bead.kind).unwrap_or(bead.kind.clone());

    let parent = bead.parents().take(1).map(|parent| Edge::new(EdgeKind::ParentChild, parent.clone()));
    let edges = parent.chain(bead.dependencies().map(|on| Edge::new(EdgeKind::Blocks, on.clone()))).collect();
    let card = Task { status: standing.0.clone(), kind, edges, ..bead.clone() };
    let mut object = Object::card_outline(&card);
    object.set_optional("deferred", standing.1.then_some(true));

    let mut stash = rest.split_off(&CARD_ONLY);
    if bead_status(&standing) != *status {
        stash.set("status", status);
    }
    let edges = rest.list("dependencies");
    if serde_json::to_value(&edges).ok() != serde_json::to_value(bead_edges(&card, Vec::new())).ok() {
        stash.set("dependencies", edges);
    }
    rest.split_off(&BEAD_ONLY);
    if let Some(listed) =
        remembered.take("acceptance_criteria").filter(|listed| record::criteria(listed) == bead.acceptance_criteria)
    {
        rest.set("acceptance_criteria", listed);
    }
    object.fill_from(rest);
    if !stash.is_empty() {
        object.set(BEADS_STASH, stash);
    }
    object
}

/// `now` stands in for times that a hand-written card lacks, because trackers insist on them.
pub(super) fn bead_of(card: &Task, mut rest: Object, now: Timestamp) -> Object {
    let mut remembered: Object = rest.get(BEADS_STASH).unwrap_or_default();
    if !remembered.is_empty() {
        rest.take(BEADS_STASH);
    }
    let standing = (card.status.clone(), card.flags.deferred);
    let status = remembered.get::<Status>("status").filter(|former| card_standing(former) == standing);
    let status = status.unwrap_or_else(|| bead_status(&standing));
    let edges = bead_edges(card, remembered.list("dependencies"));
    remembered.split_off(&BEAD_ONLY);

    let mut stash = Object::default();
    if card_standing(&status) != standing {
        stash.set("status", Tracker::Cards.word(&card.status));
        stash.set_optional("deferred", card.flags.deferred.then_some(true));
    }
    if bead_kind(&card.kind) != card.kind {
        stash.set("type", &card.kind);
    }
    if let Some(listed) = rest.get::<Vec<Box<RawValue>>>("acceptance_criteria") {
        stash.set("acceptance_criteria", listed);
        rest.set("acceptance_criteria", &card.acceptance_criteria);
    }

    let mut object = Object::default();
    object.set("id", &card.id);
    object.set("title", &card.title);
    object.set_optional("description", (!card.description.is_empty()).then_some(&card.description));
    object.set("status", status);
    object.set("priority", card.priority);
    object.set("issue_type", bead_kind(&card.kind));
    object.set_optional("assignee", card.assignee.as_ref());
    rest.split_off(&[&CARD_ONLY[..], &BEAD_ONLY, &["description"]].concat());
    object.fill_from(rest);
    object.fill_from(remembered);
    make_strict(&mut object, card, now);
    object.set_optional("dependencies", (!edges.is_empty()).then_some(edges));
    object.set_optional(CARD_STASH, (!stash.is_empty()).then_some(stash));
    object
}

/// Makes an open bead `blocked`, in a way that an import undoes.
pub(super) fn block_for_decision(bead: &mut Object) {
    let mut stash: Object = bead.get(CARD_STASH).unwrap_or_default();
    stash.set(HELD, true);
    bead.set(CARD_STASH, stash);
    bead.set("status", Status::Blocked);
}

pub(super) fn is_blocked_for_decision(bead: &Object) -> bool {
    bead.get::<Object>(CARD_STASH).is_some_and(|stash| stash.has(HELD))
}

/// Respells what FORGE reads leniently and a tracker would not.
fn make_strict(bead: &mut Object, card: &Task, now: Timestamp) {
    let created_at = card.created_at.or(card.updated_at).unwrap_or(now);
    let updated_at = card.updated_at.unwrap_or(created_at);
    let times = [
        ("created_at", Some(created_at)),
        ("updated_at", Some(updated_at)),
        ("started_at", card.started_at),
        ("closed_at", card.closed_at.or((card.status == Status::Closed).then_some(updated_at))),
        ("defer_until", card.defer_until),
    ];
    for (name, time) in times {
        let is_strict =
            bead.get::<String>(name).is_some_and(|text| text.contains('T') && text.parse::<Timestamp>().is_ok());
        if time.is_some() && !is_strict {
            bead.set(name, time);
        }
    }
    if bead.has("labels") && bead.get::<Vec<String>>("labels").is_none() {
        bead.set("labels", &card.labels);
    }
}
