//! A press acts only on what the person had time to see.
//!
//! A control that has just appeared, moved, changed its words or been pressed takes no press for a moment. That holds for
//! every button, so no page has to think of it. Keys are not held up by a move, since focus stays with its control.
//!
//! | Attribute | The control |
//! |---|---|
//! | `data-harmless` | Takes every press |
//! | `data-repeats` | Can be pressed again at once, as a tick or an arrow key can |
//! | `data-about` | Acts on what this names, so a change of it counts as one of its words |

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use web_sys::{Element, Event, HtmlElement, MouseEvent};

use crate::dom::{self, page_age};
use crate::prelude::*;

const CONTROLS: &str = "button:not([data-harmless]), [role=option], [data-repeats]";
/// Longer than the slowest double tap, and than a finger takes to stop.
pub(super) const PAUSE_MS: f64 = 800.0;
/// In pixels. A finger that was aimed at a control is still on it after less.
const LEAST_MOVE: f64 = 8.0;

#[derive(Debug, Clone, Copy)]
struct Area {
    left: f64,
    top: f64,
    right: f64,
    bottom: f64,
}

impl Area {
    fn of(element: &Element) -> Self {
        let edges = element.get_bounding_client_rect();
        Self { left: edges.left(), top: edges.top(), right: edges.right(), bottom: edges.bottom() }
    }

    fn is_far_from(self, other: Self) -> bool {
        (self.left - other.left).abs().max((self.top - other.top).abs()) >= LEAST_MOVE
    }

    fn is_near(self, x: f64, y: f64) -> bool {
        (self.left - LEAST_MOVE..self.right + LEAST_MOVE).contains(&x)
            && (self.top - LEAST_MOVE..self.bottom + LEAST_MOVE).contains(&y)
    }
}

struct Control {
    element: HtmlElement,
    area: Area,
    words: [Option<String>; 2],
    /// As [`page_age`] gives times.
    paused_until: f64,
    pressed_at: Option<f64>,
}

impl Control {
    /// The attribute tells the styles and screen readers.
    fn pause(&mut self) {
        self.paused_until = page_age() + PAUSE_MS;
        let _ = self.element.set_attribute("aria-disabled", "true");
    }
}

#[derive(Default)]
struct Guard {
    controls: RefCell<Vec<Control>>,
    timer: RefCell<Option<TimeoutHandle>>,
}

/// Why the controls are being measured.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Cause {
    PageChanged,
    /// They are where the person has put them, by scrolling, or has seen them since the page arrived.
    Expected,
}

impl Guard {
    fn measure(self: &Rc<Self>, cause: Cause) {
        let mut earlier = self.controls.take();
        let mut controls = Vec::with_capacity(earlier.len());
        for element in dom::shown(CONTROLS) {
            let area = Area::of(&element);
            let words = [element.text_content(), element.get_attribute("data-about")];
            let known = earlier.iter().position(|known| known.element == element).map(|index| earlier.remove(index));
            let is_steady = known.as_ref().is_some_and(|known| known.words == words && !known.area.is_far_from(area));
            let mut control = match known {
                Some(known) => Control { area, words, ..known },
                None => Control { element, area, words, paused_until: 0.0, pressed_at: None },
            };
            if cause == Cause::PageChanged && !is_steady {
                control.pause();
            }
            controls.push(control);
        }
        for hidden in earlier {
            let _ = hidden.element.remove_attribute("aria-disabled");
        }
        self.controls.replace(controls);
        self.end_pauses();
    }

    /// Ends those that are over, and comes back for the next.
    fn end_pauses(self: &Rc<Self>) {
        let now = page_age();
        let mut next = f64::INFINITY;
        for control in self.controls.borrow().iter() {
            if control.paused_until > now {
                next = next.min(control.paused_until);
            } else {
                let _ = control.element.remove_attribute("aria-disabled");
            }
        }
        if let Some(timer) = self.timer.take() {
            timer.clear();
        }
        if let Ok(wait) = Duration::try_from_secs_f64((next - now + 1.0) / 1_000.0) {
            let guard = self.clone();
            self.timer.replace(set_timeout_with_handle(move || guard.end_pauses(), wait).ok());
        }
    }

    fn judge(self: &Rc<Self>, click: &MouseEvent) {
        let pressed = event_target::<Element>(click).closest(CONTROLS).ok().flatten();
        let is_pressed = |control: &Control| pressed.as_ref() == Some(&control.element);
        let at = click.time_stamp();
        let is_by_key = click.detail() == 0;
        let is_too_soon = |control: &Control| match is_by_key {
            true => control.pressed_at.is_some_and(|earlier| at < earlier + PAUSE_MS),
            false => at < control.paused_until,
        };
        if self.controls.borrow().iter().any(|control| is_pressed(control) && is_too_soon(control)) {
            click.prevent_default();
            return click.stop_propagation();
        }
        if pressed.as_ref().is_some_and(|pressed| pressed.has_attribute("data-repeats")) {
            return;
        }
        for control in self.controls.borrow_mut().iter_mut() {
            if is_pressed(control) && is_by_key {
                control.pressed_at = Some(at);
            }
            // Also one that is covered, since this press may close what covers it.
            if !is_by_key && control.area.is_near(click.client_x().into(), click.client_y().into()) {
                control.pause();
            }
        }
        self.end_pauses();
    }
}

pub fn guard() {
    Effect::new(|| {
        let guard = Rc::new(Guard::default());
        guard.measure(Cause::Expected);
        for name in ["scroll", "resize"] {
            let guard = guard.clone();
            dom::intercept(name, move |_: Event| guard.measure(Cause::Expected));
        }
        // A menu opens with no change to the document.
        let own = guard.clone();
        dom::intercept("toggle", move |_: Event| own.measure(Cause::PageChanged));
        let own = guard.clone();
        dom::on_change(move || own.measure(Cause::PageChanged));
        dom::intercept("click", move |click: MouseEvent| guard.judge(&click));
    });
}
