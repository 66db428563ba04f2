//! Workers in worktrees of their own, and landing what they commit. Each agent is a stand-in script.

use std::path::Path;

use super::*;
use crate::steering::{AGENT, received};

/// The worker's folder. It is on `task`, if that is not empty.
fn spawn(scratch: &Scratch, name: &str, task: &str, more: &[&str]) -> String {
    scratch.stand_in("claude", &format!("set -- \"$HOME/../$FORGE_SESSION\"\n{AGENT}"));
    let on_it = if task.is_empty() { vec![] } else { vec!["--bead", task] };
    forge(scratch, &[&["worker", "spawn", "--name", name], &on_it[..], more].concat());
    worker(scratch, name)["folder"].as_str().unwrap().into()
}

fn worker(scratch: &Scratch, name: &str) -> Value {
    let listing = json(scratch, &["workers"]);
    listing["workers"].as_array().unwrap().iter().find(|one| one["name"] == name).unwrap().clone()
}

fn commit_in(scratch: &Scratch, folder: &str, file: &str, text: &str) {
    fs::write(Path::new(folder).join(file), text).unwrap();
    scratch.git(folder, &["add", file]);
    scratch.git(folder, &["commit", "-qm", &format!("Write {file}")]);
}

fn unmerged(scratch: &Scratch) -> Vec<String> {
    inbox(scratch).into_iter().filter(|title| title.contains("not merged")).collect()
}

fn branches(scratch: &Scratch) -> String {
    scratch.git("code", &["branch", "--format=%(refname:short)"]).replace('\n', " ")
}

/// A worker has committed `new.txt` and closed its task.
fn with_closed_work() -> (Scratch, String, String) {
    let (scratch, task) = project("");
    let folder = spawn(&scratch, "api", &task, &[]);
    commit_in(&scratch, &folder, "new.txt", "one\n");
    assert_eq!(unmerged(&scratch), [""; 0]);
    forge(&scratch, &["task", "close", &task]);
    assert_eq!(
        unmerged(&scratch),
        [format!("{task} is closed but not merged: worker/api has 1 commit that trunk lacks")]
    );
    (scratch, task, folder)
}

#[test]
fn each_worker_gets_a_worktree_with_its_set_up_and_local_files() {
    let (scratch, _) = project("setup: 'echo ready > installed'");
    commit(&scratch, &[(".gitignore", ".env\ninstalled\n"), (".worktreeinclude", ".env\n"), ("web/page.txt", "")]);
    scratch.write("code/.env", "PORT=1\n");
    let first = spawn(&scratch, "api", "", &[]);
    let second = spawn(&scratch, "web", "", &["--subfolder", "web", "--prompt", "--say hello"]);
    assert_eq!(
        (read(&scratch, &format!("{first}/.env")), read(&scratch, &format!("{first}/installed"))),
        ("PORT=1\n".into(), "ready\n".into())
    );
    assert!(second.ends_with("/web/web") && !scratch.path("code/installed").exists(), "{second}");
    assert_eq!(
        (&worker(&scratch, "web")["branch"], &worker(&scratch, "web")["workspace"]),
        (&"worker/web".into(), &"code".into())
    );
    assert!(scratch.tmux(&["display", "-p", "-t", "=web:", "#{pane_start_command}"]).contains(" --say hello"));

    assert_eq!(Path::new(&spawn(&scratch, "here", "", &["--no-worktree"])), scratch.path("code"));
    refused(&scratch, &["worker", "spawn", "--subfolder", "../home"], "There is no folder ../home");
    refused(&scratch, &["worker", "spawn", "--name", "bad", "--setup", "echo No network; false"], "No network");
    assert_eq!(branches(&scratch), "trunk worker/api worker/web ");
}

#[test]
fn a_worktree_of_the_users_is_used_as_it_is_by_one_worker() {
    let (scratch, _) = project("");
    scratch.git("code", &["worktree", "add", "-q", "../own"]);
    let [first, second] = ["a", "b"].map(|name| spawn(&scratch, name, "", &["--workspace", "../own"]));
    assert_eq!(Path::new(&first), scratch.path("own"));
    assert_ne!(first, second);
}

#[test]
fn a_run_in_review_takes_no_workers_place() {
    let (scratch, task) = project("");
    scratch.append("home/.forge/config.yaml", "workers: {max_workers: 1}");
    finish_with(&scratch, &task, "touch new.txt", &[]);
    in_review_after(&scratch, &task, 1);
    spawn(&scratch, "api", "", &[]);
    refused(&scratch, &["worker", "spawn"], "With 1 running");
}

