//! Whatever an agent wrote is merged, or is named and kept.

use std::path::Path;

use super::*;

fn kept(scratch: &Scratch, task: &str, file: &str) -> String {
    read(scratch, &format!("{}/{file}", show(scratch, task)["kept"].as_str().unwrap()))
}

fn add_submodule(scratch: &Scratch) {
    scratch.write("library/core.txt", "first\n");
    scratch.git("library", &["init", "-q", "-b", "main"]);
    scratch.git("library", &["add", "."]);
    scratch.git("library", &["commit", "-qm", "Start"]);
    scratch.git("code", &["-c", "protocol.file.allow=always", "submodule", "-q", "add", "../library", "library"]);
    commit(scratch, &[]);
}

#[test]
fn ignored_files_are_named_and_kept_and_build_output_goes() {
    let (scratch, task) = project("");
    commit(&scratch, &[(".gitignore", "lib/\nbuild/\ndist/\n")]);
    let edit = r#"{"type":"tool_use","id":"1","name":"Write","input":{"file_path":"dist/by-hand.js"}}"#;
    let agent = format!(
        r#"mkdir -p app/lib/__pycache__ build dist node_modules/left-pad; touch app/main.py node_modules/left-pad/index.js
         echo cents > app/lib/money.py; touch app/lib/__pycache__/money.pyc; echo script > build/release.sh
         truncate -s 2M dist/bundle.js; echo mine > dist/by-hand.js; echo '{{"type":"assistant","message":{{"content":[{edit}]}}}}'"#
    );
    finish_with(&scratch, &task, &agent, &["--wait"]);
    let run = show(&scratch, &task);
    let named = [
        "app/lib/money.py ignored",
        "build/release.sh ignored",
        "dist/by-hand.js ignored",
        "dist/ build_output",
        "node_modules/ dependencies",
    ];
    assert_eq!(left_out(&run), named);
    refused(
        &scratch,
        &["runs", "approve", &task],
        "kept for you: app/lib/money.py, build/release.sh and dist/by-hand.js",
    );
    scratch.write(&format!("{}/during-review.txt", worktree(&run)), "later\n");

    approve(&scratch, &task);
    let files = ["app/lib/money.py", "build/release.sh", "dist/by-hand.js", "during-review.txt", "dist/bundle.js"];
    assert_eq!(files.map(|file| kept(&scratch, &task, file)), ["cents\n", "script\n", "mine\n", "later\n", ""]);
    assert!(!Path::new(worktree(&run)).exists() && landed(&scratch) == [".gitignore", "app/main.py", "total.txt"]);
}

#[test]
fn work_of_which_git_ignores_all_waits_for_a_person_who_can_include_it() {
    let (scratch, task) = project("");
    commit(&scratch, &[(".gitignore", "lib/\n")]);
    finish_with(&scratch, &task, "mkdir -p app/lib; echo cents > app/lib/money.py", &["--approve"]);
    eventually("it asks for a review", || {
        inbox(&scratch).pop().filter(|title| title.ends_with("All of its work is left out of the merge"))
    });
    forge(&scratch, &["runs", "include", &task, "app/lib/money.py", "--yes"]);
    once(&scratch, &task, "merged");
    assert_eq!(read(&scratch, "code/app/lib/money.py"), "cents\n");
}

#[test]
fn submodules_are_filled_and_work_inside_one_is_held_back_and_kept() {
    let (scratch, task) = project("");
    add_submodule(&scratch);
    let other = create(&scratch, &[]);
    let work = "touch $FORGE_TASK; cd library; echo second > core.txt; git commit -qam Second; echo draft > draft.txt";
    let filled_by_the_agent =
        format!("rm -rf library; git -c protocol.file.allow=always submodule -q update --init; {work}");
    for (task, agent, history) in [(&task, work, "library"), (&other, &filled_by_the_agent, "library.bundle")] {
        finish_with(&scratch, task, agent, &["--check", "grep first library/core.txt", "--approve"]);
        assert_eq!(left_out(&in_review_after(&scratch, task, 1)), ["library/ submodule"]);
        approve(&scratch, task);
        assert_eq!(kept(&scratch, task, "library/draft.txt"), "draft\n");
        let history = format!("{}/{history}", show(&scratch, task)["kept"].as_str().unwrap());
        scratch.git("library", &["fetch", "-q", &history, "HEAD"]);
        assert_eq!(scratch.git("library", &["show", "FETCH_HEAD:core.txt"]), "second\n");
    }
    assert_eq!(scratch.git("code", &["status", "--porcelain", "library"]), "");
}

#[test]
fn a_held_change_that_the_base_would_overwrite_is_kept() {
    let (scratch, task) = project("");
    commit(&scratch, &[("settings.py", "1\n")]);
    finish_with(
        &scratch,
        &task,
        &format!("echo theirs > total.txt; [ $FORGE_ATTEMPT = 2 ] || echo {KEY} > settings.py"),
        &["--wait"],
    );
    commit(&scratch, &[("settings.py", "2\n"), ("total.txt", "mine\n")]);
    refused(&scratch, &["runs", "approve", &task, "--yes"], "It conflicts with trunk in total.txt");
    in_review_after(&scratch, &task, 2);
    approve(&scratch, &task);
    assert_eq!(
        (kept(&scratch, &task, "settings.py").trim(), read(&scratch, "code/settings.py").as_str()),
        (KEY, "2\n")
    );
}

