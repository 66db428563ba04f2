//! Carries out a confirmed plan, after checking that its target is still what was planned.

use std::path::{Path, PathBuf};
use std::time::Duration;

use forge_costs::terminal_app;
use forge_model::action::{NewTask, Refusal, Report};
use forge_model::activity::{Entry, Kind, Level};
use forge_model::format::counted;
use forge_model::ids::{PlanId, TaskId, TaskKey, WorkerId};
use forge_model::task::Board;
use forge_model::workspace::Tracker;
use forge_model::{Timestamp, refuse};
use forge_store::actions::TaskChanged;
use forge_tasks::{StoreWriter, cards};
use futures::future::join_all;

use super::plan::{hidden_store, writer_for};
use super::{Place, Work};
use crate::{Engine, Snapshot};

/// How long an answer waits for the pages' data to show the change.
const PATIENCE: Duration = Duration::from_secs(5);

pub(super) struct Execution<'a> {
    pub engine: &'a Engine,
    id: &'a PlanId,
    pub report: Report,
    pub changes: Vec<TaskChanged>,
    pub moves_workers: bool,
    /// The lines of the report that are about a worker or a task.
    subjects: Vec<(String, Option<WorkerId>, Option<TaskKey>)>,
    /// The workspaces to read again.
    pub touched: Vec<PathBuf>,
    /// A workspace that is to appear, or to change how it is written.
    awaited: Option<PathBuf>,
}

impl<'a> Execution<'a> {
    pub fn new(engine: &'a Engine, id: &'a PlanId) -> Self {
        let (report, changes, moves_workers, subjects, touched, awaited) = Default::default();
        Self { engine, id, report, changes, moves_workers, subjects, touched, awaited }
    }

    /// Adds to the report what came of one part of the work.
    pub fn settle(&mut self, outcome: Result<String, Refusal>, worker: Option<&WorkerId>, task: Option<TaskKey>) {
        self.subjects.push((outcome.clone().unwrap_or_else(|refusal| refusal.to_string()), worker.cloned(), task));
        match outcome {
            Ok(line) => self.report.done.push(line),
            Err(refusal) => self.report.refused.push(refusal),
        }
    }

    /// The report, for the feed.
    pub fn entries(&self) -> Vec<Entry> {
        let (snapshot, actor, now) =
            (self.engine.snapshot(), self.engine.options.environment.actor(), Timestamp::now());
        // Two workers of one name, or one id in two workspaces, give the same line. So each subject is used once.
        let mut subjects: Vec<_> = self.subjects.iter().collect();
        let entry = |(index, line): (usize, String)| {
            let level = if index < self.report.done.len() { Level::Info } else { Level::Warning };
            let entry = Entry::new(
                format!("action:{}:{index}", self.id),
                now,
                Kind::Action,
                level,
                &format!("{actor}: {line}"),
            );
            let Some(place) = subjects.iter().position(|(about, ..)| *about == line) else { return entry };
            let (_, worker, task) = subjects.remove(place);
            let entry = worker.iter().filter_map(|id| snapshot.worker(id)).fold(entry, Entry::of);
            task.iter().cloned().fold(entry, Entry::about)
        };
        self.report.lines().into_iter().enumerate().map(entry).collect()
    }

    pub async fn run(&mut self, work: Work) {
        let outcome = match work {
            Work::Create { place, task } => self.create(&place, *task).await,
            Work::Change { batches, change, unchanged, cautions } => {
                for (place, targets) in batches {
                    let outcome = self.change(&place, targets, &change).await;
                    self.report.refused.extend(outcome.err());
                }
                self.report.done.extend(unchanged.iter().map(|key| format!("{} needed no change", key.id)));
                self.report.settled.extend(unchanged);
                if !self.report.done.is_empty() {
                    self.report.cautions.extend(cautions);
                }
                Ok(())
            }
            Work::Steer { recipients, order, left_out } => {
                self.report.refused.extend(left_out.into_iter().map(Refusal::new));
                self.steer(&recipients, &order).await
            }
            Work::Dispatch { assign, tell } => {
                Box::pin(self.run(*assign)).await;
                if !self.report.settled.is_empty() {
                    Box::pin(self.run(*tell)).await;
                }
                Ok(())
            }
            Work::UnlessHeld { holds, work } => {
                let verdict = self.check_holds(&holds).await;
                if verdict.is_ok() {
                    Box::pin(self.run(*work)).await;
                }
                verdict
            }
            Work::Spawn(spawning) => self.spawn(spawning).await,
            Work::Note { noting, done } => self.note(noting, done).await,
            Work::Ask { place, task, ask } => self.ask(&place, task, &ask).await,
            Work::Answer { place, task, ask, text, tell } => self.answer(&place, task, &ask, &text, tell).await,
            Work::Run { charter, task } => self.start_run(*charter, task).await,
            Work::Drop { place, task, answer } => self.drop_and_answer(&place, &task, *answer).await,
            Work::Direct(directing) => self.direct(*directing).await,
            Work::Each(parts) => {
                for part in parts {
                    Box::pin(self.run(part)).await;
                }
                Ok(())
            }
            Work::Share(new) => self.share(new).await,
            Work::Revoke { name } => self.revoke(&name).await,
            Work::Init { folder, prefix } => self.init(folder, prefix.as_deref()).await,
            Work::Import { folder, file } => self.import(&folder, &file).await,
            Work::ImportCosts { file } => self.import_costs(&file).await,
            Work::Choose { folder, tracker } => self.choose(folder, tracker).await,
        };
        self.report.refused.extend(outcome.err());
    }

