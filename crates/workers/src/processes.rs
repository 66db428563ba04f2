//! A snapshot of the process tree.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use forge_agents::command_line::{self, Role};
use forge_agents::{Homes, restraints};
use forge_host::files::MIB;
use forge_host::process::{self, Limits};
use forge_model::Timestamp;
use forge_model::worker::{AccountFolder, Agent, Usage};
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

const PS: &str = "/bin/ps";
const PS_LIMITS: Limits = Limits { deadline: Duration::from_secs(5), output_bytes: MIB };

#[derive(Debug, Default)]
pub struct Processes {
    by_pid: HashMap<u32, Process>,
    children: HashMap<u32, Vec<u32>>,
}

#[derive(Debug)]
pub struct Process {
    /// Empty unless it descends from one of the roots of the scan.
    pub arguments: Vec<String>,
    /// Its file, past any links. It is known for the same processes.
    pub program: Option<String>,
    pub started: Option<Timestamp>,
    pub is_zombie: bool,
    /// Only for an agent whose environment can be read.
    pub account_folder: Option<AccountFolder>,
    /// Likewise, those of [`restraints::variables`] that it has.
    pub variables: Vec<(String, String)>,
}

/// Whether keys typed in a process's terminal would go to something else: it is in the background, or stopped.
pub async fn is_out_of_reach(pid: u32) -> bool {
    // After the command's name come its state, parent, group, session, terminal, and that terminal's foreground group.
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    let fields: Vec<&str> = stat.rsplit_once(')').map_or("", |(_, rest)| rest).split_whitespace().collect();
    if let [state, _, group, _, _, foreground, ..] = fields[..] {
        return state == "T" || group != foreground;
    }
    is_out_of_reach_by_ps(pid).await
}

/// For a system with no `/proc`. `ps` marks a process in the foreground with `+`.
async fn is_out_of_reach_by_ps(pid: u32) -> bool {
    let mut ps = tokio::process::Command::new(PS);
    ps.env_clear().args(["-o", "stat=", "-p", &pid.to_string()]);
    let Ok(output) = process::run(&mut ps, PS_LIMITS).await else { return status(pid) == Some(ProcessStatus::Stop) };
    output.stdout.contains(&b'T') || !output.stdout.contains(&b'+')
}

/// A zombie is not.
pub fn is_running(pid: u32) -> bool {
    status(pid).is_some_and(|status| status != ProcessStatus::Zombie)
}

fn status(pid: u32) -> Option<ProcessStatus> {
    let mut system = System::new().ok()?;
    let pid = Pid::from_u32(pid);
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[pid]),
        true,
        ProcessRefreshKind::nothing().without_tasks(),
    );
    Some(system.process(pid)?.status())
}

impl Process {
    fn of(process: &sysinfo::Process) -> Self {
        Self {
            arguments: process.cmd().iter().map(|argument| argument.to_string_lossy().into()).collect(),
            program: process.exe().map(|file| file.to_string_lossy().into()),
            started: process.start_time().try_into().ok().and_then(|seconds| Timestamp::from_second(seconds).ok()),
            is_zombie: process.status() == ProcessStatus::Zombie,
            account_folder: None,
            variables: Vec::new(),
        }
    }

    /// An agent that was started through a link of another name, or by a relative path, is known by its file.
    pub fn role(&self) -> Role {
        match command_line::role(&self.arguments) {
            Role::Other => {
                self.program.as_deref().and_then(command_line::agent_of_program).map_or(Role::Other, Role::Agent)
            }
            known => known,
        }
    }
}

/// An environment holds keys, so only single variables are taken from it.
fn variable<'a>(process: &'a sysinfo::Process, name: &str) -> Option<&'a OsStr> {
    let mut all = process.environ().iter();
    let value = all.find_map(|one| one.as_bytes().strip_prefix(name.as_bytes())?.strip_prefix(b"="))?;
    (!value.is_empty()).then(|| OsStr::from_bytes(value))
}

fn account_folder(agent: Agent, process: &sysinfo::Process) -> Option<AccountFolder> {
    if process.environ().is_empty() {
        return None;
    }
    let path_in = |name: &str| variable(process, name).map(Path::new);
    let Some(folder) = path_in(Homes::variable_of(agent)?) else { return Some(AccountFolder::Usual) };
    let as_it_is = if folder.is_absolute() { folder.into() } else { process.cwd()?.join(folder) };
    // Some agents expand a `~` themselves, and the others make a folder of that name.
    let expanded = folder.strip_prefix("~").ok().zip(path_in("HOME")).map(|(rest, home)| home.join(rest));
    Some(AccountFolder::Given(expanded.filter(|_| !as_it_is.is_dir()).unwrap_or(as_it_is)))
}

