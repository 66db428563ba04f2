//! Ties panes to conversations and beads. The agents are stand-in scripts, and their logs are the real agents' samples or in their form.

use std::fs;

use forge_model::Timestamp;
use forge_testkit::{Scratch, bead, eventually, json_lines, sample, transcript_line};
use serde_json::{Value, json};

use crate::{check_failure, column, forge, json, scratch};

fn start(scratch: &Scratch, session: &str, command: &str) {
    fs::create_dir_all(scratch.path("code")).unwrap();
    scratch.tmux(&["new-session", "-d", "-s", session, "-c", scratch.path("code").to_str().unwrap(), command]);
}

#[track_caller]
fn worker_once(scratch: &Scratch, name: &str, holds: impl Fn(&Value) -> bool) -> Value {
    eventually(&format!("{name} is as expected"), || {
        json(scratch, &["workers"])["workers"].as_array()?.iter().find(|one| one["name"] == name && holds(one)).cloned()
    })
}

/// It says through its state file that it is in the conversation that its argument names.
const CLAUDE: &str =
    r#"printf '{"sessionId":"%s","status":"idle"}' "$1" > "$HOME/.claude/sessions/$$.json"; sleep 600"#;

fn with_claude(conversations: &[&str]) -> Scratch {
    let scratch = scratch();
    scratch.write("home/.claude/sessions/.keep", "");
    scratch.stand_in("claude", CLAUDE);
    for conversation in conversations {
        start(&scratch, conversation, &format!("exec claude {conversation}"));
        worker_once(&scratch, conversation, |worker| worker["conversation"] == *conversation);
    }
    scratch
}

fn ran(scratch: &Scratch, log: &str, command: &str) {
    // The feed and the associations keep milliseconds.
    std::thread::sleep(std::time::Duration::from_millis(2));
    let (id, timestamp) = (format!("toolu_{}", Timestamp::now().as_nanosecond()), Timestamp::now());
    let record = |block| json!({"timestamp": timestamp, "message": {"content": [block]}});
    let start = record(json!({"type": "tool_use", "id": id, "name": "Bash", "input": {"command": command}}));
    let end = record(json!({"type": "tool_result", "tool_use_id": id}));
    scratch.append(&format!("home/.claude/projects/-code/{log}.jsonl"), json_lines(&[start, end]));
}

fn spend(scratch: &Scratch, id: &str, dollars: u64) {
    let line = transcript_line(id, &Timestamp::now().to_string(), dollars * 100_000);
    scratch.append("home/.claude/projects/-code/s1.jsonl", line);
}

fn costs(scratch: &Scratch, by: &str) -> String {
    let rows = json(scratch, &["costs", "--by", by])["rows"].as_array().unwrap().clone();
    rows.iter().map(|row| format!("{}={}", row["key"].as_str().unwrap(), row["cost_usd"])).collect::<Vec<_>>().join(" ")
}

#[test]
fn spend_lands_on_the_bead_that_was_claimed_then_and_moves_with_a_correction() {
    let scratch = with_claude(&["s1"]);
    let (mut epic, mut child) = (bead("t-e", "open", &[]), bead("t-a", "closed", &[]));
    epic["issue_type"] = "epic".into();
    child["dependencies"] = json!([{"issue_id": "t-a", "depends_on_id": "t-e", "type": "parent-child"}]);
    scratch.write_beads("code", &[epic, child, bead("t-b", "in_progress", &[]), bead("t-c", "in_progress", &[])]);
    spend(&scratch, "before", 1);
    for (command, dollars) in [("bd update t-a --claim", 2), ("bd close t-a && bd update t-b --claim", 4)] {
        ran(&scratch, "s1", command);
        spend(&scratch, command, dollars);
    }
    assert_eq!(costs(&scratch, "bead"), "t-b=4.0 t-a=2.0 unattributed=1.0");
    assert_eq!(costs(&scratch, "epic"), "unattributed=5.0 t-e=2.0");

    check_failure(&scratch, &["worker", "link", "s1", "--bead", "t-a"], 1, "error: t-a is closed");
    assert_eq!(forge(&scratch, &["worker", "link", "s1", "--bead", "t-c"]), "Linked s1 to t-c");
    assert_eq!(costs(&scratch, "bead"), "t-c=4.0 t-a=2.0 unattributed=1.0");

    forge(&scratch, &["worker", "link", "s1", "--no-bead"]);
    assert_eq!(costs(&scratch, "bead"), "unattributed=5.0 t-a=2.0");
    forge(&scratch, &["worker", "link", "s1", "--bead", "t-c"]);
    json(&scratch, &["workers"]);

    forge(&scratch, &["worker", "kill", "s1", "--yes"]);
    assert_eq!(
        (costs(&scratch, "bead"), costs(&scratch, "worker")),
        ("t-c=4.0 t-a=2.0 unattributed=1.0".into(), "s1=7.0".into())
    );
    let items = json(&scratch, &["attention"])["items"].clone();
    assert_eq!(column(&items, "id"), ["abandoned_claim:code:t-c"]);

    forge(&scratch, &["attention", "--snooze", "abandoned_claim:code:t-c"]);
    assert_eq!(forge(&scratch, &["attention"]), "Nobody needs you.\n1 item snoozed.");
}

