//! A store's edges, resolved to positions in its list of tasks.

use std::sync::Arc;

use foldhash::HashMap;

use super::{EdgeKind, Status, Task};
use crate::ids::TaskId;

#[derive(Debug, Default)]
pub(super) struct Links {
    positions: HashMap<TaskId, usize>,
    children: Vec<Vec<usize>>,
    dependants: Vec<Vec<usize>>,
}

impl Links {
    pub fn new(tasks: &[Arc<Task>]) -> Self {
        let mut links = Self {
            positions: tasks.iter().enumerate().map(|(position, task)| (task.id.clone(), position)).collect(),
            children: vec![Vec::new(); tasks.len()],
            dependants: vec![Vec::new(); tasks.len()],
        };
        for (position, task) in tasks.iter().enumerate().filter(|(_, task)| task.status != Status::Tombstone) {
            for edge in &task.edges {
                let Some(target) = links.position(edge.target.as_str()) else { continue };
                let incoming = match &edge.kind {
                    EdgeKind::ParentChild => &mut links.children[target],
                    kind if kind.is_blocking() => &mut links.dependants[target],
                    _ => continue,
                };
                if incoming.last() != Some(&position) {
                    incoming.push(position);
                }
            }
        }
        links
    }

    pub fn position(&self, id: &str) -> Option<usize> {
        self.positions.get(id).copied()
    }

    pub fn children(&self, position: usize) -> &[usize] {
        &self.children[position]
    }

    /// The tasks that have a blocking edge to this one.
    pub fn dependants(&self, position: usize) -> &[usize] {
        &self.dependants[position]
    }

    pub fn parents<'a>(&'a self, task: &'a Task) -> impl Iterator<Item = usize> + 'a {
        task.parents().filter_map(|parent| self.position(parent.as_str()))
    }
}
