//! The model against the score, on choices that it has not seen.

use std::cmp::{Ordering, Reverse};
use std::fmt;

use forge_model::task::{BoardTask, Scoring};

use crate::history::{Choice, History, blocks_at};
use crate::model::Model;

/// By how many standard errors the model must lead, so that luck seldom wins.
const LEAST_LEAD: f64 = 2.0;

/// Each figure is the share of the other ready tasks that an order put behind the one that was taken. Chance gets a half.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Trial {
    pub choices: usize,
    pub learned: f64,
    pub score: f64,
    /// Simply taking the newest task, for the benchmark to compare with.
    pub newest_first: f64,
    pub is_won: bool,
}

impl Trial {
    pub(crate) fn of(history: &History<'_>, model: &Model, choices: &[Choice<'_>], scoring: &Scoring) -> Self {
        let by_model = |choice: &Choice<'_>| share_behind(choice, |task| model.merit(history, task, choice.at));
        // With the list's own order among equal scores.
        let by_score = |choice: &Choice<'_>| {
            share_behind(choice, |task| {
                let record = task.record();
                let score = scoring.score(record, blocks_at(task, choice.at), choice.at);
                (score.total(), Reverse((record.priority, record.created_at)))
            })
        };
        let learned: Vec<f64> = choices.iter().map(by_model).collect();
        let score: Vec<f64> = choices.iter().map(by_score).collect();
        let by_age = |choice: &Choice<'_>| share_behind(choice, |task| task.record().created_at);
        let newest_first: Vec<f64> = choices.iter().map(by_age).collect();
        let count = choices.len() as f64;
        let mean = |values: &[f64]| values.iter().sum::<f64>() / count;
        let lead = mean(&learned) - mean(&score);
        let squares: f64 = learned.iter().zip(&score).map(|(one, other)| (one - other - lead).powi(2)).sum();
        let error = (squares / (count - 1.0) / count).sqrt();
        Self {
            choices: choices.len(),
            learned: mean(&learned),
            score: mean(&score),
            newest_first: mean(&newest_first),
            is_won: lead > LEAST_LEAD * error,
        }
    }
}

fn share_behind<T: PartialOrd>(choice: &Choice<'_>, merit: impl Fn(BoardTask<'_>) -> T) -> f64 {
    let own = merit(choice.taken);
    let points = |&rival: &BoardTask<'_>| match own.partial_cmp(&merit(rival)) {
        Some(Ordering::Greater) => 1.0,
        Some(Ordering::Less) => 0.0,
        Some(Ordering::Equal) | None => 0.5,
    };
    choice.rivals.iter().map(points).sum::<f64>() / choice.rivals.len() as f64
}

impl fmt::Display for Trial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { choices, learned, score, .. } = *self;
        write!(
            f,
            "in the last {choices} choices it put the task that was taken ahead of {:.0}% of the others, and the score {:.0}%",
            learned * 100.0,
            score * 100.0
        )
    }
}
