//! Repositories as people have them: linked worktrees, sparse checkouts, hooks and signing.

use super::*;

#[test]
fn a_run_started_in_a_linked_worktree_builds_on_and_lands_in_its_branch() {
    let (scratch, task) = project("");
    scratch.git("code", &["worktree", "add", "-q", "-b", "feature", "../side"]);
    scratch.write("side/feature.txt", "begun\n");
    scratch.git("side", &["add", "feature.txt"]);
    scratch.git("side", &["commit", "-qm", "Begin"]);
    let agent = format!("cat feature.txt > copy.txt; {DONE}");
    scratch.run("side", NAME, &["run", &task, "--yes", "--approve", "--wait", "--command", &agent]);
    assert_eq!((read(&scratch, "side/copy.txt"), landed(&scratch)), ("begun\n".into(), vec!["total.txt".into()]));
}

#[test]
fn an_agent_may_work_on_a_branch_of_its_own_and_one_that_it_leaves_is_named() {
    let (scratch, task) = project("");
    let save = "git add -A; git commit -qm";
    let agent = format!(
        "git checkout -qb idea; touch idea.txt; {save} Idea; git checkout -q -
         git checkout -qb feat/totals; touch a.txt; {save} 'Add a'; touch b.txt"
    );
    finish_with(&scratch, &task, &agent, &["--approve"]);
    assert_eq!(left_out(&in_review_after(&scratch, &task, 1)), ["idea branch"]);
    approve(&scratch, &task);
    assert_eq!(landed(&scratch), ["a.txt", "b.txt", "total.txt"]);
    assert_eq!(scratch.git("code", &["log", "-1", "--format=%s", "trunk^2"]), "Add a\n");
    assert_eq!(scratch.git("code", &["branch", "--format=%(refname:short)"]), "idea\ntrunk\n");
}

#[test]
fn a_sparse_checkout_and_a_branch_named_forge_stop_nothing() {
    let (scratch, task) = project("");
    commit(&scratch, &[("api/main.txt", ""), ("web/page.txt", "")]);
    scratch.git("code", &["branch", "forge"]);
    scratch.git("code", &["sparse-checkout", "set", "api", ".ringmaster"]);
    let check = "ls web/page.txt docs/new.txt";
    finish_with(
        &scratch,
        &task,
        "mkdir docs; touch docs/new.txt api/new.txt",
        &["--check", check, "--approve", "--wait"],
    );
    assert_eq!(landed(&scratch), ["api/main.txt", "api/new.txt", "docs/new.txt", "total.txt", "web/page.txt"]);
    assert!(scratch.path("code/api/new.txt").exists() && !scratch.path("code/web").exists());
}

#[test]
fn a_workspace_in_a_subfolder_lands_files_with_any_name() {
    let scratch = machine("");
    scratch.git("", &["init", "-q", "-b", "trunk", "repository"]);
    scratch.run("", "mkdir", &["repository/größe ü"]);
    std::os::unix::fs::symlink("repository/größe ü", scratch.path("code")).unwrap();
    forge(&scratch, &["init", "--cards"]);
    let task = create(&scratch, &[]);
    commit(&scratch, &[("old", "A file that becomes a folder")]);
    let agent = r#"rm old; mkdir old; touch old/inner ':(top)*' "$(printf 'caf\351')" -- -rf; echo A_TOKEN=hunter2 > 'old/*.env'"#;
    finish_with(&scratch, &task, agent, &["--check", "ls old/inner", "--wait"]);
    assert_eq!(left_out(&show(&scratch, &task)), ["größe ü/old/*.env secret"]);
    approve(&scratch, &task);
    assert_eq!(scratch.git("code", &["ls-files"]), "-rf\n:(top)*\n\"caf\\351\"\nold/inner\n");
}

