//! What a script gets from the commands that act, and what an agent in a pane is called over MCP.

use std::process::Stdio;

use forge_testkit::{Scratch, Served, bead, eventually, json_lines};
use serde_json::{Value, json};

use crate::{NAME, column, forge, json, scratch};

/// It must fail, and say why in both places.
#[track_caller]
fn refused(scratch: &Scratch, arguments: &[&str]) -> Value {
    let output =
        scratch.command(NAME).args(arguments).arg("--json").current_dir(scratch.path("code")).output().unwrap();
    let result: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(output.status.code() == Some(1) && result["refused"][0].is_string(), "{result}");
    assert!(String::from_utf8(output.stderr).unwrap().contains(result["refused"][0].as_str().unwrap()));
    result
}

#[test]
fn each_command_that_acts_prints_one_result() {
    let scratch = scratch();
    scratch.write("code/beads.jsonl", json_lines(&[bead("bd-1", "open", &[])]));
    let model = json!({"litellm_provider": "anthropic", "mode": "chat", "input_cost_per_token": 1e-6, "output_cost_per_token": 1e-6});
    scratch.write("code/prices.json", json!({"a-model": model}).to_string());
    let done = |arguments: &[&str]| {
        let result = json(&scratch, arguments);
        assert!(result["outcome"] == "done" && result["done"][0].is_string(), "{arguments:?}: {result}");
        result
    };
    done(&["init", "--cards"]);
    done(&["init"]);
    done(&["import", "--from-beads", "beads.jsonl"]);
    done(&["export", "--to-beads", "out.jsonl"]);
    done(&["prices", "update", "prices.json"]);
    done(&["conversations", "reindex"]);
    let asked = done(&["ask", "bd-1", "Which?", "--decision"]);
    assert_eq!((&asked["created"]["id"], &asked["answer"]), (&asked["id"], &Value::Null));
    done(&["attention", "--snooze", column(&json(&scratch, &["attention"])["items"], "id")[0]]);
    refused(&scratch, &["task", "close", "bd-1"]);
    done(&["answer", asked["id"].as_str().unwrap(), "This"]);
    refused(&scratch, &["runs", "pause", "bd-1"]);
    refused(&scratch, &["share", "--revoke", "nobody"]);

    let mut command = scratch.command(NAME);
    command.args(["ask", "bd-1", "And now?", "--wait", "--json"]).current_dir(scratch.path("code"));
    let waiting = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let open = eventually("it has asked", || {
        json(&scratch, &["attention"])["items"][0]["ask"]["id"].as_str().map(String::from)
    });
    forge(&scratch, &["answer", &open, "Two\nlines"]);
    let heard: Value = serde_json::from_slice(&waiting.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!([&heard["id"], &heard["answer"]], [&*open, "Two\nlines"]);
}

fn with_a_repository(scratch: &Scratch, project: &str) -> String {
    let folder = format!("code/{project}");
    scratch.git(&folder, &["init", "-q"]);
    scratch.git(&folder, &["commit", "--allow-empty", "-qm", "Start"]);
    scratch.write("home/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n");
    scratch.run(&folder, NAME, &["init", "--cards", "--prefix", project]);
    scratch.run(&folder, NAME, &["task", "create", "Work", "--description", "d"]).trim().into()
}

#[test]
fn a_run_is_scripted_reported_and_kept_from_a_link_to_another_workspace() {
    let scratch = scratch();
    let [own, other] = ["shop", "zebra"].map(|project| with_a_repository(&scratch, project));
    let start = |task| {
        ["run", task, "--command", "echo done > work.txt; echo '<promise>COMPLETE</promise>'", "--check", "", "--wait"]
    };
    assert_eq!(refused(&scratch, &start(&own))["refused"], json!(["Nothing was done; --yes confirms it"]));
    let [own_run, others_run] = [&own, &other].map(|task| {
        let result = json(&scratch, &[&start(task)[..], &["--yes"]].concat());
        assert_eq!([&result["outcome"], &result["state"]], ["done", "review"]);
        result["run"].as_str().unwrap().to_owned()
    });

    let by_folder =
        scratch.run("home", NAME, &["share", "ana", "--role", "operator", "--workspace", "../code/shop", "--json"]);
    let by_folder: Value = serde_json::from_str(&by_folder).unwrap();
    assert_eq!(by_folder["workspaces"], json!([{"name": "shop", "path": scratch.path("code/shop")}]));
    assert_eq!(json(&scratch, &["share", "bo", "--workspace", "shop"])["workspaces"], by_folder["workspaces"]);
    for unknown in ["nowhere", ""] {
        refused(&scratch, &["share", "cy", "--workspace", "shop", "--workspace", unknown]);
    }
    let mut served = Served::start(scratch.command(NAME).current_dir(scratch.path("code")));
    assert_eq!(served.json("runs")["runs"].as_array().unwrap().len(), 2);
    let token = by_folder["url"].as_str().unwrap().split_once("token=").unwrap().1;
    served.link = format!("{}token={token}", served.link.split_once("token=").unwrap().0);
    assert!(served.json(&format!("runs/{own_run}"))["changes"]["patch"].as_str().unwrap().contains("+done"));
    for path in ["/api/v1/runs", "/api/v1/workers", "/api/v1/attention", "/api/v1/logs", "/api/v1/report", "/runs", "/"]
    {
        let text = served.text(path);
        assert!(!text.contains("zebra") && !text.contains(&others_run), "{path}: {text}");
    }
    assert!(!served.text(&format!("/runs?run={others_run}")).contains("zebra"));

    assert_eq!(json(&scratch, &["runs", "approve", &own_run, "--yes"])["outcome"], "done");
    assert_eq!(json(&scratch, &["runs", "stop", &others_run, "--yes"])["outcome"], "done");
    // Closed by hand, with its work not merged.
    forge(&scratch, &["task", "close", &other]);
    let projects = eventually("both runs have ended", || {
        let projects = json(&scratch, &["report"])["projects"].clone();
        (projects[0]["closed_count"] == 1 && projects[1]["unmerged"] != json!([])).then_some(projects)
    });
    assert_eq!((column(&projects[0]["closed"], "id"), &projects[0]["unmerged"]), (vec![&*own], &json!([])));
    assert_eq!(column(&projects[1]["unmerged"], "bead"), [&*other]);
}

#[test]
fn an_agent_in_a_pane_asks_and_proposes_as_its_worker() {
    let scratch = scratch();
    forge(&scratch, &["init", "--cards"]);
    let task = forge(&scratch, &["task", "create", "Round", "--description", "d"]);
    let request =
        |id: u8, method: &str, params: Value| json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
    let client =
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    let requests = [
        request(1, "initialize", client),
        request(2, "tools/call", json!({"name": "ask_person", "arguments": {"question": "Up or down?"}})),
        request(3, "tools/call", json!({"name": "create_task", "arguments": {"title": "More"}})),
    ];
    scratch.write("code/requests", "");
    scratch.stand_in("claude", &format!("tail -f requests | {NAME} mcp > replies"));
    scratch.tmux(&["new-session", "-d", "-s", "api-3", "-c", scratch.path("code").to_str().unwrap(), "exec claude"]);
    eventually("it is a worker", || (json(&scratch, &["workers"])["total"] == 1).then_some(()));
    forge(&scratch, &["worker", "link", "api-3", "--bead", &task]);
    scratch.append("code/requests", json_lines(&requests));

    let of_kind = |kind: &str| {
        let items = json(&scratch, &["attention"])["items"].clone();
        items.as_array().unwrap().iter().find(|item| item["kind"] == kind).cloned()
    };
    let question = eventually("it has asked", || of_kind("question"));
    assert_eq!([&question["worker"], &question["bead"]], ["api-3", &*task]);
    assert_eq!(eventually("it has proposed", || of_kind("proposal"))["plan"]["by"], "api-3");
}
