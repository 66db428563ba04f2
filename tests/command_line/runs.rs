//! Runs in real git and tmux. Each agent is a stand-in script.

use std::fs;
use std::process::Stdio;

use forge_testkit::{Scratch, eventually};
use serde_json::Value;

use crate::{NAME, check_failure, forge, json, read_lines, scratch};

const DONE: &str = "echo '<promise>COMPLETE</promise>'";
/// It costs $1.
const SPEND: &str = r#"echo '{"model":"claude-sonnet-5-6","usage":{"output_tokens":100000}}'"#;

fn create(scratch: &Scratch, more: &[&str]) -> String {
    forge(scratch, &[&["task", "create", "Round the totals", "--description", "Once"], more].concat())
}

/// A repository with its cards committed, and the id of its one task.
fn project(settings: &str) -> (Scratch, String) {
    let scratch = scratch();
    scratch.write("home/.forge/config.yaml", format!("runs: {{backoff_seconds: 0, {settings}}}"));
    scratch.write("code/total.txt", "1\n");
    scratch.git("code", &["init", "-q", "-b", "trunk"]);
    forge(&scratch, &["init", "--cards"]);
    let task = create(&scratch, &[]);
    scratch.git("code", &["add", "."]);
    scratch.git("code", &["commit", "-qm", "Start"]);
    (scratch, task)
}

fn start(scratch: &Scratch, task: &str, command: &str, more: &[&str]) {
    forge(scratch, &[&["run", task, "--yes", "--command", command], more].concat());
}

#[track_caller]
fn once(scratch: &Scratch, task: &str, state: &str) -> Value {
    eventually(&format!("{task}'s run is {state}"), || {
        Some(json(scratch, &["runs", "show", task])).filter(|run| run["state"] == state)
    })
}

fn outcomes(run: &Value) -> Vec<&str> {
    let attempts = run["attempts"].as_array().unwrap().iter().map(|attempt| &attempt["outcome"]);
    attempts.map(|outcome| outcome["reason"].as_str().or(outcome["kind"].as_str()).unwrap()).collect()
}

fn prompt(run: &Value) -> &str {
    run["replay"]["prompt"].as_str().unwrap()
}

fn task_state(scratch: &Scratch, task: &str) -> Value {
    json(scratch, &["task", "show", task])["state"].clone()
}

fn read(scratch: &Scratch, file: &str) -> String {
    fs::read_to_string(scratch.path(file)).unwrap_or_default()
}

fn agent_pid(scratch: &Scratch) -> u32 {
    eventually("the agent has started", || read(scratch, "home/pid").trim().parse().ok())
}

#[test]
fn a_failed_check_is_retried_on_the_same_work_and_then_reviewed_and_merged() {
    let (scratch, task) = project("");
    let check = r#"echo "want 3 lines"; [ "$(git grep -c '' -- total.txt)" = total.txt:3 ] || [ -e note.txt ]"#;
    check_failure(
        &scratch,
        &["run", &task, "--command", "x", "--check", ""],
        1,
        "error: Nothing was done; --yes confirms it",
    );
    let agent = format!(
        "echo more >> total.txt; [ $FORGE_ATTEMPT = 3 ] && cat > note.txt; {SPEND}; echo Error: 0 failed; {DONE}"
    );
    start(&scratch, &task, &agent, &["--check", check, "--wait"]);
    let run = once(&scratch, &task, "review");
    assert_eq!(outcomes(&run), ["The check ended with status 1", "succeeded"]);
    assert!(prompt(&run).contains("want 3 lines") && run["changes"]["summary"] == "1 file changed, 2 insertions(+)");
    assert_eq!((task_state(&scratch, &task), read(&scratch, "code/total.txt")), ("review".into(), "1\n".into()));
    let card = &read_lines(&scratch, "code/.ringmaster/tasks.jsonl")[0];
    assert_eq!((&card["attempts"], &card["context_hash"]), (&2.into(), &run["attempts"][1]["context_hash"]));
    let worker = &json(&scratch, &["workers"])["workers"][0];
    assert_eq!((&worker["bead"], &worker["run"]), (&task.as_str().into(), &run["id"]));

    forge(&scratch, &["runs", "rework", &task, "Say why"]);
    once(&scratch, &task, "review");
    forge(&scratch, &["runs", "approve", &task, "--yes"]);
    assert!(read(&scratch, "code/note.txt").contains("- Say why") && task_state(&scratch, &task) == "done");
    assert_eq!(scratch.git("code", &["branch", "--format=%(refname:short)"]), "trunk\n");
    let costs = json(&scratch, &["costs", "--by", "bead", "--workspace", "code"]);
    assert_eq!((&costs["rows"][0]["key"], &costs["totals"]["cost_usd"]), (&task.as_str().into(), &3.0.into()));
}