#[test]
fn the_hooks_that_husky_installs_run_and_their_objection_goes_to_the_agent() {
    let (scratch, task) = project("");
    commit(&scratch, &[(".husky/pre-commit", "! git diff --cached | grep FORBIDDEN\n")]);
    hook(&scratch, ".husky/_/pre-commit", r#"sh -e "$(dirname "$0")/../pre-commit""#);
    scratch.write("code/.husky/_/.gitignore", "*");
    scratch.git("code", &["config", "core.hooksPath", ".husky/_"]);
    let agent = "echo FORBIDDEN > new.txt; git add new.txt; git commit -qnm Past; [ $FORGE_ATTEMPT = 1 ] || echo fine > new.txt";
    finish_with(&scratch, &task, agent, &["--approve", "--wait"]);
    let run = show(&scratch, &task);
    assert_eq!(outcomes(&run), ["The project's pre-commit hook refused its work", "succeeded"]);
    assert!(
        prompt(&run).contains("+FORBIDDEN")
            && !scratch.git("code", &["log", "-p", "trunk^2", "-1"]).contains("FORBIDDEN")
    );
    assert!(left_out(&run).is_empty());
}

#[test]
fn messages_follow_the_history_or_else_the_hook() {
    let (scratch, task) = project("");
    let subjects = || scratch.git("code", &["show", "-s", "--format=%s", "trunk", "trunk^2"]);
    hook(&scratch, ".git/hooks/commit-msg", r#"head -1 "$1" | grep -Eq '^(feat|fix|chore): [a-z]'"#);
    finish_with(&scratch, &task, "touch a.txt", &["--approve", "--wait"]);
    assert_eq!(subjects(), format!("chore: merge {task}, round the totals\nfeat: round the totals\n"));

    scratch.run("code", "rm", &[".git/hooks/commit-msg"]);
    scratch.git("code", &["commit", "-qam", "docs(cards): note the work"]);
    let bug = create(&scratch, &["--type", "bug"]);
    finish_with(&scratch, &bug, "touch b.txt", &["--approve", "--wait"]);
    assert_eq!(subjects(), format!("chore: merge {bug}, round the totals\nfix: round the totals\n"));
}

#[test]
fn trouble_with_signing_or_a_hook_pauses_finished_work_and_costs_no_attempt() {
    let (scratch, task) = project("");
    scratch.stand_in("signer", r#"cat > /dev/null; [ -e $HOME/key ] || { echo no secret key >&2; exit 2; }; printf '\n[GNUPG:] SIG_CREATED \n' >&2; echo signature"#);
    scratch.git("code", &["config", "gpg.program", "signer"]);
    scratch.git("code", &["config", "commit.gpgSign", "true"]);
    hook(&scratch, ".git/hooks/pre-commit", "lint-staged");
    finish_with(&scratch, &task, "touch new.txt; echo ran >> $HOME/agents", &["--approve"]);
    assert_has(&once(&scratch, &task, "paused")["reason"], "pre-commit hook fails without the work too");

    scratch.stand_in("lint-staged", "");
    forge(&scratch, &["runs", "resume", &task]);
    assert_has(&once(&scratch, &task, "paused")["detail"], "failed to sign");
    scratch.write("home/key", "");
    forge(&scratch, &["runs", "resume", &task]);
    assert_eq!(
        (outcomes(&once(&scratch, &task, "merged")), read(&scratch, "home/agents")),
        (vec!["succeeded"], "ran\n".into())
    );
    assert!(
        ["trunk", "trunk^2"]
            .iter()
            .all(|commit| scratch.git("code", &["cat-file", "commit", commit]).contains("gpgsig"))
    );
}

#[test]
fn work_on_no_branch_in_a_stash_or_in_another_worktree_is_named() {
    let (scratch, task) = project("");
    let agent = "save() { touch $1; git add -A; git commit -qm $1; }
        git checkout -q --detach; save detached; git checkout -q -
        git worktree add -q -b beside ../beside; (cd ../beside; save beside)
        git checkout -qb feat; echo 2 > total.txt; git stash -q";
    finish_with(&scratch, &task, agent, &["--approve"]);
    let named = left_out(&in_review_after(&scratch, &task, 1));
    assert_eq!(named[1..], ["stash@{0} branch", "beside branch"]);
    assert_eq!(scratch.git("code", &["log", "-1", "--format=%s", named[0].trim_end_matches(" branch")]), "detached\n");
}

#[test]
fn an_agent_that_moves_the_base_itself_pauses_its_run_and_loses_nothing_when_that_is_undone() {
    let (scratch, task) = project("");
    scratch.git("code", &["checkout", "-qb", "mine"]);
    scratch.git("code", &["checkout", "-q", "trunk"]);
    let agent = format!("{}; git checkout -q trunk; touch new.txt; git add -A; git commit -qm New", gate("go"));
    finish_with(&scratch, &task, &agent, &[]);
    scratch.git("code", &["checkout", "-q", "mine"]);
    scratch.write("home/go", "");
    assert_has(&once(&scratch, &task, "paused")["reason"], "on trunk, with no check or review");

    scratch.git("code", &["branch", "-f", "trunk", "mine"]);
    forge(&scratch, &["runs", "resume", &task]);
    assert_eq!(crate::column(&in_review_after(&scratch, &task, 1)["changes"]["files"], "path"), ["new.txt"]);
}

#[test]
fn hooks_run_wherever_a_relative_path_puts_them() {
    for folder in [".git/hooks", "../shared-hooks"] {
        let (scratch, task) = project("max_attempts: 1");
        scratch.git("code", &["config", "core.hooksPath", folder]);
        hook(&scratch, &format!("{folder}/pre-commit"), "! git diff --cached | grep -q FORBIDDEN");
        finish_with(&scratch, &task, "echo FORBIDDEN > new.txt", &["--approve"]);
        assert_eq!(outcomes(&once(&scratch, &task, "failed")), ["The project's pre-commit hook refused its work"]);
    }
}

#[test]
fn a_file_that_was_committed_with_the_wrong_line_ends_is_no_part_of_the_work() {
    let (scratch, task) = project("");
    commit(&scratch, &[("old.txt", "one\r\n")]);
    commit(&scratch, &[(".gitattributes", "* text eol=lf\n")]);
    finish_with(&scratch, &task, "touch old.txt new.txt", &["--check", "touch old.txt", "--approve", "--wait"]);
    assert_eq!(scratch.git("code", &["diff", "--name-only", "trunk^", "trunk"]), "new.txt\n");
}
