//! Typing into a real, private tmux server. The agents in it are stand-in scripts that record what reaches them.

use std::fs;
use std::sync::Arc;

use forge_hub::{Session, actions};
use forge_model::action::{Action, Key, Order, Via};
use forge_model::live::Topic;
use forge_remote::{AllHosts, Showing};
use forge_settings::Environment;
use forge_testkit::{Scratch, eventually};

use crate::{check_failure, column, forge, json, scratch};

/// It shows an input box, which holds text after any input but Enter.
pub const AGENT: &str = r#"/bin/stty raw -echo; : > "$1"; typed=
while printf '\033[?2004h\033[H\033[J────────\r\n❯ %s\r\n────────\r\n' "$typed"; keys=$(/bin/dd bs=4096 count=1 2>/dev/null); [ -n "$keys" ]; do
  printf %s "$keys" >> "$1"; typed=text; [ "$keys" != "$(printf '\r')" ] || typed=
done"#;

fn start(scratch: &Scratch, sessions: &[&str]) {
    for session in sessions {
        scratch.tmux(&[
            "new-session",
            "-d",
            "-s",
            session,
            &format!("exec claude {}", scratch.path(session).display()),
        ]);
    }
    let are_idle = || column(&json(scratch, &["workers"])["workers"], "state") == vec!["idle"; sessions.len()];
    eventually("the agents are idle", || are_idle().then_some(()));
}

pub fn with_agents(sessions: &[&str]) -> Scratch {
    let scratch = scratch();
    scratch.stand_in("claude", AGENT);
    start(&scratch, sessions);
    scratch
}

pub fn received(scratch: &Scratch, session: &str) -> String {
    fs::read_to_string(scratch.path(session)).unwrap()
}

#[test]
fn a_message_reaches_only_its_own_pane_and_as_text_even_in_copy_mode() {
    let scratch = with_agents(&["agent-10", "agent-1"]);
    scratch.tmux(&["copy-mode", "-t", "=agent-1:"]);
    assert_eq!(
        forge(&scratch, &["worker", "send", "agent-1", "-n up;\r\n\x1b[201~\x03 #{pid} $(id);"]),
        "Sent a message to agent-1"
    );
    assert_eq!(received(&scratch, "agent-1"), "\x1b[200~-n up;\r[201~ #{pid} $(id);\x1b[201~\r");

    check_failure(&scratch, &["worker", "kill", "agent-1"], 1, "error: Nothing was stopped; --yes confirms it");
    forge(&scratch, &["worker", "kill", "agent-1", "--yes"]);
    check_failure(
        &scratch,
        &["worker", "send", "agent-1", "Hello"],
        1,
        "error: There is no worker agent-1; `forge workers` lists them",
    );
    assert_eq!(received(&scratch, "agent-10"), "");
}

#[test]
fn nothing_is_sent_where_it_would_be_lost_fused_or_copied() {
    let scratch = with_agents(&["alpha"]);
    let send = ["worker", "send", "alpha", "Hello"];
    let refusal = "error: alpha's pane has changed, has its input off or is synchronised, so nothing more was sent";
    for (switch, back) in
        [(["select-pane", "-d"], ["select-pane", "-e"]), (["setw", "synchronize-panes"], ["setw", "synchronize-panes"])]
    {
        scratch.tmux(&switch);
        check_failure(&scratch, &send, 1, refusal);
        scratch.tmux(&back);
    }
    scratch.tmux(&["send-keys", "half"]);
    eventually("it shows", || scratch.tmux(&["capture-pane", "-p"]).contains("text").then_some(()));
    check_failure(
        &scratch,
        &send,
        1,
        "error: alpha has half-typed text, so nothing was sent; its page and `forge worker clear` show the text, and clear it",
    );
    check_failure(&scratch, &["worker", "interrupt", "alpha"], 1, "error: alpha is not working, so nothing was sent");
    assert_eq!((received(&scratch, "alpha"), scratch.tmux(&["list-buffers"])), ("half".into(), String::new()));
}

#[test]
fn the_shell_under_a_suspended_agent_gets_nothing() {
    let scratch = scratch();
    scratch.stand_in("claude", r"printf '────────\n❯\n────────\n'; kill -STOP $$");
    // Not a login shell, which would leave the scratch PATH.
    scratch.tmux(&["new-session", "-d", "-s", "alpha", "bash", "--norc", ";", "send-keys", "claude", "Enter"]);
    eventually("it has stopped", || scratch.tmux(&["capture-pane", "-p"]).contains("Stopped").then_some(()));
    check_failure(
        &scratch,
        &["worker", "send", "alpha", "ls\nls"],
        1,
        "error: alpha's agent is suspended or in the background, so nothing more was sent",
    );
}

