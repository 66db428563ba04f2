//! Names, and restoring workers after tmux has ended. The agents are stand-in scripts; `runs::agents` has the real ones.

use std::fs;

use forge_model::Timestamp;
use forge_testkit::{Scratch, Served, eventually, json_lines};
use serde_json::{Value, json};

use crate::{NAME, check_failure, column, forge, json, scratch};

/// It keeps how it was started, says one thing in the conversation that `$ID` or `--resume` names, and shows an input box.
const CLAUDE: &str = r#"home=${CLAUDE_CONFIG_DIR:-$HOME/.claude}
[ "$1" = --resume ] && ID=$2
echo "$PWD $home ${BEADS_ACTOR-nobody} $*" > "$HOME/started-$ID"
printf '{"type":"user","message":{"content":"Look at %s"}}\n{"type":"assistant","message":{"content":"Done."}}\n' "$ID" >> "$home/projects/p/$ID.jsonl"
printf '{"sessionId":"%s","status":"idle"}' "$ID" > "$home/sessions/$$.json"
printf '────────\n❯\n────────\n'; sleep 600"#;

fn machine() -> Scratch {
    let scratch = scratch();
    scratch.stand_in("claude", CLAUDE);
    for folder in ["sessions", "projects/p"] {
        scratch.write(&format!("home/.claude/{folder}/.keep"), "");
        scratch.write(&format!("home/work/{folder}/.keep"), "");
    }
    forge(&scratch, &["init", "--cards"]);
    scratch
}

/// In a window of the session `mono`, and in the conversation of the same name. No two tests may restore one name, since
/// FORGE looks among all processes for a conversation that is open already.
fn by_hand(scratch: &Scratch, window: &str, command: &str) {
    let is_the_first = workers(scratch).as_array().unwrap().iter().all(|worker| worker["session"] != "mono");
    let place = if is_the_first { ["new-session", "-s", "mono"] } else { ["new-window", "-t", "=mono:"] };
    let folder = scratch.path("code").display().to_string();
    scratch.tmux(&[&place[..], &["-d", "-n", window, "-c", &folder, &format!("ID={window} {command}")]].concat());
    let has_spoken =
        |worker: &Value| worker["last_prompt"] == format!("Look at {window}") && worker["ended_turn"].is_object();
    eventually("it is seen", || workers(scratch).as_array().unwrap().iter().any(has_spoken).then_some(()));
}

fn workers(scratch: &Scratch) -> Value {
    json(scratch, &["workers"])["workers"].take()
}

fn reboot(scratch: &Scratch) {
    let pids = scratch.tmux(&["list-panes", "-a", "-F", "#{pane_pid}", ";", "kill-server"]);
    let has_ended =
        |pid: &str| forge_host::descendants::arguments_of(pid.parse().unwrap()).is_none_or(|words| words.is_empty());
    eventually("the agents have ended", || pids.lines().all(has_ended).then_some(()));
}

fn inbox(scratch: &Scratch) -> Vec<String> {
    let items = json(scratch, &["attention"])["items"].take();
    let is_a_need = |item: &&Value| item["kind"] != "idle_with_ready_work";
    items.as_array().unwrap().iter().filter(is_a_need).map(|item| item["title"].as_str().unwrap().into()).collect()
}

fn started(scratch: &Scratch, conversation: &str) -> String {
    let line = fs::read_to_string(scratch.path(&format!("home/started-{conversation}"))).unwrap();
    line.trim().replace(&scratch.path("").display().to_string(), "")
}

