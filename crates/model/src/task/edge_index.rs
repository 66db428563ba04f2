//! A store's edges, resolved once to positions in its list of tasks.

use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};

use super::{Edge, EdgeKind, Status, Task};
use crate::ids::TaskId;

#[derive(Debug, Default)]
pub(super) struct EdgeIndex {
    positions: HashMap<TaskId, usize>,
    is_deleted: Vec<bool>,
    /// The target of every edge, task after task, and where each task's begin.
    targets: Vec<Option<usize>>,
    first_edges: Vec<usize>,
    first_parents: Vec<Option<usize>>,
    children: Vec<Vec<usize>>,
    dependants: Vec<Vec<usize>>,
    outward: Vec<(usize, TaskId)>,
}

impl EdgeIndex {
    pub fn new(tasks: &[Arc<Task>]) -> Self {
        let mut index = Self {
            positions: HashMap::with_capacity(tasks.len()),
            first_parents: vec![None; tasks.len()],
            children: vec![Vec::new(); tasks.len()],
            dependants: vec![Vec::new(); tasks.len()],
            ..Self::default()
        };
        for (position, task) in tasks.iter().enumerate() {
            index.positions.insert(task.id.clone(), position);
            index.is_deleted.push(task.status == Status::Tombstone);
        }
        for (position, task) in tasks.iter().enumerate() {
            index.first_edges.push(index.targets.len());
            task.edges.iter().for_each(|edge| index.add(position, edge));
        }
        index
    }

    fn add(&mut self, position: usize, edge: &Edge) {
        let target = self.position(edge.target.as_str());
        self.targets.push(target);
        let Some(target) = target else {
            self.outward.extend(edge.kind.is_blocking().then(|| (position, edge.target.clone())));
            return;
        };
        if self.is_deleted[position] {
            return;
        }
        if edge.kind == EdgeKind::ParentChild && !self.is_deleted[target] {
            self.first_parents[position].get_or_insert(target);
        }
        let incoming = match &edge.kind {
            EdgeKind::ParentChild => &mut self.children[target],
            kind if kind.is_blocking() => &mut self.dependants[target],
            _ => return,
        };
        if incoming.last() != Some(&position) {
            incoming.push(position);
        }
    }

    pub fn position(&self, id: &str) -> Option<usize> {
        self.positions.get(id).copied()
    }

    /// Each blocking edge whose target is not in the store, as its task's position and that target.
    pub fn outward(&self) -> &[(usize, TaskId)] {
        &self.outward
    }

    pub fn is_deleted(&self, position: usize) -> bool {
        self.is_deleted[position]
    }

    /// The edges of `task`, which is at `position`, each with its target's position.
    pub fn edges<'a>(&'a self, position: usize, task: &'a Task) -> impl Iterator<Item = (&'a Edge, Option<usize>)> {
        task.edges.iter().zip(self.targets[self.first_edges[position]..].iter().copied())
    }

    pub fn parents<'a>(&'a self, position: usize, task: &'a Task) -> impl Iterator<Item = usize> {
        self.edges(position, task)
            .filter(|(edge, _)| edge.kind == EdgeKind::ParentChild)
            .filter_map(|(_, parent)| parent)
    }

    /// For each task, the first of its parents that is not deleted.
    pub fn first_parents(&self) -> &[Option<usize>] {
        &self.first_parents
    }

    pub fn children(&self, position: usize) -> &[usize] {
        &self.children[position]
    }

    /// The tasks that have a blocking edge to this one.
    pub fn dependants(&self, position: usize) -> &[usize] {
        &self.dependants[position]
    }
}
