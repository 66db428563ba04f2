//! `forge init` and `forge doctor`

use std::fs;

use forge_testkit::bead;
use serde_json::Value;

use crate::{NAME, column, forge, json, scratch};

const CONFIG: &str = "home/.forge/config.yaml";

#[test]
fn init_writes_settings_that_work_and_never_replaces_any() {
    let scratch = scratch();
    scratch.stand_in("codex", "");
    scratch.write_beads("odd: \"#1\"/shop", &[bead("a", "open", &[])]);
    assert!(scratch.run("odd: \"#1\"", NAME, &["init"]).contains("\nWrote "));
    assert!(fs::read_to_string(scratch.path(CONFIG)).unwrap().contains("Agents found: Codex. Trackers found: none."));
    assert_eq!(column(&json(&scratch, &["tasks"])["tasks"], "id"), ["a"]);

    scratch.write(CONFIG, "# mine");
    assert!(forge(&scratch, &["init"]).contains("\nKept your "));
    assert_eq!(fs::read_to_string(scratch.path(CONFIG)).unwrap(), "# mine");
}

#[test]
fn init_lists_a_named_folder_that_has_no_tasks_yet_and_adds_a_later_one() {
    let scratch = scratch();
    ["projects", "others"].iter().for_each(|folder| _ = scratch.write(&format!("{folder}/.keep"), ""));
    assert!(forge(&scratch, &["init", "../projects"]).ends_with("to open the dashboard."));
    scratch.write_beads("projects/shop", &[bead("a", "open", &[])]);
    assert_eq!(column(&json(&scratch, &["tasks"])["tasks"], "id"), ["a"]);

    let written = fs::read_to_string(scratch.path(CONFIG)).unwrap();
    scratch.write_beads("others/pay", &[bead("b", "open", &[])]);
    assert!(forge(&scratch, &["init", "../others"]).contains(" Added "));
    assert!(!forge(&scratch, &["init", "../others"]).contains(" Added "));
    assert_eq!(json(&scratch, &["tasks"])["tasks"].as_array().unwrap().len(), 2);
    assert_eq!(fs::read_to_string(scratch.path(CONFIG)).unwrap(), written);
}

#[test]
fn doctor_fails_only_for_a_problem_and_gives_each_its_fix() {
    let scratch = scratch();
    assert!(!column(&json(&scratch, &["doctor"])["checks"], "verdict").contains(&"problem"));
    assert!(!scratch.path("home/.forge").exists());

    scratch.uninstall("tmux");
    scratch.write("home/.forge/forge.db", "not a database, but somebody's");
    scratch.write("home/.forge/launchers/plain", "");
    let output = scratch.command(NAME).args(["doctor", "--json"]).output().unwrap();
    let listing: Value = serde_json::from_slice(&output.stdout).unwrap();
    let problems = listing["checks"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|check| check["verdict"] == "problem" && check["fix"].is_string());
    assert_eq!(column(&problems.cloned().collect(), "subject"), ["tmux", "database", "launcher", "workers"]);
    assert_eq!(output.status.code(), Some(1));
}

#[test]
fn completions_work_in_bash_under_any_name_and_each_command_has_a_man_page() {
    let scratch = scratch();
    let complete = format!(
        r#"eval "$({NAME} completions bash)"; COMP_WORDS=({NAME} ru); COMP_CWORD=1; _{NAME} {NAME} ru {NAME}; echo "${{COMPREPLY[@]}}""#
    );
    assert_eq!(scratch.run("", "bash", &["-c", &complete]), "run runs\n");
    scratch.run("", NAME, &["manual", "man1"]);
    assert!(std::fs::read_to_string(scratch.path("man1/forge-worker-spawn.1")).unwrap().contains("launcher"));
}
