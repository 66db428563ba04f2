//! Learns which of its ready tasks a team takes first, and tries that on the team's own later choices.
//!
//! The model is a logistic regression on pairs: the task that was taken, and another that was ready at that moment.

mod features;
mod history;
mod model;
#[cfg(test)]
mod tests;
mod trial;

use forge_model::Timestamp;
use forge_model::task::{Board, Scoring};

use history::History;
pub use model::{Model, Verdict};
pub use trial::Trial;

/// What one workspace's history has taught.
#[derive(Debug)]
pub enum Lesson {
    TooLittleHistory { choices: usize },
    NoBetter(Trial),
    Better(Trial, Model),
}

/// With fewer choices than this, a trial says nothing.
const LEAST_CHOICES: usize = 60;
/// The earlier choices that a trial learns from. It is judged on the rest.
const TRAINING_PERCENT: usize = 70;

/// The same tasks always give the same lesson.
pub fn learn(board: &Board, scoring: &Scoring) -> Lesson {
    let history = History::of(board, Timestamp::MAX);
    let choices = history.choices();
    let (earlier, later) = choices.split_at(choices.len() * TRAINING_PERCENT / 100);
    let trained = if choices.len() < LEAST_CHOICES { None } else { Model::train(&history, earlier) };
    let Some(model) = trained else { return Lesson::TooLittleHistory { choices: choices.len() } };
    let trial = Trial::of(&history, &model, later, scoring);
    if !trial.is_won {
        return Lesson::NoBetter(trial);
    }
    Lesson::Better(trial, Model::train(&history, &choices).unwrap_or(model))
}

impl Lesson {
    pub fn model(&self) -> Option<&Model> {
        if let Self::Better(_, model) = self { Some(model) } else { None }
    }

    pub fn trial(&self) -> Option<&Trial> {
        match self {
            Self::TooLittleHistory { .. } => None,
            Self::NoBetter(trial) | Self::Better(trial, _) => Some(trial),
        }
    }

    /// What a workspace of this name is sorted by, and why.
    pub fn sentence(&self, workspace: &str) -> String {
        match self {
            Self::TooLittleHistory { choices } => format!(
                "{workspace} is in order of score: learning takes {LEAST_CHOICES} tasks that were chosen from among several, and it has {choices}"
            ),
            Self::NoBetter(trial) => {
                format!("{workspace} is in order of score, since the learned order is not clearly better: {trial}")
            }
            Self::Better(trial, _) => format!("{workspace} is in the learned order: {trial}"),
        }
    }
}
