//! Gives one connected set of nodes their places, in layers.

use std::collections::HashMap;
use std::ops::Add;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use forge_model::graph::{NODE_HEIGHT, NODE_WIDTH};

use super::order::{NODE_GAP, Owner, Slot, ordered};

pub const LAYER_GAP: i32 = 64;
/// Tall layers stand further apart, up to this, or the lines between them would be too steep to tell apart.
const WIDEST_LAYER_GAP: i32 = 176;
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

#[derive(Debug, Clone)]
pub struct Layers {
    /// Each node's top left.
    pub corners: Vec<Point>,
    /// For each edge, where it meets the left of each layer between its ends, from left to right.
    pub waypoints: Vec<Vec<Point>>,
    pub size: Point,
}

/// Most changes to tasks leave the graph's shape as it was, and then nothing is laid out again.
#[derive(Debug, Default)]
pub struct Cache(Mutex<HashMap<Shape, Arc<OnceLock<Layers>>>>);

impl Cache {
    /// Many tabs that ask for one new shape share one layout, and hold up no other shape.
    pub(super) fn layers(&self, shape: &Shape) -> Layers {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if known.len() >= CACHED_SHAPES {
            known.clear();
        }
        let entry = known.entry(shape.clone()).or_default().clone();
        drop(known);
        entry.get_or_init(|| lay_out(shape)).clone()
    }
}

fn lay_out(shape: &Shape) -> Layers {
    let mut layers = ordered(shape);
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
    let gap = (laid.size.y / 14).clamp(LAYER_GAP, WIDEST_LAYER_GAP);
    for (x, layer) in (0..).map(|index| index * (NODE_WIDTH + gap)).zip(&layers) {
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
    use crate::layout::order::affordable_edges;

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

        let edges = (0..1_500).map(|edge| ((edge * 37 + edge / 150) % 150, 150 + edge % 150));
        let dense = lay_out(&Shape { nodes: 300, edges: edges.collect() });
        assert!((150..300).all(|node| dense.corners[node].x > dense.corners[node - 150].x));
    }
}