#[test]
fn a_dirty_checkout_or_a_conflict_stops_a_merge_and_loses_nothing() {
    let (scratch, task) = project("");
    start(&scratch, &task, &format!("echo theirs$FORGE_ATTEMPT > total.txt; {DONE}"), &["--wait"]);
    scratch.write("code/total.txt", "mine\n");
    let (approve, code) = (["runs", "approve", &task, "--yes"], scratch.path("code"));
    let dirty = format!(
        "error: {} has uncommitted changes to total.txt; commit or stash just those, and approve again",
        code.display()
    );
    check_failure(&scratch, &approve, 1, &dirty);
    scratch.git("code", &["commit", "-qm", "Mine", "total.txt"]);
    let worktree = once(&scratch, &task, "review")["workplace"]["worktree"].as_str().unwrap().to_owned();
    let remedy = format!("send it back for the agent to resolve, or merge trunk in {worktree} and approve again");
    check_failure(&scratch, &approve, 1, &format!("error: It conflicts with trunk in total.txt; {remedy}"));
    assert_eq!((read(&scratch, "code/total.txt"), task_state(&scratch, &task)), ("mine\n".into(), "review".into()));

    forge(&scratch, &["runs", "rework", &task, "Resolve it"]);
    assert!(prompt(&once(&scratch, &task, "review")).contains("you must resolve\n\ntotal.txt"));
    forge(&scratch, &approve);
    assert_eq!(read(&scratch, "code/total.txt"), "theirs2\n");
}

#[test]
fn the_last_failure_becomes_a_decision_whose_answers_act() {
    let (scratch, task) = project("max_attempts: 2, stronger_model: big");
    let output = scratch
        .command(NAME)
        .current_dir(scratch.path("code"))
        .args(["run", &task, "--yes", "--wait", "--command"])
        .arg("echo $FORGE_MODEL >> models; cat")
        .output();
    assert_eq!((output.unwrap().status.code(), task_state(&scratch, &task)), (Some(1), "failed".into()));
    for (number, answer) in (1..).zip(["Use a stronger model (big)", "split", "Drop"]) {
        let id = format!("{task}-d{number}");
        eventually("it has failed again", || {
            (json(&scratch, &["runs", "show", &task])["decision"] == id).then_some(())
        });
        forge(&scratch, &["answer", &id, answer]);
    }
    let run = once(&scratch, &task, "stopped");
    assert_eq!(outcomes(&run), ["The agent ended without saying that the task is complete"; 6]);
    assert!(prompt(&run).contains("split it into subtasks") && task_state(&scratch, &task) == "done");
    assert_eq!(
        read(&scratch, &format!("{}/models", run["workplace"]["worktree"].as_str().unwrap())),
        "\n\nbig\nbig\nbig\nbig\n"
    );
}

#[test]
fn a_deadline_silence_and_a_spend_cap_each_stop_an_attempt_and_a_usage_limit_costs_none() {
    let (scratch, task) = project("deadline_seconds: 9, silence_seconds: 2, attempt_usd: 1, max_attempts: 4");
    let chatter = "while :; do echo on; sleep 0.2; done";
    let limit = "echo 'Usage limit reached. Try again in 1s'; exit 1";
    let agent = format!(
        "case $FORGE_ATTEMPT in 1) sleep 600;; 2) {SPEND}; {chatter};; 3) {chatter};; 4) {limit};; *) {DONE};; esac"
    );
    start(&scratch, &task, &agent, &["--wait"]);
    let expected = [
        "The agent was silent for 2 s, and was stopped",
        "The agent reached its spend cap of $1.00, and was stopped",
        "The agent ran past its deadline of 9 s, and was stopped",
        "limited",
        "succeeded",
    ];
    assert_eq!(outcomes(&once(&scratch, &task, "review")), expected);
}

