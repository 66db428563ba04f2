//! Nothing secret gets into git or a task without a person's word.

use super::*;

/// All that `git push --all` would send, and the tasks.
fn all_that_is_shared(scratch: &Scratch) -> String {
    scratch.git("code", &["log", "--branches", "-p", "--format=%B"])
        + &scratch.run("code", "grep", &["-r", "", ".ringmaster"])
}

#[test]
fn keys_dependencies_and_huge_files_are_held_back_even_from_the_agents_own_commits() {
    let (scratch, task) = project("");
    let agent = format!(
        "git checkout -qb feat; echo GITHUB_TOKEN={KEY} > prod.env; mkdir -p node_modules/a; touch node_modules/a/index.js
         seq 100000 > long.txt; echo last > z.txt; git add -A; git commit -qm 'Use {KEY}'; truncate -s 120M data.bin"
    );
    finish_with(&scratch, &task, &agent, &["--approve"]);
    let run = in_review_after(&scratch, &task, 1);
    assert_eq!(left_out(&run), ["data.bin large", "node_modules/ vendored", "prod.env secret"]);
    assert_eq!(run["submission"]["left_out"][0]["size"], 120 << 20);
    assert_eq!(
        inbox(&scratch),
        [format!("{task} is ready for review. Finished, with no check. FORGE has held back 3 items")]
    );
    let files = &run["changes"]["files"];
    assert_eq!((crate::column(files, "path"), &files[1]["size"]), (vec!["long.txt", "z.txt"], &5.into()));
    let file = |path| forge(&scratch, &["runs", "show", &task, "--file", path]);
    assert!(run["changes"]["is_cut"] == true && file("z.txt").ends_with("+last"));
    assert_eq!(file("prod.env"), "GITHUB_TOKEN=[secret]");
    refused(&scratch, &["runs", "show", &task, "--file", "../../token"], "is neither changed nor left out");

    approve(&scratch, &task);
    assert_eq!(landed(&scratch), ["long.txt", "total.txt", "z.txt"]);
    assert!(!all_that_is_shared(&scratch).contains(KEY));
}

#[test]
fn a_persons_word_is_for_the_file_as_they_saw_it() {
    let (scratch, task) = project("max_attempts: 1");
    finish_with(
        &scratch,
        &task,
        &format!("echo \"{KEY} $FORGE_ATTEMPT\" > fixture.txt"),
        &["--check", "ls fixture.txt"],
    );
    once(&scratch, &task, "failed");
    refused(&scratch, &["runs", "include", &task, "fixture.txt"], "line 1 looks like a secret (github-pat)");
    forge(&scratch, &["runs", "include", &task, "fixture.txt", "--yes"]);
    assert!(left_out(&in_review_after(&scratch, &task, 1)).is_empty());

    forge(&scratch, &["runs", "rework", &task, "Again"]);
    assert_eq!(left_out(&once(&scratch, &task, "failed")), ["fixture.txt secret"]);
}

#[test]
fn a_secret_that_the_base_has_already_is_no_reason_to_hold_a_file() {
    let (scratch, task) = project("");
    commit(&scratch, &[("one.txt", KEY), ("two.txt", &KEY.replace('x', "y"))]);
    finish_with(&scratch, &task, "echo ' more' >> one.txt; mv two.txt three.txt", &["--approve", "--wait"]);
    assert_eq!(landed(&scratch), ["one.txt", "three.txt", "total.txt"]);
}

#[test]
fn a_password_from_the_env_file_is_known_wherever_it_is_copied() {
    let (scratch, task) = project("");
    commit(&scratch, &[(".gitignore", ".env\n"), (".worktreeinclude", ".env\n")]);
    scratch.write("code/.env", "DB_PASSWORD=tulip4ever\n");
    finish_with(
        &scratch,
        &task,
        r#". ./.env; echo "connect('$DB_PASSWORD')" >> total.txt; : > .gitignore"#,
        &["--wait"],
    );
    let run = show(&scratch, &task);
    assert_eq!(left_out(&run), ["total.txt secret"]);
    assert_eq!(crate::column(&run["changes"]["files"], "path"), [".gitignore"]);
}

#[test]
fn programs_output_stays_out_of_git_and_an_agents_words_are_masked() {
    let (scratch, task) = project("max_attempts: 1");
    let words = format!(
        "{NAME} task update $FORGE_TASK --comment 'It is {KEY}'; {NAME} ask $FORGE_TASK 'Use {KEY}?' --default No"
    );
    let agent = format!("touch new$FORGE_ATTEMPT; echo raw output; {words}");
    finish_with(&scratch, &task, &agent, &["--check", "echo noise of the' 'check; ls new2", "--approve"]);
    once(&scratch, &task, "failed");
    let items = json(&scratch, &["attention"]);
    assert_has(&items["items"][0]["ask"]["context"], "noise of the check");
    forge(&scratch, &["answer", &format!("{task}-d1"), "Retry"]);
    once(&scratch, &task, "merged");
    let shared = all_that_is_shared(&scratch);
    assert!(shared.contains("It is [secret]") && shared.contains("Use [secret]?"), "{shared}");
    assert!(["raw output", "noise of", KEY].iter().all(|text| !shared.contains(text)), "{shared}");

    let other = create(&scratch, &[]);
    scratch.stand_in("claude", &format!("touch other.txt; echo 'I used {KEY}.'; {DONE}"));
    forge(&scratch, &["run", &other, "--yes", "--approve", "--wait"]);
    let shared = all_that_is_shared(&scratch);
    assert!(shared.matches("I used [secret].").count() >= 2 && !shared.contains(KEY), "{shared}");
}

#[test]
fn no_kind_of_file_hides_a_secret_or_its_size() {
    let (scratch, task) = project("");
    commit(&scratch, &[(".gitattributes", "*.psd filter=lfs\n")]);
    scratch.write("code/apps/api/.env", "ADMIN_PASSWORD=tulip4ever\n");
    let agent = format!(
        r"echo https://{KEY}@github.com > package-lock.json; printf '\0 {KEY}\n' > debug.out
          echo Sign in with tulip4ever > notes.md; truncate -s 9M art.psd"
    );
    finish_with(&scratch, &task, &agent, &["--approve"]);
    let named = ["art.psd large", "debug.out secret", "notes.md secret", "package-lock.json secret"];
    assert_eq!(left_out(&in_review_after(&scratch, &task, 1)), named);
}

#[test]
fn including_a_folder_is_no_word_for_a_secret_in_it() {
    let (scratch, task) = project("");
    commit(&scratch, &[(".gitignore", "lib/\n")]);
    finish_with(&scratch, &task, &format!("mkdir lib; cd lib; touch $(seq 30); echo {KEY} > key"), &["--wait"]);
    forge(&scratch, &["runs", "include", &task, "lib/", "--yes"]);
    assert_eq!(left_out(&once(&scratch, &task, "review")), ["lib/key secret"]);
    approve(&scratch, &task);
    assert!(landed(&scratch).len() == 32 && !all_that_is_shared(&scratch).contains(KEY));
}
