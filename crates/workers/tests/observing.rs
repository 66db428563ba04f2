//! Observes a real, private tmux server. The agents in it are stand-in scripts with the agents' names.

#![expect(clippy::unwrap_used, reason = "a failure in a helper is the failure of a test")]

use forge_agents::Homes;
use forge_agents::claude::ConfigFolder;
use forge_model::health::Freshness;
use forge_model::worker::{Agent, Fleet, Liveness, Occupant, StatusWord, WorkerState};
use forge_testkit::{Scratch, eventually};
use forge_workers::{Observer, Tmux, Wishes};
use serde_json::json;

struct Rig {
    scratch: Scratch,
    observer: Observer,
    wishes: Wishes,
    runtime: tokio::runtime::Runtime,
}

impl Rig {
    fn new() -> Self {
        let scratch = Scratch::default();
        let tmux = Tmux::new(scratch.variables().into_iter().collect(), Some(scratch.path("tmux.sock")));
        let observer = Observer::new(
            tmux,
            &scratch.path(""),
            Homes { claude: vec![ConfigFolder(scratch.path("claude"))], ..Homes::default() },
        );
        Self { scratch, observer, wishes: Wishes::default(), runtime: tokio::runtime::Runtime::new().unwrap() }
    }

    fn start(&self, session: &str, command: &str) {
        self.scratch.tmux(&["new-session", "-d", "-s", session, command]);
    }

    fn observe(&mut self) -> Fleet {
        self.runtime.block_on(self.observer.observe(&self.wishes)).fleet
    }

    #[track_caller]
    fn occupant(&mut self, session: &str, is_expected: impl Fn(&Occupant) -> bool) -> Occupant {
        eventually(&format!("{session} has the expected occupant"), || {
            self.observe()
                .panes
                .into_iter()
                .find(|pane| pane.session == session)
                .map(|pane| pane.occupant)
                .filter(&is_expected)
        })
    }
}

#[test]
fn no_server_means_no_workers_and_no_error() {
    let mut rig = Rig::new();
    let empty = Fleet { freshness: Freshness::Live, ..Fleet::default() };
    assert_eq!(rig.observe(), empty);
    rig.start("a", "sleep 600");
    rig.scratch.tmux(&["set", "-s", "exit-empty", "off", ";", "kill-session", "-t", "=a"]);
    assert_eq!(rig.observe(), empty);
    rig.scratch.tmux(&["kill-server"]);
    assert_eq!(rig.observe(), empty);
}

#[test]
fn an_agent_is_found_under_its_wrappers_with_its_own_report() {
    let mut rig = Rig::new();
    rig.scratch.stand_in("claude", "sleep 600");
    rig.scratch.stand_in("launch", "claude --model opus; true");
    rig.start("by hand | 日本", "launch --bead-ref=shop-7; true");
    let Occupant::Agent(process) = rig.occupant("by hand | 日本", |found| matches!(found, Occupant::Agent(_))) else {
        panic!()
    };
    assert_eq!(
        (process.agent, process.model, process.bead_argument),
        (Agent::ClaudeCode, Some("opus".into()), Some("shop-7".into()))
    );

    let is_waiting = |found: &Occupant| matches!(found, Occupant::Agent(process) if process.report.as_ref().unwrap().state == Some(WorkerState::Waiting));
    for whole_then_half_written in [r#"{"sessionId":"s1","status":"waiting"}"#, r#"{"sessi"#] {
        rig.scratch.write(&format!("claude/sessions/{}.json", process.pid), whole_then_half_written);
        assert!(is_waiting(&rig.observe().panes[0].occupant));
    }
}

