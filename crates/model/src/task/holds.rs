//! What holds each task back, by the rule of the tracker that owns it.
//!
//! The trackers disagree in many corners. `docs/tasks.md` sets their rules side by side.

use std::collections::VecDeque;

use super::edge_index::EdgeIndex;
use super::{BdSeries, Edge, EdgeKind, Gate, Status, Task, TaskSet};
use crate::ids::TaskId;
use crate::workspace::Tracker;

/// br stops passing a hold from parent to child after this many generations.
pub(super) const BR_GENERATIONS: usize = 50;

/// For each task, the ids that hold it: blockers first, then decisions, then parents that are themselves held.
pub(super) fn holds(set: &TaskSet, index: &EdgeIndex, tracker: Tracker) -> Vec<Vec<TaskId>> {
    let rule = Rule { set, index, tracker };
    let mut holds: Vec<Vec<TaskId>> = (0..set.tasks.len()).map(|task| rule.blockers(task)).collect();
    for decision in set.asks.iter().filter(|ask| ask.holds_its_task()) {
        if let Some(task) = index.position(decision.task.as_str()).filter(|&task| !set.tasks[task].is_finished()) {
            holds[task].push(decision.id.clone());
        }
    }
    let generations = match tracker {
        Tracker::Br => BR_GENERATIONS,
        Tracker::Bd | Tracker::Cards => usize::MAX,
        Tracker::BeadRs => 0,
    };
    let mut held: VecDeque<(usize, usize)> =
        (0..holds.len()).filter(|&task| !holds[task].is_empty()).map(|task| (task, 0)).collect();
    while let Some((parent, generation)) = held.pop_front().filter(|&(_, generation)| generation < generations) {
        let parent_id = &set.tasks[parent].id;
        for &child in index.children(parent).iter().filter(|&&child| rule.can_be_held(&set.tasks[child])) {
            if holds[child].is_empty() {
                held.push_back((child, generation + 1));
            }
            if !holds[child].contains(parent_id) {
                holds[child].push(parent_id.clone());
            }
        }
    }
    holds
}

/// Whether br leaves this row out when it loads a file.
pub(super) fn br_discards(task: &Task) -> bool {
    task.flags.ephemeral || task.id.as_str().contains("-wisp-")
}

/// Whether bd counts this task as still in play.
fn bd_is_active(task: &Task) -> bool {
    !task.is_finished() && task.status != Status::Pinned
}

struct Rule<'a> {
    set: &'a TaskSet,
    index: &'a EdgeIndex,
    tracker: Tracker,
}

impl Rule<'_> {
    fn can_be_held(&self, task: &Task) -> bool {
        match self.tracker {
            // Even a closed task: br passes its hold on to its children.
            Tracker::Br => !br_discards(task),
            Tracker::Bd => bd_is_active(task),
            Tracker::BeadRs => true,
            Tracker::Cards => !task.is_finished(),
        }
    }

    fn blockers(&self, position: usize) -> Vec<TaskId> {
        let task = &*self.set.tasks[position];
        if !self.can_be_held(task) {
            return Vec::new();
        }
        let holding = self.index.edges(position, task).filter(|&(edge, target)| self.edge_holds(edge, target));
        let mut blockers: Vec<TaskId> = holding.map(|(edge, _)| edge.target.clone()).collect();
        blockers.sort_unstable();
        blockers.dedup();
        blockers
    }

    fn edge_holds(&self, edge: &Edge, position: Option<usize>) -> bool {
        let target = position.map(|position| &*self.set.tasks[position]);
        match (self.tracker, &edge.kind) {
            (_, EdgeKind::Other(_)) => false,
            (Tracker::Br, _) if edge.target.is_external() => !self.set.provided.contains(&edge.target),
            (_, EdgeKind::ParentChild) => false,
            (Tracker::Br, _) => target.is_none_or(|target| br_discards(target) || !target.is_finished()),
            (Tracker::Bd, EdgeKind::WaitsFor) => position.is_some_and(|target| self.bd_gate_is_shut(target, edge)),
            (Tracker::Bd, _) => target.is_some_and(bd_is_active),
            (Tracker::Cards, _) => match target {
                Some(target) => !target.is_finished(),
                None => !self.set.provided.contains(&edge.target),
            },
            (Tracker::BeadRs, kind) => *kind == EdgeKind::Blocks && target.is_none_or(|target| !target.is_finished()),
        }
    }

    fn bd_gate_is_shut(&self, target: usize, edge: &Edge) -> bool {
        let is_current = self.set.bd == BdSeries::Current;
        if is_current && edge.also_blocks && bd_is_active(&self.set.tasks[target]) {
            return true;
        }
        let gate = edge.gate.unwrap_or(if is_current { Gate::AllChildren } else { Gate::AnyChild });
        let children = || self.index.children(target).iter().map(|&child| &*self.set.tasks[child]);
        let released = gate == Gate::AnyChild && children().any(|child| child.status == Status::Closed);
        !released && children().any(bd_is_active)
    }
}