#[test]
fn the_windows_of_one_session_have_their_own_names_and_one_that_is_renamed_keeps_its_task() {
    let scratch = machine();
    by_hand(&scratch, "api", "claude");
    assert_eq!(column(&workers(&scratch), "name"), ["mono"]);
    by_hand(&scratch, "web", "claude");
    assert_eq!(column(&workers(&scratch), "name"), ["api", "web"]);

    let task = forge(&scratch, &["task", "create", "Round", "--description", "Once"]);
    forge(&scratch, &["task", "update", &task, "--assignee", "api"]);
    check_failure(&scratch, &["worker", "rename", "api", "WEB"], 1, "error: Another worker is called WEB");
    assert_eq!(forge(&scratch, &["worker", "rename", "api", "pay"]), "Renamed api to pay");
    assert_eq!([&workers(&scratch)[0]["name"], &workers(&scratch)[0]["bead"]], ["pay", &task]);
    forge(&scratch, &["worker", "rename", "pay"]);
    assert_eq!(column(&workers(&scratch), "name"), ["api", "web"]);
}

#[test]
fn each_comes_back_with_its_name_folder_account_conversation_task_and_restraints() {
    let scratch = machine();
    by_hand(&scratch, "api", "claude --dangerously-skip-permissions --model opus");
    by_hand(
        &scratch,
        "web",
        "CLAUDE_CONFIG_DIR=$HOME/work BEADS_ACTOR=site claude --permission-mode plan --disallowedTools Bash Edit",
    );
    let task = forge(&scratch, &["task", "create", "Round", "--description", "Once"]);
    forge(&scratch, &["task", "update", &task, "--assignee", "api"]);
    forge(&scratch, &["worker", "rename", "web", "shop"]);
    reboot(&scratch);
    assert_eq!(inbox(&scratch), ["2 workers were lost when tmux ended: api and shop"]);
    assert!(forge(&scratch, &["logs"]).contains("Was lost when tmux ended"));

    assert_eq!(forge(&scratch, &["worker", "restore", "--all", "--yes"]), "Restored api\nRestored shop");
    assert_eq!(
        started(&scratch, "api"),
        "/code /home/.claude nobody --resume api --permission-mode default --model opus"
    );
    assert_eq!(
        started(&scratch, "web"),
        "/code /home/work site --resume web --permission-mode plan --disallowedTools Bash Edit"
    );
    let back = workers(&scratch);
    assert_eq!((column(&back, "name"), &back[0]["bead"]), (vec!["api", "shop"], &json!(task)));
    assert!(inbox(&scratch).iter().all(|title| title.contains("task unfinished")), "{:?}", inbox(&scratch));
    check_failure(&scratch, &["worker", "restore", "--all"], 1, "error: There is no lost worker to restore");
}

#[test]
fn one_that_was_ended_on_purpose_or_resumed_by_hand_is_not_offered() {
    let scratch = machine();
    ["closed", "killed", "quit", "resumed", "outside", "lost"]
        .into_iter()
        .for_each(|window| by_hand(&scratch, window, "claude"));
    scratch.tmux(&["kill-window", "-t", "=mono:closed"]);
    forge(&scratch, &["worker", "kill", "killed", "--yes"]);
    workers(&scratch);
    // Nothing looks between this and the end of tmux.
    let typed = json!({"display": "/exit", "timestamp": Timestamp::now().as_millisecond(), "sessionId": "quit"});
    scratch.write("home/.claude/history.jsonl", json_lines(&[typed]));
    reboot(&scratch);
    by_hand(&scratch, "resumed", "claude --resume resumed");
    assert_eq!(inbox(&scratch), ["2 workers were lost when tmux ended: lost and outside"]);

    let mut outside =
        scratch.command("claude").args(["--resume", "outside"]).stdout(std::process::Stdio::null()).spawn().unwrap();
    eventually("it has started", || started(&scratch, "outside").contains("--resume").then_some(()));
    let refusal = format!(
        "error: outside's conversation is open already, in process {}, so it was not started twice",
        outside.id()
    );
    check_failure(&scratch, &["worker", "restore", "outside"], 1, &refusal);
    outside.kill().and_then(|()| outside.wait()).unwrap();
    forge(&scratch, &["worker", "restore", "lost", "--dismiss"]);
    assert_eq!(inbox(&scratch), [""; 0]);
}

