//! From beads to cards and back.

use std::fs;

use forge_testkit::{Scratch, bead, json_lines, others_board, sample};
use serde_json::{Value, json};

use crate::{NAME, check_failure, column, forge, json, read_lines, scratch};

fn by_id(mut records: Vec<Value>) -> Vec<Value> {
    records.sort_by_key(|record| record["id"].as_str().unwrap().to_owned());
    records
}

fn exported(scratch: &Scratch) -> Vec<Value> {
    forge(scratch, &["export", "--to-beads", "out.jsonl"]);
    read_lines(scratch, "code/out.jsonl")
}

fn import(scratch: &Scratch, beads: &[Value]) -> String {
    scratch.write("code/in.jsonl", json_lines(beads));
    forge(scratch, &["import", "--from-beads", "in.jsonl"]).rsplit(": ").next().unwrap().into()
}

fn card_files(scratch: &Scratch) -> [String; 2] {
    ["tasks", "epics"].map(|name| fs::read_to_string(scratch.path(&format!("code/.ringmaster/{name}.jsonl"))).unwrap())
}

#[test]
fn the_samples_come_back_with_every_field_and_importing_twice_changes_nothing() {
    let others = ["hoop", "abacus", "dolt-with-export"].into_iter().filter_map(others_board);
    for folder in [sample("beads/edge-cases")].into_iter().chain(others) {
        let file = folder.join(".beads/issues.jsonl");
        let scratch = scratch();
        let mut beads = read_lines(&scratch, file.to_str().unwrap());
        // An export gives one to a bead that has none.
        beads.retain(|bead| bead.get("priority").is_some());
        assert_eq!(import(&scratch, &beads), format!("{} added, 0 updated, 0 left as they were", beads.len()));
        let once = card_files(&scratch);
        assert_eq!(import(&scratch, &beads), format!("0 added, 0 updated, {} left as they were", beads.len()));
        assert_eq!(card_files(&scratch), once);
        for (before, after) in by_id(beads).into_iter().zip(exported(&scratch)) {
            assert_eq!(after, before);
        }
    }
}

#[test]
fn hoop_has_the_same_ready_tasks_as_cards() {
    let Some(hoop) = others_board("hoop") else { return };
    let scratch = scratch();
    forge(&scratch, &["import", "--from-beads", hoop.join(".beads/issues.jsonl").to_str().unwrap()]);
    let listing = json(&scratch, &["tasks", "--state=ready"]);
    let recorded = fs::read_to_string(hoop.join("ready.txt")).unwrap();
    let (mut ready, mut expected) = (column(&listing["tasks"], "id"), recorded.lines().collect::<Vec<_>>());
    ready.sort_unstable();
    expected.sort_unstable();
    assert_eq!((ready, column(&listing["tasks"], "status")[0]), (expected, "ready"));
}

#[test]
fn what_cards_cannot_say_comes_back_until_the_card_says_otherwise() {
    let scratch = scratch();
    let edge = |on, kind| json!({"issue_id": "a", "depends_on_id": on, "type": kind, "metadata": "{}"});
    let mut beads =
        ["a hooked", "b needs_qa", "c deferred", "d tombstone"].map(|spec| bead(&spec[..1], &spec[2..], &[]));
    beads.iter_mut().for_each(|bead| drop(bead.as_object_mut().unwrap().remove("dependencies")));
    beads[0]["dependencies"] = json!([edge("b", "waits-for"), edge("c", "related")]);
    beads[0]["worker"] = "not the assignee".into();
    import(&scratch, &beads);
    assert_eq!(column(&json(&scratch, &["tasks", "--sort=age"])["tasks"], "status"), ["draft", "assigned", "ready"]);
    assert_eq!(exported(&scratch), beads);

    forge(&scratch, &["task", "update", "a", "--remove-dependency=b", "--status=in_progress"]);
    let changed = exported(&scratch).remove(0);
    assert_eq!(json!([changed["status"], changed["dependencies"]]), json!(["in_progress", [edge("c", "related")]]));
    beads[1]["title"] = "Renamed".into();
    assert_eq!(import(&scratch, &beads), "0 added, 1 updated, 3 left as they were");
}

