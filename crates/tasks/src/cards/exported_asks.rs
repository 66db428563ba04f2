//! Decisions and questions in a beads file. A bead has no field for them, so they ride along in its `card` object.

use std::collections::HashSet;
use std::path::Path;

use forge_model::action::Refusal;
use forge_model::ids::TaskId;
use forge_model::task::{Ask, Status, Task};

use super::asks::{self, Written};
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

/// Whether a bead has an ask, or an answer, that the folder lacks.
pub(super) fn has_news(root: &Path, bead: &Object) -> Result<bool, Refusal> {
    let packed = unpack(bead);
    Ok(!packed.is_empty() && asks::lacks_any(root, &packed)?)
}
