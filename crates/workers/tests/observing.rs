//! Observes a real, private tmux server. The agents in it are stand-ins with the agents' names, unless a test says so.

#![expect(clippy::unwrap_used, reason = "a failure in a helper is the failure of a test")]

use forge_agents::Homes;
use forge_model::health::Freshness;
use forge_model::worker::{Agent, Fleet, Liveness, Occupant, Pane, PromptKind, StatusWord, WorkerState};
use forge_testkit::{Scratch, eventually, peer};
use forge_workers::{ObserveOptions, Observer, Tmux};
use serde_json::json;

struct Rig {
    scratch: Scratch,
    observer: Observer,
    options: ObserveOptions,
    runtime: tokio::runtime::Runtime,
}

impl Rig {
    fn new() -> Self {
        let scratch = Scratch::default();
        let tmux = Tmux::new(scratch.variables().into_iter().collect(), Some(scratch.path("tmux.sock")));
        let observer = Observer::new(tmux, &scratch.path(""));
        let homes = Homes(vec![(Agent::ClaudeCode, scratch.path("claude"))]);
        let options = ObserveOptions { homes, ..ObserveOptions::default() };
        Self { scratch, observer, options, runtime: tokio::runtime::Runtime::new().unwrap() }
    }

    fn start(&self, session: &str, command: &str) {
        self.scratch.tmux(&["new-session", "-d", "-s", session, command]);
    }