#[test]
fn closed_work_is_reviewed_and_landed_and_its_worktree_goes_once_its_agent_has() {
    let (scratch, task, folder) = with_closed_work();
    let own_commit = scratch.git(&folder, &["rev-parse", "HEAD"]);
    let next = create(&scratch, &["--depends-on", &task]);
    refused(&scratch, &["run", &next, "--command", "true"], "whose work on worker/api is not merged");
    refused(&scratch, &["land", "api"], "--yes confirms it");
    forge(&scratch, &["land", "api", "--check", "test -e new.txt", "--yes"]);
    assert_eq!((inbox(&scratch).remove(0), unmerged(&scratch)), ("worker/api is ready for review".into(), vec![]));
    refused(&scratch, &["land", "api", "--yes"], "being landed already");
    assert_eq!(approve(&scratch, "worker/api"), "Landed worker/api on trunk");
    assert_eq!((read(&scratch, "code/new.txt"), unmerged(&scratch)), ("one\n".into(), vec![]));
    assert_eq!(scratch.git(&folder, &["rev-parse", "HEAD"]), own_commit);
    let [own, landed] = [&own_commit, &scratch.git("code", &["rev-parse", "HEAD"])].map(|id| id[..8].to_owned());
    let report = forge(&scratch, &["report"]);
    assert!(
        report.contains(&format!("On worker/api, merged: {own} Write new.txt\n      Landed as {landed}")),
        "{report}"
    );
    assert!(forge(&scratch, &["task", "show", &task]).contains(&format!("for trunk: merged\n    {own} Write new.txt")));
    refused(&scratch, &["land", "api", "--yes"], "trunk has all that is committed on worker/api");

    // The same line again, which the squashed commit on the base must not conflict with.
    commit_in(&scratch, &folder, "new.txt", "two\n");
    assert_eq!(json(&scratch, &["land", "worker/api", "--approve", "--yes"])["state"], "merged");
    assert_eq!(read(&scratch, "code/new.txt"), "two\n");

    fs::write(Path::new(&folder).join("notes.txt"), "Mine").unwrap();
    forge(&scratch, &["worker", "kill", "api", "--yes"]);
    inbox(&scratch);
    fs::remove_file(Path::new(&folder).join("notes.txt")).unwrap();
    eventually("its worktree is cleared away", || {
        (inbox(&scratch).is_empty() && !Path::new(&folder).exists()).then_some(())
    });
    assert_eq!(branches(&scratch), "trunk ");
}

#[test]
fn a_failed_check_a_conflict_and_a_persons_note_go_back_to_the_agent() {
    let (scratch, _, _) = with_closed_work();
    refused(&scratch, &["land", "api", "--yes", "--check", "echo Off by one; false"], "Its agent has been told");
    assert!(received(&scratch, "api").contains("Off by one"));
    assert!(unmerged(&scratch)[0].ends_with("Its last landing failed"));

    forge(&scratch, &["land", "api", "--yes"]);
    forge(&scratch, &["runs", "rework", "worker/api", "Add a test"]);
    once(&scratch, "worker/api", "stopped");
    assert!(received(&scratch, "api").contains("Add a test"));

    commit(&scratch, &[("new.txt", "other\n")]);
    refused(&scratch, &["land", "api", "--yes", "--approve"], "It conflicts with trunk in new.txt");
    assert!(received(&scratch, "api").contains("Merge trunk into your branch"));
    assert_eq!(branches(&scratch), "trunk worker/api ");
}

#[test]
fn work_counts_as_merged_in_any_form() {
    let ways: [&[&[&str]]; 3] = [
        &[&["merge", "-q", "--no-edit", "worker/api"]],
        &[&["cherry-pick", "trunk..worker/api"]],
        &[&["merge", "-q", "--squash", "worker/api"], &["commit", "-qm", "Squashed"]],
    ];
    for way in ways {
        let (scratch, _, folder) = with_closed_work();
        commit_in(&scratch, &folder, "new.txt", "one\ntwo\n");
        commit(&scratch, &[("total.txt", "2\n")]);
        way.iter().for_each(|words| drop(scratch.git("code", words)));
        commit(&scratch, &[("new.txt", "Rewritten since\n")]);
        assert_eq!(unmerged(&scratch), [""; 0], "{way:?}");
    }
}

#[test]
fn a_commit_that_undoes_merged_work_is_not_merged_and_can_be_landed() {
    let squash: &[&[&str]] = &[&["merge", "-q", "--squash", "worker/api"], &["commit", "-qm", "Squashed"]];
    for way in [&[], squash, &[&["cherry-pick", "trunk..worker/api"]]] {
        let (scratch, _, folder) = with_closed_work();
        commit_in(&scratch, &folder, "debug.txt", "SKIP_AUTH\n");
        commit(&scratch, &[("total.txt", "2\n")]);
        if way.is_empty() {
            forge(&scratch, &["land", "api", "--approve", "--yes"]);
        }
        way.iter().for_each(|words| drop(scratch.git("code", words)));
        assert_eq!(unmerged(&scratch), [""; 0], "{way:?}");

        scratch.git(&folder, &["rm", "-q", "debug.txt"]);
        scratch.git(&folder, &["commit", "-qm", "Take it out"]);
        forge(&scratch, &["worker", "kill", "api", "--yes"]);
        assert_eq!(unmerged(&scratch).len(), 1, "{way:?}");
        forge(&scratch, &["land", "worker/api", "--approve", "--yes"]);
        assert_eq!(
            (landed(&scratch), read(&scratch, "code/total.txt")),
            (vec!["new.txt".into(), "total.txt".into()], "2\n".into())
        );
        assert_eq!(unmerged(&scratch), [""; 0], "{way:?}");
    }
}

