//! Moves the camera as the graph, the search and the open task change.

use forge_model::graph::{Drawing, NODE_HEIGHT, NODE_WIDTH, Placed};
use forge_model::ids::TaskKey;
use forge_model::views::GraphView;
use leptos::html::Div;
use web_sys::MouseEvent;

use super::camera::{Camera, Vector};
use crate::prelude::*;
use crate::urls::GraphPlace;

/// A graph that fits only smaller than this opens on the start of its critical path instead.
const SMALLEST_OVERVIEW: f64 = 0.22;
/// On a screen narrower than this, an overview in which titles cannot be read is of no use.
const NARROW: f64 = 600.0;
/// Titles can be read from this scale up. Below it a node shows only its id, large.
pub const READABLE: f64 = 0.48;
/// A graph that fits at this scale opens with its titles, though its last rows are then off the screen.
const NEARLY_READABLE: f64 = 0.36;
const CLOSE_UP: f64 = 0.85;

fn middle(placed: &Placed) -> Vector {
    Vector::of(placed.x + NODE_WIDTH / 2, placed.y + NODE_HEIGHT / 2)
}

pub fn find<'a>(drawing: &'a Drawing, key: &TaskKey) -> Option<&'a Placed> {
    drawing.nodes.iter().find(|placed| placed.node.key == *key)
}

/// The graph's frame on the page, and its camera.
#[derive(Clone, Copy)]
pub struct Viewer {
    pub element: NodeRef<Div>,
    /// `None` until the page is live. Until then the SVG fits itself.
    pub camera: RwSignal<Option<Camera>>,
    /// Where the pointer last was, if it is over the graph.
    pub pointer: StoredValue<Option<Vector>>,
}

impl Viewer {
    /// The graph's top left in the window, and its size.
    fn bounds(self) -> (Vector, Vector) {
        let bounds = self.element.get_untracked().map(|element| element.get_bounding_client_rect());
        bounds.map(|at| (Vector(at.left(), at.top()), Vector(at.width(), at.height()))).unwrap_or_default()
    }

    pub fn centre(self) -> Vector {
        self.bounds().1 * 0.5
    }

    pub fn at(self, event: &MouseEvent) -> Vector {
        Vector::of(event.client_x(), event.client_y()) - self.bounds().0
    }

    pub fn adjust(self, change: impl FnOnce(Camera) -> Camera) {
        self.camera.set(self.camera.get_untracked().map(change));
    }

    pub fn fit(self, drawing: &Drawing) {
        self.camera.set(Some(Camera::fitting(Vector::of(drawing.width, drawing.height), self.bounds().1)));
    }

    /// Shows the connected tasks, with a glimpse of the groups below them, or else a close-up of where to start reading.
    fn open_on(self, drawing: &Drawing, wanted: Option<&TaskKey>) {
        let screen = self.bounds().1;
        let mut camera = Camera::fitting(Vector::of(drawing.width, drawing.height), screen);
        let connected =
            drawing.lines.iter().flat_map(|line| [line.from, line.to]).filter_map(|node| drawing.nodes.get(node));
        if let Some(bottom) = connected.map(|placed| placed.y + NODE_HEIGHT * 3).max() {
            let mut scale = Camera::fitting(Vector::of(drawing.width, bottom), screen).scale.min(CLOSE_UP);
            if scale >= NEARLY_READABLE && f64::from(drawing.width) * READABLE <= screen.0 {
                scale = scale.max(READABLE);
            }
            if scale > camera.scale {
                camera = Camera::showing(Vector::of(drawing.width / 2, 0), Vector(screen.0 / 2.0, 0.0), scale);
            }
        }
        let wanted = wanted.and_then(|key| find(drawing, key));
        if camera.scale < if wanted.is_some() || screen.0 < NARROW { READABLE } else { SMALLEST_OVERVIEW } {
            let first_step =
                drawing.nodes.iter().filter(|placed| placed.node.is_critical).min_by_key(|placed| placed.x);
            let at = if wanted.is_some() { screen * 0.5 } else { Vector(f64::from(NODE_WIDTH) * 0.55, screen.1 * 0.3) };
            let start = wanted.or(first_step).or(drawing.nodes.first());
            camera = start.map_or(camera, |start| Camera::showing(middle(start), at, CLOSE_UP));
        }
        self.camera.set(Some(camera));
    }

    /// Moves no further than it takes to have all of a node on screen.
    pub fn reveal(self, placed: &Placed) {
        self.adjust(|camera| {
            let at = camera.on_screen(middle(placed));
            let screen = self.bounds().1;
            let margin = Vector::of(NODE_WIDTH, NODE_HEIGHT) * (camera.scale * 0.5) + Vector(16.0, 16.0);
            let inside = |at: f64, margin: f64, size: f64| at.min(size - margin).max(margin);
            camera.panned(Vector(inside(at.0, margin.0, screen.0), inside(at.1, margin.1, screen.1)) - at)
        });
    }

    /// When the layout changes, the node nearest to the pointer or the centre stays where it is on the screen.
    fn hold_still(self, before: &Drawing, after: &Drawing) {
        let focus = self.pointer.get_value().unwrap_or_else(|| self.centre());
        self.adjust(|camera| {
            let distance = |placed: &Placed| (camera.on_screen(middle(placed)) - focus).length();
            let survivors = before.nodes.iter().filter_map(|old| Some((old, find(after, &old.node.key)?)));
            let nearest = survivors.min_by(|(a, _), (b, _)| distance(a).total_cmp(&distance(b)));
            nearest.map_or(camera, |(old, new)| camera.panned((middle(old) - middle(new)) * camera.scale))
        });
    }

    pub fn follow(self, view: Signal<GraphView>, place: Signal<GraphPlace>, match_step: RwSignal<usize>) {
        Effect::new(move |before: Option<GraphView>| {
            let now = view.get();
            match before.filter(|before| {
                (&before.query.scope, before.query.with_done) == (&now.query.scope, now.query.with_done)
            }) {
                Some(before) => self.hold_still(&before.drawing, &now.drawing),
                None => self.open_on(&now.drawing, place.get_untracked().open.as_ref().or(now.query.scope.subject())),
            }
            now
        });
        let search = Memo::new(move |_| view.read().query.search.clone());
        Effect::new(move || {
            let _ = search.get();
            let step = match_step.get();
            let view = view.read_untracked();
            let mut matches: Vec<&Placed> = view.drawing.nodes.iter().filter(|placed| placed.node.is_match).collect();
            matches.sort_by_key(|placed| (placed.y, placed.x));
            if let Some(found) = step.checked_rem(matches.len()).map(|index| matches[index]) {
                self.adjust(|camera| Camera::showing(middle(found), self.centre(), camera.scale.max(CLOSE_UP)));
            }
        });
        let open = Memo::new(move |_| place.get().open);
        Effect::new(move || {
            let Some(key) = open.get() else { return };
            // Once the detail has taken its share of the width.
            request_animation_frame(move || {
                view.try_with_untracked(|view| find(&view.drawing, &key).map(|placed| self.reveal(placed)));
            });
        });
    }
}
