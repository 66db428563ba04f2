//! Puts one connected set of nodes in layers with few crossings. dagre chooses the layers and the order in each.

use std::collections::{BTreeMap, HashMap};
use std::ops::Add;
use std::sync::{Arc, Mutex, PoisonError};

use dagre::graph::{Graph, GraphOptions};
use dagre::{EdgeLabel, LayoutOptions, NodeLabel, RankDir};
use forge_model::graph::{NODE_HEIGHT, NODE_WIDTH};
use forge_model::task::cycles::Groups;

const LAYER_GAP: i32 = 64;
const NODE_GAP: f64 = 14.0;
const LINE_GAP: f64 = 8.0;
/// dagre's time grows with the layers that all edges cross together. Edges past this many are drawn without its help.
const CROSSED_LAYERS_LIMIT: usize = 2_000;
/// dagre leaves layers up to four times as tall as their contents. They are squeezed to this much of the tallest.
const SLACK: f64 = 1.15;
const CACHED_SHAPES: usize = 256;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Point {
    pub x: i32,
    pub y: i32,
}

impl Add for Point {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { x: self.x + other.x, y: self.y + other.y }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Shape {
    pub nodes: usize,
    pub edges: Vec<(usize, usize)>,
}

#[derive(Debug)]
pub struct Layers {
    /// Each node's top left.
    pub corners: Vec<Point>,
    /// For each edge, where it meets the left of each layer between its ends, from left to right.
    pub waypoints: Vec<Vec<Point>>,
    pub size: Point,
}

/// Most changes to tasks leave the graph's shape as it was, and then nothing is laid out again.
#[derive(Debug, Default)]
pub struct Cache(Mutex<HashMap<Shape, Arc<Layers>>>);

impl Cache {
    /// The lock is held meanwhile, so that many tabs asking for one new shape cost one layout.
    pub(super) fn layers(&self, shape: Shape) -> Arc<Layers> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if known.len() >= CACHED_SHAPES {
            known.clear();
        }
        known.entry(shape).or_insert_with_key(|shape| Arc::new(lay_out(shape))).clone()
    }
}

/// A node, or an edge passing through a layer.
struct Slot {
    owner: Owner,
    middle: f64,
}

#[derive(Clone, Copy)]
enum Owner {
    Node(usize),
    Edge(usize),
}

impl Slot {
    /// With half a gap on each side.
    fn room(&self) -> f64 {
        match self.owner {
            Owner::Node(_) => f64::from(NODE_HEIGHT) + NODE_GAP,
            Owner::Edge(_) => LINE_GAP,
        }
    }
}

fn lay_out(shape: &Shape) -> Layers {
    let mut layers = ask_dagre(shape);
    let slots = || layers.iter().flatten();
    let spread = slots().map(|slot| slot.middle).fold(0.0, f64::max) + f64::from(NODE_HEIGHT);
    let tallest = layers.iter().map(|layer| layer.iter().map(Slot::room).sum()).fold(0.0, f64::max);
    let squeeze = (tallest * SLACK / spread).min(1.0);
    for layer in &mut layers {
        settle(layer, squeeze);
    }

    let slots = || layers.iter().flatten();
    let top = slots().map(|slot| slot.middle - slot.room() / 2.0).fold(f64::MAX, f64::min) + NODE_GAP / 2.0;
    let bottom = slots().map(|slot| slot.middle + slot.room() / 2.0).fold(f64::MIN, f64::max) - NODE_GAP / 2.0;
    let mut laid = Layers {
        corners: vec![Point::default(); shape.nodes],
        waypoints: vec![Vec::new(); shape.edges.len()],
        size: Point { x: 0, y: (bottom - top) as i32 },
    };
    for (x, layer) in (0..).map(|index| index * (NODE_WIDTH + LAYER_GAP)).zip(&layers) {
        laid.size.x = x + NODE_WIDTH;
        for slot in layer {
            let y = (slot.middle - top).round() as i32;
            match slot.owner {
                Owner::Node(node) => laid.corners[node] = Point { x, y: y - NODE_HEIGHT / 2 },
                Owner::Edge(edge) => laid.waypoints[edge].push(Point { x, y }),
            }
        }
    }
    laid
}

