//! The SVG, and the pointers and keys that move about it.

use forge_model::graph::Placed;
use forge_model::views::GraphView;
use web_sys::{KeyboardEvent, PointerEvent, WheelEvent};

use super::camera::{Camera, Vector};
use super::gestures::Gestures;
use super::node::node;
use super::shapes::{definitions, frame, key_to_lines, lines};
use super::viewer::{READABLE, Viewer, find};
use crate::prelude::*;
use crate::urls::GraphPlace;

const ZOOM_STEP: f64 = 1.4;
const KEY_PAN: f64 = 80.0;

#[component]
pub fn Canvas(view: Signal<GraphView>, place: Signal<GraphPlace>, match_step: RwSignal<usize>) -> impl IntoView {
    let viewer = Viewer { element: NodeRef::new(), camera: RwSignal::new(None), pointer: StoredValue::new(None) };
    let camera = viewer.camera;
    viewer.follow(view, place, match_step);

    let gestures = StoredValue::new(Gestures::default());
    let down = move |event: PointerEvent| {
        viewer.pointer.set_value(Some(viewer.at(&event)));
        if event.button() == 0 {
            gestures.write_value().down(event.pointer_id(), viewer.at(&event), event.is_primary());
        }
    };
    let up = move |event: PointerEvent| gestures.write_value().up(event.pointer_id());
    let moved = move |event: PointerEvent| {
        let at = viewer.at(&event);
        viewer.pointer.set_value(Some(at));
        let from = if event.buttons() == 0 { None } else { camera.get_untracked() };
        if let Some(to) = from.and_then(|from| gestures.write_value().moved(event.pointer_id(), at, from)) {
            // Only now, since a captured pointer cannot click a node.
            let _ = viewer.element.get_untracked().map(|element| element.set_pointer_capture(event.pointer_id()));
            camera.set(Some(to));
        }
    };
    let wheel = move |event: WheelEvent| {
        event.prevent_default();
        let pixels = event.delta_y() * if event.delta_mode() == WheelEvent::DOM_DELTA_PIXEL { 1.0 } else { 30.0 };
        // A trackpad's pinch comes as small steps with Ctrl held.
        let factor = (-pixels.clamp(-120.0, 120.0) * if event.ctrl_key() { 0.01 } else { 0.002 }).exp();
        viewer.adjust(|camera| camera.zoomed(factor, viewer.at(&event)).panned(Vector(-event.delta_x(), 0.0)));
    };
    let zoom = move |factor: f64| viewer.adjust(|camera| camera.zoomed(factor, viewer.centre()));
    let fit = move || viewer.fit(&view.read_untracked().drawing);
    let key = move |event: KeyboardEvent| {
        let pan = |x: f64, y: f64| viewer.adjust(|camera| camera.panned(Vector(x, y) * KEY_PAN));
        match event.key().as_str() {
            _ if event.ctrl_key() || event.meta_key() || event.alt_key() => return,
            "ArrowLeft" => pan(1.0, 0.0),
            "ArrowRight" => pan(-1.0, 0.0),
            "ArrowUp" => pan(0.0, 1.0),
            "ArrowDown" => pan(0.0, -1.0),
            "+" | "=" => zoom(ZOOM_STEP),
            "-" => zoom(ZOOM_STEP.recip()),
            "0" => fit(),
            _ => return,
        }
        event.prevent_default();
    };

    let drawing = Lasting::from(Memo::new(move |_| view.read().drawing.clone()));
    let one_node = move |first: Placed| {
        let placed = Memo::new(move |_| find(&drawing.read(), &first.node.key).unwrap_or(&first).clone());
        let was_a_drag = Callback::new(move |()| gestures.read_value().was_a_drag());
        node(placed, place, was_a_drag, Callback::new(move |()| viewer.reveal(&placed.read_untracked())))
    };
    let whole = move || {
        camera.read().is_none().then(|| format!("0 0 {} {}", drawing.read().width.max(900), drawing.read().height))
    };
    let is_far = Memo::new(move |_| camera.get().is_some_and(|camera| camera.scale < READABLE));
    view! {
        <div class="graph">
            <div
                class="canvas"
                class:far=is_far
                class:searching=move || drawing.read().nodes.iter().any(|placed| placed.node.is_match)
                tabindex="0"
                role="group"
                aria-label="Dependency graph. Arrow keys pan, plus and minus zoom, and 0 fits."
                node_ref=viewer.element
                on:pointerdown=down
                on:pointermove=moved
                on:pointerup=up
                on:pointercancel=up
                on:mouseleave=move |_| viewer.pointer.set_value(None)
                on:dragstart=|event| event.prevent_default()
                on:wheel=wheel
                on:keydown=key
            >
                <svg viewBox=whole>
                    {definitions()}
                    <g class="camera" transform=move || camera.get().map(Camera::transform)>
                        <g>{move || drawing.read().frames.iter().cloned().map(frame).collect_view()}</g>
                        <g>{lines(*drawing, place)}</g>
                        <g><For each=move || drawing.get().nodes key=|placed| placed.node.key.clone() children=one_node /></g>
                    </g>
                </svg>
            </div>
            <footer>
                {move || key_to_lines(&drawing.read())}
                <fieldset class="zoom buttons" aria-label="Zoom" disabled=move || camera.read().is_none()>
                    <button class="button" data-harmless aria-label="Zoom out" on:click=move |_| zoom(ZOOM_STEP.recip())>"−"</button>
                    <button class="button" data-harmless aria-label="Zoom in" on:click=move |_| zoom(ZOOM_STEP)>"+"</button>
                    <button class="button" data-harmless on:click=move |_| fit()>"Fit"</button>
                </fieldset>
            </footer>
        </div>
    }
}
