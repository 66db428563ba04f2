//! Whose spend it is: a worktree's project, labels and months.

use forge_testkit::{Scratch, Served, bead, eventually, json_lines};
use serde_json::{Value, json};

use crate::{NAME, check_failure, forge, json, scratch};

fn with_projects() -> Scratch {
    let scratch = scratch();
    for project in ["shop", "api"] {
        let folder = format!("code/{project}");
        scratch.write_beads(&folder, &[bead(&format!("{project}-1"), "open", &[]), bead("bd-1", "open", &[])]);
        scratch.git(&folder, &["init", "-q"]);
        scratch.git(&folder, &["commit", "--allow-empty", "-qm", "Start"]);
    }
    scratch
}

/// A conversation in `folder` that spends a dollar, and then one more on claiming each of `beads`.
fn converse(scratch: &Scratch, id: &str, folder: &str, beads: &[&str]) {
    let mut lines = Vec::new();
    let mut write = |kind: &str, mut message: Value| {
        let number = lines.len();
        if kind == "assistant" {
            message["id"] = format!("{id}-{number}").into();
            message["model"] = "claude-sonnet-5-6".into();
            message["usage"] = json!({"input_tokens": 0, "output_tokens": 100_000});
        }
        lines.push(json!({"type": kind, "sessionId": id, "cwd": scratch.path(folder), "message": message,
            "requestId": format!("{id}-{number}"), "timestamp": format!("2026-10-01T12:{number:02}:00Z")}));
    };
    write("assistant", json!({"content": []}));
    for bead in beads {
        write("user", json!({"content": "Take the next"}));
        let input = json!({"command": format!("bd update {bead} --claim")});
        write("assistant", json!({"content": [{"type": "tool_use", "id": bead, "name": "Bash", "input": input}]}));
        write("user", json!({"content": [{"type": "tool_result", "tool_use_id": bead, "content": "Updated"}]}));
    }
    scratch.write(&format!("home/.claude/projects/p/{id}.jsonl"), json_lines(&lines));
}

/// Each row as `KEY=DOLLARS`, without the scratch folder.
fn rows(scratch: &Scratch, listing: &Value) -> Vec<String> {
    let root = format!("{}/", scratch.path("").display());
    let row = |row: &Value| format!("{}={}", row["key"].as_str().unwrap().replace(&root, ""), row["cost_usd"]);
    listing["rows"].as_array().unwrap().iter().map(row).collect()
}

fn costs(scratch: &Scratch, by: &str) -> Vec<String> {
    rows(scratch, &json(scratch, &["costs", "--by", by]))
}

fn add_worktree(scratch: &Scratch, folder: &str) {
    scratch.git("code/shop", &["worktree", "add", "-q", "--detach", scratch.path(folder).to_str().unwrap()]);
}

fn remove_worktree(scratch: &Scratch, folder: &str) {
    scratch.git("code/shop", &["worktree", "remove", scratch.path(folder).to_str().unwrap()]);
}

#[test]
fn a_worktree_that_forge_never_saw_is_placed_from_history_or_not_at_all() {
    let scratch = with_projects();
    add_worktree(&scratch, "trees/unpruned");
    std::fs::remove_dir_all(scratch.path("trees/unpruned")).unwrap();
    converse(&scratch, "by-git", "trees/unpruned/src", &[]);
    converse(&scratch, "by-layout", "code/shop.worktrees/fix", &[]);
    converse(&scratch, "by-bead", "trees/claimed", &["shop-1"]);
    converse(&scratch, "not-shown", "elsewhere/blog/.claude/worktrees/x", &[]);
    // Nothing says whose these are: no bead, a bead that both have, and a folder that is no worktree.
    converse(&scratch, "silent", "trees/shop-fix", &[]);
    converse(&scratch, "either", "trees/either", &["bd-1"]);
    converse(&scratch, "notes", "home", &["api-1"]);
    let expected = ["shop=4.0", "home=2.0", "trees/either=2.0", "elsewhere/blog=1.0", "trees/shop-fix=1.0"];
    assert_eq!(costs(&scratch, "workspace"), expected);
    assert_eq!(json(&scratch, &["costs", "--workspace", "shop"])["totals"]["cost_usd"], 4.0);
}

#[test]
fn any_command_remembers_a_worktree_and_with_it_the_home_of_its_beads() {
    let scratch = with_projects();
    costs(&scratch, "day");
    for folder in ["trees/fix", "home/.forge/workers/shop-1234/one"] {
        add_worktree(&scratch, folder);
        forge(&scratch, &["tasks"]);
        remove_worktree(&scratch, folder);
    }
    converse(&scratch, "fix", "trees/fix", &["bd-1"]);
    converse(&scratch, "one", "home/.forge/workers/shop-1234/one", &[]);
    converse(&scratch, "never-seen", "home/.forge/workers/shop-1234/two", &[]);
    assert_eq!(costs(&scratch, "workspace"), ["shop=4.0"]);
    assert!(costs(&scratch, "bead").iter().any(|row| row.starts_with("shop:bd-1=")));
}