#[test]
fn shells_editors_programs_and_dead_panes_are_told_apart() {
    let mut rig = Rig::new();
    rig.start("shell", "exec bash --norc");
    rig.scratch.tmux(&["set", "-g", "remain-on-exit", "on"]);
    rig.scratch.stand_in("claude", "sleep 600");
    rig.start("editor", "exec bash -c 'exec -a vim sh -c \"claude; true\"'");
    rig.start("program", "sleep 600");
    rig.start("ended", "exit 3");
    rig.occupant("program", |found| *found == Occupant::Program);
    rig.occupant("ended", |found| matches!(found, Occupant::Exited { .. }));
    rig.occupant("shell", |found| *found == Occupant::Person);
    rig.occupant("editor", |found| *found == Occupant::Person);
}

#[test]
fn odd_paths_tags_and_grouped_sessions_list_cleanly() {
    let mut rig = Rig::new();
    let folder = rig.scratch.write("tab\there\nnewline/file", "").with_file_name("");
    rig.scratch.tmux(&["new-session", "-d", "-s", "a", "-c", folder.to_str().unwrap(), "sleep 600"]);
    rig.scratch.tmux(&[
        "new-session",
        "-d",
        "-s",
        "twin",
        "-t",
        "a",
        ";",
        "set",
        "-p",
        "-t",
        "%0",
        "@bead",
        "bd-a3f8.1",
    ]);
    let panes = eventually("the pane is in its folder", || {
        Some(rig.observe().panes).filter(|panes| panes[0].folder == Some(rig.scratch.path("tab here newline")))
    });
    assert_eq!((panes.len(), &panes[0].bead_tag), (1, &Some("bd-a3f8.1".into())));
}

#[test]
fn a_failing_stand_in_tmux_gives_one_warning_and_keeps_the_panes() {
    let mut rig = Rig::new();
    rig.start("a", "sleep 600");
    rig.observe();
    for (script, cause) in
        [("echo nonsense", "tmux listed its panes in a form"), ("sleep 600", "tmux did not answer within 5 s")]
    {
        rig.scratch.stand_in("tmux", script);
        let fleet = rig.observe();
        assert!(matches!(fleet.freshness, Freshness::Stale { .. }));
        assert_eq!((fleet.panes.len(), fleet.warnings.len()), (1, 1));
        assert!(fleet.warnings[0].message.contains(cause), "{:?}", fleet.warnings);
    }
}

#[test]
fn every_form_of_current_task_is_read() {
    let mut rig = Rig::new();
    let forms = [
        (json!(null), None, false),
        (json!(""), None, false),
        (json!("bd-1"), Some("bd-1"), true),
        (json!({"bead_id": "bd-2", "bead_title": "T", "bead_priority": "2"}), Some("bd-2"), true),
        (json!({"type": "generic", "description": "Tidy up"}), None, true),
    ];
    for (task, bead, has_task) in forms {
        rig.scratch.write("status/a.json", json!({"worker_id": "a", "model": null, "current_task": task}).to_string());
        let file = rig.observe().status_files.remove(0);
        assert_eq!((file.bead, file.has_task), (bead.map(Into::into), has_task), "{task}");
    }
}

#[test]
fn a_half_written_status_file_keeps_its_last_contents() {
    let mut rig = Rig::new();
    rig.scratch.write("status/a.json.tmp", "{");
    rig.scratch.write(
        "status/a.json",
        format!("\u{feff}{}\r\n", json!({"worker_id": "a", "status": "Active", "pid": std::process::id()})),
    );
    let whole = rig.observe();
    assert_eq!(
        (whole.status_files[0].status, whole.status_files[0].process),
        (StatusWord::Active, Liveness::Alive(std::process::id()))
    );
    assert_eq!(whole.warnings, []);

    rig.scratch.write("status/a.json", "{\n\"worker_id\": \"a");
    let half = rig.observe();
    assert_eq!(half.status_files, whole.status_files);
    assert_eq!(
        (half.warnings[0].message.as_str(), half.warnings[0].line),
        ("This status file cannot be read: it stops short", Some(2))
    );
}

#[test]
fn a_process_younger_than_the_status_file_is_not_the_worker() {
    let mut rig = Rig::new();
    let file = rig.scratch.write("status/a.json", json!({"worker_id": "a", "pid": std::process::id()}).to_string());
    std::fs::File::open(file).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    assert_eq!(rig.observe().status_files[0].process, Liveness::Gone(std::process::id()));
}

