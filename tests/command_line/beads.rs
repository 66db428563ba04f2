//! Changing beads: with the real bd, and with stand-ins for br and for faults.

use std::fs;

use forge_testkit::{Scratch, bead, json_lines};
use serde_json::json;

use crate::{NAME, check_failure, column, forge, json, scratch};

fn with_beads() -> Scratch {
    let scratch = scratch();
    scratch.write_beads("code", &[bead("a", "open", &[])]);
    scratch
}

/// A stand-in for br that shows `a` as it was, logs every other call, and then runs `rest`.
fn stand_in_for_br(scratch: &Scratch, shown: &str, rest: &str) {
    let log = scratch.path("calls");
    scratch.stand_in(
        "br",
        &format!("[ $1 = show ] && echo '[{shown}]' && exit\necho \"$*\" >> {}\n{rest}", log.display()),
    );
}

#[test]
fn the_real_bd_takes_every_field_and_edges_point_the_right_way() {
    let scratch = scratch();
    let Some(()) = scratch.init_bd("code", "shop") else { return };
    let epic = forge(&scratch, &["task", "create", "Epic", "--type=epic", "--priority=0"]);
    let blocker = forge(&scratch, &["task", "create", "First"]);
    let texts =
        ["--title=--force", "--description=- a\n\n$(id)", "--design=D", "--acceptance=A", "--notes=N", "--label=-x,y"];
    let task = json(&scratch, &[&["task", "create", "--parent", &epic, "--depends-on", &blocker], &texts[..]].concat());
    let fields = [
        "title",
        "description",
        "design",
        "acceptance_criteria",
        "notes",
        "labels",
        "priority",
        "parent",
        "blocked_by",
    ];
    let expected = json!(["--force", "- a\n\n$(id)", "D", "A", "N", ["-x", "y"], 0, epic, [blocker]]);
    assert_eq!(json!(fields.map(|field| &task[field])), expected);

    // bd's `show` leaves such an edge out.
    for (flag, count) in [("--add-dependency", 1), ("--remove-dependency", 0)] {
        let changed = json(&scratch, &["task", "update", &blocker, flag, "external:pay:refunds"]);
        assert_eq!(column(&changed["dependencies"], "id").len(), count);
    }
}

#[test]
fn a_person_can_reassign_release_and_close_what_a_worker_holds_in_the_real_bd() {
    let scratch = scratch();
    let Some(()) = scratch.init_bd("code", "shop") else { return };
    let held = |id, blockers| {
        let mut bead = bead(id, "in_progress", blockers);
        bead["assignee"] = "alpha".into();
        bead
    };
    let file = scratch
        .write("beads.jsonl", json_lines(&[held("shop-a", &[]), held("shop-b", &[]), held("shop-c", &["shop-a"])]));
    scratch.run("code", "bd", &["import", file.to_str().unwrap()]);
    let after = |arguments: &[&str]| {
        let task = json(&scratch, &[&["task"], arguments].concat());
        json!([task["status"], task["assignee"]])
    };
    assert_eq!(after(&["update", "shop-a", "--assignee=bravo"]), json!(["in_progress", "bravo"]));
    assert_eq!(after(&["update", "shop-a", "--assignee="]), json!(["open", null]));
    assert_eq!(after(&["close", "shop-b", "--reason=Done"]), json!(["closed", "alpha"]));

    let refused =
        scratch.command(NAME).args(["task", "close", "shop-c"]).current_dir(scratch.path("code")).output().unwrap();
    assert!(String::from_utf8(refused.stderr).unwrap().contains("shop-a"));
    assert_eq!(after(&["show", "shop-c"]), json!(["in_progress", "alpha"]));
}

