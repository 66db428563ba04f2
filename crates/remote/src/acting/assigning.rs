//! Gives a task to a worker on another machine than its home. The home assigns it first, so that nobody else takes it.

use forge_model::action::{Action, Order, Refusal, Spawn, TaskChange, brief_for_a_clone, check_start};
use forge_model::ids::{HostName, TaskKey, WorkerId, WorkspaceName};
use forge_model::refuse;
use forge_model::task::BoardTask;
use forge_model::worker::{Input, Worker, plain_name};

use super::parts::Split;
use super::routing::Router;

impl Router<'_> {
    /// The name that a task's home knows a worker by, given any name that a person may call it.
    pub fn assignee(&self, typed: &str, task: &TaskKey) -> String {
        let home = self.observed.board(&task.workspace).map(|board| board.workspace.host()).unwrap_or_default();
        let has_that_name = |worker: &Worker| worker.name == typed || worker.host.qualify(&worker.name) == typed;
        match self.observed.choose_worker(typed) {
            Ok(Some(worker)) if has_that_name(worker) => worker.name_seen_from(&home),
            _ => typed.into(),
        }
    }

    /// Assigns the task, and then does the rest on the worker's host.
    fn assign_then(
        &self,
        task: BoardTask<'_>,
        assignee: String,
        rest: (HostName, Action),
        title: String,
    ) -> Result<Split, Refusal> {
        check_start(task)?;
        let mut key = task.key();
        let home = self.home(&mut key.workspace);
        Ok(Split {
            parts: vec![(home, Action::change(key.clone(), TaskChange::Assign { worker: assignee })), rest],
            release: Some(Action::change(key, TaskChange::Release)),
            title: Some(title),
            forgotten: Vec::new(),
        })
    }

    pub fn dispatch(
        &self,
        mut key: TaskKey,
        name: String,
        id: Option<WorkerId>,
        is_at_once: bool,
    ) -> Result<Split, Refusal> {
        let worker = match &id {
            Some(id) => self.observed.worker(id),
            None => self
                .observed
                .choose_worker(&name)?
                .filter(|worker| [worker.name.clone(), worker.host.qualify(&worker.name)].contains(&name)),
        };
        let Some((worker, task)) = worker.zip(self.observed.task(&key)) else {
            return Ok(Split::on(
                HostName::local(),
                Action::Dispatch { task: key, worker: name, worker_id: id, is_at_once },
            ));
        };
        if worker.task_key().as_ref() != Some(&key) {
            self.check_free(&key)?;
        }
        let mut own_id = worker.id.clone();
        let host = self.owner(&mut own_id);
        let home = self.home(&mut key.workspace);
        if host == home {
            return Ok(Split::on(
                home,
                Action::Dispatch { task: key, worker: worker.name.clone(), worker_id: Some(own_id), is_at_once },
            ));
        }
        let name = worker.full_name();
        if let Some(present) =
            worker.task_in_hand(&self.observed.boards).filter(|present| !is_at_once && present.key() != task.key())
        {
            refuse!(
                "{name} is on {}, and no task is kept next up for a worker on another machine than that task's home",
                present.id()
            );
        }
        let screen = worker.pane_among(&self.observed.fleet.panes).and_then(|pane| pane.screen.as_ref());
        if worker.stale_since.is_none() && screen.is_none_or(|seen| seen.screen.input != Some(Input::Empty)) {
            return Err(Refusal::new(format_args!("{name} has no empty input box to send the task to"))
                .so("nothing was assigned"));
        }
        let message = Action::Steer { workers: vec![own_id], order: Order::Message { text: brief_for_a_clone(task) } };
        self.assign_then(
            task,
            worker.name_seen_from(&home),
            (host, message),
            format!("Assign {} to {name}, and prompt it", task.id()),
        )
    }

    pub fn spawn(&self, mut spawn: Spawn) -> Result<Split, Refusal> {
        spawn.brief = None;
        let here = || {
            self.observed
                .folders
                .workspace_of(&self.network.settings.environment.resolve(spawn.workspace.as_ref()))
                .cloned()
        };
        let named =
            Some(WorkspaceName::from(spawn.workspace.as_str())).filter(|name| self.observed.board(name).is_some());
        let board = named.or_else(here).and_then(|name| self.observed.board(&name));
        let home = board.map(|board| board.workspace.host()).unwrap_or_default();
        let host = match spawn.host.take() {
            Some(typed) => self.host_for(&typed, board.map(|board| &board.workspace.name))?,
            None => home.clone(),
        };
        let task = board.zip(spawn.bead.as_ref()).and_then(|(board, bead)| board.get(bead.as_str()));
        task.iter().try_for_each(|task| self.check_free(&task.key()))?;
        // A folder that is no workspace's is the host's own to find.
        let Some(board) = board else {
            if !host.is_local() && spawn.workspace == "." {
                refuse!("This folder is in no workspace; name one, or a folder on {host}");
            }
            return Ok(Split::on(host, Action::Spawn(spawn)));
        };
        let workspace = &board.workspace.name;
        match self.network.layout(&host).of(workspace) {
            Some(place) => spawn.workspace = place.own_name.to_string(),
            None if host.is_local() && home.is_local() => {}
            None if self.observed.host(&host).is_some_and(|host| !host.is_live()) => refuse!("{host} does not answer"),
            None => refuse!("{host} has no clone of {workspace} among its workspaces"),
        }
        let Some(bead) = spawn.bead.clone().filter(|_| host != home) else {
            return Ok(Split::on(host, Action::Spawn(spawn)));
        };
        let Some(task) = task else { refuse!("There is no task {bead} in {workspace}") };
        let name = spawn.name.clone().unwrap_or_else(|| self.free_name(&host, &plain_name(bead.as_str())));
        let assignee = host.qualify(&name);
        let title = format!("Start {assignee} on {bead} in {workspace}");
        let spawn = Spawn { name: Some(name), brief: Some(brief_for_a_clone(task)), ..spawn };
        self.assign_then(task, assignee, (host, Action::Spawn(spawn)), title)
    }

    /// Of a group of pods, the one with the most room.
    fn host_for(&self, typed: &HostName, workspace: Option<&WorkspaceName>) -> Result<HostName, Refusal> {
        self.observed.check_host(typed.as_str())?;
        let meant = self.observed.hosts.iter().filter(|host| host.name.is_meant_by(typed.as_str()));
        let best = meant.min_by_key(|host| {
            let lacks_it = workspace.is_some_and(|name| host.folder_of(name).is_none());
            (!host.is_live(), lacks_it, self.observed.places_taken(&host.name))
        });
        Ok(best.map(|host| host.name.clone()).unwrap_or_default())
    }

    fn free_name(&self, host: &HostName, stem: &str) -> String {
        let there = || self.observed.workers.iter().filter(|worker| worker.host == *host);
        let is_free =
            |name: &String| there().all(|worker| worker.name != *name && worker.session.as_ref() != Some(name));
        let mut names = [stem.to_owned()].into_iter().chain((2..).map(|number: u32| format!("{stem}-{number}")));
        names.find(is_free).unwrap_or_default()
    }
}
