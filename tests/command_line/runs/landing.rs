//! The landing queue, and the user's checkout.

use super::*;

/// Each line of `calls` must be a line of `functions`.
const CALLS_RESOLVE: &str =
    r#"for name in $(cat calls*); do grep -qx $name functions || { echo "no function $name"; exit 1; }; done"#;

/// A check that waits for `home/go` when it is run on a merge.
fn slow_on_merges() -> String {
    format!(
        "if git rev-parse -q --verify HEAD^2; then echo $$ > $HOME/pid; git rev-parse HEAD >> $HOME/checked; {}; fi",
        gate("go")
    )
}

#[test]
fn work_that_passes_alone_and_breaks_the_merge_goes_back_and_needs_a_new_approval() {
    let (scratch, rename) = project("");
    commit(&scratch, &[("functions", "total\n"), ("calls", "total\n")]);
    let caller = create(&scratch, &[]);
    finish_with(&scratch, &rename, "echo sum > functions; echo sum > calls", &["--check", CALLS_RESOLVE, "--wait"]);
    finish_with(&scratch, &caller, "cat functions > calls-new", &["--check", CALLS_RESOLVE, "--wait"]);
    approve(&scratch, &rename);
    let why = "The check ended with status 1, once it was merged with trunk";
    refused(&scratch, &["runs", "approve", &caller, "--yes"], why);

    let run = in_review_after(&scratch, &caller, 2);
    assert_eq!((outcomes(&run), &run["failures"]), (vec![why, "succeeded"], &0.into()));
    assert!(prompt(&run).contains("no function total") && !landed(&scratch).contains(&"calls-new".into()));
    assert_eq!(inbox(&scratch), [format!("{caller} is ready for review; it holds a P2")]);
    approve(&scratch, &caller);
    assert_eq!(read(&scratch, "code/calls-new"), "sum\n");
}

#[test]
fn a_conflict_becomes_an_attempt_whose_markers_are_never_committed_and_approve_needs_no_second_word() {
    let (scratch, task) = project("max_attempts: 2");
    let agent = format!(
        "case $FORGE_ATTEMPT in 1) {}; echo theirs > total.txt;; 2) git add -A;; *) echo both > total.txt;; esac",
        gate("go")
    );
    finish_with(&scratch, &task, &agent, &["--approve"]);
    once(&scratch, &task, "working");
    commit(&scratch, &[("total.txt", "mine\n")]);
    scratch.write("home/go", "");
    let run = once(&scratch, &task, "merged");
    assert_eq!(
        outcomes(&run),
        ["It conflicts with trunk in total.txt", "Its work still has conflict markers", "succeeded"]
    );
    assert_has(
        &json(&scratch, &["runs", "show", &task, "--attempt", "2"])["replay"]["prompt"],
        "must resolve\n\ntotal.txt",
    );
    assert_eq!(read(&scratch, "code/total.txt"), "both\n");
    assert!(!scratch.git("code", &["log", "-p", "trunk"]).contains("<<<<"));
}

#[test]
fn the_queue_goes_by_approval_and_outlives_its_loops() {
    let (scratch, first) = project("");
    let tasks = [first, create(&scratch, &[]), create(&scratch, &[])];
    for task in &tasks {
        finish_with(&scratch, task, "touch $FORGE_TASK", &["--check", &slow_on_merges(), "--wait"]);
    }
    let order = [&tasks[2], &tasks[0], &tasks[1]];
    for (place, task) in (1..).zip(order) {
        let mut asking = scratch
            .command(NAME)
            .current_dir(scratch.path("code"))
            .args(["runs", "approve", task, "-y"])
            .spawn()
            .unwrap();
        once_so(&scratch, task, "has its place", |run| run["queue_place"] == place);
        asking.kill().unwrap();
        asking.wait().unwrap();
    }
    let check = agent_pid(&scratch);
    assert!(forge(&scratch, &["runs"]).contains("Number 3 in the queue to land on trunk"));
    // The last one's loop starts the others' again.
    order[..2].iter().rev().for_each(|task| kill_loop(&scratch, task));
    wait_until_gone(check);
    scratch.write("home/go", "");
    once(&scratch, order[2], "merged");
    let merges = scratch.git("code", &["log", "--first-parent", "--merges", "--reverse", "--format=%s"]);
    assert_eq!(merges.lines().collect::<Vec<_>>(), order.map(|task| format!("Merge {task}: Round the totals")));
    let checked = read(&scratch, "home/checked");
    assert!(
        scratch
            .git("code", &["rev-list", "--first-parent", "--merges", "trunk"])
            .lines()
            .all(|merge| checked.contains(merge))
    );
}

