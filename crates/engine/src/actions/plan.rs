//! Works out what an action would do. Nothing is changed here.

use std::path::{Path, PathBuf};

use forge_model::action::{self, Action, NewTask, Plan, Refusal, Step, TaskChange, Via};
use forge_model::format::shorten;
use forge_model::ids::{PlanId, WorkspaceName};
use forge_model::task::Board;
use forge_model::workspace::Tracker;
use forge_model::{TimeZone, Timestamp, refuse};
use forge_tasks::{Location, StoreWriter, cards};

use super::{Place, Work};
use crate::{Environment, Snapshot};

pub(super) struct Planner<'a> {
    pub snapshot: &'a Snapshot,
    pub environment: &'a Environment,
    pub via: Via,
    pub now: Timestamp,
    /// The asker's.
    pub zone: TimeZone,
    pub id: PlanId,
}

type Planned = Result<(Plan, Work), Refusal>;

pub(super) fn writer_for(
    board: &Board,
    location: &Location,
    environment: &Environment,
) -> Result<StoreWriter, Refusal> {
    StoreWriter::new(location.clone(), board.workspace.clone(), environment.variables.clone(), environment.actor())
        .ok_or_else(|| Refusal::new(format_args!("{} is read-only", board.workspace.name)))
}

pub(super) fn place_of(board: &Board) -> Place {
    Place { folder: board.workspace.path.clone(), writer: board.workspace.writer.clone() }
}

impl<'a> Planner<'a> {
    pub async fn plan(&self, mut action: Action) -> Planned {
        self.check_an_agents_action(&action)?;
        self.mask_an_agents_words(&mut action);
        match action {
            Action::ChangeTasks { tasks, change, seen }
                if let Some((run, order)) = self.as_run_order(&tasks, &change) =>
            {
                self.check_as_seen(&tasks, &change, seen.as_ref())?;
                let (mut plan, work) = self.direct(run.charter.id.clone(), order).await?;
                if matches!(change, TaskChange::Close { .. }) {
                    plan.cautions
                        .push("Closing it merges its work. To close it with no merge, stop its run first".into());
                }
                Ok((plan, work))
            }
            Action::CreateTask { workspace, task } => self.create(&workspace, &task),
            Action::ChangeTasks { tasks, change, seen } => self.change(tasks, change, seen),
            Action::Steer { workers, order } => self.steer(workers, order),
            Action::Dispatch { task, worker, worker_id } => self.dispatch(task, worker, worker_id),
            Action::Spawn(spawn) => self.spawn(spawn),
            Action::Relink { worker, to } => self.relink(worker, to),
            Action::Dismiss(workers) => self.dismiss(workers),
            Action::Snooze { item, minutes } => self.snooze(item, minutes),
            Action::Ask { task, ask } => self.ask(task, *ask),
            Action::Answer { ask, text } => self.answer(ask, text),
            Action::Run { task, request } => self.run(task, *request).await,
            Action::Direct { run, order } => self.direct(run, order).await,
            Action::ResumeRuns(runs) => self.resume_runs(runs).await,
            Action::Share(new) => self.share(new),
            Action::Revoke { name } => self.revoke(name),
            Action::InitCards { folder, prefix } => self.init(folder.into(), prefix),
            Action::ImportBeads { folder, file } => self.import(folder.into(), file.into()),
            Action::ImportCosts { file } => self.import_costs(file.into()),
            Action::ChooseTracker { workspace, tracker } => self.choose(&workspace, tracker),
        }
    }

    pub fn titled(&self, title: String, steps: Vec<Step>) -> Plan {
        Plan {
            id: self.id.clone(),
            title,
            tasks: Vec::new(),
            steps,
            cautions: Vec::new(),
            usual_arguments: None,
            is_destructive: false,
        }
    }

    pub fn workspace(&self, name: &WorkspaceName) -> Result<(&'a Board, &'a Location), Refusal> {
        self.snapshot.workspace(name).ok_or_else(|| Refusal::new(format_args!("There is no workspace {name}")))
    }

    fn create(&self, workspace: &WorkspaceName, new: &NewTask) -> Planned {
        let (board, location) = self.workspace(workspace)?;
        let new = action::check_new_task(board, new)?;
        let writer = writer_for(board, location, self.environment)?;
        let plan =
            self.titled(format!("Create {:?} in {workspace}", shorten(new.title(), 80)), writer.steps_to_create(&new));
        let plan = plan.about(new.parent.iter().chain(&new.dependencies).filter_map(|id| board.get(id.as_str())));
        let work = Work::Create { place: place_of(board), task: Box::new(new) };
        Ok((Plan { usual_arguments: writer.usual_arguments(), ..plan }, work))
    }

    fn init(&self, folder: PathBuf, prefix: Option<String>) -> Planned {
        let is_shown = self.snapshot.searched.as_ref().is_some_and(|searched| searched.contains(&folder));
        if self.via != Via::CommandLine && !is_shown {
            refuse!("{} is not one of the folders that FORGE was started with", folder.display());
        }
        prefix.as_deref().map_or(Ok(()), cards::check_prefix)?;
        let step = Step::Write(format!(
            "Create {}, with empty files for tasks and epics",
            cards::folder_of(&folder).display()
        ));
        let plan = self.titled(format!("Start cards in {}", folder.display()), vec![step]);
        Ok((Plan { cautions: hidden_store(&folder).into_iter().collect(), ..plan }, Work::Init { folder, prefix }))
    }

    fn import(&self, folder: PathBuf, file: PathBuf) -> Planned {
        let step = format!("Add the beads in {} to {}", file.display(), cards::folder_of(&folder).display());
        Ok((self.importing(&file, step)?, Work::Import { folder, file }))
    }

    fn import_costs(&self, file: PathBuf) -> Planned {
        Ok((
            self.importing(&file, format!("Add the calls in {} to the ledger", file.display()))?,
            Work::ImportCosts { file },
        ))
    }

    fn importing(&self, file: &Path, step: String) -> Result<Plan, Refusal> {
        if self.via != Via::CommandLine {
            refuse!("Only the command line can name a file to import");
        }
        Ok(self.titled(format!("Import {}", file.display()), vec![Step::Write(step)]))
    }

    fn choose(&self, workspace: &WorkspaceName, tracker: Tracker) -> Planned {
        let (board, _) = self.workspace(workspace)?;
        if !matches!(tracker, Tracker::Br | Tracker::Bd) {
            refuse!("Choose br or bd");
        }
        let plan = self
            .titled(format!("Use {tracker} for {workspace}"), vec![Step::Write("Keep this choice in forge.db".into())]);
        Ok((plan, Work::Choose { folder: board.workspace.path.clone(), tracker }))
    }
}

/// Says so if cards in this folder are shown in place of its beads, or of a store further up.
pub(super) fn hidden_store(folder: &Path) -> Option<String> {
    let above = folder.parent().filter(|_| !folder.join(".git").exists()).and_then(forge_tasks::locate);
    if let Some(above) = above {
        return Some(format!(
            "{} has tasks too; commands in {} use these cards instead",
            above.root().display(),
            folder.display()
        ));
    }
    let location = forge_tasks::locate(folder)
        .filter(|found| Ok(found.root()) == folder.canonicalize().as_deref().map_err(drop))?;
    location.has_beads().then(|| {
        format!(
            "{} also has beads, and FORGE shows cards in their place; to see the beads, set this workspace's `tracker` in config.yaml",
            folder.display()
        )
    })
}
