//! Starts workers in a real, private tmux server. The agents and launchers are stand-in scripts.

use std::fs;

use forge_testkit::{Scratch, eventually};

use crate::steering::received;
use crate::{check_failure, column, forge, json, scratch};

/// It keeps its arguments and folder, and shows an input box.
pub const CLAUDE: &str =
    r#"printf '%s\n' "$PWD" "$@" > "$HOME/$FORGE_SESSION"; printf '────────\n❯\n────────\n'; sleep 600"#;
const LAUNCHER: &str = r#"printf '%s\n' "$PWD" "$@" "$FORGE_SESSION $FORGE_MODEL" > "$HOME/launched"
tmux new-session -d -s "$FORGE_SESSION" 'sleep 600'
tail -f /dev/null --pid "$(tmux display -p '#{pid}')" &
echo "{\"pid\": 1, \"session\": \"$FORGE_SESSION\"}""#;

fn with_launcher(script: &str) -> Scratch {
    let scratch = scratch();
    scratch.stand_in("mine", script);
    let config = "launchers: {mine: {executable: ../../bin/mine}}\nworkers: {launch_timeout_seconds: 3}";
    scratch.write("home/.forge/config.yaml", config);
    scratch.write("code/.keep", "");
    scratch
}

fn sessions(scratch: &Scratch) -> String {
    scratch.tmux(&["list-sessions", "-F", "#{session_name}"]).replace('\n', " ")
}

