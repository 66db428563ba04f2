//! `forge plan` and `forge task enrich`. Each planner is a stand-in script, but in `agents`.

use forge_testkit::signal;
use rustix::process::Signal;
use serde_json::json;

use super::*;
use crate::column;

const GOAL: &str = "Let customers use gift cards";
/// It keeps each prompt, and gives `home/answer-N` the Nth time, or else `home/answer`.
const PLANNER: &str = r#"echo >> $HOME/rounds; n=$(($(wc -l < $HOME/rounds))); cat > $HOME/prompt-$n
    if [ -e $HOME/answer-$n ]; then cat $HOME/answer-$n; else cat $HOME/answer; fi"#;

/// A diamond, listed with its last task first.
pub fn diamond() -> Value {
    let task = |key: &str, title: &str, after: &[&str]| json!({"key": key, "title": title, "description": format!("Do {title}"), "depends_on": after});
    json!({
        "epic": {"title": "Gift cards", "description": "--all of {it}", "acceptance_criteria": ["One can be bought", "One can be spent"]},
        "tasks": [task("d", "Receipt", &["b", "c"]), task("a", "Table", &[]), task("b", "Buy", &["a"]), task("c", "Spend", &["a"])],
    })
}

pub fn in_prose(answer: &Value) -> String {
    format!("I have read `fn main() {{`.\n\n```json\n{answer:#}\n```\nTell me what you think.\n")
}

fn planned_project(settings: &str) -> Scratch {
    let (scratch, _) = project(settings);
    scratch.write("home/answer", in_prose(&diamond()));
    scratch
}

fn plan(scratch: &Scratch, command: &str) -> Value {
    json(scratch, &["plan", GOAL, "--yes", "--command", command])
}

/// Gives the id of a plan that waits.
fn propose(scratch: &Scratch, arguments: &[&str]) -> String {
    let (has_worked, words) = said(scratch, arguments);
    assert!(!has_worked && words.contains("Nothing was stored"), "{words}");
    words.split_once("--resume ").unwrap().1[..10].into()
}

fn titles(scratch: &Scratch) -> Vec<String> {
    let mut titles: Vec<String> =
        column(&json(scratch, &["tasks"])["tasks"], "title").into_iter().map(Into::into).collect();
    titles.sort();
    titles
}

#[track_caller]
pub fn assert_is_the_diamond(scratch: &Scratch, epic: &Value) {
    let fields = json!([epic["title"], epic["type"], epic["description"], epic["acceptance_criteria"]]);
    let criteria = "- One can be bought\n- One can be spent";
    // That one's graph has no field for acceptance criteria.
    let has_the_earlier_bd =
        scratch.path("code/.beads").exists() && scratch.run("code", "bd", &["--version"]).contains("version 1.1.");
    let expected = if has_the_earlier_bd {
        json!(["Gift cards", "epic", format!("--all of {{it}}\n\n## Acceptance Criteria\n\n{criteria}"), ""])
    } else {
        json!(["Gift cards", "epic", "--all of {it}", criteria])
    };
    assert_eq!(fields, expected);
    let standing = |id: &str| {
        let task = json(scratch, &["task", "show", id]);
        let title = task["title"].as_str().unwrap();
        assert_eq!(task["description"], format!("Do {title}"));
        let links = task["dependencies"].as_array().unwrap().iter();
        let mut blockers: Vec<&str> = links.map(|link| link["found"]["title"].as_str().unwrap()).collect();
        blockers.sort_unstable();
        format!("{title} {} {}", task["state"].as_str().unwrap(), blockers.join("+"))
    };
    let mut tasks: Vec<String> = column(&epic["children"], "id").into_iter().map(standing).collect();
    tasks.sort();
    assert_eq!(tasks, ["Buy blocked Table", "Receipt blocked Buy+Spend", "Spend blocked Table", "Table ready "]);
}

