//! Decides which layer each node is in, and the order within each. dagre does most of that.

use std::collections::BTreeMap;

use dagre::graph::{Graph, GraphOptions};
use dagre::{EdgeLabel, LayoutOptions, NodeLabel, RankDir, Ranker};
use forge_model::graph::{NODE_HEIGHT, NODE_WIDTH};
use forge_model::task::cycles::Groups;

use super::untangle::untangle;

pub const NODE_GAP: f64 = 16.0;
const LINE_GAP: f64 = 8.0;
/// dagre's time grows with the layers that all edges cross together. Edges past this many are drawn without its help.
const CROSSED_LAYERS_LIMIT: usize = 2_000;
/// Nor does it get more edges than this, however short they are.
const EDGE_LIMIT: usize = 700;
/// Its best way of choosing layers takes minutes on some graphs with more edges than this.
const SIMPLEX_EDGE_LIMIT: usize = 150;

/// All that a layout depends on.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Shape {
    pub nodes: usize,
    pub edges: Vec<(usize, usize)>,
    pub lanes: Vec<Lane>,
}

/// Nodes that are to be in one frame.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Lane {
    pub nodes: Vec<usize>,
    pub has_heading: bool,
}

/// A node, or an edge passing through a layer.
pub struct Slot {
    pub owner: Owner,
    pub middle: f64,
}

#[derive(Clone, Copy)]
pub enum Owner {
    Node(usize),
    Edge(usize),
}

impl Slot {
    /// With half a gap on each side.
    pub fn room(&self) -> f64 {
        match self.owner {
            Owner::Node(_) => f64::from(NODE_HEIGHT) + NODE_GAP,
            Owner::Edge(_) => LINE_GAP,
        }
    }
}

/// The layers from left to right, each from top to bottom.
pub fn ordered(shape: &Shape) -> Vec<Vec<Slot>> {
    untangled(ask_dagre(shape), shape)
}

fn ask_dagre(shape: &Shape) -> Vec<Vec<Slot>> {
    let mut graph =
        Graph::<NodeLabel, EdgeLabel>::with_options(GraphOptions { directed: true, multigraph: true, compound: true });
    let names: Vec<String> = (0..shape.nodes).map(|node| node.to_string()).collect();
    for name in &names {
        graph.set_node(
            name,
            Some(NodeLabel { width: NODE_WIDTH.into(), height: NODE_HEIGHT.into(), ..NodeLabel::default() }),
        );
    }
    let ends = |edge: usize| (names[shape.edges[edge].0].as_str(), names[shape.edges[edge].1].as_str());
    let guided = affordable_edges(shape);
    for (from, to) in guided.iter().map(|&edge| ends(edge)) {
        graph.set_edge(from, to, Some(EdgeLabel::default()), None);
    }
    let ranker = if guided.len() <= SIMPLEX_EDGE_LIMIT { Ranker::NetworkSimplex } else { Ranker::TightTree };
    let options = LayoutOptions {
        rankdir: RankDir::LR,
        ranker,
        nodesep: NODE_GAP,
        edgesep: LINE_GAP,
        ..LayoutOptions::default()
    };
    dagre::layout(&mut graph, Some(options));

    let mut layers: BTreeMap<i64, Vec<Slot>> = BTreeMap::new();
    let middle_of = |name: &str| graph.node(name).and_then(|node| node.x.zip(node.y)).unwrap_or_default();
    for (node, (x, middle)) in names.iter().map(|name| middle_of(name)).enumerate() {
        layers.entry(x.round() as i64).or_default().push(Slot { owner: Owner::Node(node), middle });
    }
    for edge in guided {
        let (from, to) = ends(edge);
        let points = graph.edge(from, to, None).map_or(&[][..], |label| &label.points);
        // Its ends lie on the nodes' borders, and its other points in layers or between them.
        for point in points.iter().skip(1).rev().skip(1) {
            if let Some(layer) = layers.get_mut(&(point.x.round() as i64)) {
                layer.push(Slot { owner: Owner::Edge(edge), middle: point.y });
            }
        }
    }
    let in_order = |mut layer: Vec<Slot>| {
        layer.sort_by(|a, b| a.middle.total_cmp(&b.middle));
        layer
    };
    layers.into_values().map(in_order).collect()
}

/// Slots change owners and keep their heights.
fn untangled(mut layers: Vec<Vec<Slot>>, shape: &Shape) -> Vec<Vec<Slot>> {
    let owners: Vec<Owner> = layers.iter().flatten().map(|slot| slot.owner).collect();
    let mut numbers = 0..;
    let mut order: Vec<Vec<usize>> = layers.iter().map(|layer| numbers.by_ref().take(layer.len()).collect()).collect();
    let mut of_node = vec![(0, 0); shape.nodes];
    let mut routes = vec![Vec::new(); shape.edges.len()];
    for (layer, &slot) in
        order.iter().enumerate().flat_map(|(layer, slots)| slots.iter().map(move |slot| (layer, slot)))
    {
        match owners[slot] {
            Owner::Node(node) => of_node[node] = (layer, slot),
            Owner::Edge(edge) => routes[edge].push((layer, slot)),
        }
    }
    let mut segments = Vec::new();
    for (mut route, &(from, to)) in routes.into_iter().zip(&shape.edges) {
        route.extend([of_node[from], of_node[to]]);
        route.sort_unstable();
        segments.extend(route.windows(2).filter(|pair| pair[0].0 + 1 == pair[1].0).map(|pair| (pair[0].1, pair[1].1)));
    }
    untangle(&mut order, &segments);
    for (slot, &moved) in layers.iter_mut().flatten().zip(order.iter().flatten()) {
        slot.owner = owners[moved];
    }
    layers
}

/// The edges that say the most about layers, as many as dagre can lay out quickly.
pub fn affordable_edges(shape: &Shape) -> Vec<usize> {
    let groups = Groups::new(shape.nodes, shape.edges.iter().copied());
    let mut earlier = vec![Vec::new(); shape.nodes];
    for &(from, to) in &shape.edges {
        earlier[to].push(from);
    }
    let mut depths = vec![0_usize; shape.nodes];
    for &node in groups.in_order.iter().flatten() {
        depths[node] = earlier[node].iter().map(|&from| depths[from] + 1).max().unwrap_or(0);
    }
    let span = |&edge: &usize| depths[shape.edges[edge].0].abs_diff(depths[shape.edges[edge].1]).max(1);
    let mut edges: Vec<usize> =
        (0..shape.edges.len()).filter(|&edge| shape.edges[edge].0 != shape.edges[edge].1).collect();
    // Each node's first edge comes before any node's second, so that none is left without a layer of its own.
    edges.sort_by_key(span);
    let mut counts = vec![0; shape.nodes];
    edges.sort_by_cached_key(|&edge| {
        let (from, to) = shape.edges[edge];
        counts[from] += 1;
        counts[to] += 1;
        counts[from].min(counts[to])
    });
    edges.truncate(EDGE_LIMIT);
    let mut spent = 0;
    edges.retain(|edge| {
        spent += span(edge);
        spent <= CROSSED_LAYERS_LIMIT
    });
    edges.sort_unstable();
    edges
}
