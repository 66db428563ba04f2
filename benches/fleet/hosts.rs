//! A hub with many peers, each a real `forge peer` with a tmux server of its own.

use std::fs;
use std::thread::sleep;
use std::time::{Duration, Instant};

use forge_testkit::{Scratch, Served, bead, eventually, transcript_line};
use serde_json::{Value, json};

use crate::table::{self, at_most, milliseconds, note, percentile};
use crate::{FORGE, server};

const WORKERS_EACH: usize = 20;
const PROMPTS: usize = 60;

pub fn measure(count: usize) {
    table::start(&format!("{count} peers with {WORKERS_EACH} workers each"));
    let hub = machine("local");
    let names: Vec<String> = (0..count).map(|number| format!("host-{number}")).collect();
    let peers: Vec<Scratch> = names.iter().map(|name| machine(name)).collect();
    let entries: Vec<Value> = names.iter().zip(&peers).map(|(name, peer)| entry(name, peer)).collect();
    hub.write("home/.forge/config.yaml", json!({"hosts": entries}).to_string());

    let start = Instant::now();
    let served = server::serve(&hub);
    eventually("all workers are idle", || {
        let idle = served.text("/api/v1/workers?limit=2000").matches(r#""state":"idle""#).count();
        (idle == (count + 1) * WORKERS_EACH).then_some(())
    });
    note("Start to all workers listed", milliseconds(start.elapsed()), "ms");

    // In turns, so that both meet the same load.
    let pair = |number: usize| {
        let worker = format!("agent-{}", number % WORKERS_EACH);
        [
            server::one_prompt_time(&hub, &served, &worker),
            server::one_prompt_time(&peers[number % count], &served, &worker),
        ]
    };
    let times: Vec<[f64; 2]> = (0..PROMPTS).map(pair).collect();
    for share in [50, 95] {
        let [local, remote] = [0, 1].map(|side| percentile(share, times.iter().map(|pair| pair[side])));
        note(&format!("Local prompt to inbox, p{share}"), local, "ms");
        at_most(&format!("A remote one takes longer by, p{share}"), remote - local, 100.0, "ms");
    }
    note("Told by a peer to inbox, p95", percentile(95, relay_times(&served, &peers[0])), "ms");

    let mut tab = crate::browser::Browser::start(&served, &["stay"]);
    tab.answer::<()>();
    sleep(Duration::from_secs(20));
    let sent = || fs::metadata(peers[0].path("sent")).unwrap().len();
    let before = (Instant::now(), sent());
    let [own, one_peer] = server::cpu_percent([served.pid(), peer_id(&peers[1])]);
    let rate = (sent() - before.1) as f64 / before.0.elapsed().as_secs_f64();
    at_most("Hub's idle CPU with a tab open", own, 3.0, "%");
    at_most("Hub's memory", server::resident_megabytes(served.pid()), 300.0, "MB");
    at_most("A quiet peer sends", rate / 1e3, 1.0, "KB/s");
    note("A quiet peer's CPU", one_peer, "%");
    note("Its memory", server::resident_megabytes(peer_id(&peers[1])), "MB");
    note("`forge workers`, with no server's help", command_time(&hub), "ms");
}

/// Each has a clone of one project, and a conversation of 100 calls for each worker.
fn machine(name: &str) -> Scratch {
    let scratch = Scratch::default();
    scratch.install_from_path("tee");
    let beads: Vec<_> = (0..1_000).map(|number| bead(&format!("bd-{number}"), "open", &[])).collect();
    scratch.write_beads("code/shop", &beads);
    let conversations: Vec<String> = (0..WORKERS_EACH).map(|number| format!("{name}-{number}")).collect();
    for id in &conversations {
        let call = |number| transcript_line(&format!("{id}-{number}"), "2026-10-01T12:00:00Z", 500);
        let log = (0..100).map(call).collect::<String>().replace("\"s1\"", &format!("\"{id}\""));
        scratch.write(&format!("home/.claude/projects/-shop/{id}.jsonl"), log);
    }
    server::start_workers(&scratch, &conversations);
    scratch
}

/// All that the first peer sends is also copied to its file `sent`.
fn entry(name: &str, peer: &Scratch) -> Value {
    let copying = if name == "host-0" { "| tee -a sent" } else { "" };
    let script = format!("cd $HOME/..; echo $$ > peer; exec {FORGE} peer {copying}");
    let variables = peer.variables().into_iter().map(|(name, value)| format!("{name}={value}"));
    let command: Vec<String> =
        ["env".into(), "-i".into()].into_iter().chain(variables).chain(["sh".into(), "-c".into(), script]).collect();
    json!({"name": name, "command": command, "workspaces": [peer.path("code")]})
}

fn peer_id(peer: &Scratch) -> u32 {
    fs::read_to_string(peer.path("peer")).unwrap().trim().parse().unwrap()
}

/// The hub's share of the time, which a local prompt has too: the join, and the requests for the inbox.
fn relay_times(served: &Served, peer: &Scratch) -> Vec<f64> {
    let time = |number: usize| {
        let worker = format!("agent-{number}");
        let start = fs::metadata(peer.path("sent")).unwrap().len() as usize;
        let is_sent =
            || String::from_utf8_lossy(&fs::read(peer.path("sent")).unwrap()[start..]).contains("\"waiting\"");
        server::press_enter(peer, &worker);
        while !is_sent() {
            sleep(Duration::from_millis(2));
        }
        let sent_at = Instant::now();
        server::wait_until_prompts_are(served, 1);
        let time = milliseconds(sent_at.elapsed());
        server::end_the_prompt(peer, served, &worker);
        time
    };
    (0..WORKERS_EACH).map(time).collect()
}

fn command_time(hub: &Scratch) -> f64 {
    let start = Instant::now();
    hub.run("code", FORGE, &["workers"]);
    milliseconds(start.elapsed())
}
