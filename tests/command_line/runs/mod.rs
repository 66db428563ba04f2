//! Runs in real git and tmux. Each agent is a stand-in script, but in `agents`.

mod agents;
mod attempts;
mod branches;
mod caps;
mod checking;
mod epics;
mod github;
mod keeping;
mod landing;
mod planning;
mod pull_requests;
mod ready;
mod records;
mod repositories;
mod reviewer;
mod secrets;
mod steering;
mod storm;
mod tasks;
mod telemetry;
mod upgrade;

use std::fs;

use forge_testkit::{Scratch, eventually};
use serde_json::Value;

use crate::{NAME, forge, json, scratch};

pub const DONE: &str = "echo '<promise>COMPLETE</promise>'";
/// It costs $1.
pub const SPEND: &str = r#"echo '{"model":"claude-sonnet-5-6","usage":{"output_tokens":100000}}'"#;
/// Made up, and in two parts so that no scanner takes this file for a leak.
const KEY: &str = concat!("ghp_", "x7Kq9ZpL2mVw8RtY4nBc6HdJ3sFg5AeU1iOo");
/// What the stand-ins and git's own scripts use.
const TOOLS: &str = "basename chmod cp date dirname grep head mkdir mv rm sed seq sort touch tr truncate uname wc";

pub fn create(scratch: &Scratch, more: &[&str]) -> String {
    forge(scratch, &[&["task", "create", "Round the totals", "--description", "Once"], more].concat())
}

pub fn create_epic(scratch: &Scratch) -> String {
    create(scratch, &["--type", "epic", "--acceptance", "All of it"])
}

pub fn machine(settings: &str) -> Scratch {
    let scratch = scratch();
    equip(&scratch, settings);
    scratch
}

/// Gives it the tools and settings that runs need.
pub fn equip(scratch: &Scratch, settings: &str) {
    TOOLS.split(' ').for_each(|tool| scratch.install_from_path(tool));
    scratch.write("home/.forge/config.yaml", format!("runs: {{backoff_seconds: 0, {settings}}}\n"));
    scratch.write("home/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n");
}

/// A repository with its cards committed, and the id of its one task.
pub fn project(settings: &str) -> (Scratch, String) {
    let scratch = machine(settings);
    scratch.git("code", &["init", "-q", "-b", "trunk"]);
    forge(&scratch, &["init", "--cards"]);
    let task = create(&scratch, &[]);
    scratch.git("code", &["add", "."]);
    commit(&scratch, &[("total.txt", "1\n")]);
    (scratch, task)
}

/// As the user, in the checkout.
pub fn commit(scratch: &Scratch, files: &[(&str, &str)]) {
    for (path, text) in files {
        scratch.write(&format!("code/{path}"), text);
        scratch.git("code", &["add", path]);
    }
    scratch.git("code", &["commit", "-qm", "Change by hand", "--no-verify"]);
}

fn hook(scratch: &Scratch, path: &str, script: &str) {
    scratch.stand_in("hook", script);
    scratch.run("code", "mkdir", &["-p", path.rsplit_once('/').unwrap().0]);
    scratch.run("code", "mv", &["../bin/hook", path]);
}

pub fn start(scratch: &Scratch, task: &str, command: &str, more: &[&str]) {
    forge(scratch, &[&["run", task, "--yes", "--command", command], more].concat());
}

/// Starts a run whose agent does this and then says that all is done.
pub fn finish_with(scratch: &Scratch, task: &str, script: &str, more: &[&str]) {
    start(scratch, task, &format!("{script}\n{DONE}"), more);
}

pub fn show(scratch: &Scratch, task: &str) -> Value {
    json(scratch, &["runs", "show", task])
}

#[track_caller]
pub fn once(scratch: &Scratch, task: &str, state: &str) -> Value {
    once_so(scratch, task, &format!("is {state}"), |run| run["state"] == state)
}

/// If it never is, the run is printed as it was last seen.
#[track_caller]
pub fn once_so(scratch: &Scratch, task: &str, what: &str, is_so: impl Fn(&Value) -> bool) -> Value {
    struct Last(Value);
    impl Drop for Last {
        fn drop(&mut self) {
            if std::thread::panicking() {
                let Self(run) = self;
                println!("{} {} {}\n{}", run["state"], run["reason"], run["detail"], run["attempts"]);
            }
        }
    }
    let mut last = Last(Value::Null);
    eventually(&format!("{task}'s run {what}"), || {
        last.0 = show(scratch, task);
        is_so(&last.0).then(|| last.0.clone())
    })
}

