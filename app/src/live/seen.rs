//! Which finished turns a person has seen. The list is this browser's, as the time of their last look is.

use forge_model::worker::{TurnOutcome, Worker};

use crate::prelude::*;

const KEY: &str = "forge-seen-turns";
const MOST_KEPT: usize = 500;

/// It is `None` until the page is live.
#[derive(Debug, Clone, Copy)]
pub struct SeenTurns(LastingSignal<Option<Vec<String>>>);

/// Names the turn, if the worker has simply finished one.
fn finished_turn(worker: &Worker) -> Option<String> {
    let turn = worker.ended_turn.as_ref().filter(|turn| turn.outcome == TurnOutcome::Finished)?;
    Some(format!("{}:{}", worker.id, turn.at.as_millisecond()))
}

fn stored() -> Vec<String> {
    let text = window().local_storage().ok().flatten().and_then(|storage| storage.get_item(KEY).ok()?);
    text.unwrap_or_default().lines().map(String::from).collect()
}

impl SeenTurns {
    pub(super) fn new() -> Self {
        let turns = LastingSignal::new(None);
        Effect::new(move || turns.set(Some(stored())));
        Self(turns)
    }

    /// Gives a test of whether the worker has finished a turn that has not been seen.
    pub fn has_news(self, worker: &Worker) -> impl Fn() -> bool + Send + Sync + use<> {
        let turn = finished_turn(worker);
        move || turn.as_ref().is_some_and(|turn| self.0.read().as_ref().is_some_and(|seen| !seen.contains(turn)))
    }

    pub fn mark(self, worker: &Worker) {
        let Some(turn) = finished_turn(worker).filter(|_| !document().hidden()) else { return };
        // Another tab may have added to it.
        let mut turns = stored();
        if !turns.contains(&turn) {
            turns.insert(0, turn);
            turns.truncate(MOST_KEPT);
            let _ = window().local_storage().ok().flatten().map(|storage| storage.set_item(KEY, &turns.join("\n")));
        }
        self.0.set(Some(turns));
    }
}