#[test]
fn a_stopped_run_keeps_its_work_without_its_dependencies_and_shows_only_its_own_diff() {
    let (scratch, task) = project("setup: 'mkdir -p node_modules; touch node_modules/tool'");
    finish_with(&scratch, &task, "touch first.txt", &["--wait"]);
    forge(&scratch, &["runs", "stop", &task, "--yes"]);
    let first = once(&scratch, &task, "stopped");
    assert!(!Path::new(worktree(&first)).join("node_modules").exists());

    finish_with(&scratch, &task, "ls node_modules/tool && touch second.txt", &["--wait"]);
    let files = |run: &str| crate::column(&show(&scratch, run)["changes"]["files"], "path").join(" ");
    assert_eq!([first["id"].as_str().unwrap(), &task].map(files), ["first.txt", "first.txt second.txt"]);
}

#[test]
fn spare_check_trees_go_when_the_last_run_ends() {
    let (scratch, task) = project("");
    let tasks = [task, create(&scratch, &[])];
    let check = format!("echo $PWD >> $HOME/trees; {}", gate("go"));
    tasks.iter().for_each(|task| finish_with(&scratch, task, "touch $FORGE_TASK", &["--check", &check]));
    eventually("both are being checked", || (read(&scratch, "home/trees").lines().count() == 2).then_some(()));
    scratch.write("home/go", "");
    for task in &tasks {
        once(&scratch, task, "review");
        approve(&scratch, task);
    }
    assert_eq!(scratch.git("code", &["worktree", "list"]).lines().count(), 2);
}

#[test]
fn source_is_kept_beside_an_environment_in_a_build_folder_and_among_committed_dependencies() {
    let (scratch, task) = project("");
    commit(&scratch, &[(".gitignore", "build/\nnode_modules/\n")]);
    let agent =
        "mkdir -p scraper/lib build tools/build fixtures/node_modules; touch scraper/pyvenv.cfg scraper/lib/site.py
        for file in scraper/app.py build/release.py fixtures/node_modules/index.js; do echo mine > $file; done
        truncate -s 2M build/app tools/build/logo.png; git add -f fixtures; git commit -qm Fixtures
        git init -q inner; cd inner; git commit -qm Inner --allow-empty; git gc -q";
    finish_with(&scratch, &task, agent, &["--approve"]);
    let named = [
        "fixtures/node_modules/ vendored",
        "inner/ repository",
        "build/release.py ignored",
        "tools/build/logo.png ignored",
        "build/ build_output",
        "scraper/lib/ dependencies",
        "scraper/pyvenv.cfg dependencies",
    ];
    assert_eq!(left_out(&in_review_after(&scratch, &task, 1)), named);
    approve(&scratch, &task);
    assert_eq!(landed(&scratch), [".gitignore", "scraper/app.py", "total.txt"]);
    let files = ["build/release.py", "fixtures/node_modules/index.js", "tools/build/logo.png", "build/app"];
    assert_eq!(files.map(|file| kept(&scratch, &task, file).len()), [5, 5, 2 << 20, 0]);
    let inner = format!("{}/inner", show(&scratch, &task)["kept"].as_str().unwrap());
    assert_eq!(scratch.git(&inner, &["log", "--format=%s"]), "Inner\n");
}

#[test]
fn a_stash_a_left_commit_and_the_users_unpushed_commit_in_a_submodule_are_held_back() {
    let (scratch, _) = project("");
    add_submodule(&scratch);
    scratch.git("code/library", &["commit", "-qm", "Not pushed", "--allow-empty"]);
    let unpushed = scratch.git("code/library", &["rev-parse", "HEAD"]);
    let stash = "echo second > core.txt; git stash -q";
    let left = "git commit -qm Left --allow-empty; git checkout -q HEAD~";
    for work in [stash, left, &format!("git checkout -q {unpushed}")] {
        let task = create(&scratch, &[]);
        finish_with(&scratch, &task, &format!("cd library; {work}"), &["--approve"]);
        assert_eq!(left_out(&in_review_after(&scratch, &task, 1)), ["library/ submodule"], "{work}");
    }
}

#[test]
fn a_submodule_that_a_landing_moves_is_moved_in_the_checkout_too() {
    let (scratch, task) = project("");
    add_submodule(&scratch);
    scratch.write("library/core.txt", "second\n");
    scratch.git("library", &["commit", "-qam", "Second"]);
    finish_with(&scratch, &task, "cd library; git fetch -q; git checkout -q origin/main", &["--approve", "--wait"]);
    assert_eq!(read(&scratch, "code/library/core.txt"), "second\n");
    assert_eq!(scratch.git("code", &["status", "--porcelain", "library"]), "");
}
