//! What the tests share. Nothing here touches the real home folder or the default tmux server.

#![expect(clippy::unwrap_used, reason = "a failure here is the failure of a test")]

mod cluster;
mod fuzz;
mod gitea;
mod served;
mod ssh;

use std::fs;
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

pub use cluster::Cluster;
pub use fuzz::{fuzz, fuzz_text, sample_lines};
pub use gitea::Gitea;
pub use served::{Served, signal};
pub use ssh::{Network, SshHost};

/// The only programs on a scratch `PATH`, so that a test sees no tracker or agent unless it adds one.
const TOOLS: [&str; 9] = ["sh", "bash", "cat", "sleep", "tail", "env", "ls", "git", "tmux"];
const EVENTUALLY_TIMEOUT: Duration = Duration::from_secs(60);

/// A home folder, a `PATH` and a tmux server of a test's own. All are removed when it is dropped.
pub struct Scratch {
    root: PathBuf,
    _folder: tempfile::TempDir,
}

impl Default for Scratch {
    fn default() -> Self {
        // Under /tmp, because a socket's path must be short.
        let folder = tempfile::Builder::new().prefix("forge-test-").tempdir_in("/tmp").unwrap();
        let scratch = Self { root: folder.path().canonicalize().unwrap(), _folder: folder };
        for name in ["home", "bin", "tmp"] {
            fs::create_dir(scratch.path(name)).unwrap();
        }
        TOOLS.into_iter().for_each(|tool| scratch.install_from_path(tool));
        scratch
    }
}