    fn observe(&mut self) -> Fleet {
        self.runtime.block_on(self.observer.observe(&self.options)).fleet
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

fn is_claude(found: &Occupant) -> bool {
    matches!(found, Occupant::Agent(process) if process.agent == Agent::ClaudeCode)
}

#[test]
fn a_quiet_panes_new_state_is_in_the_next_look_once_it_is_expected() {
    let mut rig = Rig::new();
    rig.scratch.stand_in("claude", "sleep 600");
    rig.start("quiet", "claude");
    let Occupant::Agent(process) = rig.occupant("quiet", is_claude) else { panic!() };
    eventually("the pane is quiet", || (!rig.observe().panes[0].stirs(forge_model::Timestamp::now())).then_some(()));
    rig.observe();

    rig.scratch.write(&format!("claude/sessions/{}.json", process.pid), r#"{"status":"waiting"}"#);
    rig.observer.expect_new_states();
    let report = rig.observe().panes[0].agent().unwrap().report.clone();
    assert_eq!(report.unwrap().state, Some(WorkerState::Waiting));
}

#[test]
fn an_agent_is_known_by_its_file_or_its_state_file_whatever_it_is_started_as() {
    let mut rig = Rig::new();
    // A copy of the shell stands in for the installer's program.
    let installed = rig.scratch.write("home/.local/share/claude/versions/2.1.358", "");
    std::fs::remove_file(&installed).unwrap();
    rig.scratch.install_from_path("cp");
    rig.scratch.run("", "cp", &["bin/bash", installed.to_str().unwrap()]);
    rig.scratch.install("cc", &installed);
    rig.start("path", "exec ~/.local/share/claude/versions/2.1.358 -c 'read -r _'");
    rig.start("relative", "cd ~/.local/share/claude/versions; exec ./2.1.358 -c 'read -r _'");
    rig.start("link", "exec cc -c 'read -r _'");
    for session in ["path", "relative", "link"] {
        rig.occupant(session, is_claude);
    }

    rig.start("renamed", "exec cat");
    let pid = rig.scratch.tmux(&["display", "-p", "-t", "=renamed:", "#{pane_pid}"]);
    let state_file = rig.scratch.write(&format!("claude/sessions/{}.json", pid.trim()), r#"{"status":"idle"}"#);
    let set_written = |at| std::fs::File::open(&state_file).unwrap().set_modified(at).unwrap();
    set_written(std::time::UNIX_EPOCH);
    rig.occupant("renamed", |found| *found == Occupant::Program);
    set_written(std::time::SystemTime::now());
    rig.occupant("renamed", is_claude);
}

#[test]
fn the_real_claude_code_is_a_worker_at_its_installed_path() {
    let Some(program) = peer("FORGE_TEST_CLAUDE") else { return };
    let mut rig = Rig::new();
    rig.scratch.write("claude/.claude.json", r#"{"hasCompletedOnboarding":true}"#);
    let installed = rig.scratch.write("home/.local/share/claude/versions/other", "").with_file_name("2.1.358");
    std::os::unix::fs::symlink(program, &installed).unwrap();
    let variables = format!(
        "CLAUDE_CONFIG_DIR={} ANTHROPIC_BASE_URL=http://127.0.0.1:9 ANTHROPIC_AUTH_TOKEN=dummy-key \
         CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 DISABLE_AUTOUPDATER=1",
        rig.scratch.path("claude").display()
    );
    rig.start("a", &format!("exec env {variables} {}", installed.display()));
    let prompt = eventually("it asks", || rig.observe().panes.remove(0).screen?.screen.prompt);
    assert_eq!(prompt.kind, PromptKind::Trust);
}

#[test]
fn a_dollar_sign_is_read_as_it_was_given() {
    let mut rig = Rig::new();
    let folder = rig.scratch.write(r"$shop ${a} \$b $1/file", "").with_file_name("");
    rig.scratch.tmux(&["new-session", "-d", "-s", r"a$b\c", "-c", folder.to_str().unwrap(), "sleep 600"]);
    rig.scratch.tmux(&["set", "-p", "@bead", "$bd-1"]);
    let pane = eventually("the pane is in its folder", || {
        rig.observe().panes.pop().filter(|pane| pane.folder.as_ref() == Some(&folder))
    });
    assert_eq!((pane.session.as_str(), pane.bead_tag), (r"a$b\c", Some("$bd-1".into())));
}

#[test]
fn more_panes_than_one_command_can_name_are_all_captured() {
    let mut rig = Rig::new();
    rig.start("a", "exec cat");
    let script: String = (0..250).map(|n| format!("new-window -d 'echo pane {n}.; read -r _'\n")).collect();
    rig.scratch.tmux(&["source-file", rig.scratch.write("windows", script).to_str().unwrap()]);
    rig.options.watched = rig.observe().panes.iter().map(|pane| pane.id.worker()).collect();
    eventually("each has its own words", || {
        let seen = rig.runtime.block_on(rig.observer.observe(&rig.options));
        assert_eq!((seen.fleet.panes.len(), &seen.fleet.warnings), (251, &vec![]));
        let has_its_words = |pane: &Pane| {
            let first = seen.closeups[&pane.id.worker()].lines.first().and_then(|line| line.first());
            first.is_some_and(|words| words.0 == format!("pane {}.", pane.id.number - 1))
        };
        seen.fleet.panes[1..].iter().all(has_its_words).then_some(())
    });
}

#[test]
fn a_capture_that_fails_is_a_warning() {
    let mut rig = Rig::new();
    rig.scratch.stand_in("claude", "cat");
    rig.start("a", "claude");
    let real = rig.scratch.path("bin/tmux").read_link().unwrap();
    let script = format!("case $* in *capture-pane*) echo broken >&2; exit 1; esac; exec {} \"$@\"", real.display());
    rig.scratch.stand_in("tmux", &script);
    let warning = eventually("it says so", || rig.observe().warnings.pop());
    assert_eq!(warning.message, "Workers' screens cannot be read: tmux failed (broken)");
}

#[test]
fn the_end_of_a_server_with_one_pane_is_a_warning_while_its_worker_is_lost() {
    let mut rig = Rig::new();
    rig.scratch.stand_in("claude", "cat");
    rig.start("a", "claude");
    rig.occupant("a", is_claude);
    let worker = rig.observe().panes[0].id.worker();
    rig.scratch.tmux(&["kill-server"]);
    let fleet = eventually("it has gone", || Some(rig.observe()).filter(|fleet| fleet.panes.is_empty()));
    let end = fleet.server_end.unwrap();
    assert_eq!(end.warning(&[]), None);
    let lost = forge_model::worker::Lost {
        worker_id: worker,
        worker: "a".into(),
        at: Default::default(),
        was_unwatched: false,
    };
    assert_eq!(end.warning(&[lost]).unwrap().message, "The tmux server has ended, and 1 worker with it");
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
    let real = rig.scratch.path("bin/tmux").read_link().unwrap();
    let log = rig.scratch.path("calls");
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
    rig.options.watched = rig.observe().panes.iter().map(|pane| pane.id.worker()).collect();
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
    rig.options.watched.insert(id.clone());
    let closeup = eventually("all is printed and measured", || {
        let closeup = rig.runtime.block_on(rig.observer.observe(&rig.options)).closeups.remove(&id)?;
        (closeup.lines.len() == 100 && closeup.usage?.cpu_percent.is_some()).then_some(closeup)
    });
    assert!(closeup.lines[0][0].0 == "1" && closeup.usage.unwrap().memory_bytes > 0);

    rig.scratch.tmux(&["send-keys", "Enter"]);
    rig.occupant("a", |found| matches!(found, Occupant::Exited { agent: Some(Agent::ClaudeCode), .. }));
    assert!(rig.observe().panes[0].text.as_ref().unwrap().contains("Crashed"));
}

#[test]
fn an_agent_that_is_seen_gone_before_its_pane_dies_is_still_known() {
    let mut rig = Rig::new();
    rig.scratch.stand_in("claude", "read -r _");
    rig.start("a", "claude; read -r _; exit 3");
    rig.scratch.tmux(&["set", "-g", "remain-on-exit", "on"]);
    rig.occupant("a", is_claude);
    rig.scratch.tmux(&["send-keys", "Enter"]);
    rig.occupant("a", |found| !is_claude(found));

    rig.scratch.tmux(&["send-keys", "Enter"]);
    eventually("the pane is dead", || rig.scratch.tmux(&["display", "-p", "#{pane_dead}"]).contains('1').then_some(()));
    assert!(matches!(rig.observe().panes[0].occupant, Occupant::Exited { agent: Some(Agent::ClaudeCode), .. }));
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
