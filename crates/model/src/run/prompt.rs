//! What a fresh agent is told at the start of each attempt, and what has come up since the last.

use super::{COMPLETION_SIGNAL, Outcome, Run, RunSpec, RunState};
use crate::ids::TaskId;
use crate::task::{Ask, BoardTask, Comment};

/// In bytes, for all but the instructions.
pub(super) const BUDGET: usize = 32_000;

/// What an agent is told at the start of an attempt.
#[derive(Debug)]
pub struct Prompt {
    pub text: String,
    /// The asks whose answers it holds.
    pub heard: Vec<TaskId>,
    /// The [`brief`] that it holds.
    pub brief: u32,
}

/// `all` is oldest first, `forge` is how a shell runs this program, and `conflicts` are the files in which a merge has left markers.
pub fn prompt(task: BoardTask<'_>, run: &Run, all: &[Run], forge: &str, conflicts: &[String]) -> Prompt {
    let id = task.id();
    let record = task.record();
    let family = task.with_descendants();
    let subtasks = family[1..].iter().filter(|sub| !sub.is_finished());
    let dependencies = task.dependencies().filter(|on| on.is_finished());
    let asks = asks_around(task);
    let with_all_said = |member: BoardTask<'_>| about(member) + &said_on(member, &asks);
    // The latest first, since it is the end of a section that is cut.
    let sections = [
        ("The task", about(task)),
        ("Design", record.design.clone()),
        ("Notes", record.notes.clone()),
        ("Comments, latest first", lines(own_comments(task, &asks).rev().map(commented))),
        ("Its subtasks, which are yours too", lines(subtasks.copied().map(with_all_said))),
        ("What it is part of", lines(task.ancestors().map(with_all_said))),
        ("What its finished dependencies reported", lines(dependencies.map(|on| reported(on, all)))),
        ("Decisions and questions so far", lines(asks.iter().rev().map(|ask| answered(ask)))),
        ("What you have been told since, latest first", notes(run, all)),
        ("What has come back from its pull request; mend it, or say why not", run.open_feedback()),
        ("Files with conflict markers, from a merge that you must resolve", conflicts.join("\n")),
        ("What is in the worktree but was left out of the commit", left_out(run)),
        ("Why the last attempt failed", last_failure(run)),
    ];
    let known = within_budget(&sections, &format!("[Cut short. `{forge} task show {id}` has more.]"));
    let known = known.replace(COMPLETION_SIGNAL, "[the completion signal]");
    Prompt {
        text: known + &instructions(task, run, forge),
        heard: asks.iter().filter(|ask| !ask.is_open()).map(|ask| ask.id.clone()).collect(),
        brief: brief(task, run),
    }
}

/// The task, with all that people have said of it since, for an agent that judges the work.
pub fn task_for_a_reviewer(task: BoardTask<'_>, run: &Run, all: &[Run]) -> String {
    let asks = asks_around(task);
    let with_all_said = |member: BoardTask<'_>| about(member) + &said_on(member, &asks);
    let sections = [
        ("The task", with_all_said(task)),
        ("Its subtasks", lines(task.with_descendants()[1..].iter().copied().map(with_all_said))),
        ("What it is part of", lines(task.ancestors().map(with_all_said))),
        ("Decisions and questions so far", lines(asks.iter().rev().map(|ask| answered(ask)))),
        ("What its agent has been told since, latest first", notes(run, all)),
    ];
    within_budget(&sections, "[Cut short.]")
}

/// The sections that have any text. Each that is too long ends with `sign_of_a_cut`.
fn within_budget(sections: &[(&str, String)], sign_of_a_cut: &str) -> String {
    let sections: Vec<_> = sections.iter().filter(|(_, text)| !text.trim().is_empty()).collect();
    let share = fair_share(sections.iter().map(|(_, text)| text.len()).collect());
    let section = |(title, text): &(&str, String)| {
        let text = text.trim();
        let end = text.floor_char_boundary(share);
        let cut = if end < text.len() { format!("\n{sign_of_a_cut}") } else { String::new() };
        format!("# {title}\n\n{}{cut}\n\n", &text[..end])
    };
    sections.into_iter().map(section).collect()
}

