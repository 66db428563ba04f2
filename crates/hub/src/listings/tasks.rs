//! Tasks, and suggestions of which to do next.

use forge_model::action::Refusal;
use forge_model::health::{Source, Warning};
use forge_model::live::Topic;
use forge_model::spend::Receipt;
use forge_model::suggest::{Suggestion, suggest};
use forge_model::task::{self, TaskQuery, TaskRecord, TaskRow};
use forge_model::workspace::Workspace;
use forge_model::{BadValue, format};
use schemars::JsonSchema;
use serde::Serialize;

use super::reading::{read, read_tasks_and_workers};
use crate::session::Session;
use crate::views::task_record;

/// `forge tasks`
#[derive(Debug, Serialize, JsonSchema)]
pub struct TaskListing {
    pub tasks: Vec<TaskRow>,
    /// How many tasks match, before `offset` and `limit`. `None` if no store could be read.
    pub total: Option<usize>,
    pub workspaces: Vec<Workspace>,
    pub warnings: Vec<Warning>,
}

/// `forge task show`
#[derive(Debug, Serialize, JsonSchema)]
pub struct OneTask {
    #[serde(flatten)]
    pub task: TaskRecord,
    pub receipt: Option<Receipt>,
    pub warnings: Vec<Warning>,
}

/// `forge suggest`
#[derive(Debug, Serialize, JsonSchema)]
pub struct SuggestionListing {
    pub suggestions: Vec<Suggestion>,
    pub warnings: Vec<Warning>,
}

pub async fn task_listing(session: &Session, query: &TaskQuery) -> Result<TaskListing, BadValue> {
    let (snapshot, mut warnings) = read(session, Topic::Tasks, Source::Tasks).await;
    let workspaces: Vec<Workspace> = snapshot.boards.iter().map(|board| board.workspace.clone()).collect();
    if workspaces.is_empty()
        && let Some(searched) = snapshot.searched.as_ref()
    {
        let searched: Vec<String> = searched.iter().map(|folder| folder.display().to_string()).collect();
        let message = format!(
            "There are no beads or cards in {} or one level below; name your project's folder, or run `bd init` or `forge init --cards` there",
            format::list(&searched, "or")
        );
        warnings.push(Warning::new(Source::Tasks, message));
    } else if let Some(name) =
        query.workspace.as_ref().filter(|&name| workspaces.iter().all(|known| known.name != *name))
    {
        return Err(BadValue::among(name.as_str(), "a workspace", workspaces.iter().map(|known| &known.name)));
    }
    let list = task::list(&snapshot.boards, query);
    Ok(TaskListing { tasks: list.rows, total: list.counts.map(|counts| counts.of(query.state)), workspaces, warnings })
}

pub async fn one_task(session: &Session, id: &str, workspace: Option<&str>) -> Result<OneTask, Refusal> {
    let (snapshot, warnings) = read(session, Topic::Tasks, Source::Tasks).await;
    let task = snapshot.choose_task(id, workspace)?;
    let receipt = session.reports(&snapshot).receipt(task).await;
    Ok(OneTask { task: task_record(session, &snapshot, task).await, receipt, warnings })
}

/// One for each idle worker, and then the next best tasks until there are `limit`.
pub async fn suggestion_listing(session: &Session, limit: Option<usize>) -> SuggestionListing {
    const USUAL_LIMIT: usize = 10;
    let (snapshot, warnings) = read_tasks_and_workers(session).await;
    let mut suggestions = suggest(&snapshot.boards, &snapshot.workers, limit.unwrap_or(USUAL_LIMIT));
    let matched = suggestions.iter().filter(|suggestion| suggestion.worker.is_some()).count();
    suggestions.truncate(limit.unwrap_or(USUAL_LIMIT.max(matched)));
    SuggestionListing { suggestions, warnings }
}
