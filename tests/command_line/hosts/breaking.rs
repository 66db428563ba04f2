//! Hosts that hang, drop, or are not what the hub expects.

use forge_testkit::{peer, signal};
use rustix::process::Signal;

use super::*;
use crate::runs::{inbox, refused, said, task_state};
use crate::steering::received;

#[test]
fn a_hung_host_keeps_its_rows_and_claims_delays_no_other_and_catches_up() {
    let (hub, task) = project("");
    let [big, small] = ["big", "small"].map(|name| host_with_a_clone(&hub, name));
    start_agent(&big, "alpha");
    start_agent(&small, "beta");
    forge(&hub, &["worker", "assign", "alpha", &task]);
    spend(&big, "there-1", 1);
    keep_the_peers_id(&hub, "big", &big);
    let server = serve(&hub);
    eventually("both are listed", || (rows(&server.json("workers")).len() == 2).then_some(()));
    eventually("its spend has come", || (server.json("costs")["totals"]["cost_usd"] == 1.0).then_some(()));

    let hung = peer_id(&hub);
    set_link(&hub, "big", "exec sleep 600");
    signal(hung, Signal::STOP);
    spend(&big, "there-2", 2);
    start_agent(&small, "gamma");
    assert!(once_host_is(&server, "big", "stale")["as_of"].is_string());
    // The server, and a command that has never heard from it.
    for (workers, attention) in
        [(server.json("workers"), server.json("attention")), (json(&hub, &["workers"]), json(&hub, &["attention"]))]
    {
        assert_eq!(rows(&workers), ["alpha@big idle", "beta@small idle", "gamma@small idle"]);
        let is_stale = |worker: &&Value| worker["stale_since"].is_string();
        let stale: Vec<_> = workers["workers"].as_array().unwrap().iter().filter(is_stale).collect();
        assert_eq!(json!([stale.len(), stale[0]["name"], stale[0]["bead"]]), json!([1, "alpha", task]));
        assert_eq!(column(&attention["items"], "kind"), ["host"]);
    }
    assert_eq!(task_state(&hub, &task), "active");
    refused(&hub, &["worker", "send", "alpha", "Hello"], "big does not answer, so nothing was sent to it");

    keep_the_peers_id(&hub, "big", &big);
    once_host_is(&server, "big", "live");
    eventually("it has caught up", || (server.json("costs")["totals"]["cost_usd"] == 3.0).then_some(()));
    assert_eq!(json(&hub, &["costs"])["totals"], json(&big, &["costs"])["totals"]);
    assert_eq!(inbox(&hub), [""; 0]);
}

#[test]
fn an_order_whose_answer_is_lost_is_unknown_until_the_host_says_and_is_done_once() {
    let hub = machine("");
    let big = new_host(&hub, "big");
    start_agent(&big, "alpha");
    set_link(&hub, "big", &format!("{} | sed -u '/\"Executed\"/Q'", peer_on(&big)));
    let (has_worked, words) = said(&hub, &["worker", "send", "alpha", "Once"]);
    assert!(!has_worked && words.contains("not known"), "{words}");
    set_link(&hub, "big", "exit 1");
    assert_eq!(json(&hub, &["audit"])["actions"][0]["outcome"], "unknown");

    set_link(&hub, "big", &format!("exec {}", peer_on(&big)));
    let settled = &json(&hub, &["audit"])["actions"][0];
    assert_eq!(json!([settled["outcome"], settled["result"]]), json!(["done", ["Sent a message to alpha on big"]]));
    assert_eq!(received(&big, "alpha"), "\x1b[200~Once\x1b[201~\r");
}

#[test]
fn an_order_that_never_arrived_is_said_not_to_be_done() {
    let hub = machine("");
    let big = new_host(&hub, "big");
    start_agent(&big, "alpha");
    set_link(&hub, "big", &format!("sed -u '/\"Confirm\"/Q' | {}", peer_on(&big)));
    assert!(!said(&hub, &["worker", "send", "alpha", "Never"]).0);
    let server = serve(&hub);
    let settled = eventually("the server has asked", || {
        Some(server.json("audit")["actions"][0].take()).filter(|action| action["outcome"] != "unknown")
    });
    assert!(settled["outcome"] == "refused" && settled["result"].to_string().contains("nothing was done"), "{settled}");
    assert_eq!(received(&big, "alpha"), "");
}

#[test]
fn each_cause_has_its_sentence() {
    let hub = machine("");
    let big = new_host(&hub, "big");
    let problem = |script: &str| {
        set_link(&hub, "big", script);
        listed(&json(&hub, &["hosts"]), "big")["problem"].as_str().unwrap_or("none").to_owned()
    };
    let peer = peer_on(&big);
    let cases = [
        (format!(r"printf 'Welcome\n\377$ '; echo oops >&2; exec {peer}"), "none"),
        ("exec forge peer".into(), "FORGE is not installed there"),
        (
            r#"echo 'forge-peer {"protocol": 99, "version": "9.0.0"}'; sleep 600"#.into(),
            "another version of FORGE, 9.0.0",
        ),
        ("echo Your password has expired >&2; exit 3".into(), "Your password has expired"),
        ("seq 1000000".into(), "print"),
    ];
    for (script, part) in cases {
        let said = problem(&script);
        assert!(said.contains(part), "{script}: {said}");
    }
    big.write("home/.forge/config.yaml", "workers: [");
    assert!(problem(&format!("exec {peer}")).contains("config.yaml"));
    let checks = said(&hub, &["doctor"]);
    assert!(!checks.0 && checks.1.contains("FORGE cannot start there"), "{checks:?}");
    refused(&hub, &["hosts", "add", "other", "--", "no-such-program"], "other was not added");
    refused(&hub, &["hosts", "add", "other", "--ssh", "-oProxyCommand=x"], "is not an SSH destination");
    assert_eq!(column(&json(&hub, &["hosts"])["hosts"], "name"), ["big"]);
}

#[test]
fn a_host_whose_clock_is_wrong_is_steered_and_the_difference_is_named() {
    let Some(library) = peer("FORGE_TEST_FAKETIME") else { return };
    let hub = machine("");
    let big = new_host(&hub, "big");
    start_agent(&big, "alpha");
    for (offset, words) in [("+3h", "ahead"), ("-3h", "behind")] {
        let faked = format!(
            "LD_PRELOAD={} FAKETIME={offset} FAKETIME_DONT_FAKE_MONOTONIC=1 NO_FAKE_STAT=1 TZ=",
            library.display()
        );
        set_link(&hub, "big", &format!("exec {}", peer_on(&big).replace("TZ=", &faked)));
        let warnings = json(&hub, &["workers"])["warnings"].to_string();
        assert!(warnings.contains("clock") && warnings.contains(words), "{warnings}");
        forge(&hub, &["worker", "send", "alpha", words]);
        assert!(received(&big, "alpha").contains(words));
    }
}
