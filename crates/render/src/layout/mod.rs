//! Lays a scene out: each set of connected nodes in layers from left to right, and below them, in grids, the groups
//! that have no arrow.

mod lanes;
mod layers;
mod lines;
mod order;
mod untangle;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use forge_model::graph::{
    Arrow, Drawing, Group, GroupFrame, Line, NODE_HEIGHT, NODE_WIDTH, Placed, Scene, touched_by_arrows,
};
use petgraph::unionfind::UnionFind;

use lanes::{FRAME_PADDING, HEADING_HEIGHT};
pub use layers::Cache;
use layers::{LAYER_GAP, Point};
use order::{Lane, Shape};

/// More lines than this are a grey wash, and slow the browser.
const ARROW_LIMIT: usize = 1_500;
const BLOCK_GAP: i32 = 32;
const GRID_GAP: i32 = 16;
const MARGIN: i32 = 24;
/// Blocks that filled all their rows would have this shape. With the gaps that they leave, it is a desk screen's.
const ASPECT: f64 = 2.5;

/// Hands out places in rows of a fixed width.
struct Page {
    row_width: i32,
    next: Point,
    extent: Point,
}

impl Page {
    fn new_row(&mut self, gap: i32) {
        if self.next.x > MARGIN {
            self.next = Point { x: MARGIN, y: self.extent.y + gap };
        }
    }

    fn place(&mut self, size: Point) -> Point {
        if self.next.x + size.x > MARGIN + self.row_width {
            self.new_row(BLOCK_GAP);
        }
        let at = self.next;
        self.next.x += size.x + BLOCK_GAP;
        self.extent = Point { x: self.extent.x.max(at.x + size.x), y: self.extent.y.max(at.y + size.y) };
        at
    }
}

pub fn draw(scene: Scene, cache: &Cache) -> Drawing {
    let Scene { nodes, mut arrows, groups, mut legend } = scene;
    let has_arrow = touched_by_arrows(nodes.len(), &arrows);
    let (lanes, groups): (Vec<_>, Vec<_>) =
        groups.into_iter().partition(|group| group.nodes.iter().any(|&node| has_arrow[node]));
    let parts = connected_parts(has_arrow, &arrows, &lanes);
    if arrows.len() > ARROW_LIMIT {
        arrows.sort_by_key(|arrow| Reverse(arrow.look));
        legend.arrows_left_out = arrows.drain(ARROW_LIMIT..).len();
    }
    let mut parts: Vec<_> = parts.into_iter().map(|members| Part::new(members, &arrows, &lanes, cache)).collect();
    parts.sort_by_key(|part| (part.members.iter().all(|&node| !nodes[node].is_critical), Reverse(part.members.len())));

    let cell = (NODE_WIDTH + BLOCK_GAP) * (NODE_HEIGHT + BLOCK_GAP);
    let areas =
        parts.iter().map(|part| f64::from(part.layers.size.x + BLOCK_GAP) * f64::from(part.layers.size.y + BLOCK_GAP));
    let area: f64 = areas.chain(groups.iter().map(|group| group.nodes.len() as f64 * f64::from(cell))).sum();
    let widest = parts.iter().map(|part| part.layers.size.x).max().unwrap_or(0);
    let start = Point { x: MARGIN, y: MARGIN };
    // In whole columns, so that one task more or less seldom moves the rest.
    let columns = ((area * ASPECT).sqrt() as i32 / (NODE_WIDTH + BLOCK_GAP) + 1).max(4);
    let columns = columns.max((widest + BLOCK_GAP) / (NODE_WIDTH + BLOCK_GAP));
    let mut page = Page { row_width: widest.max(columns * (NODE_WIDTH + BLOCK_GAP)), next: start, extent: start };

    let mut corners = vec![Point::default(); nodes.len()];
    let mut lines = Vec::new();
    let mut frames = Vec::new();
    for part in &parts {
        let origin = page.place(part.layers.size);
        part.draw_at(origin, &mut corners, &mut lines);
        frames.extend(part.frames_at(origin));
        // So that the layers of parts above one another line up.
        page.next.x += LAYER_GAP - BLOCK_GAP;
    }
    page.new_row(BLOCK_GAP * 2);
    frames.extend(groups.into_iter().filter_map(|group| place_group(group, columns, &mut page, &mut corners)));

    // Later lines are drawn over earlier ones.
    lines.sort_by_key(|line| line.look);
    let nodes = nodes.into_iter().zip(corners).map(|(node, Point { x, y })| Placed { node, x, y }).collect();
    Drawing { nodes, lines, frames, width: page.extent.x + MARGIN, height: page.extent.y + MARGIN, legend }
}

