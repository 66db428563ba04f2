//! No damage to a line may stop a reader or the rules, or cost another line.

use std::path::Path;
use std::sync::Arc;

use forge_model::Timestamp;
use forge_model::task::{self, Board, Scoring, StateFilter, TaskQuery, TaskSet};
use forge_model::workspace::{Tracker, Workspace};
use forge_testkit::{Scratch, fuzz, fuzz_text, sample_lines};

use crate::cards::asks;
use crate::jsonl::Parsed;
use crate::record::Dialect;

const CARDS: [&str; 3] = [
    r#"{"id":"c-1","title":"A","type":"epic","status":"ready","priority":"P1","acceptance_criteria":["x","y"],"created_at":"2026-03-02T09:00:00Z"}"#,
    r#"{"id":"c-1.1","parent":"c-1","status":"in_progress","worker":"w","dependencies":["c-2"],"deferred":true,"defer_until":"2026-03-02"}"#,
    r#"{"id":"c-2","status":"done","labels":"a,b","comments":["Hm",{"author":"w","text":"So","created_at":1772442000}],"closed_at":"2 Mar 2026"}"#,
];

fn check(line: &str, dialect: Dialect, tracker: Tracker) {
    let mut parsed = Parsed::default();
    parsed.read(&format!("{}\n{line}\n{{\"id\":\"last\"}}\n", CARDS.join("\n")), Path::new("f"), dialect);
    let workspace = Workspace { tracker, ..Workspace::loading("w".into(), Path::new("w")) };
    let set = Arc::new(TaskSet { tasks: parsed.tasks, ..TaskSet::default() });
    let board = Board::new(workspace, set, &Scoring::default(), Timestamp::constant(1_800_000_000, 0));
    let list = task::list(
        &[board.into()],
        &TaskQuery { state: StateFilter::All, ..TaskQuery::default() },
        &Default::default(),
    );
    assert!(list.rows.iter().any(|row| row.id.as_str() == "last") && list.rows.iter().all(|row| row.score <= 100));
}

#[test]
fn beads() {
    let mut lines = sample_lines("beads");
    lines.retain(|line| line.len() < 1_000);
    let mut trackers = [Tracker::Br, Tracker::Bd, Tracker::BeadRs].into_iter().cycle();
    fuzz_text(&lines, |line| check(line, Dialect::Beads, trackers.next().unwrap()));
}

#[test]
fn cards() {
    fuzz_text(&CARDS, |line| check(line, Dialect::Cards, Tracker::Cards));
}

#[test]
fn decisions() {
    let good = r#"{"id":"c-1-d1","blocks":"c-1","question":"Which?","options":["a","b"],"recommendation":"a","resolution":"b","resolved_at":"2026-03-02T09:00:00Z"}"#;
    let scratch = Scratch::default();
    fuzz(&[good], |line| {
        scratch.write("p/.ringmaster/decisions.jsonl", [good.replace("d1", "d7").as_bytes(), b"\n", line].concat());
        assert!(asks::read(&scratch.path("p")).unwrap().0.iter().any(|ask| ask.id.as_str() == "c-1-d7"));
    });
}
