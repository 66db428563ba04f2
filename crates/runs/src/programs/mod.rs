//! An agent, a set-up or a check. Each keeps its output and its end in files, so a new loop can take over from a killed one.

mod marking;
pub(crate) mod requests;
mod supervisor;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use forge_host::files::{self, Lock, MIB, Stamp};
use forge_host::process::Variables;
use forge_model::Timestamp;
use forge_model::run::Cut;
use tokio::process::{Child, Command};

pub use marking::RUN_VARIABLE;
pub(crate) use marking::RunMark;
pub use requests::{REQUESTS_VARIABLE, forward};
pub use supervisor::{RUN_PROGRAM, supervise};

const MOST_OUTPUT: u64 = 256 * MIB;

/// How far a program has got.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Life {
    Unborn,
    Running,
    Ended(i32),
    /// FORGE ended it, or the machine went down.
    Interrupted,
}

pub struct Program {
    /// Its files have this name, each with its own extension.
    stem: PathBuf,
    /// It has this file open and locked as its input, which says that it lives more surely than an id does.
    input: PathBuf,
    child: Option<Child>,
}

impl Program {
    pub fn new(stem: PathBuf, input: PathBuf) -> Self {
        Self { stem, input, child: None }
    }

    /// One with no input, and nothing left of an earlier one with this stem.
    pub fn afresh(stem: PathBuf) -> io::Result<Self> {
        for extension in ["pid", "exit", "cut", "log"] {
            // One that is not there is as good as removed.
            let _ = fs::remove_file(stem.with_extension(extension));
        }
        let input = stem.with_extension("in");
        files::replace(&input, &[])?;
        Ok(Self::new(stem, input))
    }

    pub fn log(&self) -> PathBuf {
        self.stem.with_extension("log")
    }

    fn has(&self, extension: &str) -> bool {
        self.stem.with_extension(extension).exists()
    }

    fn exit_status(&self) -> Option<i32> {
        fs::read_to_string(self.stem.with_extension("exit")).ok()?.strip_suffix('\n')?.parse().ok()
    }

    fn is_alive(&mut self) -> bool {
        match &mut self.child {
            Some(child) => matches!(child.try_wait(), Ok(None)),
            None => matches!(Lock::if_free(&self.input), Ok(None)),
        }
    }

    pub fn life(&mut self) -> Life {
        match (self.is_alive(), self.exit_status()) {
            _ if self.has("cut") => Life::Interrupted,
            (_, Some(status)) => Life::Ended(status),
            (true, None) => Life::Running,
            // As a shell reports a program that was killed.
            (false, None) if self.child.is_some() => Life::Ended(137),
            (false, None) if self.has("pid") => Life::Interrupted,
            (false, None) => Life::Unborn,
        }
    }

    /// The caller completes it with the program's own words. `loop_lock` is held by the run's loop.
    pub fn command(&self, forge: &Path, loop_lock: &Path, variables: &Variables, folder: &Path) -> Command {
        let mut command = variables.command_at(forge);
        command.arg(RUN_PROGRAM).arg(&self.stem).arg(loop_lock).arg("--");
        command.current_dir(folder).env("PWD", folder).process_group(0);
        command
    }

    pub fn start(&mut self, mut command: Command) -> io::Result<()> {
        let input = File::open(&self.input)?;
        let log = File::options().create(true).append(true).open(self.log())?;
        input.lock()?;
        self.child = Some(command.stdin(input).stdout(log.try_clone()?).stderr(log).spawn()?);
        Ok(())
    }

    /// Says that it is about to be ended, so that its exit status is not taken for its own.
    pub fn note_cut(&mut self) {
        if self.life() == Life::Running {
            // Without the note, a loop that is killed just now only counts one failure too many.
            let _ = File::create(self.stem.with_extension("cut"));
        }
    }
}

/// How long a program has run, and been silent. Time that it waits for a person does not count.
pub struct Clock {
    began: Timestamp,
    heard: Timestamp,
    size: u64,
    deadline_seconds: u32,
    silence_seconds: Option<u32>,
}

impl Clock {
    pub fn new(began: Timestamp, deadline_seconds: u32, silence_seconds: Option<u32>) -> Self {
        Self { began, heard: Timestamp::now(), size: 0, deadline_seconds, silence_seconds }
    }

    pub fn leave_out(&mut self, wait: std::time::Duration) {
        self.began += wait;
        self.heard = Timestamp::now();
    }

    /// `None` while the program may go on.
    pub fn end_of(&mut self, program: &mut Program) -> Option<Result<i32, Cut>> {
        let now = Timestamp::now();
        let size = Stamp::of(&program.log()).map_or(0, |stamp| stamp.size);
        if std::mem::replace(&mut self.size, size) != size {
            self.heard = now;
        }
        let is_past = |start: Timestamp, seconds: u32| now.duration_since(start).as_secs() >= seconds.into();
        let silence = self.silence_seconds.filter(|&most| is_past(self.heard, most));
        match program.life() {
            Life::Ended(status) => Some(Ok(status)),
            Life::Interrupted | Life::Unborn => Some(Err(Cut::Interruption)),
            Life::Running if size > MOST_OUTPUT => Some(Err(Cut::Flood)),
            Life::Running if is_past(self.began, self.deadline_seconds) => {
                Some(Err(Cut::Deadline(self.deadline_seconds)))
            }
            Life::Running => silence.map(|most| Err(Cut::Silence(most))),
        }
    }
}