    pub async fn let_pages_catch_up(&self) {
        let Some(sources) = Some(&self.engine.sources).filter(|sources| sources.are_running) else { return };
        let nudges = &sources.tasks;
        let catching_up = async {
            if let Some(folder) = &self.awaited {
                nudges.search_again();
                let is_settled = |snapshot: &Snapshot| {
                    snapshot.workspaces().any(|(board, at)| at.root() == folder && board.workspace.writer.can_write())
                };
                let _ = self.engine.subscribe().wait_for(|snapshot| is_settled(snapshot)).await;
            }
            join_all(self.touched.iter().map(|root| nudges.read_again(root))).await;
            sources.records.read_again().await;
            if self.moves_workers {
                tokio::join!(sources.runs.read_again(), sources.fleet.read_again());
            }
        };
        // If they are slower, the stream brings the change a little later.
        let _ = tokio::time::timeout(PATIENCE, catching_up).await;
    }

    pub fn enter<'s>(&mut self, snapshot: &'s Snapshot, place: &Place) -> Result<(&'s Board, StoreWriter), Refusal> {
        let is_as_planned =
            |board: &Board| board.workspace.path == place.folder && board.workspace.writer == place.writer;
        let Some((board, location)) = snapshot.workspaces().find(|(board, _)| is_as_planned(board)) else {
            refuse!("The workspace in {} has gone or changed its tracker since this was planned", place.folder);
        };
        self.touched.push(location.root().into());
        Ok((board, writer_for(board, location, &self.engine.options.environment)?))
    }

    pub fn record(&mut self, place: &Place, task: TaskId, at: Timestamp, summary: String) {
        self.changes.push(TaskChanged { workspace_folder: place.folder.clone(), task, at, summary });
    }

    async fn create(&mut self, place: &Place, new: NewTask) -> Result<(), Refusal> {
        let snapshot = self.engine.snapshot();
        let (board, writer) = self.enter(&snapshot, place)?;
        let created = writer.create(new).await?;
        self.report.cautions.extend(created.cautions);
        self.report.created = Some(TaskKey { workspace: board.workspace.name.clone(), id: created.id.clone() });
        self.settle(Ok(format!("Created {}", created.id)), None, self.report.created.clone());
        self.record(place, created.id, Timestamp::now(), "Created it".into());
        Ok(())
    }

    async fn init(&mut self, folder: PathBuf, prefix: Option<&str>) -> Result<(), Refusal> {
        let verb = if cards::exist_in(&folder) { "There are already" } else { "Started" };
        cards::init(&folder, prefix).await?;
        self.report.done.push(format!("{verb} cards in {}", cards::folder_of(&folder).display()));
        self.report.cautions.extend(hidden_store(&folder));
        self.awaited = folder.canonicalize().ok();
        Ok(())
    }

    async fn import(&mut self, folder: &Path, file: &Path) -> Result<(), Refusal> {
        let imported = cards::import(folder, file, &self.engine.options.environment.actor()).await?;
        let cards::Imported { added, updated, unchanged, newer, warnings } = imported;
        let (total, store) = (counted(added + updated + unchanged + newer, "bead"), cards::folder_of(folder));
        self.report.done.push(format!(
            "Imported {total} into {}: {added} added, {updated} updated, {} left as they were",
            store.display(),
            unchanged + newer
        ));
        let kept =
            (newer > 0).then(|| format!("Kept {} that changed later than the file's copy", counted(newer, "card")));
        let replaced = (updated > 0).then(|| "What the updated cards said before is in today's history file".into());
        self.report.cautions.extend(replaced);
        self.report.cautions.extend(warnings.iter().map(ToString::to_string).chain(kept).chain(hidden_store(folder)));
        Ok(())
    }

    async fn import_costs(&mut self, file: &Path) -> Result<(), Refusal> {
        let imported = terminal_app::import(&self.engine.store, file).await;
        let terminal_app::Imported { rows, distinct, undated } =
            imported.or_else(|cause| refuse!("{} cannot be imported: {cause}", file.display()))?;
        self.report.done.push(format!(
            "Imported {} from the {} of {}; the rest were copies, or parts of a total",
            counted(distinct - undated, "record"),
            counted(rows as usize, "row"),
            file.display()
        ));
        let left_out =
            (undated > 0).then(|| format!("Left out {} whose time cannot be read", counted(undated, "record")));
        self.report.cautions.extend(left_out);
        Ok(())
    }

    async fn choose(&mut self, folder: String, tracker: Tracker) -> Result<(), Refusal> {
        self.engine.store.choose_tracker(&folder, tracker).await.map_err(Refusal::new)?;
        self.report.done.push(format!("FORGE now changes these beads with {tracker}"));
        self.awaited = Some(folder.into());
        Ok(())
    }
}
