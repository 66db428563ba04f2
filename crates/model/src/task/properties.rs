//! Checks the graph rules against slow and obvious versions of themselves.

use std::collections::BTreeSet;
use std::sync::Arc;

use proptest::prelude::*;

use super::testing::{any_tasks, board, chain, ids, seeded};
use super::{Board, BoardTask, Status, Task, TaskQuery, TaskState, causes, critical_path, tree};
use crate::graph::{self, GraphQuery};
use crate::worker::Crew;
use crate::workspace::Tracker;

/// Whether the task, or an unfinished parent at any height, waits for something unfinished or missing.
fn is_held(tasks: &[Task], task: &Task, seen: &mut BTreeSet<String>) -> bool {
    let find = |id| tasks.iter().find(|task| task.id == id);
    let is_new = !task.is_finished() && seen.insert(task.id.to_string());
    is_new
        && (task.dependencies().any(|id| find(id.clone()).is_none_or(|blocker| !blocker.is_finished()))
            || task.parents().filter_map(|id| find(id.clone())).any(|parent| is_held(tasks, parent, seen)))
}

fn unfinished_dependants(task: BoardTask<'_>) -> impl Iterator<Item = BoardTask<'_>> {
    task.dependants().filter(|dependant| !dependant.is_finished())
}

fn reached(from: BoardTask<'_>) -> BTreeSet<&str> {
    let mut seen = BTreeSet::new();
    let mut stack = vec![from];
    while let Some(task) = stack.pop() {
        stack.extend(unfinished_dependants(task).filter(|next| seen.insert(next.id().as_str())));
    }
    seen
}

fn longest_from(task: BoardTask<'_>) -> usize {
    let onward = unfinished_dependants(task).filter(|&next| !reached(next).contains(task.id().as_str()));
    1 + onward.map(longest_from).max().unwrap_or(0)
}

fn held(board: &Board) -> BTreeSet<&str> {
    ids(board.tasks().filter(|task| !task.blocked_by().is_empty())).into_iter().collect()
}

fn closing(tasks: &[Task], id: &str) -> Vec<Task> {
    let close = |task: &Task| Task { status: Status::Closed, ..task.clone() };
    tasks.iter().map(|task| if task.id.as_str() == id { close(task) } else { task.clone() }).collect()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_card_is_ready_exactly_when_it_is_open_and_nothing_holds_it(tasks in any_tasks()) {
        let board = board(Tracker::Cards, tasks.clone());
        for task in board.tasks() {
            let is_free = !is_held(&tasks, task.record(), &mut BTreeSet::new());
            prop_assert_eq!(task.state() == TaskState::Ready, task.record().status == Status::Open && is_free);
            prop_assert_eq!(causes(task, &Crew::new(&[])).is_empty(), is_free);
        }
    }

    #[test]
    fn under_every_rule_closing_a_task_blocks_nothing_and_order_does_not_matter(tasks in any_tasks()) {
        for tracker in [Tracker::Br, Tracker::Bd, Tracker::BeadRs, Tracker::Cards] {
            let before = board(tracker, tasks.clone());
            let closed = closing(&tasks, "t0");
            let reversed = tasks.iter().rev().cloned().collect();
            prop_assert!(held(&board(tracker, closed)).is_subset(&held(&before)));
            let reversed = board(tracker, reversed);
            prop_assert_eq!(held(&reversed), held(&before));
        }
    }

    #[test]
    fn with_no_cycle_or_missing_target_the_critical_path_starts_at_free_work(mut tasks in any_tasks()) {
        let all: Vec<_> = tasks.iter().map(|task| task.id.clone()).collect();
        for task in &mut tasks {
            task.edges.retain(|edge| all.contains(&edge.target) && edge.target < task.id);
        }
        let board = board(Tracker::Cards, tasks);
        let path = critical_path(&board, |_| true);
        prop_assert!(path.first().is_none_or(|first| first.blocked_by().is_empty()));
        prop_assert_eq!(path.is_empty(), held(&board).is_empty());
    }

    #[test]
    fn the_critical_path_is_a_chain_and_none_is_longer(mut tasks in any_tasks()) {
        for task in &mut tasks {
            task.edges.retain(|edge| edge.kind.is_blocking());
        }
        let board = board(Tracker::Br, tasks);
        let path = critical_path(&board, |_| true);
        prop_assert!(path.iter().all(|task| !task.is_finished()));
        prop_assert!(path.windows(2).all(|pair| pair[1].record().depends_on(pair[0].id())));
        let longest = board.tasks().filter(|task| !task.is_finished()).map(longest_from).max();
        prop_assert_eq!(path.len(), longest.filter(|&length| length > 1).unwrap_or(0));
    }

    #[test]
    fn a_task_frees_what_closing_it_frees(mut tasks in any_tasks()) {
        for task in &mut tasks {
            task.edges.retain(|edge| edge.kind.is_blocking());
        }
        let before = board(Tracker::Cards, tasks.clone());
        for task in before.tasks().filter(|task| !task.is_finished()) {
            let own = task.id().as_str();
            let after = board(Tracker::Cards, closing(&tasks, own));
            prop_assert_eq!(task.downstream().freed, held(&before).difference(&held(&after)).filter(|&&id| id != own).count());
            prop_assert_eq!(task.downstream().waiting, reached(task).into_iter().filter(|&id| id != own).count());
        }
    }
}

#[test]
fn a_chain_100_000_deep_overflows_no_stack() {
    const DEPTH: usize = 100_000;
    let crew = Crew::new(&[]);
    let first_rows = TaskQuery { limit: Some(3), ..TaskQuery::default() };

    let blocked = [Arc::new(board(Tracker::Cards, chain("blocks", DEPTH)))];
    assert_eq!(critical_path(&blocked[0], |_| true).len(), DEPTH);
    assert_eq!(blocked[0].get("t0").unwrap().downstream().waiting, DEPTH - 1);
    assert_eq!(causes(blocked[0].get("t99999").unwrap(), &crew)[0].skipped, DEPTH - 8);
    assert_eq!(graph::scene(&blocked, &crew, &GraphQuery::default()).nodes.len(), graph::NODE_LIMIT);

    let nested = [Arc::new(board(Tracker::Cards, chain("parent-child", DEPTH)))];
    assert_eq!(nested[0].get("t0").unwrap().progress().unwrap().total, DEPTH - 1);
    assert_eq!(tree(&nested, &first_rows, &[], &super::LearnedOrder::default()).total, DEPTH);
    assert_eq!(graph::scene(&nested, &crew, &GraphQuery::default()).nodes.len(), 1);
}
