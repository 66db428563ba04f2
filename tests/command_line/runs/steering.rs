//! Messages to a run.

use super::*;

#[test]
fn a_message_interrupts_an_attempt_and_the_next_has_it_at_no_cost() {
    let (scratch, task) = project("max_attempts: 1");
    let script = "cat > prompt.txt; grep -q 'to cents' prompt.txt || { echo $$ > $HOME/pid; sleep 600; }";
    finish_with(&scratch, &task, script, &[]);
    let first = agent_pid(&scratch);
    fs::remove_file(scratch.path("home/pid")).unwrap();
    let worker = format!("run-{task}");
    assert_eq!(forge(&scratch, &["worker", "send", &worker, "Round half up"]), format!("Sent a message to {worker}"));
    wait_until_gone(first);

    agent_pid(&scratch);
    let said = forge(&scratch, &["runs", "rework", &task, "And to cents"]);
    assert_eq!(said, format!("Sent a message to the run of {task}"));
    let run = in_review_after(&scratch, &task, 3);
    assert_eq!(outcomes(&run), ["interrupted", "interrupted", "succeeded"]);
    assert_eq!(run["failures"], 0);
    assert!(prompt(&run).contains("- And to cents\n\n- Round half up"), "{}", prompt(&run));
}

#[test]
fn a_message_during_the_check_brings_another_attempt() {
    let (scratch, task) = project("");
    finish_with(&scratch, &task, "grep -q cents && touch told", &["--check", "test -e told || sleep 600"]);
    once(&scratch, &task, "checking");
    forge(&scratch, &["runs", "rework", &task, "Round to cents"]);
    assert_eq!(outcomes(&in_review_after(&scratch, &task, 2)), ["interrupted", "succeeded"]);
}

#[test]
fn a_message_leaves_a_paused_run_paused() {
    let (scratch, task) = project("");
    finish_with(&scratch, &task, "grep -q cents || { echo $$ > $HOME/pid; sleep 600; }", &[]);
    agent_pid(&scratch);
    forge(&scratch, &["runs", "pause", &task]);
    forge(&scratch, &["runs", "rework", &task, "Round to cents"]);
    assert_eq!(show(&scratch, &task)["state"], "paused");
    forge(&scratch, &["runs", "resume", &task]);
    in_review_after(&scratch, &task, 2);
}
