//! Runs the real binary in a scratch home.

#![expect(clippy::unwrap_used, reason = "a failure in a helper is the failure of a test")]

mod accounts;
mod across;
mod asks;
mod associations;
mod beads;
mod cards;
mod chat;
mod conversations;
mod costs;
mod exchange;
mod faults;
mod forecast;
mod history;
mod hosts;
mod layers;
mod listings;
mod merging;
mod projects;
mod report;
mod restoring;
mod ringmaster;
mod runs;
mod scripts;
mod setup;
mod spawning;
mod status_line;
mod steering;

use std::path::Path;

use forge_testkit::Scratch;
use serde_json::Value;

/// Other programs are called `forge` too, so the tests use another name.
const NAME: &str = "panel";

fn scratch() -> Scratch {
    let scratch = Scratch::default();
    scratch.install(NAME, Path::new(env!("CARGO_BIN_EXE_forge")));
    scratch
}

fn json(scratch: &Scratch, arguments: &[&str]) -> Value {
    serde_json::from_str(&scratch.run("code", NAME, &[arguments, &["--json"]].concat())).unwrap()
}

fn column<'a>(rows: &'a Value, field: &str) -> Vec<&'a str> {
    rows.as_array().unwrap().iter().map(|row| row[field].as_str().unwrap()).collect()
}

#[track_caller]
fn check_failure(scratch: &Scratch, arguments: &[&str], status: i32, sentence: &str) {
    let folder = Some(scratch.path("code")).filter(|code| code.exists()).unwrap_or_else(|| scratch.path(""));
    let output = scratch.command(NAME).args(arguments).current_dir(folder).output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert_eq!((output.status.code(), said.lines().next().unwrap()), (Some(status), sentence));
    assert!(status == 2 || said.lines().count() == 1, "{said}");
}

/// Runs it in the folder `code`, and gives what it printed.
#[track_caller]
fn forge(scratch: &Scratch, arguments: &[&str]) -> String {
    scratch.run("code", NAME, arguments).trim_end().into()
}

fn read_lines(scratch: &Scratch, file: &str) -> Vec<Value> {
    std::fs::read_to_string(scratch.path(file))
        .unwrap()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}
