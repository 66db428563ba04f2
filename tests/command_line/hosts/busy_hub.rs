//! Faults of the hub's own machine, while a run works here, another on a host, and both machines have conversations.

use std::fs;
use std::io::Read;
use std::process::{Child, Stdio};

use forge_testkit::{json_lines, signal, skip};
use rustix::process::Signal;
use sqlx::{Connection, Executor, SqliteConnection};

use super::*;
use crate::faults::wait_until_the_page_says;
use crate::runs::{SPEND, create, finish_with, gate, landed, once_so, task_state};

struct Busy {
    server: Served,
    hub: Scratch,
    big: Scratch,
    tasks: [String; 2],
}

impl Busy {
    fn new() -> Self {
        let (hub, task) = project("");
        Self::around(hub, task)
    }

    fn around(hub: Scratch, first: String) -> Self {
        let second = create(&hub, &[]);
        let big = host_with_a_clone(&hub, "big");
        start_agent(&big, "alpha");
        let server = serve(&hub);
        for (task, host, machine) in [(&first, "local", &hub), (&second, "big", &big)] {
            let script = format!("touch {host}.txt $HOME/begun; {}; {SPEND}; touch $HOME/ended", gate("go"));
            finish_with(&hub, task, &script, &["--host", host, "--check", "true", "--approve"]);
            eventually("its agent is at work", || machine.path("home/begun").exists().then_some(()));
        }
        once_host_is(&server, "big", "live");
        assert!(forge(&hub, &["workers"]).contains(&format!("run-{second} (on big)")));
        Self { server, hub, big, tasks: [first, second] }
    }

    /// Each machine gets a conversation, and each run's agent may end.
    fn goes_on(&self) {
        for (machine, talk) in [(&self.hub, "here"), (&self.big, "there")] {
            let asked = json!({"type": "user", "sessionId": talk, "cwd": machine.path("code"),
                "timestamp": "2026-10-01T11:59:00Z", "message": {"content": "Mend the gutter"}});
            machine.write(&format!("home/.claude/projects/code/{talk}.jsonl"), json_lines(&[asked]));
            spend(machine, &format!("{talk}-1"), 10);
            machine.write("home/go", "");
        }
    }

    #[track_caller]
    fn shows_the_hosts_worker(&self) {
        let is_listed = || rows(&self.server.json("workers")).contains(&"alpha@big idle".into());
        eventually("the host's worker is listed", || is_listed().then_some(()));
    }

    /// A run that has paused is resumed, as the inbox would ask.
    #[track_caller]
    fn has_lost_nothing(&self) {
        for task in &self.tasks {
            once_so(&self.hub, task, "is merged", |run| {
                if run["state"] == "paused" {
                    crate::runs::said(&self.hub, &["runs", "resume", task]);
                }
                run["state"] == "merged"
            });
            eventually("its task is done", || (task_state(&self.hub, task) == "done").then_some(()));
        }
        assert_eq!(landed(&self.hub), ["big.txt", "local.txt", "total.txt"]);
        self.shows_the_hosts_worker();
        let found = || self.server.json("conversations?search=gutter")["total"].clone();
        eventually("both conversations are found", || (found() == 2).then_some(()));
        let spent = || dollars(&self.server.json("costs?by=host"));
        eventually("each call is counted once", || (spent() == json!({"local": 11.0, "big": 11.0})).then_some(()));
        eventually("no warning is left", || (!self.server.text("/tasks").contains("notice warning")).then_some(()));
    }
}

#[test]
fn its_database_is_locked() {
    let busy = Busy::new();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let file = busy.hub.path("home/.forge/forge.db");
    let mut other = runtime.block_on(SqliteConnection::connect(file.to_str().unwrap())).unwrap();
    runtime.block_on(other.execute("BEGIN IMMEDIATE")).unwrap();
    busy.goes_on();
    wait_until_the_page_says(&busy.server, "database is locked");
    busy.shows_the_hosts_worker();
    runtime.block_on(other.close()).unwrap();
    busy.has_lost_nothing();
}

#[test]
fn its_tmux_hangs() {
    let busy = Busy::new();
    let tmux = busy.hub.tmux(&["display", "-p", "#{pid}"]).trim().parse().unwrap();
    signal(tmux, Signal::STOP);
    busy.goes_on();
    wait_until_the_page_says(&busy.server, "tmux did not answer");
    busy.shows_the_hosts_worker();
    signal(tmux, Signal::CONT);
    busy.has_lost_nothing();
}

#[test]
fn its_server_and_its_tmux_are_killed() {
    let mut busy = Busy::new();
    signal(busy.server.pid(), Signal::KILL);
    let loops = busy.hub.tmux(&["list-panes", "-a", "-F", "#{pane_pid}", ";", "kill-server"]);
    loops.lines().for_each(|pid| crate::runs::wait_until_gone(pid.parse().unwrap()));
    busy.goes_on();
    busy.server = serve(&busy.hub);
    busy.has_lost_nothing();
}

#[test]
fn its_tasks_are_taken_away_and_put_back() {
    let busy = Busy::new();
    let [store, aside] = ["code/.ringmaster", "aside"].map(|folder| busy.hub.path(folder));
    fs::rename(&store, &aside).unwrap();
    busy.goes_on();
    wait_until_the_page_says(&busy.server, ".ringmaster");
    eventually("the agent has ended", || busy.hub.path("home/ended").exists().then_some(()));
    fs::rename(&aside, &store).unwrap();
    busy.has_lost_nothing();
}

/// Holds a namespace in which `FORGE_HOME` is a disk of its own. FORGE runs there from now on.
struct OwnDisk(Child);

impl OwnDisk {
    fn under(hub: &Scratch) -> Option<Self> {
        let mount = r#"cp -r "$FORGE_HOME" "$HOME/before"; /bin/mount -t tmpfs -o size=1g none "$FORGE_HOME"
            cp -r "$HOME/before/." "$FORGE_HOME"; echo mounted; exec cat"#;
        let mut unshare = hub.command("/usr/bin/unshare");
        unshare.args(["--map-root-user", "--mount", "sh", "-ec", mount]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut disk = Self(unshare.spawn().ok()?);
        disk.0.stdout.take()?.read_exact(&mut [0; "mounted\n".len()]).ok()?;
        let enter = format!("/usr/bin/nsenter --user --mount --preserve-credentials --target {}", disk.0.id());
        hub.stand_in("inside", &format!(r#"exec {enter} --wdns="$PWD" "$@""#));
        hub.stand_in(NAME, &format!(r#"exec inside '{}' "$@""#, env!("CARGO_BIN_EXE_forge")));
        Some(disk)
    }
}

#[test]
fn its_disk_is_full() {
    let (hub, task) = project("");
    let Some(_disk) = OwnDisk::under(&hub).or_else(|| skip("this system has no user namespaces")) else { return };
    let busy = Busy::around(hub, task);
    let inside = |script| busy.hub.run("", "inside", &["sh", "-ec", script]);
    inside(r#"/bin/mount -o remount,size=16m "$FORGE_HOME"; ! cat /dev/zero > "$FORGE_HOME/filler""#);
    busy.goes_on();
    wait_until_the_page_says(&busy.server, "disk is full");
    eventually("the agent has ended", || busy.hub.path("home/ended").exists().then_some(()));
    busy.shows_the_hosts_worker();
    inside(r#"/bin/mount -o remount,size=1g "$FORGE_HOME""#);
    busy.has_lost_nothing();
}
