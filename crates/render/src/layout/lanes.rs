//! Gives each slot its height. An epic's nodes keep to a band of their own, so that a frame holds them and no others.

use std::ops::RangeInclusive;

use forge_model::graph::NODE_HEIGHT;

use super::order::{Lane, NODE_GAP, Owner, Shape, Slot};

pub const FRAME_PADDING: i32 = 10;
pub const HEADING_HEIGHT: i32 = 24;
const BAND_GAP: f64 = 20.0;
/// A band is made this many layers wide, if it has that many nodes with no edge.
const GRID_COLUMNS: usize = 4;
/// dagre leaves layers up to four times as tall as their contents. They are squeezed to this much of the tallest.
const SLACK: f64 = 1.15;

/// The room that some slots take up.
pub struct Band {
    pub layers: RangeInclusive<usize>,
    pub top: f64,
    pub height: f64,
}

pub struct Stacked {
    /// The top is at 0.
    pub layers: Vec<Vec<Slot>>,
    /// One for each lane.
    pub bands: Vec<Band>,
    pub height: f64,
}

/// The slots of one lane, or those that are in none, by layer.
struct Strip {
    lane: Option<usize>,
    layers: Vec<Vec<Slot>>,
}

pub fn stack(ordered: Vec<Vec<Slot>>, shape: &Shape) -> Stacked {
    let mut strips = strips(ordered, shape);
    strips.sort_by(|a, b| a.usual_middle().total_cmp(&b.usual_middle()));
    let mut layers: Vec<Vec<Slot>> = Vec::new();
    // Where each layer is free from.
    let mut free: Vec<f64> = Vec::new();
    let mut bands = Vec::new();
    for mut strip in strips {
        let mut height = strip.pack();
        if let Some(lane) = strip.lane {
            height = strip.frame(&shape.lanes[lane], shape, height);
        }
        let Some(span) = strip.span() else { continue };
        layers.resize_with(layers.len().max(strip.layers.len()), Vec::new);
        free.resize(layers.len(), 0.0);
        let top = free[span.clone()].iter().copied().fold(0.0, f64::max);
        free[span.clone()].fill(top + height + BAND_GAP);
        strip.lower(top);
        layers.iter_mut().zip(strip.layers).for_each(|(layer, slots)| layer.extend(slots));
        bands.extend(strip.lane.map(|lane| (lane, Band { layers: span, top, height })));
    }
    bands.sort_by_key(|(lane, _)| *lane);
    let height = free.into_iter().fold(BAND_GAP, f64::max) - BAND_GAP;
    Stacked { layers, bands: bands.into_iter().map(|(_, band)| band).collect(), height }
}

fn has_an_edge(shape: &Shape, node: usize) -> bool {
    shape.edges.iter().any(|&(from, to)| from == node || to == node)
}

/// A lane's nodes that have no edge are left out. An edge runs in the lane of one of its ends, for as far as that reaches.
fn strips(ordered: Vec<Vec<Slot>>, shape: &Shape) -> Vec<Strip> {
    let loose = shape.lanes.len();
    let mut strip_of = vec![loose; shape.nodes];
    for (index, lane) in shape.lanes.iter().enumerate() {
        lane.nodes.iter().for_each(|&node| strip_of[node] = index);
    }
    let empty = |lane| Strip { lane, layers: ordered.iter().map(|_| Vec::new()).collect() };
    let mut strips: Vec<Strip> = (0..loose).map(Some).chain([None]).map(empty).collect();
    let mut passing = Vec::new();
    for (layer, slots) in ordered.into_iter().enumerate() {
        for slot in slots {
            match slot.owner {
                Owner::Node(node) if strip_of[node] != loose && !has_an_edge(shape, node) => {}
                Owner::Node(node) => strips[strip_of[node]].layers[layer].push(slot),
                Owner::Edge(edge) => passing.push((layer, shape.edges[edge], slot)),
            }
        }
    }
    let spans: Vec<_> = strips.iter().map(Strip::span).collect();
    for (layer, (from, to), slot) in passing {
        let reaches = |&strip: &usize| spans[strip].as_ref().is_some_and(|span| span.contains(&layer));
        let strip = [strip_of[from], strip_of[to]].into_iter().find(reaches).unwrap_or(loose);
        strips[strip].layers[layer].push(slot);
    }
    for layer in strips.iter_mut().flat_map(|strip| &mut strip.layers) {
        layer.sort_by(|a, b| a.middle.total_cmp(&b.middle));
    }
    strips
}

