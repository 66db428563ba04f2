//! Cards on branches, merged by plain git.

use std::fs;

use forge_testkit::Scratch;
use serde_json::{Value, json};

use crate::{check_failure, column, forge, json, read_lines, scratch};

const TASKS: &str = "code/.ringmaster/tasks.jsonl";

fn create(scratch: &Scratch, title: &str, more: &[&str]) -> String {
    forge(scratch, &[&["task", "create", title, "--description=What to do"], more].concat())
}

fn commit(scratch: &Scratch) {
    scratch.git("code", &["add", "."]);
    scratch.git("code", &["commit", "-qm", "Cards"]);
}

/// Three neighbouring cards, `a`, `b` and `c`, committed on `main` with the rule that the released FORGE wrote.
fn repository() -> Scratch {
    let scratch = scratch();
    let card = |id| format!("{}\n", json!({"id": id, "title": id, "description": "Do it", "status": "ready"}));
    scratch.write(TASKS, ["a", "b", "c"].map(card).concat());
    scratch.write("code/.ringmaster/.gitattributes", "history/*.jsonl merge=union\n");
    scratch.git("code", &["init", "-qb", "main"]);
    commit(&scratch);
    scratch
}

/// Does one thing on a new branch and another on `main`, and merges them.
fn apart<A, B>(scratch: &Scratch, on_a_branch: impl FnOnce() -> A, on_main: impl FnOnce() -> B) -> (A, B) {
    scratch.git("code", &["checkout", "-qB", "branch"]);
    let first = on_a_branch();
    commit(scratch);
    scratch.git("code", &["checkout", "-q", "main"]);
    let second = on_main();
    commit(scratch);
    scratch.git("code", &["merge", "-q", "--no-edit", "branch"]);
    (first, second)
}

fn update(scratch: &Scratch, id: &str, flags: &[&str]) {
    forge(scratch, &[&["task", "update", id], flags].concat());
}

/// Every card, by id, with no warning.
#[track_caller]
fn cards(scratch: &Scratch) -> Value {
    let listing = json(scratch, &["tasks", "--state=all"]);
    assert_eq!(listing["warnings"], json!([]));
    let rows = listing["tasks"].as_array().unwrap().iter();
    Value::Object(rows.map(|row| (row["id"].as_str().unwrap().into(), row.clone())).collect())
}

#[test]
fn branches_that_change_different_cards_merge_and_keep_every_change() {
    let scratch = repository();
    let mut random = fastrand::Rng::with_seed(7);
    let mut titles: Vec<(String, String)> = ["a", "b", "c"].map(|id| (id.into(), id.into())).into();
    for round in 0..10 {
        random.shuffle(&mut titles);
        let change = |side: usize| {
            let title = format!("Round {round}, side {side}");
            update(&scratch, &titles[side].0, &["--title", &title]);
            let parent = ["--parent", &titles[2].0];
            (title.clone(), create(&scratch, &title, if round % 2 == 0 { &parent } else { &[] }))
        };
        let made = apart(&scratch, || change(0), || change(1));
        for (side, (title, new)) in <[_; 2]>::from(made).into_iter().enumerate() {
            titles[side].1.clone_from(&title);
            titles.push((new, title));
        }
        let cards = cards(&scratch);
        assert_eq!(cards.as_object().unwrap().len(), titles.len());
        titles.iter().for_each(|(id, title)| assert_eq!(&cards[id]["title"], title));
    }
    update(&scratch, "a", &["--add-label=x"]);
    assert_eq!(read_lines(&scratch, TASKS).len(), titles.len());
}

#[test]
fn subtasks_and_decisions_made_apart_are_all_kept_and_can_be_typed_short() {
    let scratch = repository();
    let earlier = forge(&scratch, &["ask", "b", "Earlier?", "--decision"]);
    commit(&scratch);
    let work = |name| (create(&scratch, name, &["--parent=a"]), forge(&scratch, &["ask", "c", name, "--decision"]));
    let answering = || {
        forge(&scratch, &["answer", "b-d1", "Yes"]);
        work("Two")
    };
    let ((one, first_ask), (two, second_ask)) = apart(&scratch, || work("One"), answering);
    let all = cards(&scratch);
    assert_eq!((&all["b"]["state"], &all["c"]["blocked_by"]), (&json!("ready"), &json!([second_ask, first_ask])));
    let refusal = format!("error: {earlier} has been answered by owner, and that stands: Yes");
    check_failure(&scratch, &["answer", &earlier, "No"], 1, &refusal);
    check_failure(&scratch, &["answer", "c-d1", "No"], 1, &format!("error: Say which c-d1: {second_ask}, {first_ask}"));

    let third = create(&scratch, "Three", &["--parent=a"]);
    assert_eq!(json(&scratch, &["task", "show", "a.2"])["id"], third);
    let parent = read_lines(&scratch, TASKS).into_iter().find(|card| card["id"] == "a").unwrap();
    let mut listed: Vec<String> = serde_json::from_value(parent["subtasks"].clone()).unwrap();
    let mut expected = vec![one, two, third];
    listed.sort();
    expected.sort();
    assert_eq!(listed, expected);
}

