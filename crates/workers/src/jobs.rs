//! Finds the agents that work in the background, by the state files that they keep.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use forge_agents::{Homes, JobHead, programs};
use forge_host::files::{self, MIB, Stamp};
use forge_model::worker::{Agent, AgentProcess, Job, Occupant, Pane, SelfReport};
use forge_model::{Timestamp, only};

use crate::processes::Processes;

#[derive(Debug, Default)]
pub struct Jobs {
    /// Each state file as it last was when it was whole.
    known: BTreeMap<PathBuf, StateFile>,
}

#[derive(Debug)]
struct StateFile {
    stamp: Stamp,
    agent: Agent,
    home: PathBuf,
    pid: u32,
    report: SelfReport,
    job: Option<JobHead>,
}

impl Jobs {
    /// A pane that is attached to a job stands for it, and gets its report.
    pub fn find(&mut self, homes: &Homes, panes: &mut [Pane], processes: &Processes) -> Vec<Job> {
        self.read(homes, &panes.iter().flat_map(|pane| &pane.pids).copied().collect(), processes);
        let all: Vec<(&StateFile, &JobHead)> =
            self.known.values().filter_map(|file| Some((file, file.job.as_ref()?))).collect();
        let mut attached = HashSet::new();
        for pane in panes {
            let Occupant::Agent(process) = &mut pane.occupant else { continue };
            let is_shown = |(file, head): &&(&StateFile, &JobHead)| {
                let is_named = |word: &String| head.id.starts_with(word) || head.title.contains(word);
                let mut pairs = processes.arguments(process.pid).windows(2);
                file.agent == process.agent && pairs.any(|pair| pair[0] == head.attach && is_named(&pair[1]))
            };
            if let Some((file, _)) = only(all.iter().filter(is_shown)) {
                process.report = Some(file.report.clone());
                process.is_attached = true;
                attached.insert(file.pid);
            }
        }
        let alone = all.into_iter().filter(|(file, _)| !attached.contains(&file.pid));
        alone.map(|(file, head)| file.describe(head, processes)).collect()
    }

    fn read(&mut self, homes: &Homes, in_panes: &HashSet<u32>, processes: &Processes) {
        let mut earlier = std::mem::take(&mut self.known);
        let mut seen = HashSet::new();
        for (agent, home) in &homes.0 {
            let any_state_file = programs::of(*agent).state_file(home, 0);
            for path in any_state_file.as_deref().and_then(Path::parent).map(files::list).unwrap_or_default() {
                let Some(pid) = path.file_stem().and_then(|stem| stem.to_str()?.parse().ok()) else { continue };
                if in_panes.contains(&pid) || !forge_host::process::exists(pid) || !seen.insert(pid) {
                    continue;
                }
                let Some(stamp) = Stamp::of(&path).filter(|&stamp| is_its_own(stamp, pid, processes)) else { continue };
                let file = match earlier.remove(&path) {
                    Some(known) if known.stamp == stamp => Some(known),
                    known => StateFile::read(&path, stamp, *agent, home, pid).or(known),
                };
                self.known.extend(file.map(|file| (path, file)));
            }
        }
    }
}

/// One that a killed agent has left is older than a later process with its id.
fn is_its_own(written: Stamp, pid: u32, processes: &Processes) -> bool {
    let written = Timestamp::try_from(written.modified).ok();
    processes.get(pid).is_none_or(|process| !process.is_zombie && process.started <= written)
}

impl StateFile {
    fn read(path: &Path, stamp: Stamp, agent: Agent, home: &Path, pid: u32) -> Option<Self> {
        let program = programs::of(agent);
        let text = files::read_text(path, MIB).ok()?;
        Some(Self { stamp, agent, home: home.into(), pid, report: program.report(&text)?, job: program.job(&text) })
    }

    fn describe(&self, head: &JobHead, processes: &Processes) -> Job {
        Job {
            name: format!("job-{}", head.id),
            folder: head.folder.clone(),
            home: self.home.clone(),
            attach_command: [programs::of(self.agent).command_line().command, head.attach, &head.id].join(" "),
            process: AgentProcess {
                started_at: processes.get(self.pid).and_then(|process| process.started),
                report: Some(self.report.clone()),
                ..AgentProcess::new(self.agent, self.pid)
            },
        }
    }
}
