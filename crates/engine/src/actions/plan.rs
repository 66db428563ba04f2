//! Works out what an action would do. Nothing is changed here.

use std::path::{Path, PathBuf};

use forge_model::action::{self, Action, MOST_TASKS, NewTask, Plan, Refusal, Seen, Step, TaskChange, Verdict, Via};
use forge_model::format::{counted, shorten};
use forge_model::health::Freshness;
use forge_model::ids::{PlanId, TaskKey, WorkspaceName};
use forge_model::task::{Board, BoardTask, TaskState};
use forge_model::workspace::Tracker;
use forge_model::{Timestamp, refuse};
use forge_tasks::{Location, StoreWriter, Target, cards};

use super::ask::held_by_dropping;
use super::run_tasks::Effect;
use super::{Place, Work};
use crate::{Environment, Snapshot};

pub(super) struct Planner<'a> {
    pub snapshot: &'a Snapshot,
    pub environment: &'a Environment,
    pub via: Via,
    pub now: Timestamp,
    pub id: PlanId,
}

type Planned = Result<(Plan, Work), Refusal>;
type Judged<'a> = (BoardTask<'a>, StoreWriter, Option<String>);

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
            Action::Dispatch { task, worker } => self.dispatch(task, worker),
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
        Plan { id: self.id.clone(), title, steps, cautions: Vec::new(), usual_arguments: None, is_destructive: false }
    }

    fn workspace(&self, name: &WorkspaceName) -> Result<(&'a Board, &'a Location), Refusal> {
        self.snapshot.workspace(name).ok_or_else(|| Refusal::new(format_args!("There is no workspace {name}")))
    }

    fn create(&self, workspace: &WorkspaceName, new: &NewTask) -> Planned {
        let (board, location) = self.workspace(workspace)?;
        let new = action::check_new_task(board, new)?;
        let writer = writer_for(board, location, self.environment)?;
        let plan =
            self.titled(format!("Create {:?} in {workspace}", shorten(new.title(), 80)), writer.steps_to_create(&new));
        let work = Work::Create { place: place_of(board), task: Box::new(new) };
        Ok((Plan { usual_arguments: writer.usual_arguments(), ..plan }, work))
    }

    pub fn change(&self, mut keys: Vec<TaskKey>, change: TaskChange, seen: Option<Seen>) -> Planned {
        if !(1..=MOST_TASKS).contains(&keys.len()) {
            refuse!("Choose from 1 to {MOST_TASKS} tasks");
        }
        change.check_limits()?;
        keys.sort();
        keys.dedup();
        self.check_as_seen(&keys, &change, seen.as_ref())?;
        let mut plan = self.titled(String::new(), Vec::new());
        let (mut batches, mut unchanged, mut skipped) = (Vec::<(Place, Vec<Target>)>::new(), Vec::new(), Vec::new());
        for key in &keys {
            match self.judge(key, &change) {
                Ok(Some((task, writer, leaves))) => {
                    plan.is_destructive |= leaves.is_some();
                    plan.cautions.extend(leaves);
                    let target = Target { id: key.id.clone(), seen: Seen::of(task.record()) };
                    plan.steps.extend(writer.steps_to_change(&target, &change));
                    plan.usual_arguments = plan.usual_arguments.or(writer.usual_arguments());
                    plan.cautions.extend(caution(task, &change));
                    match batches.last_mut().filter(|(place, _)| *place == place_of(task.board())) {
                        Some((_, targets)) => targets.push(target),
                        None => batches.push((place_of(task.board()), vec![target])),
                    }
                }
                Ok(None) => unchanged.push(key.clone()),
                Err(refusal) if !skipped.contains(&refusal) => skipped.push(refusal),
                Err(_) => {}
            }
        }
        if plan.steps.is_empty() && unchanged.is_empty() {
            refuse!("{}", skipped.iter().map(ToString::to_string).collect::<Vec<_>>().join(". "));
        }
        if matches!(change, TaskChange::Close { drop: true, .. }) {
            let dropped: Vec<BoardTask<'_>> = keys.iter().filter_map(|key| self.snapshot.task(key)).collect();
            let held = held_by_dropping(&dropped).filter(|_| !plan.steps.is_empty());
            plan.is_destructive |= held.is_some();
            plan.cautions.extend(held);
        }
        plan.cautions.extend(skipped.iter().map(|refusal| format!("Left out: {refusal}")));
        let cautions = plan.cautions.clone();
        plan.cautions.extend(unchanged.iter().map(|key| format!("{} needs no change", key.id)));
        let count = batches.iter().map(|(_, targets)| targets.len()).sum::<usize>();
        let subject = if let [only] = &keys[..] { only.id.to_string() } else { counted(count, "task") };
        plan.title = change.wording(&subject).to_do;
        Ok((plan, Work::Change { batches, change, unchanged, cautions }))
    }

    fn check_as_seen(&self, keys: &[TaskKey], change: &TaskChange, seen: Option<&Seen>) -> Result<(), Refusal> {
        match (seen, keys) {
            (Some(seen), [only]) if let Some(task) = self.snapshot.task(only) => {
                seen.check(task.record(), change, task.board().workspace.tracker)
            }
            _ => Ok(()),
        }
    }

    /// The task, its writer and what the change does to its run, or `None` if it needs no change.
    fn judge(&self, key: &TaskKey, change: &TaskChange) -> Result<Option<Judged<'a>>, Refusal> {
        let (board, location) = self.workspace(&key.workspace)?;
        let Some(task) = board.get(key.id.as_str()) else {
            refuse!("There is no task {} in {}", key.id, key.workspace)
        };
        // Only current data can say that there is nothing to do.
        if action::check_change(task, change, self.now)? == Verdict::AlreadySo
            && board.workspace.freshness == Freshness::Live
        {
            return Ok(None);
        }
        let leaves = match self.effect_on_run(task, change)? {
            Effect::None => None,
            Effect::Leaves(caution) => Some(caution),
            Effect::Order(..) => refuse!("{} has a run, so do this to it alone", key.id),
        };
        Ok(Some((task, writer_for(board, location, self.environment)?, leaves)))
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

fn caution(task: BoardTask<'_>, change: &TaskChange) -> Option<String> {
    let unfinished = task.progress().map_or(0, |progress| progress.unfinished());
    if matches!(change, TaskChange::Close { .. }) && unfinished > 0 {
        return Some(format!("{} still has {} below it", task.id(), counted(unfinished, "unfinished task")));
    }
    let holder = task.record().assignee.as_ref()?;
    let is_taken_away = match change {
        TaskChange::Assign { worker } => worker != holder,
        TaskChange::Release => task.state() == TaskState::Active,
        _ => false,
    };
    is_taken_away.then(|| format!("{holder} had {}, and FORGE does not tell a worker", task.id()))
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
