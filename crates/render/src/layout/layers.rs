//! Gives one connected set of nodes their places, in layers.

use std::collections::HashMap;
use std::ops::Add;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use forge_model::graph::{NODE_HEIGHT, NODE_WIDTH};

use super::lanes::{Band, FRAME_PADDING, Stacked, stack};
use super::order::{Owner, Shape, ordered};

pub const LAYER_GAP: i32 = 64;
/// Tall layers stand further apart, up to this, or the lines between them would be too steep to tell apart.
const WIDEST_LAYER_GAP: i32 = 176;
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

#[derive(Debug, Clone)]
pub struct Layers {
    /// Each node's top left.
    pub corners: Vec<Point>,
    /// For each edge, where it meets the left of each layer between its ends, from left to right.
    pub waypoints: Vec<Vec<Point>>,
    /// The corner and the size of the frame around each lane.
    pub frames: Vec<(Point, Point)>,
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
    let Stacked { layers, bands, height } = stack(ordered(shape), shape);
    let height = height as i32;
    let step = NODE_WIDTH + (height / 14).clamp(LAYER_GAP, WIDEST_LAYER_GAP);
    let left_of = |layer: usize| layer as i32 * step;
    let frame = |band: Band| {
        let corner = Point { x: left_of(*band.layers.start()) - FRAME_PADDING, y: band.top as i32 };
        let right = left_of(*band.layers.end()) + NODE_WIDTH + FRAME_PADDING;
        (corner, Point { x: right - corner.x, y: band.height as i32 })
    };
    let mut laid = Layers {
        corners: vec![Point::default(); shape.nodes],
        waypoints: vec![Vec::new(); shape.edges.len()],
        frames: bands.into_iter().map(frame).collect(),
        size: Point { x: left_of(layers.len().saturating_sub(1)) + NODE_WIDTH, y: height },
    };
    for (index, layer) in layers.iter().enumerate() {
        let x = left_of(index);
        for slot in layer {
            let y = slot.middle.round() as i32;
            match slot.owner {
                Owner::Node(node) => laid.corners[node] = Point { x, y: y - NODE_HEIGHT / 2 },
                Owner::Edge(edge) => laid.waypoints[edge].push(Point { x, y }),
            }
        }
    }
    laid
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::layout::order::{Lane, affordable_edges};

    #[track_caller]
    fn check_apart(laid: &Layers) {
        for (index, a) in laid.corners.iter().enumerate() {
            assert!(a.y >= 0 && a.y + NODE_HEIGHT <= laid.size.y + 1 && a.x + NODE_WIDTH <= laid.size.x);
            assert!(laid.corners[..index].iter().all(|b| a.x != b.x || (a.y - b.y).abs() > NODE_HEIGHT));
        }
    }

    #[test]
    fn edges_point_right_and_pass_between_nodes_without_needless_crossings() {
        let shape = Shape { nodes: 6, edges: vec![(0, 3), (1, 2), (2, 5), (3, 4), (0, 4), (4, 5)], lanes: Vec::new() };
        let laid = lay_out(&shape);
        check_apart(&laid);
        assert!(shape.edges.iter().all(|&(from, to)| laid.corners[from].x < laid.corners[to].x));
        let [passing] = laid.waypoints[4][..] else { panic!("{:?}", laid.waypoints) };
        assert!(passing.x == laid.corners[3].x && !(0..=NODE_HEIGHT).contains(&(passing.y - laid.corners[3].y)));
        assert_eq!(laid.corners[1].y < laid.corners[3].y, laid.corners[2].y < laid.corners[4].y);
    }

    #[test]
    fn a_frame_holds_all_of_its_lane_and_nothing_else() {
        let lanes = [vec![0, 1, 2, 3, 10, 11], vec![4, 5, 6], vec![8, 12]];
        let shape = Shape {
            nodes: 13,
            edges: vec![(1, 2), (2, 5), (5, 6), (1, 7), (7, 6), (4, 9), (9, 3)],
            lanes: lanes.iter().map(|nodes| Lane { nodes: nodes.clone(), has_heading: nodes[0] == 4 }).collect(),
        };
        let laid = lay_out(&shape);
        check_apart(&laid);
        assert!(shape.edges.iter().all(|&(from, to)| laid.corners[from].x < laid.corners[to].x));
        for (members, &(corner, size)) in lanes.iter().zip(&laid.frames) {
            let end = corner + size;
            for (node, at) in laid.corners.iter().enumerate() {
                let far = *at + Point { x: NODE_WIDTH, y: NODE_HEIGHT };
                let is_inside = at.x > corner.x && at.y > corner.y && far.x < end.x && far.y < end.y;
                let is_outside = far.x < corner.x || far.y < corner.y || at.x > end.x || at.y > end.y;
                assert!(if members.contains(&node) { is_inside } else { is_outside }, "{node} and {members:?}");
            }
        }
    }

    #[test]
    fn cycles_and_a_graph_too_tangled_for_dagre_still_get_places() {
        check_apart(&lay_out(&Shape {
            nodes: 3,
            edges: vec![(0, 0), (0, 1), (1, 0), (1, 2), (2, 0)],
            lanes: Vec::new(),
        }));
        let edges =
            (0..120).flat_map(|to| (0..to).filter(move |from| (to - from) % 9 == 1).map(move |from| (from, to)));
        let shape = Shape { nodes: 120, edges: edges.collect(), lanes: Vec::new() };
        assert!(affordable_edges(&shape).len() < shape.edges.len());
        check_apart(&lay_out(&shape));

        let edges = (0..1_500).map(|edge| ((edge * 37 + edge / 150) % 150, 150 + edge % 150));
        let dense = lay_out(&Shape { nodes: 300, edges: edges.collect(), lanes: Vec::new() });
        assert!((150..300).all(|node| dense.corners[node].x > dense.corners[node - 150].x));
    }
}
