//! Cards, as agents and scripts use them.

use std::fs;
use std::process::Stdio;
use std::time::Duration;

use forge_testkit::Scratch;
use serde_json::{Value, json};

use crate::{NAME, check_failure, column, forge, json, read_lines, scratch};

const TASKS: &str = "code/.ringmaster/tasks.jsonl";

fn with_cards() -> Scratch {
    let scratch = scratch();
    forge(&scratch, &["init", "--cards"]);
    scratch
}

fn create(scratch: &Scratch, more: &[&str]) -> String {
    forge(scratch, &[&["task", "create", "--title=A task", "--description=What to do"], more].concat())
}

fn show(scratch: &Scratch, id: &str) -> Value {
    json(scratch, &["task", "show", id])
}

#[test]
fn an_epic_and_its_tasks_are_written_as_the_format_says() {
    let scratch = with_cards();
    let epic =
        create(&scratch, &["--type=epic", "-p", "P1", "--acceptance=Fast", "--acceptance=Right", "--context=Why"]);
    assert!(epic.len() == 9 && epic.starts_with("bd-"), "{epic}");
    let first = create(&scratch, &["--parent", &epic]);
    let second = create(&scratch, &["--parent", &epic, "--depends-on", &first, "--priority=3"]);
    let subtask = create(&scratch, &["--parent", &first]);
    for (id, numbers) in [(&first, ".1"), (&second, ".2"), (&subtask, ".1.1")] {
        assert_eq!(&show(&scratch, &format!("{epic}{numbers}"))["id"], id);
    }

    let pick = |record: &Value, fields: &[&str]| json!(fields.iter().map(|field| &record[field]).collect::<Vec<_>>());
    let epics = read_lines(&scratch, "code/.ringmaster/epics.jsonl");
    let written = pick(&epics[0], &["type", "status", "acceptance_criteria", "context", "children"]);
    assert_eq!(written, json!(["epic", "ready", ["Fast", "Right"], "Why", [first, second]]));
    let fields = ["id", "parent", "priority", "dependencies", "dependents", "subtasks", "attempts", "max_attempts"];
    let written: Vec<Value> = read_lines(&scratch, TASKS).iter().map(|task| pick(task, &fields)).collect();
    let expected = json!([
        [first, epic, "P1", [], [second], [subtask], 0, 5],
        [subtask, first, "P1", [], [], null, 0, 5],
        [second, epic, "P3", [first], [], null, 0, 5]
    ]);
    assert_eq!(json!(written), expected);
    assert_eq!(
        pick(&show(&scratch, &second), &["status", "state", "blocked_by"]),
        json!(["ready", "blocked", [first]])
    );
}

#[test]
fn a_card_goes_through_its_life_and_each_step_is_in_its_history_and_the_audit_log() {
    let scratch = with_cards();
    let id = forge(&scratch, &["task", "create", "--", "--force"]);
    let update = |flags: &[&str]| forge(&scratch, &[&["task", "update", &id], flags].concat());
    let refusal = format!("error: {id} stays a draft, because it has no description");
    check_failure(&scratch, &["task", "update", &id, "--status=ready"], 1, &refusal);
    update(&["--description", "-", "--status=ready"]);
    assert_eq!(
        update(&["--assignee=alpha", "--status=in_progress"]),
        format!("Assigned {id} to alpha\nMoved {id} to in_progress")
    );
    update(&["--status=review", "--comment=$(id)"]);
    let refusal = format!("error: {id} cannot go from review to ready; it can go to in_progress, failed or done");
    check_failure(&scratch, &["task", "update", &id, "--status=ready"], 1, &refusal);
    forge(&scratch, &["task", "close", &id, "--reason=Merged"]);

    let task = show(&scratch, &id);
    assert_eq!(
        json!([task["title"], task["status"], task["comments"][0]["text"]]),
        json!(["--force", "done", "$(id)"])
    );
    let history = column(&task["history"], "summary");
    assert_eq!((history.len(), history[0], history[7]), (8, "Closed it: Merged", "Created it"));
    let audit = json(&scratch, &["audit"])["actions"].take();
    assert_eq!((column(&audit, "outcome"), column(&audit, "via")[0]), (vec!["done"; 9], "command_line"));
}

