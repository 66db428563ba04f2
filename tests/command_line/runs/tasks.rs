//! One story for a task and its run.

use super::*;

#[test]
fn a_tasks_own_close_needs_work_and_release_go_to_its_run() {
    let (scratch, task) = project("");
    let waiting = create(&scratch, &["--depends-on", &task]);
    finish_with(&scratch, &task, "cat > prompt.txt", &["--wait"]);
    assert!(forge(&scratch, &["doctor"]).contains(" 0 running, of at most 10"));
    refused(&scratch, &["task", "close", &task], &format!("`forge runs approve {task}` lands and closes it"));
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
    scratch.run("code", "bd", &["close", &task, "--actor", "ana", "--force"]);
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
    assert!(
        outcomes(&in_review_after(&scratch, &task, 4))[2]
            .starts_with(&format!("The agent ended without closing {task}.2"))
    );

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
    assert_has(&show(&scratch, &other)["attempts"][0]["report"], "Only a person does that");
    assert_eq!(show(&scratch, &task)["state"], "review");
}

#[test]
fn work_does_not_land_unasked_on_a_task_that_a_person_has_changed_meanwhile() {
    let (scratch, task) = project("");
    let agent =
        format!("cat > prompt.txt; touch $HOME/begun; {}; {NAME} task update {task} --comment Done", gate("go"));
    finish_with(&scratch, &task, &agent, &["--approve"]);
    eventually("the agent has begun", || scratch.path("home/begun").exists().then_some(()));
    forge(&scratch, &["task", "update", &task, "--comment", "Use the new table"]);
    scratch.write("home/go", "");
    assert_eq!(outcomes(&once(&scratch, &task, "merged")), ["succeeded"; 2]);
    assert!(read(&scratch, "code/prompt.txt").contains("Use the new table"));

    let reviewed = create(&scratch, &[]);
    finish_with(&scratch, &reviewed, "touch new.txt", &["--wait"]);
    forge(&scratch, &["task", "update", &reviewed, "--comment", "Looks good"]);
    refused(&scratch, &["runs", "approve", &reviewed], "the agent has not seen that");
    approve(&scratch, &reviewed);
    assert_eq!(outcomes(&show(&scratch, &reviewed)), ["succeeded"]);
}

#[test]
fn what_is_said_on_an_epic_or_a_subtask_reaches_the_agent_and_an_answer_too_late_says_so() {
    let (scratch, _) = project("");
    let epic = create_epic(&scratch);
    let task = create(&scratch, &["--parent", &epic]);
    let subtask = create(&scratch, &["--parent", &task, "--design", "One pass"]);
    forge(&scratch, &["task", "update", &epic, "--comment", "Keep the old API"]);
    forge(&scratch, &["task", "update", &subtask, "--comment", "Mind the cents"]);
    let of_the_epic = forge(&scratch, &["ask", &epic, "Which currency?", "--default", "EUR"]);
    let of_the_task = forge(&scratch, &["ask", &task, "Round up?", "--default", "To even"]);
    finish_with(&scratch, &task, "touch new.txt", &["--wait"]);
    forge(&scratch, &["answer", &of_the_epic, "USD"]);
    let run = in_review_after(&scratch, &task, 2);
    for words in ["Keep the old API", "One pass", "Mind the cents", "Answer: USD"] {
        assert!(prompt(&run).contains(words), "{words}");
    }
    approve(&scratch, &task);
    assert!(said(&scratch, &["answer", &of_the_task, "Up"]).1.contains("closed already. Its work went by \"To even\""));
}

#[test]
fn an_agent_decides_nothing_that_is_a_persons_to_decide() {
    let (scratch, task) = project("");
    let other = create(&scratch, &[]);
    let attempts = [
        format!("answer $({NAME} ask {task} Sure?) Yes"),
        format!("run {other} --yes --command true"),
        format!("task close {other}"),
        format!("task close {task} --drop --reason Hard"),
    ];
    let agent = attempts.map(|words| format!("{NAME} {words} 2>> $HOME/refusals\n")).concat();
    finish_with(&scratch, &task, &agent, &["--wait"]);
    assert_eq!(read(&scratch, "home/refusals").matches("error: ").count(), 4, "{}", read(&scratch, "home/refusals"));
    assert_eq!(task_state(&scratch, &other), "ready");
}