#[test]
fn a_base_that_moves_during_the_check_is_merged_and_checked_again() {
    let (scratch, task) = project("");
    finish_with(&scratch, &task, "touch new.txt", &["--check", &slow_on_merges(), "--approve"]);
    agent_pid(&scratch);
    commit(&scratch, &[("mine.txt", "")]);
    scratch.write("home/go", "");
    once(&scratch, &task, "merged");
    let checked = read(&scratch, "home/checked");
    assert_eq!(
        (checked.lines().count(), checked.lines().last()),
        (2, scratch.git("code", &["rev-parse", "HEAD"]).lines().next())
    );
    assert_eq!(landed(&scratch), ["mine.txt", "new.txt", "total.txt"]);
}

#[test]
fn a_task_that_is_dropped_or_a_run_that_is_stopped_during_the_check_does_not_land() {
    let (scratch, task) = project("");
    let other = create(&scratch, &[]);
    for (task, order) in
        [(&task, ["task", "close", &task, "--drop", "--reason=No"]), (&other, ["runs", "stop", "-y", "--", &other])]
    {
        finish_with(&scratch, task, "touch new.txt", &["--check", &slow_on_merges(), "--approve"]);
        agent_pid(&scratch);
        forge(&scratch, &order);
        scratch.write("home/go", "");
        once(&scratch, task, "stopped");
        scratch.run("home", "rm", &["go", "pid"]);
    }
    assert_eq!(landed(&scratch), ["total.txt"]);
}

#[test]
fn a_loop_that_is_killed_as_the_base_moves_lands_once_and_leaves_the_checkout_whole() {
    let (scratch, task) = project("");
    hook(&scratch, ".git/hooks/post-merge", &format!("echo $$ > $HOME/pid; {}", gate("go")));
    finish_with(&scratch, &task, "touch new.txt", &["--approve"]);
    agent_pid(&scratch);
    kill_loop(&scratch, &task);
    scratch.write("home/go", "");
    forge(&scratch, &["runs", "stop", &task, "--yes"]);
    once(&scratch, &task, "merged");
    assert_eq!(scratch.git("code", &["rev-list", "--count", "--merges", "trunk"]), "1\n");
    assert!(!scratch.path("code/.git/MERGE_HEAD").exists() && task_state(&scratch, &task) == "done");
}

#[test]
fn the_users_files_are_never_overwritten_and_hold_up_no_other_run() {
    let (scratch, task) = project("");
    commit(&scratch, &[(".gitignore", "local.conf\n")]);
    let other = create(&scratch, &[]);
    let agent = "for file in total.txt new.txt local.conf; do echo theirs > $file; done; git add -f local.conf";
    finish_with(&scratch, &task, agent, &["--wait"]);
    let mine = ["local.conf", "new.txt", "total.txt"].map(|file| format!("code/{file}"));
    mine.iter().for_each(|file| drop(scratch.write(file, "mine\n")));
    let cards: Vec<String> = (0..3).map(|_| create(&scratch, &[])).collect();
    refused(
        &scratch,
        &["runs", "approve", &task, "--yes"],
        "local.conf, new.txt and total.txt. It lands when you commit or move that",
    );
    assert!(inbox(&scratch)[0].starts_with(&format!("{task} is approved, but cannot land yet")));

    finish_with(&scratch, &other, "touch other.txt", &["--approve", "--wait"]);
    assert_eq!(mine.each_ref().map(|file| read(&scratch, file)), ["mine\n"; 3]);
    assert!(cards.iter().all(|card| task_state(&scratch, card) == "ready"));
    scratch.run("code", "rm", &["local.conf", "new.txt"]);
    scratch.git("code", &["checkout", "total.txt"]);
    once(&scratch, &task, "merged");
    assert_eq!(mine.map(|file| read(&scratch, &file)), ["theirs\n"; 3]);
}

#[test]
fn unrelated_changes_another_branch_and_ff_only_hold_up_nothing() {
    let (scratch, task) = project("");
    scratch.git("code", &["config", "merge.ff", "only"]);
    scratch.git("code", &["config", "merge.autoStash", "true"]);
    let other = create(&scratch, &[]);
    finish_with(&scratch, &task, "touch new.txt", &["--wait"]);
    finish_with(&scratch, &other, "touch other.txt", &["--wait"]);
    scratch.write("code/total.txt", "edited\n");
    scratch.write("code/staged.txt", "staged\n");
    scratch.git("code", &["add", "staged.txt"]);
    let status = || scratch.git("code", &["status", "--porcelain", "--", ":!.ringmaster"]);
    let before = status();
    approve(&scratch, &task);
    assert!(status() == before && scratch.path("code/new.txt").exists());

    scratch.git("code", &["checkout", "-qb", "elsewhere"]);
    approve(&scratch, &other);
    assert!(status() == before && !scratch.path("code/other.txt").exists());
    assert_eq!(landed(&scratch), ["new.txt", "other.txt", "total.txt"]);
}

