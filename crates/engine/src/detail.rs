//! One task in full, for the page and for programs.

use forge_model::action::{Fields, Prose, Refusal, Seen};
use forge_model::attention::with_output;
use forge_model::ids::{TaskId, TaskKey, WorkspaceName};
use forge_model::live::Topic;
use forge_model::run::check_runnable;
use forge_model::task::{self, Board, BoardTask, Comment, Happening, Related, TaskLink, TaskRecord};
use forge_model::views::{ShownComment, TaskDetail};
use forge_model::worker::Crew;
use forge_model::workspace::Tracker;
use forge_model::{format, refuse};
use forge_tasks::cards;
use strum::VariantArray;

use crate::views::PATIENCE;
use crate::{Engine, Snapshot, markdown};

/// The most items that the page shows in each of a task's lists.
const SHOWN: usize = 100;

impl Snapshot {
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
        let all: Vec<&Board> = self.workspaces().map(|(board, _)| board).collect();
        match name.map(|name| (name, self.workspace(&name.into()))) {
            _ if all.is_empty() => refuse!("There are no beads or cards here; `forge init --cards` starts some"),
            None => Ok(all),
            Some((_, Some((board, _)))) => Ok(vec![board]),
            Some((name, None)) => refuse!("There is no workspace {name}; use {}", names(&all)),
        }
    }
}

fn names(boards: &[&Board]) -> String {
    format::list(&boards.iter().map(|board| board.workspace.name.to_string()).collect::<Vec<_>>(), "or")
}

impl Engine {
    pub async fn task_detail(&self, key: &TaskKey) -> Option<TaskDetail> {
        let snapshot = self.settled(Topic::Tasks, PATIENCE).await;
        let (task, crew) = (snapshot.task(key)?, Crew::new(&snapshot.workers));
        let record = task.record();
        let zone = self.zone();
        let history = task::history(record, self.recorded_history(task, SHOWN).await);
        let history = history.into_iter().map(|happening| happening.in_zone(&zone)).collect();
        let written = Prose::VARIANTS.iter().filter(|prose| !prose.of(record).trim().is_empty());
        let comment = |comment: &Comment| ShownComment {
            author: comment.author.clone(),
            at: comment.created_at,
            html: markdown::render(&comment.text),
        };
        let mut asks: Vec<_> = task.asks().map(|ask| with_output(ask, task.board(), &snapshot.runs.all)).collect();
        self.redact_asks(&mut asks);
        Some(TaskDetail {
            row: task.into(),
            workspace: task.board().workspace.clone(),
            weights: snapshot.config.scoring.weights,
            parent: task.parent().map(|parent| TaskLink::to(parent, &crew)),
            on_it: crew.on(task),
            related: Related::to(task, &crew, SHOWN),
            fields: Fields::of(record),
            prose: written.map(|&prose| (prose, markdown::render(prose.of(record)))).collect(),
            close_reason: record.close_reason.clone().filter(|_| task.is_finished()),
            comments: record.comments[record.comments.len().saturating_sub(SHOWN)..].iter().map(comment).collect(),
            comment_count: record.comments.len(),
            history,
            asks,
            run: snapshot
                .runs
                .all
                .iter()
                .rfind(|run| run.is_for(&task.board().workspace.path, task.id()))
                .map(|run| snapshot.lane(run)),
            can_be_run: check_runnable(task, &snapshot.runs.all).is_ok(),
            receipt: self.accounts(&snapshot).receipt(task).await,
            seen: Seen::of(record),
            moves: task.moves(),
            lack: task.lack(),
            is_deferred: task.has_own_deferral(),
        })
    }

    pub(crate) async fn task_record(&self, snapshot: &Snapshot, task: BoardTask<'_>) -> TaskRecord {
        let mut record =
            TaskRecord::new(task, &Crew::new(&snapshot.workers), self.recorded_history(task, usize::MAX).await);
        self.redact_asks(&mut record.asks);
        record
    }

    /// Cards keep their own history. For a bead there is only what was done through FORGE.
    async fn recorded_history(&self, task: BoardTask<'_>, limit: usize) -> Vec<Happening> {
        let (workspace, id) = (&task.board().workspace, task.id().clone());
        let folder = workspace.path.clone();
        if workspace.tracker == Tracker::Cards {
            forge_host::blocking(move || cards::history(folder.as_ref(), &id, limit)).await
        } else if self.store.exists() {
            // The ledger's warning says so if the database cannot be used.
            self.store.task_history(&folder, &id, limit).await.unwrap_or_default()
        } else {
            Vec::new()
        }
    }
}
