//! Dependencies between workspaces.

use forge_testkit::{Scratch, Served, bead, eventually};
use serde_json::json;

use crate::runs::{finish_with, once, project, refused, said, task_state};
use crate::{NAME, column, forge, json, scratch};

fn list_both(scratch: &Scratch) {
    let folders = ["code", "pay"].map(|folder| scratch.path(folder));
    scratch.append("home/.forge/config.yaml", format!("workspaces: {}\n", json!(folders)));
}

#[test]
fn a_card_is_held_until_the_other_workspace_is_known_and_done_and_can_then_be_run() {
    let (scratch, task) = project("");
    scratch.write_beads("pay", &[bead("pay-1", "open", &[])]);
    let (is_added, words) = said(&scratch, &["task", "update", &task, "--add-dependency", "pay:pay-1"]);
    assert!(is_added && words.contains("is not loaded, so the card is held"), "{words}");
    assert_eq!(json(&scratch, &["task", "show", &task])["dependencies"][0]["is_unloaded"], true);
    refused(&scratch, &["task", "close", &task], "in a workspace that is not loaded");

    // Only a server's command line says where it is.
    let mut served = Served::start(scratch.command(NAME).args([scratch.path("code"), scratch.path("pay")]));
    assert_eq!(served.json("tasks/pay-1")["unblocks_total"], 1);
    refused(&scratch, &["task", "update", &task, "--add-dependency", "pay:pay-9"], "pay does not have it");
    scratch.write_beads("pay", &[bead("pay-1", "closed", &[])]);
    eventually("the card is ready", || {
        (column(&served.json("tasks?state=ready")["tasks"], "id") == [&task]).then_some(())
    });
    served.stop();
    finish_with(&scratch, &task, "echo 2 > total.txt", &["--approve"]);
    once(&scratch, &task, "merged");
    assert_eq!(task_state(&scratch, &task), "done");
}

#[test]
fn a_cycle_through_another_workspace_is_refused() {
    let (scratch, task) = project("");
    scratch.write_beads("pay", &[bead("pay-1", "open", &[&format!("external:code:{task}")])]);
    list_both(&scratch);
    refused(&scratch, &["task", "update", &task, "--add-dependency", "pay:pay-1"], "a cycle through another workspace");
    assert_eq!(column(&json(&scratch, &["task", "show", &task])["dependents"], "id"), ["pay:pay-1"]);
}

#[test]
fn the_real_bds_own_forms_are_followed_and_its_ready_list_stands() {
    let scratch = scratch();
    let Some(()) = scratch.init_bd("pay", "pay").and_then(|()| scratch.init_bd("code", "shop")) else { return };
    let bd = |folder, arguments: &str| scratch.run(folder, "bd", &arguments.split(' ').collect::<Vec<_>>());
    bd("pay", "create --id=pay-1 --title=Refunds --labels=export:refunds");
    bd("code", "create --id=shop-1 --title=Button");
    bd("code", "create --id=shop-2 --title=Receipt");
    bd("code", "config set external_projects.money ../pay");
    scratch.write("code/.beads/routes.jsonl", "\u{feff}# Others\r\n\r\n{\"prefix\":\"pay-\",\"path\":\"../pay\"}\r\n");
    bd("code", "dep add shop-1 external:money:refunds");
    assert_eq!(json(&scratch, &["task", "show", "shop-1"])["why_blocked"][0]["root"]["task"]["is_unloaded"], true);

    scratch.write("home/.forge/config.yaml", "");
    list_both(&scratch);
    forge(&scratch, &["task", "update", "shop-2", "--add-dependency", "pay-1"]);
    let ready = || json(&scratch, &["tasks", "--state=ready", "--workspace=code", "--sort=age"])["tasks"].clone();
    assert_eq!(ready().as_array().unwrap().len(), bd("code", "ready --json").matches("\"title\"").count());
    assert_eq!(ready()[0]["waits_elsewhere"], json!(["external:money:refunds"]));
    assert_eq!(json(&scratch, &["task", "show", "shop-2"])["why_blocked"][0]["root"]["task"]["id"], "pay:pay-1");
    assert_eq!(json(&scratch, &["forecast", "shop-1"])["tasks"], 2);

    bd("pay", "close pay-1");
    bd("pay", "ship refunds");
    assert!(ready().as_array().unwrap().iter().all(|task| task["waits_elsewhere"] == json!([])));
}

#[test]
fn dropping_a_task_warns_of_the_card_that_it_holds_and_an_export_says_that_bd_will_not() {
    let (scratch, task) = project("");
    let in_pay =
        |arguments: &[&str]| scratch.command(NAME).args(arguments).current_dir(scratch.path("pay")).output().unwrap();
    scratch.write("pay/.ringmaster/tasks.jsonl", r#"{"id": "pay-1", "title": "Refunds", "status": "ready"}"#);
    list_both(&scratch);
    forge(&scratch, &["task", "update", &task, "--add-dependency", "Pay:pay-1"]);
    let dropped = in_pay(&["task", "close", "pay-1", "--drop", "--reason", "No"]);
    assert!(String::from_utf8_lossy(&dropped.stderr).contains(&format!("held until you say otherwise: code:{task}")));
    assert!(forge(&scratch, &["task", "show", &task]).contains("Pay:pay-1 Refunds (dropped)"));
    assert_eq!(task_state(&scratch, &task), "blocked");
    assert!(
        said(&scratch, &["export", "--to-beads", "out.jsonl"])
            .1
            .contains("bd holds no bead for another workspace's task")
    );
}
