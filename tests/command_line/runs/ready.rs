//! A run of a workspace's ready tasks, and its report.

use super::*;

const WRITE: &str = "echo $FORGE_MODEL > $FORGE_TASK.txt; echo $FORGE_TASK >> $HOME/order";

fn start_ready(scratch: &Scratch, script: &str, more: &[&str]) {
    finish_with(scratch, "--ready", script, more);
}

/// Says whether it ended well, and all that it printed.
fn work_through(scratch: &Scratch, script: &str, more: &[&str]) -> (bool, String) {
    let command = format!("{script}\n{DONE}");
    said(scratch, &[&["run", "--ready", "--yes", "--wait", "--command", &command], more].concat())
}

fn order(scratch: &Scratch) -> Vec<String> {
    read(scratch, "home/order").lines().map(Into::into).collect()
}

/// The tasks in one part of its report.
fn reported(run: &Value, part: &str) -> Vec<String> {
    crate::column(&run["report"][part], "task").into_iter().map(Into::into).collect()
}

fn once_idle(scratch: &Scratch) -> Value {
    let is_idle = || forge(scratch, &["runs"]).contains("No task can start now");
    eventually("the run of the ready tasks is idle", || is_idle().then(|| show(scratch, "ready")))
}

fn check_working_through(scratch: &Scratch, usual: &str) {
    let epic = create_epic(scratch);
    let urgent = create(scratch, &["--priority", "0", "--parent", &epic]);
    let after = create(scratch, &["--priority", "1", "--parent", &epic, "--depends-on", &urgent]);
    let theirs = create(scratch, &["--priority", "0"]);
    forge(scratch, &["task", "update", &theirs, "--assignee", "ada"]);
    let (has_ended_well, words) = work_through(scratch, WRITE, &["--workers", "1", "--approve"]);
    assert!(has_ended_well && words.contains("ready: finished. 3 landed"), "{words}");
    assert_eq!(order(scratch), [&urgent, &after, usual]);
    let models = [&urgent, &after, usual].map(|task| read(scratch, &format!("code/{task}.txt")));
    assert_eq!(models, ["opus\n", "sonnet\n", "haiku\n"]);
    assert_eq!(task_state(scratch, &epic), "done");
    assert_eq!(json(scratch, &["task", "show", &theirs])["assignee"], "ada");
    assert_eq!(show(scratch, "ready")["budget_usd"], 20.0);
}

#[test]
fn it_lands_the_best_cards_first_each_with_its_tiers_model_and_leaves_what_is_assigned() {
    let (scratch, usual) = project("budget_usd: 0");
    check_working_through(&scratch, &usual);
}

#[test]
fn it_does_the_same_with_real_bd() {
    let scratch = machine("");
    let Some(()) = scratch.init_bd("code", "shop") else { return };
    commit(&scratch, &[("total.txt", "1\n")]);
    let usual = create(&scratch, &[]);
    check_working_through(&scratch, &usual);
}

#[test]
fn it_takes_new_tasks_with_its_label_outlives_its_loop_and_finishes_what_it_has_begun() {
    let (scratch, unlabelled) = project("");
    start_ready(&scratch, &format!("{WRITE}; {}", gate("go")), &["--label", "Night", "--approve"]);
    once_idle(&scratch);
    refused(&scratch, &["run", "--ready", "--yes", "--command", DONE], "already have a run");
    kill_loop(&scratch, "ready");
    forge(&scratch, &["runs", "resume", "ready"]);

    let tasks = [(); 3].map(|()| create(&scratch, &["--label", "night"]));
    eventually("two have started", || (order(&scratch).len() == 2).then_some(()));
    forge(&scratch, &["runs", "finish"]);
    scratch.write("home/go", "");
    let run = once(&scratch, "ready", "finished");
    assert_eq!(reported(&run, "landed").len(), 2);
    let left: Vec<_> = tasks.iter().chain([&unlabelled]).filter(|task| task_state(&scratch, task) == "ready").collect();
    assert!(left.len() == 2 && left.contains(&&unlabelled), "{left:?}");
}

