//! Turns pointers into movements of the camera: one drags, and two pinch.

use super::camera::{Camera, Vector};

/// A pointer that has moved less than this is still a click.
const SLOP: f64 = 5.0;

/// Turns the pointers that are down into pans and pinches.
#[derive(Debug, Default)]
pub struct Gestures {
    /// The pointers that are down, by id.
    pointers: Vec<(i32, Vector)>,
    is_dragging: bool,
}

impl Gestures {
    /// The first pointer of a gesture replaces any whose end was never reported.
    pub fn down(&mut self, id: i32, at: Vector, is_first: bool) {
        if is_first {
            self.pointers.clear();
        }
        self.pointers.push((id, at));
        self.is_dragging = self.pointers.len() > 1;
    }

    pub fn up(&mut self, id: i32) {
        self.pointers.retain(|&(known, _)| known != id);
    }

    /// Whether the latest gesture was a drag, whose end is not a click.
    pub fn was_a_drag(&self) -> bool {
        self.is_dragging
    }

    /// The camera after a pointer has moved, if that moves it.
    pub fn moved(&mut self, id: i32, to: Vector, camera: Camera) -> Option<Camera> {
        let index = self.pointers.iter().position(|&(known, _)| known == id)?;
        let from = self.pointers[index].1;
        self.is_dragging |= (to - from).length() > SLOP;
        if !self.is_dragging {
            return None;
        }
        self.pointers[index].1 = to;
        Some(match self.pointers.iter().find(|&&(known, _)| known != id) {
            None => camera.panned(to - from),
            Some(&(_, other)) => {
                let spread = |own: Vector| (own - other).length().max(1.0);
                camera.zoomed(spread(to) / spread(from), (from + other) * 0.5).panned((to - from) * 0.5)
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CAMERA: Camera = Camera { origin: Vector(0.0, 0.0), scale: 1.0 };

    #[test]
    fn a_shaky_click_moves_nothing_and_a_drag_pans() {
        let mut gestures = Gestures::default();
        gestures.down(1, Vector(10.0, 10.0), true);
        assert_eq!((gestures.moved(1, Vector(12.0, 10.0), CAMERA), gestures.was_a_drag()), (None, false));
        assert_eq!(gestures.moved(1, Vector(40.0, 10.0), CAMERA), Some(CAMERA.panned(Vector(30.0, 0.0))));
    }

    #[test]
    fn a_pinch_keeps_the_drawing_under_both_fingers() {
        let mut gestures = Gestures::default();
        gestures.down(1, Vector(100.0, 0.0), true);
        gestures.down(2, Vector(200.0, 0.0), false);
        let camera = gestures.moved(2, Vector(300.0, 0.0), CAMERA).unwrap();
        assert_eq!([100.0, 200.0].map(|x| camera.on_screen(Vector(x, 0.0)).0), [100.0, 300.0]);
    }
}
