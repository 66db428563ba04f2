//! The real ssh and sshd, with each host in namespaces of its own.

use std::path::Path;

use forge_testkit::{Network, SshHost};

use super::*;
use crate::runs::{
    SPEND, create, create_epic, equip, finish_with, gate, inbox, landed, once, once_so, read, refused, said, task_state,
};

fn add(hub: &Scratch, host: &SshHost) -> (bool, String) {
    let code = host.scratch.write("code/.keep", "").with_file_name("");
    said(hub, &["hosts", "add", host.destination(), "--workspace", code.to_str().unwrap()])
}

#[test]
fn a_host_is_added_once_its_key_is_known_and_gets_forge_after_a_confirmation() {
    let (hub, _) = project("");
    let Some(network) = Network::start(&hub) else { return };
    let host = network.add_host("alpha");
    equip(&host.scratch, "");
    host.print_at_login("Welcome, with no end of line");
    host.forget_key();
    let (has_worked, words) = add(&hub, &host);
    assert!(!has_worked && words.contains("Its host key is not known; connect once with `ssh alpha`"), "{words}");
    assert_eq!(json(&hub, &["hosts"])["hosts"], json!([]));
    refused(&hub, &["hosts", "add", "nowhere"], "SSH cannot reach it");

    host.trust_key();
    let (has_worked, words) = add(&hub, &host);
    assert!(has_worked && words.contains("run `forge hosts install alpha`"), "{words}");
    refused(&hub, &["hosts", "install", "alpha"], "nothing was uploaded; --yes confirms it");
    assert!(!host.scratch.path("home/.local/bin/forge").exists());
    forge(&hub, &["hosts", "install", "alpha", "--yes"]);
    // It is replaced while it runs.
    let server = serve(&hub);
    once_host_is(&server, "alpha", "live");
    forge(&hub, &["hosts", "install", "alpha", "--yes"]);
    assert_eq!(listed(&json(&hub, &["hosts"]), "alpha")["state"], "live");
    assert_eq!(column(&json(&hub, &["audit"])["actions"], "outcome")[..3], ["done"; 3]);
}

#[test]
fn an_epic_runs_on_two_of_three_hosts_through_a_cut_link_and_nothing_is_lost_or_done_twice() {
    let (hub, _) = project("");
    let Some(network) = Network::start(&hub) else { return };
    let hosts = ["alpha", "beta", "gamma"].map(|name| {
        let host = network.add_host(name);
        equip(&host.scratch, "");
        host.scratch.install("forge", Path::new(env!("CARGO_BIN_EXE_forge")));
        clone_into(&host.scratch, &hub);
        assert!(add(&hub, &host).0);
        host
    });
    let [alpha, beta, gamma] = &hosts;
    spend(&gamma.scratch, "own-1", 5);
    let epic = create_epic(&hub);
    let first = [(); 2].map(|()| create(&hub, &["--parent", &epic]));
    let last = create(&hub, &["--parent", &epic, "--depends-on", &first[0], "--depends-on", &first[1]]);
    let server = serve(&hub);
    let script = format!(
        "{SPEND}; echo $FORGE_TASK >> $HOME/began; {}; uname -n > $FORGE_TASK.txt; {SPEND}; touch $HOME/ended",
        gate("go")
    );
    finish_with(&hub, &epic, &script, &["--host", "alpha", "--host", "beta", "--workers", "2", "--approve"]);
    let began = |host: &SshHost| read(&host.scratch, "home/began");
    let [cut_off, spared] =
        [alpha, beta].map(|host| eventually("its agent has begun", || began(host).lines().next().map(String::from)));

    alpha.cut();
    once_host_is(&server, "alpha", "stale");
    for host in [alpha, beta] {
        host.scratch.write("home/go", "");
    }
    once(&hub, &spared, "merged");
    assert!(alpha.scratch.path("home/ended").exists());
    once_so(&hub, &cut_off, "says that it waits", |run| run["reason"].to_string().contains("alpha"));
    assert_eq!(task_state(&hub, &cut_off), "active");
    assert_eq!(column(&server.json("attention")["items"], "kind"), ["host"]);

    alpha.restore();
    once(&hub, &cut_off, "merged");
    eventually("the epic is done", || (task_state(&hub, &epic) == "done").then_some(()));
    let mut begun: Vec<String> = hosts.iter().map(began).collect::<String>().lines().map(Into::into).collect();
    let mut tasks = [&first[..], &[last]].concat();
    begun.sort();
    tasks.sort();
    assert_eq!(begun, tasks);
    assert_eq!((landed(&hub).len(), read(&hub, &format!("code/{cut_off}.txt"))), (4, "alpha\n".into()));
    let own_total = |host: &SshHost| {
        let report: Value = serde_json::from_str(&host.run("code", "forge", &["costs", "--json"])).unwrap();
        (host.destination().to_owned(), report["totals"]["cost_usd"].clone())
    };
    let of_each = Value::Object(hosts.iter().map(own_total).collect());
    eventually("the server has all calls", || (dollars(&server.json("costs?by=host")) == of_each).then_some(()));
    assert_eq!(json(&hub, &["costs"])["totals"]["cost_usd"], 11.0);
    assert_eq!(inbox(&hub), [""; 0]);
}
