//! Decisions and questions, on cards and on the real bd.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::Value;

use crate::steering::{received, with_agents};
use crate::{NAME, check_failure, column, forge, json, read_lines, scratch};

#[test]
fn a_card_is_held_until_its_last_decision_is_answered_and_a_question_holds_nothing() {
    let scratch = scratch();
    forge(&scratch, &["init", "--cards"]);
    let [a, b] = ["A", "B"].map(|title| forge(&scratch, &["task", "create", title, "--description", "d"]));
    forge(&scratch, &["task", "create", "C", "--description", "d", "--depends-on", &b]);
    let ask = |task: &str, more: &[&str]| forge(&scratch, &[&["ask", task, "- Which one?"], more].concat());
    let state = |id: &str| json(&scratch, &["task", "show", id])["state"].clone();
    assert!(ask(&a, &["--urgency", "high", "--default", "x"]).starts_with(&format!("{a}-q1")));
    assert_eq!(state(&a), "ready");
    let ids = [(&a, "x"), (&a, "y"), (&b, "z")].map(|(task, option)| ask(task, &["--decision", "--option", option]));
    assert_eq!(ids.each_ref().map(|id| &id[..id.len() - 4]), [format!("{a}-d1"), format!("{a}-d2"), format!("{b}-d1")]);
    let inbox = json(&scratch, &["attention"]);
    assert_eq!(column(&inbox["items"], "kind"), ["decision", "decision", "decision", "question"]);
    assert_eq!(inbox["items"][0]["ask"]["id"], ids[2]);

    forge(&scratch, &["answer", &ids[0], "x"]);
    assert_eq!(state(&a), "blocked");
    assert!(forge(&scratch, &["answer", &ids[1], "y"]).ends_with(&format!("{a} is ready now")));
    check_failure(
        &scratch,
        &["answer", &ids[1], "no"],
        1,
        &format!("error: {} has been answered by owner, and that stands: y", ids[1]),
    );
    let stored = &read_lines(&scratch, "code/.ringmaster/decisions.jsonl")[1];
    assert!(stored["blocks"] == a && stored["resolution"] == "y" && stored["resolved_at"].is_string());
    assert!(column(&json(&scratch, &["task", "show", &a])["comments"], "text").pop().unwrap().ends_with("Answer: y"));
}

#[test]
fn of_answers_at_once_one_wins_and_reaches_the_agent_that_waits() {
    let scratch = scratch();
    forge(&scratch, &["init", "--cards"]);
    let task = forge(&scratch, &["task", "create", "A", "--description", "d"]);
    let mut asking = scratch.command(NAME);
    asking.args(["ask", &task, "Which?", "--wait"]).current_dir(scratch.path("code")).stdout(Stdio::piped());
    let mut agent = asking.spawn().unwrap();
    let mut printed = BufReader::new(agent.stdout.take().unwrap()).lines().map(Result::unwrap);
    let id = printed.next().unwrap();
    let answers = ["1", "2", "3", "4"].map(|text| {
        let mut answering = scratch.command(NAME);
        answering
            .args(["answer", &id, text])
            .current_dir(scratch.path("code"))
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        (text, answering.spawn().unwrap())
    });
    let won: Vec<_> =
        answers.into_iter().filter_map(|(text, mut child)| child.wait().unwrap().success().then_some(text)).collect();
    assert_eq!(printed.collect::<Vec<_>>(), won);
    assert!(agent.wait().unwrap().success() && won.len() == 1);
}

#[test]
fn the_real_bd_agrees_on_what_is_ready_and_stays_the_store() {
    let scratch = scratch();
    let Some(()) = scratch.init_bd("code", "shop") else { return };
    scratch.run("code", "bd", &["create", "--id=shop-a", "--title=A"]);
    let ready = || {
        serde_json::from_str::<Value>(&scratch.run("code", "bd", &["ready", "--json"]))
            .unwrap()
            .as_array()
            .unwrap()
            .len()
    };
    let ids = [(); 2].map(|()| forge(&scratch, &["ask", "shop-a", "Which?", "--decision"]));
    let listing = json(&scratch, &["tasks"]);
    assert_eq!((ready(), &listing["workspaces"][0]["tracker"]), (0, &"bd".into()));
    assert_eq!(listing["tasks"][0]["blocked_by"], serde_json::json!(ids));
    forge(&scratch, &["answer", &ids[0], "This"]);
    assert_eq!(ready(), 0);
    assert!(forge(&scratch, &["answer", &ids[1], "That"]).ends_with("shop-a is ready now"));
    assert_eq!(ready(), 1);
}

#[test]
fn an_answer_is_typed_to_the_worker_on_its_task_and_to_no_other() {
    let scratch = with_agents(&["alpha", "beta"]);
    forge(&scratch, &["init", "--cards"]);
    let task = forge(&scratch, &["task", "create", "A", "--description", "d"]);
    forge(&scratch, &["task", "update", &task, "--assignee", "alpha", "--status", "in_progress"]);
    let id = forge(&scratch, &["ask", &task, "Which?", "--decision"]);
    assert!(forge(&scratch, &["answer", &id, "That one"]).ends_with("Sent a message to alpha"));
    assert!(received(&scratch, "alpha").contains(&format!("You asked, in {id}: Which?\rAnswer: That one")));
    assert_eq!(received(&scratch, "beta"), "");
}
