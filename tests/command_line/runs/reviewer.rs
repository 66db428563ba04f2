//! A second agent's review.

use super::*;

const PASS: &str = "echo '<verdict>PASS</verdict>'";
const FAIL: &str = "echo 'It lacks a test'; echo '<verdict>FAIL</verdict>'";
const WORK: &str = "echo $FORGE_ATTEMPT > total.txt; echo new > new.txt";

#[test]
fn its_findings_go_to_the_person_who_reviews_and_what_it_changes_goes_nowhere() {
    let (scratch, _) = project("");
    let task = create(&scratch, &["--acceptance", "Cents are rounded once"]);
    let reviewer =
        format!("cat > $HOME/asked; cat new.txt >> $HOME/asked; echo spoilt > new.txt; touch litter; {SPEND}; {FAIL}");
    finish_with(&scratch, &task, &format!("{WORK}; {SPEND}"), &["--reviewer-command", &reviewer]);
    let run = in_review_after(&scratch, &task, 1);
    let asked = read(&scratch, "home/asked");
    assert!(asked.contains("Cents are rounded once") && asked.contains("+new") && asked.ends_with("new\n"), "{asked}");
    assert_has(&run["attempts"][0]["opinion"]["findings"], "It lacks a test");
    assert_eq!(run["totals"]["cost_usd"], 2.0);
    assert_eq!(json(&scratch, &["costs", "--by", "bead"])["rows"][0]["cost_usd"], 2.0);
    assert!(inbox(&scratch)[0].ends_with("Its reviewer found faults"));
    assert!(said(&scratch, &["runs", "approve", &task, "--yes"]).1.contains("warning: Its reviewer found faults"));
    assert_eq!(
        (landed(&scratch), read(&scratch, "code/new.txt")),
        (vec!["new.txt".into(), "total.txt".into()], "new\n".into())
    );
    assert!(!scratch.git("code", &["worktree", "list"]).contains("-review"));
}

#[test]
fn with_no_person_its_findings_go_into_another_attempt() {
    let (scratch, task) = project("");
    let reviewer = format!("if grep -q 1 total.txt; then {FAIL}; else {PASS}; fi");
    finish_with(&scratch, &task, WORK, &["--approve", "--reviewer-command", &reviewer]);
    let run = once(&scratch, &task, "merged");
    assert_eq!(outcomes(&run), ["Its reviewer found faults", "succeeded"]);
    assert!(prompt(&run).contains("It lacks a test"));
}

#[test]
fn work_that_it_has_not_passed_never_lands_by_itself() {
    let cases = [
        (WORK, FAIL, 3),
        ("echo same > new.txt", FAIL, 2),
        (WORK, "cat", 1),
        (WORK, "echo '<verdict>PASS</verdict>'; exit 1", 1),
    ];
    let (scratch, _) = project("");
    for (work, reviewer, attempts) in cases {
        let task = create(&scratch, &[]);
        let arguments = ["run", &task, "-y", "--approve", "--wait", "--reviewer-command", reviewer, "--command"];
        refused(&scratch, &[&arguments[..], &[&format!("{work}; {DONE}")]].concat(), "Its reviewer");
        in_review_after(&scratch, &task, attempts);
    }
    assert_eq!(landed(&scratch), ["total.txt"]);
}

#[test]
fn a_reviewer_is_held_to_the_budget_and_ended_by_a_stop() {
    let (scratch, task) = project("");
    let reviewer = format!("echo $$ > $HOME/pid; {SPEND}; sleep 600");
    finish_with(&scratch, &task, WORK, &["--budget", "1", "--reviewer-command", &reviewer]);
    let first = agent_pid(&scratch);
    assert_has(&once(&scratch, &task, "paused")["reason"], "$1.00 of its $1.00 budget");
    wait_until_gone(first);
    refused(&scratch, &["runs", "resume", &task], "resume it with a larger one");

    fs::remove_file(scratch.path("home/pid")).unwrap();
    forge(&scratch, &["runs", "resume", &task, "--budget", "9"]);
    let second = agent_pid(&scratch);
    forge(&scratch, &["runs", "stop", &task, "--yes"]);
    wait_until_gone(second);
    assert!(!scratch.git("code", &["worktree", "list"]).contains("-review"));
}
