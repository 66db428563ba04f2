//! The snapshot, as if there were no other workspaces.

use std::path::PathBuf;
use std::sync::Arc;

use forge_model::health::Warning;
use forge_model::host::Host;
use forge_model::ids::TaskKey;
use forge_model::peer::{Observed, Places, Recorded, Running};
use forge_model::task::across;
use forge_model::worker::{Fleet, Holding, Worker, status_file_of};

use super::sight::Sight;
use crate::own_records::OwnRecords;
use crate::parameters::Parameters;
use crate::snapshot::Snapshot;
use forge_settings::views::{Data, Definition, View, Widget};

impl Sight<'_> {
    /// Each field that is not named is empty.
    pub fn snapshot(self) -> Snapshot {
        let whole = self.whole;
        let recorded = Recorded {
            is_read: whole.recorded.is_read,
            feed_changes: whole.recorded.feed_changes,
            lost: whole.recorded.lost.iter().filter(|lost| self.had_worker(&lost.worker_id)).cloned().collect(),
            restorable: self.restorable().cloned().collect(),
            ..Recorded::default()
        };
        // A proposal's steps can name anything.
        let own =
            OwnRecords { are_read: whole.own.are_read, snoozes: whole.own.snoozes.clone(), ..OwnRecords::default() };
        let lessons = whole.lessons.iter().filter(|(folder, _)| self.has_the_workspace_at(folder));
        Snapshot {
            observed: self.observed(),
            recorded: Arc::new(recorded),
            own: Arc::new(own),
            config: whole.config.clone(),
            views: whole.views.iter().filter_map(|view| self.view(view)).collect(),
            command_changes: 0,
            spend_status: whole.spend_status.as_deref().map(|all| Arc::new(self.spend_status(all))),
            lessons: Arc::new(lessons.map(|(folder, lesson)| (folder.clone(), lesson.clone())).collect()),
            quarter: whole.quarter,
            revisions: whole.revisions,
        }
    }

    /// A title or a query can name anything, so it has only the widgets that ask for one of its workspaces.
    fn view(self, view: &View) -> Option<View> {
        let is_its_own = |widget: &&Widget| {
            let Ok(Definition { data: Data::Listing { query, .. }, .. }) = &widget.definition else { return false };
            Parameters::from(query.as_str()).text("workspace").is_some_and(|name| self.has_workspace(&name.into()))
        };
        let widgets: Vec<Widget> = view.widgets.iter().filter(is_its_own).cloned().collect();
        (!widgets.is_empty()).then(|| View { widgets, mistakes: Vec::new(), ..view.clone() })
    }

    /// It has no `today`, which is then summed through the narrowed node.
    fn observed(self) -> Observed {
        let whole = self.whole;
        // A track record is made of all workspaces' tasks.
        let narrowed = |worker: &Worker| Worker {
            record: None,
            next_up: worker.next_up.iter().filter(|task| self.has_workspace(&task.workspace)).cloned().collect(),
            ..worker.clone()
        };
        let workers: Arc<[Worker]> = self.workers().map(narrowed).collect();
        let branches = whole.branches.iter().filter(|branch| self.has_the_workspace_at(&branch.workspace_folder));
        let notes = whole.notes.iter().filter(|(id, _)| self.check_worker(id).is_ok());
        // The claim of a worker that is out of sight would seem abandoned.
        let is_its_own = |holding: &&Holding| {
            self.has_the_workspace_at(&holding.workspace_folder)
                && self.other_workers().all(|other| other.id != holding.worker_id)
        };
        let folders = || self.boards().map(|board| PathBuf::from(&board.workspace.path)).collect();
        Observed {
            places: Arc::new(Places { current_folder: PathBuf::new(), ..Places::clone(&whole.places) }),
            accounts: whole.accounts.clone(),
            searched: whole.searched.as_ref().map(|_| folders()),
            boards: across::join(&self.boards().cloned().collect::<Vec<_>>()),
            task_changes: whole.task_changes,
            folders: Arc::new(whole.folders.only(|name| self.has_workspace(name))),
            fleet: Arc::new(self.fleet(&workers)),
            workers,
            workers_freshness: whole.workers_freshness.clone(),
            notes: Arc::new(notes.map(|(id, note)| (id.clone(), note.clone())).collect()),
            holdings: whole.holdings.as_ref().map(|all| all.iter().filter(is_its_own).cloned().collect()),
            runs: Arc::new(self.runs()),
            branches: branches.cloned().collect(),
            today_freshness: whole.today_freshness.clone(),
            ledger_changes: whole.ledger_changes,
            progress: whole.progress,
            warnings: whole.warnings.iter().filter(|warning| self.has_warning(warning)).cloned().collect(),
            hosts: whole.hosts.iter().filter_map(|host| self.host(host)).collect(),
            ..Observed::default()
        }
    }

    /// `None` for one that has none of the link's workspaces.
    fn host(self, whole: &Host) -> Option<Host> {
        let own =
            |tasks: &[TaskKey]| tasks.iter().filter(|task| self.has_workspace(&task.workspace)).cloned().collect();
        let workspaces: Vec<_> = whole.workspaces.iter().filter(|one| self.has_workspace(&one.name)).cloned().collect();
        (!workspaces.is_empty()).then(|| Host {
            state: whole.state,
            version: whole.version.clone(),
            workers: Some(self.workers().filter(|worker| worker.host == whole.name).count()),
            as_of: whole.as_of,
            is_connecting: whole.is_connecting,
            is_gone: whole.is_gone,
            agents: whole.agents.clone(),
            workspaces,
            claimed: own(&whole.claimed),
            closed: own(&whole.closed),
            ..Host::named(whole.name.clone())
        })
    }

    fn fleet(self, workers: &[Worker]) -> Fleet {
        let whole = &self.whole.fleet;
        Fleet {
            panes: workers.iter().filter_map(|worker| worker.pane_among(&whole.panes)).cloned().collect(),
            freshness: whole.freshness.clone(),
            status_files: workers.iter().filter_map(|worker| status_file_of(whole, &worker.id)).cloned().collect(),
            jobs: workers.iter().filter_map(|worker| worker.job_in(whole)).cloned().collect(),
            ..Fleet::default()
        }
    }

    fn runs(self) -> Running {
        let whole = &self.whole.runs;
        let steps = whole.latest_steps.iter().filter(|(run, _)| self.check_run(run).is_ok());
        let plannings = whole.plannings.iter().filter(|planning| self.has_the_workspace_at(&planning.workspace_folder));
        Running {
            are_read: whole.are_read,
            all: whole.all.iter().filter(|run| self.has_run(run)).cloned().collect(),
            latest_steps: steps.map(|(run, step)| (run.clone(), step.clone())).collect(),
            plannings: plannings.cloned().collect(),
            ..Running::default()
        }
    }

    /// Any other could name what is elsewhere.
    fn has_warning(self, warning: &Warning) -> bool {
        warning.file.as_ref().is_some_and(|file| self.has_path(file.as_ref()))
    }
}
