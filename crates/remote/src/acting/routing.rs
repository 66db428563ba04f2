//! Says which machine each action is for, and puts it in that machine's own names.

use forge_model::action::{Action, Refusal};
use forge_model::ids::{HostName, TaskKey, WorkerId, WorkspaceName};
use forge_model::peer::Observed;
use forge_model::planning::Wish;
use forge_model::refuse;
use forge_model::run::RunRequest;
use indexmap::IndexMap;

use super::parts::Split;
use crate::network::Network;

pub struct Router<'a> {
    pub network: &'a Network,
    pub observed: &'a Observed,
}

impl Router<'_> {
    /// An unknown workspace is this machine's to refuse.
    pub fn home(&self, workspace: &mut WorkspaceName) -> HostName {
        let host = self.observed.board(workspace).map(|board| board.workspace.host()).unwrap_or_default();
        if let Some(place) = self.network.layout(&host).of(workspace) {
            *workspace = place.own_name.clone();
        }
        host
    }

    pub fn owner<T: From<String> + ToString>(&self, id: &mut T) -> HostName {
        let whole = id.to_string();
        let of_a_host = self.observed.hosts.iter().find_map(|host| Some((host.name.unqualify(&whole)?, &host.name)));
        let is_own = || self.network.local.subscribe().borrow().observed.worker(&whole.as_str().into()).is_some();
        let Some((own, host)) = of_a_host.filter(|_| !is_own()) else { return HostName::local() };
        *id = own.to_owned().into();
        host.clone()
    }

    fn by_machine<T>(
        &self,
        items: Vec<T>,
        host_of: impl Fn(&mut T) -> HostName,
        action: impl Fn(Vec<T>) -> Action,
    ) -> Split {
        let mut groups = IndexMap::<HostName, Vec<T>>::new();
        for mut item in items {
            groups.entry(host_of(&mut item)).or_default().push(item);
        }
        if groups.is_empty() {
            groups.insert(HostName::local(), Vec::new());
        }
        Split { parts: groups.into_iter().map(|(host, own)| (host, action(own))).collect(), ..Split::default() }
    }

    /// For all but the actions that give a worker a task.
    pub fn split(&self, mut action: Action) -> Result<Split, Refusal> {
        let host = match &mut action {
            Action::ChangeTasks { tasks, change, seen } => {
                let each = |tasks| Action::ChangeTasks { tasks, change: change.clone(), seen: seen.clone() };
                return Ok(self.by_machine(tasks.clone(), |task| self.home(&mut task.workspace), each));
            }
            Action::Steer { workers, order } => {
                let each = |workers| Action::Steer { workers, order: order.clone() };
                return Ok(self.by_machine(workers.clone(), |id| self.owner(id), each));
            }
            Action::Restore(workers) => {
                return Ok(self.by_machine(workers.clone(), |id| self.owner(id), Action::Restore));
            }
            Action::ResumeRuns(runs) => {
                return Ok(self.by_machine(runs.clone(), |id| self.owner(id), Action::ResumeRuns));
            }
            Action::Dismiss(workers) => {
                let mut split = self.by_machine(workers.clone(), |id| self.owner(id), Action::Dismiss);
                let is_gone =
                    |(host, _): &mut (HostName, Action)| self.observed.host(host).is_some_and(|host| host.is_gone);
                split.forgotten = split.parts.extract_if(.., is_gone).map(|(host, _)| host).collect();
                return Ok(split);
            }

            Action::CreateTask { workspace, .. } | Action::ChooseTracker { workspace, .. } => self.home(workspace),
            Action::Ask { task, .. } | Action::Answer { ask: task, .. } | Action::DismissBranch { task, .. } => {
                self.home(&mut task.workspace)
            }
            Action::Run { task, request } => {
                self.check_free(task)?;
                self.place_run(&mut task.workspace, request)?
            }
            Action::RunReady { workspace, request, .. } => self.place_run(workspace, request)?,
            Action::Land(landing) => {
                let mut workspace = landing.workspace.as_str().into();
                let home = self.home(&mut workspace);
                landing.workspace = workspace.to_string();
                home
            }
            Action::StartPlanning(request) => match &mut request.wish {
                Wish::Goal { workspace, .. } | Wish::Enrich(TaskKey { workspace, .. }) => self.home(workspace),
            },

            Action::HandOver(hand_over) => {
                let worker = self.observed.worker(&hand_over.worker);
                if let Some((worker, task)) =
                    worker.and_then(|worker| Some((worker, worker.task_in_hand(&self.observed.boards)?)))
                    && worker.run.is_none()
                    && task.board().workspace.host() != worker.host
                {
                    refuse!(
                        "{} has its home on another machine than {}; stop the worker, release the task and start another on it",
                        task.id(),
                        worker.full_name()
                    );
                }
                self.owner(&mut hand_over.worker)
            }
            Action::CancelNextUp { worker, task } => {
                let host = self.owner(worker);
                if let Some(place) = self.network.layout(&host).of(&task.workspace) {
                    task.workspace = place.own_name.clone();
                }
                host
            }
            Action::Rename { worker, .. } => {
                self.check_renamable(worker)?;
                self.owner(worker)
            }
            Action::Reassociate { worker, .. } | Action::DismissTurn { worker, .. } => self.owner(worker),
            Action::Direct { run, .. } => {
                // It may be named by its task, which says nothing of its machine.
                *run = self.observed.choose_run(run.as_str()).map_or(run.clone(), |found| found.spec.id.clone());
                self.owner(run)
            }
            Action::DirectPlanning { planning, .. } => self.owner(planning),

            Action::Dispatch { .. } | Action::Spawn(_) | Action::CorrectStretch { .. } => HostName::local(),
            Action::StatusLine { .. } | Action::ResetIndex(_) | Action::InitCards { .. } => HostName::local(),
            Action::ImportBeads { .. } | Action::ImportRingmaster { .. } | Action::ImportCosts { .. } => {
                HostName::local()
            }
            Action::Snooze { .. } | Action::Share(_) | Action::Revoke { .. } => HostName::local(),
            Action::Configure(_) | Action::SaveView(_) | Action::RemoveView(_) => HostName::local(),
        };
        Ok(Split::on(host, action))
    }

    /// A home on another machine knows a worker by nothing but its name.
    fn check_renamable(&self, id: &WorkerId) -> Result<(), Refusal> {
        let Some(worker) = self.observed.worker(id) else { return Ok(()) };
        let name = worker.host.qualify(&worker.name);
        let mut active = self.observed.boards.iter().flat_map(|board| board.active());
        match active
            .find(|task| task.record().assignee.as_ref() == Some(&name) && task.board().workspace.host() != worker.host)
        {
            Some(task) => refuse!("{name} holds {} by that name; rename it once that is closed or released", task.id()),
            None => Ok(()),
        }
    }

    /// A task's home cannot see who has taken it in a clone.
    pub fn check_free(&self, task: &TaskKey) -> Result<(), Refusal> {
        let taken = self.observed.task(task).and_then(|task| self.observed.taken_elsewhere(task));
        taken.map_or(Ok(()), |sentence| Err(Refusal::conflict(sentence)))
    }

    /// A run is always started in its project's home, whose queue it lands through.
    fn place_run(&self, workspace: &mut WorkspaceName, request: &mut RunRequest) -> Result<HostName, Refusal> {
        request.hosts.iter().try_for_each(|host| self.observed.check_host(host.as_str()))?;
        let shown = workspace.clone();
        let home = self.home(workspace);
        if home.is_local() {
            request.sites = (!self.observed.hosts.is_empty()).then(|| self.observed.sites(&shown));
            return Ok(home);
        }
        if let Some(other) = request.hosts.iter().find(|host| !home.is_meant_by(host.as_str())) {
            refuse!(
                "{shown} has its home on {home}, which cannot reach {other}; clone it on this machine, and its runs can go anywhere"
            );
        }
        request.hosts.clear();
        request.sites = None;
        Ok(home)
    }
}
