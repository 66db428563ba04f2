//! A snapshot of the process tree.

use std::collections::HashMap;
use std::time::Instant;

use forge_agents::codex;
use forge_agents::command_line::{self, Role};
use forge_model::Timestamp;
use forge_model::worker::{Agent, Usage};
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

#[derive(Debug, Default)]
pub struct Processes {
    by_pid: HashMap<u32, Process>,
    children: HashMap<u32, Vec<u32>>,
}

#[derive(Debug)]
pub struct Process {
    /// Empty unless it descends from one of the roots of the scan.
    pub arguments: Vec<String>,
    pub started: Option<Timestamp>,
    pub is_zombie: bool,
}

/// Whether keys typed in a process's terminal would go to something else: it is in the background, or stopped.
pub fn is_out_of_reach(pid: u32) -> bool {
    // After the command's name come its state, parent, group, session, terminal, and that terminal's foreground group.
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    let fields: Vec<&str> = stat.rsplit_once(')').map_or("", |(_, rest)| rest).split_whitespace().collect();
    if let [state, _, group, _, _, foreground, ..] = fields[..] {
        return state == "T" || group != foreground;
    }
    status(pid) == Some(ProcessStatus::Stop)
}

/// A zombie is not.
pub fn is_running(pid: u32) -> bool {
    status(pid).is_some_and(|status| status != ProcessStatus::Zombie)
}

fn status(pid: u32) -> Option<ProcessStatus> {
    let (mut system, pid) = (System::new().ok()?, Pid::from_u32(pid));
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[pid]),
        true,
        ProcessRefreshKind::nothing().without_tasks(),
    );
    Some(system.process(pid)?.status())
}

fn arguments_of(process: &sysinfo::Process) -> Vec<String> {
    process.cmd().iter().map(|argument| argument.to_string_lossy().into()).collect()
}

/// The processes above this one, nearest first, with their arguments.
pub fn ancestors() -> impl Iterator<Item = (u32, Vec<String>)> {
    let (mut system, mut next) = (System::new().ok(), Some(Pid::from_u32(std::os::unix::process::parent_id())));
    std::iter::from_fn(move || {
        let (system, pid) = (system.as_mut()?, next?);
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_cmd(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, wanted);
        let process = system.process(pid)?;
        next = process.parent();
        Some((pid.as_u32(), arguments_of(process)))
    })
}

/// Measures CPU time from one call to the next.
#[derive(Debug, Default)]
pub struct Meter(Option<(Instant, HashMap<u32, u64>)>);

impl Meter {
    pub fn measure(&mut self, families: &[Vec<u32>]) -> Vec<Option<Usage>> {
        let (earlier, pids) =
            (self.0.take(), families.iter().flatten().copied().map(Pid::from_u32).collect::<Vec<_>>());
        let Some(mut system) = Some(()).filter(|()| !pids.is_empty()).and_then(|()| System::new().ok()) else {
            return vec![None; families.len()];
        };
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_cpu().with_memory();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&pids), true, wanted);
        let times = system.processes().iter().map(|(pid, process)| (pid.as_u32(), process.accumulated_cpu_time()));
        self.0 = Some((Instant::now(), times.collect()));
        let usage = |family: &Vec<u32>| {
            let members = || family.iter().filter_map(|&pid| Some((pid, system.process(Pid::from_u32(pid))?)));
            let cpu_percent = earlier.as_ref().and_then(|(at, times)| {
                let used = members().filter_map(|(pid, now)| now.accumulated_cpu_time().checked_sub(*times.get(&pid)?));
                (u128::from(used.reduce(|a, b| a + b)?) * 100).checked_div(at.elapsed().as_millis())?.try_into().ok()
            });
            Some(Usage { cpu_percent, memory_bytes: members().map(|(_, now)| now.memory()).reduce(|a, b| a + b)? })
        };
        families.iter().map(usage).collect()
    }
}

impl Processes {
    /// Lists all processes, but reads the command lines only of `roots` and their descendants.
    pub fn scan(roots: &[u32]) -> Self {
        let outline = ProcessRefreshKind::nothing().without_tasks();
        // On a system that sysinfo does not know, workers are still found by name and status file.
        let Ok(mut system) = System::new() else { return Self::default() };
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, outline);
        let mut tree = Self::default();
        for (pid, process) in system.processes() {
            if let Some(parent) = process.parent() {
                tree.children.entry(parent.as_u32()).or_default().push(pid.as_u32());
            }
        }
        tree.children.values_mut().for_each(|children| children.sort_unstable());

        let wanted: Vec<Pid> = roots.iter().flat_map(|&root| tree.family(root)).map(Pid::from_u32).collect();
        system.refresh_processes_specifics(
            ProcessesToUpdate::Some(&wanted),
            true,
            outline.with_cmd(UpdateKind::Always),
        );
        let describe = |process: &sysinfo::Process| Process {
            arguments: arguments_of(process),
            started: process.start_time().try_into().ok().and_then(|seconds| Timestamp::from_second(seconds).ok()),
            is_zombie: process.status() == ProcessStatus::Zombie,
        };
        tree.by_pid = system.processes().iter().map(|(pid, process)| (pid.as_u32(), describe(process))).collect();
        tree
    }

    pub fn get(&self, pid: u32) -> Option<&Process> {
        self.by_pid.get(&pid)
    }

    pub fn arguments(&self, pid: u32) -> &[String] {
        self.get(pid).map_or(&[], |process| &process.arguments)
    }

    /// An agent's process, and the real one if that is only a wrapper of the same name.
    pub fn agent_itself(&self, agent: Agent, pid: u32) -> Vec<u32> {
        let is_wrapped = |&child: &u32| {
            let arguments = self.arguments(child);
            command_line::role(arguments) == Role::Agent(agent) && !codex::is_shared_server(arguments)
        };
        [pid].into_iter().chain(self.children(pid).iter().copied().filter(is_wrapped)).collect()
    }

    pub fn children(&self, pid: u32) -> &[u32] {
        self.children.get(&pid).map_or(&[], Vec::as_slice)
    }

    /// `root` and its descendants, nearest first.
    pub fn family(&self, root: u32) -> Vec<u32> {
        let mut family = vec![root];
        let mut next = 0;
        while let Some(&pid) = family.get(next) {
            // A scan is not atomic, so a reused id could make a loop.
            family.extend(self.children(pid).iter().filter(|&&child| child != root));
            next += 1;
        }
        family
    }
}