fn with_command() -> ProcessRefreshKind {
    ProcessRefreshKind::nothing().without_tasks().with_cmd(UpdateKind::Always).with_exe(UpdateKind::Always)
}

/// The current folder of each process on this machine that tells it.
pub fn folders_in_use() -> Vec<PathBuf> {
    let Ok(mut system) = System::new() else { return Vec::new() };
    let with_folder = ProcessRefreshKind::nothing().without_tasks().with_cwd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, with_folder);
    system.processes().values().filter_map(|process| Some(process.cwd()?.into())).collect()
}

/// The processes above this one, nearest first.
pub fn ancestors() -> impl Iterator<Item = (u32, Process)> {
    let mut system = System::new().ok();
    let mut next = Some(Pid::from_u32(std::os::unix::process::parent_id()));
    std::iter::from_fn(move || {
        let system = system.as_mut()?;
        let pid = next?;
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, with_command());
        let process = system.process(pid)?;
        next = process.parent();
        Some((pid.as_u32(), Process::of(process)))
    })
}

/// Measures CPU time from one call to the next.
#[derive(Debug, Default)]
pub struct Meter(Option<(Instant, HashMap<u32, u64>)>);

impl Meter {
    pub fn measure(&mut self, families: &[Vec<u32>]) -> Vec<Option<Usage>> {
        let earlier = self.0.take();
        let pids = families.iter().flatten().copied().map(Pid::from_u32).collect::<Vec<_>>();
        let system = if pids.is_empty() { None } else { System::new().ok() };
        let Some(mut system) = system else {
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
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&wanted), true, with_command());
        tree.by_pid = system.processes().iter().map(|(pid, process)| (pid.as_u32(), Process::of(process))).collect();

        let agent_of =
            |pid: &Pid| if let Role::Agent(agent) = tree.role(pid.as_u32()) { Some((*pid, agent)) } else { None };
        let (pids, agents): (Vec<Pid>, Vec<Agent>) = wanted.iter().filter_map(agent_of).unzip();
        let with_environment = outline.with_environ(UpdateKind::Always).with_cwd(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&pids), false, with_environment);
        for (pid, agent) in pids.into_iter().zip(agents) {
            if let Some((process, seen)) = tree.by_pid.get_mut(&pid.as_u32()).zip(system.process(pid)) {
                process.account_folder = account_folder(agent, seen);
                let with_its_value = |name: &str| Some((name.into(), variable(seen, name)?.to_string_lossy().into()));
                process.variables = restraints::variables(agent).filter_map(with_its_value).collect();
            }
        }
        tree
    }

    pub fn get(&self, pid: u32) -> Option<&Process> {
        self.by_pid.get(&pid)
    }

    pub fn arguments(&self, pid: u32) -> &[String] {
        self.get(pid).map_or(&[], |process| &process.arguments)
    }

    pub fn role(&self, pid: u32) -> Role {
        self.get(pid).map_or(Role::Other, Process::role)
    }

    /// An agent's process, and the real one if that is only a wrapper of the same name.
    pub fn agent_itself(&self, agent: Agent, pid: u32) -> Vec<u32> {
        let is_wrapped = |&child: &u32| {
            self.role(child) == Role::Agent(agent) && !command_line::is_shared_server(agent, self.arguments(child))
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

#[cfg(test)]
mod tests {
    use forge_testkit::{Scratch, eventually};

    use super::*;

    #[tokio::test]
    async fn ps_tells_the_foreground_from_the_background() {
        if !process::is_executable(PS.as_ref()) {
            return forge_testkit::skip("there is no ps").unwrap_or_default();
        }
        let scratch = Scratch::default();
        scratch.tmux(&["new-session", "-d", "bash", "-mc", "sleep 600 & echo $$ $!; read -r _"]);
        let [shell, job]: [u32; 2] = eventually("both run", || {
            let printed = scratch.tmux(&["capture-pane", "-p"]);
            printed.split_whitespace().filter_map(|pid| pid.parse().ok()).collect::<Vec<u32>>().try_into().ok()
        });
        let verdicts = [is_out_of_reach_by_ps(shell).await, is_out_of_reach_by_ps(job).await];
        process::kill(job).unwrap();
        assert_eq!(verdicts, [false, true]);
    }
}
