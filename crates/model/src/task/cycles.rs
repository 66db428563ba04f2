//! Orders a graph that may have cycles.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

/// The nodes `0..count` in groups, where each cycle lies within one group.
#[derive(Debug)]
pub struct Groups {
    /// Every edge between two groups points from an earlier one to a later one.
    pub in_order: Vec<Vec<usize>>,
    /// Each node's place in `in_order`.
    pub of: Vec<usize>,
}

impl Groups {
    pub fn new(count: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> Self {
        let mut graph = DiGraph::<(), (), usize>::with_capacity(count, count);
        for _ in 0..count {
            graph.add_node(());
        }
        graph.extend_with_edges(edges);
        // Kosaraju's, because petgraph's Tarjan recurses and a long chain would overflow the stack.
        let groups = kosaraju_scc(&graph).into_iter().rev();
        let in_order: Vec<Vec<usize>> = groups.map(|group| group.into_iter().map(NodeIndex::index).collect()).collect();
        let mut of = vec![0; count];
        for (place, group) in in_order.iter().enumerate() {
            for &node in group {
                of[node] = place;
            }
        }
        Self { in_order, of }
    }

    /// Whether an edge between these two is part of a cycle.
    pub fn is_cyclic(&self, from: usize, to: usize) -> bool {
        self.of[from] == self.of[to]
    }
}
