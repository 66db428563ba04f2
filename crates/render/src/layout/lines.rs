//! SVG paths for arrows: level through each layer, and curved between layers.

use forge_model::graph::{NODE_HEIGHT, NODE_WIDTH};

use super::layers::Point;

/// The line stops this short of its target, to leave room for the arrowhead.
const ARROW: i32 = 6;
/// An arrow that points left runs this much lower, so that the two arrows of a short cycle are both seen.
const RETURN_DROP: i32 = 14;
const LOOP_REACH: i32 = 26;

/// `from` and `to` are the nodes' corners. `waypoints` are from left to right.
pub fn path(from: Point, to: Point, waypoints: impl DoubleEndedIterator<Item = Point>) -> String {
    let left = Point { x: 0, y: NODE_HEIGHT / 2 };
    let right = Point { x: NODE_WIDTH, y: NODE_HEIGHT / 2 };
    let step = |x| Point { x, y: 0 };
    if from.x == to.x {
        let start = from + right + Point { x: 0, y: -RETURN_DROP };
        let end = to + right + Point { x: ARROW, y: RETURN_DROP };
        let reach = start.x + LOOP_REACH + ARROW;
        return format!("M{} {}C{reach} {} {reach} {} {} {}", start.x, start.y, start.y, end.y, end.x, end.y);
    }
    let (start, crossings, end): (Point, Vec<(Point, i32)>, Point) = if from.x < to.x {
        (from + right, waypoints.map(|point| (point, point.x + NODE_WIDTH)).collect(), to + left + step(-ARROW))
    } else {
        let drop = Point { x: 0, y: RETURN_DROP };
        let crossings = waypoints.rev().map(|point| (point + step(NODE_WIDTH), point.x)).collect();
        (from + left + drop, crossings, to + right + drop + step(ARROW))
    };
    let curve = |from: Point, to: Point| {
        format!("C{middle} {} {middle} {} {} {}", from.y, to.y, to.x, to.y, middle = (from.x + to.x) / 2)
    };
    let mut path = format!("M{} {}", start.x, start.y);
    let mut at = start;
    for (entry, exit) in crossings {
        path += &format!("{}H{exit}", curve(at, entry));
        at = Point { x: exit, y: entry.y };
    }
    path + &curve(at, end)
}
