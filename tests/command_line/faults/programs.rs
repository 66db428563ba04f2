//! tmux, the tracker, git and another FORGE.

use std::io::BufRead;

use forge_testkit::{bead, eventually, signal};
use rustix::process::{Pid, Signal, test_kill_process};

use super::{AGENT, Rig, serve};
use crate::{NAME, column};

#[test]
fn tmux_is_missing_then_hung_then_killed() {
    let rig = Rig::new();
    let tmux = rig.scratch.path("bin/tmux").read_link().unwrap();
    rig.scratch.uninstall("tmux");
    rig.warns("tmux is not installed");
    rig.follows_tasks();
    rig.scratch.install("tmux", &tmux);
    rig.has_recovered();

    let server = rig.scratch.tmux(&["display", "-p", "#{pid}"]).trim().parse().unwrap();
    signal(server, Signal::STOP);
    rig.warns("tmux did not answer");
    rig.follows_tasks();
    assert_eq!(column(&rig.served.json("attention")["items"], "kind"), ["source_unhealthy"]);
    signal(server, Signal::CONT);
    rig.has_recovered();

    rig.scratch.tmux(&AGENT.map(|word| if word == "alpha" { "bravo" } else { word }));
    rig.has_workers(&["idle", "idle"]);
    signal(server, Signal::KILL);
    rig.warns("The tmux server has ended, and 2 workers with it");
    rig.follows_tasks();
    rig.has_workers(&[]);
    eventually("the feed says so", || rig.served.text("/api/v1/logs?worker=alpha").contains("Went").then_some(()));
    rig.scratch.tmux(&AGENT);
    rig.has_recovered();
}

#[test]
fn tmux_is_killed_while_its_only_worker_asks_for_permission() {
    let rig = Rig::new();
    rig.scratch.tmux(&["send-keys", "Enter"]);
    eventually("the feed has it", || rig.served.text("/api/v1/logs").contains("Became waiting").then_some(()));
    signal(rig.scratch.tmux(&["display", "-p", "#{pid}"]).trim().parse().unwrap(), Signal::KILL);
    rig.warns("The tmux server has ended, and 1 worker with it");
    assert_eq!(column(&rig.served.json("attention")["items"], "title"), ["alpha ended in the middle of a turn"]);
}

#[test]
fn a_stand_in_tracker_is_missing_then_talks_nonsense_then_hangs() {
    let rig = Rig::new();
    rig.scratch.write("code/api/.beads/embeddeddolt/api/.dolt/noms/manifest", "");
    rig.scratch.write("code/api/.beads/metadata.json", r#"{"backend":"dolt"}"#);
    rig.warns("bd is not installed");
    rig.scratch.stand_in("bd", "echo 'Segmentation fault'");
    rig.warns("printed something other than issues");
    rig.scratch.stand_in("bd", r#"sleep 600 & echo $$ $! >> "$HOME/pids"; wait"#);
    let pids = eventually("it hangs", || {
        std::fs::read_to_string(rig.scratch.path("home/pids")).ok().filter(|pids| !pids.is_empty())
    });
    rig.follows_tasks();
    rig.warns("bd did not answer");
    rig.scratch.stand_in("bd", &format!("echo '{}'", bead("api-1", "open", &[])));
    for pid in pids.split_whitespace().map(|pid| Pid::from_raw(pid.parse().unwrap()).unwrap()) {
        eventually("no child is left", || test_kill_process(pid).err());
    }
    rig.lists("api-1");
    rig.has_recovered();
}

#[test]
fn a_workspace_is_switched_by_git_then_deleted_and_restored() {
    let rig = Rig::new();
    let git = |arguments: &[&str]| rig.scratch.git("code/shop", arguments);
    git(&["init", "-q", "-b", "bare"]);
    git(&["commit", "-q", "--allow-empty", "-m", "No beads yet"]);
    for branch in ["main", "other"] {
        git(&["checkout", "-q", "-b", branch]);
        rig.scratch.write_beads("code/shop", &[bead(branch, "open", &[])]);
        git(&["add", "."]);
        git(&["commit", "-q", "-m", branch]);
    }
    git(&["checkout", "-q", "main"]);
    rig.lists("main");
    git(&["checkout", "-q", "bare"]);
    rig.warns("shop/.beads");
    rig.lists("main");
    git(&["checkout", "-q", "other"]);
    rig.lists("other");
    rig.has_recovered();

    std::fs::remove_dir_all(rig.scratch.path("code/shop")).unwrap();
    rig.warns("shop/.beads");
    rig.has_workers(&["idle"]);
    rig.has_recovered();
}

#[test]
fn two_servers_on_one_home_record_each_thing_once_and_the_second_takes_over() {
    let mut rig = Rig::new();
    let second = serve(&rig.scratch, rig.scratch.command(NAME));
    let mut first = std::mem::replace(&mut rig.served, second);
    rig.warns("Another FORGE serves this home");
    rig.spend();
    rig.counts_each_call_once();
    rig.follows_tasks();
    rig.scratch.tmux(&["send-keys", "-t", "=alpha:", "Enter"]);
    rig.has_workers(&["waiting"]);
    let told = |words| first.json(&format!("logs?search={words}"))["entries"].as_array().unwrap().len();
    eventually("the feed has both", || (told("waiting") > 0 && told("save-1") > 0).then_some(()));
    rig.follows_tasks();
    eventually("the feed has gone on", || (told("save-2") > 0).then_some(()));
    assert_eq!([told("waiting"), told("save-1")], [1, 1]);

    assert!(first.stop().success());
    rig.scratch.tmux(&["respawn-pane", "-k", "-t", "=alpha:"]);
    rig.has_recovered();
}

#[test]
fn sigterm_ends_open_streams_cleanly_and_leaves_the_workers() {
    let mut rig = Rig::new();
    let streams: Vec<_> = (0..20).map(|_| rig.served.open("/api/v1/events")).collect();
    assert!(rig.served.stop().success());
    for stream in streams {
        // A stream that was cut, and not ended, is an error here.
        assert_eq!(stream.lines().collect::<Result<Vec<_>, _>>().unwrap()[0], "event: snapshot");
    }
    assert!(!rig.scratch.path("home/.forge/forge.db-wal").exists());
    rig.served = serve(&rig.scratch, rig.scratch.command(NAME));
    rig.has_recovered();
}
