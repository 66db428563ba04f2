//! Answers the Metrics page, from the tasks' own times and from what FORGE has seen.

use std::collections::HashMap;

use forge_model::Timestamp;
use forge_model::ids::TaskKey;
use forge_model::live::Topic;
use forge_model::metrics::{
    Closure, Doer, Job, MetricsQuestion, MetricsView, Share, Step, Stint, median, percentile, record_rows,
};
use forge_model::task::{BoardTask, Kind, TaskState};
use jiff::{SignedDuration, ToSpan, ZonedDateTime};

use crate::session::{PAGE_WAIT, PAGE_WAIT_FOR_COSTS, Session};
use crate::snapshot::Snapshot;

const MOST_DAYS: u16 = 90;
const MOST_SPECIALTIES: usize = 12;
const MOST_TOOLS: usize = 10;
const HOUR: SignedDuration = SignedDuration::from_hours(1);
/// An association can end a little before the tracker's close, and two copies of one time can be rounded apart.
const SLACK: SignedDuration = SignedDuration::from_mins(2);
const SAME_MOMENT: SignedDuration = SignedDuration::from_secs(2);

fn closed_at(task: BoardTask<'_>) -> Option<Timestamp> {
    task.record().closed_at.filter(|_| task.is_finished())
}

/// A dropped task leaves the queue, and is no work done.
fn done_at(task: BoardTask<'_>) -> Option<Timestamp> {
    closed_at(task).filter(|_| !task.record().is_dropped())
}

pub async fn metrics_view(session: &Session, question: MetricsQuestion) -> MetricsView {
    session.settled(Topic::Tasks, PAGE_WAIT).await;
    let snapshot = session.settled(Topic::Costs, PAGE_WAIT_FOR_COSTS).await;
    let MetricsQuestion { days, workspace, split, zone } = question;
    let now = Timestamp::now();
    let viewer = session.clone().in_zone(zone);
    let days = days.clamp(1, MOST_DAYS);
    let edges = edges(&now.to_zoned_datetime(viewer.zone()), days);
    let since = edges.first().map_or(now, ZonedDateTime::timestamp);

    // An epic is its tasks over again.
    let counts = |task: &BoardTask<'_>| {
        task.record().kind != Kind::Epic && workspace.as_ref().is_none_or(|name| *name == task.board().workspace.name)
    };
    let tasks: Vec<_> = snapshot.boards.iter().flat_map(|board| board.tasks()).filter(counts).collect();
    let finished = tasks.iter().copied().filter(|&task| closed_at(task) >= Some(since));
    let (dropped, closed): (Vec<_>, Vec<_>) = finished.partition(|task| task.record().is_dropped());

    // The ledger's warning says so if the database cannot be used.
    let reports = session.reports(&snapshot);
    let efforts = if reports.are_open() { reports.efforts(Vec::new()).await.ok() } else { None };
    let efforts = efforts.unwrap_or_default();
    let closures = session.hub.node.closures(since).await.unwrap_or_default();
    let tools = session.hub.node.tool_failures(since, workspace.clone()).await;

    let job = |&task: &BoardTask<'_>| efforts.get(&task.key()).unwrap_or(&Default::default()).job(task);
    let jobs: Vec<Job> = closed.iter().map(job).collect();
    let cycles = || jobs.iter().filter_map(|job| job.cycle_seconds);
    let attempted = efforts.iter().filter_map(|(key, effort)| Some((snapshot.task(key).filter(counts)?, effort)));
    let outcomes = attempted.flat_map(|(task, effort)| {
        let by_hand = effort.stints_by_hand().filter_map(move |stint| succeeded(stint, task, since));
        let ended_runs = effort.runs.iter().filter(move |run| run.has_ended() && run.since >= since);
        by_hand.chain(ended_runs.map(|run| run.has_succeeded()))
    });
    let advantages =
        snapshot.advantages().iter().filter(|one| workspace.as_ref().is_none_or(|name| *name == one.workspace));
    MetricsView {
        days,
        elapsed_seconds: now.duration_since(since).unsigned_abs().as_secs(),
        zone: viewer.zone_name(),
        workspaces: snapshot.boards.iter().map(|board| board.workspace.name.clone()).collect(),
        closed: closed.len(),
        dropped: dropped.len(),
        closed_last_hour: tasks.iter().filter(|&&task| done_at(task) >= Some(now - HOUR)).count(),
        steps: steps(&tasks, &edges, if days == 1 { "%H:%M" } else { "%b %-d" }, now),
        cycle_seconds: median(cycles()),
        slow_cycle_seconds: percentile(cycles(), 90),
        lead_seconds: median(jobs.iter().filter_map(|job| job.lead_seconds)),
        success: outcomes.collect(),
        reopened: reopened(&snapshot, &closures, counts),
        tools: tools.into_iter().flatten().take(MOST_TOOLS).collect(),
        workers: record_rows(&jobs, Doer::Worker, split),
        models: record_rows(&jobs, Doer::Model, split),
        agents: record_rows(&jobs, Doer::Agent, split),
        specialties: advantages
            .take(MOST_SPECIALTIES)
            .map(|one| format!("{}: {}", one.workspace, one.sentence()))
            .collect(),
    }
}

