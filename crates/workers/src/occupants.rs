//! Works out what runs in each pane.

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use forge_agents::command_line::{self, Role};
use forge_agents::{Homes, programs, restraints};
use forge_host::files::{self, MIB, Stamp};
use forge_model::Timestamp;
use forge_model::ids::TaskId;
use forge_model::planning::PLANNER_LOOP;
use forge_model::worker::{AccountFolder, Agent, AgentProcess, Occupant, Pane, PaneId, Restraints, SelfReport};

use crate::processes::Processes;
use crate::tmux::ListedPane;

/// The hidden command that a run's pane runs.
pub const RUN_LOOP: &str = "run-loop";
/// Scanning all processes is the dearest part of a look, so it is done this seldom unless a pane has changed.
const RESCAN: Duration = Duration::from_secs(4);
/// The same while all panes are quiet, as they are overnight.
const QUIET_RESCAN: Duration = Duration::from_secs(10);

#[derive(Debug, Default)]
pub struct Occupants {
    homes: Homes,
    processes: Processes,
    /// When the processes were scanned, and each pane's process and foreground command then.
    scanned: Option<(Instant, Vec<(u32, String)>)>,
    /// The agents of the last look, with what each last said of itself.
    agents: HashMap<u32, Option<SelfReport>>,
    /// The panes that have been quiet since the scan. Their files are not read again until the next.
    quiet: HashMap<PaneId, (ListedPane, Pane)>,
}

impl Occupants {
    pub fn set_homes(&mut self, homes: &Homes) {
        if self.homes != *homes {
            self.homes = homes.clone();
            self.quiet.clear();
        }
    }

    pub fn forget_quiet_panes(&mut self) {
        self.quiet.clear();
    }

    pub fn processes(&self) -> &Processes {
        &self.processes
    }

    pub fn identify(&mut self, listed: Vec<ListedPane>) -> Vec<Pane> {
        let live: Vec<_> =
            listed.iter().filter(|pane| !pane.dead).map(|pane| (pane.pid, pane.command.clone())).collect();
        let pause = if listed.iter().all(|pane| self.recall(pane).is_some()) { QUIET_RESCAN } else { RESCAN };
        let is_current = self.scanned.as_ref().is_some_and(|(at, panes)| at.elapsed() < pause && *panes == live);
        if !is_current || !self.agents.keys().copied().all(forge_host::process::exists) {
            self.processes = Processes::scan(&live.iter().map(|&(pid, _)| pid).collect::<Vec<_>>());
            self.scanned = Some((Instant::now(), live));
            self.quiet.clear();
        }
        let panes: Vec<Pane> = listed.into_iter().map(|pane| self.recall_or_describe(pane)).collect();
        let agents = panes.iter().filter_map(Pane::agent).map(|process| (process.pid, process.report.clone()));
        self.agents = agents.collect();
        panes
    }

    fn recall(&self, listed: &ListedPane) -> Option<&Pane> {
        self.quiet.get(&listed.id).filter(|(earlier, _)| earlier == listed).map(|(_, pane)| pane)
    }

    fn recall_or_describe(&mut self, listed: ListedPane) -> Pane {
        if let Some(pane) = self.recall(&listed) {
            return pane.clone();
        }
        let pane = self.describe(listed.clone());
        if !pane.stirs(Timestamp::now()) {
            self.quiet.insert(pane.id, (listed, pane.clone()));
        }
        pane
    }

    fn describe(&self, pane: ListedPane) -> Pane {
        let (mut occupant, pids) = match pane.dead {
            true => (Occupant::Exited { status: pane.exit_status, agent: pane.launch_agent }, Vec::new()),
            false => (self.occupant(pane.pid, pane.launch_bead), self.processes.family(pane.pid)),
        };
        if let Occupant::Agent(process) = &mut occupant {
            if pane.launch_agent == Some(process.agent) {
                process.resumed = pane.resumed;
            } else if let Some(obstacle) = restraints::obstacle_if_started_by_hand(process.agent) {
                process.restraints.obstacle = Some(obstacle);
            }
        }
        let ListedPane { id, session, window, folder, title, last_output, bead_tag, .. } = pane;
        let may_work = matches!(occupant, Occupant::Agent(_) | Occupant::Program);
        let checkout = folder.as_deref().filter(|_| may_work).and_then(crate::branch::of).unwrap_or_default();
        Pane {
            id,
            host: Default::default(),
            session,
            window,
            folder,
            checkout: checkout.top,
            branch: checkout.branch,
            last_commit_at: checkout.moved_at,
            title,
            occupant,
            pids,
            last_output,
            bead_tag,
            screen: None,
            text: None,
        }
    }

