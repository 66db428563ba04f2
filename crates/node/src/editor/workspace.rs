//! Reads and changes a workspace's tasks, and raises and answers their asks.

use std::path::Path;
use std::sync::Arc;

use forge_host::files::{self, Lock};
use forge_model::action::{Refusal, Seen, TaskChange};
use forge_model::health::Freshness;
use forge_model::ids::{TaskId, WorkspaceName};
use forge_model::task::{Ask, AskKind, Board, BoardTask, NewAsk, Scoring, Status, Task, TaskState, across};
use forge_model::workspace::{self, Tracker, Workspace, Writer};
use forge_model::{TimeZone, Timestamp, refuse};
use forge_settings::Environment;
use forge_tasks::cards::asks;
use forge_tasks::{Location, StoreReader, StoreWriter, Target};

use crate::neighbours::{Neighbours, Reach, workspace_as_read};

/// One workspace, changed in one name.
pub struct WorkspaceEditor {
    pub location: Location,
    pub name: WorkspaceName,
    pub scoring: Scoring,
    reader: StoreReader,
    neighbours: Neighbours,
    environment: Environment,
    writer: Writer,
    by: String,
}

pub fn find<'a>(board: &'a Board, id: &TaskId) -> Result<BoardTask<'a>, Refusal> {
    board.get(id.as_str()).ok_or_else(|| Refusal::new(format_args!("There is no task {id} any more")))
}

impl WorkspaceEditor {
    pub fn open(environment: &Environment, folder: &str, writer: &Writer, by: String) -> Result<Self, Refusal> {
        let Some(location) = forge_tasks::locate(Path::new(folder)) else {
            refuse!("There are no tasks in {folder} any more")
        };
        let tracker = match writer {
            Writer::Cards => Some(Tracker::Cards),
            Writer::Br => Some(Tracker::Br),
            Writer::Bd => Some(Tracker::Bd),
            Writer::Undecided | Writer::ReadOnly { .. } => None,
        };
        let reader = StoreReader::new(location.clone(), tracker, environment.variables.clone());
        let name = workspace::unique_names(&[location.root()]).pop().unwrap_or_else(|| folder.into());
        let environment = environment.clone();
        let writer = writer.clone();
        Ok(Self {
            location,
            name,
            scoring: Scoring::default(),
            reader,
            neighbours: Neighbours::default(),
            environment,
            writer,
            by,
        })
    }

    pub async fn closer(&self, id: &TaskId) -> Option<String> {
        forge_tasks::closer(&self.location, &self.writer, &self.environment.variables, id).await
    }

    pub fn in_the_name_of(&self, by: &str) -> Result<Self, Refusal> {
        Self::open(&self.environment, &self.location.root().to_string_lossy(), &self.writer, by.into())
    }

    pub async fn board(&mut self) -> Result<Board, Refusal> {
        self.reader.expect_change();
        let reading = self.reader.read().await;
        if reading.freshness != Freshness::Live {
            let cause = reading.warnings.last().map(|warning| format!(". {warning}")).unwrap_or_default();
            refuse!("The tasks in {} cannot be read{cause}", self.name);
        }
        let workspace = workspace_as_read(&Workspace::loading(self.name.clone(), self.location.root()), &reading);
        let own = Board::new(workspace, reading.set, &self.scoring, Timestamp::now());
        // Whether a bead is ready is for its tracker alone to say.
        if own.workspace.tracker != Tracker::Cards {
            return Ok(own);
        }
        let mut boards = self.neighbours.read(&self.environment, &own, Reach::Awaited).await;
        boards.insert(0, Arc::new(own));
        Ok(Arc::unwrap_or_clone(across::settle_cards(&boards).swap_remove(0)))
    }

    /// Makes the changes that `next` asks for, each from the task as it then is, until it asks for none.
    pub async fn bring(
        &mut self,
        id: &TaskId,
        next: impl Fn(&Task, bool) -> Option<TaskChange>,
    ) -> Result<(), Refusal> {
        const MOST_MOVES: usize = 6;
        for _ in 0..MOST_MOVES {
            let board = self.board().await?;
            let task = find(&board, id)?;
            let Some(change) = next(task.record(), board.workspace.tracker == Tracker::Cards) else { return Ok(()) };
            self.change(task, change).await?;
        }
        refuse!("{id} keeps being changed by someone else")
    }