#[test]
fn a_server_that_sees_tmux_end_offers_its_workers_but_keeps_no_secret() {
    let scratch = machine();
    let key = concat!("ghp_", "x7Kq9ZpL2mVw8RtY4nBc6HdJ3sFg5AeU1iOo");
    by_hand(&scratch, "one", "claude");
    by_hand(&scratch, "two", &format!(r#"claude --settings '{{"env":{{"GITHUB_TOKEN":"{key}"}}}}'"#));
    let server = Served::start(scratch.command(NAME).arg("code"));
    eventually("it sees them", || (server.json("workers")["workers"][1]["name"] == "two").then_some(()));
    reboot(&scratch);
    eventually("they are lost", || (server.json("attention")["items"][0]["kind"] == "lost").then_some(()));
    let refusal =
        "error: two cannot be restored: its settings hold a secret, which FORGE does not keep; resume it by hand";
    check_failure(&scratch, &["worker", "restore", "--all"], 1, refusal);
    assert_eq!(column(&workers(&scratch), "name"), ["one"]);
    for file in ["forge.db", "forge.db-wal"] {
        assert!(!String::from_utf8_lossy(&fs::read(scratch.path("home/.forge").join(file)).unwrap()).contains(key));
    }
}

#[test]
fn one_that_was_lost_in_the_middle_of_a_turn_is_no_news_once_it_is_back() {
    let scratch = machine();
    ["restored", "taken-up"].into_iter().for_each(|window| by_hand(&scratch, window, "claude"));
    let server = Served::start(scratch.command(NAME).arg("code"));
    for file in fs::read_dir(scratch.path("home/.claude/sessions")).unwrap().map(|entry| entry.unwrap().path()) {
        fs::write(&file, fs::read_to_string(&file).unwrap().replace("idle", "busy")).unwrap();
    }
    let are_at_work = || column(&server.json("workers")["workers"], "state") == ["working"; 2];
    eventually("both are at work", || are_at_work().then_some(()));
    // A later entry in the feed shows that their turns have been written down.
    let task = forge(&scratch, &["task", "create", "Round", "--description", "Once"]);
    forge(&scratch, &["task", "close", &task, "--reason", "Done"]);
    eventually("the feed has gone on", || server.text("/api/v1/logs?kind=task").contains("Closed").then_some(()));
    reboot(&scratch);
    eventually("they are lost", || (server.json("attention")["items"][0]["kind"] == "lost").then_some(()));

    forge(&scratch, &["worker", "restore", "restored", "--yes"]);
    assert_eq!(inbox(&scratch), ["taken-up was lost when tmux ended"]);
    by_hand(&scratch, "taken-up", "claude --resume taken-up");
    eventually("nothing needs a person", || inbox(&scratch).is_empty().then_some(()));
}

#[test]
fn a_new_worker_takes_no_name_that_a_lost_one_has_or_holds_its_task_by() {
    let scratch = machine();
    let task = forge(&scratch, &["task", "create", "Round", "--description", "Once"]);
    forge(&scratch, &["task", "update", &task, "--assignee", "forge-sonnet-1"]);
    by_hand(&scratch, "gone", "claude");
    reboot(&scratch);
    check_failure(
        &scratch,
        &["worker", "spawn", "--name", "mono"],
        1,
        "error: mono is a lost worker's name; restore or dismiss that one, or choose another",
    );
    assert_eq!(forge(&scratch, &["worker", "spawn", "--model", "sonnet"]), "Started forge-sonnet-2");
}

#[test]
fn a_hand_over_keeps_what_held_the_old_worker_back() {
    let scratch = machine();
    by_hand(&scratch, "reader", "claude --permission-mode plan --disallowedTools Bash Edit");
    forge(&scratch, &["worker", "handover", "mono", "--name", "next", "--yes"]);
    let line = started(&scratch, "");
    assert!(
        line.ends_with("--permission-mode plan --disallowedTools Bash Edit") && !line.contains("default"),
        "{line}"
    );
}
