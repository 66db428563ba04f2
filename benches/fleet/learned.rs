//! The learned order beside the score, on the later choices of other people's boards.

use std::time::Instant;

use forge_model::Timestamp;
use forge_model::task::Scoring;

use crate::forecast::{SAMPLES, board, sample};
use crate::table::{milliseconds, note};

pub fn measure() {
    for name in SAMPLES {
        let Some((tracker, tasks)) = sample(name) else { continue };
        let board = board(tracker, tasks, Timestamp::now());
        let began = Instant::now();
        let lesson = forge_learning::learn(&board, &Scoring::default());
        let took = began.elapsed();
        let Some(trial) = lesson.trial() else {
            note(&lesson.sentence(&format!("`{name}`")), 0.0, "trials");
            continue;
        };
        let offered = if trial.is_won { "offered" } else { "not offered" };
        note(&format!("`{name}`: later choices, on which the learned order is {offered}"), trial.choices as f64, "");
        note("Other ready tasks that it put behind the one taken", 100.0 * trial.learned, "%");
        note("The same for the score", 100.0 * trial.score, "%");
        note("The same for the newest first", 100.0 * trial.newest_first, "%");
        note("Training", milliseconds(took), "ms");
    }
}
