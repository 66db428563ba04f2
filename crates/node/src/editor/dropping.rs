//! Closing a task with its subtasks, and dropping one. What waits for a dropped task is held until a person says otherwise.

use forge_model::action::{Refusal, TaskChange};
use forge_model::format::shorten;
use forge_model::ids::TaskId;
use forge_model::task::{AskKind, BoardTask, DROP, FORGE_ITSELF, NewAsk};
use forge_model::workspace::Tracker;

use super::workspace::{WorkspaceEditor, find};

pub const GO_AHEAD: &str = "Go ahead without it";

/// The unfinished tasks that wait for one of these and are not among them, each with the one that it waits for.
pub fn left_waiting<'a>(dropped: &[BoardTask<'a>]) -> Vec<(BoardTask<'a>, BoardTask<'a>)> {
    let is_outside = |task: &BoardTask<'_>| !task.is_finished() && dropped.iter().all(|one| one.id() != task.id());
    dropped.iter().flat_map(|&one| one.dependants().filter(is_outside).map(move |waiting| (waiting, one))).collect()
}

impl WorkspaceEditor {
    /// Raises a decision on each task that waits for one of these, before they are dropped and so would free it.
    pub async fn hold_dependants(&mut self, dropped: &[TaskId]) -> Result<(), Refusal> {
        let board = self.board().await?;
        let dropped: Vec<BoardTask<'_>> = dropped.iter().filter_map(|id| board.get(id.as_str())).collect();
        let mut forge = self.in_the_name_of(FORGE_ITSELF)?;
        for (waiting, on) in left_waiting(&dropped) {
            // Only up to the id, since the title can change.
            let start = format!("It waits for {} (", on.id());
            let question = format!("{start}{}), which was dropped. What now?", shorten(&on.record().title, 80));
            if !waiting.asks().any(|ask| ask.is_open() && ask.asked.question.starts_with(&start)) {
                let options = vec![GO_AHEAD.into(), DROP.into()];
                forge
                    .ask(waiting.id(), &NewAsk { kind: AskKind::Decision, question, options, ..NewAsk::default() })
                    .await?;
            }
        }
        Ok(())
    }

    /// With its unfinished subtasks. `reason` must start with [`forge_model::task::DROPPED_AFTER`].
    pub async fn drop_task(&mut self, id: &TaskId, reason: &str) -> Result<(), Refusal> {
        let board = self.board().await?;
        let family: Vec<TaskId> = find(&board, id)?.with_descendants().iter().map(|task| task.id().clone()).collect();
        self.hold_dependants(&family).await?;
        let drop = board.workspace.tracker == Tracker::Cards;
        self.close_family(id, |_| TaskChange::Close { reason: reason.into(), drop }).await
    }

    /// With its unfinished subtasks.
    pub async fn complete_task(&mut self, id: &TaskId, report: &str) -> Result<(), Refusal> {
        let reason = |task: &TaskId| if task == id { report.into() } else { format!("With {id}") };
        self.close_family(id, |task| TaskChange::Close { reason: reason(task), drop: false }).await
    }

    /// Its subtasks first, and of those the ones that others wait on.
    async fn close_family(&mut self, id: &TaskId, close: impl Fn(&TaskId) -> TaskChange) -> Result<(), Refusal> {
        loop {
            let board = self.board().await?;
            let mut open = find(&board, id)?.with_descendants();
            open.retain(|task| !task.is_finished());
            let is_free =
                |task: &&BoardTask<'_>| task.blocked_by().is_empty() && task.children().all(BoardTask::is_finished);
            let Some(&task) = open.iter().find(is_free).or(open.last()) else { return Ok(()) };
            self.change(task, close(task.id())).await?;
        }
    }
}
