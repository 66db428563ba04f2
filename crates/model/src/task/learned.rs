//! The places that `Sort::Learned` goes by. `forge-learning` works them out.

use std::cmp::Ordering;
use std::collections::HashMap;

use super::listing::compare;
use super::{BoardTask, Sort};
use crate::ids::TaskKey;

/// Where each ready task stands in its own workspace, from 0 for the first to under 1.
#[derive(Debug, Clone, Default)]
pub struct LearnedOrder(HashMap<TaskKey, (f64, Vec<String>)>);

impl LearnedOrder {
    /// Takes one workspace's tasks in their order, with the reasons. Two models' own numbers could not be compared.
    pub fn add(&mut self, in_order: Vec<(BoardTask<'_>, Vec<String>)>) {
        let count = in_order.len() as f64;
        for (place, (task, reasons)) in in_order.into_iter().enumerate() {
            self.0.insert(task.key(), (place as f64 / count, reasons));
        }
    }

    pub(super) fn reasons(&self, task: BoardTask<'_>) -> Vec<String> {
        self.0.get(&task.key()).map(|(_, reasons)| reasons.clone()).unwrap_or_default()
    }

    /// Tasks that have no place come last.
    pub(super) fn compare(&self, a: BoardTask<'_>, b: BoardTask<'_>, sort: Sort) -> Ordering {
        let place = |task: BoardTask<'_>| self.0.get(&task.key()).map_or(1.0, |&(place, _)| place);
        let learned = if sort == Sort::Learned { place(a).total_cmp(&place(b)) } else { Ordering::Equal };
        learned.then_with(|| compare(a, b, sort))
    }
}
