//! The disk, the watch limit and the clock. Each is the server's own, in a namespace or under libfaketime.

use std::fs;

use forge_testkit::{Scratch, eventually, peer, skip};

use super::{AGENT, Rig, prepared};
use crate::{NAME, column, json};

/// Serves in a user namespace, after `setup` has run in it.
fn confined(setup: &str) -> Option<Rig> {
    let scratch = prepared();
    let unshare = |scratch: &Scratch, script: &str| {
        let mut command = scratch.command("/usr/bin/unshare");
        command.args(["--map-root-user", "--mount", "sh", "-ec", script, "sh"]);
        command
    };
    if !unshare(&scratch, setup).status().is_ok_and(|status| status.success()) {
        return skip("this system has no user namespaces");
    }
    scratch.tmux(&AGENT);
    let command = unshare(&scratch, &format!("{setup}; exec {NAME} \"$@\""));
    Some(Rig::around(command, scratch))
}

#[test]
fn the_disk_is_full() {
    let Some(rig) = confined(r#"/bin/mkdir -p "$FORGE_HOME"; /bin/mount -t tmpfs -o size=8m none "$FORGE_HOME""#)
    else {
        return;
    };
    let rig = rig.all_working();
    let filler = format!("/proc/{}/root{}/filler", rig.served.pid(), rig.scratch.path("home/.forge").display());
    assert_eq!(fs::write(&filler, vec![1; 8 << 20]).unwrap_err().kind(), std::io::ErrorKind::StorageFull);
    rig.spend();
    rig.follows_tasks();
    rig.warns("disk is full");
    rig.follows_tasks();
    rig.has_workers(&["idle"]);
    fs::remove_file(filler).unwrap();
    rig.has_recovered();
}

#[test]
fn the_watch_limit_is_reached() {
    const LIMIT: &str = "/proc/sys/user/max_inotify_watches";
    let Some(rig) = confined(&format!("echo 0 > {LIMIT}")) else { return };
    rig.warns("max_user_watches is used up");
    rig.follows_tasks();
    rig.spend();
    rig.counts_each_call_once();
    let (pid, raise) = (rig.served.pid().to_string(), format!("echo 100 > {LIMIT}"));
    rig.scratch.run(
        "",
        "/usr/bin/nsenter",
        &["--user", "--preserve-credentials", "--target", &pid, "sh", "-c", &raise],
    );
    rig.has_recovered();
}

#[test]
fn the_clock_jumps() {
    let Some(library) = peer("FORGE_TEST_FAKETIME") else { return };
    let scratch = prepared();
    let set_clock =
        |scratch: &Scratch, offset| fs::rename(scratch.write("draft", offset), scratch.path("clock")).unwrap();
    set_clock(&scratch, "+0");
    let faked = |scratch: &Scratch, program| {
        let mut command = scratch.command(program);
        command.env("LD_PRELOAD", &library).env("FAKETIME_TIMESTAMP_FILE", scratch.path("clock"));
        command.envs(["FAKETIME_NO_CACHE", "FAKETIME_DONT_FAKE_MONOTONIC", "NO_FAKE_STAT"].map(|name| (name, "1")));
        command
    };
    let faked_command =
        |scratch: &Scratch, arguments: &[&str]| faked(scratch, NAME).args(arguments).output().unwrap().status;
    assert!(
        faked(&scratch, "tmux")
            .args(["-u", "-f", "/dev/null", "-S", "tmux.sock"])
            .args(AGENT)
            .status()
            .unwrap()
            .success()
    );
    let rig = Rig::around(faked(&scratch, NAME), scratch).all_working();

    let share = |name, expires| assert!(faked_command(&rig.scratch, &["share", name, "--expires", expires]).success());
    share("ana", "30d");
    set_clock(&rig.scratch, "+365d");
    share("ben", "1h");
    assert!(faked_command(&rig.scratch, &["logs"]).success());
    set_clock(&rig.scratch, "+0");
    assert_eq!(column(&json(&rig.scratch, &["share", "--list"])["shares"], "name"), ["ana"]);
    let feed = rig.served.json("logs")["entries"].to_string();
    assert!(feed.contains("link for ana") && !feed.contains("link for ben"), "{feed}");

    set_clock(&rig.scratch, "+3d");
    rig.warns("The clock jumped ahead by 3 d");
    rig.follows_tasks();
    // The screen is read while the clock is ahead, and must still be read when it is behind.
    rig.scratch.tmux(&["send-keys", "-t", "=alpha:", "x"]);
    let is_ahead = || {
        rig.served.json("workers")["workers"][0]["last_activity"].as_str()
            > Some(&(jiff::Timestamp::now() + jiff::SignedDuration::from_hours(1)).to_string())
    };
    eventually("its output is seen", || is_ahead().then_some(()));
    set_clock(&rig.scratch, "-2h");
    rig.warns("The clock jumped back by 2 h");
    rig.scratch.tmux(&["send-keys", "-t", "=alpha:", "Enter"]);
    rig.has_workers(&["waiting"]);
    rig.spend();
    rig.counts_each_call_once();

    set_clock(&rig.scratch, "+0");
    rig.scratch.tmux(&["respawn-pane", "-k", "-t", "=alpha:"]);
    rig.has_recovered();
}