#[test]
fn one_resume_goes_on_with_all_its_tasks_after_tmux_has_ended() {
    let (scratch, first) = project("");
    let second = create(&scratch, &[]);
    start_ready(&scratch, &format!("{WRITE}; {}", gate("go")), &["--approve"]);
    eventually("both have started", || (order(&scratch).len() == 2).then_some(()));
    let loops = ["ready", &first, &second].map(|name| show(&scratch, name)["pid"].as_u64().unwrap() as u32);
    scratch.tmux(&["kill-server"]);
    loops.into_iter().for_each(wait_until_gone);
    scratch.write("home/go", "");
    forge(&scratch, &["runs", "resume", "ready"]);
    once_so(&scratch, "ready", "has landed both", |run| reported(run, "landed").len() == 2);
}

#[test]
fn it_starts_nothing_after_its_time() {
    let (scratch, first) = project("");
    refused(&scratch, &["run", "--ready", "--until", "2020-01-01", "--command", DONE], "has passed");
    create(&scratch, &["--depends-on", &first]);
    start_ready(&scratch, &format!("{WRITE}; {}", gate("go")), &["--until", "8s", "--approve"]);
    eventually("its time is over", || forge(&scratch, &["runs"]).contains("It starts no more tasks").then_some(()));
    scratch.write("home/go", "");
    assert_eq!(reported(&once(&scratch, "ready", "finished"), "landed"), order(&scratch));
    assert!(order(&scratch).iter().all(|task| *task == first));
}

#[test]
fn it_leaves_a_task_whose_run_a_person_has_stopped_but_not_one_that_was_stopped_with_the_rest() {
    let (scratch, rejected) = project("");
    let interrupted = create(&scratch, &[]);
    start_ready(&scratch, WRITE, &[]);
    once_so(&scratch, "ready", "has both in review", |run| reported(run, "waiting").len() == 2);
    forge(&scratch, &["runs", "stop", &rejected, "--yes"]);
    assert!(said(&scratch, &["runs", "stop", "ready", "--yes"]).1.contains(&format!("{interrupted} has passed")));
    let (_, words) = work_through(&scratch, WRITE, &["--approve"]);
    assert!(words.contains(&format!("until you run that yourself: {rejected}")), "{words}");
    assert!(words.contains(&format!("from the work of a stopped run: {interrupted}")), "{words}");
    assert_eq!(landed(&scratch), [format!("{interrupted}.txt"), "total.txt".into()]);
}

#[test]
fn it_does_not_redo_a_task_that_an_older_branch_has_as_open_but_does_one_that_was_reopened() {
    let (scratch, task) = project("");
    scratch.git("code", &["branch", "older"]);
    work_through(&scratch, WRITE, &["--approve"]);
    scratch.git("code", &["commit", "-qam", "Close it"]);
    scratch.git("code", &["checkout", "-q", "older"]);
    assert!(work_through(&scratch, WRITE, &["--approve"]).1.contains("No task was started"));
    scratch.git("code", &["checkout", "-q", "trunk"]);
    forge(&scratch, &["task", "update", &task, "--status", "ready"]);
    work_through(&scratch, WRITE, &["--approve"]);
    assert_eq!(order(&scratch), [task.as_str(); 2]);
}

#[test]
fn it_leaves_a_task_that_has_commits_on_someones_branch_or_is_for_a_person() {
    let (scratch, begun) = project("");
    create(&scratch, &["--label", "human"]);
    scratch.git("code", &["worktree", "add", "-q", "-b", &format!("fix/{begun}"), "../theirs"]);
    scratch.write("theirs/total.txt", "2\n");
    scratch.git("theirs", &["commit", "-qam", "Begin"]);
    assert!(work_through(&scratch, WRITE, &["--approve"]).1.contains("No task was started"));
}