#[tokio::test]
async fn a_server_remembers_a_worktree_that_no_command_saw() {
    let scratch = with_projects();
    let served = Served::start(scratch.command(NAME).current_dir(scratch.path("code")));
    served.json("costs");
    add_worktree(&scratch, "trees/fix");
    let store = forge_store::Store::at(scratch.path("home/.forge/forge.db"));
    let remembered = async {
        while store.linked_worktrees().await.unwrap().is_empty() {
            tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        }
    };
    tokio::time::timeout(std::time::Duration::from_mins(1), remembered).await.unwrap();
    remove_worktree(&scratch, "trees/fix");
    converse(&scratch, "fix", "trees/fix", &[]);
    let placed = || (rows(&scratch, &served.json("costs?by=workspace,month")) == ["shop,2026-10=1.0"]).then_some(());
    eventually("its spend is the project's", placed);
}

#[test]
fn labels_and_months_add_up_to_the_total_alone_and_in_pairs() {
    let scratch = scratch();
    let labelled = |id, labels: Value| {
        let mut task = bead(id, "open", &[]);
        task["labels"] = labels;
        task
    };
    let tasks = [labelled("a", json!(["tax", "=api"])), labelled("b", json!(["tax"])), labelled("c", json!([]))];
    scratch.write_beads("code/shop", &tasks);
    for (bead, at, dollars) in [("a", "09-30T23:30", 4), ("b", "10-01T12:00", 3), ("c", "10-02T12:00", 1)] {
        let message = json!({"model": "claude-sonnet-5-6", "usage": {"output_tokens": dollars * 100_000}});
        let line =
            json!({"type": "assistant", "timestamp": format!("2026-{at}:00Z"), "bead_id": bead, "message": message});
        scratch.append("home/.forge/logs/one.log", json_lines(&[line]));
    }
    let by_label = json(&scratch, &["costs", "--by", "label"]);
    assert_eq!(rows(&scratch, &by_label), ["tax=5.0", "=api=2.0", "unattributed=1.0"]);
    assert_eq!((&by_label["totals"]["cost_usd"], &by_label["totals"]["calls"]), (&json!(8.0), &json!(3)));
    assert_eq!(json(&scratch, &["costs", "--label", "tax"])["totals"]["cost_usd"], 7.0);
    assert_eq!(costs(&scratch, "month"), ["2026-09=4.0", "2026-10=4.0"]);
    assert_eq!(rows(&scratch, &json(&scratch, &["costs", "--by", "month", "--tz", "Asia/Tokyo"])), ["2026-10=8.0"]);
    assert_eq!(json(&scratch, &["costs", "--by", "workspace,month"])["rows"][0]["keys"], json!(["shop", "2026-09"]));

    let expected = [
        "month,label,calls,input_tokens,output_tokens,cache_write_tokens,cache_read_tokens,cost_usd,unpriced_calls",
        "2026-09,'=api,1,0,200000,0,0,2,0",
        "2026-09,tax,0,0,200000,0,0,2,0",
        "2026-10,tax,1,0,300000,0,0,3,0",
        "2026-10,unattributed,1,0,100000,0,0,1,0",
    ];
    assert_eq!(forge(&scratch, &["costs", "--by", "month,label", "--csv"]), expected.join("\n"));
    let sentence = "error: invalid value 'day,day' for '--by <KEY[,KEY]>': \"day,day\" is not a way to group costs; \
                    use one key or two different ones, as workspace,month";
    check_failure(&scratch, &["costs", "--by", "day,day"], 2, sentence);
}

#[test]
fn labels_are_read_from_every_project_that_has_spend_wherever_the_command_is_typed() {
    let scratch = with_projects();
    let mut task = bead("blog-1", "open", &[]);
    task["labels"] = json!(["words"]);
    scratch.write_beads("elsewhere/blog", &[task]);
    converse(&scratch, "there", "elsewhere/blog", &["blog-1"]);
    let there =
        scratch.command(NAME).args(["costs", "--by", "bead"]).current_dir(scratch.path("elsewhere/blog")).output();
    assert!(there.unwrap().status.success());
    assert!(costs(&scratch, "label").iter().any(|row| row.starts_with("words=")), "{:?}", costs(&scratch, "label"));
}