#[test]
fn a_tracker_that_exits_0_having_done_nothing_is_not_believed() {
    let scratch = with_beads();
    stand_in_for_br(&scratch, r#"{"id":"a","status":"open"}"#, "echo '[]'");
    let refusal = "error: br did not close a, and gave no reason; it does that to a task that is blocked";
    check_failure(&scratch, &["task", "close", "a"], 1, refusal);
    check_failure(
        &scratch,
        &["task", "update", "a", "--comment=-hi"],
        1,
        "error: br reported no error, but a has not changed",
    );
    let calls = "close a --json --actor=owner\ncomments add --author=owner --json --actor=owner -- a -hi\n";
    assert_eq!(fs::read_to_string(scratch.path("calls")).unwrap(), calls);
    let audit = json(&scratch, &["audit"])["actions"].take();
    assert_eq!(json!([audit[1]["steps"], audit[1]["outcome"]]), json!([["br close a"], "refused"]));
}

#[test]
fn nothing_runs_unless_the_task_is_still_what_was_planned() {
    let scratch = with_beads();
    let assign = ["task", "update", "a", "--assignee=alpha"];
    stand_in_for_br(&scratch, r#"{"id":"a","status":"in_progress","assignee":"bravo"}"#, "");
    check_failure(
        &scratch,
        &assign,
        1,
        "error: a has changed in the meantime, so it was left alone: it is now in_progress, with bravo",
    );
    stand_in_for_br(&scratch, r#"{"id":"abc","status":"open"}"#, "");
    check_failure(&scratch, &assign, 1, "error: a cannot be read with br: it answered with abc instead");
    stand_in_for_br(&scratch, "nonsense", "");
    check_failure(&scratch, &assign, 1, "error: a cannot be read with br: it printed something other than an issue");
    assert!(!scratch.path("calls").exists());
}

#[test]
fn nothing_runs_that_cannot_be_audited() {
    let scratch = with_beads();
    stand_in_for_br(&scratch, r#"{"id":"a","status":"open"}"#, "");
    scratch.write("home/.forge/forge.db", "not a database, but somebody's");
    let refusal = "error: Nothing was changed, because it could not be put in the audit log: forge.db cannot be used: file is not a database";
    check_failure(&scratch, &["task", "close", "a"], 1, refusal);
    assert!(!scratch.path("calls").exists());
}

#[test]
fn one_workspaces_writes_never_overlap() {
    let scratch = with_beads();
    let log = scratch.path("calls");
    stand_in_for_br(&scratch, r#"{"id":"a","labels":["x"]}"#, &format!("sleep 0.1; echo end >> {}", log.display()));
    std::thread::scope(|threads| {
        for _ in 0..6 {
            threads.spawn(|| forge(&scratch, &["task", "update", "a", "--add-label=x"]));
        }
    });
    assert_eq!(fs::read_to_string(log).unwrap(), "label add --json --actor=owner -- a x\nend\n".repeat(6));
}

#[test]
fn the_writer_is_bd_for_dolt_then_the_setting_then_the_only_one_installed() {
    let scratch = with_beads();
    let writer = || json(&scratch, &["tasks"])["workspaces"][0]["writer"].take();
    let refusal = "error: code is read-only: its beads change only through br or bd, and neither is installed";
    check_failure(&scratch, &["task", "close", "a"], 1, refusal);
    scratch.stand_in("bd", "exit 1");
    assert_eq!(writer(), "bd");
    scratch.stand_in("br", "exit 1");
    assert_eq!(writer(), "undecided");
    let set = |tracker| {
        scratch.write(
            "home/.forge/config.yaml",
            format!("workspaces: [{{path: {}, tracker: {tracker}}}]", scratch.path("code").display()),
        )
    };
    set("bead-rs");
    assert_eq!(writer(), json!({"read_only": {"reason": "bead-rs keeps these tasks, and FORGE cannot drive it"}}));
    set("br");
    assert_eq!(writer(), "br");
    scratch.write("code/.beads/metadata.json", r#"{"database":"dolt"}"#);
    let fresh_clone = "this checkout has no database yet (`bd bootstrap` makes one)";
    assert_eq!(writer(), json!({"read_only": {"reason": fresh_clone}}));
    scratch.write("code/.beads/embeddeddolt/code/.dolt/noms/manifest", "");
    assert_eq!(writer(), "bd");
}
