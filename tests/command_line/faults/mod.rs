//! Each fault gives a warning on the page, leaves the rest working, and passes with no restart.

mod database;
mod machine;
mod programs;

use std::cell::Cell;
use std::process::Command;

use forge_testkit::{Scratch, Served, bead, eventually, transcript_line};
use serde_json::Value;

use crate::{NAME, column, scratch};

/// A project, an agent and a transcript, served.
struct Rig {
    served: Served,
    scratch: Scratch,
    saves: Cell<u32>,
    calls: Cell<u32>,
}

fn prepared() -> Scratch {
    let scratch = scratch();
    scratch.write_beads("code/shop", &[bead("first", "open", &[])]);
    scratch.append("home/.claude/projects/shop/s1.jsonl", transcript_line("first", "2026-10-01T12:00:00Z", 100_000));
    // The stand-in is idle until it gets a line, and then asks for permission.
    let screens = concat!(env!("CARGO_MANIFEST_DIR"), "/crates/agents/src/programs/claude/samples/screens");
    scratch.stand_in("claude", &format!("cat '{screens}/idle.txt'; read -r _; cat '{screens}/permission.txt'; cat"));
    scratch
}

const AGENT: [&str; 9] = ["new-session", "-d", "-x", "120", "-y", "37", "-s", "alpha", "claude"];

fn serve(scratch: &Scratch, mut command: Command) -> Served {
    Served::start(command.current_dir(scratch.path("code")))
}

#[track_caller]
pub fn wait_until_the_page_says(served: &Served, words: &str) {
    // Not in the data for the WASM, which follows the page's markup.
    let is_shown = || served.text("/tasks").split("</main>").next().unwrap().contains(words);
    eventually(&format!("the page says {words:?}"), || is_shown().then_some(()));
}

impl Rig {
    fn new() -> Self {
        let scratch = prepared();
        scratch.tmux(&AGENT);
        Self::around(scratch.command(NAME), scratch).all_working()
    }

    fn around(command: Command, scratch: Scratch) -> Self {
        Self { served: serve(&scratch, command), scratch, saves: Cell::new(0), calls: Cell::new(1) }
    }

    #[track_caller]
    fn all_working(self) -> Self {
        self.has_recovered();
        self
    }

    fn warnings(&self) -> Vec<String> {
        let of = |listing| self.served.json(listing)["warnings"].as_array().unwrap().clone();
        of("attention").iter().map(Value::to_string).collect()
    }

    #[track_caller]
    fn warns(&self, words: &str) {
        wait_until_the_page_says(&self.served, words);
    }

    #[track_caller]
    fn follows_tasks(&self) {
        let id = format!("save-{}", self.saves.replace(self.saves.get() + 1));
        self.scratch.write_beads("code/shop", &[bead(&id, "open", &[])]);
        self.lists(&id);
    }

    #[track_caller]
    fn lists(&self, id: &str) {
        eventually(&format!("{id} is listed"), || {
            column(&self.served.json("tasks")["tasks"], "id").contains(&id).then_some(())
        });
    }

    #[track_caller]
    fn has_workers(&self, states: &[&str]) {
        let are_so = || column(&self.served.json("workers")["workers"], "state") == states;
        eventually(&format!("the workers are {states:?}"), || are_so().then_some(()));
    }

    fn spend(&self) {
        let id = format!("call-{}", self.calls.replace(self.calls.get() + 1));
        self.scratch
            .append("home/.claude/projects/shop/s1.jsonl", transcript_line(&id, "2026-10-01T12:00:00Z", 100_000));
    }

    #[track_caller]
    fn counts_each_call_once(&self) {
        eventually("each call is counted", || {
            (self.served.json("costs")["totals"]["calls"] == self.calls.get()).then_some(())
        });
    }

    #[track_caller]
    fn has_recovered(&self) {
        self.follows_tasks();
        let is_quiet = || !self.served.text("/tasks").contains("notice warning") && self.warnings().is_empty();
        eventually("no warning is left", || is_quiet().then_some(()));
        self.has_workers(&["idle"]);
        self.spend();
        self.counts_each_call_once();
    }
}
