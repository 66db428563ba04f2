//! Seeing and steering the workers of several machines, with their conversations and costs.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use forge_testkit::json_lines;

use super::*;
use crate::check_failure;
use crate::runs::{inbox, refused};
use crate::steering::received;

#[test]
fn workers_of_one_name_on_two_machines_are_told_apart_and_each_gets_only_its_own() {
    let hub = machine("");
    let big = new_host(&hub, "big");
    start_agent(&hub, "alpha");
    start_agent(&big, "alpha");
    start_agent(&big, "beta");
    assert_eq!(rows(&json(&hub, &["workers"])), ["alpha@big idle", "alpha@local idle", "beta@big idle"]);
    assert_eq!(rows(&json(&hub, &["workers", "--host", "BIG"])), ["alpha@big idle", "beta@big idle"]);
    refused(&hub, &["workers", "--host", "bog"], "There is no host bog");
    let host = listed(&json(&hub, &["hosts"]), "big");
    assert_eq!(json!([host["state"], host["workers"], host["version"]]), json!(["live", 2, env!("CARGO_PKG_VERSION")]));

    refused(&hub, &["worker", "send", "alpha", "Which?"], "alpha@big");
    assert_eq!(forge(&hub, &["worker", "send", "alpha@big", "$(id); there"]), "Sent a message to alpha on big");
    forge(&hub, &["worker", "send", "alpha@local", "beta", "Both"]);
    let pasted = |text: &str| format!("\x1b[200~{text}\x1b[201~\r");
    assert_eq!(received(&big, "alpha"), pasted("$(id); there"));
    assert_eq!([received(&hub, "alpha"), received(&big, "beta")], [pasted("Both"), pasted("Both")]);

    check_failure(&hub, &["worker", "kill", "beta"], 1, "error: Nothing was stopped; --yes confirms it");
    forge(&hub, &["worker", "kill", "beta", "--yes"]);
    assert_eq!(rows(&json(&big, &["workers"])), ["alpha@local idle"]);
    let latest = &json(&hub, &["audit"])["actions"][0];
    assert!(latest["title"].as_str().unwrap().ends_with("on big") && latest["outcome"] == "done", "{latest}");
    assert_eq!(inbox(&hub), [""; 0]);
}

#[test]
fn costs_are_the_sum_of_the_machines_and_stay_when_a_host_is_removed() {
    let (hub, _) = project("");
    let big = host_with_a_clone(&hub, "big");
    spend(&hub, "here-1", 1);
    spend(&big, "there-1", 2);
    assert_eq!(dollars_by(&hub, "host"), json!({"local": 1.0, "big": 2.0}));
    spend(&big, "there-2", 4);
    assert_eq!(dollars_by(&hub, "host"), json!({"local": 1.0, "big": 6.0}));
    assert_eq!(dollars_by(&hub, "workspace"), json!({"code": 7.0}));
    assert_eq!(json(&hub, &["costs", "--host", "big"])["totals"], json(&big, &["costs"])["totals"]);

    // A shared home folder, or a conversation that was copied over, has the same call on two machines.
    spend(&big, "here-1", 1);
    assert_eq!(json(&hub, &["costs"])["totals"]["cost_usd"], 7.0);
    forge(&hub, &["hosts", "remove", "big"]);
    assert_eq!(dollars_by(&hub, "host"), json!({"local": 1.0, "big": 6.0}));
}

#[test]
fn a_call_counts_once_when_its_machine_is_renamed_or_shares_its_logs() {
    let (hub, _) = project("");
    let big = host_with_a_clone(&hub, "big");
    // As a launcher's log has it, with no conversation.
    big.write(
        "home/.forge/logs/alpha.log",
        transcript_line("own", "2026-10-01T12:00:00Z", 100_000).replace("sessionId", "other"),
    );
    spend(&big, "there-1", 2);
    assert_eq!(dollars_by(&hub, "host"), json!({"big": 3.0}));
    forge(&hub, &["hosts", "remove", "big"]);
    connect(&hub, "large", &big);
    assert_eq!(dollars_by(&hub, "host"), json!({"large": 3.0}));
    spend(&big, "there-2", 4);
    assert_eq!(dollars_by(&hub, "host"), json!({"large": 7.0}));

    // The hub reads the same log: first less of it than the host's copy has, and then more.
    spend(&hub, "there-1", 2);
    assert_eq!(dollars_by(&hub, "host"), json!({"large": 7.0}));
    set_link(&hub, "large", "exit 1");
    spend(&hub, "there-2", 4);
    spend(&hub, "there-3", 8);
    assert_eq!(dollars_by(&hub, "host"), json!({"large": 1.0, "local": 14.0}));
}

#[test]
fn a_hosts_conversations_are_listed_searched_and_read() {
    let (hub, _) = project("");
    let big = host_with_a_clone(&hub, "big");
    let asked = json!({"type": "user", "sessionId": "there", "cwd": big.path("code"),
        "timestamp": "2026-10-01T11:59:00Z", "message": {"content": "Mend the rounding"}});
    big.write("home/.claude/projects/code/there.jsonl", json_lines(&[asked]));
    spend(&big, "there-1", 2);
    spend(&hub, "here-1", 1);
    let all = json(&hub, &["conversations"]);
    assert_eq!(all["total"], 2);
    let found = json(&hub, &["conversations", "--search", "rounding"]);
    assert_eq!(["host", "workspace"].map(|field| column(&found["conversations"], field)), [["big"], ["code"]]);
    let shown = json(&hub, &["conversations", "show", found["conversations"][0]["id"].as_str().unwrap()]);
    assert_eq!(json!([shown["messages"][0]["text"], shown["totals"]["cost_usd"]]), json!(["Mend the rounding", 2.0]));
}

#[test]
fn a_server_follows_a_host_that_is_added_while_it_runs() {
    let hub = machine("");
    let server = serve(&hub);
    assert_eq!(server.json("hosts")["hosts"], json!([]));
    let big = new_host(&hub, "big");
    once_host_is(&server, "big", "live");
    start_agent(&big, "alpha");
    spend(&big, "there-1", 2);
    eventually("the worker is listed", || (rows(&server.json("workers?host=big")) == ["alpha@big idle"]).then_some(()));
    eventually("its spend has come", || (dollars(&server.json("costs?by=host")) == json!({"big": 2.0})).then_some(()));
    forge(&hub, &["hosts", "remove", "big"]);
    eventually("its rows have gone", || rows(&server.json("workers")).is_empty().then_some(()));
}

#[test]
fn chat_and_mcp_see_a_host_and_plan_for_it() {
    let hub = machine("");
    hub.write("home/.forge/config.yaml", "chat: {provider: built-in}");
    let big = new_host(&hub, "big");
    start_agent(&big, "alpha");
    let paused = json(&hub, &["chat", "Pause alpha"]);
    assert!(paused["plans"][0]["title"].as_str().unwrap().ends_with("on big"), "{paused}");

    let mut mcp = hub.command(NAME).arg("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) = (mcp.stdin.take().unwrap(), BufReader::new(mcp.stdout.take().unwrap()).lines());
    let mut request = |method: &str, params: Value| {
        writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})).unwrap();
        output.next().unwrap().unwrap()
    };
    let client = json!({"name": "test", "version": "1"});
    request("initialize", json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}));
    let status = request("tools/call", json!({"name": "worker_status", "arguments": {}}));
    assert!(status.contains("| alpha@big | idle"), "{status}");
    drop(input);
    mcp.wait().unwrap();
}