    /// The agent nearest to the pane's own process, if there is one. Agents under it are its tools.
    fn occupant(&self, root: u32, launch_bead: Option<TaskId>) -> Occupant {
        let mut runs_a_program = false;
        let mut queue: VecDeque<(u32, Option<TaskId>)> = [(root, launch_bead)].into();
        while let Some((pid, bead_above)) = queue.pop_front() {
            let arguments = self.processes.arguments(pid);
            let bead_argument = command_line::option(arguments, "--bead-ref").map(TaskId::from).or(bead_above);
            if arguments.get(1).is_some_and(|word| word == RUN_LOOP) {
                return Occupant::RunLoop;
            }
            match self.role(pid) {
                Role::Agent(agent) => {
                    let model = command_line::model(agent, arguments).map(String::from);
                    return Occupant::Agent(Box::new(AgentProcess {
                        started_at: self.processes.get(pid).and_then(|process| process.started),
                        model,
                        account_folder: self.account_folder(agent, pid),
                        bead_argument,
                        restraints: self.restraints(agent, pid, root),
                        report: self.report(agent, pid),
                        ..AgentProcess::new(agent, pid)
                    }));
                }
                Role::Viewer => continue,
                Role::Other if is_forge(pid, arguments) => continue,
                Role::Other if arguments.get(1).is_some_and(|word| word == PLANNER_LOOP) => continue,
                Role::Other if self.processes.get(pid).is_some_and(|process| process.is_zombie) => {}
                Role::Other => runs_a_program = true,
                Role::Shell => {}
            }
            let children = self.processes.children(pid).iter().filter(|&&child| child != root);
            queue.extend(children.map(|&child| (child, bead_argument.clone())));
        }
        if runs_a_program { Occupant::Program } else { Occupant::Person }
    }

    /// Whatever its file is called, an agent that keeps a state file named after its process is known by that.
    fn role(&self, pid: u32) -> Role {
        let started = self.processes.get(pid).filter(|process| !process.is_zombie).and_then(|process| process.started);
        // One that a killed agent has left is older than a later process with its id.
        let is_its_own = |file: PathBuf| {
            let written = Stamp::of(&file).and_then(|stamp| Timestamp::try_from(stamp.modified).ok());
            written.zip(started).is_some_and(|(written, started)| written >= started)
        };
        let mut agents = programs::all().map(|(agent, _)| agent);
        match self.processes.role(pid) {
            Role::Other => {
                agents.find(|&agent| self.state_files(agent, pid).any(is_its_own)).map_or(Role::Other, Role::Agent)
            }
            known => known,
        }
    }

    /// A wrapper may be what chooses the account.
    fn account_folder(&self, agent: Agent, pid: u32) -> Option<AccountFolder> {
        let mut own = self.processes.agent_itself(agent, pid).into_iter().rev();
        own.find_map(|pid| self.processes.get(pid)?.account_folder.clone())
    }

    /// A wrapper may be what adds them.
    fn restraints(&self, agent: Agent, pid: u32, root: u32) -> Restraints {
        let own = self.processes.agent_itself(agent, pid);
        let processes = own.iter().filter_map(|&pid| self.processes.get(pid));
        // Some agents set a title in place of their arguments.
        let fullest = processes.max_by_key(|process| process.arguments.len());
        let Some(process) = fullest else { return Restraints::default() };
        let is_above = |&other: &u32| other != pid && self.processes.family(other).contains(&pid);
        let above = self.processes.family(root).into_iter().filter(is_above);
        let programs: Vec<&str> =
            above.filter_map(|pid| Some(self.processes.arguments(pid).first()?.as_str())).collect();
        let found = restraints::of(agent, &process.arguments, process.variables.clone(), &programs);
        // They are written down, and settings that are given whole can hold a key.
        let whole_settings = found.variables.iter().map(|(_, value)| value).filter(|value| value.contains('{'));
        if found.arguments.iter().chain(whole_settings).any(|text| forge_secrets::mask(text) != *text) {
            return Restraints {
                obstacle: Some("its settings hold a secret, which FORGE does not keep".into()),
                ..Restraints::default()
            };
        }
        found
    }

    fn state_files(&self, agent: Agent, pid: u32) -> impl Iterator<Item = PathBuf> {
        self.homes.of(agent).filter_map(move |home| programs::of(agent).state_file(home, pid))
    }

    fn report(&self, agent: Agent, pid: u32) -> Option<SelfReport> {
        // Its children are not worth a look if it keeps no such files.
        self.state_files(agent, pid).next()?;
        let wrapped_by = |parent: u32| -> Vec<u32> {
            let children = self.processes.children(parent).iter().copied();
            children.filter(|&child| self.role(child) == Role::Agent(agent)).collect()
        };
        let children = wrapped_by(pid);
        // Qwen Code starts itself again twice.
        let grandchildren: Vec<u32> = children.iter().flat_map(|&child| wrapped_by(child)).collect();
        let own = [pid].into_iter().chain(children).chain(grandchildren);
        let mut state_files = own.flat_map(|pid| self.state_files(agent, pid));
        let text = state_files.find_map(|file| files::read_text(&file, MIB).ok())?;
        programs::of(agent).report(&text).or_else(|| self.agents.get(&pid)?.clone())
    }
}

/// People run the dashboard in sessions with names like `forge-dash`.
fn is_forge(pid: u32, arguments: &[String]) -> bool {
    pid == std::process::id() || arguments.first().is_some_and(|program| Path::new(program).ends_with("forge"))
}