#[test]
fn a_copy_with_other_indentation_or_on_a_branch_for_trying_it_is_not_merged() {
    let (scratch, _, folder) = with_closed_work();
    scratch.git("code", &["switch", "-qc", "look", "worker/api"]);
    forge(&scratch, &["worker", "kill", "api", "--yes"]);
    assert_eq!(unmerged(&scratch).len(), 1);

    scratch.git("code", &["switch", "-q", "trunk"]);
    commit(&scratch, &[("new.txt", "    one\n")]);
    assert_eq!(unmerged(&scratch).len(), 1);
    assert!(Path::new(&folder).exists());
}

#[test]
fn a_change_that_is_only_in_a_merge_commit_is_not_merged() {
    let (scratch, _, folder) = with_closed_work();
    commit(&scratch, &[("total.txt", "2\n")]);
    scratch.git(&folder, &["merge", "-q", "--no-commit", "trunk"]);
    commit_in(&scratch, &folder, "extra.txt", "Mended\n");
    scratch.git("code", &["cherry-pick", "worker/api^"]);
    forge(&scratch, &["land", "api", "--approve", "--yes"]);
    assert_eq!(read(&scratch, "code/extra.txt"), "Mended\n");
}

#[test]
fn a_worktree_stays_for_whatever_git_would_lose_and_its_small_leftovers_are_kept() {
    let (scratch, _, folder) = with_closed_work();
    commit_in(&scratch, &folder, ".gitignore", "out/\n");
    scratch.git("code", &["merge", "-q", "worker/api"]);
    let shell = |line: &str| {
        assert!(scratch.command("sh").args(["-ec", line]).current_dir(&folder).status().unwrap().success())
    };
    shell("mkdir out .claude; echo Mine > out/report.md; echo {} > .claude/settings.json; git worktree lock .");
    forge(&scratch, &["worker", "kill", "api", "--yes"]);
    for next in [
        "true",
        "git worktree unlock .; echo two > new.txt; git add new.txt; echo one > new.txt",
        "git reset -q; git update-index --skip-worktree new.txt; echo two > new.txt",
        "git update-index --no-skip-worktree new.txt; git switch -q --detach; git commit -qam Aside; git switch -q - 2>&-",
        "git branch aside HEAD@{1}; mkdir -p .beads/formulas; echo a > .beads/formulas/a.toml; git add .beads; git commit -qm Formula",
    ] {
        shell(next);
        inbox(&scratch);
        assert!(Path::new(&folder).exists(), "{next}");
    }
    scratch.git("code", &["merge", "-q", "worker/api"]);
    eventually("it is cleared away", || (inbox(&scratch).is_empty() && !Path::new(&folder).exists()).then_some(()));
    let entries = json(&scratch, &["logs", "--search", "Removed worker/api"])["entries"].take();
    let (_, kept) = entries[0]["text"].as_str().unwrap().split_once("Its other files are in ").unwrap();
    assert_eq!(
        ["out/report.md", ".claude/settings.json"].map(|file| read(&scratch, &format!("{kept}/{file}"))),
        ["Mine\n", "{}\n"]
    );
}

#[test]
fn a_task_that_is_closed_with_its_work_uncommitted_is_in_the_inbox() {
    let (scratch, task) = project("");
    let next = create(&scratch, &["--depends-on", &task]);
    let folder = spawn(&scratch, "api", "", &[]);
    forge(&scratch, &["worker", "assign", "api", &task]);
    assert!(received(&scratch, "api").contains("Commit your work before that"));
    fs::write(Path::new(&folder).join("api.py"), "Done").unwrap();
    forge(&scratch, &["task", "close", &task]);
    let news = format!("{task} is closed but not committed: the worktree of worker/api has 1 changed file");
    assert_eq!(inbox(&scratch)[0], news);
    assert!(forge(&scratch, &["report"]).contains("On worker/api, 1 file not committed"));
    refused(&scratch, &["run", &next, "--command", "true"], "whose work on worker/api is not merged");

    commit_in(&scratch, &folder, "api.py", "Done");
    assert!(unmerged(&scratch)[0].ends_with("worker/api has 1 commit that trunk lacks"));
}

