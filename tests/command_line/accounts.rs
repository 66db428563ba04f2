//! Several accounts of one agent. The agents are stand-in scripts, and `runs::agents` has the real Claude Code on an account.

use std::fs;
use std::os::unix::fs::symlink;

use forge_model::Timestamp;
use forge_testkit::{Scratch, eventually, json_lines, transcript_line};
use serde_json::{Value, json};

use crate::{NAME, check_failure, column, forge, json, scratch};

/// It notes its account, keeps a state file there, and shows an input box.
const CLAUDE: &str = r#"home=${CLAUDE_CONFIG_DIR:-$HOME/.claude}
echo "${CLAUDE_CONFIG_DIR-unset}" > "$HOME/account"
[ -d "$home/sessions" ] && printf '{"sessionId":"s1","status":"idle"}' > "$home/sessions/$$.json"
printf '────────\n❯\n────────\n'; sleep 600"#;

fn with_claude(config: &str) -> Scratch {
    let scratch = scratch();
    scratch.stand_in("claude", CLAUDE);
    scratch.write("code/.keep", "");
    scratch.write("home/.forge/config.yaml", config);
    scratch
}

fn spend(scratch: &Scratch, folder: &str, dollars: u64) {
    let line = transcript_line(&format!("{folder}{dollars}"), &Timestamp::now().to_string(), dollars * 100_000);
    scratch.append(&format!("home/{folder}/projects/-code/s1.jsonl"), line);
}

