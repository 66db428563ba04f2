//! Reads real folders, and asks the real bd whether it agrees.

#![expect(clippy::unwrap_used, reason = "a failure in a helper is the failure of a test")]

mod dolt;
mod files;
mod ready;

use forge_model::Timestamp;
use forge_model::task::{Board, Scoring, TaskState};
use forge_model::workspace::{Tracker, Workspace};
use forge_tasks::{Reading, StoreReader, locate};
use forge_testkit::Scratch;

fn reader(scratch: &Scratch, project: &str, setting: Option<Tracker>) -> StoreReader {
    StoreReader::new(locate(&scratch.path(project)).unwrap(), setting, scratch.variables().into_iter().collect())
}

fn ids(reading: &Reading) -> Vec<&str> {
    reading.set.tasks.iter().map(|task| task.id.as_str()).collect()
}

fn messages(reading: &Reading) -> Vec<&str> {
    reading.warnings.iter().map(|warning| warning.message.as_str()).collect()
}

fn in_state(reading: &Reading, state: TaskState) -> Vec<String> {
    let workspace = Workspace {
        name: "w".into(),
        path: String::new(),
        tracker: reading.tracker,
        writer: reading.writer.clone(),
        freshness: reading.freshness.clone(),
    };
    let board = Board::new(workspace, reading.set.clone(), &Scoring::default(), Timestamp::now());
    let mut ids: Vec<String> =
        board.tasks().filter(|task| task.state() == state).map(|task| task.record().id.to_string()).collect();
    ids.sort();
    ids
}