#[test]
fn an_agent_that_only_shows_an_old_input_box_gets_nothing_and_one_that_ignores_a_hang_up_is_killed() {
    let scratch = scratch();
    scratch.stand_in(
        "claude",
        r#"trap '' HUP; printf '────────\n❯\n────────\n'; while :; do echo >> "$1"; sleep 0.1; done"#,
    );
    start(&scratch, &["alpha"]);
    let refusal = "error: alpha's agent is not reading its keyboard, so nothing was sent";
    check_failure(&scratch, &["worker", "send", "alpha", "ls\nls"], 1, refusal);
    forge(&scratch, &["worker", "kill", "alpha", "--yes"]);
    eventually("it writes no more", || {
        let before = received(&scratch, "alpha");
        std::thread::sleep(std::time::Duration::from_millis(400));
        (received(&scratch, "alpha") == before).then_some(())
    });
}

#[test]
fn an_agent_that_ends_on_enter_has_taken_no_message_but_an_order_to_end() {
    let scratch = scratch();
    scratch.stand_in("claude", &AGENT.replace("|| typed=", "|| exit 1"));
    start(&scratch, &["alpha", "beta"]);
    assert_eq!(forge(&scratch, &["worker", "send", "beta", "/exit"]), "Sent a message to beta");
    let said = scratch.command(crate::NAME).args(["worker", "send", "alpha", "Hello"]).output().unwrap();
    assert!(!said.status.success() && said.stderr.starts_with(b"error: Keys were sent, "));
}

pub async fn look(scratch: &Scratch) -> Session {
    let environment = Environment::new(scratch.variables().into_iter().collect(), scratch.path("code")).unwrap();
    let store = forge_store::Store::at(environment.database_file());
    let settings = forge_settings::Settings::load(environment, forge_host::source::Mode::Command).unwrap();
    let node = forge_node::Node::start(settings.clone(), store.clone(), Default::default()).unwrap();
    let all = AllHosts::start(settings.clone(), store.clone(), Arc::new(node), Showing::AllProjects);
    let session = forge_hub::start(settings, store, Arc::new(all), false);
    session.refresh(&[Topic::Tasks, Topic::Workers]).await.unwrap();
    session
}

#[tokio::test(flavor = "multi_thread")]
async fn keys_arrive_but_never_at_a_prompt_that_was_not_seen() {
    let scratch = with_agents(&["alpha"]);
    let session = look(&scratch).await;
    let press = async |key| {
        let workers = vec![session.snapshot().workers[0].id.clone()];
        actions::act(&session, Action::Steer { workers, order: Order::Press { key, prompt: None } }).await.lines()
    };
    for key in [Key::Up, Key::Tab, Key::ShiftTab, Key::CtrlC] {
        assert_eq!(press(key).await, [format!("Pressed {key} in alpha")]);
    }
    eventually("they have arrived", || (received(&scratch, "alpha") == "\x1b[A\t\x1b[Z\x03").then_some(()));

    let terminal = scratch.tmux(&["display", "-p", "#{pane_tty}"]);
    eventually("it shows a prompt", || {
        fs::write(terminal.trim(), "\x1b[H\x1b[J────────\r\n Do you want to proceed?\r\n ❯ 1. Yes\r\n   2. No")
            .unwrap();
        (json(&scratch, &["workers"])["workers"][0]["state"] == "waiting").then_some(())
    });
    assert_eq!(press(Key::Enter).await, ["alpha has come to a prompt that you have not seen, so the key was not sent"]);
    assert_eq!(received(&scratch, "alpha"), "\x1b[A\t\x1b[Z\x03");
}

#[test]
fn an_action_and_a_wait_print_json_and_a_wait_can_fail() {
    let scratch = with_agents(&["alpha"]);
    let sent = json(&scratch, &["worker", "send", "alpha", "Hello"]);
    assert_eq!(sent, serde_json::json!({"done": ["Sent a message to alpha"], "refused": []}));
    assert_eq!(received(&scratch, "alpha"), "\x1b[200~Hello\x1b[201~\r");
    assert_eq!(json(&scratch, &["worker", "wait", "alpha"])["state"], "idle");
    let in_vain = ["worker", "wait", "alpha", "--until", "waiting,limited", "--timeout", "1"];
    check_failure(&scratch, &in_vain, 1, "error: alpha is still idle after 1 s");
    let no_prompt = "error: alpha is at no prompt; `forge worker send` sends it a message";
    check_failure(&scratch, &["worker", "answer", "alpha", "yes", "--yes"], 1, no_prompt);
}

