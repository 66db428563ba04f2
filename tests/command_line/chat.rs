//! The built-in interpreter, the `claude` command and MCP, on real stores and a real tmux. The workers are stand-in scripts.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use forge_hub::actions;
use forge_testkit::{Scratch, bead, eventually, json_lines, peer, transcript_line};
use serde_json::{Value, json};

use crate::steering::{look, received, with_agents};
use crate::{NAME, check_failure, column, forge, json, read_lines, scratch};

/// A `claude` on PATH would be chosen otherwise.
fn with_the_interpreter(scratch: Scratch) -> Scratch {
    scratch.write("home/.forge/config.yaml", "chat: {provider: built-in, messages_per_minute: 100}");
    scratch
}

fn plan(scratch: &Scratch, message: &str) -> String {
    json(scratch, &["chat", message])["plans"][0]["id"].as_str().unwrap().into()
}

async fn confirm(scratch: &Scratch, plan: &str) -> String {
    forge_hub::actions::confirm(&look(scratch).await, &plan.into()).await.lines().join(". ")
}

#[test]
fn it_answers_from_the_data_says_what_it_cannot_and_keeps_to_its_rate() {
    let scratch = scratch();
    let mut beads: Vec<Value> = (0..25).map(|number| bead(&format!("bd-n{number}"), "open", &[])).collect();
    beads.extend([bead("bd-jkl9", "open", &["bd-mid"]), bead("bd-mid", "open", &["bd-n3"])]);
    scratch.write_beads("code", &beads);
    scratch.write("home/.forge/config.yaml", "chat: {messages_per_minute: 5}");
    let ready = json(&scratch, &["chat", "Show me ready tasks sorted by value"]);
    let text = ready["text"].as_str().unwrap();
    assert!(text.starts_with("25 ready tasks, by score.") && text.ends_with("Cut to the first 20 of 25."), "{text}");
    assert!(text.lines().nth(4).unwrap().starts_with("| bd-n3 |") && ready["by"]["provider"] == "built-in");
    let blocked = forge(&scratch, &["chat", "--continue", "What's blocking jkl?"]);
    assert!(
        blocked.contains("It waits on bd-mid.") && blocked.contains("Blocked, through bd-mid, by  bd-n3"),
        "{blocked}"
    );
    check_failure(
        &scratch,
        &["chat", "Close bd-jkl"],
        1,
        "error: There is no task bd-jkl in code; the nearest is bd-jkl9",
    );
    let lost = forge(&scratch, &["chat", "Make", "me", "a", "sandwich"]);
    assert!(lost.starts_with("I did not understand that.") && lost.contains("- Who needs me?"));
    assert_eq!(json(&scratch, &["chat", "Who needs me?"])["text"], "Nobody needs you.");
    let refused = scratch.command(NAME).args(["chat", "help"]).output().unwrap();
    assert!(refused.stderr.starts_with(b"error: That is too many messages in a minute; wait "));

    let audit = Value::from(read_lines(&scratch, "home/.forge/chat/audit.jsonl"));
    assert_eq!(column(&audit, "event")[..4], ["message", "tool", "message", "tool"]);
    assert!(audit[3]["who"] == "owner" && audit[3]["chat"] == ready["chat"] && audit[5]["is_error"] == true);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_kill_waits_for_a_person_and_is_refused_if_replayed_expired_or_outdated() {
    let scratch = with_the_interpreter(with_agents(&["alpha", "beta"]));
    forge(&scratch, &["init", "--cards"]);
    let names = || column(&json(&scratch, &["workers"])["workers"], "name").join(" ");
    assert_eq!(json(&scratch, &["chat", "Kill the idle worker"])["text"], "alpha and beta are idle. Say which one.");
    assert!(forge(&scratch, &["chat", "kill alpha"]).contains("Nothing was done."));
    let [used, outdated, expired] = ["kill alpha", "kill beta", "kill beta"].map(|message| plan(&scratch, message));
    assert_eq!(names(), "alpha beta");

    assert_eq!(confirm(&scratch, &used).await, "Stopped alpha");
    let late = "This plan has expired or has been used; nothing was run now";
    assert_eq!(confirm(&scratch, &used).await, late);
    let database = format!("sqlite:{}", scratch.path("home/.forge/forge.db").display());
    let age = sqlx::query("UPDATE actions SET expires_at = expires_at - 600000 WHERE id = ?").bind(&expired);
    age.execute(&sqlx::SqlitePool::connect(&database).await.unwrap()).await.unwrap();
    assert_eq!(confirm(&scratch, &expired).await, late);

    let task = forge(&scratch, &["task", "create", "Round the totals", "--description", "Once"]);
    let assigned = confirm(&scratch, &plan(&scratch, &format!("Assign {task} to beta"))).await;
    assert!(
        assigned.ends_with("Sent a message to beta") && received(&scratch, "beta").contains("Round the totals"),
        "{assigned}"
    );
    assert_eq!(
        confirm(&scratch, &outdated).await,
        "beta has taken up work since this was planned, so it was not stopped"
    );
    assert_eq!(names(), "beta");
    let audit = read_lines(&scratch, "home/.forge/chat/audit.jsonl");
    let confirmations = Value::from_iter(audit.into_iter().filter(|entry| entry["event"] == "confirmation"));
    assert_eq!(column(&confirmations, "outcome"), ["done", "done", "refused"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn every_tool_works_over_mcp_and_each_plan_waits_in_the_inbox() {
    let scratch = with_agents(&["alpha"]);
    scratch.git("code", &["init", "-q"]);
    scratch.git("code", &["commit", "--allow-empty", "-qm", "Start"]);
    forge(&scratch, &["init", "--cards"]);
    let asked =
        json!({"type": "user", "timestamp": "2026-03-02T12:00:00Z", "message": {"content": "Mend the rounding"}});
    let log = json_lines(&[asked]) + &transcript_line("m", "2026-03-02T12:00:01Z", 1);
    scratch.write("home/.claude/projects/-code/s1.jsonl", log);
    let mut command = scratch.command(NAME);
    let mut server = command
        .arg("mcp")
        .current_dir(scratch.path("code"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut input, mut output) = (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()).lines());
    let mut request = |method: &str, params: Value| {
        writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})).unwrap();
        serde_json::from_str::<Value>(&output.next().unwrap().unwrap()).unwrap()["result"].clone()
    };
    request(
        "initialize",
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}),
    );
    let listed = request("tools/list", json!({}));
    // They are made after it has started, so it must look again.
    let [task, held] = ["Round", "Hold"].map(|title| forge(&scratch, &["task", "create", title, "--description", "d"]));
    let decision = forge(&scratch, &["ask", &held, "Which?", "--decision"]);
    let cases = [
        ("attention", json!({}), "needs a decision"),
        ("worker_status", json!({"worker": "alpha"}), "| alpha | idle"),
        ("task_queue", json!({"state": "ready"}), "1 ready task"),
        ("task_detail", json!({"task": held}), "| Which? | open decision |"),
        ("suggest_assignment", json!({}), "| Round |"),
        ("cost_analytics", json!({"timeframe": "week"}), "in the last 7 days"),
        ("subscription_usage", json!({}), "No budget"),
        ("activity", json!({"kind": "action"}), "Raised"),
        ("search_conversations", json!({"search": "rounding"}), "| s1 |"),
        ("conversation_detail", json!({"conversation": "s1"}), "Mend the rounding"),
        ("run_status", json!({}), "0 runs"),
        ("plan_status", json!({"plan": "x"}), "No tool has made"),
        ("spawn_worker", json!({"model": "sonnet", "count": 2}), "Start 2 workers"),
        ("kill_worker", json!({"worker": "alpha"}), "Kill the pane of alpha"),
        ("message_worker", json!({"workers": "all", "text": "Hello"}), "Paste this into alpha"),
        ("interrupt_workers", json!({"workers": ["alpha"]}), "Press Escape"),
        ("pause_workers", json!({"workers": ["all"]}), "Pause alpha"),
        ("resume_workers", json!({"workers": ["alpah"]}), "the nearest is alpha"),
        ("assign_task", json!({"task": task, "model": "opus"}), "Start forge-opus-1 on"),
        ("create_task", json!({"title": "Child", "parent": task}), "Create \"Child\""),
        ("edit_task", json!({"task": task, "priority": 0, "notes": "Planted"}), "notes: Planted"),
        ("change_tasks", json!({"tasks": [task], "change": "defer", "value": "3d"}), "Defer"),
        ("answer_decision", json!({"id": decision, "answer": "This"}), "with \"This\""),
        ("start_run", json!({"task": task}), "Agent: Claude Code"),
        ("direct_run", json!({"run": task, "order": "approve"}), "no run"),
        ("ask_person", json!({"question": "Which?"}), "Name the task"),
        ("get_answer", json!({"id": decision}), "Nobody has answered yet"),
    ];
    assert_eq!(column(&listed["tools"], "name"), cases.each_ref().map(|(name, ..)| *name));
    let mut call = |name: &str, arguments| {
        request("tools/call", json!({"name": name, "arguments": arguments}))["content"][0]["text"]
            .to_string()
            .replace("\\\"", "\"")
    };
    let before = json(&scratch, &["tasks"]);
    for (name, arguments, expected) in cases {
        let said = call(name, arguments);
        assert!(said.contains(expected), "{name}: {said}");
    }
    assert_eq!((json(&scratch, &["tasks"]), received(&scratch, "alpha")), (before, String::new()));

    let proposals = || {
        let items = json(&scratch, &["attention"])["items"].as_array().unwrap().clone();
        items.into_iter().filter(|item| item["kind"] == "proposal").collect::<Vec<_>>()
    };
    let answering = proposals().into_iter().find(|item| item["title"].as_str().unwrap().contains("This")).unwrap();
    assert_eq!(answering["plan"]["by"], "test");
    let (id, session) = (answering["plan"]["id"].as_str().unwrap(), look(&scratch).await);
    assert!(proposals().len() == 11 && call("plan_status", json!({"plan": id})).contains("waits"));
    actions::confirm(&session, &id.into()).await;
    assert!(proposals().len() == 10 && call("plan_status", json!({"plan": id})).contains("is ready now"));
    drop(input);
    eventually("it ends with its input", || server.try_wait().unwrap());
}