#[test]
fn forty_agents_cost_two_tmux_processes_and_quiet_ones_are_not_captured() {
    let mut rig = Rig::new();
    rig.scratch.stand_in("claude", "printf '────────\\n❯\\n────────\\n'; cat");
    (0..40).for_each(|number| rig.start(&format!("agent-{number}"), "claude"));
    let (real, log) = (rig.scratch.path("bin/tmux").read_link().unwrap(), rig.scratch.path("calls"));
    rig.scratch.stand_in(
        "tmux",
        &format!("echo \"$*\" >> {}\necho END >> {0}\nexec {} \"$@\"", log.display(), real.display()),
    );
    // How many processes one look takes, and how many panes it captures.
    let look = |rig: &mut Rig| {
        rig.scratch.write("calls", "");
        let read = rig
            .observe()
            .panes
            .iter()
            .filter(|pane| pane.screen.as_ref().is_some_and(|seen| seen.screen.input.is_some()))
            .count();
        let calls = std::fs::read_to_string(&log).unwrap();
        assert!(calls.matches("END").count() <= 2);
        (read, calls.matches("END").count(), calls.matches("capture-pane").count())
    };
    eventually("all are read and quiet", || (look(&mut rig) == (40, 1, 0)).then_some(()));
    rig.scratch.tmux(&["send-keys", "-t", "=agent-7:", "x"]);
    assert_eq!(
        eventually("one is captured", || Some(look(&mut rig)).filter(|&(_, _, captured)| captured > 0)),
        (40, 2, 1)
    );

    // Open pages cost no more processes, and no capture while their panes are quiet.
    rig.wishes.watched = rig.observe().panes.iter().map(|pane| pane.id.worker()).collect();
    assert!(matches!(look(&mut rig), (40, 2, 40..)));
    eventually("all are quiet again", || (look(&mut rig) == (40, 1, 0)).then_some(()));
}

#[test]
fn a_watched_pane_has_its_scrollback_and_usage_and_a_dead_one_its_last_screen() {
    let mut rig = Rig::new();
    rig.scratch
        .stand_in("claude", r"i=0; while [ $((i+=1)) -le 100 ]; do echo $i; done; read -r _; echo Crashed; exit 3");
    rig.start("a", "exec claude");
    rig.scratch.tmux(&["set", "-g", "remain-on-exit", "on"]);
    rig.occupant("a", |found| matches!(found, Occupant::Agent(_)));
    let id = rig.observe().panes[0].id.worker();
    rig.wishes.watched.insert(id.clone());
    let closeup = eventually("all is printed and measured", || {
        let closeup = rig.runtime.block_on(rig.observer.observe(&rig.wishes)).closeups.remove(&id)?;
        (closeup.lines.len() == 100 && closeup.usage?.cpu_percent.is_some()).then_some(closeup)
    });
    assert!(closeup.lines[0][0].0 == "1" && closeup.usage.unwrap().memory_bytes > 0);

    rig.scratch.tmux(&["send-keys", "Enter"]);
    rig.occupant("a", |found| matches!(found, Occupant::Exited { agent: Some(Agent::ClaudeCode), .. }));
    assert!(rig.observe().panes[0].text.as_ref().unwrap().contains("Crashed"));
}

#[test]
fn a_heartbeat_is_read_unless_it_is_an_earlier_workers() {
    let mut rig = Rig::new();
    rig.scratch.write("status/a.json", r#"{"worker_id": "a", "last_activity": "2026-03-02T09:00:00Z"}"#);
    for (at, counts) in [("2026-03-02T09:05:00Z", true), ("2026-03-01T09:00:00Z", false)] {
        rig.scratch.write("heartbeat/a.heartbeat", format!("\u{feff}{}\r\n", json!({"timestamp": at})));
        assert_eq!(rig.observe().status_files[0].heartbeat, at.parse().ok().filter(|_| counts));
    }
}
