//! An agent or a check. It keeps its output and its end in files, so a loop that was killed can take it up again.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use forge_host::files::Lock;
use forge_host::process::Variables;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{Child, Command};
use tokio::time::{Instant, sleep};

const WRAPPER: &str = r#"stem=$1; shift; echo $$ >"$stem.pid"; "$@"; echo $? >"$stem.exit""#;
const GRACE: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Life {
    Unborn,
    Running,
    Ended(i32),
    /// It was killed, or the machine was.
    Vanished,
}

pub struct Program {
    stem: PathBuf,
    /// It has this file open and locked as its input, which says that it lives more surely than an id does.
    input: PathBuf,
    child: Option<Child>,
}

impl Program {
    pub fn new(stem: PathBuf, input: PathBuf) -> Self {
        Self { stem, input, child: None }
    }

    pub fn log(&self) -> PathBuf {
        self.stem.with_extension("log")
    }

    fn number(&self, extension: &str) -> Option<i32> {
        fs::read_to_string(self.stem.with_extension(extension)).ok()?.strip_suffix('\n')?.parse().ok()
    }

    /// Whether this loop started it.
    pub fn is_own(&self) -> bool {
        self.child.is_some()
    }

    fn is_alive(&mut self) -> bool {
        match &mut self.child {
            Some(child) => matches!(child.try_wait(), Ok(None)),
            None => matches!(Lock::if_free(&self.input), Ok(None)),
        }
    }

    pub fn life(&mut self) -> Life {
        match (self.is_alive(), self.number("exit")) {
            (_, Some(status)) => Life::Ended(status),
            (true, None) => Life::Running,
            _ if self.child.is_some() || self.number("pid").is_some() => Life::Vanished,
            _ => Life::Unborn,
        }
    }

    /// The command is this program's to complete with its words and variables.
    pub fn command(&self, variables: &Variables, folder: &Path) -> Command {
        let mut command = variables.command_at(Path::new("/bin/sh"));
        command.args(["-c", WRAPPER, "sh"]).arg(&self.stem).current_dir(folder).env("PWD", folder).process_group(0);
        command
    }

    pub fn start(&mut self, mut command: Command) -> io::Result<()> {
        let (input, log) = (File::open(&self.input)?, File::options().create(true).append(true).open(self.log())?);
        input.lock()?;
        self.child = Some(command.stdin(input).stdout(log.try_clone()?).stderr(log).spawn()?);
        Ok(())
    }

    /// Ends it and all that it has started, gently at first.
    pub async fn stop(&mut self) {
        let own = self.child.is_some() || self.is_alive();
        let pid = self.child.as_ref().and_then(Child::id).and_then(|pid| pid.try_into().ok()).or(self.number("pid"));
        let Some(group) = pid.and_then(Pid::from_raw).filter(|_| own) else { return };
        let deadline = Instant::now() + GRACE;
        // These fail only once the group has gone.
        let _ = kill_process_group(group, Signal::TERM);
        while (self.is_alive() || rustix::process::test_kill_process_group(group).is_ok()) && Instant::now() < deadline
        {
            sleep(Duration::from_millis(20)).await;
        }
        let _ = kill_process_group(group, Signal::KILL);
    }

    /// So that it can be started anew.
    pub fn forget(&mut self) {
        for extension in ["pid", "exit", "log"] {
            // One that is not there is as good as removed.
            let _ = fs::remove_file(self.stem.with_extension(extension));
        }
    }
}