#[test]
fn a_change_rewrites_one_line_and_keeps_all_that_forge_does_not_know() {
    let scratch = scratch();
    let lines = [
        r#"{ "id": "a", "title": "Spaced out", "status": "Ready" }"#,
        "",
        r#"{"zebra":1.10,"id":"b","priority":1,"status":"ready","updated_at":"2999-01-01 09:00","big":{"n":12345678901234567890123}}"#,
        r#"{"id":"b.1","title":"#,
        "# a note",
    ];
    scratch.write(TASKS, lines.join("\r\n"));
    forge(&scratch, &["task", "update", "b", "--add-label=é"]);
    let written = fs::read_to_string(scratch.path(TASKS)).unwrap();
    let revisions = &written[written.find(r#""forge_revisions""#).unwrap()..written.find(":labels+").unwrap()];
    let changed = lines[2].replace("}}", &format!(r#"}},"labels":["é"],{revisions}:labels+"]}}"#));
    assert_eq!(
        fs::read_to_string(scratch.path(TASKS)).unwrap(),
        lines.join("\r\n").replace(lines[2], &changed) + "\r\n"
    );
    assert!(create(&scratch, &["--parent=b"]).starts_with("b.2"));
}

#[test]
fn a_deferral_or_an_open_decision_holds_a_card_without_changing_its_status() {
    let scratch = with_cards();
    let id = create(&scratch, &[]);
    let standing = || ["status", "state"].map(|field| show(&scratch, &id)[field].take());
    forge(&scratch, &["task", "update", &id, "--defer=3d"]);
    assert_eq!(standing(), ["ready", "deferred"]);
    forge(&scratch, &["task", "update", &id, "--undefer"]);

    let mut decision = json!({"id": format!("{id}-d1"), "blocks": id, "question": "Which?", "resolution": null});
    scratch.write("code/.ringmaster/decisions.jsonl", decision.to_string());
    assert_eq!(standing(), ["ready", "blocked"]);
    let refusal = format!("error: {id} cannot be started, because it waits on {id}-d1");
    check_failure(&scratch, &["task", "update", &id, "--status=in_progress"], 1, &refusal);
    decision["resolution"] = "This".into();
    scratch.write("code/.ringmaster/decisions.jsonl", decision.to_string());
    assert_eq!(standing(), ["ready", "ready"]);
}

#[test]
fn a_newer_format_or_a_git_conflict_is_read_but_never_written() {
    let scratch = scratch();
    let conflict = "<<<<<<< HEAD\n{\"id\":\"a\"}\n=======\n{\"id\":\"b\"}\n>>>>>>> fix\n";
    scratch.write(TASKS, conflict);
    let refusal = format!(
        "error: The cards in {} have a git conflict; resolve it first",
        scratch.path("code/.ringmaster").display()
    );
    check_failure(&scratch, &["task", "close", "a"], 1, &refusal);
    scratch.write("code/.ringmaster/format.json", r#"{"version":2}"#);
    let refusal =
        "error: code is read-only: its cards were written by a newer FORGE (format 2); upgrade FORGE to change them";
    check_failure(&scratch, &["task", "close", "a"], 1, refusal);
    assert_eq!(column(&json(&scratch, &["tasks"])["tasks"], "id"), ["a", "b"]);
    assert_eq!(fs::read_to_string(scratch.path(TASKS)).unwrap(), conflict);
}

#[test]
fn a_worktree_changes_its_main_checkouts_cards() {
    let scratch = with_cards();
    let id = create(&scratch, &[]);
    scratch.git("code", &["init", "-q"]);
    scratch.git("code", &["add", "."]);
    scratch.git("code", &["commit", "-qm", "Cards"]);
    scratch.git("code", &["worktree", "add", "-q", "../branch"]);
    scratch.run("branch/src", NAME, &["task", "close", &id]);
    assert_eq!(scratch.git("code", &["diff", "--numstat", "--", "*/tasks.jsonl"]), "1\t1\t.ringmaster/tasks.jsonl\n");
}

#[test]
fn two_cards_with_one_id_are_named_and_not_changed() {
    let scratch = scratch();
    let card = |id: &str, title: &str| format!("{}\n", json!({"id": id, "title": title, "created_at": title}));
    forge(&scratch, &["init", "--cards"]);
    scratch.append(TASKS, card("d", "2026-01-02") + &card("d", "2026-01-03"));
    let warning = r#""2026-01-02" and "2026-01-03" both have the id d, so one is hidden; give one of them another id"#;
    assert_eq!(column(&json(&scratch, &["tasks"])["warnings"], "message"), [warning]);
    check_failure(
        &scratch,
        &["task", "close", "d"],
        1,
        "error: Two different cards have the id d; give one of them another id in its file first",
    );
}

#[test]
fn a_lone_id_where_a_list_belongs_and_a_list_where_lines_belong_are_read() {
    let scratch = scratch();
    scratch.write(TASKS, r#"[{"id":"a"}, {"id":"b","dependencies":"a"}, {"id":"c"}]"#);
    scratch.write("code/.ringmaster/decisions.jsonl", r#"{"id":"c-d1","blocks":["c"]}"#);
    assert_eq!(column(&json(&scratch, &["tasks", "--state=blocked"])["tasks"], "id"), ["b", "c"]);
}

/// What the process printed, if it acknowledged its change. With `is_doomed` it is killed if it is seen writing.
fn race(scratch: &Scratch, arguments: &[&str], is_doomed: bool) -> Option<String> {
    let mut command = scratch.command(NAME);
    let mut child = command.args(arguments).current_dir(scratch.path("code")).stdout(Stdio::piped()).spawn().unwrap();
    let is_writing = || {
        // Its own draft is open in it. Where there is no /proc, anybody's draft will do.
        let own = fs::read_dir(format!("/proc/{}/fd", child.id()))
            .map(|open| open.flatten().flat_map(|file| file.path().read_link()).collect());
        let any = || {
            fs::read_dir(scratch.path("code/.ringmaster"))
                .unwrap()
                .flatten()
                .map(|file| file.path())
                .collect::<Vec<_>>()
        };
        own.unwrap_or_else(|_| any()).iter().any(|file| file.to_string_lossy().contains(".draft-"))
    };
    while is_doomed
        && !is_writing()
        && fs::read_to_string(format!("/proc/{}/stat", child.id())).is_ok_and(|stat| !stat.contains(") Z"))
    {
        std::thread::sleep(Duration::from_micros(200));
    }
    if is_doomed {
        child.kill().unwrap();
    }
    let output = child.wait_with_output().unwrap();
    assert!(
        output.status.success() || (is_doomed && output.status.code().is_none()),
        "{arguments:?}: {}",
        output.status
    );
    output.status.success().then(|| String::from_utf8(output.stdout).unwrap().trim().into())
}

#[test]
fn twenty_writers_at_once_some_killed_while_writing_lose_nothing_that_was_acknowledged() {
    let scratch = with_cards();
    // Large enough for a write to be caught in the act.
    scratch.write(TASKS, json!({"id": "ballast", "notes": "x".repeat(1 << 20)}).to_string());
    let epic = create(&scratch, &["--type=epic", "--acceptance=Nothing is lost"]);
    let shared = create(&scratch, &[]);
    let writer = |writer: usize| {
        let round = |round: usize| {
            let (mark, is_doomed) = (format!("{writer}-{round}"), (writer + round).is_multiple_of(5));
            let created = race(&scratch, &["task", "create", &mark, "-d", "Why", "--parent", &epic], is_doomed);
            let commented = race(&scratch, &["task", "update", &shared, "--comment", &mark], is_doomed);
            (mark, created, commented.is_some())
        };
        (0..3).map(round).collect::<Vec<_>>()
    };
    let attempts: Vec<_> = std::thread::scope(|threads| {
        let writers: Vec<_> = (0..20).map(|number| threads.spawn(move || writer(number))).collect();
        writers.into_iter().flat_map(|writer| writer.join().unwrap()).collect()
    });
    assert!(attempts.iter().any(|(_, created, commented)| created.is_none() || !commented), "nobody was killed");

    forge(&scratch, &["task", "close", &shared]);
    let listing = json(&scratch, &["tasks", "--state=all"]);
    assert_eq!(listing["warnings"], json!([]));
    let titles: Vec<_> = column(&listing["tasks"], "id").into_iter().zip(column(&listing["tasks"], "title")).collect();
    let shared = show(&scratch, &shared);
    for (mark, created, commented) in &attempts {
        assert!(created.as_ref().is_none_or(|id| titles.contains(&(id, mark))), "the task {mark} was lost");
        assert!(
            !commented || column(&shared["comments"], "text").contains(&mark.as_str()),
            "the comment {mark} was lost"
        );
    }
    let mut left: Vec<_> =
        fs::read_dir(scratch.path("code/.ringmaster")).unwrap().map(|file| file.unwrap().file_name()).collect();
    left.sort();
    assert_eq!(left, [".gitattributes", "current", "epics.jsonl", "format.json", "history", "tasks.jsonl"]);
}

#[test]
fn cards_saved_in_another_encoding_are_listed_and_left_as_they_are() {
    let scratch = with_cards();
    let saved = b"{\"id\":\"a\",\"title\":\"Caf\xe9\",\"status\":\"ready\"}\n";
    fs::write(scratch.path(TASKS), saved).unwrap();
    assert_eq!(show(&scratch, "a")["title"], "Caf\u{fffd}");
    let output = scratch.command(NAME).args(["task", "close", "a"]).current_dir(scratch.path("code")).output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(said.contains("line 1 is not UTF-8; save the file as UTF-8"), "{said}");
    assert_eq!(fs::read(scratch.path(TASKS)).unwrap(), saved);
}
