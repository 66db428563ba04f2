//! The process between a loop and a program. It outlives a killed loop, and keeps the program's orphans where they are found.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{fs, io};

use forge_host::files::{self, Lock};
use rustix::process::{WaitOptions, wait};
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{Instant, sleep};

use super::marking::RunMark;
use super::requests::Requests;

/// The hidden command.
pub const RUN_PROGRAM: &str = "run-program";
const POLL: Duration = Duration::from_millis(50);
const LOOP_POLL: Duration = Duration::from_secs(1);
/// Only a loop holds a program to its caps, so without one it gets this long.
const MOST_ALONE: Duration = Duration::from_secs(60);

/// Runs `words`, writes their exit status beside `stem`, and stays until all that they started has ended.
pub async fn supervise(stem: &Path, loop_lock: &Path, words: &[OsString]) -> io::Result<()> {
    let (program, arguments) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    // It must be the last to go.
    let _deaf = (signal(SignalKind::terminate())?, signal(SignalKind::hangup())?);
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;

    let note =
        |extension, number: i64| files::replace(&stem.with_extension(extension), format!("{number}\n").as_bytes());
    note("pid", std::process::id().into())?;
    let child = match Command::new(program).args(arguments).process_group(0).spawn() {
        Ok(child) => child.id(),
        Err(error) => return note("exit", 127).and(Err(error)),
    };
    let mut requests = Requests::of_this_process();
    let mut watch = LoopWatch { lock: loop_lock, looked: Instant::now(), seen: Instant::now() };
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some((pid, status))) => {
                let pid = pid.as_raw_pid().cast_unsigned();
                let status = status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal));
                requests.finish(pid, status.unwrap_or(1));
                if pid == child {
                    note("exit", status.unwrap_or(1).into())?;
                }
                continue;
            }
            Ok(None) | Err(rustix::io::Errno::INTR) => {}
            Err(_no_children) => return Ok(()),
        }
        requests.serve();
        if watch.is_abandoned() {
            if !stem.with_extension("exit").exists() {
                fs::File::create(stem.with_extension("cut"))?;
            }
            RunMark::of_this_process().map_err(io::Error::other)?.end_programs().await;
            return Ok(());
        }
        sleep(POLL).await;
    }
}

struct LoopWatch<'a> {
    lock: &'a Path,
    looked: Instant,
    /// When a loop last held the lock.
    seen: Instant,
}

impl LoopWatch<'_> {
    fn is_abandoned(&mut self) -> bool {
        if self.looked.elapsed() < LOOP_POLL {
            return false;
        }
        self.looked = Instant::now();
        if matches!(Lock::if_free(self.lock), Ok(None)) {
            self.seen = Instant::now();
        }
        self.seen.elapsed() > MOST_ALONE
    }
}
