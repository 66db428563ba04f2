use jiff::SignedDuration;

use super::*;
use crate::task::TaskState::{Active, Blocked, Deferred, Other, Ready};
use crate::task::testing::{NOW, board, board_at, ids, task, tasks};
use crate::task::{Flags, Gate};

const HOUR: SignedDuration = SignedDuration::from_hours(1);

/// Checks the state of the task `x` under br's rule and under bd's.
#[track_caller]
fn check(tasks: Vec<Task>, under_br: TaskState, under_bd: TaskState) {
    let state = |tracker| board(tracker, tasks.clone()).get("x").unwrap().state();
    assert_eq!((state(Tracker::Br), state(Tracker::Bd)), (under_br, under_bd));
}

#[test]
fn the_trackers_agree_on_plain_cases() {
    check(tasks("a, x blocks>a"), Blocked, Blocked);
    check(tasks("a closed, x blocks>a"), Ready, Ready);
    check(tasks("a tombstone, x blocks>a"), Ready, Ready);
    check(tasks("a, x parent-child>a"), Ready, Ready);
    check(tasks("a, x related>a blocked-by>a parent_child>a"), Ready, Ready);
    check(tasks("a, p blocks>a, q parent-child>p, x parent-child>q"), Blocked, Blocked);
    check(tasks("a blocks>x, x blocks>a"), Blocked, Blocked);
    check(tasks("a, x in_progress blocks>a"), Active, Active);
    check(tasks("x hooked"), Active, Active);
    check(tasks("x needs_design"), Other, Other);
}

#[test]
fn the_trackers_differ_in_the_corners() {
    check(tasks("x blocks>missing"), Blocked, Ready);
    check(tasks("x blocks>external:pay:refunds"), Blocked, Ready);
    check(tasks("a pinned, x blocks>a"), Blocked, Ready);
    check(tasks("a, x waits-for>a"), Blocked, Ready);
    check(tasks("a, p closed blocks>a, x parent-child>p"), Blocked, Ready);
    check(vec![Task { kind: "gate".into(), ..task("x") }], Ready, Other);
    check(vec![Task { flags: Flags { template: true, ..Flags::default() }, ..task("x") }], Other, Ready);
    check(vec![Task { flags: Flags { wisp: true, ..Flags::default() }, ..task("x") }], Ready, Other);
    check(vec![Task { defer_until: Some(NOW + HOUR), ..task("p") }, task("x parent-child>p")], Ready, Deferred);
}

#[test]
fn bd_waits_for_the_children_of_a_gate() {
    let mut gated = tasks("g closed, a closed parent-child>g, b parent-child>g, x waits-for>g");
    check(gated.clone(), Ready, Blocked);
    gated[3].edges[0].gate = Some(Gate::AnyChild);
    check(gated.clone(), Ready, Ready);
    gated[3].edges[0].also_blocks = true;
    gated[0].status = "open".into();
    check(gated, Blocked, Blocked);
}

#[test]
fn bd_wakes_a_deferral_that_has_run_out() {
    check(vec![Task { defer_until: Some(NOW - HOUR), ..task("x deferred") }], Deferred, Ready);
    check(vec![Task { defer_until: Some(NOW + HOUR), ..task("x deferred") }], Deferred, Deferred);
    check(tasks("x deferred"), Deferred, Deferred);
}

#[test]
fn br_passes_a_hold_down_fifty_generations() {
    let mut family = tasks("a, t0 blocks>a");
    family.extend((1..=51).map(|n| task(&format!("t{n} parent-child>t{}", n - 1))));
    let board = board(Tracker::Br, family);
    assert_eq!(["t50", "t51"].map(|id| board.get(id).unwrap().state()), [Blocked, Ready]);
}

#[test]
fn a_delivered_external_capability_holds_nothing() {
    let waiting = board(Tracker::Br, tasks("x blocks>external:pay:refunds"));
    let set = TaskSet { provided: ["external:pay:refunds".into()].into(), ..TaskSet::clone(waiting.set()) };
    let delivered = Board::new(waiting.workspace, Arc::new(set), &Scoring::default(), NOW);
    assert_eq!(delivered.get("x").unwrap().state(), Ready);
}

#[test]
fn bead_rs_offers_only_unassigned_work() {
    let taken = Task { assignee: Some("alpha".into()), ..task("taken") };
    let stopped = Task { flags: Flags { manually_blocked: true, ..Flags::default() }, ..task("stopped") };
    let board = board(Tracker::BeadRs, vec![task("free"), taken, stopped, task("later blocks>free")]);
    assert_eq!(board.tasks().map(BoardTask::state).collect::<Vec<_>>(), [Ready, Active, Blocked, Blocked]);
}

#[test]
fn a_deferral_ends_on_time() {
    let deferred = vec![Task { defer_until: Some(NOW + HOUR), ..task("x") }];
    let before = board(Tracker::Br, deferred.clone());
    assert_eq!(before.get("x").unwrap().state(), Deferred);
    assert_eq!([NOW - HOUR, NOW + HOUR / 2, NOW + HOUR].map(|now| before.holds_at(now)), [false, true, false]);
    assert_eq!(board_at("shop", Tracker::Br, deferred, NOW + HOUR).get("x").unwrap().state(), Ready);
}

#[test]
fn a_renewed_board_follows_the_time_and_the_tasks() {
    let deferred = Task { defer_until: Some(NOW + HOUR), ..task("a") };
    let first = board(Tracker::Br, vec![deferred, task("b blocks>a")]);
    let states = |set: &Arc<TaskSet>| {
        let later = first.renewed(first.workspace.clone(), set.clone(), &Scoring::default(), NOW + HOUR);
        ["a", "b"].map(|id| later.get(id).unwrap().state())
    };
    assert_eq!(states(first.set()), [Ready, Blocked]);
    assert_eq!(states(board(Tracker::Br, tasks("b, a blocks>b")).set()), [Blocked, Ready]);
}

#[test]
fn a_board_expires_when_a_young_task_gets_a_day_older() {
    let board = board(Tracker::Br, vec![Task { created_at: Some(NOW - HOUR * 23), ..task("x") }]);
    assert_eq!([NOW + HOUR / 2, NOW + HOUR].map(|now| board.holds_at(now)), [true, false]);
}

#[test]
fn only_unfinished_dependants_count_and_each_once() {
    let board =
        board(Tracker::Br, tasks("a, b blocks>a waits-for>a, c closed blocks>a, d parent-child>a, e related>a"));
    assert_eq!(board.get("a").unwrap().blocks(), 1);
    assert_eq!(board.get("b").unwrap().blocked_by(), ["a".into()]);
}

#[test]
fn tombstones_are_hidden() {
    let board = board(Tracker::Br, tasks("a tombstone, b"));
    assert!(board.get("a").is_none());
    assert_eq!(board.tasks().count(), 1);
}

#[test]
fn a_task_that_has_only_moved_has_not_changed() {
    let before = board(Tracker::Br, tasks("a, b, c"));
    let kept = |position: usize| before.set().tasks[position].clone();
    let tasks = vec![kept(0), Arc::new(task("new")), Arc::new(task("b closed")), kept(2)];
    let set = Arc::new(TaskSet { tasks, ..TaskSet::default() });
    let after = Board::new(before.workspace.clone(), set, &Scoring::default(), NOW);
    assert_eq!(ids(after.changed_since(&before)), ["new", "b"]);
}
