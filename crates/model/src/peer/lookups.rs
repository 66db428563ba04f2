//! Finds a workspace, task, worker or run, by its key or by what a person has typed.

use std::sync::Arc;

use super::observed::Observed;
use crate::action::Refusal;
use crate::host::Host;
use crate::ids::{HostName, TaskId, TaskKey, WorkerId, WorkspaceName};
use crate::run::{Run, Site, TaskBranch};
use crate::task::{Board, BoardTask, TaskState};
use crate::worker::{Worker, WorkerState};
use crate::{format, only, refuse};

impl Observed {
    pub fn worker(&self, id: &WorkerId) -> Option<&Worker> {
        self.workers.iter().find(|worker| worker.id == *id)
    }

    pub fn task(&self, key: &TaskKey) -> Option<BoardTask<'_>> {
        self.board(&key.workspace)?.get(key.id.as_str())
    }

    pub fn board(&self, name: &WorkspaceName) -> Option<&Board> {
        self.boards.iter().map(Arc::as_ref).find(|board| board.workspace.name == *name)
    }

    /// The workspace of this name, or with no name the only one.
    pub fn choose_workspace(&self, name: Option<&str>) -> Result<WorkspaceName, Refusal> {
        match self.workspaces_named(name)?[..] {
            [only] => Ok(only.workspace.name.clone()),
            ref several => refuse!("Say which workspace: {}", names(several)),
        }
    }

    /// The task with this id in the named workspace, or with no name in the only one that has it.
    pub fn choose_task(&self, id: &str, workspace: Option<&str>) -> Result<BoardTask<'_>, Refusal> {
        let boards = self.workspaces_named(workspace)?;
        let found: Vec<BoardTask<'_>> = boards.iter().filter_map(|board| board.meant_by(id)).collect();
        match found[..] {
            [only] => Ok(only),
            [] if boards.iter().any(|board| !board.workspace.freshness.has_data()) => {
                refuse!("{id} was not found, but not all tasks in {} could be read", names(&boards))
            }
            [] => refuse!("There is no task {id} in {}", names(&boards)),
            _ => refuse!(
                "Say which workspace's {id}: {}",
                names(&found.iter().map(|task| task.board()).collect::<Vec<_>>())
            ),
        }
    }

    /// The decision or question with this id, likewise.
    pub fn choose_ask(&self, id: &str, workspace: Option<&str>) -> Result<TaskKey, Refusal> {
        let boards = self.workspaces_named(workspace)?;
        let asks = || boards.iter().flat_map(|&board| board.set().asks.iter().map(move |ask| (board, &ask.id)));
        let is_whole = asks().any(|(_, ask)| ask.as_str() == id);
        let mut found: Vec<(&Board, &TaskId)> =
            asks().filter(|(_, ask)| if is_whole { ask.as_str() == id } else { ask.is_typed_as(id) }).collect();
        // One that is about several tasks is listed for each.
        found.dedup_by_key(|(board, ask)| (board.workspace.name.clone(), (*ask).clone()));
        match found[..] {
            [(board, ask)] => Ok(TaskKey { workspace: board.workspace.name.clone(), id: ask.clone() }),
            [] => refuse!("There is no decision or question {id} in {}", names(&boards)),
            _ if is_whole => {
                refuse!(
                    "Say which workspace's {id}: {}",
                    names(&found.iter().map(|&(board, _)| board).collect::<Vec<_>>())
                )
            }
            _ => {
                refuse!("Say which {id}: {}", found.iter().map(|(_, ask)| ask.as_str()).collect::<Vec<_>>().join(", "))
            }
        }
    }

    fn workspaces_named(&self, name: Option<&str>) -> Result<Vec<&Board>, Refusal> {
        let all: Vec<&Board> = self.boards.iter().map(Arc::as_ref).collect();
        match name.map(|name| (name, self.board(&name.into()))) {
            _ if all.is_empty() => refuse!("There are no beads or cards here; `forge init --cards` starts some"),
            None => Ok(all),
            Some((_, Some(board))) => Ok(vec![board]),
            Some((name, None)) => refuse!("There is no workspace {name}; use {}", names(&all)),
        }
    }

    /// The worker with this name, pane or id, perhaps with `@HOST` after it, or else alone in this session. Letter case counts only where it tells two apart.
    pub fn choose_worker(&self, name: &str) -> Result<Option<&Worker>, Refusal> {
        let name = name.trim();
        let is_it = |worker: &&Worker| {
            let own = worker.host.unqualify(name).unwrap_or(name);
            worker.name == own || worker.pane.as_deref() == Some(own) || worker.id.as_str() == name
        };
        let mut found: Vec<&Worker> = self.workers.iter().filter(is_it).collect();
        if found.is_empty() {
            found.extend(self.workers.iter().filter(|worker| worker.name.eq_ignore_ascii_case(name)));
        }
        if found.is_empty() {
            found.extend(self.workers.iter().filter(|worker| worker.session.as_deref() == Some(name)));
        }
        if found.iter().any(|worker| worker.host != found[0].host) {
            let names: Vec<String> = found.iter().map(|worker| worker.host.qualify(&worker.name)).collect();
            refuse!("Several hosts have a worker {name}; use {}", format::list(&names, "or"));
        }
        if found.len() > 1 {
            let panes: Vec<&str> =
                found.iter().map(|worker| worker.pane.as_deref().unwrap_or(worker.id.as_str())).collect();
            refuse!("Several workers are called {name}; name one by its pane: {}", panes.join(", "));
        }
        Ok(found.pop())
    }

    /// The run with this id, or else the latest of the task with this id.
    pub fn choose_run(&self, name: &str) -> Result<&Run, Refusal> {
        let all = &self.runs.all;
        let of_the_task: Vec<&Run> = all.iter().filter(|run| run.spec.task.as_str() == name).collect();
        let mut open: Vec<&Run> = of_the_task.iter().copied().filter(|run| !run.has_ended()).collect();
        if open.iter().any(|run| !run.inner.is_finishing) {
            open.retain(|run| !run.inner.is_finishing);
        }
        // A host names a run that it has started without its own name.
        let on_a_host = || only(all.iter().filter(|run| run.spec.host.unqualify(run.spec.id.as_str()) == Some(name)));
        match (all.iter().find(|run| run.spec.id.as_str() == name).or_else(on_a_host), &open[..], of_the_task.last()) {
            (Some(run), ..) | (_, &[run], _) | (_, [], Some(&run)) => Ok(run),
            (_, [], None) => refuse!("There is no run {name}, and no run of a task {name}; `forge runs` lists them"),
            _ => refuse!("{name} has a run in several workspaces; name one by its id"),
        }
    }

    pub fn host(&self, name: &HostName) -> Option<&Host> {
        self.hosts.iter().find(|host| host.name == *name)
    }

    /// Refuses a name that means neither a host, a group of pods nor this machine.
    pub fn check_host(&self, typed: &str) -> Result<(), Refusal> {
        let mut all = vec![HostName::local()];
        all.extend(self.hosts.iter().map(|host| host.name.clone()));
        if !all.iter().any(|name| name.is_meant_by(typed)) {
            refuse!("There is no host {}; use {}", format::shorten(typed, 60), format::some_of(&all));
        }
        Ok(())
    }

    /// How many workers count against a machine's limit.
    pub fn places_taken(&self, host: &HostName) -> usize {
        self.workers.iter().filter(|worker| worker.host == *host && worker.takes_a_place(&self.runs.all)).count()
    }

    /// The other machines that have a clone of a workspace. One that is not live has no free place.
    pub fn sites(&self, workspace: &WorkspaceName) -> Vec<Site> {
        let site = |host: &Host| {
            let most = host.max_workers.filter(|_| host.is_live()).unwrap_or(0);
            Some(Site {
                host: host.name.clone(),
                clone: Some(host.folder_of(workspace)?.into()),
                agents: host.agents.clone(),
                free_places: most.saturating_sub(self.places_taken(&host.name)),
            })
        };
        self.hosts.iter().filter(|host| !host.is_gone).filter_map(site).collect()
    }

    /// Says who has this task on another machine than its home, where no claim shows that.
    pub fn taken_elsewhere(&self, task: BoardTask<'_>) -> Option<String> {
        if self.hosts.is_empty() || task.state() != TaskState::Ready {
            return None;
        }
        let key = task.key();
        let home = task.board().workspace.host();
        let has_it = |worker: &&Worker| {
            worker.host != home && worker.state != WorkerState::Dead && worker.task_key().as_ref() == Some(&key)
        };
        if let Some(worker) = self.workers.iter().find(has_it) {
            return Some(format!("{} is on {} already", worker.name_seen_from(&home), key.id));
        }
        let host = self.hosts.iter().find(|host| host.holds(&key))?;
        let what = if host.closed.contains(&key) { "closed" } else { "claimed" };
        Some(format!("{} has been {what} in the clone on {}; any change to it here overrules that", key.id, host.name))
    }

    /// Those that have work on this task.
    pub fn branches_of(&self, task: BoardTask<'_>) -> impl Iterator<Item = &TaskBranch> {
        self.branches.iter().filter(move |one| one.is_of(task) && one.has_work())
    }

    pub fn task_of(&self, run: &Run) -> Option<BoardTask<'_>> {
        let task = self.task_in_folder(Some(&run.spec.workspace_folder), run.spec.task.as_str());
        task.filter(|_| run.spec.ready.is_none())
    }

    pub fn board_of(&self, run: &Run) -> Option<&Board> {
        self.boards.iter().find(|board| board.workspace.path == run.spec.workspace_folder).map(AsRef::as_ref)
    }

    /// A worker's log names a bead and no workspace. It is then the task with that id, if there is only one.
    pub fn task_in_folder(&self, workspace_folder: Option<&str>, bead: &str) -> Option<BoardTask<'_>> {
        let boards = self.boards.iter().filter(|board| workspace_folder.is_none_or(|own| board.workspace.path == own));
        let mut found = boards.filter_map(|board| board.get(bead));
        found.next().filter(|_| found.next().is_none())
    }
}

fn names(boards: &[&Board]) -> String {
    format::list(&boards.iter().map(|board| board.workspace.name.to_string()).collect::<Vec<_>>(), "or")
}
