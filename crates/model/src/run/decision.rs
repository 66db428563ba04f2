//! The decision that a failed run asks for.

use super::{Attempt, Run};
use crate::task::{Ask, Board};

/// A failed run's decision is stored with no program's output, and is shown with it.
pub fn with_output(ask: &Ask, board: &Board, runs: &[Run]) -> Ask {
    let mut shown = ask.clone();
    if !ask.is_open() {
        return shown;
    }
    let is_its = |run: &&Run| run.decision.as_ref() == Some(&ask.id) && run.is_for(&board.workspace.path, &ask.task);
    let output = runs.iter().find(is_its).and_then(|run| run.attempts.last()).map_or("", Attempt::output_of_failure);
    if !shown.asked.context.contains(output) {
        shown.asked.context = format!("{}\n{output}", shown.asked.context);
    }
    shown
}