    pub async fn change(&self, task: BoardTask<'_>, change: TaskChange) -> Result<(), Refusal> {
        let workspace = task.board().workspace.clone();
        let variables = self.environment.variables.clone();
        let Some(writer) = StoreWriter::new(self.location.clone(), workspace, variables, self.by.clone()) else {
            refuse!("{} is read-only", self.name);
        };
        let target = Target { id: task.id().clone(), seen: Seen::of(task.record()) };
        let changed = writer.knowing(task.board()).change(vec![target], change, TimeZone::system()).await;
        changed.into_iter().try_for_each(|changed| changed.outcome.map(drop))
    }

    /// A decision and the status of its task must change together.
    pub async fn turn_to_ask(&self) -> Result<Lock, Refusal> {
        let home = self.environment.forge_home.clone();
        let file = self.environment.forge_home.join("asks.lock");
        let turn =
            forge_host::blocking(move || files::create_private_folder(&home).and_then(|()| Lock::wait_for(&file)))
                .await;
        turn.or_else(|error| refuse!("Nothing was changed: {}", files::describe(&error)))
    }

    /// Gives the id, and what could not be told to the task's store.
    pub async fn ask(&mut self, id: &TaskId, new: &NewAsk) -> Result<(TaskId, Vec<Refusal>), Refusal> {
        let _turn = self.turn_to_ask().await?;
        let board = self.board().await?;
        let task = find(&board, id)?;
        let blocks = match task.record().status {
            _ if task.is_finished() => refuse!("{id} is closed"),
            _ if new.kind == AskKind::Question || !board.workspace.writer.can_write() => false,
            // A ready card is held by the decision itself, which a tracker knows nothing of.
            Status::Open | Status::Hooked => board.workspace.tracker != Tracker::Cards,
            ref status => *status == Status::InProgress,
        };
        let before = blocks.then_some(&task.record().status);
        let ask = asks::add(self.location.root(), id, new, &self.by, before).await?;
        let comment = TaskChange::Comment { text: format!("{ask} asks: {}", new.question.trim()) };
        let changes = blocks.then_some(TaskChange::Move { to: Status::Blocked }).into_iter().chain([comment]);
        let mut problems = Vec::new();
        for change in changes {
            problems.extend(self.change(task, change).await.err());
        }
        Ok((ask, problems))
    }

    /// Gives the tasks that it made ready, and what could not be told to the task's store.
    pub async fn answer(&mut self, id: &TaskId, answer: &str) -> Result<(Vec<TaskId>, Vec<Refusal>), Refusal> {
        let _turn = self.turn_to_ask().await?;
        let before = self.board().await?;
        let named: Vec<&Ask> = before.set().asks.iter().filter(|ask| ask.id == *id).collect();
        let Some(&ask) = named.first() else { refuse!("There is no {id} any more") };
        let status_before = asks::answer(self.location.root(), ask, answer, &self.by).await?;
        let mut problems = Vec::new();
        for Ask { task, asked, .. } in named {
            let is_free = |task: BoardTask<'_>| !task.asks().any(|other| other.holds_its_task() && other.id != *id);
            let Some(task) = before.get(task.as_str()) else { continue };
            let text = format!("{id} asked: {}\n\nAnswer: {}", asked.question, answer.trim());
            let is_due = task.record().status == Status::Blocked && is_free(task);
            let is_released = status_before == Some(Status::InProgress) && task.record().assignee.is_none();
            let status = if is_released { Some(Status::Open) } else { status_before.clone() };
            let freeing = status.filter(|_| is_due).map(|to| TaskChange::Move { to });
            for change in freeing.into_iter().chain([TaskChange::Comment { text }]) {
                // A run that has seen the answer may have moved its task already.
                problems.extend(self.change(task, change).await.err().filter(|refusal| !refusal.is_conflict));
            }
        }
        let was_held = |id: &TaskId| before.get(id.as_str()).is_some_and(|task| task.state() == TaskState::Blocked);
        let after = self.board().await.ok();
        let ready =
            after.iter().flat_map(Board::tasks).filter(|task| task.state() == TaskState::Ready && was_held(task.id()));
        Ok((ready.map(|task| task.id().clone()).collect(), problems))
    }
}
