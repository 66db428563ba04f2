//! A board part of the way through a change to several tasks. Each is judged by what the earlier ones have left.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::cautions::unfinished_below;
use super::{Refusal, TaskChange, Verdict, check_change};
use crate::ids::TaskId;
use crate::refuse;
use crate::task::Board;

/// A board as it would be after each task of a selection had been changed in turn.
#[derive(Debug)]
pub struct Forecast<'a> {
    start: &'a Board,
    change: &'a TaskChange,
    latest: Option<Board>,
    /// Closed, and not yet so in `latest`. No other change bears on what may be done to another task.
    pending: Vec<TaskId>,
}

impl<'a> Forecast<'a> {
    pub fn new(start: &'a Board, change: &'a TaskChange) -> Self {
        Self { start, change, latest: None, pending: Vec::new() }
    }

    /// Whether this task may be changed next.
    pub fn check(&mut self, id: &TaskId, now: Timestamp, zone: &TimeZone) -> Result<Verdict, Refusal> {
        let change = self.change;
        let check_on = |board: &Board| match board.get(id.as_str()) {
            Some(task) => check_change(task, change, now, zone),
            None => refuse!("There is no task {id} any more"),
        };
        // Closing a task holds no other, so only a refusal can be out of date. That saves working out most boards.
        check_on(self.latest.as_ref().unwrap_or(self.start)).or_else(|_| check_on(self.board()))
    }

    pub fn note_changed(&mut self, id: &TaskId) {
        if matches!(self.change, TaskChange::Close { .. }) {
            self.pending.push(id.clone());
        }
    }

    /// A sentence for each task that has been closed with unfinished tasks still below it.
    pub fn left_unfinished(&mut self) -> Vec<String> {
        let start = self.start;
        self.board().changed_since(start).filter_map(unfinished_below).collect()
    }

    fn board(&mut self) -> &Board {
        if !self.pending.is_empty() {
            let closed = std::mem::take(&mut self.pending);
            self.latest = Some(self.latest.as_ref().unwrap_or(self.start).with_closed(&closed));
        }
        self.latest.as_ref().unwrap_or(self.start)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::task::sort_for_finishing;
    use crate::task::testing::{NOW, board, tasks};
    use crate::workspace::Tracker;

    /// Closes all but the task `x`, and checks what is said.
    #[track_caller]
    fn check(tracker: Tracker, specs: &str, expected: &[&str]) {
        let board = board(tracker, tasks(specs));
        let close = TaskChange::Close { reason: String::new(), drop: false };
        let mut chosen: Vec<_> = board.tasks().filter(|task| task.id().as_str() != "x").collect();
        sort_for_finishing(&mut chosen);
        let mut forecast = Forecast::new(&board, &close);
        let mut said = Vec::new();
        for task in chosen {
            match forecast.check(task.id(), NOW, &TimeZone::UTC) {
                Ok(_) => forecast.note_changed(task.id()),
                Err(refusal) => said.push(refusal.to_string()),
            }
        }
        said.extend(forecast.left_unfinished());
        assert_eq!(said, expected);
    }

    #[test]
    fn whole_chains_and_epics_close_with_nothing_to_say() {
        for tracker in [Tracker::Cards, Tracker::Br, Tracker::Bd] {
            check(tracker, "a blocks>b, b blocks>c, c, f blocks>e, g parent-child>f, e, h parent-child>e", &[]);
        }
    }

    #[test]
    fn a_task_that_is_left_out_still_holds_others() {
        let specs = "e, a parent-child>e blocks>x, b parent-child>e, x";
        let held = "a cannot be closed, because it waits on x; it can be dropped, with a reason";
        check(Tracker::Cards, specs, &[held, "e still has 1 unfinished task below it"]);
        check(Tracker::Bd, specs, &["bd does not close a while x is open", "bd does not close e while a is open"]);
    }
}