/// Stands for what people have written about the task, its first subtasks and its epics. It changes when they add to that.
pub fn brief(task: BoardTask<'_>, run: &Run) -> u32 {
    let asks = asks_around(task);
    let mut family = task.with_descendants();
    family.retain(|member| member.id() == task.id() || run.spec.subtasks.iter().flatten().any(|id| id == member.id()));
    let mut hasher = crc32fast::Hasher::new();
    for member in task.ancestors().chain(family) {
        hasher.update((about(member) + &member.record().design).as_bytes());
        for comment in own_comments(member, &asks) {
            let is_a_runs = comment.author.as_deref().is_some_and(RunSpec::is_a_runs_name);
            // A note can be kept as a comment too.
            if !is_a_runs && run.notes.iter().all(|note| note.trim() != comment.text.trim()) {
                hasher.update(comment.text.as_bytes());
            }
        }
    }
    hasher.finalize()
}

/// A person has changed the task or commented on it, and neither its agent nor whoever approved its work has seen that.
pub fn is_revised(task: BoardTask<'_>, run: &Run) -> bool {
    run.inner.brief.is_some_and(|seen| seen != brief(task, run))
}

fn instructions(task: BoardTask<'_>, run: &Run, forge: &str) -> String {
    let id = task.id();
    let check = run.check.as_ref().map(|check| {
        format!(
            "- `{check}` must pass, and `{forge} check` runs it for you. After you end it is run again, on a clean \
             checkout of your work: what git ignores is not there, and it must not change any tracked file.\n"
        )
    });
    let subtasks = (!late_subtasks(task, run).is_empty())
        .then(|| format!("- Close each subtask when it is done, with `{forge} task close ID`.\n"));
    format!(
        "# How to work\n\n\
         - You are in a git worktree of your own. Any earlier attempt's work is still in it, so look before you start.\n\
         - Leave your changes there, and remove any scratch files. The rest is committed, reviewed and merged for you, \
         and the task is then closed; do not close it yourself.\n\
         {}{}\
         - If only a person can choose, run `{forge} ask {id} \"QUESTION\" --decision --option A --option B --recommend A` and end. \
         The next attempt gets the answer.\n\
         - For a question that need not stop you, run `{forge} ask {id} \"QUESTION\" --default \"WHAT YOU WILL ASSUME\"` and go on.\n\
         - When all of it is done, say what you did in a few lines, and then put {COMPLETION_SIGNAL} on a last line of its own.\n",
        check.unwrap_or_default(),
        subtasks.unwrap_or_default()
    )
}

/// The answers that the latest attempt has not had, but for those that say what it had assumed.
pub fn unheard_answers<'a>(task: BoardTask<'a>, run: &Run) -> Vec<&'a Ask> {
    let Some(attempt) = run.attempts.last() else { return Vec::new() };
    let was_heard = |ask: &Ask| match &run.inner.heard {
        Some(heard) => heard.contains(&ask.id),
        None => ask.answered_at <= attempt.checked_at.or(attempt.ended_at),
    };
    let is_news = |ask: &&Ask| {
        let says = |text: &str| ask.answer.as_ref().is_some_and(|answer| answer.eq_ignore_ascii_case(text.trim()));
        let is_as_assumed = says("") || ask.asked.default.as_deref().is_some_and(says);
        !ask.is_open() && !is_as_assumed && !was_heard(ask)
    };
    asks_around(task).into_iter().filter(is_news).collect()
}

/// The unfinished subtasks that were made since the run began. Only whoever does one closes it.
pub fn late_subtasks<'a>(task: BoardTask<'a>, run: &Run) -> Vec<BoardTask<'a>> {
    let is_late = |sub: &BoardTask<'_>| match &run.spec.subtasks {
        Some(first) => !first.contains(sub.id()),
        None => sub.record().created_at > Some(run.started_at),
    };
    task.with_descendants().into_iter().skip(1).filter(|sub| !sub.is_finished()).filter(is_late).collect()
}

