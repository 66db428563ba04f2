//! Where a form wants a task's id, a title does too.

use forge_model::action::{Action, Refusal, TaskChange};
use forge_model::format::counted;
use forge_model::ids::{TaskId, TaskKey};
use forge_model::task::{TaskQuery, TaskRow};
use forge_model::views::TasksQuestion;

use crate::calls;
use crate::prelude::*;

/// Puts in the id of the one task that has the typed words in its title. If none has, the server says so.
pub async fn resolve(action: &mut Action) -> Result<Result<(), Refusal>, ServerFnError> {
    let Action::ChangeTasks { tasks, change: TaskChange::AddDependency { on }, .. } = action else { return Ok(Ok(())) };
    let Some(task) = tasks.first() else { return Ok(Ok(())) };
    if calls::task(TaskKey { workspace: task.workspace.clone(), id: on.clone() }, None).await?.is_some() {
        return Ok(Ok(()));
    }
    let query = TaskQuery { search: on.to_string(), workspace: Some(task.workspace.clone()), ..TaskQuery::default() };
    let mut rows = calls::tasks(TasksQuestion { query, ..TasksQuestion::default() }).await?.list.rows;
    rows.retain(|row| row.id != task.id);
    Ok(by_title(on, &rows).map(|id| *on = id))
}

fn by_title(typed: &TaskId, rows: &[TaskRow]) -> Result<TaskId, Refusal> {
    let words = typed.as_str().to_lowercase();
    let has_the_words = |row: &&TaskRow| words.split_whitespace().all(|word| row.title.to_lowercase().contains(word));
    let exact: Vec<&TaskRow> = rows.iter().filter(|row| row.title.to_lowercase() == words).collect();
    let found = if exact.is_empty() { rows.iter().filter(has_the_words).collect() } else { exact };
    match found[..] {
        [] => Ok(typed.clone()),
        [only] => Ok(only.id.clone()),
        _ => Err(Refusal::new(format_args!("{} have that in their titles; choose one", counted(found.len(), "task")))),
    }
}
