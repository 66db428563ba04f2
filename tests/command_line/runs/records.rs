//! What history teaches: the order of tasks, and the model for a run.

use forge_testkit::{bead, json_lines};
use serde_json::json;

use super::*;
use crate::column;

#[test]
fn a_run_begins_with_the_model_that_is_clearly_cheaper_unless_one_is_named() {
    let (scratch, _) = project("");
    for number in 0..20 {
        let id = format!("old-{number}");
        let card = json!({"id": id, "title": "Old", "type": "bug", "priority": 2, "status": "done", "closed_at": "2026-03-02T00:00:00Z"});
        scratch.append("code/.ringmaster/tasks.jsonl", json_lines(&[card]));
        let model = ["claude-haiku-4-5", "claude-opus-4-5"][number % 2];
        let call = json!({"type": "assistant", "timestamp": "2026-03-01T00:00:00Z", "bead_id": id, "cwd": scratch.path("code"),
            "message": {"id": id, "model": model, "usage": {"output_tokens": 100_000 + number}}});
        scratch.write(&format!("home/.forge/logs/worker-{number}.log"), json_lines(&[call]));
    }
    let bug = create(&scratch, &["--type", "bug", "--label", "urgent"]);
    let reason = "claude-haiku-4-5 finishes bugs here at 20% of claude-opus-4-5's cost, over 20 tasks";
    assert_has(&json(&scratch, &["suggest"])["suggestions"][0]["reason"], reason);

    // A worker's own log does not say which agent made a call, so these records choose no agent's model.
    scratch.stand_in("claude", DONE);
    let plan = |more: &[&str]| said(&scratch, &[&["run", &bug, "--agent", "claude"], more].concat()).1;
    assert!(!plan(&[]).contains("haiku"), "{}", plan(&[]));

    for number in 0..20 {
        let log = read(&scratch, &format!("home/.forge/logs/worker-{number}.log"));
        let mut call: Value = serde_json::from_str(&log).unwrap();
        call["sessionId"] = json!(format!("talk-{number}"));
        scratch.write(&format!("home/.claude/projects/code/talk-{number}.jsonl"), json_lines(&[call]));
    }
    let chosen = plan(&[]);
    assert!(chosen.contains("Claude Code, with claude-haiku-4-5") && chosen.contains(reason), "{chosen}");
    assert!(!plan(&["--model", "opus"]).contains("haiku"));

    for number in [0, 2] {
        let cards = read(&scratch, "code/.ringmaster/tasks.jsonl");
        let change = |line: &str| {
            if line.contains(&format!("\"old-{number}\"")) { line.replace("done", "failed") } else { line.into() }
        };
        scratch
            .write("code/.ringmaster/tasks.jsonl", cards.lines().map(|line| change(line) + "\n").collect::<String>());
    }
    assert!(!plan(&[]).contains("haiku"));
}

#[test]
fn the_learned_order_puts_first_what_the_team_does_and_says_why() {
    let scratch = scratch();
    let task = |id: String, status, priority: u8, hour: i64| {
        let at = |hour| jiff::Timestamp::from_second(1_780_000_000 + hour * 3_600).unwrap();
        let mut task = bead(&id, status, &[]);
        task["priority"] = json!(priority);
        task["created_at"] = json!(at(hour));
        task["labels"] = json!([if priority == 0 { "someday" } else { "billing" }]);
        task["closed_at"] = json!((status == "closed").then(|| at(hour + 1)));
        task
    };
    let passed_over = (0..8).map(|number| task(format!("urgent-{number}"), "open", 0, 0));
    let mut beads: Vec<Value> = passed_over.chain([task("liked".into(), "open", 3, 200)]).collect();
    scratch.write_beads("code", &beads);
    let listing = || json(&scratch, &["tasks", "--sort", "learned"]);
    assert_eq!(column(&listing()["tasks"], "id")[0], "urgent-0");
    assert_has(&listing()["order"][0], "code is in order of score");

    beads.extend((0..80).map(|hour| task(format!("done-{hour}"), "closed", 3, hour)));
    scratch.write_beads("code", &beads);
    let learned = listing();
    assert_eq!(learned["tasks"][0]["id"], "liked");
    assert_has(
        &learned["order"][0],
        "in the last 24 choices it put the task that was taken ahead of 100% of the others",
    );
    assert!(forge(&scratch, &["tasks", "--sort", "learned"]).contains("liked: it is"));
    assert_eq!(json(&scratch, &["tasks"])["tasks"][0]["id"], "urgent-0");
}