#[test]
fn agents_start_with_their_prompts_on_up_to_the_limit() {
    let scratch = scratch();
    scratch.stand_in("claude", CLAUDE);
    scratch.write("home/.forge/config.yaml", "workers: {max_workers: 3}");
    let folder = scratch.write("code/#{pid} odd;/.keep", "").with_file_name("");
    let folder = folder.to_str().unwrap().trim_end_matches('/');
    let spawn = ["worker", "spawn", "--model", "opus", "--count", "2", "--workspace", folder];
    assert_eq!(forge(&scratch, &spawn), "Started forge-opus-1\nStarted forge-opus-2");
    assert_eq!(
        received(&scratch, "home/forge-opus-2"),
        format!("{folder}\n--permission-mode\ndefault\n--model\nopus\n")
    );
    assert_eq!(column(&json(&scratch, &["workers"])["workers"], "state"), ["idle"; 2]);

    let limit = "error: With 2 running, 2 more would pass the limit of 3; workers.max_workers in config.yaml sets it";
    check_failure(&scratch, &spawn, 1, limit);
    check_failure(&scratch, &["worker", "spawn", "--model=--yolo"], 1, r#"error: "--yolo" is not a model's name"#);
    check_failure(
        &scratch,
        &["worker", "spawn", "--model", "gpt-6"],
        1,
        "error: codex is not an installed agent or a launcher; use claude-code",
    );
}

#[test]
fn a_worker_started_on_a_task_is_assigned_and_told_it_and_a_failed_start_releases_it() {
    let scratch = scratch();
    forge(&scratch, &["init", "--cards"]);
    let id = forge(&scratch, &["task", "create", "Round; $(id)", "--description=-Once;"]);
    // tmux closes a pane when its program ends, even if the system has yet to hand it the last output.
    let fails = "echo No such model >&2; while :; do case $(tmux capture-pane -p) in *model*) exit 2;; esac; done";
    scratch.stand_in("claude", fails);
    let output = scratch
        .command(crate::NAME)
        .args(["worker", "spawn", "--bead", &id])
        .current_dir(scratch.path("code"))
        .output()
        .unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(said.starts_with("error: Claude Code ended") && said.ends_with("as it started: No such model\n"), "{said}");
    assert_eq!(json(&scratch, &["task", "show", &id])["status"], "ready");

    scratch.stand_in("claude", CLAUDE);
    forge(&scratch, &["worker", "spawn", "--bead", &id, "--name", "alpha"]);
    assert!(received(&scratch, "home/alpha").contains(&format!("\nWork on {id}: Round; $(id)\n\n-Once;\n\nFirst run")));
    assert_eq!(json(&scratch, &["task", "show", &id])["assignee"], "alpha");
    assert_eq!(json(&scratch, &["workers"])["workers"][0]["bead_source"], "launch");
    for status in ["in_progress", "review"] {
        forge(&scratch, &["task", "update", &id, "--status", status]);
    }
    assert!(json(&scratch, &["workers"])["workers"][0]["bead"].is_null());

    scratch.tmux(&["send-keys", "C-c"]);
    eventually("it is dead", || (json(&scratch, &["attention"])["items"][0]["kind"] == "dead").then_some(()));
}

#[test]
fn assigning_can_also_prompt_and_assigns_nothing_if_it_cannot() {
    let scratch = crate::steering::with_agents(&["alpha", "busy"]);
    forge(&scratch, &["init", "--cards"]);
    let id = forge(&scratch, &["task", "create", "Round", "--description", "Once"]);
    scratch.tmux(&["send-keys", "-t", "=busy:", "half"]);
    eventually("it shows", || scratch.tmux(&["capture-pane", "-p", "-t", "=busy:"]).contains("text").then_some(()));
    let refusal = "error: busy has no empty input box to send the task to, so nothing was assigned";
    check_failure(&scratch, &["worker", "assign", "busy", &id], 1, refusal);
    assert_eq!(
        forge(&scratch, &["worker", "assign", "alpha", &id]),
        format!("Assigned {id} to alpha\nSent a message to alpha")
    );
    assert!(received(&scratch, "alpha").starts_with(&format!("\x1b[200~Work on {id}: Round\r\rOnce")));
}

#[test]
fn a_launcher_gets_the_protocols_arguments_and_replaces_only_its_own_name_after_a_yes() {
    let scratch = with_launcher(LAUNCHER);
    scratch.write_beads("code", &[forge_testkit::bead("t-a", "open", &[])]);
    scratch.tmux(&["new-session", "-d", "-s", "agent-10", "sleep 600"]);
    let spawn = ["worker", "spawn", "--launcher", "mine", "--name", "agent-1", "--bead", "t-a"];
    assert_eq!(forge(&scratch, &spawn), "Started agent-1");
    let folder = scratch.path("code").display().to_string();
    let expected = format!(
        "{folder}\n--model=sonnet\n--workspace={folder}\n--session-name=agent-1\n--bead-ref=t-a\nagent-1 sonnet\n"
    );
    assert_eq!(received(&scratch, "home/launched"), expected);

    let panes = || scratch.tmux(&["list-panes", "-a", "-F", "#{session_name}#{pane_id}"]);
    let question = "error: There is a session agent-1 already, and all that runs in its 1 pane will be killed. Nothing was stopped; --yes confirms it";
    check_failure(&scratch, &spawn[..6], 1, question);
    assert_eq!(panes(), "agent-1%1\nagent-10%0\n");
    forge(&scratch, &[&spawn[..6], &["--yes"]].concat());
    assert_eq!(panes(), "agent-1%2\nagent-10%0\n");
}

#[test]
fn a_launcher_that_fails_hangs_or_lies_is_reported_with_its_own_words() {
    let scratch = with_launcher("");
    scratch.tmux(&["new-session", "-d", "-s", "a-10", "sleep 600"]);
    let spawn = ["worker", "spawn", "--launcher", "mine", "--name", "a-1"];
    for (script, said) in [
        ("echo No key >&2; exit 1", "mine failed (exit status: 1): No key"),
        ("echo Pulling >&2; sleep 600", "mine had not finished after 3 s, and was stopped: Pulling"),
        (r#"echo '{"pid": 1, "session": "a-1"}'"#, "mine says that it started a-1, but tmux has no such session"),
        ("echo a-10", "mine says that it started a-10, but that session was there before"),
        ("true", "mine printed nothing; it must print JSON with a pid and a session"),
    ] {
        scratch.stand_in("mine", script);
        check_failure(&scratch, &spawn, 1, &format!("error: {said}"));
    }
    fs::set_permissions(scratch.path("bin/mine"), std::os::unix::fs::PermissionsExt::from_mode(0o644)).unwrap();
    let file = scratch.path("home/.forge/../../bin/mine");
    check_failure(
        &scratch,
        &spawn,
        1,
        &format!("error: The launcher {} is not executable; run chmod +x on it", file.display()),
    );
    assert_eq!(sessions(&scratch), "a-10 ");
}

#[test]
fn a_script_from_the_terminal_apps_init_gets_its_arguments_by_position() {
    let scratch = with_launcher(&format!("# Generated by forge init\n{LAUNCHER}"));
    forge(&scratch, &["worker", "spawn", "--launcher", "mine", "--name", "old"]);
    assert!(received(&scratch, "home/launched").ends_with("/code\nold\nold sonnet\n"));
}
