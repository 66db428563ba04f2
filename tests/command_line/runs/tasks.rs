//! One story for a task and its run.

use super::*;

#[test]
fn a_tasks_own_close_needs_work_and_release_go_to_its_run() {
    let (scratch, task) = project("");
    let waiting = create(&scratch, &["--depends-on", &task]);
    finish_with(&scratch, &task, "cat > prompt.txt", &["--wait"]);
    refused(&scratch, &["task", "close", &task], &format!("`forge runs approve {task}` merges and closes it"));
    refused(&scratch, &["task", "update", &task, "--status", "failed"], "has a run, which sets its status");
    let plan = &json(&scratch, &["chat", &format!("close {task}")])["plans"][0];
    assert_eq!(plan["title"], format!("Merge and close {task}"));
    assert_eq!(task_state(&scratch, &waiting), "blocked");

    forge(&scratch, &["task", "update", &task, "--status", "in_progress", "--comment", "Round once"]);
    assert!(prompt(&in_review_after(&scratch, &task, 2)).contains("latest first\n\n- Round once"));
    forge(&scratch, &["task", "update", &task, "--assignee", ""]);
    assert_eq!((&show(&scratch, &task)["state"], task_state(&scratch, &task)), (&"stopped".into(), "ready".into()));
}

#[test]
fn a_persons_close_says_what_it_leaves_and_ends_the_run() {
    let (scratch, task) = project("");
    start(&scratch, &task, "echo half > half.txt; echo $$ > $HOME/pid; sleep 600", &["--approve"]);
    agent_pid(&scratch);
    let (_, words) = said(&scratch, &["task", "close", &task]);
    assert!(words.contains("Its work is not merged, and stays in"), "{words}");
    assert_has(&once(&scratch, &task, "stopped")["reason"], "Its task was closed by owner");
    assert_eq!((task_state(&scratch, &task), read(&scratch, "code/half.txt")), ("done".into(), String::new()));
}

#[test]
fn work_that_is_left_by_a_close_in_the_tracker_is_in_the_inbox_until_it_is_dismissed() {
    let scratch = machine("");
    let Some(()) = scratch.init_bd("code", "shop") else { return };
    let task = create(&scratch, &[]);
    commit(&scratch, &[("total.txt", "1\n")]);
    finish_with(&scratch, &task, "touch new.txt", &["--wait"]);
    scratch.run("code", "bd", &["close", &task, "--actor", "ana"]);
    once(&scratch, &task, "stopped");
    assert!(inbox(&scratch)[0].starts_with(&format!("The work on {task} had passed, and is not merged")));
    forge(&scratch, &["runs", "dismiss", &task]);
    assert!(inbox(&scratch).is_empty());
}

#[test]
fn an_answer_during_review_reaches_the_agent_unless_it_is_what_was_assumed() {
    let (scratch, task) = project("");
    let ask = |question: &str| format!("{NAME} ask $FORGE_TASK '{question}' --default 'To even'");
    let agent = format!(
        "grep -o 'Answer: Up' > total.txt; [ $FORGE_ATTEMPT = 2 ] || {{ {}; {}; }}",
        ask("Cents?"),
        ask("Tax?")
    );
    finish_with(&scratch, &task, &agent, &["--wait"]);
    forge(&scratch, &["answer", &format!("{task}-q1"), "to even"]);
    refused(&scratch, &["runs", "approve", &task], &format!("Nobody has answered {task}-q2"));
    assert_eq!(outcomes(&show(&scratch, &task)), ["succeeded"]);

    kill_loop(&scratch, &task);
    forge(&scratch, &["answer", &format!("{task}-q2"), "Up"]);
    refused(&scratch, &["runs", "approve", &task, "--yes"], "so it gets another attempt");
    forge(&scratch, &["runs", "resume", &task]);
    in_review_after(&scratch, &task, 2);
    approve(&scratch, &task);
    assert_eq!(read(&scratch, "code/total.txt"), "Answer: Up\n");
}

#[test]
fn an_answer_that_comes_before_an_unreviewed_merge_is_not_merged_past() {
    let (scratch, task) = project("");
    let agent = format!(
        "grep -o 'Answer: Up' > total.txt; [ $FORGE_ATTEMPT = 2 ] || {NAME} ask $FORGE_TASK 'Cents?' --default Even"
    );
    finish_with(&scratch, &task, &agent, &["--approve", "--check", &gate("go")]);
    once(&scratch, &task, "checking");
    forge(&scratch, &["answer", &format!("{task}-q1"), "Up"]);
    scratch.write("home/go", "");
    once(&scratch, &task, "merged");
    assert_eq!(read(&scratch, "code/total.txt"), "Answer: Up\n");
}

#[test]
fn comments_and_the_notes_of_a_stopped_run_are_in_the_prompt() {
    let (scratch, task) = project("");
    forge(&scratch, &["task", "update", &task, "--comment", "Use the new table"]);
    finish_with(&scratch, &task, "touch new.txt", &["--wait"]);
    forge(&scratch, &["runs", "rework", &task, "Say why"]);
    forge(&scratch, &["runs", "stop", &task, "--yes"]);
    finish_with(&scratch, &task, "", &["--wait"]);
    let run = show(&scratch, &task);
    assert!(prompt(&run).contains("- owner: Use the new table") && prompt(&run).contains("- Say why"));
}

#[test]
fn after_a_split_the_work_is_not_finished_while_a_subtask_is_open() {
    let (scratch, task) = project("max_attempts: 2");
    let make = format!("{NAME} task create Part --description Do --parent $FORGE_TASK");
    let close = format!("{NAME} task close $FORGE_TASK");
    let agent = format!(
        "case $FORGE_ATTEMPT in 1|2) exit 1;; 3) {make}; {make}; {close}.1;; 4) {close}.2;; esac; touch new.txt"
    );
    finish_with(&scratch, &task, &agent, &[]);
    once(&scratch, &task, "failed");
    forge(&scratch, &["answer", &format!("{task}-d1"), "Split"]);
    assert_eq!(outcomes(&in_review_after(&scratch, &task, 4))[2], format!("The agent ended without closing {task}.2"));

    let late = create(&scratch, &["--parent", &task]);
    once(&scratch, &task, "failed");
    assert!(task_state(&scratch, &late) != "done" && landed(&scratch) == ["total.txt"]);
}

#[test]
fn an_agent_cannot_approve_or_close_another_runs_work() {
    let (scratch, task) = project("");
    let other = create(&scratch, &[]);
    finish_with(&scratch, &task, "touch new.txt", &["--wait"]);
    let agent = format!("{NAME} runs approve {task} --yes; {NAME} task close {task} --drop --reason No");
    finish_with(&scratch, &other, &agent, &["--wait"]);
    assert_has(&show(&scratch, &other)["attempts"][0]["report"], "Only a person gives orders to a run");
    assert_eq!(show(&scratch, &task)["state"], "review");
}
