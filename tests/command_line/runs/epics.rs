//! An epic's run, and dropping its tasks.

use super::*;
use crate::check_failure;

fn check_dropping(scratch: &Scratch) {
    let epic = create_epic(scratch);
    let failing = create(scratch, &["--parent", &epic]);
    let waiting = create(scratch, &["--parent", &epic, "--depends-on", &failing]);
    let last = create(scratch, &["--parent", &epic, "--depends-on", &waiting]);
    finish_with(
        scratch,
        &epic,
        &format!("[ $FORGE_TASK != {failing} ] || exit 1; cat > $FORGE_TASK.txt"),
        &["--approve"],
    );
    once_started(scratch, &failing);
    once(scratch, &failing, "failed");
    let decision = |task: &str, number: u8| format!("{task}-d{number}");
    for (number, words) in (1..).zip(["Drop the flaky test and try again", "Drop (the flaky test) and try again"]) {
        forge(scratch, &["answer", &decision(&failing, number), words]);
        let next = decision(&failing, number + 1);
        assert!(
            prompt(&once_so(scratch, &failing, "has failed again", |run| run["decision"].to_string().contains(&next)))
                .contains(words)
        );
    }
    refused(scratch, &["answer", &decision(&failing, 3), "drop"], &format!("held until you say otherwise: {waiting}"));
    forge(scratch, &["answer", &decision(&failing, 3), "Drop", "--yes"]);
    once(scratch, &failing, "stopped");
    assert!(
        task_state(scratch, &waiting) == "blocked"
            && inbox(scratch)[0].starts_with(&format!("{waiting} needs a decision"))
    );

    forge(scratch, &["answer", &decision(&waiting, 1), "Drop", "--yes"]);
    assert_eq!([&waiting, &last].map(|task| task_state(scratch, task)), ["done", "blocked"]);
    forge(scratch, &["answer", &decision(&last, 1), "Go ahead without it"]);
    assert_has(&once(scratch, &epic, "blocked")["reason"], "with 1 of 3 done, 2 dropped");
    assert!(read(scratch, &format!("code/{last}.txt")).contains("was dropped, so its work is not there"));
    assert!(!scratch.path(&format!("code/{waiting}.txt")).exists() && task_state(scratch, &epic) != "done");
    forge(scratch, &["task", "close", &epic]);
    assert_eq!(
        once(scratch, &epic, "stopped")["reason"],
        "Its epic is closed, with 1 task merged and 1 of 3 done, 2 dropped"
    );
}

#[test]
fn dropping_a_card_is_confirmed_is_no_success_and_holds_what_waits_for_it() {
    check_dropping(&project("max_attempts: 1").0);
}

#[test]
fn dropping_a_bead_is_the_same() {
    let scratch = machine("max_attempts: 1");
    let Some(()) = scratch.init_bd("code", "shop") else { return };
    commit(&scratch, &[("total.txt", "1\n")]);
    check_dropping(&scratch);
}

