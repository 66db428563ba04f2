//! A project that several machines have, and its one home.

use super::*;
use crate::runs::{create, read, refused, task_state};
use crate::spawning::CLAUDE;
use crate::steering::received;

#[test]
fn three_clones_are_one_project_whose_claims_go_to_its_home() {
    let (hub, task) = project("");
    let [big, small] = ["big", "small"].map(|name| host_with_a_clone(&hub, name));
    assert_eq!(column(&json(&hub, &["tasks"])["tasks"], "id"), [&task]);
    for host in [&big, &small] {
        host.stand_in("claude", CLAUDE);
    }
    forge(&hub, &["worker", "spawn", "--host", "big", "--bead", &task, "--name", "alpha", "--no-worktree"]);
    assert!(read(&big, "home/alpha").contains("Round the totals"));
    assert_eq!(json(&hub, &["task", "show", &task])["assignee"], "alpha@big");
    let worker = &json(&hub, &["workers"])["workers"][0];
    assert_eq!(json!([worker["host"], worker["bead"], worker["workspace"]]), json!(["big", task, "code"]));

    refused(&hub, &["worker", "spawn", "--host", "small", "--bead", &task], "alpha@big");
    assert_eq!(rows(&json(&small, &["workers"])), [""; 0]);
    assert_eq!(big.git("code", &["status", "--porcelain", "--untracked-files=no"]), "");
}

#[test]
fn a_start_that_fails_on_a_host_releases_the_task_at_home() {
    let (hub, task) = project("");
    let big = host_with_a_clone(&hub, "big");
    big.stand_in("claude", "echo No such model >&2; exit 2");
    refused(&hub, &["worker", "spawn", "--host", "big", "--bead", &task, "--no-worktree"], "No such model");
    assert_eq!(task_state(&hub, &task), "ready");
}

#[test]
fn a_task_is_given_to_a_hosts_worker_and_one_that_was_claimed_in_a_clone_to_nobody() {
    let (hub, taken) = project("");
    let big = host_with_a_clone(&hub, "big");
    let newer = create(&hub, &[]);
    start_agent(&big, "alpha");
    start_agent(&hub, "beta");
    forge(&hub, &["worker", "assign", "alpha", &newer]);
    assert!(received(&big, "alpha").contains(&newer));
    assert_eq!(json(&hub, &["task", "show", &newer])["assignee"], "alpha@big");

    refused(&hub, &["worker", "rename", "alpha", "delta"], "by that name");

    forge(&big, &["task", "update", &taken, "--assignee", "gamma", "--status", "in_progress"]);
    refused(&hub, &["worker", "assign", "beta", &taken], "big");
    refused(&hub, &["run", &taken, "--yes", "--command", "true"], "big");
    assert_eq!(json(&hub, &["suggest"])["suggestions"], json!([]));
}

#[test]
fn a_project_that_only_hosts_have_keeps_its_first_home_even_while_that_is_silent() {
    let hub = machine("");
    let (big, task) = project("");
    connect(&hub, "big", &big);
    let small = machine("");
    clone_into(&small, &big);
    connect(&hub, "small", &small);
    assert_eq!(column(&json(&hub, &["tasks"])["tasks"], "id"), [&task]);
    forge(&hub, &["task", "update", &task, "--workspace", "code", "--priority", "0"]);
    assert_eq!([&big, &small].map(|host| json(host, &["task", "show", &task])["priority"].clone()), [0, 2]);

    set_link(&hub, "big", "exit 1");
    let tasks = json(&hub, &["tasks"]);
    assert!(tasks["tasks"][0]["priority"] == 0 && tasks["workspaces"][0]["freshness"]["stale"].is_object(), "{tasks}");
    refused(&hub, &["task", "close", &task, "--workspace", "code"], "big does not answer");
    assert_eq!(task_state(&small, &task), "ready");
}

#[test]
fn a_clone_on_the_hub_becomes_the_home_and_what_only_the_old_one_has_is_named() {
    let hub = machine("");
    let (big, _) = project("");
    connect(&hub, "big", &big);
    let newer = create(&hub, &["--workspace", "code"]);
    clone_into(&hub, &big);
    let warning = format!(
        "The clone of code on big has changes that its home lacks, to {newer}. They show once you sync the two"
    );
    assert_eq!(column(&json(&hub, &["tasks"])["warnings"], "message"), [warning]);
    big.git("code", &["commit", "-qam", "Add a task"]);
    hub.git("code", &["pull", "-q", big.path("code").to_str().unwrap()]);
    let tasks = json(&hub, &["tasks"]);
    assert_eq!(json!([tasks["total"], tasks["warnings"]]), json!([2, []]));
}

#[test]
fn a_clone_of_bds_that_has_no_database_is_no_home_and_a_host_works_without_one() {
    let [hub, big, small] = [(); 3].map(|()| machine(""));
    let Some(()) = big.init_bd("code", "shop") else { return };
    crate::runs::commit(&big, &[("total.txt", "1\n")]);
    let task = create(&big, &[]);
    for other in [&hub, &small] {
        other.install("bd", &big.path("bin/bd"));
        clone_into(other, &big);
    }
    connect(&hub, "small", &small);
    connect(&hub, "big", &big);
    let tasks = json(&hub, &["tasks"]);
    assert_eq!(["id", "workspace"].map(|field| column(&tasks["tasks"], field)), [[task.as_str()], ["code@big"]]);
    assert!(!tasks["warnings"].to_string().contains("small"), "{tasks}");
    start_agent(&small, "alpha");
    forge(&hub, &["worker", "assign", "alpha", &task]);
    assert_eq!(json(&big, &["task", "show", &task])["assignee"], "alpha@small");
}
