//! What a fresh agent is told at the start of each attempt.

use super::{COMPLETION_SIGNAL, Outcome, Run, RunState};
use crate::task::{Ask, BoardTask};

/// In bytes, for all but the instructions.
pub(super) const BUDGET: usize = 32_000;

/// `all` is oldest first, `forge` is how a shell runs this program, and `conflicts` are the files in which a merge has left markers.
pub fn prompt(task: BoardTask<'_>, run: &Run, all: &[Run], forge: &str, conflicts: &[String]) -> String {
    let (id, record, family) = (task.id(), task.record(), task.with_descendants());
    let about = |task: BoardTask<'_>| {
        let record = task.record();
        let parts = [
            ("", &record.description),
            ("Context: ", &record.context),
            ("Acceptance criteria:\n", &record.acceptance_criteria),
        ];
        let parts = parts
            .into_iter()
            .filter(|(_, text)| !text.trim().is_empty())
            .map(|(label, text)| format!("\n\n{label}{}", text.trim()));
        format!("## {}: {}{}", task.id(), record.title, parts.collect::<String>())
    };
    let reported = |done: BoardTask<'_>| {
        let record = done.record();
        let merged = all.iter().rfind(|other| {
            (other.state, &other.charter.task, &other.charter.workspace_folder)
                == (RunState::Merged, done.id(), &run.charter.workspace_folder)
        });
        // A plain command's report is only in its run, and not on the task.
        let of_its_run = merged.and_then(|merged| merged.attempts.last()).map(|attempt| attempt.report.trim());
        let on_the_task = record.close_reason.as_deref().or(record.comments.last().map(|comment| &*comment.text));
        let said = of_its_run.filter(|report| !report.is_empty()).or(on_the_task);
        format!("- {} ({}): {}", done.id(), record.title, said.unwrap_or("closed with no report"))
    };
    let answered = |ask: &Ask| {
        let answer = match (&ask.answer, &ask.asked.default) {
            (Some(answer), _) => answer.clone(),
            (None, Some(default)) => format!("none yet; go by: {default}"),
            (None, None) => "none yet".into(),
        };
        format!("- {}: {}\n  Answer: {answer}", ask.id, ask.asked.question)
    };
    let earlier = run.attempts.iter().rev().filter_map(|attempt| attempt.outcome.as_ref());
    let failure = earlier.take_while(|&outcome| *outcome != Outcome::Succeeded).find_map(|outcome| match outcome {
        Outcome::Failed { reason, detail } => Some(format!("{reason}.\n\n{detail}")),
        _ => None,
    });
    let related = family.iter().copied().chain(task.ancestors());
    // The latest first, since it is the end of a section that is cut.
    let sections = [
        ("The task", about(task)),
        ("Design", record.design.clone()),
        ("Notes", record.notes.clone()),
        (
            "Its subtasks, which are yours too",
            lines(family[1..].iter().filter(|sub| !sub.is_finished()).map(|&sub| about(sub))),
        ),
        ("What it is part of", lines(task.ancestors().map(about))),
        (
            "What its finished dependencies reported",
            lines(task.dependencies().filter(|on| on.is_finished()).map(reported)),
        ),
        ("Decisions and questions so far", lines(related.flat_map(BoardTask::asks).map(answered))),
        ("What you have been told since, latest first", lines(run.notes.iter().rev().map(|note| format!("- {note}")))),
        ("Files with conflict markers, from a merge that you must resolve", conflicts.join("\n")),
        ("Why the last attempt failed", failure.unwrap_or_default()),
    ];
    let sections: Vec<_> = sections.into_iter().filter(|(_, text)| !text.trim().is_empty()).collect();
    let share = fair_share(sections.iter().map(|(_, text)| text.len()).collect());
    let section = |(title, text): &(&str, String)| {
        let (text, end) = (text.trim(), text.trim().floor_char_boundary(share));
        let cut =
            if end < text.len() { format!("\n[Cut short. `{forge} task show {id}` has more.]") } else { String::new() };
        format!("# {title}\n\n{}{cut}\n\n", &text[..end])
    };
    let known = sections.iter().map(section).collect::<String>().replace(COMPLETION_SIGNAL, "[the completion signal]");
    let check = run
        .charter
        .settings
        .check
        .as_ref()
        .map(|check| format!("- `{check}` must pass. It is run again after you end.\n"));
    format!(
        "{known}# How to work\n\n\
         - You are in a git worktree of your own. Any earlier attempt's work is still in it, so look before you start.\n\
         - Leave your changes there. They are committed, reviewed and merged for you, and the task is then closed; do not close it yourself.\n\
         {}\
         - If only a person can choose, run `{forge} ask {id} \"QUESTION\" --decision --option A --option B --recommend A` and end. \
         The next attempt gets the answer.\n\
         - For a question that need not stop you, run `{forge} ask {id} \"QUESTION\" --default \"WHAT YOU WILL ASSUME\"` and go on.\n\
         - When all of it is done, say what you did in a few lines, and then put {COMPLETION_SIGNAL} on a last line of its own.\n",
        check.unwrap_or_default()
    )
}

fn lines(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join("\n\n")
}

/// The most that one section may have. Short ones stay whole, and the long ones share the rest.
fn fair_share(mut lengths: Vec<usize>) -> usize {
    lengths.sort_unstable();
    let mut left = BUDGET;
    for (index, &length) in lengths.iter().enumerate() {
        let share = left / (lengths.len() - index);
        if length > share {
            return share;
        }
        left -= length;
    }
    BUDGET
}