#[test]
fn a_command_is_stored_without_its_secret() {
    let scratch = with_claude(&["s1"]);
    ran(&scratch, "s1", "PGPASSWORD=tulip psql");
    assert!(column(&json(&scratch, &["logs"])["entries"], "text").contains(&"PGPASSWORD=[secret] psql"));
    let mut stored =
        fs::read_dir(scratch.path("home/.forge")).unwrap().filter_map(|file| fs::read(file.ok()?.path()).ok());
    assert!(!stored.any(|bytes| String::from_utf8_lossy(&bytes).contains("tulip")));
}

#[test]
fn a_claim_that_changed_hands_is_over_and_every_other_is_abandoned_when_its_worker_goes() {
    let scratch = with_claude(&["s1"]);
    let board = |holder: &str| {
        let mut beads = ["t-a", "t-b", "t-c"].map(|id| bead(id, "in_progress", &[]));
        beads[2]["assignee"] = holder.into();
        scratch.write_beads("code", &beads);
        json(&scratch, &["workers"])["workers"][0]["bead"].clone()
    };
    ran(&scratch, "s1", "bd update t-a t-b t-c --claim");
    assert_eq!([board("dev"), board("another"), board("dev")], [json!("t-c"), Value::Null, Value::Null]);
    forge(&scratch, &["worker", "kill", "s1", "--yes"]);
    assert_eq!(column(&json(&scratch, &["attention"])["items"], "bead"), ["t-a", "t-b"]);
}

#[test]
fn a_subagents_spend_is_on_its_own_bead_and_its_launched_parent_keeps_the_rest() {
    let scratch = with_claude(&[]);
    scratch.write_beads("code", &[bead("t-a", "in_progress", &[]), bead("t-b", "in_progress", &[])]);
    start(&scratch, "s1", "exec claude s1 --bead-ref t-a");
    worker_once(&scratch, "s1", |worker| worker["conversation"] == "s1" && worker["bead"] == "t-a");
    spend(&scratch, "before", 1);
    ran(&scratch, "s1/subagents/agent-1", "bd update t-b --claim");
    let line = transcript_line("delegated", &Timestamp::now().to_string(), 400_000);
    scratch.append("home/.claude/projects/-code/s1/subagents/agent-1.jsonl", line);
    spend(&scratch, "meanwhile", 2);
    assert_eq!((costs(&scratch, "bead"), costs(&scratch, "worker")), ("t-b=4.0 t-a=3.0".into(), "s1=7.0".into()));
}

#[test]
fn two_agents_in_one_folder_and_a_subagent_each_have_their_own_calls() {
    let scratch = with_claude(&["s1", "s2"]);
    scratch.write_beads("code", &["t-a", "t-b", "t-c"].map(|id| bead(id, "in_progress", &[])));
    for (log, id) in [("s1", "t-a"), ("s2", "t-b"), ("s2/subagents/agent-1", "t-c")] {
        ran(&scratch, log, &format!("bd update {id} --claim"));
    }
    for log in ["s2/subagents/agent-1", "s1", "s2"] {
        ran(&scratch, log, &format!("make {log}"));
    }
    assert_eq!(column(&json(&scratch, &["workers"])["workers"], "bead"), ["t-a", "t-b"]);
    let entries = json(&scratch, &["logs", "--search", "make"])["entries"].clone();
    assert_eq!(column(&entries, "text"), ["make s2", "make s1", "make s2/subagents/agent-1"]);
    assert_eq!([column(&entries, "worker"), column(&entries, "bead")], [["s2", "s1", "s2"], ["t-b", "t-a", "t-c"]]);
}

#[test]
fn a_branch_associates_a_worker_with_its_task_in_progress() {
    let scratch = scratch();
    scratch.write_beads("code", &[bead("t-a", "in_progress", &[])]);
    scratch.git("code", &["init", "-q", "-b", "fix/t-a"]);
    start(&scratch, "forge-1", "sleep 600");
    let worker = worker_once(&scratch, "forge-1", |worker| worker["bead"] == "t-a");
    assert_eq!([&worker["bead_source"], &worker["bead_evidence"]["certainty"]], ["branch", "inferred"]);
}