/// The nodes of each connected part, in order. Being in one lane connects nodes as an arrow does.
fn connected_parts(mut is_in_a_part: Vec<bool>, arrows: &[Arrow], lanes: &[Group]) -> Vec<Vec<usize>> {
    let count = is_in_a_part.len();
    let mut connected = UnionFind::new(count);
    for lane in lanes {
        for &node in &lane.nodes {
            connected.union(lane.nodes[0], node);
            is_in_a_part[node] = true;
        }
    }
    for arrow in arrows {
        connected.union(arrow.from, arrow.to);
    }
    let mut parts: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for node in (0..count).filter(|&node| is_in_a_part[node]) {
        parts.entry(connected.find(node)).or_default().push(node);
    }
    let mut parts: Vec<Vec<usize>> = parts.into_values().collect();
    parts.sort();
    parts
}

struct Part {
    members: Vec<usize>,
    arrows: Vec<Arrow>,
    /// One for each lane.
    headings: Vec<Option<String>>,
    layers: layers::Layers,
}

impl Part {
    fn new(members: Vec<usize>, arrows: &[Arrow], lanes: &[Group], cache: &Cache) -> Self {
        let own = |node| members.binary_search(&node).ok();
        let (arrows, edges) =
            arrows.iter().filter_map(|arrow| Some((*arrow, (own(arrow.from)?, own(arrow.to)?)))).unzip();
        let lane = |group: &Group| {
            let nodes = group.nodes.iter().map(|&node| own(node)).collect::<Option<_>>()?;
            Some((group.heading.clone(), Lane { nodes, has_heading: group.heading.is_some() }))
        };
        let (headings, lanes) = lanes.iter().filter_map(lane).unzip();
        Self { layers: cache.layers(&Shape { nodes: members.len(), edges, lanes }), members, arrows, headings }
    }

    fn frames_at(&self, origin: Point) -> impl Iterator<Item = GroupFrame> {
        self.headings.iter().zip(&self.layers.frames).map(move |(heading, &(corner, size))| {
            let Point { x, y } = origin + corner;
            GroupFrame { heading: heading.clone(), x, y, width: size.x, height: size.y }
        })
    }

    fn draw_at(&self, origin: Point, corners: &mut [Point], lines: &mut Vec<Line>) {
        for (&node, &corner) in self.members.iter().zip(&self.layers.corners) {
            corners[node] = origin + corner;
        }
        for (&Arrow { from, to, look, is_across }, waypoints) in self.arrows.iter().zip(&self.layers.waypoints) {
            let path = lines::path(corners[from], corners[to], waypoints.iter().map(|&point| origin + point));
            lines.push(Line { from, to, look, is_across, path });
        }
    }
}

/// A lone node with no heading needs no frame.
fn place_group(group: Group, most_columns: i32, page: &mut Page, corners: &mut [Point]) -> Option<GroupFrame> {
    let count = i32::try_from(group.nodes.len()).ok()?;
    let columns = count.min(most_columns);
    let step = Point { x: NODE_WIDTH + BLOCK_GAP, y: NODE_HEIGHT + GRID_GAP };
    let top = if group.heading.is_some() { HEADING_HEIGHT } else { 0 };
    let size = Point { x: columns * step.x - BLOCK_GAP, y: top + (count + columns - 1) / columns * step.y - GRID_GAP };
    let at = page.place(size);
    for (index, &node) in (0..).zip(&group.nodes) {
        corners[node] = at + Point { x: index % columns * step.x, y: top + index / columns * step.y };
    }
    (count > 1 || group.heading.is_some()).then(|| GroupFrame {
        heading: group.heading,
        x: at.x - FRAME_PADDING,
        y: at.y - FRAME_PADDING,
        width: size.x + 2 * FRAME_PADDING,
        height: size.y + 2 * FRAME_PADDING,
    })
}
