//! What a planner is told.

use forge_model::action::Refusal;
use forge_model::format::shorten;
use forge_model::planning::{MOST_TASKS, Planning, Subject};
use forge_model::task::{Board, BoardTask};

use super::answer::written;

const MOST_OPEN_TASKS: usize = 60;
const TITLE_LENGTH: usize = 120;
/// In bytes, of the end of an answer that is sent back.
const QUOTED_LENGTH: usize = 32_000;

const READ_ONLY: &str = "Read the project in the current folder first. It is a throwaway copy: change nothing, do none of \
the work, and create no tasks with any tool. Nobody can answer questions, so write down what you assume.";

// The forms are not JSON, so that a planner which repeats its prompt has not answered.
const BREAKDOWN_FORM: &str = r#"End your answer with one JSON object in this form, with no other fields:

{"epic": {"title": "…", "description": "…", "acceptance_criteria": ["…", …]},
 "tasks": [{"key": "a", "title": "…", "description": "…", "depends_on": []},
           {"key": "b", "title": "…", "description": "…", "depends_on": ["a"]}, …]}

A key is a short word that no other task has. `depends_on` holds keys of this plan, and makes no cycle.
Titles and criteria are one line each. Descriptions are Markdown, and do not mention keys, which are not stored."#;

const ENRICHMENT_FORM: &str = r#"End your answer with one JSON object in this form:

{"description": "…", "acceptance_criteria": ["…", …], "files": ["src/…", …]}

The description is Markdown, and replaces the present one. Each criterion is one line that can be checked.
`files` are the paths that matter most, from the top of the project; FORGE lists them below the description."#;

pub fn first(planning: &Planning, board: &Board) -> String {
    let mut parts = Vec::new();
    let form = match &planning.subject {
        Subject::Goal(goal) => {
            parts.push(format!("Plan the work for a goal, as an epic with tasks. {READ_ONLY}"));
            parts.push(format!("# The goal\n\n{goal}"));
            parts.push(good_plan());
            parts.extend(open_tasks(board));
            BREAKDOWN_FORM
        }
        Subject::Task(id) => {
            parts.push(format!(
                "Fill in a task, so that an agent who knows nothing else can do it. Keep all that it already says, \
                 and do not widen it. {READ_ONLY}"
            ));
            parts.extend(board.get(id.as_str()).into_iter().flat_map(the_task));
            ENRICHMENT_FORM
        }
    };
    if let Some(proposal) = &planning.proposal {
        parts.push(format!(
            "# The proposal so far\n\nA person has read this, and may have edited it. Keep what their notes do not ask \
             you to change, and answer with all of it again.\n\n{}",
            written(proposal)
        ));
    }
    if !planning.notes.is_empty() {
        parts.push(format!("# The person's notes, newest last\n\n{}", planning.notes.join("\n\n")));
    }
    parts.push(format!("# Your answer\n\n{form}\n"));
    parts.join("\n\n")
}

/// A fresh agent gets it, so it has all of the first.
pub fn after_a_bad_answer(first: &str, answer: &str, fault: &Refusal) -> String {
    let end = &answer[answer.ceil_char_boundary(answer.len().saturating_sub(QUOTED_LENGTH))..];
    format!(
        "{first}\n# Your last answer could not be used\n\n{fault}.\n\nIt ended like this:\n\n{}\n\n\
         Mend that, and answer with the whole JSON object again.\n",
        end.trim()
    )
}

fn good_plan() -> String {
    format!(
        "# A good plan\n\n\
         - Each task is done by a fresh agent in one sitting, on a branch of its own, and is merged by itself. \
         So it is one small change that leaves the project working, with its tests.\n\
         - That agent sees only its task and the epic. Say what to change, in which files, and how to tell that it is done.\n\
         - A task depends on another only if it needs that work, or would edit the same lines. All others run side by side.\n\
         - The epic's acceptance criteria can each be checked, and together mean that the goal is met.\n\
         - Use as few tasks as that allows: usually 3 to 12, and at most {MOST_TASKS}."
    )
}

/// With no ids, which would pass for clues to the task that the planner's calls are for.
fn open_tasks(board: &Board) -> Option<String> {
    let open = board.tasks().filter(|task| !task.is_finished()).take(MOST_OPEN_TASKS);
    let lines: Vec<String> = open.map(|task| format!("- {}", shorten(&task.record().title, TITLE_LENGTH))).collect();
    (!lines.is_empty()).then(|| format!("# Some tasks that are open already\n\n{}", lines.join("\n")))
}

fn the_task(task: BoardTask<'_>) -> Vec<String> {
    let record = task.record();
    let epic = task.parent().map(|parent| format!("{}\n\n{}", parent.record().title, parent.record().description));
    let comments: Vec<&str> = record.comments.iter().map(|comment| comment.text.as_str()).collect();
    let sections = [
        ("The task", record.title.clone()),
        ("Its description", record.description.clone()),
        ("Its acceptance criteria", record.acceptance_criteria.clone()),
        ("Its design", record.design.clone()),
        ("Its notes", record.notes.clone()),
        ("Comments on it", shorten(&comments.join("\n\n"), QUOTED_LENGTH)),
        ("What it is part of", epic.unwrap_or_default()),
    ];
    let written = sections.into_iter().filter(|(_, text)| !text.trim().is_empty());
    written.map(|(heading, text)| format!("# {heading}\n\n{}", text.trim())).collect()
}
