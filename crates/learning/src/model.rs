//! A weight for each feature, and what those say of today's tasks.

use std::collections::BTreeMap;

use forge_model::Timestamp;
use forge_model::task::{Board, BoardTask, TaskState};
use linfa::Dataset;
use linfa::traits::Fit;
use linfa_logistic::LogisticRegression;
use ndarray::{Array1, Array2};

use crate::features::Features;
use crate::history::{Choice, History};

/// How many of a choice's rivals it is trained against.
const PAIRS: usize = 10;
/// Pulls the weights towards nothing. The pairs of one choice are much alike, so it is as large as their number.
const SHRINKAGE: f64 = PAIRS as f64;
const MOST_REASONS: usize = 3;

#[derive(Debug)]
pub struct Model {
    features: Features,
    weights: Vec<f64>,
}

/// What the model makes of one task.
#[derive(Debug)]
pub struct Verdict<'a> {
    pub task: BoardTask<'a>,
    /// The higher, the sooner it would be taken.
    pub merit: f64,
    /// What puts it ahead of the usual ready task, the strongest first.
    pub reasons: Vec<String>,
}

impl Model {
    /// `None` if the choices are too few or too much alike to fit.
    pub(crate) fn train(history: &History<'_>, choices: &[Choice<'_>]) -> Option<Self> {
        let seen = choices.iter().flat_map(|choice| choice.rivals.iter().chain([&choice.taken]));
        let seen: BTreeMap<_, _> = seen.map(|&task| (task.id(), task)).collect();
        let features = Features::for_tasks(seen.into_values());
        let mut differences = Vec::new();
        let mut is_first_taken = Vec::new();
        for Choice { at, taken, rivals } in choices {
            let own = features.of(history, *taken, *at);
            for &rival in rivals.iter().take(PAIRS) {
                // Every other pair is turned round, so that there are two classes.
                let is_first = is_first_taken.len() % 2 == 0;
                let sign = if is_first { 1.0 } else { -1.0 };
                let theirs = features.of(history, rival, *at);
                differences.extend(own.iter().zip(theirs).map(|(own, theirs)| sign * (own - theirs)));
                is_first_taken.push(is_first);
            }
        }
        let records = Array2::from_shape_vec((is_first_taken.len(), features.0.len()), differences).ok()?;
        let pairs = Dataset::new(records, Array1::from(is_first_taken));
        let fitted = LogisticRegression::new().alpha(SHRINKAGE).with_intercept(false).fit(&pairs).ok()?;
        let sign = if fitted.labels().pos.class { 1.0 } else { -1.0 };
        Some(Self { features, weights: fitted.params().iter().map(|weight| sign * weight).collect() })
    }

    pub(crate) fn merit(&self, history: &History<'_>, task: BoardTask<'_>, at: Timestamp) -> f64 {
        self.weigh(&self.features.of(history, task, at))
    }

    fn weigh(&self, values: &[f64]) -> f64 {
        values.iter().zip(&self.weights).map(|(value, weight)| value * weight).sum()
    }

    /// One for each ready task.
    pub fn judge<'a>(&self, board: &'a Board, now: Timestamp) -> Vec<Verdict<'a>> {
        let history = History::of(board, now);
        let ready = board.tasks().filter(|task| task.state() == TaskState::Ready && task.is_work_left());
        let ready: Vec<_> = ready.map(|task| (task, self.features.of(&history, task, now))).collect();
        let mean = |index: usize| ready.iter().map(|(_, values)| values[index]).sum::<f64>() / ready.len() as f64;
        let usual: Vec<f64> = (0..self.weights.len()).map(mean).collect();
        let verdict = |(task, values): &(BoardTask<'a>, Vec<f64>)| {
            let gain = |index: usize| (values[index] - usual[index]) * self.weights[index];
            // Less would change the odds by under a tenth.
            let mut helpful: Vec<usize> = (0..values.len()).filter(|&index| gain(index) > 0.1).collect();
            helpful.sort_by(|&one, &other| gain(other).total_cmp(&gain(one)));
            let reason = |index: usize| self.features.0[index].reason(*task, values[index] > usual[index]);
            let reasons = helpful.into_iter().filter_map(reason).take(MOST_REASONS).collect();
            Verdict { task: *task, merit: self.weigh(values), reasons }
        };
        ready.iter().map(verdict).collect()
    }
}
