//! Which part of the drawing is on screen.

use std::ops::{Add, Mul, Sub};

const SMALLEST_SCALE: f64 = 0.02;
const LARGEST_SCALE: f64 = 2.5;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Vector(pub f64, pub f64);

impl Vector {
    pub fn of(x: i32, y: i32) -> Self {
        Self(x.into(), y.into())
    }

    pub fn length(self) -> f64 {
        self.0.hypot(self.1)
    }
}

impl Add for Vector {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1)
    }
}

impl Sub for Vector {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + other * -1.0
    }
}

impl Mul<f64> for Vector {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self(self.0 * factor, self.1 * factor)
    }
}

/// How the drawing is panned and zoomed.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Camera {
    /// Where on the screen the drawing's top left is.
    pub origin: Vector,
    pub scale: f64,
}

impl Camera {
    /// All of the drawing, never larger than life.
    pub fn fitting(drawing: Vector, screen: Vector) -> Self {
        let scale = (screen.0 / drawing.0).min(screen.1 / drawing.1).clamp(SMALLEST_SCALE, 1.0);
        Self::showing(drawing * 0.5, screen * 0.5, scale)
    }

    /// With a point of the drawing at a point of the screen.
    pub fn showing(point: Vector, at: Vector, scale: f64) -> Self {
        Self { origin: at - point * scale, scale }
    }

    pub fn on_screen(self, point: Vector) -> Vector {
        self.origin + point * self.scale
    }

    pub fn panned(self, by: Vector) -> Self {
        Self { origin: self.origin + by, ..self }
    }

    /// What is at the point `about` of the screen stays there.
    pub fn zoomed(self, factor: f64, about: Vector) -> Self {
        let point = (about - self.origin) * self.scale.recip();
        Self::showing(point, about, (self.scale * factor).clamp(SMALLEST_SCALE, LARGEST_SCALE))
    }

    pub fn transform(self) -> String {
        format!("translate({:.1} {:.1}) scale({:.4})", self.origin.0, self.origin.1, self.scale)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fitting_centres_and_zooming_keeps_the_point_under_the_pointer() {
        let camera = Camera::fitting(Vector(2000.0, 400.0), Vector(1000.0, 600.0));
        assert_eq!(camera, Camera { origin: Vector(0.0, 200.0), scale: 0.5 });
        let point = Vector(300.0, 100.0);
        for factor in [2.0, 1000.0] {
            assert_eq!(camera.zoomed(factor, camera.on_screen(point)).on_screen(point), camera.on_screen(point));
        }
    }
}
