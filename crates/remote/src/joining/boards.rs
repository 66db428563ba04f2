//! The boards of the projects whose home is a host.

use std::sync::Arc;

use forge_model::Timestamp;
use forge_model::health::Freshness;
use forge_model::task::{Board, Scoring, across};
use forge_model::workspace::{Workspace, Writer};

use super::parts::Part;
use crate::layout::Place;

/// Remembers them, since working one out takes long.
#[derive(Debug, Default)]
pub struct Boards {
    known: Vec<Arc<Board>>,
    /// The same, with the dependencies between them followed.
    joined: Vec<Arc<Board>>,
    scoring: Scoring,
    /// Rises whenever they change.
    pub changes: u64,
}

impl Boards {
    pub fn of(&mut self, parts: &[Part], scoring: &Scoring, now: Timestamp) -> Vec<Arc<Board>> {
        if self.scoring != *scoring {
            self.scoring = scoring.clone();
            self.known.clear();
            self.joined.clear();
        }
        let mut boards = Vec::new();
        for part in parts {
            let homes = part.layout.places.iter().filter(|place| place.is_home);
            boards.extend(homes.filter_map(|place| self.board(part, place, now)));
        }
        if !boards.iter().map(Arc::as_ptr).eq(self.known.iter().map(Arc::as_ptr)) {
            self.changes += 1;
            self.joined = across::join(&boards);
            self.known = boards;
        }
        self.joined.clone()
    }

    /// `None` until its tasks have come, so that nothing waits for them.
    fn board(&self, part: &Part, place: &Place, now: Timestamp) -> Option<Arc<Board>> {
        let picture = part.status.picture.as_ref()?;
        let set = picture.boards.get(&place.own_folder)?;
        let own = &picture.outline.checkouts.iter().find(|one| one.workspace.path == place.own_folder)?.workspace;
        let mut workspace = Workspace { name: place.name.clone(), path: place.path.clone(), ..own.clone() };
        if !part.status.is_live() {
            let what = if part.is_gone() { "is gone" } else { "does not answer" };
            workspace.writer = Writer::ReadOnly { reason: format!("its home, {}, {what}", part.layout.host) };
            workspace.freshness = Freshness::after_failure(part.status.as_of);
        } else if workspace.freshness == Freshness::Loading {
            workspace.freshness = Freshness::Unavailable;
        }
        Some(match self.known.iter().find(|known| known.workspace.path == workspace.path) {
            Some(known) if known.workspace == workspace && Arc::ptr_eq(known.set(), set) && known.holds_at(now) => {
                known.clone()
            }
            Some(known) => Arc::new(known.renewed(workspace, set.clone(), &self.scoring, now)),
            None => Arc::new(Board::new(workspace, set.clone(), &self.scoring, now)),
        })
    }
}
