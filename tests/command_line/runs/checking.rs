//! What is checked is what is committed, in a tree that is set up.

use super::*;

#[test]
fn a_check_does_not_pass_on_ignored_files_or_a_nested_repository() {
    let (scratch, task) = project("");
    commit(&scratch, &[(".gitignore", "lib/\n")]);
    let agent = "case $FORGE_ATTEMPT in
        1) mkdir -p app/lib; touch app/lib/money.py;;
        2) git init -q pack; touch pack/money.py; git -C pack add .; git -C pack commit -qm In; git add -A;;
        3) rm -rf pack; : > .gitignore;;
        esac";
    finish_with(
        &scratch,
        &task,
        agent,
        &["--check", "[ -e app/lib/money.py ] || [ -e pack/money.py ]", "--approve", "--wait"],
    );
    let run = show(&scratch, &task);
    assert_eq!(outcomes(&run), ["The check ended with status 1", "The check ended with status 1", "succeeded"]);
    assert!(prompt(&run).contains("- pack/: it is a git repository of its own\n- app/lib/money.py: git ignores it"));
    assert_eq!(landed(&scratch), [".gitignore", "app/lib/money.py", "total.txt"]);
}

#[test]
fn a_check_does_not_pass_on_what_it_has_repaired() {
    let (scratch, task) = project("");
    let agent = format!("echo bad > total.txt; [ $FORGE_ATTEMPT = 1 ] || {NAME} check");
    finish_with(
        &scratch,
        &task,
        &agent,
        &["--check", "sed -i s/bad/good/ total.txt; grep good total.txt", "--approve", "--wait"],
    );
    let run = show(&scratch, &task);
    assert_eq!(outcomes(&run), ["The check passed only after it had changed total.txt", "succeeded"]);
    assert!(prompt(&run).contains("-bad\n+good") && read(&scratch, "code/total.txt") == "good\n");
}

#[test]
fn a_check_that_changes_a_tracked_file_each_time_pauses_the_run_at_no_cost() {
    let (scratch, task) = project("");
    finish_with(&scratch, &task, "touch new.txt", &["--check", "echo made >> total.txt"]);
    let run = once(&scratch, &task, "paused");
    assert_has(&run["reason"], "The check changes total.txt each time");
    assert_eq!(run["failures"], 0);
}

#[test]
fn no_report_of_the_checks_is_merged_but_a_snapshot_and_a_formatted_file_are() {
    let (scratch, task) = project("");
    let check = "date +%N > report.xml; [ -e page.snap ] || touch page.snap; touch -c new.txt; [ -e ok ] || ! touch failure.log";
    let agent = format!("touch new.txt; {NAME} check; [ $FORGE_ATTEMPT = 1 ] && rm failure.log || touch ok");
    finish_with(&scratch, &task, &agent, &["--check", check, "--approve", "--wait"]);
    assert_eq!(landed(&scratch), ["new.txt", "ok", "page.snap", "total.txt"]);
    assert_eq!(left_out(&show(&scratch, &task)), ["failure.log check_output", "report.xml check_output"]);
    assert!(!scratch.git("code", &["log", "--name-only", "trunk"]).contains("report.xml"));
}

#[test]
fn a_commit_added_during_review_is_checked_and_not_covered_by_the_approval() {
    let (scratch, task) = project("");
    let check = format!("[ ! -e broken ] || {{ {}; exit 1; }}", gate("go"));
    finish_with(&scratch, &task, "touch new.txt; rm -f broken", &["--check", &check, "--wait"]);
    let tree = worktree(&show(&scratch, &task)).to_owned();
    scratch.write(&format!("{tree}/broken"), "");
    scratch.git(&tree, &["add", "broken"]);
    scratch.git(&tree, &["commit", "-qm", "By hand"]);
    assert_eq!(show(&scratch, &task)["state"], "checking");
    assert!(!said(&scratch, &["runs", "approve", &task, "--yes"]).0);
    scratch.write("home/go", "");
    assert_eq!(outcomes(&in_review_after(&scratch, &task, 2)), ["The check ended with status 1", "succeeded"]);
}

#[test]
fn trees_are_set_up_once_and_get_the_included_files_and_none_of_another_checks() {
    let (scratch, task) =
        project("setup: 'mkdir -p installed; cp package-lock.json installed/; echo $PWD >> $HOME/setups'");
    let ignored = "installed/\n.env\nother.local\ntarget/\nleft.tmp\n";
    commit(
        &scratch,
        &[
            (".gitignore", ignored),
            (".worktreeinclude", "\u{feff}# Local\r\n\r\n.env\r\ndraft.txt\r\n"),
            ("package-lock.json", "1"),
        ],
    );
    for file in [".env", "other.local", "draft.txt"] {
        scratch.write(&format!("code/{file}"), "local");
    }
    let there = "[ -e .env ] && [ ! -e other.local ] && [ ! -e draft.txt ] && [ -e installed/package-lock.json ]";
    let check = format!(
        "{there} && [ ! -e left.tmp ] && touch left.tmp && mkdir -p target && echo >> target/n && wc -l < target/n"
    );
    let tasks = [task, create(&scratch, &[]), create(&scratch, &[])];
    for task in &tasks[..2] {
        finish_with(
            &scratch,
            task,
            &format!("{there} && touch $FORGE_TASK"),
            &["--check", &check, "--approve", "--wait"],
        );
    }
    let setups_for_checks = || read(&scratch, "home/setups").matches("/checks/").count();
    let run = once(&scratch, &tasks[1], "merged");
    assert_eq!((setups_for_checks(), &run["replay"]["landing_output"], &run["kept"]), (1, &"4".into(), &Value::Null));

    finish_with(
        &scratch,
        &tasks[2],
        "echo 2 > package-lock.json",
        &["--check", "grep 2 installed/*", "--approve", "--wait"],
    );
    assert_eq!(setups_for_checks(), 2);
}

