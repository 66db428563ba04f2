//! A snapshot of the process tree.

use std::collections::HashMap;

use forge_model::Timestamp;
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
    let (Ok(mut system), pid) = (System::new(), Pid::from_u32(pid)) else { return false };
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[pid]),
        true,
        ProcessRefreshKind::nothing().without_tasks(),
    );
    system.process(pid).is_some_and(|process| process.status() == ProcessStatus::Stop)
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
            arguments: process.cmd().iter().map(|argument| argument.to_string_lossy().into()).collect(),
            started: process.start_time().try_into().ok().and_then(|seconds| Timestamp::from_second(seconds).ok()),
            is_zombie: process.status() == ProcessStatus::Zombie,
        };
        tree.by_pid = system.processes().iter().map(|(pid, process)| (pid.as_u32(), describe(process))).collect();
        tree
    }

    pub fn get(&self, pid: u32) -> Option<&Process> {
        self.by_pid.get(&pid)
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