#[test]
fn a_pause_a_closed_pane_and_a_stop_each_end_the_agent_and_keep_its_work() {
    let (scratch, task) = project("");
    start(&scratch, &task, "echo more >> total.txt; echo $$ > $HOME/pid; sleep 600", &[]);
    let pane = format!("=run-{task}");
    let orders: [&dyn Fn() -> String; 3] =
        [&|| forge(&scratch, &["runs", "pause", &task]), &|| scratch.tmux(&["kill-session", "-t", &pane]), &|| {
            forge(&scratch, &["runs", "stop", &task, "--yes"])
        }];
    for (order, state) in orders.into_iter().zip(["paused", "paused", "stopped"]) {
        let agent = agent_pid(&scratch);
        fs::remove_file(scratch.path("home/pid")).unwrap();
        order();
        once(&scratch, &task, state);
        eventually("the agent has ended", || (!forge_host::process::exists(agent)).then_some(()));
        eventually("its pane has gone", || {
            scratch
                .command("tmux")
                .arg("-S")
                .arg(scratch.path("tmux.sock"))
                .arg("ls")
                .output()
                .ok()
                .filter(|ls| ls.stdout.is_empty())
        });
        if state == "paused" {
            forge(&scratch, &["runs", "resume", &task]);
        }
    }
    assert_eq!(
        (&once(&scratch, &task, "stopped")["failures"], task_state(&scratch, &task)),
        (&0.into(), "ready".into())
    );
    start(&scratch, &task, DONE, &["--approve", "--wait"]);
    assert_eq!(read(&scratch, "code/total.txt"), "1\nmore\nmore\nmore\n");
}

#[test]
fn of_requests_at_once_one_starts_a_run() {
    let (scratch, task) = project("");
    let requests = [(); 4].map(|()| {
        let mut command = scratch.command(NAME);
        command.args(["run", &task, "--yes", "--command", DONE]).current_dir(scratch.path("code"));
        command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    });
    let started = requests.map(|mut request| request.wait().unwrap().success());
    assert_eq!(started.iter().filter(|&&did| did).count(), 1);
    assert_eq!(json(&scratch, &["runs"])["runs"].as_array().unwrap().len(), 1);
}

#[test]
fn an_epic_pauses_at_its_budget_and_subtasks_go_with_their_parent() {
    let (scratch, _) = project("");
    let epic = create(&scratch, &["--type", "epic", "--acceptance", "All of it"]);
    let first = create(&scratch, &["--parent", &epic]);
    let sub = create(&scratch, &["--parent", &first]);
    let second = create(&scratch, &["--parent", &epic, "--depends-on", &first]);
    let agent = format!("cat > $FORGE_TASK.txt; {NAME} task close $FORGE_TASK; {SPEND}; echo Made $FORGE_TASK");
    start(&scratch, &epic, &agent, &["--approve", "--budget", "1"]);
    assert_eq!(once(&scratch, &epic, "paused")["reason"], "It has spent $1.00 of its $1.00 budget");
    check_failure(
        &scratch,
        &["runs", "resume", &epic],
        1,
        "error: It has spent $1.00 of its $1.00 budget; resume it with a larger one",
    );
    forge(&scratch, &["runs", "resume", &epic, "--budget", "5"]);
    assert_eq!(once(&scratch, &epic, "merged")["totals"]["cost_usd"], 2.0);
    assert_eq!([&epic, &first, &sub, &second].map(|id| task_state(&scratch, id)), ["done"; 4]);
    assert!(read(&scratch, &format!("code/{first}.txt")).contains(&format!("## {sub}:")));
    let told = read(&scratch, &format!("code/{second}.txt"));
    assert!(told.contains(&format!("Made {first}")) && told.contains("All of it"), "{told}");
}

#[test]
fn a_persons_close_ends_the_run_and_merges_nothing() {
    let (scratch, task) = project("");
    start(&scratch, &task, "echo half > half.txt; echo $$ > $HOME/pid; sleep 600", &["--approve"]);
    agent_pid(&scratch);
    forge(&scratch, &["task", "close", &task, "--drop", "--reason", "Not wanted"]);
    assert!(once(&scratch, &task, "stopped")["reason"].as_str().unwrap().starts_with("Its task was closed by owner"));
    assert_eq!((task_state(&scratch, &task), read(&scratch, "code/half.txt")), ("done".into(), String::new()));
}

