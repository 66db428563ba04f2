//! `forge hook` as Claude Code's status line. The agent is a stand-in script; a browser test has the real one.

use std::fs;

use forge_model::Timestamp;
use forge_testkit::{Scratch, eventually, transcript_line};
use serde_json::{Value, json};

use crate::{check_failure, forge, json, scratch};

const SETTINGS: &str = "home/.claude/settings.json";
const CLAUDE: &str = r#"printf '{"sessionId":"s1","status":"idle"}' > "$HOME/.claude/sessions/$$.json"; sleep 600"#;

fn settings(scratch: &Scratch) -> Value {
    serde_json::from_str(&fs::read_to_string(scratch.path(SETTINGS)).unwrap()).unwrap()
}

/// As Claude Code does it. It gives what the line would show.
fn draw_the_line(scratch: &Scratch, percent: u8) -> String {
    let window =
        |used: u8| json!({"used_percentage": used, "resets_at": Timestamp::now().as_second() / 600 * 600 + 3_600});
    let input = json!({"session_id": "s1", "transcript_path": scratch.path("home/.claude/projects/p/s1.jsonl"),
        "context_window": {"used_percentage": 42}, "rate_limits": {"five_hour": window(percent), "seven_day": window(7)}});
    scratch.write("code/input.json", input.to_string());
    let command = settings(scratch)["statusLine"]["command"].as_str().unwrap().to_owned();
    scratch.run("code", "sh", &["-c", &format!("{command} < input.json")])
}

#[test]
fn it_is_installed_after_a_yes_in_front_of_the_users_own_and_gives_context_and_true_usage() {
    let scratch = scratch();
    let own = json!({"model": "opus", "statusLine": {"type": "command", "command": "echo \"it's $(cat | tail -c 1)\"", "padding": 1}});
    scratch.write(SETTINGS, format!("\u{feff}{own}\r\n"));
    scratch.write("code/.keep", "");
    check_failure(&scratch, &["hook", "--install"], 1, "error: Nothing was done; --yes confirms it");
    forge(&scratch, &["hook", "--install", "--yes"]);
    check_failure(&scratch, &["hook", "--install", "--yes"], 1, "error: FORGE is already in Claude Code's status line");

    scratch.write("home/.claude/projects/p/s1.jsonl", transcript_line("a", &Timestamp::now().to_string(), 1));
    scratch.write("home/.claude/sessions/.keep", "");
    scratch.stand_in("claude", CLAUDE);
    scratch.tmux(&["new-session", "-d", "-s", "alpha", "claude"]);
    draw_the_line(&scratch, 30);
    assert_eq!(draw_the_line(&scratch, 61), "it's }\n");
    eventually("its context is known", || {
        (json(&scratch, &["workers"])["workers"][0]["context_percent"] == 42).then_some(())
    });
    let windows = json(&scratch, &["budgets"])["windows"].take();
    assert_eq!([&windows[0]["used_percent"], &windows[1]["used_percent"]], [61.0, 7.0]);

    forge(&scratch, &["hook", "--uninstall", "--yes"]);
    assert_eq!(settings(&scratch), own);
}

#[test]
fn settings_that_cannot_be_read_are_left_alone() {
    let scratch = scratch();
    let file = scratch.write(SETTINGS, "{\"model\": ");
    let refusal = format!(
        "error: {} was not changed: it is not a JSON object (EOF while parsing a value at line 1 column 10)",
        file.display()
    );
    check_failure(&scratch, &["hook", "--install", "--yes"], 1, &refusal);
    assert_eq!(fs::read_to_string(file).unwrap(), "{\"model\": ");
}
