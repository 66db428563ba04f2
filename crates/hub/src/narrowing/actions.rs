//! The actions that a limited link may plan: those that are wholly about its workspaces.

use std::path::{Component, Path};

use forge_model::action::{Action, Reassociation, Refusal, Spawn};
use forge_model::attention::attention;
use forge_model::ids::{CauseId, WorkerId};
use forge_model::task::across::named_workspace;
use forge_model::worker::Worker;
use forge_model::{Timestamp, refuse};

use super::sight::Sight;

const TOO_WIDE: &str = "That reaches beyond your link's workspaces";

impl Sight<'_> {
    /// The node's own refusal would name the hosts that the link does not see.
    fn check_hosts(self, action: &Action) -> Result<(), Refusal> {
        let named = match action {
            Action::Spawn(spawn) => spawn.host.as_slice(),
            Action::Run { request, .. } | Action::RunReady { request, .. } => &request.hosts,
            _ => &[],
        };
        named.iter().try_for_each(|host| self.snapshot().check_host(host.as_str()))
    }

    /// The node's answer would tell whether a task elsewhere exists, and whether it is done.
    fn check_dependencies(self, action: &Action) -> Result<(), Refusal> {
        for dependency in action.new_dependencies() {
            let Some(own) = self.boards().find(|board| board.workspace.name == *dependency.workspace) else { continue };
            let named = named_workspace(&self.whole.boards, own, dependency.on);
            let is_in_sight = named.is_some_and(|named| self.has_workspace(&named.workspace.name));
            if own.is_addressed_elsewhere(dependency.on) && !is_in_sight {
                refuse!("{TOO_WIDE}");
            }
        }
        Ok(())
    }

    /// The action as the node is to have it.
    pub fn admit(self, mut action: Action) -> Result<Action, Refusal> {
        self.check_hosts(&action)?;
        self.check_dependencies(&action)?;
        match &mut action {
            Action::CreateTask { workspace, .. } | Action::ChooseTracker { workspace, .. } => {
                self.check_workspace(workspace)?
            }
            Action::RunReady { workspace, .. } => self.check_workspace(workspace)?,
            Action::ChangeTasks { tasks, .. } => {
                tasks.iter().try_for_each(|task| self.check_workspace(&task.workspace))?
            }
            Action::Ask { task, .. } | Action::Answer { ask: task, .. } | Action::Run { task, .. } => {
                self.check_workspace(&task.workspace)?;
            }
            Action::Steer { workers, .. } => workers.iter().try_for_each(|worker| self.check_worker(worker))?,
            Action::DismissTurn { worker, .. } | Action::Rename { worker, .. } => self.check_worker(worker)?,
            Action::Dismiss(workers) if workers.iter().all(|id| self.had_worker(id) || self.can_restore(id)) => {}
            Action::Restore(workers) if workers.iter().all(|id| self.can_restore(id)) => {}
            Action::HandOver(hand_over) => {
                self.check_worker(&hand_over.worker)?;
                self.check_new_name(hand_over.name.as_deref())?;
            }
            Action::CancelNextUp { worker, task } => {
                self.check_worker(worker)?;
                self.check_workspace(&task.workspace)?;
            }
            Action::Land(landing) => self.check_workspace(&landing.workspace.as_str().into())?,
            Action::DismissBranch { task, .. } => self.check_workspace(&task.workspace)?,
            Action::Dispatch { task, worker, worker_id, .. } => {
                self.check_workspace(&task.workspace)?;
                self.check_named_worker(worker, worker_id.as_ref())?;
            }
            Action::Spawn(spawn) => {
                self.check_workspace(&spawn.workspace.as_str().into())?;
                self.check_subfolder(spawn)?;
                // The hub knows only a host's agents' panes, so it cannot tell whose session a name would replace.
                let board = self.whole.board(&spawn.workspace.as_str().into());
                let host = spawn.host.clone().or(board.map(|board| board.workspace.host())).unwrap_or_default();
                if !host.is_local() && (spawn.name.is_some() || spawn.subfolder.is_some()) {
                    refuse!("Your link starts a worker on another machine only with no name and no subfolder");
                }
                self.check_new_name(spawn.name.as_deref())?;
            }
            Action::Reassociate { worker, to: Reassociation::Automatic | Reassociation::Bead(None) } => {
                self.check_worker(worker)?
            }
            Action::Reassociate { worker, to: Reassociation::Bead(Some(bead)) } => {
                self.check_worker(worker)?;
                if self.boards().all(|board| board.get(bead.as_str()).is_none()) {
                    refuse!("There is no task {bead} in your link's workspaces");
                }
            }
            // The node takes a task's id too, and would look for it in all workspaces.
            Action::Direct { run, .. } => *run = self.snapshot().choose_run(run.as_str())?.spec.id.clone(),
            Action::ResumeRuns(runs) => runs.iter().try_for_each(|run| self.check_run(run))?,
            Action::StartPlanning(request) => self.check_workspace(request.wish.workspace())?,
            Action::DirectPlanning { planning, .. }
                if self.snapshot().runs.plannings.iter().any(|own| own.id == *planning) => {}
            Action::Snooze { item, .. } => self.check_item(item)?,
            _ => refuse!("{TOO_WIDE}"),
        }
        Ok(action)
    }

    /// The node chooses among all that have this name.
    fn check_named_worker(self, name: &str, id: Option<&WorkerId>) -> Result<(), Refusal> {
        let is_meant = |worker: &Worker| worker.name == name && id.is_none_or(|id| *id == worker.id);
        if !self.workers().any(is_meant) || self.other_workers().any(is_meant) {
            refuse!("FORGE sees no one worker {name} in your link's workspaces");
        }
        Ok(())
    }

    /// Another workspace can lie inside one of its own.
    fn check_subfolder(self, spawn: &Spawn) -> Result<(), Refusal> {
        let board = self.whole.board(&spawn.workspace.as_str().into());
        let Some((board, subfolder)) = board.zip(spawn.subfolder.as_ref()) else { return Ok(()) };
        let goes_down =
            Path::new(subfolder).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        if !goes_down || !self.has_path(&Path::new(&board.workspace.path).join(subfolder)) {
            refuse!("{TOO_WIDE}");
        }
        Ok(())
    }

    fn check_new_name(self, name: Option<&str>) -> Result<(), Refusal> {
        let Some(name) = name.map(str::trim).filter(|name| !name.is_empty()) else { return Ok(()) };
        // A session of that name would be replaced.
        let mut at_stake = self.whole.fleet.panes.iter().filter(|pane| pane.session.starts_with(name));
        if at_stake.any(|pane| self.check_worker(&pane.worker()).is_err()) {
            refuse!("That name is taken; choose another");
        }
        Ok(())
    }

    /// A snooze is everyone's, and one item can be about workers or runs of several workspaces.
    fn check_item(self, id: &CauseId) -> Result<(), Refusal> {
        let now = Timestamp::now();
        let own = attention(self.snapshot().situation(now)).into_iter().find(|item| item.id == *id);
        let whole = attention(self.whole.situation(now)).into_iter().find(|item| item.id == *id);
        match own.zip(whole) {
            Some((own, whole)) if own.worker_ids == whole.worker_ids && own.paused_runs == whole.paused_runs => Ok(()),
            Some(_) => refuse!("{TOO_WIDE}"),
            None => refuse!("That no longer needs you"),
        }
    }
}
