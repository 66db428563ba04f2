//! Tasks, and suggestions of which to do next.

use forge_model::action::Refusal;
use forge_model::forecast::Forecast;
use forge_model::health::{Source, Warning};
use forge_model::ids::WorkspaceName;
use forge_model::live::Topic;
use forge_model::run::TaskBranch;
use forge_model::spend::Receipt;
use forge_model::suggest::{Suggestion, suggest};
use forge_model::task::{self, Sort, StateFilter, TaskQuery, TaskRecord, TaskRow};
use forge_model::workspace::Workspace;
use forge_model::{BadValue, format};
use schemars::JsonSchema;
use serde::Serialize;

use super::reading::{read, read_tasks_and_workers, settle_history};
use crate::session::{LISTING_WAIT, Session};
use crate::snapshot::Snapshot;
use crate::views::task_record;

/// `forge tasks`
#[derive(Debug, Serialize, JsonSchema)]
pub struct TaskListing {
    pub tasks: Vec<TaskRow>,
    /// How many tasks match, before `offset` and `limit`. `None` if no store could be read.
    pub total: Option<usize>,
    pub workspaces: Vec<Workspace>,
    /// With `sort=learned`, what each workspace is sorted by, and why.
    pub order: Vec<String>,
    pub warnings: Vec<Warning>,
}

/// `forge task show`
#[derive(Debug, Serialize, JsonSchema)]
pub struct OneTask {
    #[serde(flatten)]
    pub task: TaskRecord,
    pub receipt: Option<Receipt>,
    pub branches: Vec<TaskBranch>,
    pub warnings: Vec<Warning>,
}

/// `forge forecast`
#[derive(Debug, Serialize, JsonSchema)]
pub struct ForecastListing {
    #[serde(flatten)]
    pub forecast: Forecast,
    pub warnings: Vec<Warning>,
}

/// `forge suggest`
#[derive(Debug, Serialize, JsonSchema)]
pub struct SuggestionListing {
    pub suggestions: Vec<Suggestion>,
    pub warnings: Vec<Warning>,
}

pub async fn task_listing(session: &Session, query: &TaskQuery) -> Result<TaskListing, BadValue> {
    if query.sort == Sort::Learned && is_yet_to_learn(session).await {
        session.hub.lessons.read_again().await;
        session.hub.join.update();
    }
    let (snapshot, mut warnings) = read(session, Topic::Tasks, Source::Tasks).await;
    let workspaces: Vec<Workspace> = snapshot.boards.iter().map(|board| board.workspace.clone()).collect();
    warnings.extend(check_workspace(&snapshot, query.workspace.as_ref())?);
    let mut list = task::list(&snapshot.boards, query, &snapshot.learned_order(query));
    if query.state == StateFilter::DONE {
        let snapshot = session.settled(Topic::Costs, LISTING_WAIT).await;
        // The rows then have no cost.
        if settle_history(session).await.is_ok() {
            session.reports(&snapshot).add_totals_to_finished(&mut list.rows).await;
        }
    }
    Ok(TaskListing {
        tasks: list.rows,
        total: list.counts.map(|counts| counts.of(query.state)),
        workspaces,
        order: snapshot.learned_notes(query),
        warnings,
    })
}

/// A server learns by itself, but a program would rather wait for its first lessons.
async fn is_yet_to_learn(session: &Session) -> bool {
    let snapshot = session.settled(Topic::Tasks, LISTING_WAIT).await;
    snapshot.boards.iter().any(|board| !snapshot.lessons.contains_key(&board.workspace.path))
}

/// Refuses a name that no workspace has, and warns if there is none at all.
pub(super) fn check_workspace(snapshot: &Snapshot, name: Option<&WorkspaceName>) -> Result<Option<Warning>, BadValue> {
    if let Some(searched) = snapshot.searched.as_ref().filter(|_| snapshot.boards.is_empty()) {
        let searched: Vec<String> = searched.iter().map(|folder| folder.display().to_string()).collect();
        let message = format!(
            "There are no beads or cards in {} or one level below; name your project's folder, or run `bd init` or `forge init --cards` there",
            format::list(&searched, "or")
        );
        return Ok(Some(Warning::new(Source::Tasks, message)));
    }
    match name.filter(|&name| snapshot.board(name).is_none()) {
        Some(name) => Err(BadValue::among(
            name.as_str(),
            "a workspace",
            snapshot.boards.iter().map(|board| &board.workspace.name),
        )),
        None => Ok(None),
    }
}

pub async fn one_task(session: &Session, id: &str, workspace: Option<&str>) -> Result<OneTask, Refusal> {
    let (snapshot, warnings) = read(session, Topic::Tasks, Source::Tasks).await;
    let task = snapshot.choose_task(id, workspace)?;
    let receipt = session.reports(&snapshot).receipt(task).await;
    let branches = snapshot.branches_of(task).cloned().collect();
    let mut task = task_record(session, &snapshot, task).await;
    session.reports(&snapshot).add_totals_to_finished(std::slice::from_mut(&mut task.row)).await;
    Ok(OneTask { task, receipt, branches, warnings })
}

pub async fn forecast_listing(
    session: &Session,
    id: &str,
    workspace: Option<&str>,
    workers: Option<usize>,
) -> Result<ForecastListing, Refusal> {
    let (snapshot, warnings) = read(session, Topic::Tasks, Source::Tasks).await;
    let task = snapshot.choose_task(id, workspace)?;
    Ok(ForecastListing { forecast: session.reports(&snapshot).forecast(task, workers).await, warnings })
}

/// One for each idle worker, and then the next best tasks until there are `limit`.
pub async fn suggestion_listing(session: &Session, limit: Option<usize>) -> SuggestionListing {
    const USUAL_LIMIT: usize = 10;
    let (snapshot, warnings) = read_tasks_and_workers(session).await;
    let mut suggestions = suggest(
        &snapshot.boards,
        &snapshot.workers,
        &snapshot.hosts,
        snapshot.advantages(),
        limit.unwrap_or(USUAL_LIMIT),
    );
    let matched = suggestions.iter().filter(|suggestion| suggestion.worker.is_some()).count();
    suggestions.truncate(limit.unwrap_or(USUAL_LIMIT.max(matched)));
    SuggestionListing { suggestions, warnings }
}
