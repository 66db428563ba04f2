//! How many tasks each one holds up.

use foldhash::HashMap;
use petgraph::unionfind::UnionFind;

use super::cycles::Groups;
use super::precedence::{Precedence, finishing, is_lifting, lifting, task_of};
use super::{Board, Hold};

/// How much work waits for a task.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Downstream {
    /// The tasks that nothing would hold once this one is finished.
    pub freed: usize,
    /// The tasks that are held until it is finished: directly, through others, or by waiting for a task above it.
    pub waiting: usize,
}

/// For each board that this one is joined to, and each position on it.
pub(super) fn count(board: &Board) -> Vec<Vec<Downstream>> {
    let precedence = Precedence::of(board, &[]);
    let mut counts = vec![Downstream::default(); precedence.tasks.len()];
    count_freed(&precedence, &mut counts);
    count_waiting(&precedence.groups, &precedence.edges, &mut counts);
    let across = board.across();
    let mut by_position: Vec<_> = across.boards().map(|board| vec![Downstream::default(); board.size()]).collect();
    for (task, count) in precedence.tasks.iter().zip(counts) {
        by_position[across.index_of(*task)][task.position()] = count;
    }
    by_position
}

/// Credits each held task to the one task that all its holds come from, if there is just one.
fn count_freed(precedence: &Precedence<'_>, counts: &mut [Downstream]) {
    let mut sole_cause = vec![None; counts.len()];
    for task in precedence.events().filter(|&event| is_lifting(event)).map(task_of) {
        let causes = precedence.across.holds(precedence.tasks[task]).map(|hold| match hold {
            Hold::Blocker(blocker) => precedence.number(blocker),
            Hold::Parent(parent) => sole_cause[precedence.number(parent)?],
            Hold::Decision(_) | Hold::Absent(_) => None,
        });
        let cause = causes.reduce(|one, other| if one == other { one } else { None }).flatten();
        sole_cause[task] = cause;
        if let Some(cause) = cause.filter(|&cause| cause != task) {
            counts[cause].freed += 1;
        }
    }
}

/// Counts the liftings that each finishing leads to. Unconnected parts are counted apart, as the cost is quadratic.
fn count_waiting(groups: &Groups, edges: &[(usize, usize)], counts: &mut [Downstream]) {
    let mut later = vec![Vec::new(); groups.in_order.len()];
    let mut connected = UnionFind::new(groups.in_order.len());
    let mut has_edge = vec![false; groups.in_order.len()];
    for (from, to) in edges.iter().map(|&(from, to)| (groups.of[from], groups.of[to])) {
        (has_edge[from], has_edge[to]) = (true, true);
        if from != to {
            later[from].push(to);
            connected.union(from, to);
        }
    }
    let mut parts: HashMap<usize, Vec<usize>> = HashMap::default();
    for group in (0..later.len()).rev().filter(|&group| has_edge[group]) {
        parts.entry(connected.find_mut(group)).or_default().push(group);
    }

    let mut reached = vec![0; later.len()];
    let mut seen = vec![0_u128; later.len()];
    for last_first in parts.values() {
        let liftings =
            |&group: &usize| groups.in_order[group].iter().filter(|&&event| is_lifting(event)).map(move |_| group);
        let targets: Vec<usize> = last_first.iter().flat_map(liftings).collect();
        // A bit for each target, a word of them at a time, so that memory stays linear.
        for batch in targets.chunks(u128::BITS as usize) {
            let rest = &last_first[last_first.partition_point(|&group| group > batch[0])..];
            for (bit, &group) in batch.iter().enumerate() {
                seen[group] |= 1 << bit;
            }
            for &group in rest {
                let mut word = seen[group];
                for &next in &later[group] {
                    word |= seen[next];
                }
                seen[group] = word;
                reached[group] += word.count_ones() as usize;
            }
            for &group in rest {
                seen[group] = 0;
            }
        }
    }
    for (task, count) in counts.iter_mut().enumerate() {
        let waits_for_itself = groups.is_cyclic(lifting(task), finishing(task));
        count.waiting = reached[groups.of[finishing(task)]] - usize::from(waits_for_itself);
    }
}

#[cfg(test)]
mod tests {
    use crate::task::testing::{board, tasks};
    use crate::workspace::Tracker;

    /// Checks how many the task `a` frees, and how many wait for it.
    #[track_caller]
    fn check(specs: &str, expected: (usize, usize)) {
        let downstream = board(Tracker::Br, tasks(specs)).get("a").unwrap().downstream();
        assert_eq!((downstream.freed, downstream.waiting), expected);
    }

    #[test]
    fn a_task_that_is_reached_twice_counts_once() {
        check("a, b blocks>a, c blocks>a, d blocks>b blocks>c", (2, 3));
    }

    #[test]
    fn a_task_with_another_hold_waits_but_is_not_freed() {
        check("a, x, b blocks>a blocks>x, c blocks>a blocks>missing", (0, 2));
    }

    #[test]
    fn the_children_of_a_held_epic_wait_for_its_blocker_and_not_for_it() {
        check("a, e blocks>a, c parent-child>e, d parent-child>e blocks>c", (2, 3));
        check("x, a blocks>x, c parent-child>a", (0, 0));
    }

    #[test]
    fn what_waits_for_an_epic_waits_for_the_tasks_in_it() {
        check("e, a parent-child>e, f blocks>e, c parent-child>f, d parent-child>f blocks>c", (0, 3));
        check("e, a parent-child>e blocks>e, x blocks>e", (0, 0));
    }

    #[test]
    fn a_task_in_a_cycle_does_not_count_itself() {
        check("a blocks>b, b blocks>a, c blocks>b", (1, 2));
        check("a blocks>a", (0, 0));
    }
}
