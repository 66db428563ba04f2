//! Several machines. Each has a real FORGE, tmux and git of its own, and its agents are stand-in scripts.
//!
//! Outside `ssh` and `pods`, a host is reached by a script that runs `forge peer` in its scratch environment.

mod breaking;
mod busy_hub;
mod distrust;
mod pods;
mod projects;
mod rights;
mod runs;
mod ssh;
mod workers;

use forge_testkit::{Scratch, Served, eventually, transcript_line};
use serde_json::{Value, json};

use crate::runs::{machine, project, read};
use crate::steering::AGENT;
use crate::{NAME, column, forge, json};

/// The shell words that run `forge peer` on that machine.
fn peer_on(host: &Scratch) -> String {
    let variables: Vec<String> = host.variables().into_iter().map(|(name, value)| format!("{name}={value}")).collect();
    format!(
        "env -i -C {} {} {}",
        host.path("home").display(),
        variables.join(" "),
        host.path("bin/panel peer").display()
    )
}

/// Makes this script the way to the host, for each connection from now on.
fn set_link(hub: &Scratch, name: &str, script: &str) {
    hub.stand_in(&format!("to-{name}"), script);
}

/// The link writes its own id to `home/peer` on the hub, and then becomes the peer.
fn keep_the_peers_id(hub: &Scratch, name: &str, host: &Scratch) {
    set_link(hub, name, &format!("echo $$ > $HOME/peer; exec {}", peer_on(host)));
}

fn peer_id(hub: &Scratch) -> u32 {
    read(hub, "home/peer").trim().parse().unwrap()
}

fn connect(hub: &Scratch, name: &str, host: &Scratch) {
    set_link(hub, name, &format!("exec {}", peer_on(host)));
    host.write("code/.keep", "");
    let code = host.path("code");
    forge(hub, &["hosts", "add", name, "--workspace", code.to_str().unwrap(), "--", &format!("to-{name}")]);
}

fn new_host(hub: &Scratch, name: &str) -> Scratch {
    let host = machine("");
    connect(hub, name, &host);
    host
}

/// Its clone has no way back to the hub's, as on another machine.
fn clone_into(host: &Scratch, from: &Scratch) {
    host.git("", &["clone", "-q", from.path("code").to_str().unwrap(), "code"]);
    host.git("code", &["remote", "remove", "origin"]);
}

pub fn host_with_a_clone(hub: &Scratch, name: &str) -> Scratch {
    let host = machine("");
    clone_into(&host, hub);
    connect(hub, name, &host);
    host
}

/// What reaches it is in the file named after its session.
fn start_agent(machine: &Scratch, session: &str) {
    machine.stand_in("claude", AGENT);
    machine.write("code/.keep", "");
    let command = format!("exec claude {}", machine.path(session).display());
    machine.tmux(&["new-session", "-d", "-s", session, "-c", machine.path("code").to_str().unwrap(), &command]);
    let is_idle = |worker: &Value| worker["name"] == session && worker["state"] == "idle";
    eventually("the agent is idle", || {
        json(machine, &["workers", "--host", "local"])["workers"].as_array().unwrap().iter().any(is_idle).then_some(())
    });
}

fn serve(hub: &Scratch) -> Served {
    hub.run("code", "ls", &[]);
    Served::start(hub.command(NAME).current_dir(hub.path("code")))
}

/// Each as `NAME@HOST STATE`, in the order of the alphabet.
fn rows(listing: &Value) -> Vec<String> {
    let [names, hosts, states] = ["name", "host", "state"].map(|field| column(&listing["workers"], field));
    let mut rows: Vec<_> = (0..names.len()).map(|at| format!("{}@{} {}", names[at], hosts[at], states[at])).collect();
    rows.sort();
    rows
}

fn listed(listing: &Value, name: &str) -> Value {
    listing["hosts"].as_array().unwrap().iter().find(|host| host["name"] == name).cloned().unwrap_or_default()
}

#[track_caller]
fn once_host_is(server: &Served, name: &str, state: &str) -> Value {
    eventually(&format!("{name} is {state}"), || {
        Some(listed(&server.json("hosts"), name))
            .filter(|host| host["state"] == state && host["is_connecting"] == false)
    })
}

/// Logs a call in the machine's project.
fn spend(machine: &Scratch, call: &str, dollars: u64) {
    let line = transcript_line(call, "2026-10-01T12:00:00Z", dollars * 100_000);
    let line = line.replace("/home/dev/shop", machine.path("code").to_str().unwrap());
    let talk = call.split('-').next().unwrap();
    machine.append(&format!("home/.claude/projects/code/{talk}.jsonl"), line.replace("\"s1\"", &format!("\"{talk}\"")));
}

fn dollars(report: &Value) -> Value {
    let row = |row: &Value| (row["key"].as_str().unwrap().to_owned(), row["cost_usd"].clone());
    Value::Object(report["rows"].as_array().unwrap().iter().map(row).collect())
}

fn dollars_by(machine: &Scratch, by: &str) -> Value {
    dollars(&json(machine, &["costs", "--by", by]))
}