#[test]
fn a_failed_setup_costs_no_attempt_and_can_be_replaced() {
    let (scratch, task) = project("");
    finish_with(&scratch, &task, "touch new.txt", &["--setup", "echo no network; exit 7"]);
    let run = once(&scratch, &task, "paused");
    assert_eq!((&run["reason"], outcomes(&run)), (&"The set-up ended with status 7".into(), vec![]));
    assert_has(&run["detail"], "no network");
    forge(&scratch, &["runs", "resume", &task, "--setup", "true"]);
    in_review_after(&scratch, &task, 1);
}

#[test]
fn a_setup_that_only_the_work_breaks_goes_back_to_the_agent() {
    let (scratch, task) = project("");
    commit(&scratch, &[("package.json", "good")]);
    let agent = "[ $FORGE_ATTEMPT = 1 ] && echo bad > package.json || echo good too > package.json";
    finish_with(&scratch, &task, agent, &["--setup", "grep good package.json", "--check", "true", "--wait"]);
    assert_eq!(outcomes(&show(&scratch, &task)), ["The set-up ended with status 1, on this work alone", "succeeded"]);
}

#[test]
fn a_check_that_lacks_the_dependencies_pauses_for_a_setup_and_the_plan_proposes_one() {
    let (scratch, task) = project("");
    commit(&scratch, &[("package-lock.json", "{}"), (".gitignore", "node_modules\n")]);
    refused(&scratch, &["run", &task, "--command", DONE], "--setup 'npm ci' may suit it");
    let install = "mkdir -p node_modules; touch node_modules/tool";
    finish_with(&scratch, &task, &format!("{install}; touch new.txt"), &["--check", "ls node_modules/tool"]);
    assert_has(
        &once(&scratch, &task, "paused")["reason"],
        "has no node_modules; resume the run with a set-up, as in --setup 'npm ci'",
    );
    forge(&scratch, &["runs", "resume", &task, "--setup", install]);
    assert_eq!(in_review_after(&scratch, &task, 1)["failures"], 0);
}

#[test]
fn a_check_does_not_pass_on_the_output_of_a_source_that_has_gone() {
    let (scratch, task) = project("");
    commit(&scratch, &[(".gitignore", "dist/\n"), ("src/money.sh", "")]);
    let check = "mkdir -p dist; cp src/* dist; cd dist; for file in *; do sh $file || exit 1; done";
    let caller = create(&scratch, &[]);
    finish_with(&scratch, &task, "mv src/money.sh src/cash.sh", &["--check", check, "--wait"]);
    finish_with(&scratch, &caller, "echo . ./money.sh > src/report.sh", &["--check", check, "--wait"]);
    approve(&scratch, &task);
    refused(&scratch, &["runs", "approve", &caller, "--yes"], "once it was merged with trunk");
}

#[test]
fn a_setup_runs_again_when_a_file_that_it_read_has_changed() {
    let (scratch, task) = project("setup: sh generate.sh, max_attempts: 1");
    let script = "mkdir -p made; cp schema/* made";
    commit(&scratch, &[(".gitignore", "made/\n"), ("generate.sh", script), ("schema/shop.sql", "total")]);
    let more = ["--check", "grep total made/*", "--approve"];
    finish_with(&scratch, &task, "touch new.txt", &more);
    once(&scratch, &task, "merged");
    let second = create(&scratch, &[]);
    finish_with(&scratch, &second, "rm schema/shop.sql; echo amount > schema/store.sql", &more);
    assert_eq!(outcomes(&once(&scratch, &second, "failed")), ["The check ended with status 1"]);
}

#[test]
fn a_check_does_not_pass_through_a_link_into_the_worktree() {
    let (scratch, task) = project("max_attempts: 1");
    scratch.install_from_path("ln");
    finish_with(&scratch, &task, "ln -s $PWD/total.txt link.txt", &["--check", "cat link.txt"]);
    assert_eq!(outcomes(&once(&scratch, &task, "failed")), ["link.txt is a link to a full path in its worktree"]);
}

#[test]
fn work_that_is_all_the_checks_output_waits_for_a_person_and_a_later_edit_is_named() {
    let (scratch, task) = project("");
    finish_with(&scratch, &task, "echo made > API.md", &["--check", "echo made > API.md", "--approve"]);
    let run = in_review_after(&scratch, &task, 1);
    assert_eq!(inbox(&scratch), [format!("{task} is ready for review. All of its work is left out of the merge")]);
    scratch.write(&format!("{}/total.txt", worktree(&run)), "mended by hand\n");
    refused(&scratch, &["runs", "approve", &task], "merged only if you commit it there: total.txt");
}