#[test]
fn work_that_is_sent_back_waits_for_a_free_worker() {
    let (scratch, first) = project("");
    let second = create(&scratch, &[]);
    start_ready(&scratch, &format!("{WRITE}; [ $FORGE_ATTEMPT = 1 ] || {}", gate("go")), &["--workers", "1"]);
    once_so(&scratch, "ready", "has both in review", |run| reported(run, "waiting").len() == 2);
    forge(&scratch, &["runs", "rework", &first, "Again"]);
    once(&scratch, &first, "working");
    forge(&scratch, &["runs", "rework", &second, "Again"]);
    once_so(&scratch, &second, "waits", |run| run["reason"] == "It waits for one of the workers to be free");
    scratch.write("home/go", "");
    in_review_after(&scratch, &second, 2);
}

#[test]
fn switching_off_a_paused_one_keeps_its_reviews_and_its_name_means_this_workspaces() {
    let (scratch, first) = project("");
    create(&scratch, &["--priority", "3"]);
    work_through(&scratch, &format!("{WRITE}; {SPEND}"), &["--workers", "1", "--budget", "1"]);
    assert_has(&show(&scratch, "ready")["report"]["pause"], "It is paused, with 1 task still ready. It has spent");
    scratch.write("other/file", "");
    scratch.run("other", NAME, &["init", "--cards"]);
    let elsewhere = scratch.command(NAME).current_dir(scratch.path("other")).args(["runs", "finish"]).output().unwrap();
    assert!(String::from_utf8_lossy(&elsewhere.stderr).contains("have had no run"));

    forge(&scratch, &["runs", "finish"]);
    assert_eq!(show(&scratch, "ready")["state"], "finished");
    assert_eq!(inbox(&scratch).len(), 1);
    approve(&scratch, &first);
}

#[test]
fn a_wrong_check_is_mended_by_the_resume_and_its_tasks_start_again_on_their_own_model() {
    let (scratch, first) = project("max_attempts: 2");
    (0..2).for_each(|_| drop(create(&scratch, &[])));
    assert!(!work_through(&scratch, WRITE, &["--workers", "3", "--check", "tets", "--approve"]).0);
    forge(&scratch, &["runs", "resume", "ready", "--check", "true"]);
    assert_eq!(reported(&once(&scratch, "ready", "finished"), "landed").len(), 3);
    assert_eq!(crate::column(&show(&scratch, &first)["attempts"], "model"), ["haiku", "sonnet", "haiku"]);
}

#[test]
fn a_reviewer_that_fails_for_each_task_pauses_it_and_a_resume_only_reviews_again() {
    let (scratch, _) = project("");
    (0..3).for_each(|_| drop(create(&scratch, &[])));
    let reviewer = "[ -e $HOME/mended ] || { echo Sign in; exit 1; }; echo '<verdict>PASS</verdict>'";
    assert!(!work_through(&scratch, WRITE, &["--workers", "1", "--approve", "--reviewer-command", reviewer]).0);
    assert_has(&show(&scratch, "ready")["detail"], "Sign in");
    assert_eq!(inbox(&scratch).len(), 1);
    scratch.write("home/mended", "");
    forge(&scratch, &["runs", "resume", "ready"]);
    assert_eq!(reported(&once(&scratch, "ready", "finished"), "landed").len(), 4);
    assert_eq!(order(&scratch).len(), 4);
}

#[test]
fn it_leaves_a_task_that_a_worker_has_with_no_claim() {
    let (scratch, theirs) = project("");
    let free = create(&scratch, &[]);
    scratch.stand_in("claude", "cat");
    scratch.git("code", &["worktree", "add", "-q", "-b", &format!("fix/{theirs}"), "../theirs"]);
    scratch.tmux(&["new-session", "-d", "-s", "by-hand", "-c", scratch.path("theirs").to_str().unwrap(), "claude"]);
    eventually("the worker is on it", || {
        (json(&scratch, &["workers"])["workers"][0]["branch"] == format!("fix/{theirs}")).then_some(())
    });
    let (_, words) = work_through(&scratch, WRITE, &["--approve"]);
    assert!(
        words.contains(&format!("It leaves alone what others have, or what waits for their work: {theirs}")),
        "{words}"
    );
    assert_eq!(order(&scratch), [free]);
}