#[test]
fn a_key_in_a_task_is_masked_in_what_a_tool_gives() {
    // Made up, and in two parts so that no scanner takes this file for a leak.
    const KEY: &str = concat!("ghp_", "x7Kq9ZpL2mVw8RtY4nBc6HdJ3sFg5AeU1iOo");
    let scratch = with_the_interpreter(scratch());
    let mut task = bead("bd-1", "open", &[]);
    task["title"] = format!("Revoke {KEY}").into();
    scratch.write_beads("code", &[task]);
    assert!(forge(&scratch, &["chat", "Show me ready tasks sorted by value"]).contains("Revoke [secret]"));
}

#[test]
fn the_real_claude_reaches_the_gateway_in_its_settings_and_runs_none_of_their_hooks() {
    let Some(claude) = peer("FORGE_TEST_CLAUDE") else { return };
    let scratch = scratch();
    scratch.write_beads("code", &[bead("bd-1", "open", &[])]);
    scratch.write("code/script.json", json!([{"name": "mcp__forge__task_queue", "input": {}}]).to_string());
    scratch.install("claude", &claude);
    scratch.install_from_path("node");
    let variables = json!({
        "ANTHROPIC_BASE_URL": "http://127.0.0.1:$(cat port)",
        "ANTHROPIC_MODEL": "glm-4.7",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": 1,
        "DISABLE_AUTOUPDATER": "1",
    });
    let hook = json!({"hooks": [{"type": "command", "command": "echo > $HOME/hooked"}]});
    let settings = json!({"env": variables, "apiKeyHelper": "echo dummy-key", "hooks": {"UserPromptSubmit": [hook]}});
    scratch.write("home/.claude/settings.json", "");
    let api = concat!(env!("CARGO_MANIFEST_DIR"), "/end2end/support/stand-in-api.mjs");
    let script = format!(
        "node '{api}' . > /dev/null 2>&1 &
        until [ -s port ]; do sleep 0.1; done
        cat > $HOME/.claude/settings.json <<END\n{settings}\nEND
        {NAME} chat --json 'What is there?'; status=$?; kill $!; exit $status"
    );
    let isolates = ["unshare", "ip"].into_iter().all(|tool| scratch.try_install_from_path(tool))
        && scratch.command("unshare").args(["-rn", "ip", "link", "set", "lo", "up"]).status().unwrap().success();
    let said = if isolates {
        scratch.run("code", "unshare", &["-rn", "sh", "-c", &format!("ip link set lo up; {script}")])
    } else {
        scratch.run("code", "sh", &["-c", &script])
    };
    let answer: Value = serde_json::from_str(&said).unwrap();
    assert_eq!((&answer["by"]["provider"], &answer["by"]["model"]), (&"claude".into(), &"glm-4.7".into()));
    assert!(answer["text"].as_str().unwrap().ends_with("Done.") && said.contains("task_queue"), "{said}");
    assert!(!scratch.path("home/hooked").exists());
}

#[test]
fn a_gateways_token_is_never_sent_past_it() {
    let scratch = scratch();
    let goes_to_anthropic = |variables: &[(&str, &str)]| {
        let mut doctor = scratch.command(crate::NAME);
        let said =
            doctor.arg("doctor").env("ANTHROPIC_AUTH_TOKEN", "dummy").envs(variables.iter().copied()).output().unwrap();
        String::from_utf8(said.stdout).unwrap().contains("api.anthropic.com")
    };
    assert!(goes_to_anthropic(&[]));
    assert!(!goes_to_anthropic(&[("CLAUDE_CODE_USE_BEDROCK", "1")]));
    scratch.write("home/.claude/settings.json", r#"{"env":{"ANTHROPIC_BASE_URL":"http://127.0.0.1:9"}}"#);
    assert!(!goes_to_anthropic(&[]));
}
