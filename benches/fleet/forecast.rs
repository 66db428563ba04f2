//! Forecasts beside what then happened: on other people's boards, and on simulated teams.

use std::sync::Arc;
use std::time::Instant;

use forge_host::process::Variables;
use forge_model::Timestamp;
use forge_model::forecast::{Forecast, History};
use forge_model::health::Freshness;
use forge_model::task::{Board, BoardTask, Edge, EdgeKind, Remaining, Scoring, Status, Task, TaskSet};
use forge_model::workspace::{Tracker, Workspace, Writer};
use forge_tasks::StoreReader;
use jiff::SignedDuration;

use crate::table::{at_least, at_most, milliseconds, note, percentile};

const SECONDS_A_DAY: f64 = 86_400.0;
const SIMULATED_TEAMS: usize = 1_000;

pub const SAMPLES: [&str; 3] = ["hoop", "abacus", "bead-rs"];

pub fn sample(name: &str) -> Option<(Tracker, Vec<Task>)> {
    let location = forge_tasks::locate(&forge_testkit::others_board(name)?).unwrap();
    let mut reader = StoreReader::new(location, None, Variables::default());
    let reading = tokio::runtime::Runtime::new().unwrap().block_on(reader.read());
    Some((reading.tracker, reading.set.tasks.iter().map(|task| Task::clone(task)).collect()))
}

pub fn measure() {
    for name in SAMPLES {
        if let Some((tracker, tasks)) = sample(name) {
            back_test(name, tracker, tasks);
        }
    }

    let mut random = fastrand::Rng::with_seed(22);
    let covered = (0..SIMULATED_TEAMS).filter(|_| is_covered(&mut random)).count();
    let percent = 100.0 * covered as f64 / SIMULATED_TEAMS as f64;
    at_least("Simulated teams: outcomes within p90", percent, 85.0, "%");
    at_most("The same", percent, 95.0, "%");

    let now = Timestamp::now();
    let board = board(Tracker::Br, [past(&mut random, 200, 5), epic(&mut random, 500)].concat(), now);
    let time = |_| {
        let began = Instant::now();
        assert_eq!(forecast(board.get("epic").unwrap(), now).tasks, 500);
        milliseconds(began.elapsed())
    };
    at_most("A forecast for 500 tasks", percentile(50, (0..7).map(time)), 200.0, "ms");
}

pub fn board(tracker: Tracker, tasks: Vec<Task>, now: Timestamp) -> Board {
    let workspace =
        Workspace { name: "w".into(), path: "/w".into(), tracker, writer: Writer::Br, freshness: Freshness::Live };
    let set = TaskSet { tasks: tasks.into_iter().map(Arc::new).collect(), ..TaskSet::default() };
    Board::new(workspace, Arc::new(set), &Scoring::default(), now)
}

fn forecast(task: BoardTask<'_>, now: Timestamp) -> Forecast {
    Forecast::of(task, &History::of(task.board(), now, |_| None), None, now)
}

fn days_between(from: Timestamp, to: Timestamp) -> f64 {
    to.duration_since(from).as_secs_f64() / SECONDS_A_DAY
}

/// One epic's days, from the moment that its first task closed.
struct Case {
    actual: f64,
    p50: f64,
    p90: f64,
    /// The tasks left, at the mean throughput so far.
    baseline: f64,
}

