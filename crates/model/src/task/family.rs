//! Parent edges as a forest, with progress rolled up it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Board;

/// Counts all the tasks below one, at any depth.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Progress {
    pub done: usize,
    /// These are closed, and not among the done.
    pub dropped: usize,
    pub total: usize,
}

impl Progress {
    pub fn unfinished(self) -> usize {
        self.total - self.done - self.dropped
    }
}

/// `1 of 3 done, 1 dropped`
impl std::fmt::Display for Progress {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} of {} done", self.done, self.total)?;
        if self.dropped > 0 { write!(f, ", {} dropped", self.dropped) } else { Ok(()) }
    }
}

#[derive(Debug)]
pub(super) struct Family {
    parents: Vec<Option<usize>>,
    children: Vec<Vec<usize>>,
    parents_first: Vec<usize>,
    progress: Vec<Progress>,
}

impl Family {
    pub fn of(board: &Board, mut parents: Vec<Option<usize>>) -> Self {
        break_loops(&mut parents);

        let mut children = vec![Vec::new(); board.size()];
        let mut parents_first = Vec::with_capacity(board.size());
        for (task, parent) in parents.iter().enumerate() {
            parent.map_or(&mut parents_first, |parent| &mut children[parent]).push(task);
        }
        for next in 0..board.size() {
            parents_first.extend(&children[parents_first[next]]);
        }

        let mut progress = vec![Progress::default(); board.size()];
        for &task in parents_first.iter().rev() {
            let Some(parent) = parents[task] else { continue };
            progress[parent].total += progress[task].total + 1;
            let own = board.visible(task).filter(|task| task.is_finished()).map(|task| task.record().is_dropped());
            progress[parent].done += progress[task].done + usize::from(own == Some(false));
            progress[parent].dropped += progress[task].dropped + usize::from(own == Some(true));
        }
        Self { parents, children, parents_first, progress }
    }

    pub fn parent(&self, task: usize) -> Option<usize> {
        self.parents[task]
    }

    pub fn children(&self, task: usize) -> &[usize] {
        &self.children[task]
    }

    pub fn parents_first(&self) -> &[usize] {
        &self.parents_first
    }

    pub fn progress(&self, task: usize) -> Progress {
        self.progress[task]
    }
}

/// Makes a root of one task in each loop of parents.
fn break_loops(parents: &mut [Option<usize>]) {
    let mut reached_from = vec![None; parents.len()];
    for start in 0..parents.len() {
        let mut next = Some(start);
        while let Some(task) = next.filter(|&task| reached_from[task].is_none()) {
            reached_from[task] = Some(start);
            next = parents[task];
        }
        if let Some(task) = next.filter(|&task| reached_from[task] == Some(start)) {
            parents[task] = None;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::task::testing::{board, ids, tasks};
    use crate::workspace::Tracker;

    #[test]
    fn progress_counts_every_generation_and_no_tombstone() {
        let specs = "s closed parent-child>a, e, a parent-child>e, b closed parent-child>e, x tombstone parent-child>e";
        let board = board(Tracker::Br, tasks(specs));
        let progress = |id| board.get(id).unwrap().progress();
        assert_eq!(progress("e"), Some(Progress { done: 2, dropped: 0, total: 3 }));
        assert_eq!((progress("a"), progress("b")), (Some(Progress { done: 1, dropped: 0, total: 1 }), None));
    }

    #[test]
    fn a_loop_of_parents_gets_a_root() {
        let board = board(Tracker::Br, tasks("a parent-child>b, b parent-child>a, c parent-child>c"));
        assert_eq!(ids(board.parents_first()), ["a", "c", "b"]);
    }
}
