//! The message that sets a worker on a task.

use super::Refusal;
use crate::format::shorten;
use crate::refuse;
use crate::task::{BoardTask, TaskState};
use crate::workspace::{Tracker, Writer};

/// In characters. The whole must fit one tmux command, which is 16 KB.
const PART_LENGTH: usize = 1_500;

/// `forge` is how a shell runs this program.
pub fn brief(task: BoardTask<'_>, forge: &str) -> String {
    let id = task.id();
    let workspace = &task.board().workspace;
    let how = match (&workspace.writer, workspace.tracker) {
        (_, Tracker::Cards) => Some(format!(
            "First run `{forge} task update {id} --status in_progress`. `{forge} task show {id}` has all of it. \
             When it is done, run `{forge} task update {id} --status review`."
        )),
        (Writer::Br | Writer::Bd, _) => {
            let tracker = if workspace.writer == Writer::Br { "br" } else { "bd" };
            Some(format!(
                "It is assigned to you. `{tracker} show {id}` has all of it. When it is done, run `{tracker} close {id}`."
            ))
        }
        _ => None,
    };
    with_instructions(task, how)
}

/// For a worker whose own copy of the tasks is not their home.
pub fn brief_for_a_clone(task: BoardTask<'_>) -> String {
    let how = "It is assigned to you on another machine, which keeps the tasks, so leave this clone's tasks as they are. \
               When it is done, commit your work and say so.";
    with_instructions(task, Some(how.into()))
}

fn with_instructions(task: BoardTask<'_>, how: Option<String>) -> String {
    let id = task.id();
    let record = task.record();
    let part =
        |label, text: &str| (!text.trim().is_empty()).then(|| format!("{label}{}", shorten(text.trim(), PART_LENGTH)));
    let title = format!("Work on {id}: {}", shorten(&record.title, super::TITLE_LIMIT));
    let parts =
        [Some(title), part("", &record.description), part("Acceptance criteria:\n", &record.acceptance_criteria), how];
    parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n").replace(|c: char| c.is_control() && c != '\n', " ")
}

/// For a start on a task that FORGE does not itself assign.
pub fn check_start(task: BoardTask<'_>) -> Result<(), Refusal> {
    match task.state() {
        TaskState::Ready | TaskState::Active => Ok(()),
        state => refuse!("{} cannot be started, because it is {state}", task.id()),
    }
}