#[test]
fn cards_survive_a_trip_through_beads_and_the_real_bd_reads_them() {
    let (home, away) = (scratch(), scratch());
    forge(&home, &["init", "--cards", "--prefix=shop"]);
    let epic = forge(
        &home,
        &["task", "create", "Epic", "-t", "epic", "--acceptance=One", "--acceptance=Two", "--context=Why"],
    );
    let first = forge(&home, &["task", "create", "First", "-d", "Do it", "--parent", &epic, "--label=a,b"]);
    let second = forge(&home, &["task", "create", "Second", "-d", "Then", "-t", "subtask", "--parent", &first]);
    forge(&home, &["task", "create", "Third", "-d", "Last", "--depends-on", &first]);
    forge(&home, &["task", "update", &first, "--assignee=alpha", "--status=in_progress", "--comment=On it"]);
    forge(&home, &["task", "update", &first, "--status=review"]);
    let beads = exported(&home);
    assert_eq!(import(&home, &beads), "0 added, 0 updated, 4 left as they were");

    import(&away, &beads);
    let cards = |scratch: &Scratch| {
        let mut cards = by_id(
            ["tasks", "epics"].map(|name| read_lines(scratch, &format!("code/.ringmaster/{name}.jsonl"))).concat(),
        );
        cards.iter_mut().for_each(|card| drop(card["forge_revisions"].take()));
        cards
    };
    assert_eq!(cards(&away), cards(&home));

    let Some(()) = away.init_bd("tracked", "shop") else { return };
    away.run("tracked", "bd", &["import", home.path("code/out.jsonl").to_str().unwrap()]);
    let ready: Value = serde_json::from_str(&away.run("tracked", "bd", &["ready", "--json"])).unwrap();
    assert_eq!(column(&ready, "id"), [&second]);
    assert!(away.run("tracked", "bd", &["comments", &first]).contains("On it"));
}

#[test]
fn an_import_beside_beads_warns_and_the_setting_brings_them_back() {
    let scratch = scratch();
    scratch.write_beads("code", &[bead("a", "open", &[])]);
    scratch.write("code/.ringmaster/decisions.jsonl", "");
    let tracker = || json(&scratch, &["tasks"])["workspaces"][0]["tracker"].take();
    assert_eq!(tracker(), "br");
    let mut import = scratch.command(NAME);
    let said =
        import.args(["import", "--from-beads=.beads/issues.jsonl"]).current_dir(scratch.path("code")).output().unwrap();
    assert!(String::from_utf8(said.stderr).unwrap().contains("also has beads, and FORGE shows cards in their place"));
    assert_eq!(tracker(), "cards");
    scratch.write(
        "home/.forge/config.yaml",
        format!("workspaces: [{{path: {}, tracker: br}}]", scratch.path("code").display()),
    );
    assert_eq!(tracker(), "br");
}

#[test]
fn an_export_never_overwrites_a_tracker_the_cards_or_a_bead_that_they_lack() {
    let scratch = scratch();
    import(&scratch, &[bead("a", "open", &[])]);
    let (export, store) =
        (["export", "--to-beads", ".beads/issues.jsonl"], scratch.path("code/.beads").display().to_string());
    for _ in 0..2 {
        assert_eq!(forge(&scratch, &export), "Exported 1 card to .beads/issues.jsonl");
    }
    scratch.write_beads("code", &[bead("b", "open", &[])]);
    let refusal = format!(
        "error: {store}/issues.jsonl has beads or edits that the cards lack (b); import the file, or move it away first"
    );
    check_failure(&scratch, &export, 1, &refusal);
    scratch.write_beads("code", &[json!({"_type": "memory", "value": "A note"})]);
    let refusal = format!(
        "error: {store}/issues.jsonl has lines that are not beads, which would be lost; move the file away first"
    );
    check_failure(&scratch, &export, 1, &refusal);
    scratch.write("code/.beads/metadata.json", "{}");
    let refusal = format!(
        "error: A tracker lives in {store} (it has metadata.json); export to another folder, and import that with the tracker"
    );
    check_failure(&scratch, &export, 1, &refusal);
    let own = scratch.path("code/.ringmaster/tasks.jsonl").display().to_string();
    check_failure(
        &scratch,
        &["export", "--to-beads", &own],
        1,
        &format!("error: {own} is among the cards' own files; export to another folder"),
    );
}