#[test]
fn each_failure_moves_a_task_up_a_model_unless_one_was_given() {
    let script = "echo $FORGE_MODEL >> $HOME/order; [ $FORGE_ATTEMPT = 4 ] || exit 1";
    let (scratch, _) = project("models: {budget: small}");
    assert!(work_through(&scratch, script, &["--approve"]).0);
    create(&scratch, &[]);
    assert!(work_through(&scratch, script, &["--approve", "--model", "one"]).0);
    assert_eq!(order(&scratch), ["small", "sonnet", "opus", "opus", "one", "one", "one", "one"]);
}

#[test]
fn three_tasks_that_fail_alike_pause_it_with_one_item_and_a_resume_tries_them_again() {
    let (scratch, _) = project("max_attempts: 1");
    (0..4).for_each(|_| drop(create(&scratch, &[])));
    let script = format!("{WRITE}; [ -e $HOME/mended ] || {{ echo No database; exit 7; }}");
    start_ready(&scratch, &script, &["--workers", "1", "--approve"]);
    let run = once(&scratch, "ready", "paused");
    assert_has(&run["detail"], "No database");
    assert_eq!(reported(&run, "failed"), order(&scratch));
    let [item] = &inbox(&scratch)[..] else { panic!("{:?}", inbox(&scratch)) };
    assert!(item.ends_with("have failed in the same way: The agent ended with status 7"), "{item}");
    assert_eq!(order(&scratch).len(), 3);

    scratch.write("home/mended", "");
    forge(&scratch, &["runs", "resume", "ready"]);
    once_so(&scratch, "ready", "has landed all", |run| reported(run, "landed").len() == 5);
    assert_eq!(inbox(&scratch), [""; 0]);
}

#[test]
fn a_set_up_that_fails_for_each_task_pauses_it_too_and_other_failures_do_not() {
    let (scratch, _) = project("max_attempts: 1");
    (0..3).for_each(|_| drop(create(&scratch, &[])));
    let (has_ended_well, words) =
        work_through(&scratch, &format!("{WRITE}; exit $(wc -l < $HOME/order)"), &["--workers", "1"]);
    assert!(!has_ended_well && words.contains("ready: finished. 4 failed"), "{words}");

    let (scratch, _) = project("");
    (0..4).for_each(|_| drop(create(&scratch, &[])));
    assert!(!work_through(&scratch, WRITE, &["--workers", "1", "--setup", "exit 3", "--approve"]).0);
    assert_eq!((inbox(&scratch).len(), reported(&show(&scratch, "ready"), "failed").len()), (1, 3));
    forge(&scratch, &["runs", "resume", "ready", "--setup", "true"]);
    assert_eq!(reported(&once(&scratch, "ready", "finished"), "landed").len(), 5);
}

#[test]
fn its_budget_pauses_it_and_still_holds_for_the_work_that_outlasts_it() {
    let (scratch, first) = project("");
    let second = create(&scratch, &["--priority", "3"]);
    let script = format!("{WRITE}; {SPEND}");
    let (has_ended_well, words) = work_through(&scratch, &script, &["--workers", "1", "--budget", "1"]);
    assert!(!has_ended_well && words.contains("It has spent $1.00 of its $1.00 budget"), "{words}");
    assert_eq!(order(&scratch), [first.as_str()]);

    forge(&scratch, &["runs", "resume", "ready", "--budget", "5"]);
    let run = once(&scratch, "ready", "finished");
    assert_eq!(run["reason"], "2 waiting, for $2.00");
    assert_has(&run["report"]["waiting"][0]["note"], "to review it");
    assert_eq!([&first, &second].map(|task| show(&scratch, task)["budget_usd"].clone()), [2.5, 2.5]);
    approve(&scratch, &first);
    assert_eq!(reported(&show(&scratch, "ready"), "landed"), [first]);
}