#[test]
fn the_rollouts_that_codexs_shared_server_holds_are_nobodys_until_a_person_chooses() {
    let scratch = scratch();
    let rollouts = ["a", "b"].map(|id| scratch.path(&format!("home/.codex/sessions/rollout-{id}.jsonl")));
    let server = format!("exec -a codex sh app-server 3<{} 4<{}", rollouts[0].display(), rollouts[1].display());
    scratch.write("code/app-server", "sleep 600; true");
    scratch.stand_in("codex", &format!("[ -z \"$1\" ] || bash -c '{server}' & sleep 600"));
    for (id, file) in ["a", "b"].iter().zip(&rollouts) {
        let begun = Timestamp::now() + std::time::Duration::from_secs(600);
        let head =
            json!({"type": "session_meta", "payload": {"id": id, "cwd": scratch.path("code"), "timestamp": begun}});
        scratch.write(file.to_str().unwrap(), json_lines(&[head]));
        fs::File::open(file).unwrap().set_modified(begun.try_into().unwrap()).unwrap();
    }
    start(&scratch, "first", "codex with-the-server");
    start(&scratch, "second", "codex");
    let is_in_doubt = |worker: &Value| worker["conversation_evidence"]["certainty"] == "ambiguous";
    assert!(["first", "second"].iter().all(|name| worker_once(&scratch, name, is_in_doubt)["conversation"].is_null()));

    forge(&scratch, &["worker", "link", "second", "--conversation", "b"]);
    worker_once(&scratch, "second", |worker| worker["conversation"] == "b");
    assert!(worker_once(&scratch, "first", is_in_doubt)["conversation"].is_null());
}

#[test]
fn each_agents_real_log_gives_its_calls_with_their_ends() {
    let samples = sample("agent-logs");
    let scratch = with_claude(&[]);
    scratch.write("home/.forge/config.yaml", "dashboard: {log_retention_days: 0}");
    let copy = |from: &str, to: &str| scratch.write(to, fs::read(samples.join(from)).unwrap());
    let talk = "b1f98a32-103e-4ee0-9506-ddaf896b51ca";
    copy(
        &format!("claude/interactive/projects/-home-dev-shop/{talk}.jsonl"),
        &format!("home/.claude/projects/a/{talk}.jsonl"),
    );
    let rollout = "codex/sessions/2026/12/25/rollout-2026-12-25T04-08-50-01a2ab63-2053-7071-9d4e-b09c4d4a936d.jsonl";
    scratch.stand_in("codex", &format!("exec 3<{}; sleep 600", copy(rollout, "rollout-a.jsonl").display()));
    let hook = |said: Value| format!("echo '{said}' | {} hook; sleep 600", crate::NAME);
    let chat = copy("gemini/tmp/shop/chats/session-2026-12-25T04-09-f821ec13.jsonl", "chat.jsonl");
    scratch.stand_in("gemini", &hook(json!({"session_id": "g", "transcript_path": chat})));
    copy("opencode/opencode.db", "home/.local/share/opencode/opencode.db");
    scratch.stand_in("opencode", &hook(json!({"session_id": "ses_d549cc3c9ffeNROl8TOJFAFLBk"})));

    let expected = [
        ("claude", vec!["Bash touch notes.txt warning", "Bash touch notes.txt info"], Value::Null),
        ("codex", vec!["exec_command ls info"; 2], "gpt-5.3-codex".into()),
        ("gemini", vec!["list_directory . info"; 2], "gemini-2.5-pro".into()),
        ("opencode", vec!["bash ls info"], "claude-sonnet-4-5".into()),
    ];
    for (agent, calls, model) in expected {
        start(&scratch, agent, &format!("exec {agent} {talk}"));
        let worker = worker_once(&scratch, agent, |worker| worker["conversation_evidence"]["certainty"] == "exact");
        let entries = json(&scratch, &["logs", "--worker", agent])["entries"].as_array().unwrap().clone();
        let describe = |entry: &Value| ["tool", "text", "level"].map(|field| entry[field].as_str().unwrap()).join(" ");
        assert_eq!(entries.iter().map(describe).collect::<Vec<_>>(), calls);
        assert!(
            entries.iter().all(|entry| entry["ended_at"].is_string()) && (model.is_null() || worker["model"] == model)
        );
    }
}

#[test]
fn a_launchers_log_lines_are_in_the_feed_once() {
    let scratch = scratch();
    let log =
        "\u{feff}{\"level\":\"error\",\"message\":\"No key\",\"bead_id\":\"t-a\"}\r\n\r\nplain words\r\nhalf a li";
    scratch.write("home/.forge/logs/loop.log", log);
    for _ in 0..2 {
        assert_eq!(
            column(&json(&scratch, &["logs", "--worker", "loop"])["entries"], "text"),
            ["plain words", "No key"]
        );
    }
    assert_eq!(column(&json(&scratch, &["logs", "--bead", "t-a", "--level", "error"])["entries"], "text"), ["No key"]);
}