/// The layers from left to right, each from top to bottom.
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
    let options =
        LayoutOptions { rankdir: RankDir::LR, nodesep: NODE_GAP, edgesep: LINE_GAP, ..LayoutOptions::default() };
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

/// The shortest edges, as many as dagre can lay out quickly.
fn affordable_edges(shape: &Shape) -> Vec<usize> {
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
    edges.sort_by_key(span);
    let mut spent = 0;
    edges.retain(|edge| {
        spent += span(edge);
        spent <= CROSSED_LAYERS_LIMIT
    });
    edges.sort_unstable();
    edges
}

/// Moves a layer's slots as near to their squeezed places as they can be without overlapping or changing order.
/// This is isotonic regression, by pooling adjacent violators.
fn settle(layer: &mut [Slot], squeeze: f64) {
    let mut edge = 0.0;
    let offset = |slot: &Slot| {
        edge += slot.room();
        edge - slot.room() / 2.0
    };
    let offsets: Vec<f64> = layer.iter().map(offset).collect();
    // Runs of slots that touch, each with the sum of where its members would have it start.
    let mut runs: Vec<(f64, usize)> = Vec::new();
    let start = |&(sum, count): &(f64, usize)| sum / count as f64;
    for (slot, offset) in layer.iter().zip(&offsets) {
        let mut run = (slot.middle * squeeze - offset, 1);
        while let Some(above) = runs.pop_if(|above| start(above) > start(&run)) {
            run = (run.0 + above.0, run.1 + above.1);
        }
        runs.push(run);
    }
    let starts = runs.iter().flat_map(|run| std::iter::repeat_n(start(run), run.1));
    for ((slot, offset), start) in layer.iter_mut().zip(offsets).zip(starts) {
        slot.middle = start + offset;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check_apart(laid: &Layers) {
        for (index, a) in laid.corners.iter().enumerate() {
            assert!(a.y >= 0 && a.y + NODE_HEIGHT <= laid.size.y + 1 && a.x + NODE_WIDTH <= laid.size.x);
            assert!(laid.corners[..index].iter().all(|b| a.x != b.x || (a.y - b.y).abs() > NODE_HEIGHT));
        }
    }

    #[test]
    fn edges_point_right_and_pass_between_nodes_without_needless_crossings() {
        let shape = Shape { nodes: 6, edges: vec![(0, 3), (1, 2), (2, 5), (3, 4), (0, 4), (4, 5)] };
        let laid = lay_out(&shape);
        check_apart(&laid);
        assert!(shape.edges.iter().all(|&(from, to)| laid.corners[from].x < laid.corners[to].x));
        let [passing] = laid.waypoints[4][..] else { panic!("{:?}", laid.waypoints) };
        assert!(passing.x == laid.corners[3].x && !(0..=NODE_HEIGHT).contains(&(passing.y - laid.corners[3].y)));
        assert_eq!(laid.corners[1].y < laid.corners[3].y, laid.corners[2].y < laid.corners[4].y);
    }

    #[test]
    fn cycles_and_a_graph_too_tangled_for_dagre_still_get_places() {
        check_apart(&lay_out(&Shape { nodes: 3, edges: vec![(0, 0), (0, 1), (1, 0), (1, 2), (2, 0)] }));
        let edges =
            (0..120).flat_map(|to| (0..to).filter(move |from| (to - from) % 9 == 1).map(move |from| (from, to)));
        let shape = Shape { nodes: 120, edges: edges.collect() };
        assert!(affordable_edges(&shape).len() < shape.edges.len());
        check_apart(&lay_out(&shape));
    }
}