#[test]
fn at_a_usage_limit_it_moves_to_a_spare_account_and_later_tasks_start_there() {
    let (scratch, first) = project("");
    let second = create(&scratch, &["--depends-on", &first]);
    let accounts = ["work", "spare", "private"].map(|name| {
        scratch.write(&format!("home/{name}/settings.json"), "{}");
        format!("{{name: {name}, agent: claude-code, folder: ~/{name}}}")
    });
    scratch.write("home/.forge/config.yaml", format!("accounts: [{}]\n", accounts.join(", ")));
    let at_its_limit =
        r#"echo '{"type":"result","is_error":true,"result":"Claude AI usage limit reached|4102444800"}'; exit 1"#;
    let works = format!("echo done > $FORGE_TASK.txt; {DONE}");
    let script = format!(
        "basename $CLAUDE_CONFIG_DIR >> $HOME/order; case $CLAUDE_CONFIG_DIR in */work) {at_its_limit};; esac; {works}"
    );
    scratch.stand_in("claude", &script);
    let words =
        forge(&scratch, &["run", "--ready", "--yes", "--wait", "--approve", "--account", "work", "--account", "spare"]);
    assert_eq!(order(&scratch), ["work", "spare", "spare"], "{words}");
    assert_eq!(outcomes(&show(&scratch, &first)), ["limited", "succeeded"]);
    assert_eq!(show(&scratch, &second)["attempts"][0]["account"], "spare");

    // Only the reviewer meets this account's limit.
    let third = create(&scratch, &[]);
    let of_the_reviewer =
        format!("case $CLAUDE_CONFIG_DIR in */private) {at_its_limit};; esac; echo '<verdict>PASS</verdict>'");
    scratch.stand_in("claude", &format!("case $PWD in *-review) {of_the_reviewer};; *) {works};; esac"));
    let flags = ["--reviewer", "claude", "--account", "private", "--account", "spare"];
    forge(&scratch, &[&["run", &third, "--yes", "--wait", "--approve"], &flags[..]].concat());
    assert_eq!(outcomes(&show(&scratch, &third)), ["succeeded"]);
}

#[test]
fn it_starts_no_task_on_a_disk_that_is_nearly_full() {
    let (scratch, task) = project("");
    // The tmux server is started in the namespace, so the loop sees that disk too.
    let script = format!(
        "/bin/mount -t tmpfs -o size=64m none $FORGE_HOME || exit 77; ! {NAME} run --ready --yes --wait --command true"
    );
    let mut command = scratch.command("/usr/bin/unshare");
    command.args(["--map-root-user", "--mount", "sh", "-c", &script]).current_dir(scratch.path("code"));
    let output = command.output().ok().filter(|output| output.status.success());
    let Some(output) = output.or_else(|| forge_testkit::skip("this system has no user namespaces")) else { return };
    let words = String::from_utf8_lossy(&output.stderr);
    assert!(words.contains("has less than 500 MB free"), "{words}");
    assert_eq!(task_state(&scratch, &task), "ready");
}

#[test]
fn an_epics_run_leaves_a_task_that_is_assigned_to_someone() {
    let (scratch, _) = project("");
    let epic = create_epic(&scratch);
    let theirs = create(&scratch, &["--parent", &epic]);
    forge(&scratch, &["task", "update", &theirs, "--assignee", "ada"]);
    finish_with(&scratch, &epic, WRITE, &[]);
    let run = once(&scratch, &epic, "blocked");
    assert_has(&run["reason"], "ada");
    assert_eq!(reported(&run, "not_started"), [theirs]);
}
