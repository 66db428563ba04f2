//! Decisions and questions in a beads file. A bead has no field for them, so they ride along in its `card` object.

use std::collections::{HashMap, HashSet};

use forge_model::Timestamp;
use forge_model::ids::TaskId;
use forge_model::task::{Ask, AskKind, Status, Task};

use super::asks::Written;
use super::object::Object;
use super::translate::{self, CARD_STASH};

/// The unfinished cards that an open decision holds: its own, and all below that.
pub(super) fn held_by_decisions<'a>(cards: &'a [impl AsRef<Task>], asks: &[Ask]) -> HashSet<&'a TaskId> {
    let unfinished: Vec<&Task> = cards.iter().map(AsRef::as_ref).filter(|card| !card.is_finished()).collect();
    let decided_on: HashSet<&TaskId> = asks.iter().filter(|ask| ask.holds_its_task()).map(|ask| &ask.task).collect();
    let mut held = HashSet::new();
    loop {
        let before = held.len();
        for card in &unfinished {
            if decided_on.contains(&card.id) || card.parents().any(|parent| held.contains(parent)) {
                held.insert(&card.id);
            }
        }
        if held.len() == before {
            return held;
        }
    }
}

/// When a card's own asks, or a hold from above it, may last have changed. The card's `updated_at` says neither.
pub(super) fn last_change(card: &Task, cards: &HashMap<&TaskId, &Task>, asks: &[Ask]) -> Option<Timestamp> {
    let mut lineage = vec![card];
    let mut next = 0;
    while let Some(&member) = lineage.get(next) {
        for parent in member.parents().filter_map(|parent| cards.get(parent)) {
            if lineage.iter().all(|known| known.id != parent.id) {
                lineage.push(parent);
            }
        }
        next += 1;
    }
    let is_from_above =
        |ask: &Ask| ask.asked.kind == AskKind::Decision && lineage[1..].iter().any(|member| member.id == ask.task);
    let bearing = asks.iter().filter(|ask| ask.task == card.id || is_from_above(ask));
    let asked = bearing.map(|ask| ask.asked_at.max(ask.answered_at)).max()?;
    // Moving or finishing a card between the decision and this one changes the hold too.
    let between = lineage.iter().filter(|_| asks.iter().any(is_from_above));
    between.map(|member| member.updated_at).chain([asked]).max()?
}

/// Keeps a tracker from offering a held card's bead as ready.
pub(super) fn hold(bead: &mut Object) {
    if bead.get::<Status>("status") == Some(Status::Open) {
        translate::block_for_decision(bead);
    }
}

/// Puts a bead's own asks in it.
pub(super) fn pack(bead: &mut Object, id: &TaskId, all: &[Written]) {
    let own: Vec<&Object> = all.iter().filter(|ask| ask.tasks.contains(id)).map(|ask| &ask.object).collect();
    if !own.is_empty() {
        let mut stash: Object = bead.get(CARD_STASH).unwrap_or_default();
        stash.set("asks", own);
        bead.set(CARD_STASH, stash);
    }
}

pub(super) fn unpack(bead: &Object) -> Vec<Object> {
    bead.get::<Object>(CARD_STASH).and_then(|stash| stash.get("asks")).unwrap_or_default()
}