fn by_account(scratch: &Scratch) -> String {
    let rows = json(scratch, &["costs", "--by=account"])["rows"].take();
    let row = |row: &Value| format!("{}={}", row["key"].as_str().unwrap(), row["cost_usd"]);
    rows.as_array().unwrap().iter().map(row).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_live_agents_account_is_found_and_outlasts_it() {
    let scratch = with_claude("");
    spend(&scratch, ".claude", 1);
    spend(&scratch, ".claude-work", 2);
    assert_eq!(by_account(&scratch), "~/.claude=1.0");

    scratch.write("home/.claude-work/sessions/.keep", "");
    let command = "API_KEY=tulip4ever CLAUDE_CONFIG_DIR=$HOME/.claude-work/ exec claude";
    scratch.tmux(&["new-session", "-d", "-s", "alpha", command]);
    eventually("it has started", || scratch.path("home/account").exists().then_some(()));
    assert_eq!(by_account(&scratch), "~/.claude-work=2.0 ~/.claude=1.0");
    assert!(!fs::read_to_string(scratch.path("home/.forge/accounts.json")).unwrap().contains("tulip"));

    fs::remove_file(scratch.path("home/.forge/accounts.json")).unwrap();
    let worker = json(&scratch, &["workers"])["workers"][0].take();
    assert_eq!(json!([worker["account"], worker["conversation"]]), json!(["~/.claude-work", "s1"]));

    forge(&scratch, &["worker", "kill", "alpha", "--yes"]);
    spend(&scratch, ".claude-work", 4);
    assert_eq!(by_account(&scratch), "~/.claude-work=6.0 ~/.claude=1.0");
    assert_eq!(json(&scratch, &["costs", "--account=~/.claude"])["totals"]["cost_usd"], 1.0);
}

#[test]
fn the_settings_name_accounts_and_a_linked_folder_is_read_once() {
    let scratch = with_claude(
        "accounts:
  - {name: work, agent: claude-code, folder: ~/.claude-work}
  - {name: own, agent: claude-code, folder: ~/link}",
    );
    spend(&scratch, ".claude", 1);
    spend(&scratch, ".claude-work", 2);
    symlink(".claude", scratch.path("home/link")).unwrap();
    assert_eq!(by_account(&scratch), "work=2.0 own=1.0");

    let plans = "subscriptions: [{provider: Anthropic, plan: Max, account: work}, {provider: Anthropic, plan: Pro}]";
    scratch.write("home/.forge/subscriptions.yaml", plans);
    let budgets = json(&scratch, &["budgets"]);
    let dollars = |rows: &Value| -> Vec<f64> {
        rows.as_array().unwrap().iter().map(|row| row["totals"]["cost_usd"].as_f64().unwrap()).collect()
    };
    assert_eq!(
        (column(&budgets["windows"], "account"), dollars(&budgets["windows"])),
        (vec!["own", "work"], vec![1.0, 2.0])
    );
    assert_eq!(dollars(&budgets["subscriptions"]), [2.0, 3.0]);

    let twice = "accounts: [{name: a, agent: codex, folder: /a}, {name: A, agent: codex, folder: /b}]";
    let file = scratch.write("home/.forge/config.yaml", twice);
    check_failure(&scratch, &["costs"], 1, &format!("error: {}: Two accounts are named A", file.display()));
}

#[test]
fn each_account_has_the_providers_own_figure_for_its_window() {
    let scratch = with_claude("accounts: [{name: work, agent: codex, folder: ~/.codex-work}]");
    let now = Timestamp::now();
    for (folder, used) in [(".codex", 10), (".codex-work", 95)] {
        let window = json!({"used_percent": used, "window_minutes": 300, "resets_at": now.as_second() + 3_600});
        let payload = json!({"type": "token_count", "rate_limits": {"primary": window}});
        let line = json!({"timestamp": now, "type": "event_msg", "payload": payload});
        scratch.write(&format!("home/{folder}/sessions/rollout-1.jsonl"), json_lines(&[line]));
    }
    let windows = json(&scratch, &["budgets"])["windows"].take();
    assert_eq!(json!([windows[0]["used_percent"], windows[1]["used_percent"]]), json!([10.0, 95.0]));
    let items = json(&scratch, &["attention"])["items"].take();
    assert!(matches!(column(&items, "title")[..], [only] if only.starts_with("Codex's 5-hour window (work) is 95%")));
}

#[test]
fn a_worker_starts_on_the_account_that_is_named() {
    let scratch = with_claude(
        "accounts:
  - {name: work, agent: claude-code, folder: ~/.claude-work}
  - {name: own, agent: claude-code, folder: ~/.claude}",
    );
    let work = scratch.path("home/.claude-work").display().to_string();
    let spawn = ["worker", "spawn", "--account=Work"];
    check_failure(&scratch, &spawn, 1, &format!("error: The account work has no folder {work}"));
    fs::create_dir(&work).unwrap();
    let others = "error: There is no account wrok; use work, or add it under `accounts` in config.yaml";
    check_failure(&scratch, &["worker", "spawn", "--account=wrok"], 1, others);
    let mixed = "error: work is an account of Claude Code, and not of Codex";
    check_failure(&scratch, &["worker", "spawn", "--account=work", "--agent=codex"], 1, mixed);

    let started_on = || fs::read_to_string(scratch.path("home/account")).unwrap().trim().to_owned();
    forge(&scratch, &spawn);
    assert_eq!(started_on(), work);
    // Claude Code finds the sign-in of its usual folder only if the variable is not set at all.
    let mut from_a_work_shell = scratch.command(NAME);
    from_a_work_shell.env("CLAUDE_CONFIG_DIR", &work).current_dir(scratch.path("code"));
    assert!(from_a_work_shell.args(["worker", "spawn", "--account=own"]).output().unwrap().status.success());
    assert_eq!(started_on(), "unset");
    assert_eq!(column(&json(&scratch, &["workers"])["workers"], "account"), ["work", "own"]);
}

#[test]
fn a_worker_does_not_start_on_an_account_that_only_the_tmux_server_has() {
    let scratch = with_claude("");
    scratch.tmux(&["new-session", "-d", "sleep 600", ";", "set-environment", "-g", "CLAUDE_CONFIG_DIR", "/elsewhere"]);
    forge(&scratch, &["worker", "spawn"]);
    assert_eq!(fs::read_to_string(scratch.path("home/account")).unwrap(), "unset\n");
}

#[test]
fn a_spoilt_list_of_accounts_is_named() {
    let scratch = with_claude("");
    scratch.write("home/.forge/accounts.json", "[,]");
    let warnings = json(&scratch, &["costs"])["warnings"].take();
    assert!(column(&warnings, "message")[0].starts_with("The accounts in this file are not read"), "{warnings}");
}