#[test]
fn an_export_replaces_only_what_the_cards_have_said() {
    let scratch = scratch();
    let mut beads = [bead("a", "open", &[]), bead("b", "open", &[])];
    import(&scratch, &beads);
    let refused = |name: &str, why: &str| {
        let (file, before) =
            (scratch.path(&format!("code/{name}")), fs::read(scratch.path(&format!("code/{name}"))).unwrap());
        check_failure(&scratch, &["export", "--to-beads", name], 1, &format!("error: {} has {why}", file.display()));
        assert_eq!(fs::read(file).unwrap(), before);
    };
    scratch.write("code/NOTES.md", "# Notes\n");
    refused("NOTES.md", "lines that are not beads, which would be lost; move the file away first");

    // A teammate's edits, which set no time. The second card has changed here too.
    forge(&scratch, &["task", "update", "b", "--priority=0", "--comment=Mine"]);
    (beads[0]["title"], beads[1]["notes"]) = ("Renamed".into(), "Theirs".into());
    scratch.write("code/in.jsonl", json_lines(&beads));
    refused("in.jsonl", "beads or edits that the cards lack (a and b); import the file, or move it away first");
    assert_eq!(import(&scratch, &beads), "0 added, 2 updated, 0 left as they were");
    for comment in ["Again", "And again"] {
        forge(&scratch, &["export", "--to-beads", "in.jsonl"]);
        forge(&scratch, &["task", "update", "a", "--comment", comment]);
    }
    let out = read_lines(&scratch, "code/in.jsonl");
    assert_eq!(json!([out[0]["title"], out[1]["notes"], out[1]["priority"]]), json!(["Renamed", "Theirs", 0]));

    // Going back to an earlier value is an edit too, and a later bead does not undo what only its card has changed.
    forge(&scratch, &["task", "close", "b"]);
    let mut theirs = out;
    (theirs[1]["priority"], theirs[1]["updated_at"]) = (2.into(), "2999-01-01T00:00:00Z".into());
    scratch.write("code/in.jsonl", json_lines(&theirs));
    refused("in.jsonl", "beads or edits that the cards lack (b); import the file, or move it away first");
    import(&scratch, &theirs);
    forge(&scratch, &["export", "--to-beads", "in.jsonl"]);
    let out = read_lines(&scratch, "code/in.jsonl");
    assert_eq!(
        json!([out[1]["priority"], out[1]["status"], out[0]["comments"][1]["text"]]),
        json!([2, "closed", "And again"])
    );
}

#[test]
fn an_import_takes_each_sides_labels_and_an_edit_by_hand_that_goes_back() {
    let scratch = scratch();
    let mut beads = [bead("a", "open", &[])];
    (beads[0]["labels"], beads[0]["updated_at"]) = (json!(["kept", "gone"]), "2026-01-01T00:00:00Z".into());
    import(&scratch, &beads);
    let first_title = beads[0]["title"].clone();
    let shown = |field: &str| json(&scratch, &["task", "show", "a"])[field].take();
    beads[0]["title"] = "Renamed".into();
    import(&scratch, &beads);
    beads[0]["title"] = first_title.clone();
    scratch.write("code/in.jsonl", json_lines(&beads));
    let file = scratch.path("code/in.jsonl").display().to_string();
    let refusal =
        format!("error: {file} has beads or edits that the cards lack (a); import the file, or move it away first");
    check_failure(&scratch, &["export", "--to-beads", "in.jsonl"], 1, &refusal);
    import(&scratch, &beads);
    assert_eq!(shown("title"), first_title);

    forge(&scratch, &["task", "update", "a", "--add-label=mine"]);
    beads[0]["labels"] = json!(["kept", "theirs"]);
    import(&scratch, &beads);
    assert_eq!(shown("labels"), json!(["kept", "theirs", "mine"]));
}