/// The start of each hour of today, or of each of the last `days`; and then the end of the last.
fn edges(now: &ZonedDateTime, days: u16) -> Vec<ZonedDateTime> {
    let midnight = |ahead: i32| now.date().checked_add(ahead.days())?.to_zoned_datetime(now.time_zone().clone());
    if days > 1 {
        return (1 - i32::from(days)..=1).filter_map(|ahead| midnight(ahead).ok()).collect();
    }
    let hours = std::iter::successors(midnight(0).ok(), |at| at.checked_add(HOUR).ok());
    hours.take_while(|at| midnight(1).is_ok_and(|end| *at <= end)).collect()
}

fn steps(tasks: &[BoardTask<'_>], edges: &[ZonedDateTime], form: &str, now: Timestamp) -> Vec<Step> {
    // A finished task that does not say when it was closed left the queue by its last change.
    let left_at = |task: BoardTask<'_>| closed_at(task).or(task.record().updated_at).unwrap_or(Timestamp::MIN);
    let step = |[start, end]: &[ZonedDateTime; 2]| {
        let span = start.timestamp()..end.timestamp();
        let is_queued = |&&task: &&BoardTask<'_>| {
            task.record().created_at < Some(span.end) && (!task.is_finished() || left_at(task) >= span.end)
        };
        Step {
            label: start.strftime(form).to_string(),
            closed: tasks.iter().filter(|&&task| done_at(task).is_some_and(|at| span.contains(&at))).count(),
            queue: (span.start <= now).then(|| tasks.iter().filter(is_queued).count()),
        }
    };
    edges.array_windows().map(step).collect()
}

/// Whether the worker left the task done or in review. `None` if it is still on it, or left before `since`.
fn succeeded(stint: &Stint, task: BoardTask<'_>, since: Timestamp) -> Option<bool> {
    let left_at = stint.ended_at.or(closed_at(task)).filter(|&at| at >= since)?;
    let ready_at = done_at(task).or(task.record().updated_at.filter(|_| task.state() == TaskState::Review));
    Some(ready_at.is_some_and(|at| at <= left_at + SLACK))
}

/// Of the tasks that were seen closed, those that are open now or have been closed anew.
fn reopened(snapshot: &Snapshot, closures: &[Closure], counts: impl Fn(&BoardTask<'_>) -> bool) -> Share {
    let mut tasks = HashMap::<TaskKey, bool>::new();
    for (folder, id, at) in closures {
        if let Some(task) = snapshot.task_in_folder(Some(folder), id.as_str()).filter(&counts) {
            *tasks.entry(task.key()).or_default() |= !task.is_finished() || closed_at(task) > Some(*at + SAME_MOMENT);
        }
    }
    tasks.into_values().collect()
}
