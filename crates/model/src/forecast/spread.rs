//! A figure that is not certain.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::metrics::percentile;

const DAY: Duration = Duration::from_hours(24);

/// Half of the simulated futures are within `p50`, and nine in ten within `p90`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Spread<T> {
    pub p50: T,
    pub p90: T,
}

impl<T: Ord + Copy> Spread<T> {
    pub(super) fn of(outcomes: impl Iterator<Item = T>) -> Option<Self> {
        let outcomes: Vec<T> = outcomes.collect();
        let at = |percent| Some(percentile(outcomes.iter().copied(), percent)?.value);
        Some(Self { p50: at(50)?, p90: at(90)? })
    }
}

impl Spread<Duration> {
    pub(super) fn in_days(self) -> Spread<f64> {
        Spread { p50: self.p50.div_duration_f64(DAY), p90: self.p90.div_duration_f64(DAY) }
    }
}