#[test]
fn it_waits_while_the_user_rebases_the_base() {
    let (scratch, task) = project("");
    commit(&scratch, &[("mine.txt", "")]);
    finish_with(&scratch, &task, "touch new.txt", &["--wait"]);
    scratch.git("code", &["commit", "-qam", "Cards"]);
    scratch.git("code", &["-c", "sequence.editor=echo break >>", "rebase", "-qi", "HEAD^"]);
    refused(&scratch, &["runs", "approve", &task, "--yes"], "is in the middle of a rebase");
    scratch.git("code", &["rebase", "--continue"]);
    once(&scratch, &task, "merged");
}

#[test]
fn a_merge_with_no_review_is_in_the_audit_log_and_a_run_with_no_change_merges_nothing() {
    let (scratch, task) = project("");
    let idle = create(&scratch, &[]);
    finish_with(&scratch, &task, "touch new.txt", &["--approve", "--wait"]);
    finish_with(&scratch, &idle, "", &["--approve", "--wait"]);
    let run = once(&scratch, &idle, "unchanged");
    assert_eq!((&run["reason"], task_state(&scratch, &idle)), (&"It changed nothing".into(), "done".into()));
    let log = json(&scratch, &["audit"]);
    let merges = log["actions"].as_array().unwrap().iter().filter(|entry| entry["via"] == "run");
    let titles: Vec<&str> = merges.map(|entry| entry["title"].as_str().unwrap()).collect();
    assert_eq!(titles, [format!("Merge {task} into trunk, with no review")]);
}

#[test]
fn what_a_person_has_taken_off_the_base_does_not_come_back_with_a_run() {
    let (scratch, task) = project("");
    let tasks = [task, create(&scratch, &[]), create(&scratch, &[])];
    commit(&scratch, &[("mistake.txt", "private")]);
    finish_with(&scratch, &tasks[0], "touch reviewed.txt", &["--wait"]);
    finish_with(&scratch, &tasks[1], &format!("touch $HOME/begun; {}; touch unasked.txt", gate("go")), &["--approve"]);
    finish_with(&scratch, &tasks[2], "echo theirs $FORGE_ATTEMPT > total.txt", &["--wait"]);
    eventually("the agent has begun", || scratch.path("home/begun").exists().then_some(()));
    scratch.git("code", &["reset", "-q", "--keep", "HEAD~"]);
    commit(&scratch, &[("total.txt", "mine\n")]);

    approve(&scratch, &tasks[0]);
    scratch.write("home/go", "");
    once(&scratch, &tasks[1], "merged");
    refused(&scratch, &["runs", "approve", &tasks[2], "--yes"], "It conflicts with trunk in total.txt");
    assert_eq!(crate::column(&in_review_after(&scratch, &tasks[2], 2)["changes"]["files"], "path"), ["total.txt"]);
    approve(&scratch, &tasks[2]);
    assert_eq!(landed(&scratch), ["reviewed.txt", "total.txt", "unasked.txt"]);
    assert!(!scratch.git("code", &["log", "--name-only", "trunk"]).contains("mistake.txt"));
}

#[test]
fn markers_are_found_in_a_file_that_git_does_not_diff_and_a_heading_is_none() {
    let (scratch, task) = project("");
    commit(&scratch, &[(".gitattributes", "*.txt -diff\n")]);
    let agent = r"case $FORGE_ATTEMPT in
        1) echo theirs > total.txt; printf 'Install\n=======\n' > guide.rst;; 3) echo both > total.txt;; esac";
    finish_with(&scratch, &task, agent, &["--wait"]);
    commit(&scratch, &[("total.txt", "mine\n")]);
    refused(&scratch, &["runs", "approve", &task, "--yes"], "It conflicts with trunk");
    assert_eq!(
        outcomes(&in_review_after(&scratch, &task, 3))[1..],
        ["Its work still has conflict markers", "succeeded"]
    );
}

#[test]
fn it_waits_for_a_conflict_in_the_checkout_and_leaves_a_branch_that_the_user_is_on() {
    let (scratch, task) = project("");
    scratch.git("code", &["config", "merge.verifySignatures", "true"]);
    finish_with(&scratch, &task, "touch new.txt", &["--wait"]);
    let run = show(&scratch, &task);
    let branch = run["workplace"]["branch"].as_str().unwrap();
    scratch.git("code", &["worktree", "remove", worktree(&run)]);
    scratch.git("code", &["worktree", "add", "-q", "../trial", branch]);
    scratch.write("code/total.txt", "stashed\n");
    scratch.git("code", &["stash", "-q", "--", "total.txt"]);
    commit(&scratch, &[("total.txt", "committed\n")]);
    scratch.run("code", "sh", &["-c", "! git stash pop"]);
    refused(&scratch, &["runs", "approve", &task, "--yes"], "has conflicts. It lands when they are resolved");

    scratch.git("code", &["add", "total.txt"]);
    once(&scratch, &task, "merged");
    assert_eq!(scratch.git("trial", &["status", "--porcelain", "--branch"]), format!("## {branch}\n"));
}