#[test]
fn a_card_that_is_dropped_by_hand_holds_what_waits_for_it_and_is_not_done_until_it_really_is() {
    let (scratch, _) = project("");
    let epic = create_epic(&scratch);
    let task = create(&scratch, &["--parent", &epic]);
    let waiting = create(&scratch, &["--depends-on", &task]);
    let progress = || json(&scratch, &["task", "show", &epic])["progress"].to_string();
    forge(&scratch, &["task", "close", &task, "--drop", "--reason", "Not wanted"]);
    assert_eq!(
        (progress(), task_state(&scratch, &waiting)),
        (r#"{"done":0,"dropped":1,"total":1}"#.into(), "blocked".into())
    );
    forge(&scratch, &["task", "update", &task, "--status", "ready"]);
    forge(&scratch, &["task", "close", &task]);
    assert_eq!(progress(), r#"{"done":1,"dropped":0,"total":1}"#);
}

#[test]
fn an_epic_that_cannot_finish_says_so_first_calls_back_and_goes_on_when_it_can() {
    let (scratch, outside) = project("");
    let epic = create_epic(&scratch);
    create(&scratch, &["--parent", &epic]);
    let draft = create(&scratch, &["--parent", &epic, "--draft"]);
    let waiting = create(&scratch, &["--parent", &epic, "--depends-on", &outside]);
    let causes = format!("{draft} is a draft and {waiting} waits for {outside}, which is outside the epic");
    let (has_finished, words) = said(&scratch, &["run", &epic, "-y", "--approve", "--wait", "--command", DONE]);
    assert!(!has_finished && words.contains(&format!("will call you back: {causes}")), "{words}");
    assert_eq!(
        inbox(&scratch),
        [format!("The run of {epic} needs you. It can start nothing more, with 1 of 3 done: {causes}")]
    );

    forge(&scratch, &["task", "update", &draft, "--status", "ready"]);
    forge(&scratch, &["task", "close", &outside]);
    once(&scratch, &epic, "merged");
}

#[test]
fn resuming_an_epic_leaves_a_task_that_was_paused_by_hand() {
    let (scratch, _) = project("");
    let epic = create_epic(&scratch);
    let tasks = [(); 3].map(|()| create(&scratch, &["--parent", &epic]));
    start(&scratch, &epic, "sleep 600", &["--workers", "3"]);
    tasks.iter().for_each(|task| once_started(&scratch, task));
    for run in [&tasks[0], &epic, &tasks[1]] {
        forge(&scratch, &["runs", "pause", run]);
    }
    forge(&scratch, &["runs", "resume", &epic]);
    once(&scratch, &tasks[2], "working");
    assert_eq!([0, 1].map(|index| show(&scratch, &tasks[index])["reason"].clone()), ["Paused by owner"; 2]);
}

#[test]
fn an_epic_pauses_at_its_budget_and_subtasks_go_with_their_parent() {
    let (scratch, _) = project("");
    let epic = create_epic(&scratch);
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
fn closing_an_epic_stops_its_tasks_runs() {
    let (scratch, _) = project("");
    let epic = create_epic(&scratch);
    let task = create(&scratch, &["--parent", &epic]);
    start(&scratch, &epic, "echo $$ > $HOME/pid; sleep 600", &[]);
    let agent = agent_pid(&scratch);
    forge(&scratch, &["task", "close", &epic, "--drop", "--reason", "Not wanted"]);
    once(&scratch, &epic, "stopped");
    assert!(task_state(&scratch, &task) == "ready" && !forge_host::process::exists(agent));
}

fn check_closing_unmerged_work(scratch: &Scratch) {
    let epic = create_epic(scratch);
    let first = create(scratch, &["--parent", &epic]);
    let waiting = create(scratch, &["--parent", &epic, "--depends-on", &first]);
    finish_with(scratch, &epic, "touch $FORGE_TASK", &[]);
    once_started(scratch, &first);
    once(scratch, &first, "review");
    forge(scratch, &["runs", "stop", &first, "--yes"]);
    forge(scratch, &["task", "close", &first]);
    let cause = format!("{first} was closed with its work unmerged");
    once_so(scratch, &epic, "calls back", |run| run["reason"].as_str().is_some_and(|reason| reason.contains(&cause)));
    assert!(inbox(scratch).iter().any(|title| title.starts_with(&format!("{first} is closed, and its run has not"))));
    refused(scratch, &["run", &waiting, "--command", DONE], "which was closed with its work unmerged");

    forge(scratch, &["runs", "dismiss", &first]);
    once_started(scratch, &waiting);
    assert!(prompt(&once(scratch, &waiting, "review")).contains("so its work may not be there"));
}

#[test]
fn nothing_is_built_on_a_task_that_was_closed_with_its_work_unmerged() {
    check_closing_unmerged_work(&project("").0);
}

#[test]
fn an_epic_names_a_task_that_is_in_other_hands_and_calls_back() {
    let (scratch, _) = project("");
    let epic = create_epic(&scratch);
    let taken = create(&scratch, &["--parent", &epic]);
    create(&scratch, &["--parent", &epic]);
    forge(&scratch, &["task", "update", &taken, "--assignee", "agent-7", "--status", "in_progress"]);
    let cause = format!("{taken} is in the hands of agent-7");
    refused(&scratch, &["run", &epic, "--command", DONE], &cause);
    finish_with(&scratch, &epic, "touch $FORGE_TASK", &["--approve"]);
    assert_has(&once(&scratch, &epic, "blocked")["reason"], &cause);
}

fn check_dropping_by_hand(scratch: &Scratch) {
    let task = create(scratch, &[]);
    let waiting = create(scratch, &["--depends-on", &task]);
    forge(scratch, &["task", "close", &task, "--drop", "--reason", "Not needed"]);
    refused(scratch, &["answer", &format!("{waiting}-d1"), "No, not until I have redone it"], "stays held");
    assert_eq!(task_state(scratch, &waiting), "blocked");
}

#[test]
fn only_the_word_to_go_ahead_frees_what_waits_for_a_dropped_task() {
    check_dropping_by_hand(&project("").0);
}

#[test]
fn closing_or_dropping_a_bead_by_hand_is_the_same() {
    let scratch = machine("");
    let Some(()) = scratch.init_bd("code", "shop") else { return };
    commit(&scratch, &[("total.txt", "1\n")]);
    check_closing_unmerged_work(&scratch);
    check_dropping_by_hand(&scratch);
}