#[test]
fn work_is_known_to_be_a_tasks_if_nothing_looks_between_its_start_and_its_close() {
    let (scratch, task) = project("");
    let folder = Path::new(&spawn(&scratch, "first", "", &[])).with_file_name("api");
    forge(&scratch, &["worker", "spawn", "--name", "api", "--bead", &task]);
    fs::write(folder.join("api.py"), "Done").unwrap();
    forge(&scratch, &["task", "close", &task]);
    assert!(inbox(&scratch)[0].starts_with(&format!("{task} is closed but not committed")));
}

#[test]
fn a_branch_that_no_worker_was_seen_on_is_known_by_its_name_and_stays_after_it_has_landed() {
    let (scratch, task) = project("");
    let branch = format!("fix/{task}");
    scratch.git("code", &["worktree", "add", "-q", "-b", &branch, "../own"]);
    let folder = scratch.path("own").display().to_string();
    commit_in(&scratch, &folder, "new.txt", "one\n");
    for status in ["in_progress", "review"] {
        forge(&scratch, &["task", "update", &task, "--status", status]);
    }
    assert_eq!(
        unmerged(&scratch),
        [format!("{task} is in review but not merged: {branch} has 1 commit that trunk lacks")]
    );
    forge(&scratch, &["land", &branch, "--approve", "--yes"]);
    assert_eq!((task_state(&scratch, &task), unmerged(&scratch)), ("done".into(), vec![]));
    assert_eq!((read(&scratch, "own/new.txt"), branches(&scratch)), ("one\n".into(), format!("{branch} trunk ")));
}

#[test]
fn a_project_with_no_tasks_can_land_a_branch() {
    let scratch = machine("");
    scratch.git("code", &["init", "-q", "-b", "trunk"]);
    commit(&scratch, &[("total.txt", "1\n")]);
    commit_in(&scratch, &spawn(&scratch, "api", "", &[]), "new.txt", "one\n");
    forge(&scratch, &["land", "api", "--approve", "--yes"]);
    assert_eq!(landed(&scratch), ["new.txt", "total.txt"]);
}

#[test]
fn a_hand_over_gives_a_new_worker_the_task_the_folder_and_what_was_next() {
    let (scratch, task) = project("");
    let folder = spawn(&scratch, "api", &task, &[]);
    let next = create(&scratch, &[]);
    forge(&scratch, &["worker", "assign", "api", &next]);
    fs::write(Path::new(&folder).join("half.txt"), "Half done").unwrap();
    refused(&scratch, &["worker", "handover", "api"], "--yes confirms it");
    scratch.stand_in("codex", "echo No such model; exit 2");
    refused(&scratch, &["worker", "handover", "api", "--agent", "codex", "--yes"], "nothing was handed over");
    assert_eq!(worker(&scratch, "api")["bead"], *task);

    forge(&scratch, &["worker", "handover", "api", "--name", "pay", "--yes"]);
    let all = json(&scratch, &["workers"])["workers"].clone();
    assert_eq!(crate::column(&all, "name"), ["pay"]);
    assert_eq!([&all[0]["bead"], &all[0]["folder"], &all[0]["next_up"][0]["id"]], [&task, &folder, &next]);
    assert_eq!(json(&scratch, &["task", "show", &task])["assignee"], "pay");
    assert!(
        scratch
            .tmux(&["display", "-p", "-t", "=pay:", "#{pane_start_command}"])
            .contains("take over from another agent, api")
    );
    assert_eq!((read(&scratch, &format!("{folder}/half.txt")), inbox(&scratch)), ("Half done".into(), vec![]));
}

#[test]
fn the_next_task_is_delivered_once_the_present_one_closes() {
    let (scratch, task) = project("");
    let [next, dropped] = [(); 2].map(|()| create(&scratch, &[]));
    spawn(&scratch, "api", &task, &[]);
    forge(&scratch, &["worker", "assign", "api", &dropped]);
    assert_eq!(
        forge(&scratch, &["worker", "assign", "api", &next]),
        format!("{next} is next up for api, after {task}")
    );
    refused(&scratch, &["run", &dropped, "--command", "true"], "was next up for api, who will not get it");
    forge(&scratch, &["worker", "assign", "api", &dropped, "--cancel"]);
    let _server = forge_testkit::Served::start(scratch.command(NAME).arg("code"));
    assert_eq!((task_state(&scratch, &next), read(&scratch, "api")), ("ready".into(), String::new()));

    forge(&scratch, &["task", "close", &task]);
    eventually("it has the task", || received(&scratch, "api").contains(&format!("Work on {next}")).then_some(()));
    assert_eq!((&worker(&scratch, "api")["bead"], task_state(&scratch, &dropped)), (&next.into(), "ready".into()));
}
