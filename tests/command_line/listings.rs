//! The commands that list and serve.

use std::fs;
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Child, Stdio};

use forge_testkit::{bead, eventually, others_board, sample, transcript_line};
use serde_json::{Value, json};

use crate::{NAME, check_failure, column, json, scratch};

#[test]
fn the_samples_ready_lists_are_brs_own() {
    for folder in
        [sample("beads/edge-cases")].into_iter().chain(["hoop", "abacus"].into_iter().filter_map(others_board))
    {
        let listing = json(&scratch(), &["tasks", folder.to_str().unwrap(), "--state", "ready"]);
        let recorded = fs::read_to_string(folder.join("ready.txt")).unwrap();
        let (mut ready, mut expected) = (column(&listing["tasks"], "id"), recorded.lines().collect::<Vec<_>>());
        ready.sort_unstable();
        expected.sort_unstable();
        assert_eq!((ready, &listing["warnings"]), (expected, &json!([])), "{folder:?}");
    }
}

#[test]
fn the_checkpoint_and_dolt_samples_load() {
    let Some(folder) = others_board("") else { return };
    let all = |name| json(&scratch(), &["tasks", folder.join(name).to_str().unwrap(), "--state", "all"]);
    let checkpoint = all("bead-rs");
    assert_eq!((&checkpoint["total"], &checkpoint["warnings"]), (&json!(302), &json!([])));
    let dolt = all("dolt-with-export");
    let exported = fs::read_to_string(folder.join("dolt-with-export/.beads/issues.jsonl")).unwrap();
    assert_eq!(dolt["total"], exported.lines().count());
    assert!(column(&dolt["warnings"], "message")[0].ends_with("which may be stale"));
}

#[test]
fn folders_come_from_arguments_then_the_variable_then_the_settings_then_here() {
    let scratch = scratch();
    for project in ["code", "configured", "variable", "argument"] {
        scratch.write_beads(project, &[bead("same", "open", &[])]);
    }
    let workspaces = |variable: &str, arguments: &[&str]| {
        let mut forge = scratch.command(NAME);
        forge
            .current_dir(scratch.path("code"))
            .env("FORGE_WORKSPACES", variable)
            .args(["tasks", "--json"])
            .args(arguments);
        column(&serde_json::from_slice::<Value>(&forge.output().unwrap().stdout).unwrap()["tasks"], "workspace")
            .join(" ")
    };
    assert_eq!(workspaces("", &[]), "code");
    scratch.write("home/.forge/config.yaml", "workspaces: [~/../configured]");
    assert_eq!(workspaces("", &[]), "configured");
    assert_eq!(workspaces("../variable:.", &[]), "code variable");
    assert_eq!(workspaces("../variable", &["../argument"]), "argument");
}

#[test]
fn a_table_has_no_escape_bytes_and_warnings_go_to_stderr() {
    let scratch = scratch();
    scratch.write(
        "code/.beads/issues.jsonl",
        format!("{}\nnonsense\n", json!({"id": "a", "title": "Red\u{1b}[31m\nalert", "priority": 3})),
    );
    let output = scratch.command(NAME).args(["tasks", "code"]).output().unwrap();
    let table = "SCORE  PRI  ID  WORKSPACE  STATE  ASSIGNEE  TITLE\n   10  P3   a   code       ready  –         Red [31m alert\n";
    assert_eq!((output.status.code(), String::from_utf8(output.stdout).unwrap()), (Some(0), table.into()));
    assert!(
        String::from_utf8(output.stderr)
            .unwrap()
            .ends_with("issues.jsonl:2: This line is skipped: it is not a JSON object\n")
    );
}

#[test]
fn a_worker_is_joined_to_its_status_file_and_bead() {
    let scratch = scratch();
    scratch.write_beads("code", &[bead("a", "in_progress", &[])]);
    scratch.write(
        "home/.forge/status/w.json",
        json!({"worker_id": "claude-code-sonnet-a", "status": "active", "current_task": "a"}).to_string(),
    );
    scratch.tmux(&["new-session", "-d", "-s", "claude-code-sonnet-a", "sleep 600"]);
    let worker = &json(&scratch, &["workers"])["workers"][0];
    let fields = ["name", "agent", "model", "tier", "state", "bead", "bead_title", "pane"]
        .map(|field| worker[field].as_str().unwrap());
    assert_eq!(fields, ["claude-code-sonnet-a", "claude-code", "sonnet", "standard", "working", "a", "Task a", "%0"]);
}

