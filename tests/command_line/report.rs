//! `forge report`, what finished tasks show, and reports on a schedule.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use forge_model::Timestamp;
use forge_testkit::{Scratch, Served, bead, eventually, json_lines};
use serde_json::{Value, json};

use crate::{NAME, check_failure, column, forge, json, scratch};

fn closed(id: &str, at: impl ToString, reason: &str) -> Value {
    let mut task = bead(id, "closed", &[]);
    task["closed_at"] = at.to_string().into();
    task["close_reason"] = reason.into();
    task
}

fn spend(scratch: &Scratch, project: &str, bead: Option<&str>, at: &str, dollars: u64) {
    let message = json!({"model": "claude-sonnet-5-6", "usage": {"output_tokens": dollars * 100_000}});
    let folder = scratch.path(&format!("code/{project}"));
    let line = json!({"type": "assistant", "timestamp": at, "bead_id": bead, "cwd": folder, "message": message});
    scratch.append("home/.forge/logs/one.log", json_lines(&[line]));
}

fn with_an_october() -> Scratch {
    let scratch = scratch();
    let tasks = [
        closed("before", "2026-09-30T23:59:00Z", "Closed"),
        closed("round", "2026-10-01T10:00:00Z", "Rounds *once*,\non the <sum>"),
        closed("given-up", "2026-10-02T23:59:00Z", "Dropped after 3 attempts"),
        closed("after", "2026-10-03T00:00:00Z", "Closed"),
        bead("left", "in_progress", &[]),
        bead("ready", "open", &[]),
    ];
    scratch.write_beads("code/shop", &tasks);
    scratch.write_beads("code/quiet", &[bead("q", "open", &[])]);
    spend(&scratch, "shop", Some("round"), "2026-09-30T12:00:00Z", 2);
    spend(&scratch, "shop", Some("round"), "2026-10-01T09:00:00Z", 1);
    spend(&scratch, "shop", None, "2026-10-02T09:00:00Z", 4);
    spend(&scratch, "elsewhere", None, "2026-10-02T09:01:00Z", 8);
    scratch
}

const OCTOBER: [&str; 5] = ["report", "--since", "2026-10-01", "--until", "2026-10-02"];

#[test]
fn it_has_what_closed_and_why_what_stalled_and_the_cost_in_each_form() {
    let scratch = with_an_october();
    let report = json(&scratch, &OCTOBER);
    let shop = &report["projects"][1];
    assert_eq!((column(&report["projects"], "name"), &report["warnings"]), (vec!["quiet", "shop"], &json!([])));
    assert_eq!(column(&shop["closed"], "id"), ["given-up", "round"]);
    assert_eq!(column(&shop["closed"], "outcome"), ["dropped", "done"]);
    assert_eq!((&shop["closed"][0]["totals"], &shop["closed"][1]["totals"]["cost_usd"]), (&Value::Null, &json!(3.0)));
    assert_eq!([&shop["totals"]["cost_usd"], &report["totals"]["cost_usd"]], [5.0, 5.0]);

    let markdown = "# FORGE report\n\n\
        2026-10-01 to 2026-10-02 (UTC): 2 tasks closed, 1 stalled, $5.00 spent.\n\n\
        ## shop\n\n2 tasks closed, 1 stalled, $5.00 spent.\n\n\
        ### Stalled\n\n- **left** Task left\n  - It is in progress, and no worker is on it\n\n\
        ### Closed\n\n- **given-up** Task given-up (dropped, –)\n  - Dropped after 3 attempts\n\
        - **round** Task round ($3.00)\n  - Rounds \\*once\\*, on the &lt;sum&gt;";
    assert_eq!(forge(&scratch, &[&OCTOBER[..], &["--markdown"]].concat()), markdown);
    let text = forge(&scratch, &OCTOBER);
    assert!(text.ends_with("ago, $3.00)\n      Rounds *once*, on the <sum>") && !text.contains("quiet"), "{text}");

    let served = Served::start(scratch.command(NAME).current_dir(scratch.path("code")));
    assert_eq!(served.json("report?since=2026-10-01&until=2026-10-02"), report);
    assert_eq!(served.text("/api/v1/report?since=2026-10-01&until=2026-10-02&format=markdown").trim_end(), markdown);
    let in_tokyo = served.json("report?since=2026-10-01&until=2026-10-02&tz=Asia/Tokyo&workspace=shop");
    assert_eq!(column(&in_tokyo["projects"][0]["closed"], "id"), ["round", "before"]);

    let sentence = "error: \"2026-09-01\" is not the end of this period; use 2026-10-01 or a later day";
    check_failure(&scratch, &["report", "--since", "2026-10-01", "--until", "2026-09-01"], 2, sentence);
    check_failure(&scratch, &["report", "--workspace", "x"], 2, "error: \"x\" is not a workspace; use quiet or shop");
}

#[test]
fn since_last_starts_from_the_last_report_that_left_nothing_out() {
    let scratch = scratch();
    let now = Timestamp::now();
    let earlier = closed("earlier", now - Duration::from_hours(2), "");
    scratch.write_beads("code", std::slice::from_ref(&earlier));
    let since_last = || json(&scratch, &["report", "--since", "last"])["projects"][0]["closed"].clone();
    forge(&scratch, &["report", "--until", "yesterday"]);
    assert_eq!(column(&since_last(), "id"), ["earlier"]);
    scratch.write_beads("code", &[earlier, closed("later", Timestamp::now(), "")]);
    assert_eq!(column(&since_last(), "id"), ["later"]);
}