impl Strip {
    fn slots(&self) -> impl Iterator<Item = &Slot> {
        self.layers.iter().flatten()
    }

    fn span(&self) -> Option<RangeInclusive<usize>> {
        let is_used = |layer: &Vec<Slot>| !layer.is_empty();
        Some(self.layers.iter().position(is_used)?..=self.layers.iter().rposition(is_used)?)
    }

    fn usual_middle(&self) -> f64 {
        self.slots().map(|slot| slot.middle).sum::<f64>() / self.slots().count().max(1) as f64
    }

    fn lower(&mut self, distance: f64) {
        self.layers.iter_mut().flatten().for_each(|slot| slot.middle += distance);
    }

    /// Moves the slots close together with the top at 0, and gives their height.
    fn pack(&mut self) -> f64 {
        let Some(first) = self.slots().map(|slot| slot.middle).reduce(f64::min) else { return 0.0 };
        let spread = self.slots().map(|slot| slot.middle - first).fold(0.0, f64::max) + f64::from(NODE_HEIGHT);
        let tallest = self.layers.iter().map(|layer| layer.iter().map(Slot::room).sum()).fold(0.0, f64::max);
        let squeeze = (tallest * SLACK / spread).min(1.0);
        for layer in &mut self.layers {
            settle(layer, squeeze);
        }
        let top = self.slots().map(|slot| slot.middle - slot.room() / 2.0).fold(f64::MAX, f64::min) + NODE_GAP / 2.0;
        let bottom = self.slots().map(|slot| slot.middle + slot.room() / 2.0).fold(f64::MIN, f64::max) - NODE_GAP / 2.0;
        self.lower(-top);
        (bottom - top).max(0.0)
    }

    /// Makes room for the frame, and puts the lane's nodes with no edge in rows at its top. It gives the new height.
    fn frame(&mut self, lane: &Lane, shape: &Shape, height: f64) -> f64 {
        let unjoined: Vec<usize> = lane.nodes.iter().copied().filter(|&node| !has_an_edge(shape, node)).collect();
        let span = self.span().unwrap_or(0..=0);
        let first = *span.start();
        let columns = span.count().max(unjoined.len().min(GRID_COLUMNS));
        let row_height = f64::from(NODE_HEIGHT) + NODE_GAP;
        let top = f64::from(FRAME_PADDING + if lane.has_heading { HEADING_HEIGHT } else { 0 });
        self.layers.resize_with(self.layers.len().max(first + columns), Vec::new);
        let rows_height = unjoined.len().div_ceil(columns) as f64 * row_height;
        // The rest moves down only as far as it must, since a layer often starts with room to spare.
        let under_them =
            self.layers[first..first + columns.min(unjoined.len())].iter().filter_map(|layer| layer.first());
        let spare = under_them.map(|slot| slot.middle - slot.room() / 2.0 + NODE_GAP / 2.0).fold(rows_height, f64::min);
        let above = top + rows_height - spare;
        self.lower(above);
        for (place, node) in unjoined.into_iter().enumerate() {
            let middle = top + (place / columns) as f64 * row_height + f64::from(NODE_HEIGHT / 2);
            self.layers[first + place % columns].push(Slot { owner: Owner::Node(node), middle });
        }
        (above + height).max(top + rows_height - NODE_GAP) + f64::from(FRAME_PADDING)
    }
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