fn asks_around(task: BoardTask<'_>) -> Vec<&Ask> {
    task.ancestors().chain(task.with_descendants()).flat_map(BoardTask::asks).collect()
}

fn about(task: BoardTask<'_>) -> String {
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
}

/// An ask and its answer are comments too, which this leaves out.
fn own_comments<'a>(task: BoardTask<'a>, asks: &[&Ask]) -> impl DoubleEndedIterator<Item = &'a Comment> {
    task.record().comments.iter().filter(|comment| !asks.iter().any(|ask| comment.text.starts_with(ask.id.as_str())))
}

/// For a subtask or an epic.
fn said_on(task: BoardTask<'_>, asks: &[&Ask]) -> String {
    let comments = lines(own_comments(task, asks).rev().map(commented));
    let parts = [("Comments, latest first", comments.trim()), ("Design", task.record().design.trim())];
    parts.iter().filter(|(_, text)| !text.is_empty()).map(|(label, text)| format!("\n\n{label}:\n{text}")).collect()
}

fn commented(comment: &Comment) -> String {
    format!("- {}: {}", comment.author.as_deref().unwrap_or("Someone"), comment.text.trim())
}

fn reported(done: BoardTask<'_>, all: &[Run]) -> String {
    let record = done.record();
    if record.is_dropped() {
        return format!("- {} ({}) was dropped, so its work is not there", done.id(), record.title);
    }
    let latest = all.iter().rfind(|other| other.is_for(&done.board().workspace.path, done.id()));
    if latest.is_some_and(|run| run.state == RunState::Stopped) {
        return format!(
            "- {} ({}) was closed with its run unmerged, so its work may not be there",
            done.id(),
            record.title
        );
    }
    let completed = latest.filter(|run| matches!(run.state, RunState::Merged | RunState::Unchanged));
    // A plain command's report is only in its run, and not on the task.
    let of_its_run = completed.and_then(|run| run.attempts.last()).map(|attempt| attempt.report.trim());
    let on_the_task = record.close_reason.as_deref().or(record.comments.last().map(|comment| &*comment.text));
    let said = of_its_run.filter(|report| !report.is_empty()).or(on_the_task);
    format!("- {} ({}): {}", done.id(), record.title, said.unwrap_or("closed with no report"))
}

fn answered(ask: &Ask) -> String {
    let answer = match (&ask.answer, &ask.asked.default) {
        (Some(answer), _) => answer.clone(),
        (None, Some(default)) => format!("none yet; go by: {default}"),
        (None, None) => "none yet".into(),
    };
    format!("- {}: {}\n  Answer: {answer}", ask.id, ask.asked.question)
}

/// A run goes on from the work of those that were stopped, so it gets their notes too.
fn notes(run: &Run, all: &[Run]) -> String {
    let is_earlier =
        |other: &&Run| other.spec.id != run.spec.id && other.is_for(&run.spec.workspace_folder, &run.spec.task);
    let stopped = all.iter().rev().filter(is_earlier).take_while(|other| other.state == RunState::Stopped);
    let latest_first = [run].into_iter().chain(stopped).flat_map(|run| run.notes.iter().rev());
    lines(latest_first.map(|note| format!("- {note}")))
}

fn left_out(run: &Run) -> String {
    let items = run.submission.iter().flat_map(|work| &work.left_out).filter(|item| !item.why.is_disposable());
    items.map(|item| format!("- {}: {}\n", item.path, item.why)).collect()
}

fn last_failure(run: &Run) -> String {
    for attempt in run.attempts.iter().rev() {
        match (&attempt.rejection, &attempt.outcome) {
            (Some(_), _) if run.lands_by_pull_request() => break,
            (Some(rejection), _) => {
                let base = &run.spec.base;
                return format!(
                    "{}. {base} has now been merged into your worktree.\n\n{}",
                    rejection.reason, rejection.detail
                );
            }
            (None, Some(Outcome::Failed { reason, detail })) => return format!("{reason}.\n\n{detail}"),
            (None, Some(Outcome::Succeeded)) => break,
            _ => {}
        }
    }
    String::new()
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