#[test]
fn a_pause_is_kept_and_takes_a_worker_out_of_the_suggestions() {
    let scratch = scratch();
    scratch.write_beads("code", &[forge_testkit::bead("a", "open", &[])]);
    scratch.stand_in("claude", &format!("cd code; {AGENT}"));
    start(&scratch, &["alpha"]);
    let standing = || {
        (
            json(&scratch, &["workers"])["workers"][0]["state"].clone(),
            json(&scratch, &["suggest"])["suggestions"][0]["worker"].clone(),
        )
    };
    assert_eq!(forge(&scratch, &["worker", "pause", "alpha"]), "Paused alpha");
    assert_eq!(standing(), ("paused".into(), ().into()));
    assert_eq!(forge(&scratch, &["worker", "resume", "all"]), "Resumed alpha");
    assert_eq!((standing(), received(&scratch, "alpha")), (("idle".into(), "alpha".into()), String::new()));
    check_failure(&scratch, &["worker", "resume", "alpha"], 1, "error: alpha is neither paused nor at a usage limit");
}

#[test]
fn a_status_file_is_paused_as_its_protocol_does_and_keeps_its_other_fields() {
    let scratch = scratch();
    let file =
        scratch.write("home/.forge/status/x.json", r#"{"worker_id":"loop","status":"active","metadata":{"type":"a"}}"#);
    let read = || serde_json::from_slice::<serde_json::Value>(&fs::read(&file).unwrap()).unwrap();
    forge(&scratch, &["worker", "pause", "loop"]);
    assert!(read()["status"] == "paused" && read()["paused_at"].is_string());
    forge(&scratch, &["worker", "resume", "loop"]);
    let resumed = serde_json::json!({"worker_id": "loop", "status": "idle", "paused_at": null, "pause_reason": null, "metadata": {"type": "a"}});
    assert_eq!(read(), resumed);
}

#[test]
fn resuming_all_tells_only_the_workers_at_a_limit() {
    let scratch = with_agents(&["free"]);
    scratch.stand_in("claude", &AGENT.replace("[J─", r"[J  ⎿  You\047ve hit your limit · resets 3pm (UTC)\r\n─"));
    for name in ["one", "two"] {
        scratch.tmux(&["new-session", "-d", "-s", name, &format!("claude {}", scratch.path(name).display())]);
    }
    let item = eventually("both are limited", || {
        Some(json(&scratch, &["attention"])["items"][0].clone()).filter(|item| item["worker_ids"][1].is_string())
    });
    assert!(item["ends_at"].as_str().unwrap().ends_with("T15:00:00Z"));
    forge(&scratch, &["worker", "resume", "--all"]);
    let told = "\x1b[200~Continue where you left off.\x1b[201~\r";
    assert_eq!(["one", "two", "free"].map(|name| received(&scratch, name)), [told, told, ""]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_plan_does_not_reach_the_same_pane_number_of_a_restarted_server() {
    let scratch = with_agents(&["alpha"]);
    let session = look(&scratch).await;
    let mut plans = Vec::new();
    for order in [Order::Message { text: "Hello".into() }, Order::Kill] {
        let action = Action::Steer { workers: vec![session.snapshot().workers[0].id.clone()], order };
        plans.push(actions::plan(&session, Via::Page, action).await.unwrap());
    }
    let old_server: u32 = scratch.tmux(&["display", "-p", "#{pid}", ";", "kill-server"]).trim().parse().unwrap();
    let answers =
        || scratch.command("tmux").arg("-S").arg(scratch.path("tmux.sock")).arg("has").output().unwrap().stderr;
    eventually(&format!("server {old_server} has ended"), || answers().starts_with(b"no server running").then_some(()));
    start(&scratch, &["alpha"]);
    for plan in plans {
        assert_eq!(actions::confirm(&session, &plan.id).await.lines(), ["alpha's pane is gone"]);
    }
    assert_eq!(
        (received(&scratch, "alpha"), column(&json(&scratch, &["workers"])["workers"], "pane")),
        (String::new(), vec!["%0"])
    );
}
