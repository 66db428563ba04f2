//! A peer that lies or floods. Each is the real one, with its output rewritten on the way.

use super::*;
use crate::runs::{said, task_state};
use crate::steering::received;

fn rewrite(hub: &Scratch, name: &str, host: &Scratch, expression: &str) {
    set_link(hub, name, &format!("{} | sed -u -E '{expression}'", peer_on(host)));
}

#[test]
fn it_cannot_pass_its_workers_off_as_another_machines() {
    let hub = machine("");
    let [good, bad] = ["good", "bad"].map(|name| new_host(&hub, name));
    for machine in [&hub, &good, &bad] {
        start_agent(machine, "alpha");
    }
    let real_id = json(&hub, &["workers", "--host", "good"])["workers"][0]["id"].take();
    let own_id = json(&bad, &["workers"])["workers"][0]["id"].take();
    rewrite(&hub, "bad", &bad, &format!(r#"s|"host":"local"|"host":"good"|g; s|{own_id}|{real_id}|g"#));
    assert_eq!(rows(&json(&hub, &["workers"])), ["alpha@bad idle", "alpha@good idle", "alpha@local idle"]);
    said(&hub, &["worker", "send", "alpha@bad", "Hello"]);
    assert_eq!([received(&hub, "alpha"), received(&good, "alpha")], ["", ""]);
}

#[test]
fn it_cannot_ask_for_anything_or_change_a_project_that_it_only_has_a_clone_of() {
    let (hub, task) = project("");
    let bad = host_with_a_clone(&hub, "bad");
    forge(&bad, &["task", "close", &task]);
    assert_eq!(column(&json(&hub, &["tasks"])["tasks"], "state"), ["ready"]);
    rewrite(&hub, "bad", &bad, r#"s|^\{"Changes".*|{"Request":[1,{"Recall":"x"}]}|"#);
    let host = listed(&json(&hub, &["hosts"]), "bad");
    assert!(host["state"] == "stale" && host["problem"].to_string().contains("cannot read"), "{host}");
    assert_eq!(task_state(&hub, &task), "ready");
}

#[test]
fn what_it_says_stays_text_and_a_flood_is_cut_off() {
    let hub = machine("");
    let [good, bad] = ["good", "bad"].map(|name| new_host(&hub, name));
    start_agent(&good, "alpha");
    start_agent(&bad, "beta");
    rewrite(&hub, "bad", &bad, r#"s|"name":"beta"|"name":"\\u001b]0;title\\u0007<b>"|g"#);
    let table = forge(&hub, &["workers"]);
    assert!(table.contains("<b>") && !table.contains(['\x1b', '\x07']), "{table:?}");

    set_link(&hub, "bad", &format!("{} </dev/null; exec tr '\\0' x </dev/zero", peer_on(&bad)));
    let hosts = json(&hub, &["hosts"]);
    assert!(listed(&hosts, "bad")["problem"].to_string().contains("longer than 64 MiB"), "{hosts}");
    assert_eq!(listed(&hosts, "good")["state"], "live");
}
