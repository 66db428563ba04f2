//! Short ways to write boards in tests.

use std::sync::Arc;

use jiff::Timestamp;

use super::{Board, Edge, Scoring, Task, TaskSet};
use crate::health::Freshness;
use crate::workspace::{Tracker, Workspace};

pub const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);

/// A task from `ID [STATUS] [KIND>TARGET]…`, such as `b open blocks>a`.
pub fn task(spec: &str) -> Task {
    let mut words = spec.split_whitespace();
    let id = words.next().unwrap();
    let mut task = Task::new(id.into(), format!("Task {id}"));
    for word in words {
        match word.split_once('>') {
            Some((kind, target)) => task.edges.push(Edge::new(kind.into(), target.into())),
            None => task.status = word.into(),
        }
    }
    task
}

pub fn tasks(specs: &str) -> Vec<Task> {
    specs.split(',').map(task).collect()
}

pub fn board_at(name: &str, tracker: Tracker, tasks: Vec<Task>, now: Timestamp) -> Board {
    let workspace = Workspace { name: name.into(), path: format!("/w/{name}"), tracker, freshness: Freshness::Live };
    Board::new(workspace, Arc::new(TaskSet { tasks, ..TaskSet::default() }), &Scoring::default(), now)
}

pub fn board(tracker: Tracker, tasks: Vec<Task>) -> Board {
    board_at("shop", tracker, tasks, NOW)
}