impl Scratch {
    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.join(relative).components().collect()
    }

    pub fn variables(&self) -> Vec<(&'static str, String)> {
        let path = |relative| self.path(relative).display().to_string();
        vec![
            ("HOME", path("home")),
            ("FORGE_HOME", path("home/.forge")),
            ("FORGE_TMUX_SOCKET", path("tmux.sock")),
            ("PATH", path("bin")),
            ("TMPDIR", path("tmp")),
            ("SHELL", path("bin/sh")),
            ("TZ", "UTC".into()),
            ("BD_DISABLE_METRICS", "1".into()),
            ("DOLT_DISABLE_EVENT_FLUSH", "1".into()),
        ]
    }

    pub fn write(&self, relative: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    pub fn append(&self, relative: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::File::options().create(true).append(true).open(path).unwrap().write_all(contents.as_ref()).unwrap();
    }

    /// Writes a project's issue file the way br does, by renaming a finished one into place.
    pub fn write_beads(&self, project: &str, issues: &[Value]) {
        let draft = self.write(&format!("{project}/.beads/issues.jsonl.tmp"), json_lines(issues));
        fs::rename(&draft, draft.with_extension("")).unwrap();
    }

    /// Puts a real program on the scratch `PATH`, in place of any other of that name.
    pub fn install(&self, name: &str, program: &Path) {
        self.uninstall(name);
        symlink(program, self.path("bin").join(name)).unwrap();
    }

    /// For an ordinary tool of this machine's. Agents and trackers are [`peer`]s instead.
    pub fn install_from_path(&self, tool: &str) {
        assert!(self.try_install_from_path(tool), "the tests need {tool}; scripts/test installs it");
    }

    pub fn try_install_from_path(&self, tool: &str) -> bool {
        let path = std::env::var_os("PATH").unwrap();
        let found = std::env::split_paths(&path).map(|folder| folder.join(tool)).find(|file| file.is_file());
        found.map(|program| self.install(tool, &program)).is_some()
    }

    pub fn uninstall(&self, name: &str) {
        let _ = fs::remove_file(self.path("bin").join(name));
    }

    /// Puts a shell script on the scratch `PATH` as a stand-in for a program.
    pub fn stand_in(&self, name: &str, script: &str) {
        // Copied by another process: a file that this one had open for writing could be "busy" to a parallel test's fork.
        let source = self.write(&format!("tmp/{name}.sh"), format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(&source, fs::Permissions::from_mode(0o755)).unwrap();
        self.uninstall(name);
        assert!(Command::new("cp").arg(source).arg(self.path("bin").join(name)).status().unwrap().success());
    }

    /// A command with the scratch environment and nothing else.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(self.path("bin").join(program));
        command.env_clear().envs(self.variables()).current_dir(&self.root).stdin(std::process::Stdio::null());
        command
    }

    /// Runs a program in a scratch folder, which is created if need be, and gives what it printed.
    #[track_caller]
    pub fn run(&self, folder: &str, program: &str, arguments: &[&str]) -> String {
        fs::create_dir_all(self.path(folder)).unwrap();
        let output = self.command(program).args(arguments).current_dir(self.path(folder)).output().unwrap();
        assert!(output.status.success(), "{program} {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    pub fn tmux(&self, arguments: &[&str]) -> String {
        let socket = self.path("tmux.sock");
        self.run("", "tmux", &[&["-u", "-f", "/dev/null", "-S", socket.to_str().unwrap()], arguments].concat())
    }

    #[track_caller]
    pub fn git(&self, folder: &str, arguments: &[&str]) -> String {
        self.run(folder, "git", &[&["-c", "user.name=Test", "-c", "user.email=test@example.com"], arguments].concat())
    }

    /// Starts an embedded Dolt project with the real bd, or gives `None` if the test must be skipped.
    pub fn init_bd(&self, project: &str, prefix: &str) -> Option<()> {
        self.install("bd", &peer("FORGE_TEST_BD")?);
        self.git(project, &["init", "-q"]);
        self.run(
            project,
            "bd",
            &["init", "--prefix", prefix, "--non-interactive", "--skip-hooks", "--skip-agents", "-q"],
        );
        Some(())
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let socket = self.path("tmux.sock");
        if socket.exists() {
            let _ = Command::new("tmux").arg("-S").arg(socket).arg("kill-server").output();
        }
    }
}

pub fn json_lines(values: &[Value]) -> String {
    values.iter().map(|value| format!("{value}\n")).collect()
}

/// A bead that waits for `blockers`.
pub fn bead(id: &str, status: &str, blockers: &[&str]) -> Value {
    let edges: Vec<Value> =
        blockers.iter().map(|on| json!({"issue_id": id, "depends_on_id": on, "type": "blocks"})).collect();
    json!({"id": id, "title": format!("Task {id}"), "status": status, "priority": 2, "issue_type": "task",
        "created_at": "2026-01-01T00:00:00Z", "updated_at": "2026-01-01T00:00:00Z", "dependencies": edges})
}

/// A Claude Code transcript line for a call that costs $1 for each 100,000 of `output`.
pub fn transcript_line(id: &str, at: &str, output: u64) -> String {
    json_lines(&[
        json!({"type": "assistant", "sessionId": "s1", "cwd": "/home/dev/shop", "timestamp": at, "requestId": id,
        "message": {"id": id, "model": "claude-sonnet-5-6", "usage": {"input_tokens": 0, "output_tokens": output}}}),
    ])
}

/// Found as the test runs, since a shared build cache can hold this crate as another clone built it.
fn checkout() -> PathBuf {
    let here = std::env::current_dir().unwrap();
    here.ancestors().find(|folder| folder.join("Cargo.lock").exists()).unwrap().into()
}

/// A path in the project's own samples.
pub fn sample(relative: &str) -> PathBuf {
    checkout().join("tests/samples").join(relative)
}

/// Another project's board, which is not ours to copy and lies beside the checkout. `None` if the test must be skipped.
pub fn others_board(name: &str) -> Option<PathBuf> {
    let board = checkout().join("../shared/samples/beads").join(name);
    board.canonicalize().ok().or_else(|| skip("../shared/samples is absent"))
}

/// The pinned program that `variable` names, or `None` if the test must be skipped. `PATH` is never searched.
pub fn peer(variable: &str) -> Option<PathBuf> {
    let path = std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_file());
    path.or_else(|| skip(&format!("{variable} names no program; scripts/test sets it, for the slower ones with --all")))
}

/// Says that the test is skipped, and why.
pub fn skip<T>(reason: &str) -> Option<T> {
    // Written directly, because the harness hides what a passing test prints.
    let _ = writeln!(std::io::stderr(), "SKIPPED {}: {reason}", std::thread::current().name().unwrap_or("a test"));
    None
}

/// Repeats `attempt` until it gives a value.
#[track_caller]
pub fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        assert!(start.elapsed() < EVENTUALLY_TIMEOUT, "gave up waiting until {what}");
        // An attempt can start processes, and many long waits at full speed would starve what they wait for.
        std::thread::sleep((start.elapsed() / 4).clamp(Duration::from_millis(50), Duration::from_secs(1)));
    }
}