#[track_caller]
pub fn once_started(scratch: &Scratch, task: &str) {
    eventually("it has a run", || said(scratch, &["runs", "show", task]).0.then_some(()));
}

#[track_caller]
fn in_review_after(scratch: &Scratch, task: &str, attempts: usize) -> Value {
    let is_so = |run: &Value| run["state"] == "review" && run["attempts"].as_array().unwrap().len() == attempts;
    once_so(scratch, task, &format!("is in review after {attempts} attempts"), is_so)
}

#[track_caller]
pub fn approve(scratch: &Scratch, task: &str) -> String {
    forge(scratch, &["runs", "approve", task, "--yes"])
}

/// Gives all that it printed, whether or not it failed.
pub fn said(scratch: &Scratch, arguments: &[&str]) -> (bool, String) {
    let output = scratch.command(NAME).current_dir(scratch.path("code")).args(arguments).output().unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[track_caller]
pub fn refused(scratch: &Scratch, arguments: &[&str], part: &str) {
    let (has_worked, words) = said(scratch, arguments);
    assert!(!has_worked && words.contains(part), "{words}");
}

#[track_caller]
pub fn assert_has(text: &Value, part: &str) {
    assert!(text.as_str().is_some_and(|text| text.contains(part)), "{text} lacks {part:?}");
}

pub fn outcomes(run: &Value) -> Vec<&str> {
    run["attempts"].as_array().unwrap().iter().map(outcome).collect()
}

fn outcome(attempt: &Value) -> &str {
    let words = [&attempt["rejection"]["reason"], &attempt["outcome"]["reason"], &attempt["outcome"]["kind"]];
    words.into_iter().find_map(Value::as_str).unwrap_or("open")
}

fn prompt(run: &Value) -> &str {
    run["replay"]["prompt"].as_str().unwrap()
}

fn worktree(run: &Value) -> &str {
    run["workplace"]["worktree"].as_str().unwrap()
}

/// Each as `PATH KIND`.
fn left_out(run: &Value) -> Vec<String> {
    let items = run["submission"]["left_out"].as_array().unwrap().iter();
    items.map(|item| format!("{} {}", item["path"].as_str().unwrap(), item["why"]["kind"].as_str().unwrap())).collect()
}

pub fn inbox(scratch: &Scratch) -> Vec<String> {
    let items = json(scratch, &["attention"]);
    crate::column(&items["items"], "title").into_iter().map(Into::into).collect()
}

pub fn task_state(scratch: &Scratch, task: &str) -> Value {
    json(scratch, &["task", "show", task])["state"].clone()
}

/// The files on the base, but for the cards.
pub fn landed(scratch: &Scratch) -> Vec<String> {
    let files = scratch.git("code", &["ls-tree", "-r", "--name-only", "trunk"]);
    files.lines().filter(|file| !file.starts_with(".ringmaster/")).map(Into::into).collect()
}

pub fn read(scratch: &Scratch, file: &str) -> String {
    fs::read_to_string(scratch.path(file)).unwrap_or_default()
}

/// Waits until a stand-in has written its id to `home/pid`.
pub fn agent_pid(scratch: &Scratch) -> u32 {
    eventually("the agent has started", || read(scratch, "home/pid").trim().parse().ok())
}

#[track_caller]
pub fn wait_until_gone(pid: u32) {
    // One that has ended and has not been waited for has no arguments. Tmux can leave a pane's so.
    let has_ended = || forge_host::descendants::arguments_of(pid).is_none_or(|words| words.is_empty());
    eventually("the process has ended", || has_ended().then_some(()));
}

pub fn kill_loop(scratch: &Scratch, task: &str) {
    let pid = show(scratch, task)["pid"].as_u64().unwrap() as u32;
    forge_host::process::kill(pid).unwrap();
    wait_until_gone(pid);
}

/// A shell command that waits until the test has written `home/NAME`.
pub fn gate(name: &str) -> String {
    format!("until [ -e $HOME/{name} ]; do sleep 0.1; done")
}