#[test]
fn a_stashed_store_only_pauses_a_run_and_a_staged_one_does_not_stop_its_merge() {
    let (scratch, task) = project("");
    start(&scratch, &task, &format!(r"echo 2 > total.txt; printf 'a\0b\n'; {DONE}"), &["--wait"]);
    scratch.git("code", &["stash", "-q"]);
    once(&scratch, &task, "paused");
    scratch.git("code", &["stash", "pop", "-q"]);
    scratch.git("code", &["add", ".ringmaster/tasks.jsonl"]);
    forge(&scratch, &["runs", "approve", &task, "--yes"]);
    assert_eq!(read(&scratch, "code/total.txt"), "2\n");
    assert_eq!(scratch.git("code", &["diff", "--cached", "--name-only"]), ".ringmaster/tasks.jsonl\n");
}

#[test]
fn conflict_markers_are_never_committed_even_after_a_check_that_changes_files() {
    let (scratch, task) = project("");
    let agent = format!("case $FORGE_ATTEMPT in 2) git add -A;; *) echo theirs > total.txt;; esac; {DONE}");
    start(&scratch, &task, &agent, &["--check", "echo made >> total.txt", "--wait"]);
    scratch.write("code/total.txt", "mine\n");
    scratch.git("code", &["commit", "-qm", "Mine", "total.txt"]);
    let approve =
        scratch.command(NAME).current_dir(scratch.path("code")).args(["runs", "approve", &task, "-y"]).output();
    assert!(!approve.unwrap().status.success());
    forge(&scratch, &["runs", "rework", &task, "Resolve it"]);
    assert_eq!(
        outcomes(&once(&scratch, &task, "review")),
        ["succeeded", "Its work could not be committed", "succeeded"]
    );
}

#[test]
fn words_about_a_limit_are_a_failure_and_a_stop_withdraws_its_decision() {
    let (scratch, task) = project("max_attempts: 1");
    start(&scratch, &task, "echo 'FAIL: expected the usage limit banner'; exit 1", &[]);
    once(&scratch, &task, "failed");
    forge(&scratch, &["runs", "stop", &task, "--yes"]);
    assert_eq!(task_state(&scratch, &task), "ready");

    scratch.git("code", &["checkout", "-qb", "other"]);
    let worktree = once(&scratch, &task, "stopped")["workplace"]["worktree"].as_str().unwrap().to_owned();
    let refusal = format!(
        "error: forge/{task} has work that began from trunk; check that out, or remove {worktree} and the branch"
    );
    check_failure(&scratch, &["run", &task, "--yes", "--command", DONE], 1, &refusal);
}

#[test]
fn a_loop_that_is_killed_while_it_makes_its_worktree_is_resumed_in_a_whole_one() {
    let (scratch, task) = project("");
    scratch.write("code/.gitattributes", "total.txt filter=slow");
    scratch.git("code", &["add", "."]);
    scratch.git("code", &["commit", "-qm", "Filter"]);
    scratch.git("code", &["config", "filter.slow.smudge", "echo $$ > $HOME/pid; sleep 2; cat"]);
    start(&scratch, &task, &format!("cat total.txt > copy.txt; {DONE}"), &["--approve"]);
    agent_pid(&scratch);
    forge_host::process::kill(json(&scratch, &["runs", "show", &task])["pid"].as_u64().unwrap() as u32).unwrap();
    eventually("it has no loop", || json(&scratch, &["runs"])["warnings"].get(0).cloned());
    forge(&scratch, &["runs", "resume", &task]);
    once(&scratch, &task, "merged");
    assert_eq!(read(&scratch, "code/copy.txt"), "1\n");
}

#[test]
fn closing_an_epic_stops_its_tasks_runs() {
    let (scratch, _) = project("");
    let epic = create(&scratch, &["--type", "epic", "--acceptance", "All of it"]);
    let task = create(&scratch, &["--parent", &epic]);
    start(&scratch, &epic, "echo $$ > $HOME/pid; sleep 600", &[]);
    let agent = agent_pid(&scratch);
    forge(&scratch, &["task", "close", &epic, "--drop", "--reason", "Not wanted"]);
    once(&scratch, &epic, "stopped");
    assert!(task_state(&scratch, &task) == "ready" && !forge_host::process::exists(agent));
}
