use jiff::SignedDuration;
use proptest::prelude::*;

use super::*;
use crate::metrics::Job;
use crate::task::testing::{NOW, any_tasks, board, seeded, task, tasks};
use crate::task::{Board, Task};
use crate::workspace::Tracker;

fn days_ago(days: i64) -> Timestamp {
    NOW - SignedDuration::from_hours(24 * days)
}

/// Made together, and then closed one a day by each of these people. No start is recorded.
fn past(count: i64, people: &[&str]) -> Vec<Task> {
    let one = |person: &str, day| Task {
        assignee: Some(person.into()),
        created_at: Some(days_ago(count)),
        closed_at: Some(days_ago(day)),
        ..task(&format!("{person}{day} closed"))
    };
    people.iter().flat_map(|person| (0..count).map(move |day| one(person, day))).collect()
}

fn with_a_past(open: Vec<Task>) -> Board {
    board(Tracker::Cards, [open, past(10, &["one"])].concat())
}

fn forecast(board: &Board, workers: usize) -> Forecast {
    Forecast::of(board.get("e").unwrap(), &History::of(board, NOW, |_| None), Some(workers), NOW)
}

#[track_caller]
fn check(specs: &str, workers: usize, days: f64, bottleneck: Option<&str>) {
    let forecast = forecast(&with_a_past(tasks(specs)), workers);
    assert_eq!(forecast.days, Some(Spread { p50: days, p90: days }));
    assert_eq!(forecast.bottleneck, bottleneck.map(Into::into));
}

#[test]
fn workers_share_what_is_free_and_a_chain_takes_its_length() {
    let apart = "e, a parent-child>e, b parent-child>e, c parent-child>e, d closed parent-child>e, unrelated";
    check(apart, 1, 3.0, None);
    check(apart, 2, 2.0, None);
    check(apart, 9, 1.0, None);
    check("e, a parent-child>e, b parent-child>e blocks>a, c parent-child>e blocks>b", 9, 3.0, Some("a"));
}

#[test]
fn what_it_waits_for_counts_wherever_that_is() {
    check("e, a parent-child>e blocks>x, x blocks>y, y, later blocks>a", 9, 3.0, Some("y"));
    check("e blocks>f, a parent-child>e, f, x parent-child>f", 9, 2.0, Some("x"));
    check("e blocks>x, x", 9, 2.0, Some("x"));
    check("e, a closed parent-child>e", 1, 1.0, None);
    check("e, a closed parent-child>e, b parent-child>a, c parent-child>a", 1, 2.0, None);
    check("e closed, a parent-child>e", 1, 1.0, None);
    check("e closed", 1, 0.0, None);
    check("e, a parent-child>e blocks>e", 9, 2.0, Some("e"));
}

#[test]
fn a_deferral_is_waited_for_and_a_wait_with_no_end_is_named() {
    let deferred = Task { defer_until: Some(days_ago(-5)), ..task("a parent-child>e") };
    let board = with_a_past(vec![task("e"), deferred, task("b deferred parent-child>e")]);
    let forecast = forecast(&board, 1);
    assert_eq!(forecast.days.unwrap().p50, 6.0);
    assert_eq!(forecast.notes[1], "It leaves out the wait for a person or another project, which holds b.");
    assert_eq!(forecast.notes[2], "It waits out the deferral of a.");
}

#[test]
fn there_is_no_time_for_a_short_history_a_cycle_or_an_empty_epic() {
    let short = board(Tracker::Cards, [tasks("e, a parent-child>e"), past(9, &["one"])].concat());
    let cyclic = with_a_past(tasks("e, a parent-child>e blocks>b, b blocks>a"));
    let empty = with_a_past(vec![Task { kind: Kind::Epic, ..task("e") }]);
    for (board, words) in [(short, "workspace has 9."), (cyclic, "through a cycle"), (empty, "no tasks yet")] {
        let forecast = forecast(&board, 1);
        assert_eq!((forecast.days, forecast.cost_usd), (None, None));
        assert!(forecast.notes[0].contains(words), "{:?}", forecast.notes);
    }
}

#[test]
fn a_known_start_is_taken_and_dropped_tasks_are_not() {
    let mut done = past(10, &["one", "two", "three"]);
    assert_eq!(History::of(&board(Tracker::Cards, done.clone()), NOW, |_| None).usual_workers(), 3);
    done.truncate(2);
    done[0].started_at = Some(NOW - SignedDuration::from_mins(5));
    done[1].labels.push("dropped".into());
    assert_eq!(History::of(&board(Tracker::Cards, done), NOW, |_| None).times(), [std::time::Duration::from_mins(5)]);
}

#[test]
fn a_batch_of_closes_shares_its_time_and_impossible_dates_are_not_believed() {
    let mut done = past(3, &["one"]);
    done[0].closed_at = Some(days_ago(1));
    done[1].started_at = Some(Timestamp::MIN);
    done[2].closed_at = Some(days_ago(-9_000));
    let times = History::of(&board(Tracker::Cards, done), NOW, |_| None).times();
    assert_eq!(times, [std::time::Duration::from_hours(24); 2]);
}

#[test]
fn each_task_in_hand_has_a_worker() {
    let board = with_a_past(tasks("e, a in_progress parent-child>e, b in_progress parent-child>e"));
    let forecast = Forecast::of(board.get("e").unwrap(), &History::of(&board, NOW, |_| None), None, NOW);
    assert_eq!((forecast.workers, forecast.days.unwrap().p50), (2, 1.0));
}

#[test]
fn the_cost_is_of_all_that_is_left_and_the_same_each_time() {
    let board = with_a_past(tasks("e, a parent-child>e, b parent-child>e"));
    let job = |task: BoardTask<'_>| Job {
        workspace: "shop".into(),
        kind: "task".into(),
        priority: task.record().priority,
        labels: Vec::new(),
        ended_at: None,
        by: Default::default(),
        first_attempt: None,
        cost: Some(if task.id().as_str() == "one0" { 9.0 } else { 2.0 }.into()),
        cycle_seconds: Some(3_600),
        lead_seconds: None,
        working_seconds: None,
    };
    let ask = || Forecast::of(board.get("e").unwrap(), &History::of(&board, NOW, |task| Some(job(task))), None, NOW);
    assert_eq!(ask(), ask());
    let figures: Vec<String> = ask().figures().into_iter().map(|(_, figure)| figure).collect();
    assert_eq!(figures, ["About 2 h; 9 in 10 within 2 h", "About $4.00; 9 in 10 within $11.00", "Saves about 1 h"]);
}

#[test]
fn the_burn_up_follows_what_was_added_and_done() {
    let dated = |spec, created, closed: Option<i64>| Task {
        created_at: Some(days_ago(created)),
        closed_at: closed.map(days_ago),
        ..task(spec)
    };
    let children = [dated("a closed parent-child>e", 3, Some(2)), dated("b parent-child>e", 1, None)];
    let points = forecast(&with_a_past([tasks("e"), children.into()].concat()), 1).burn_up;
    assert_eq!(points.iter().map(|point| (point.total, point.done)).collect::<Vec<_>>(), [(1, 0), (1, 1), (2, 1)]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, ..seeded() })]

    #[test]
    fn one_worker_does_every_task_that_is_left(open in any_tasks()) {
        let board = with_a_past(open);
        let forecast = Forecast::of(board.get("t0").unwrap(), &History::of(&board, NOW, |_| None), Some(1), NOW);
        match forecast.days {
            Some(days) => prop_assert_eq!(days.p90, forecast.tasks as f64),
            None => prop_assert!(forecast.notes[0].contains("cycle")),
        }
    }
}