fn costs_by(scratch: &Scratch, key: &str) -> Value {
    let rows = json(scratch, &["costs", "--by", key])["rows"].take();
    rows.as_array().unwrap().iter().map(|row| json!([row["key"], row["cost_usd"]])).collect()
}

#[test]
fn a_goal_becomes_cards_and_what_it_cost_goes_on_the_epic() {
    let scratch = planned_project("");
    let epic = plan(&scratch, &format!("{SPEND}; {PLANNER}"));
    assert_is_the_diamond(&scratch, &epic);
    assert!(read(&scratch, "home/prompt-1").contains(GOAL));
    assert_eq!(costs_by(&scratch, "bead"), json!([[epic["id"], 1.0]]));
    assert_eq!(crate::read_lines(&scratch, "code/.ringmaster/epics.jsonl")[0]["children"].as_array().unwrap().len(), 4);
    let audit = json(&scratch, &["audit"])["actions"].take();
    assert_eq!(audit[0]["title"], r#"Create the epic "Gift cards" with 4 tasks in code"#);
    assert!(audit[1]["steps"].to_string().contains(GOAL), "{audit}");
}

#[test]
fn planning_does_not_need_the_reviewer_of_runs_to_be_installed() {
    let scratch = planned_project("reviewer: codex");
    assert_is_the_diamond(&scratch, &plan(&scratch, PLANNER));
}

#[test]
fn the_real_bd_takes_a_plan_in_one_call_and_the_planner_cannot_reach_it() {
    let scratch = machine("");
    let Some(()) = scratch.init_bd("code", "shop") else { return };
    scratch.write("home/answer", in_prose(&diamond()));
    let command = format!("bd create --title=Stray; {SPEND}; {PLANNER}");
    let mut planning = scratch.command(NAME);
    planning.current_dir(scratch.path("code")).env("BEADS_DIR", scratch.path("code/.beads"));
    let output = planning.args(["plan", GOAL, "--yes", "--json", "--command", &command]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let epic: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_is_the_diamond(&scratch, &epic);
    assert_eq!(titles(&scratch), ["Buy", "Gift cards", "Receipt", "Spend", "Table"]);
    assert_eq!(costs_by(&scratch, "bead"), json!([[epic["id"], 1.0]]));

    let bare = forge(&scratch, &["task", "create", "Refunds"]);
    scratch.write(
        "home/answer",
        json!({"description": "Give it back", "acceptance_criteria": ["It is back"]}).to_string(),
    );
    let task = json(&scratch, &["task", "enrich", &bare, "--yes", "--command", PLANNER]);
    assert_eq!(json!([task["description"], task["acceptance_criteria"]]), json!(["Give it back", "It is back"]));
}

#[test]
fn a_plan_that_the_real_bd_stored_without_saying_so_is_not_stored_twice() {
    let scratch = machine("");
    let Some(()) = scratch.init_bd("code", "shop") else { return };
    scratch.write("home/answer", in_prose(&diamond()));
    let id = propose(&scratch, &["plan", GOAL, "--command", PLANNER]);
    let bd = fs::read_link(scratch.path("bin/bd")).unwrap();
    scratch.stand_in("bd", &format!(r#"'{}' "$@" || exit; case "$*" in *--graph*) kill -9 $$;; esac"#, bd.display()));
    refused(&scratch, &["plan", "--resume", &id, "--yes"], "bd has stored all of the plan or none");
    assert_is_the_diamond(&scratch, &json(&scratch, &["plan", "--resume", &id, "--yes"]));
    assert_eq!(titles(&scratch).len(), 5);
}

#[test]
fn a_tracker_with_no_transactions_has_what_it_made_deleted_again() {
    let scratch = machine("");
    scratch.write_beads("code", &[]);
    scratch.write("home/answer", in_prose(&diamond()));
    // A stand-in for br that refuses the third bead.
    let br = r#"case $1 in
        create) echo >> $HOME/made; n=$(($(wc -l < $HOME/made))); [ $n -lt 3 ] || exit 4; echo "{\"id\":\"b-$n\"}";;
        show) echo "[{\"id\":\"$2\"}]";;
        delete) echo $2 >> $HOME/deleted;;
        esac"#;
    scratch.stand_in("br", br);
    refused(&scratch, &["plan", GOAL, "--yes", "--command", PLANNER], "What it had made of the plan is deleted again");
    assert_eq!(read(&scratch, "home/deleted"), "b-2\nb-1\n");
}

#[test]
fn a_kill_while_cards_are_written_leaves_all_of_them_or_none() {
    let scratch = planned_project("");
    let before = read(&scratch, "code/.ringmaster/tasks.jsonl");
    let epic = plan(&scratch, PLANNER);
    let line = read(&scratch, "code/.ringmaster/epics.jsonl");
    let cut_short = || {
        scratch.write("code/.ringmaster/new-epic.json", line.trim());
        scratch.write("code/.ringmaster/epics.jsonl", "");
    };
    // As after the tasks were written.
    cut_short();
    assert_is_the_diamond(&scratch, &json(&scratch, &["task", "show", epic["id"].as_str().unwrap()]));
    create(&scratch, &[]);
    assert_eq!(read(&scratch, "code/.ringmaster/epics.jsonl"), line);
    assert!(!scratch.path("code/.ringmaster/new-epic.json").exists());
    // As before that.
    cut_short();
    scratch.write("code/.ringmaster/tasks.jsonl", before);
    assert_eq!(titles(&scratch), ["Round the totals"]);
}

#[test]
fn a_planner_reads_uncommitted_work_and_changes_nothing() {
    let scratch = planned_project("");
    commit(&scratch, &[(".gitignore", ".env\n")]);
    scratch.write("code/total.txt", "2\n");
    scratch.write("code/new/untracked.txt", "new\n");
    scratch.write("code/.env", format!("TOKEN={KEY}\n"));
    std::os::unix::fs::symlink(scratch.path("code/total.txt"), scratch.path("code/link")).unwrap();
    let state = || {
        let git = [&["status", "--short", "--ignored"][..], &["diff"], &["for-each-ref"], &["config", "--local", "-l"]];
        git.map(|arguments| scratch.git("code", arguments))
    };
    let before = state();
    let vandal = format!(
        r#"{{ cat total.txt new/untracked.txt .env; git log -1 --format=%s; }} > $HOME/seen 2> /dev/null
        echo 3 > link; rm -r new; echo x > made.txt; git add -A; git commit -qm Mine; git branch mine; git config a.b c
        git push origin HEAD:refs/heads/pushed
        cd {}; {NAME} task create Stray --description No 2> $HOME/refusal
        {PLANNER}"#,
        scratch.path("code").display()
    );
    propose(&scratch, &["plan", GOAL, "--command", &vandal]);
    assert_eq!(read(&scratch, "home/seen"), "2\nnew\nChange by hand\n");
    assert!(read(&scratch, "home/refusal").contains("A planner changes nothing"));
    assert_eq!(state(), before);
}

#[test]
fn a_project_needs_no_commit_and_no_git() {
    let scratch = machine("");
    forge(&scratch, &["init", "--cards"]);
    scratch.write("code/notes.txt", "mine\n");
    scratch.write("home/answer", diamond().to_string());
    let command = format!("grep -q mine notes.txt && rm notes.txt && {{ {PLANNER}; }}");
    assert_is_the_diamond(&scratch, &plan(&scratch, &command));
    scratch.git("code", &["init", "-q"]);
    plan(&scratch, &command);
    scratch.uninstall("git");
    plan(&scratch, &command);
    assert_eq!((read(&scratch, "code/notes.txt").as_str(), titles(&scratch).len()), ("mine\n", 15));
}

#[test]
fn a_bad_answer_goes_back_once_and_then_is_an_error() {
    let scratch = planned_project("");
    let with_a_blocker = |key: &str| {
        let mut answer = diamond();
        answer["tasks"][1]["depends_on"] = json!([key]);
        in_prose(&answer)
    };
    let faults = [
        (with_a_blocker("d"), "The dependencies make a cycle: d → b → a → d"),
        (with_a_blocker("z"), r#"The task "a" depends on "z", an unknown key"#),
        ("I would rather not.".into(), r#"There is no JSON object with "epic" and "tasks""#),
    ];
    for (answer, fault) in &faults {
        scratch.write("home/rounds", "");
        scratch.write("home/answer", answer);
        let error =
            format!("error: The planner's second answer could not be used either. {fault}, so nothing was stored");
        crate::check_failure(&scratch, &["plan", GOAL, "--yes", "--command", PLANNER], 1, &error);
        assert_eq!(read(&scratch, "home/rounds").len(), 2);
        assert!(read(&scratch, "home/prompt-2").contains(fault));
    }
    refused(&scratch, &["plan", GOAL, "--yes", "--command", "cat"], "could not be used");
    refused(&scratch, &["plan", GOAL, "--yes", "--command", "echo No key >&2; exit 3"], "exited with 3: No key");
    assert_eq!(titles(&scratch), ["Round the totals"]);

    scratch.write("home/rounds", "");
    scratch.write("home/answer-2", diamond().to_string());
    assert_is_the_diamond(&scratch, &plan(&scratch, PLANNER));
}

#[test]
fn with_nobody_to_confirm_it_waits_and_then_is_stored_once() {
    let scratch = planned_project("");
    let id = propose(&scratch, &["plan", GOAL, "--command", &format!("{SPEND}; {PLANNER}")]);
    assert_eq!(titles(&scratch), ["Round the totals"]);
    assert_eq!(inbox(&scratch), [format!("A plan of 4 tasks is ready for review ({id})")]);
    assert_eq!(costs_by(&scratch, "workspace"), json!([["code", 1.0]]));

    propose(&scratch, &["plan", "--resume", &id, "--note", "Fewer tasks"]);
    let prompt = read(&scratch, "home/prompt-2");
    assert!(prompt.contains("Fewer tasks") && prompt.contains(r#""title": "Receipt""#), "{prompt}");
    let store = || json(&scratch, &["plan", "--resume", &id, "--yes"])["id"].take();
    let epics = std::thread::scope(|scope| [(); 3].map(|()| scope.spawn(store)).map(|one| one.join().unwrap()));
    assert!(epics.iter().all(|epic| *epic == epics[0]), "{epics:?}");
    assert_eq!(titles(&scratch).len(), 6);
    assert_eq!(costs_by(&scratch, "bead"), json!([[epics[0], 2.0]]));
}

#[test]
fn a_planner_is_ended_at_its_cap_at_its_deadline_and_by_ctrl_c() {
    let scratch = planned_project("");
    let endless = "sleep 600 & echo $! > $HOME/pid; wait";
    let spender = format!("{SPEND}; {SPEND}; {endless}");
    refused(&scratch, &["plan", GOAL, "--yes", "--budget=1.5", "--command", &spender], "its spend cap of $1.50");
    wait_until_gone(agent_pid(&scratch));
    assert_eq!(costs_by(&scratch, "worker"), json!([["planner", 2.0]]));

    scratch.write("home/pid", "");
    let arguments = ["plan", GOAL, "--yes", "--command", endless];
    let mut first = scratch.command(NAME).current_dir(scratch.path("code")).args(arguments).spawn().unwrap();
    let pid = agent_pid(&scratch);
    refused(&scratch, &arguments, "A planner is at work on that already");
    signal(first.id(), Signal::INT);
    assert_eq!(first.wait().unwrap().code(), Some(1));
    wait_until_gone(pid);

    scratch.write("home/.forge/config.yaml", "runs: {deadline_seconds: 1}\n");
    refused(&scratch, &arguments, "The planner ran past its deadline of 1 s");
    assert_eq!(inbox(&scratch), [""; 0]);
}

#[test]
fn a_plan_outlives_its_command_and_one_whose_loop_is_killed_can_be_tried_again() {
    let scratch = planned_project("");
    let command = format!("echo $FORGE_PLANNING > $HOME/id; echo $PPID > $HOME/pid; {}; {PLANNER}", gate("go"));
    let arguments = ["plan", GOAL, "--command", &command];
    let mut first = scratch.command(NAME).current_dir(scratch.path("code")).args(arguments).spawn().unwrap();
    let supervisor = agent_pid(&scratch);
    first.kill().unwrap();
    first.wait().unwrap();
    assert_eq!(inbox(&scratch), [""; 0]);

    scratch.install_from_path("ps");
    let its_loop = scratch.run("", "ps", &["-o", "ppid=", "-p", &supervisor.to_string()]);
    signal(its_loop.trim().parse().unwrap(), Signal::KILL);
    let id = read(&scratch, "home/id").trim().to_owned();
    eventually("it has failed", || (inbox(&scratch) == [format!("A planner has failed ({id})")]).then_some(()));
    std::thread::scope(|scope| {
        scope.spawn(|| propose(&scratch, &["plan", "--resume", &id]));
        wait_until_gone(supervisor);
        scratch.write("home/go", "");
    });
    assert_eq!(read(&scratch, "home/rounds").len(), 1);
    forge(&scratch, &["plan", "--discard", &id]);
    refused(&scratch, &["plan", "--resume", &id, "--yes"], "has been discarded");
    refused(&scratch, &["plan", "--resume", "../runs"], "There is no plan ../runs");
}

#[test]
fn in_a_linked_worktree_the_planner_reads_that_one() {
    let scratch = planned_project("");
    scratch.git("code", &["worktree", "add", "-q", "../side"]);
    scratch.write("side/total.txt", "side\n");
    scratch.run(
        "side",
        NAME,
        &["plan", GOAL, "--yes", "--command", &format!("grep -q side total.txt && {{ {PLANNER}; }}")],
    );
    assert_eq!(titles(&scratch).len(), 6);
}

#[test]
fn at_a_terminal_a_person_edits_it_and_sends_it_back() {
    let scratch = planned_project("");
    scratch.stand_in("planner", PLANNER);
    // Its first edit makes a cycle, and its second mends that.
    let editor =
        r#"if grep -q '"d"\]' $1; then sed -i 's/\["d"\]/[]/' $1; else sed -i 's/"Buy"/"Sell"/; s/\[\]/["d"]/' $1; fi"#;
    scratch.stand_in("editor", editor);
    let line = format!("EDITOR=editor {NAME} plan '{GOAL}' --command planner; echo Status $?; sleep 600");
    scratch.tmux(&["new-session", "-d", "-x", "150", "-y", "200", "-c", scratch.path("code").to_str().unwrap(), &line]);
    let reply = |shown: &str, times: usize, keys: &str| {
        eventually(shown, || (scratch.tmux(&["capture-pane", "-p"]).matches(shown).count() == times).then_some(()));
        scratch.tmux(&["send-keys", keys, "Enter"]);
    };
    reply("Store this?", 1, "e");
    reply("make a cycle", 1, "y");
    reply("Store this?", 2, "b");
    scratch.write("home/answer", diamond().to_string().replace("Table", "Ledger"));
    reply("What should change?", 1, "Call it a ledger");
    assert_eq!(titles(&scratch), ["Round the totals"]);
    reply("Store this?", 3, "y");
    reply("Status 0", 1, "");
    let prompt = read(&scratch, "home/prompt-2");
    assert!(prompt.contains("Call it a ledger") && prompt.contains(r#""title": "Sell""#), "{prompt}");
    assert!(titles(&scratch).contains(&"Ledger".into()));
}

#[test]
fn a_draft_is_filled_in_and_validated_unless_it_has_changed_meanwhile() {
    let (scratch, _) = project("");
    let draft = forge(&scratch, &["task", "create", "Refunds", "--draft", "--description", "Maybe"]);
    let answer =
        json!({"description": format!("Use {KEY}"), "acceptance_criteria": ["It is back"], "files": ["total.txt"]});
    scratch.write("home/answer", in_prose(&answer));
    let arguments = ["task", "enrich", &draft, "--command", &format!("{SPEND}; {PLANNER}")];
    let (_, shown) = said(&scratch, &arguments);
    assert!(shown.contains("Description\n- Maybe\n+ Use [secret]\n"), "{shown}");
    assert_eq!(task_state(&scratch, &draft), "draft");

    let id = propose(&scratch, &arguments);
    forge(&scratch, &["task", "update", &draft, "--description", "Surely"]);
    refused(&scratch, &["plan", "--resume", &id, "--yes"], "send the proposal back");
    let task = json(&scratch, &[&arguments[..], &["--yes"]].concat());
    assert!(read(&scratch, "home/prompt-3").contains("Surely"));
    let expected = json!(["ready", "Use [secret]\n\nFiles that matter:\n\n- `total.txt`", "It is back"]);
    assert_eq!(json!([task["state"], task["description"], task["acceptance_criteria"]]), expected);
    assert_eq!(costs_by(&scratch, "bead"), json!([[draft, 3.0]]));
}

#[test]
fn a_task_that_was_renamed_or_closed_while_its_proposal_waited_is_not_filled_in() {
    let (scratch, task) = project("");
    let answer = json!({"description": "New", "acceptance_criteria": ["It is back"], "files": []});
    scratch.write("home/answer", in_prose(&answer));
    let id = propose(&scratch, &["task", "enrich", &task, "--command", PLANNER]);
    forge(&scratch, &["task", "update", &task, "--title", "Something else"]);
    refused(&scratch, &["plan", "--resume", &id, "--yes"], "has changed; send the proposal back");
    forge(&scratch, &["task", "close", &task]);
    refused(&scratch, &["plan", "--resume", &id, "--yes"], "is closed");
    assert_eq!(json(&scratch, &["task", "show", &task])["description"], "Once");
}

#[test]
fn a_proposal_outlasts_a_failed_send_back_and_is_not_taken_for_another_with_its_title() {
    let scratch = planned_project("");
    let id = propose(&scratch, &["plan", GOAL, "--command", &format!("[ ! -e $HOME/broken ] || exit 1; {PLANNER}")]);
    scratch.write("home/broken", "");
    refused(&scratch, &["plan", "--resume", &id, "--note", "Smaller", "--yes"], "exited with 1");
    let in_the_way = scratch.path("code/.ringmaster/new-epic.json");
    fs::create_dir(&in_the_way).unwrap();
    refused(&scratch, &["plan", "--resume", &id, "--yes"], "new-epic.json");
    fs::remove_dir(in_the_way).unwrap();

    let mut other = diamond();
    other["tasks"][1]["title"] = "Schema".into();
    scratch.write("home/answer", in_prose(&other));
    forge(&scratch, &["plan", "Gift cards again", "--yes", "--command", PLANNER]);
    assert_is_the_diamond(&scratch, &json(&scratch, &["plan", "--resume", &id, "--yes"]));
}

#[test]
fn a_planner_gets_no_token_that_could_push() {
    let scratch = planned_project("");
    let mut command = scratch.command(NAME);
    command.env("GH_TOKEN", KEY).env("GITEA_TOKEN", KEY).current_dir(scratch.path("code"));
    let planner = format!("export -p > $HOME/seen; {PLANNER}");
    assert!(command.args(["plan", GOAL, "--yes", "--command", &planner]).output().unwrap().status.success());
    let seen = read(&scratch, "home/seen");
    assert!(seen.contains("FORGE_PLANNING") && !seen.contains(KEY));
}
