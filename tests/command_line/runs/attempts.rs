//! Attempts, and the orders that end them.

use std::process::Stdio;

use super::*;
use crate::{check_failure, read_lines};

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
    in_review_after(&scratch, &task, 3);
    approve(&scratch, &task);
    assert!(read(&scratch, "code/note.txt").contains("- Say why") && task_state(&scratch, &task) == "done");
    assert_eq!(scratch.git("code", &["branch", "--format=%(refname:short)"]), "trunk\n");
    let costs = json(&scratch, &["costs", "--by", "bead", "--workspace", "code"]);
    assert_eq!((&costs["rows"][0]["key"], &costs["totals"]["cost_usd"]), (&task.as_str().into(), &3.0.into()));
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
            json(&scratch, &["runs", "show", &task])["decision"].as_str()?.starts_with(&id).then_some(())
        });
        forge(&scratch, &["answer", &id, answer, "--yes"]);
    }
    let run = once(&scratch, &task, "stopped");
    assert_eq!(outcomes(&run), ["The agent ended without saying that the task is complete"; 6]);
    assert!(prompt(&run).contains("split it into subtasks") && task_state(&scratch, &task) == "done");
    assert_eq!(read(&scratch, &format!("{}/models", worktree(&run))), "\n\nbig\nbig\nbig\nbig\n");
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
fn words_about_a_limit_are_a_failure_and_a_stop_withdraws_its_decision() {
    let (scratch, task) = project("max_attempts: 1");
    start(&scratch, &task, "echo 'FAIL: expected the usage limit banner'; exit 1", &[]);
    once(&scratch, &task, "failed");
    forge(&scratch, &["runs", "stop", &task, "--yes"]);
    assert_eq!(task_state(&scratch, &task), "ready");

    scratch.git("code", &["checkout", "-qb", "other"]);
    let worktree = worktree(&once(&scratch, &task, "stopped")).to_owned();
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
fn all_that_an_agent_or_a_check_has_started_ends_with_it() {
    let (scratch, task) = project("");
    scratch.install_from_path("setsid");
    let daemon = |name| {
        format!(
            r#"(setsid env -i /bin/sh -c "trap '' TERM; echo \$\$ > $HOME/{name}; while :; do /bin/sleep 1; done" &); {}"#,
            gate(name)
        )
    };
    finish_with(&scratch, &task, &daemon("of-the-agent"), &["--check", &daemon("of-the-check"), "--wait"]);
    for name in ["home/of-the-agent", "home/of-the-check"] {
        wait_until_gone(read(&scratch, name).trim().parse().unwrap());
    }
}

#[test]
fn an_agent_with_no_loop_to_hold_it_to_its_caps_is_ended_within_about_a_minute() {
    let (scratch, task) = project("");
    start(&scratch, &task, &format!("[ $FORGE_ATTEMPT = 2 ] || {{ echo $$ > $HOME/pid; sleep 600; }}; {DONE}"), &[]);
    let agent = agent_pid(&scratch);
    kill_loop(&scratch, &task);
    std::thread::sleep(std::time::Duration::from_secs(30));
    assert!(forge_host::process::exists(agent));
    wait_until_gone(agent);
    forge(&scratch, &["runs", "resume", &task]);
    assert_eq!(outcomes(&once(&scratch, &task, "review")), ["interrupted", "succeeded"]);
}

#[test]
fn a_rejection_that_overage_pays_for_parks_nothing() {
    let (scratch, task) = project("");
    let event = r#"{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":4000000000,"isUsingOverage":true}}"#;
    finish_with(&scratch, &task, &format!("echo '{event}'; [ $FORGE_ATTEMPT = 2 ] || exit 1"), &["--wait"]);
    assert_eq!(outcomes(&show(&scratch, &task)), ["The agent ended with status 1", "succeeded"]);
}

#[test]
fn an_agent_that_is_not_signed_in_pauses_its_run_at_no_cost() {
    let (scratch, task) = project("");
    scratch.stand_in(
        "claude",
        r#"echo '{"type":"result","is_error":true,"result":"Not logged in · Please run /login"}'; exit 1"#,
    );
    forge(&scratch, &["run", &task, "--yes"]);
    let run = once_so(&scratch, &task, "has paused", |run| outcomes(run) == ["interrupted"]);
    assert_eq!((&run["reason"], &run["failures"]), (&"Claude Code could not start its work".into(), &0.into()));
    assert_has(&run["detail"], "Please run /login");
}

#[test]
fn a_tmux_session_that_the_agent_starts_ends_with_its_run() {
    let (scratch, task) = project("");
    start(&scratch, &task, "tmux new-session -d 'echo $$ > $HOME/pid; exec sleep 600'; sleep 600", &[]);
    let pid = agent_pid(&scratch);
    forge(&scratch, &["runs", "stop", &task, "--yes"]);
    wait_until_gone(pid);
}

#[test]
fn a_start_that_is_killed_before_it_has_claimed_its_task_is_finished_later() {
    let (scratch, task) = project("");
    let cards = fs::File::open(scratch.path("code/.ringmaster")).unwrap();
    cards.lock().unwrap();
    let agent = format!("echo 2 > total.txt; {DONE}");
    let mut starter = scratch.command(NAME);
    let mut starter =
        starter.current_dir(scratch.path("code")).args(["run", &task, "--yes", "--command", &agent]).spawn().unwrap();
    once_started(&scratch, &task);
    starter.kill().unwrap();
    starter.wait().unwrap();
    cards.unlock().unwrap();
    assert_eq!(task_state(&scratch, &task), "ready");

    forge(&scratch, &["runs", "resume", &task]);
    in_review_after(&scratch, &task, 1);
    assert_eq!(task_state(&scratch, &task), "review");
}
