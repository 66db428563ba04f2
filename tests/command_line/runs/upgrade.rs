//! What the released FORGE, commit 74ed695, wrote: two runs in review and a paused epic, with their home and repository.

use std::process::Command;

use super::*;

/// Where the fixture was made.
const ORIGINAL: &str = "/tmp/released";
const ROUNDING: &str = "bd-1f64";
const WITH_A_SECRET: &str = "bd-b4ff";
const EPIC: &str = "bd-005f";

fn released_home() -> Scratch {
    let scratch = machine("");
    let archive = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/released-runs.tar.gz");
    assert!(
        Command::new("tar")
            .args(["--no-same-owner", "-xzf", archive, "-C"])
            .arg(scratch.path(""))
            .status()
            .unwrap()
            .success()
    );
    for file in scratch.run("", "grep", &["-rlI", ORIGINAL, "home", "code"]).lines() {
        scratch.write(file, read(&scratch, file).replace(ORIGINAL, scratch.path("").to_str().unwrap()));
    }
    scratch
}

#[test]
fn its_cards_open_whole() {
    let scratch = released_home();
    let written =
        ["tasks", "epics"].map(|name| crate::read_lines(&scratch, &format!("code/.ringmaster/{name}.jsonl"))).concat();
    forge(&scratch, &["task", "update", EPIC, "--add-label=kept"]);
    for card in written {
        let shown = json(&scratch, &["task", "show", card["id"].as_str().unwrap()]);
        assert_eq!(
            ["title", "description", "status"].map(|field| &shown[field]),
            ["title", "description", "status"].map(|field| &card[field])
        );
    }
}

#[test]
fn its_runs_open_whole_and_land() {
    let scratch = released_home();
    let run = show(&scratch, ROUNDING);
    assert_eq!((&run["state"], &run["totals"]["cost_usd"]), (&"review".into(), &1.0.into()));
    assert_eq!(
        (&run["changes"]["files"][0]["path"], &run["replay"]["check_output"]),
        (&"total.txt".into(), &"2".into())
    );
    assert_eq!(json(&scratch, &["audit"])["actions"].as_array().unwrap().len(), 10);
    assert_eq!(approve(&scratch, ROUNDING), format!("Merged and closed {ROUNDING}"));
    assert_eq!(
        (read(&scratch, "code/total.txt"), outcomes(&show(&scratch, ROUNDING))),
        ("2\n".into(), vec!["succeeded"])
    );

    forge(&scratch, &["runs", "resume", EPIC]);
    once(&scratch, EPIC, "merged");
    assert_eq!(read(&scratch, "code/cart.txt"), "cart\n");
    assert!(!scratch.git("code", &["log", "trunk"]).contains("Raw output"));
}

#[test]
fn a_secret_that_it_committed_is_held_back() {
    let scratch = released_home();
    refused(&scratch, &["runs", "approve", WITH_A_SECRET, "--yes"], "FORGE has held back 1 item");
    approve(&scratch, WITH_A_SECRET);
    assert!(
        landed(&scratch).contains(&"key.txt".into())
            && !scratch.git("code", &["log", "-p", "trunk"]).contains("hunter2")
    );
}

#[test]
fn its_loop_is_replaced() {
    let scratch = released_home();
    let id = show(&scratch, ROUNDING)["id"].as_str().unwrap().to_owned();
    let folder = format!("home/.forge/runs/{id}");
    // A stand-in for the older loop, which holds the lock and heeds no newer event.
    let lock = forge_host::files::Lock::wait_for(&scratch.path(&format!("{folder}/loop.lock"))).unwrap();
    let mut older = scratch
        .command("sh")
        .args(["-c", "while :; do sleep 0.1 < /dev/null; done", "run-loop", &id])
        .stdin(lock.share().unwrap())
        .spawn()
        .unwrap();
    drop(lock);
    let line = format!(r#"{{"at":"2026-12-31T20:00:00Z","event":"loop_started","pid":{}}}"#, older.id());
    scratch.append(&format!("{folder}/journal.jsonl"), line + "\n");
    approve(&scratch, ROUNDING);
    assert!(older.wait().unwrap().code().is_none());
}

#[test]
fn a_run_in_a_copy_of_the_home_ends_none_of_the_originals_programs() {
    let (original, copy) = (released_home(), released_home());
    let agent = format!("echo $$ > $HOME/pid; {}", gate("go"));
    let journal = format!("home/.forge/runs/{}/journal.jsonl", show(&original, ROUNDING)["id"].as_str().unwrap());
    let mut lines = crate::read_lines(&original, &journal);
    lines[0]["charter"]["settings"]["driver"]["command"] = agent.into();
    original.write(&journal, lines.iter().map(|line| line.to_string() + "\n").collect::<String>());
    forge(&original, &["runs", "rework", ROUNDING, "Again"]);
    let pid = agent_pid(&original);

    approve(&copy, ROUNDING);
    assert!(forge_host::descendants::arguments_of(pid).is_some_and(|words| !words.is_empty()));
}