fn back_test(name: &str, tracker: Tracker, mut tasks: Vec<Task>) {
    // What was never done has no outcome to compare with.
    let whole = board(tracker, tasks.clone(), Timestamp::MAX);
    let has_an_outcome = |task: BoardTask<'_>| task.progress().is_some() || task.record().closed_at.is_some();
    tasks.retain(|task| whole.get(task.id.as_str()).is_some_and(has_an_outcome));
    let done = board(tracker, tasks.clone(), Timestamp::MAX);
    let closed_at = |task: BoardTask<'_>| done.get(task.id().as_str())?.record().closed_at;
    let as_of = |now: Timestamp, is_known: &dyn Fn(&Task) -> bool| {
        let then = |task: &Task| match task.closed_at {
            Some(at) if at <= now => task.clone(),
            _ => Task { status: Status::Open, closed_at: None, started_at: None, assignee: None, ..task.clone() },
        };
        board(tracker, tasks.iter().filter(|task| is_known(task)).map(then).collect(), now)
    };

    let case = |goal: BoardTask<'_>| {
        let first_close = Remaining::of(goal).work().filter_map(closed_at).min()?;
        let now = first_close.max(goal.record().created_at?);
        let known = as_of(now, &|task| task.created_at <= Some(now));
        let goal = known.get(goal.id().as_str())?;
        let forecast = forecast(goal, now);
        let days = forecast.days.filter(|_| forecast.tasks >= 2)?;
        let end = Remaining::of(goal).work().filter_map(closed_at).max()?;
        let closes: Vec<Timestamp> =
            known.tasks().filter(|task| task.progress().is_none()).filter_map(|task| task.record().closed_at).collect();
        let days_a_task = days_between(*closes.iter().min()?, now) / closes.len() as f64;
        let baseline = forecast.tasks as f64 * days_a_task;
        Some(Case { actual: days_between(now, end), p50: days.p50, p90: days.p90, baseline })
    };
    // A board with no epics has tasks that wait for others.
    let all_open = as_of(Timestamp::UNIX_EPOCH, &|_| true);
    let has_epics = all_open.tasks().any(|task| task.progress().is_some());
    let cases: Vec<Case> =
        all_open.tasks().filter(|task| !has_epics || task.progress().is_some()).filter_map(case).collect();

    let error = |case: &Case, guess: f64| (guess / case.actual).max(case.actual / guess);
    let usual_error = |guess: fn(&Case) -> f64| percentile(50, cases.iter().map(|case| error(case, guess(case))));
    let closer = cases.iter().filter(|case| error(case, case.p50) < error(case, case.baseline)).count();
    let covered = cases.iter().filter(|case| case.actual <= case.p90).count();
    note(&format!("`{name}`: forecasts"), cases.len() as f64, "");
    note("Median factor by which p50 is off", usual_error(|case| case.p50), "×");
    note("The same for mean throughput", usual_error(|case| case.baseline), "×");
    note("Forecasts that were closer than mean throughput", closer as f64, "");
    note("Outcomes within p90", 100.0 * covered as f64 / cases.len() as f64, "%");
}

/// Log-normal, around an hour.
fn task_time(random: &mut fastrand::Rng) -> SignedDuration {
    let normal = (0..12).map(|_| random.f64()).sum::<f64>() - 6.0;
    SignedDuration::from_secs_f64(3_600.0 * (0.8 * normal).exp())
}

/// Tasks that so many workers did without a break. As on most boards, no start is recorded.
fn past(random: &mut fastrand::Rng, count: usize, workers: usize) -> Vec<Task> {
    let mut free_at = vec![Timestamp::UNIX_EPOCH; workers];
    let done = |number| {
        let (worker, at) = free_at.iter_mut().enumerate().min_by_key(|(_, at)| **at).unwrap();
        *at += task_time(random);
        Task {
            status: Status::Closed,
            assignee: Some(worker.to_string()),
            created_at: Some(Timestamp::UNIX_EPOCH),
            closed_at: Some(*at),
            ..Task::new(format!("done-{number}").into(), String::new())
        }
    };
    (0..count).map(done).collect()
}

/// Its children, each of which waits for up to two before it, and then itself.
fn epic(random: &mut fastrand::Rng, size: usize) -> Vec<Task> {
    let id = |number: usize| format!("task-{number:03}").into();
    let child = |number| {
        let mut task = Task::new(id(number), String::new());
        task.edges.push(Edge::new(EdgeKind::ParentChild, "epic".into()));
        for _ in 0..random.usize(..=2).min(number) {
            task.edges.push(Edge::new(EdgeKind::Blocks, id(random.usize(..number))));
        }
        task
    };
    (0..size).map(child).chain([Task::new("epic".into(), String::new())]).collect()
}

/// Whether a random team does a random epic within its forecast's p90.
fn is_covered(random: &mut fastrand::Rng) -> bool {
    let workers = random.usize(1..=5);
    let history = random.usize(20..=150);
    let size = random.usize(5..=30);
    let mut left = epic(random, size);
    let start = Timestamp::now();
    let board = board(Tracker::Br, [past(random, history, workers), left.clone()].concat(), start);
    let p90 = forecast(board.get("epic").unwrap(), start).days.unwrap().p90;

    left.pop();
    let mut now = start;
    let mut under_way: Vec<(Timestamp, Task)> = Vec::new();
    loop {
        let is_free = |task: &Task, left: &[Task], under_way: &[(Timestamp, Task)]| {
            !left.iter().chain(under_way.iter().map(|(_, other)| other)).any(|other| task.depends_on(&other.id))
        };
        while under_way.len() < workers
            && let Some(next) = left.iter().position(|task| is_free(task, &left, &under_way))
        {
            under_way.push((now + task_time(random), left.remove(next)));
        }
        under_way.sort_by_key(|(ends_at, _)| std::cmp::Reverse(*ends_at));
        match under_way.pop() {
            Some((ends_at, _)) => now = ends_at,
            None => return days_between(start, now) <= p90,
        }
    }
}