#[test]
fn costs_add_up_under_every_grouping_and_count_once() {
    let scratch = scratch();
    let log =
        transcript_line("a", "2026-10-01T12:00:00Z", 100_000) + &transcript_line("b", "2026-10-02T12:00:00Z", 50_000);
    scratch.write("home/.claude/projects/p/s1.jsonl", log);
    for by in ["day", "model", "worker", "bead", "epic", "workspace"] {
        let report = json(&scratch, &["costs", "--by", by]);
        let of_rows: f64 = report["rows"].as_array().unwrap().iter().map(|row| row["cost_usd"].as_f64().unwrap()).sum();
        assert_eq!((of_rows, &report["totals"]["cost_usd"]), (1.5, &json!(1.5)), "{by}");
    }
    assert_eq!(column(&json(&scratch, &["costs", "--until", "2026-10-01"])["rows"], "key"), ["2026-10-01"]);
}

#[test]
fn each_failure_is_one_sentence() {
    let scratch = scratch();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    let busy = format!("error: port {port} is already in use; stop what is using it, or choose another with --port");
    check_failure(&scratch, &["--port", &port], 1, &busy);
    check_failure(
        &scratch,
        &["serve", "nowhere"],
        1,
        "error: the folder nowhere cannot be read: no such file or directory",
    );
    let backwards = r#"error: "2026-01-01" is not the end of this period; use 2026-02-01 or a later day"#;
    check_failure(&scratch, &["costs", "--since", "2026-02-01", "--until", "2026-01-01"], 2, backwards);
    scratch.uninstall("tmux");
    check_failure(
        &scratch,
        &["demo"],
        1,
        "error: the demo runs its workers in tmux, and tmux is not installed, or not on PATH",
    );
    let config = scratch.write("home/.forge/config.yaml", "workspaces:\n  - {path: a, tracker: jira}\n");
    let wrong = format!(r#"error: {}:2: "jira" is not a tracker; use br, bd, bead-rs or cards"#, config.display());
    check_failure(&scratch, &["serve"], 1, &wrong);
}

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

#[test]
fn the_demo_cleans_up_even_after_kill_9() {
    let scratch = scratch();
    let mut demo = Running(
        scratch.command(NAME).args(["demo", "--port", "0", "--no-open"]).stdout(Stdio::piped()).spawn().unwrap(),
    );
    BufReader::new(demo.0.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    let folder = fs::read_dir(scratch.path("tmp")).unwrap().next().unwrap().unwrap().path();
    let socket = folder.join("tmux.sock");
    let listed = scratch.run("", "tmux", &["-S", socket.to_str().unwrap(), "list-panes", "-a", "-F", "#{pane_pid}"]);
    let workers: Vec<u32> = listed.lines().map(|pid| pid.parse().unwrap()).collect();
    assert!(workers.len() >= 8, "{listed}");

    drop(demo);
    let runs = |pid: &u32| {
        let state =
            std::process::Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap().stdout;
        state.trim_ascii().first().is_some_and(|&state| state != b'Z')
    };
    eventually("the demo is gone", || (!folder.exists() && !workers.iter().any(runs)).then_some(()));
    assert_eq!(fs::read_dir(scratch.path("home")).unwrap().count(), 0);
}

#[test]
fn an_idle_worker_gets_the_best_task_of_its_own_workspace() {
    let scratch = scratch();
    scratch.write_beads("code/shop", &[bead("a", "open", &[]), bead("b", "open", &["a"]), bead("c", "open", &[])]);
    scratch.write_beads("code/api", &[bead("d", "open", &[])]);
    let status = json!({"worker_id": "haiku-1", "status": "idle", "model": "haiku", "workspace": scratch.path("code/shop"),
        "pid": std::process::id(), "last_activity": jiff::Timestamp::now()});
    scratch.write("home/.forge/status/haiku-1.json", status.to_string());
    let suggestions = json(&scratch, &["suggest"])["suggestions"].take();
    let pairs: Vec<_> =
        suggestions.as_array().unwrap().iter().map(|one| json!([one["task"]["id"], one["worker"]])).collect();
    assert_eq!(json!(pairs), json!([["a", "haiku-1"], ["d", null], ["c", null]]));
    assert!(
        column(&suggestions, "reason")[0].ends_with("P2 calls for a budget worker, and haiku-1 is one, idle in shop")
    );
}
