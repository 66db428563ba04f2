//! Ends all that a program has started, whatever its process group or session.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::time::Duration;

use rustix::process::{Signal, kill_process};
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};
use tokio::time::{Instant, sleep};

const GRACE: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(25);

/// Ends each process that has this variable, and all below those.
pub async fn end_marked(name: &str, value: &str) {
    let mark = OsString::from(format!("{name}={value}"));
    end_chosen(|environment| environment.contains(&mark)).await;
}

/// Ends each process that is chosen by its `NAME=VALUE` entries, and all below those: gently at first. It spares this
/// process and those above it.
pub async fn end_chosen(is_chosen: impl Fn(&[OsString]) -> bool) {
    let Ok(system) = System::new() else { return };
    let mut family = Family { system, is_chosen, known: HashSet::new() };
    let mut asked = HashSet::new();
    let deadline = Instant::now() + GRACE;
    while Instant::now() < deadline {
        let living = family.living();
        if living.is_empty() {
            return;
        }
        for pid in living.into_iter().filter(|&pid| asked.insert(pid)) {
            send(pid, Signal::TERM);
        }
        sleep(POLL).await;
    }
    // A stopped process cannot start another between the last look and its end.
    let mut stopped = HashSet::new();
    while let Some(pid) = family.living().into_iter().find(|&pid| stopped.insert(pid)) {
        send(pid, Signal::STOP);
    }
    stopped.into_iter().for_each(|pid| send(pid, Signal::KILL));
    let deadline = Instant::now() + GRACE;
    while !family.living().is_empty() && Instant::now() < deadline {
        sleep(POLL).await;
    }
}

/// The arguments of a live process.
pub fn arguments_of(pid: u32) -> Option<Vec<OsString>> {
    let mut system = System::new().ok()?;
    let pid = Pid::from_u32(pid);
    let wanted = ProcessRefreshKind::nothing().without_tasks().with_cmd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, wanted);
    Some(system.process(pid)?.cmd().to_vec())
}

/// It fails only for a process that has gone, or that is another user's.
fn send(pid: Pid, signal: Signal) {
    if let Some(pid) = rustix::process::Pid::from_raw(pid.as_u32().cast_signed()) {
        let _ = kill_process(pid, signal);
    }
}

struct Family<F> {
    system: System,
    is_chosen: F,
    /// Ids and times of start. A member stays one when its parent has ended.
    known: HashSet<(Pid, u64)>,
}

impl<F: Fn(&[OsString]) -> bool> Family<F> {
    /// Parents first.
    fn living(&mut self) -> Vec<Pid> {
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::OnlyIfNotSet);
        self.system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
        let all = self.system.processes();
        let own = Pid::from_u32(std::process::id());
        let above: Vec<Pid> = std::iter::successors(Some(own), |pid| all.get(pid)?.parent()).skip(1).collect();
        let mut children = HashMap::<Option<Pid>, Vec<&Process>>::new();
        for process in all.values() {
            children.entry(process.parent()).or_default().push(process);
        }
        let identity = |process: &Process| (process.pid(), process.start_time());
        let is_member = |process: &&Process| {
            let is_marked = (self.is_chosen)(process.environ()) && !above.contains(&process.pid());
            is_marked || self.known.contains(&identity(process))
        };
        let mut members: Vec<&Process> = all.values().filter(is_member).collect();
        let mut next = 0;
        while let Some(parent) = members.get(next) {
            members.extend(children.remove(&Some(parent.pid())).unwrap_or_default());
            next += 1;
        }
        self.known.extend(members.iter().map(|process| identity(process)));
        members.retain(|process| process.pid() != own && process.status() != ProcessStatus::Zombie);
        members.iter().map(|process| process.pid()).collect()
    }
}
