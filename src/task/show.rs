//! One task, for people.

use forge_hub::listings::OneTask;
use forge_model::format::{compact, counted, duration, or_unknown, printable};
use forge_model::run::TaskBranch;
use forge_model::spend::{CostRow, Receipt};
use forge_model::task::{Cause, Comment, Happening, RelatedTask, Root};
use jiff::Timestamp;
use jiff::tz::TimeZone;

pub fn describe(OneTask { task, receipt, branches, .. }: &OneTask) -> String {
    let row = &task.row;
    let related = &task.related;
    let facts = [
        Some(format!(
            "{} ({}), {}, {}, score {}, in {}",
            row.state, row.status, row.priority, row.kind, row.score, row.workspace
        )),
        row.assignee.as_ref().map(|name| format!("Assigned to {name}")),
        row.parent.as_ref().map(|parent| format!("Part of {parent}")),
        (!row.labels.is_empty()).then(|| format!("Labels: {}", row.labels.join(", "))),
        row.deferred_until.map(|until| format!("Deferred until {}", local(until))),
        row.progress.map(|progress| {
            let dropped = if progress.dropped > 0 { format!(", {} dropped", progress.dropped) } else { String::new() };
            format!("{} of {} below it done{dropped}", progress.done, counted(progress.total, "task"))
        }),
        (row.unblocks_total > 0)
            .then(|| format!("Finishing it unblocks {} directly, and {} in all", row.unblocks, row.unblocks_total)),
    ];
    let prose = |text: &str| text.trim().lines().map(|line| line.replace('\t', "    ")).collect::<Vec<_>>();
    let comment = |comment: &Comment| {
        let heading =
            format!("{}, {}:", or_unknown(comment.author.as_ref()), or_unknown(comment.created_at.map(local)));
        [heading].into_iter().chain(prose(&comment.text).into_iter().map(|line| format!("  {line}")))
    };
    let happening = |happening: &Happening| {
        let by = happening.by.as_ref().map_or(String::new(), |name| format!(" ({name})"));
        let Happening { at, summary, .. } = happening.clone().in_zone(&TimeZone::system());
        format!("{}  {summary}{by}", local(at))
    };
    let heading = format!("{}  {}", row.id, row.title);
    let sections = [
        (heading.as_str(), facts.into_iter().flatten().collect()),
        (
            if row.blocked_by.is_empty() { "Why it waits" } else { "Why it is blocked" },
            related.why_blocked.iter().map(cause).collect(),
        ),
        ("Description", prose(&task.description)),
        ("Design", prose(&task.design)),
        ("Acceptance criteria", prose(&task.acceptance_criteria)),
        ("Context", prose(&task.context)),
        ("Notes", prose(&task.notes)),
        ("Children", related.children.iter().map(mention).collect()),
        ("Waits on", related.dependencies.iter().map(mention).collect()),
        ("Blocks", related.dependents.iter().map(mention).collect()),
        ("Commits", branches.iter().flat_map(commits).collect()),
        ("Receipt", receipt.iter().flat_map(receipt_lines).collect()),
        ("Comments", task.comments.iter().flat_map(comment).collect()),
        ("History", task.history.iter().map(happening).collect()),
    ];
    let section = |(title, lines): (&str, Vec<String>)| {
        let body: String = lines.iter().map(|line| format!("\n  {}", printable(line))).collect();
        (!lines.is_empty()).then(|| printable(title) + &body)
    };
    sections.into_iter().filter_map(section).collect::<Vec<_>>().join("\n\n")
}

fn local(at: Timestamp) -> String {
    TimeZone::system().to_datetime(at).strftime("%F %R").to_string()
}

fn commits(work: &TaskBranch) -> impl Iterator<Item = String> {
    let heading = format!("{}, for {}: {}", work.branch, work.base, work.standing());
    [heading].into_iter().chain(work.commits.iter().map(|commit| format!("  {commit}")))
}

fn mention(task: &RelatedTask) -> String {
    let Some(found) = &task.found else { return format!("{} ({})", task.id, task.absence()) };
    let who = found.on_it.as_ref().map_or(String::new(), |on_it| format!(", with {}", on_it.name));
    let state = if found.is_dropped { "dropped".into() } else { found.state.to_string() };
    format!("{} {} ({state}{who})", task.id, found.title)
}

fn cause(cause: &Cause) -> String {
    let root = match &cause.root {
        Root::Task(task) => mention(task),
        Root::Decision { id, question } => format!("the open decision {id}: {question}"),
        Root::Cycle(id) => format!("{id} again, which is a cycle"),
    };
    [cause.way(), vec![root]].concat().join(" → ")
}

fn receipt_lines(receipt: &Receipt) -> impl Iterator<Item = String> {
    let Receipt { totals, models, workers, .. } = receipt;
    let cost = (totals.calls > 0).then(|| {
        format!(
            "{} for {} tokens in {}",
            totals.cost_text(),
            compact(totals.tokens()),
            counted(totals.calls as usize, "call")
        )
    });
    let waiting = receipt.waiting_seconds.map(|waiting| format!(", {} waiting for a person", duration(waiting)));
    let times =
        receipt.working_seconds.map(|working| format!("{} working{}", duration(working), waiting.unwrap_or_default()));
    let parts = |rows: &[CostRow]| {
        let parts: Vec<String> = rows.iter().map(|row| format!("{} {}", row.key, row.totals.cost_text())).collect();
        (!parts.is_empty()).then(|| parts.join(", "))
    };
    [cost, times, parts(models), parts(workers)].into_iter().flatten()
}
