//! The value score: how much it is worth to do a task next, from 0 to 100.

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Task;

const DAY: SignedDuration = SignedDuration::from_hours(24);
/// Blocking this many tasks earns the whole of that factor.
const FULL_BLOCKS: u32 = 3;
const AGE_POINTS_A_DAY: u32 = 3;
const FULL_AGE_POINTS: u32 = 20;

/// The most that each factor can add.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Weights {
    pub priority: u8,
    pub blockers: u8,
    pub age: u8,
    pub labels: u8,
}

/// The settings that a task's score is worked out from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scoring {
    pub weights: Weights,
    /// The worth of P0 to P4. The largest earns the whole priority weight, and the rest their share of it.
    pub priority_values: [u16; 5],
    pub urgent_labels: Vec<String>,
}

impl Default for Scoring {
    fn default() -> Self {
        Self {
            weights: Weights { priority: 40, blockers: 30, age: 20, labels: 10 },
            priority_values: [40, 30, 20, 10, 5],
            urgent_labels: ["critical", "urgent", "blocker", "hotfix"].map(String::from).into(),
        }
    }
}

/// The points that each factor earned.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Score {
    pub priority: u8,
    pub blockers: u8,
    pub age: u8,
    pub labels: u8,
}

impl Score {
    pub fn total(self) -> u8 {
        [self.priority, self.blockers, self.age, self.labels].into_iter().fold(0, u8::saturating_add).min(100)
    }
}

impl Scoring {
    /// `blocks` is the number of unfinished tasks that wait directly for this one.
    pub fn score(&self, task: &Task, blocks: usize, now: Timestamp) -> Score {
        let top_value = self.priority_values.into_iter().max().unwrap_or(0);
        let value = self.priority_values[usize::from(task.priority.number())];
        let is_urgent = |label: &String| self.urgent_labels.iter().any(|urgent| urgent.eq_ignore_ascii_case(label));
        Score {
            priority: share(self.weights.priority, value.into(), top_value.into()),
            blockers: share(self.weights.blockers, u32::try_from(blocks).unwrap_or(u32::MAX), FULL_BLOCKS),
            age: share(self.weights.age, age_points(task, now), FULL_AGE_POINTS),
            labels: if task.labels.iter().any(is_urgent) { self.weights.labels } else { 0 },
        }
    }
}

/// `part` out of `whole` of `weight`, to the nearest point.
fn share(weight: u8, part: u32, whole: u32) -> u8 {
    let points = (u32::from(weight) * part.min(whole) + whole / 2).checked_div(whole).unwrap_or(0);
    u8::try_from(points).unwrap_or(weight)
}

fn whole_days(from: Timestamp, to: Timestamp) -> u32 {
    u32::try_from(to.duration_since(from).as_secs() / DAY.as_secs()).unwrap_or(0)
}

fn age_points(task: &Task, now: Timestamp) -> u32 {
    task.created_at.map_or(0, |created| whole_days(created, now).saturating_mul(AGE_POINTS_A_DAY))
}

/// When the task's age next raises its score.
pub(super) fn next_rise(task: &Task, now: Timestamp) -> Option<Timestamp> {
    if age_points(task, now) >= FULL_AGE_POINTS {
        return None;
    }
    let created = task.created_at?;
    created.checked_add(DAY * (whole_days(created, now) as i32 + 1)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::task::testing::{NOW, task};

    fn aged(priority: &str, hours: i64, labels: &[&str]) -> Task {
        Task {
            priority: priority.parse().unwrap(),
            created_at: Some(NOW - SignedDuration::from_hours(hours)),
            labels: labels.iter().map(|&label| label.into()).collect(),
            ..task("a")
        }
    }

    #[test]
    fn the_documented_examples_hold() {
        let total = |task: Task, blocks| Scoring::default().score(&task, blocks, NOW).total();
        assert_eq!(total(aged("P0", 5 * 24, &["critical"]), 3), 95);
        assert_eq!(total(aged("P1", 2 * 24 + 23, &["api"]), 1), 46);
        assert_eq!(total(aged("P3", 0, &[]), 0), 10);
    }

    #[test]
    fn each_factor_is_capped() {
        let score = Scoring::default().score(&aged("P0", 900 * 24, &["Urgent", "hotfix"]), 50, NOW);
        assert_eq!(score, Score { priority: 40, blockers: 30, age: 20, labels: 10 });
    }

    #[test]
    fn a_task_from_the_future_has_no_age() {
        assert_eq!(Scoring::default().score(&aged("P4", -72, &[]), 0, NOW).total(), 5);
    }

    #[test]
    fn factors_scale_to_their_weights() {
        let scoring = Scoring {
            weights: Weights { priority: 20, blockers: 60, age: 10, labels: 0 },
            priority_values: [100, 50, 25, 0, 0],
            ..Scoring::default()
        };
        let score = scoring.score(&aged("P1", 4 * 24, &["urgent"]), 2, NOW);
        assert_eq!(score, Score { priority: 10, blockers: 40, age: 6, labels: 0 });
    }

    #[test]
    fn generous_weights_still_total_at_most_100() {
        let weights = Weights { priority: 100, blockers: 100, age: 100, labels: 100 };
        let scoring = Scoring { weights, ..Scoring::default() };
        assert_eq!(scoring.score(&aged("P0", 999, &["urgent"]), 9, NOW).total(), 100);
    }
}