#[test]
fn a_decision_stalls_its_task_and_its_words_stay_out() {
    let scratch = scratch();
    forge(&scratch, &["init", "--cards"]);
    let task = forge(&scratch, &["task", "create", "Round", "--description", "d"]);
    forge(&scratch, &["ask", &task, "Is the password swordfish?", "--decision"]);
    let report = json(&scratch, &["report"]);
    let stalled = &report["projects"][0]["stalled"];
    assert_eq!((column(stalled, "id"), column(stalled, "kind")), (vec![&*task], vec!["decision"]));
    assert!(!report.to_string().contains("swordfish"));

    assert_eq!(
        json(&scratch, &["logs", "--since", "1h", "--search", "Raised"])["entries"].as_array().unwrap().len(),
        1
    );
    assert_eq!(json(&scratch, &["logs", "--since", "2999-01-01"])["entries"], json!([]));
}

#[test]
fn finished_tasks_have_their_time_outcome_and_cost() {
    let scratch = with_an_october();
    let arguments = ["tasks", "--state", "done", "--sort", "closed", "--since", "2026-10-01"];
    let tasks = &json(&scratch, &arguments)["tasks"];
    assert_eq!(column(tasks, "id"), ["after", "given-up", "round"]);
    assert_eq!(column(tasks, "outcome"), ["done", "dropped", "done"]);
    assert_eq!(
        (&tasks[2]["closed_at"], &tasks[2]["totals"]["cost_usd"]),
        (&json!("2026-10-01T10:00:00Z"), &json!(3.0))
    );
    let table = forge(&scratch, &arguments);
    let last: Vec<&str> = table.lines().last().unwrap().split_whitespace().take(7).collect();
    assert_eq!(last, ["2026-10-01", "10:00", "UTC", "round", "shop", "done", "$3.00"]);
    assert_eq!(json(&scratch, &["tasks", "--since", "2026-01-02"])["total"], 0);
    assert_eq!(json(&scratch, &["tasks", "--since", "2026-01-01"])["total"], 3);
}

/// A stand-in for a service, on loopback, that gives each request's body. It refuses the first `failures`.
fn service(failures: usize) -> (String, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}/", listener.local_addr().unwrap());
    let (heard, bodies) = channel();
    std::thread::spawn(move || {
        for (number, stream) in listener.incoming().flatten().enumerate() {
            let mut reader = BufReader::new(&stream);
            let headers: Vec<String> =
                (&mut reader).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            let length = headers.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).unwrap();
            let body = std::io::read_to_string(reader.take(length)).unwrap();
            let status = if number < failures { "500 No" } else { "200 OK" };
            write!(&stream, "HTTP/1.1 {status}\r\ncontent-length: 0\r\nconnection: close\r\n\r\n").unwrap();
            if number >= failures {
                let _ = heard.send(body);
            }
        }
    });
    (address, bodies)
}

#[test]
fn a_scheduled_report_is_sent_once_masked_and_after_a_failure() {
    // Made up, and in two parts so that no scanner takes this file for a leak.
    const KEY: &str = concat!("ghp_", "x7Kq9ZpL2mVw8RtY4nBc6HdJ3sFg5AeU1iOo");
    let scratch = scratch();
    let hours_ago = |hours| Timestamp::now() - Duration::from_hours(hours);
    let mut tasks = vec![closed("old", hours_ago(40), ""), closed("due", hours_ago(7), &format!("Revoked {KEY}"))];
    tasks.extend((0..300).map(|number| closed(&format!("many-{number}"), hours_ago(8), "")));
    tasks.push(closed("next", hours_ago(2), ""));
    scratch.write_beads("code", &tasks);
    assert!(forge(&scratch, &["report"]).contains("Revoked [secret]"));
    let (webhook, to_the_webhook) = service(1);
    let (ntfy, to_ntfy) = service(0);
    let schedule = |at: Timestamp| {
        let alerts =
            json!({"webhook": webhook, "ntfy": ntfy, "kinds": [], "report": {"at": at.strftime("%H:%M").to_string()}});
        scratch.write("home/.forge/config.yaml", json!({"alerts": alerts}).to_string());
    };
    let next = |bodies: &Receiver<String>| eventually("a report arrives", || bodies.try_recv().ok());
    let start = || Served::start(scratch.command(NAME).current_dir(scratch.path("code")));

    schedule(hours_ago(6));
    let mut first = start();
    let sent: Value = serde_json::from_str(&next(&to_the_webhook)).unwrap();
    let ids = column(&sent["report"]["projects"][0]["closed"], "id");
    assert_eq!((ids[0], ids.len()), ("due", 301));
    assert!(sent["text"].as_str().unwrap().contains("Revoked \\[secret\\]") && !sent.to_string().contains(KEY));
    assert!(sent["link"].as_str().unwrap().contains("/report?since="));
    let brief = next(&to_ntfy);
    assert!(brief.len() < 4_096 && brief.contains("301 tasks closed") && brief.ends_with("more lines\n"), "{brief}");
    first.stop();

    // Had a restart sent the first again, that would be the next to arrive.
    let second = start();
    second.json("report");
    schedule(hours_ago(1));
    let sent: Value = serde_json::from_str(&next(&to_the_webhook)).unwrap();
    assert_eq!(column(&sent["report"]["projects"][0]["closed"], "id"), ["next"]);
    assert!(next(&to_ntfy).contains("1 task closed"));
}