#[test]
fn an_edit_is_imported_again_after_the_cards_were_put_back() {
    let scratch = scratch();
    let mut beads = [bead("a", "open", &[])];
    import(&scratch, &beads);
    let [before, _] = card_files(&scratch);
    beads[0]["title"] = "Renamed".into();
    for _ in 0..2 {
        scratch.write("code/.ringmaster/tasks.jsonl", &before);
        assert_eq!(import(&scratch, &beads), "0 added, 1 updated, 0 left as they were");
    }
}

#[test]
fn a_file_with_no_beads_imports_nothing_and_starts_no_store() {
    let scratch = scratch();
    let file = scratch.write("code/tasks.csv", "id,title\n");
    let refusal = format!(
        "error: No line of this file is a bead. {}:1: This line is skipped: it is not a JSON object",
        file.display()
    );
    check_failure(&scratch, &["import", "--from-beads=tasks.csv"], 1, &refusal);
    let file = scratch.write("code/deletions.jsonl", r#"{"id":"a","ts":"2026-01-01T00:00:00Z","by":"dev"}"#);
    let refusal = format!("error: {} is not a file of beads: none of its records has a title", file.display());
    check_failure(&scratch, &["import", "--from-beads=deletions.jsonl"], 1, &refusal);
    assert!(!scratch.path("code/.ringmaster").exists());
}

#[test]
fn a_later_bead_updates_its_card_and_nothing_that_was_written_there_is_lost() {
    let scratch = scratch();
    let mut later = bead("a", "open", &[]);
    later["external_ref"] = "gh-7".into();
    import(&scratch, &[later.clone()]);
    later.as_object_mut().unwrap().remove("external_ref");
    later["dependencies"] = json!([{"depends_on_id": "b", "type": "related"}]);
    assert_eq!(import(&scratch, &[later.clone()]), "0 added, 1 updated, 0 left as they were");
    let mut out = exported(&scratch);
    out[0].as_object_mut().unwrap().remove("metadata");
    assert_eq!(out, [later.clone()]);
    forge(&scratch, &["task", "update", "a", "--comment=Keep me", "--notes=Mine"]);
    (later["title"], later["updated_at"]) = ("Renamed".into(), "2999-01-01T00:00:00Z".into());
    assert_eq!(import(&scratch, &[later.clone()]), "0 added, 1 updated, 0 left as they were");
    assert_eq!(import(&scratch, &[later]), "0 added, 0 updated, 1 left as they were");

    let card = json(&scratch, &["task", "show", "a"]);
    assert_eq!(
        json!([card["title"], card["comments"][0]["text"], card["notes"]]),
        json!(["Renamed", "Keep me", "Mine"])
    );
    let days = fs::read_dir(scratch.path("code/.ringmaster/history")).unwrap();
    let mut history = days.flat_map(|day| read_lines(&scratch, day.unwrap().path().to_str().unwrap()));
    assert!(history.any(|entry| entry["replaced"]["notes"] == "Mine"));
}

#[test]
fn an_import_names_each_bead_that_br_holds_and_cards_do_not() {
    let corners = sample("beads/edge-cases");
    let scratch = scratch();
    fs::create_dir(scratch.path("code")).unwrap();
    let mut import = scratch.command(NAME);
    import.args(["import", "--from-beads"]).arg(corners.join(".beads/issues.jsonl")).current_dir(scratch.path("code"));
    let said = String::from_utf8(import.output().unwrap().stderr).unwrap();
    let recorded = fs::read_to_string(corners.join("ready.txt")).unwrap();
    for id in column(&json(&scratch, &["tasks", "--state=ready"])["tasks"], "id") {
        assert_ne!(
            recorded.lines().any(|ready| ready == id),
            said.contains(&format!(" {id} is ready as a card")),
            "{id}"
        );
    }
}

fn states(scratch: &Scratch) -> Vec<String> {
    let rows = json(scratch, &["tasks", "--state=all"])["tasks"].take();
    let rows = by_id(serde_json::from_value(rows).unwrap());
    rows.iter().map(|row| format!("{} {}", row["id"].as_str().unwrap(), row["state"].as_str().unwrap())).collect()
}

fn child(id: &str, parents: &[&str]) -> Value {
    let edge = |parent| json!({"issue_id": id, "depends_on_id": parent, "type": "parent-child"});
    let mut child = bead(id, "open", &[]);
    child["dependencies"] = parents.iter().map(edge).collect();
    child
}

#[test]
fn a_second_parent_still_holds_an_imported_bead() {
    let scratch = scratch();
    let beads = [bead("a", "open", &[]), bead("b", "open", &["c"]), bead("c", "open", &[]), child("d", &["a", "b"])];
    import(&scratch, &beads);
    forge(&scratch, &["task", "update", "d", "--add-label=x"]);
    assert_eq!(states(&scratch), ["a ready", "b blocked", "c ready", "d blocked"]);
    assert_eq!(exported(&scratch)[3]["dependencies"], beads[3]["dependencies"]);
    forge(&scratch, &["task", "close", "c"]);
    assert_eq!(states(&scratch)[3], "d ready");

    // In either store a task is listed under its first parent only.
    let tracked = crate::scratch();
    tracked.write_beads("code", &beads);
    for store in [&scratch, &tracked] {
        let children = ["a", "b"].map(|id| json(store, &["task", "show", id])["children"].take());
        assert_eq!([column(&children[0], "id"), column(&children[1], "id")], [vec!["d"], vec![]]);
    }
}

#[test]
fn a_decision_holds_its_task_in_an_export_and_comes_back_with_it() {
    let (home, away) = (scratch(), scratch());
    import(&home, &[bead("a", "open", &[]), child("b", &["a"]), bead("c", "open", &[])]);
    let decision = forge(&home, &["ask", "a", "Which?", "--decision"]);
    forge(&home, &["ask", "c", "Why?"]);
    let beads = exported(&home);
    assert_eq!(column(&json!(beads), "status"), ["blocked", "blocked", "open"]);
    assert_eq!(import(&home, &beads), "0 added, 0 updated, 3 left as they were");

    import(&away, &beads);
    import(&away, &beads);
    assert_eq!(states(&away), ["a blocked", "b blocked", "c ready"]);
    for file in ["code/.ringmaster/decisions.jsonl", "code/.ringmaster/questions.jsonl"] {
        assert_eq!(read_lines(&away, file), read_lines(&home, file));
    }

    forge(&away, &["answer", &decision, "This"]);
    let answered = exported(&away);
    home.write("code/out.jsonl", json_lines(&answered));
    let file = home.path("code/out.jsonl").display().to_string();
    let refusal =
        format!("error: {file} has beads or edits that the cards lack (a); import the file, or move it away first");
    check_failure(&home, &["export", "--to-beads", &file], 1, &refusal);
    import(&home, &answered);
    assert_eq!(states(&home), ["a ready", "b ready", "c ready"]);
}

/// Imports a file, and gives the warnings but the one that any update brings.
fn warnings_of_import(scratch: &Scratch, beads: &[Value]) -> String {
    scratch.write("code/out.jsonl", json_lines(beads));
    let mut import = scratch.command(NAME);
    let said = import.args(["import", "--from-beads=out.jsonl"]).current_dir(scratch.path("code")).output().unwrap();
    assert!(said.status.success(), "{said:?}");
    let said = String::from_utf8(said.stderr).unwrap();
    said.lines().filter(|line| !line.contains("What the updated cards said before")).collect()
}

fn decision_on(scratch: &Scratch, id: &str) -> Value {
    json(scratch, &["task", "show", id])["asks"][0].take()
}

#[test]
fn the_first_answer_wins_in_both_folders() {
    let (home, away) = (scratch(), scratch());
    import(&home, &[bead("a", "open", &[]), child("b", &["a"])]);
    let decision = forge(&home, &["ask", "a", "Which?", "--decision"]);
    assert_eq!(warnings_of_import(&away, &exported(&home)), "");
    forge(&home, &["answer", &decision, "First"]);
    forge(&away, &["answer", &decision, "Second"]);
    let (from_home, from_away) = (exported(&home), exported(&away));
    for (folder, beads) in [(&home, from_away), (&away, from_home)] {
        let said = warnings_of_import(folder, &beads);
        assert!(said.contains(&format!("{decision} is answered differently in the file")), "{said}");
        assert_eq!(decision_on(folder, "a")["answer"], "First");
        assert_eq!(exported(folder)[0]["metadata"]["forge_card"]["fields"]["card"]["asks"][0]["resolution"], "First");
    }
}

#[test]
fn an_edit_to_a_decision_in_the_file_is_imported_and_never_overwritten() {
    let scratch = scratch();
    import(&scratch, &[bead("a", "open", &[])]);
    let decision = forge(&scratch, &["ask", "a", "Which?", "--decision", "--option=One"]);
    let edit = |pointer: &str, value: Value| {
        let mut beads = exported(&scratch);
        *beads[0].pointer_mut(pointer).unwrap() = value;
        let file = scratch.write("code/out.jsonl", json_lines(&beads));
        let refusal = format!(
            "error: {} has beads or edits that the cards lack (a); import the file, or move it away first",
            file.display()
        );
        check_failure(&scratch, &["export", "--to-beads", file.to_str().unwrap()], 1, &refusal);
        warnings_of_import(&scratch, &beads)
    };
    let edit_decision = |field: &str, value| edit(&format!("/metadata/forge_card/fields/card/asks/0/{field}"), value);
    assert_eq!(edit_decision("question", "Which one?".into()), "");
    assert_eq!(edit_decision("options", json!(["One", "Two"])), "");
    assert!(edit("/status", "open".into()).contains("a was opened in the file, but a decision still holds it"));
    assert_eq!(states(&scratch), ["a blocked"]);
    forge(&scratch, &["answer", &decision, "One"]);
    assert_eq!(edit_decision("resolution", "Two".into()), "");
    let ask = decision_on(&scratch, "a");
    assert_eq!(json!([ask["question"], ask["options"], ask["answer"]]), json!(["Which one?", ["One", "Two"], "Two"]));
    assert_eq!(exported(&scratch)[0]["status"], "open");
}

#[test]
fn what_the_released_forge_exported_still_imports() {
    let scratch = scratch();
    let mut failed = bead("a", "blocked", &[]);
    failed["card"] = json!({"status": "failed", "type": "subtask"});
    import(&scratch, &[failed]);
    let card = json(&scratch, &["task", "show", "a"]);
    assert_eq!([&card["status"], &card["type"]], ["failed", "subtask"]);
}

fn send_to_bd(from: &Scratch, tracker: &Scratch) {
    exported(from);
    tracker.run("tracked", "bd", &["import", from.path("code/out.jsonl").to_str().unwrap()]);
}

fn beads_in_bd(tracker: &Scratch) -> Vec<Value> {
    tracker.run("tracked", "bd", &["export"]).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn real_bd_gives_back_the_cards_as_they_were() {
    let (home, away) = (scratch(), scratch());
    let Some(()) = home.init_bd("tracked", "shop") else { return };
    forge(&home, &["init", "--cards", "--prefix=shop"]);
    let create = |title: &str, more: &[&str]| forge(&home, &[&["task", "create", title], more].concat());
    let epic = create("Epic", &["-dAll", "-tepic", "--acceptance=One", "--acceptance=Two", "--context=Why"]);
    let draft = create("Draft", &[]);
    let failed = create("Failed", &["-dDo", "--label=z,a"]);
    let kid = create("Kid", &["-dDo", "--parent", &epic]);
    let last = create("Last", &["-dDo", "--depends-on", &failed, "--depends-on", &draft]);
    forge(&home, &["task", "update", &failed, "--assignee=alpha", "--status=in_progress", "--comment=On it"]);
    forge(&home, &["task", "update", &failed, "--status=failed", "--comment=No luck"]);
    let decision = forge(&home, &["ask", &epic, "Which?", "--decision"]);
    send_to_bd(&home, &home);
    forge(&home, &["task", "update", &last, "--defer=2999-01-01"]);
    let before = card_files(&home);
    send_to_bd(&home, &home);
    let back = beads_in_bd(&home);
    assert_eq!(import(&home, &back), "0 added, 0 updated, 5 left as they were");
    assert_eq!(card_files(&home), before);

    assert_eq!(warnings_of_import(&away, &back), "");
    assert_eq!(states(&away), states(&home));
    assert_eq!(decision_on(&away, &epic), decision_on(&home, &epic));
    let epic_there = read_lines(&away, "code/.ringmaster/epics.jsonl").remove(0);
    assert_eq!(json!([epic_there["acceptance_criteria"], epic_there["context"]]), json!([["One", "Two"], "Why"]));
    forge(&away, &["answer", &decision, "This"]);
    assert_eq!(json(&away, &["task", "show", &kid])["state"], "ready");

    // One field changes on each side, and bd's way of writing the rest is no change.
    home.run("tracked", "bd", &["update", &failed, "--title=Renamed"]);
    forge(&home, &["task", "update", &failed, "--priority=0"]);
    assert_eq!(warnings_of_import(&home, &beads_in_bd(&home)), "");
    let card = json(&home, &["task", "show", &failed]);
    assert_eq!(
        json!([card["title"], card["priority"], card["status"], card["labels"], column(&card["comments"], "text")]),
        json!(["Renamed", 0, "failed", ["a", "z"], ["On it", "No luck"]])
    );
}

#[test]
fn real_bd_takes_each_export_and_follows_a_decisions_hold() {
    let (home, other) = (scratch(), scratch());
    let Some(()) = home.init_bd("tracked", "shop") else { return };
    import(&home, &[bead("shop-a", "open", &[]), child("shop-b", &["shop-a"]), bead("shop-c", "open", &[])]);
    import(&other, &[bead("shop-d", "open", &[])]);
    forge(&home, &["task", "update", "shop-c", "--comment=Mine"]);
    forge(&other, &["task", "update", "shop-d", "--comment=Theirs"]);
    send_to_bd(&home, &home);
    send_to_bd(&other, &home);
    let decision = forge(&home, &["ask", "shop-a", "Which?", "--decision"]);
    send_to_bd(&home, &home);
    assert_eq!(column(&json!(by_id(beads_in_bd(&home))), "status"), ["blocked", "blocked", "open", "open"]);

    // A teammate's edit is later than the answer, so the answer's time alone would not do.
    forge(&home, &["answer", &decision, "This"]);
    home.run("tracked", "bd", &["update", "shop-b", "--title=Renamed"]);
    import(&home, &beads_in_bd(&home));
    send_to_bd(&home, &home);
    let beads = by_id(beads_in_bd(&home));
    assert_eq!(column(&json!(beads), "status"), ["open"; 4]);
    assert_eq!(beads[1]["title"], "Renamed");
    let comments: Vec<_> = beads.iter().map(|bead| bead["comment_count"].clone()).collect();
    assert_eq!(comments, [2, 0, 1, 1]);
}

#[test]
fn a_bead_that_changes_gets_a_later_second_however_soon() {
    let scratch = scratch();
    let mut beads = [bead("a", "open", &[]), child("b", &["a"])];
    beads[1]["updated_at"] = "2999-01-01T00:00:00Z".into();
    import(&scratch, &beads);
    let decision = forge(&scratch, &["ask", "a", "Which?", "--decision"]);
    let held = exported(&scratch);
    assert_eq!(exported(&scratch)[1], held[1]);
    forge(&scratch, &["answer", &decision, "This"]);
    let times = [held[1]["updated_at"].clone(), exported(&scratch)[1]["updated_at"].take()];
    assert_eq!(times, ["2999-01-01T00:00:01Z", "2999-01-01T00:00:02Z"]);
}
