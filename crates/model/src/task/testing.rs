//! Short ways to write boards in tests.

use std::sync::Arc;

use jiff::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Board, Edge, Scoring, Task, TaskSet};
use crate::health::Freshness;
use crate::workspace::{Tracker, Workspace, Writer};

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
    let writer = match tracker {
        Tracker::Cards => Writer::Cards,
        Tracker::Bd => Writer::Bd,
        Tracker::Br | Tracker::BeadRs => Writer::Br,
    };
    let workspace =
        Workspace { name: name.into(), path: format!("/w/{name}"), tracker, writer, freshness: Freshness::Live };
    let tasks = tasks.into_iter().map(Arc::new).collect();
    Board::new(workspace, Arc::new(TaskSet { tasks, ..TaskSet::default() }), &Scoring::default(), now)
}

pub fn board(tracker: Tracker, tasks: Vec<Task>) -> Board {
    board_at("shop", tracker, tasks, NOW)
}

pub fn ids<'a>(tasks: impl IntoIterator<Item = super::BoardTask<'a>>) -> Vec<&'a str> {
    tasks.into_iter().map(|task| task.id().as_str()).collect()
}

/// `t0`, then `t1` with an edge of this kind to `t0`, and so on.
pub fn chain(kind: &str, length: usize) -> Vec<Task> {
    [task("t0")].into_iter().chain((1..length).map(|n| task(&format!("t{n} {kind}>t{}", n - 1)))).collect()
}

pub fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() }
}

/// Up to a dozen tasks with any edges: cycles, edges to themselves and missing targets too.
pub fn any_tasks() -> impl Strategy<Value = Vec<Task>> {
    let status = prop::sample::select(&["open", "open", "open", "closed", "in_progress"][..]);
    let edge = (prop::sample::select(&["blocks", "blocks", "parent-child", "related"][..]), 0..12_usize);
    prop::collection::vec((status, prop::collection::vec(edge, 0..3)), 1..12).prop_map(|specs| {
        let spec = |(n, (status, edges)): (usize, (&str, Vec<_>))| {
            let edges: Vec<String> = edges.iter().map(|(kind, target)| format!("{kind}>t{target}")).collect();
            task(&format!("t{n} {status} {}", edges.join(" ")))
        };
        specs.into_iter().enumerate().map(spec).collect()
    })
}