#[test]
fn an_edit_by_hand_survives_beside_another_branchs_change() {
    let scratch = repository();
    update(&scratch, "a", &["--title=Before"]);
    commit(&scratch);
    let by_hand = || scratch.write(TASKS, fs::read_to_string(scratch.path(TASKS)).unwrap().replace("Before", "After"));
    apart(&scratch, || update(&scratch, "b", &["--title=Other"]), by_hand);
    assert_eq!(["a", "b"].map(|id| cards(&scratch)[id]["title"].take()), ["After", "Other"]);
}

#[test]
fn one_card_takes_both_branches_changes_and_keeps_a_value_that_was_overruled() {
    let scratch = repository();
    apart(
        &scratch,
        || update(&scratch, "a", &["--title=Renamed", "--comment=One", "--add-label=x"]),
        || update(&scratch, "a", &["--priority=0", "--comment=Two", "--add-label=y"]),
    );
    let card = json(&scratch, &["task", "show", "a"]);
    assert_eq!(json!([card["title"], card["priority"], card["labels"]]), json!(["Renamed", 0, ["x", "y"]]));
    assert_eq!(column(&card["comments"], "text"), ["One", "Two"]);

    apart(&scratch, || update(&scratch, "a", &["--title=This"]), || update(&scratch, "a", &["--title=That"]));
    assert_eq!(cards(&scratch)["a"]["title"], "That");
    let note = json(&scratch, &["task", "show", "a"])["comments"][2]["text"].take();
    assert!(note.as_str().unwrap().ends_with("- title: \"This\""), "{note}");
}

#[test]
fn a_revert_and_a_cherry_pick_touch_only_their_own_cards() {
    let scratch = repository();
    ["a", "b"].iter().for_each(|id| update(&scratch, id, &["--add-label=x"]));
    commit(&scratch);
    let standing = || json!([cards(&scratch)["a"]["status"], cards(&scratch)["b"]["priority"]]);
    scratch.git("code", &["checkout", "-qb", "branch"]);
    for (id, change) in [("a", "--status=done"), ("b", "--priority=0")] {
        update(&scratch, id, &[change]);
        commit(&scratch);
    }
    scratch.git("code", &["revert", "--no-edit", "HEAD~1"]);
    assert_eq!(standing(), json!(["ready", 0]));
    scratch.git("code", &["checkout", "-q", "main"]);
    scratch.git("code", &["cherry-pick", "branch~1"]);
    assert_eq!(standing(), json!(["ready", 0]));
}

#[test]
fn two_lines_that_nothing_decides_between_are_named_and_both_kept() {
    let scratch = repository();
    scratch.append(TASKS, format!("{}\n", json!({"id": "a", "title": "Other"})));
    let warnings = json(&scratch, &["tasks"])["warnings"].take();
    assert_eq!(column(&warnings, "message"), ["a is in this file twice; the later update is shown"]);
    let refusal =
        "error: a is on two lines that differ, and nothing tells which is right; make them one in its file first";
    check_failure(&scratch, &["task", "close", "a"], 1, refusal);
    update(&scratch, "b", &["--title=Other"]);
    assert_eq!(read_lines(&scratch, TASKS).len(), 4);
}

#[test]
fn two_decisions_that_the_released_forge_gave_one_id_can_each_be_answered() {
    let scratch = repository();
    let line = |day| format!("{}\n", json!({"id": "a-d1", "blocks": "a", "question": day, "created_at": day}));
    scratch.write("code/.ringmaster/decisions.jsonl", ["2026-01-01", "2026-01-02"].map(line).concat());
    forge(&scratch, &["answer", "a-d1", "Yes"]);
    assert_eq!(cards(&scratch)["a"]["blocked_by"], json!(["a-d1-2"]));
    forge(&scratch, &["answer", "a-d1-2", "No"]);
    assert_eq!(cards(&scratch)["a"]["state"], "ready");
}
