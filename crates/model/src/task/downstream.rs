//! How many tasks each one holds up.
//!
//! Each task is two events: its holds lifting, and its finishing. A dependant waits for the second, but the children
//! of a held parent wait only for the first.

use foldhash::HashMap;
use petgraph::unionfind::UnionFind;

use super::cycles::Groups;
use super::{Board, BoardTask, Hold};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Downstream {
    /// The tasks that nothing would hold once this one is finished.
    pub freed: usize,
    /// The tasks that are held until it is finished, directly or through others.
    pub waiting: usize,
}

const fn lifting(task: usize) -> usize {
    task * 2
}

const fn finishing(task: usize) -> usize {
    task * 2 + 1
}

/// What holds a task, by number.
#[derive(Clone, Copy)]
enum Holder {
    Blocker(usize),
    Parent(usize),
    /// A decision, or a target that is not in the store.
    Other,
}

pub(super) fn count(board: &Board) -> Vec<Downstream> {
    // Most tasks neither hold nor are held. The others get numbers of their own, which keeps the graph small.
    let (mut numbers, mut positions) = (vec![None; board.size()], Vec::new());
    let mut number = |task: BoardTask<'_>| {
        *numbers[task.position()].get_or_insert_with(|| {
            positions.push(task.position());
            positions.len() - 1
        })
    };
    let (mut edges, mut holders) = (Vec::new(), HashMap::default());
    for task in board.tasks().filter(|task| !task.blocked_by().is_empty()) {
        let own = number(task);
        let holder = |hold| match hold {
            Hold::Blocker(blocker) => Holder::Blocker(number(blocker)),
            Hold::Parent(parent) => Holder::Parent(number(parent)),
            Hold::Decision(_) | Hold::Absent(_) => Holder::Other,
        };
        let held_by: Vec<Holder> = task.holds().map(holder).collect();
        edges.push((lifting(own), finishing(own)));
        edges.extend(held_by.iter().filter_map(|&holder| match holder {
            Holder::Blocker(blocker) => Some((finishing(blocker), lifting(own))),
            Holder::Parent(parent) => Some((lifting(parent), lifting(own))),
            Holder::Other => None,
        }));
        holders.insert(own, held_by);
    }
    let groups = Groups::new(positions.len() * 2, edges.iter().copied());
    let mut counts = vec![Downstream::default(); positions.len()];
    count_freed(&holders, &groups, &mut counts);
    count_waiting(&groups, &edges, &mut counts);
    numbers.into_iter().map(|number| number.map(|number| counts[number]).unwrap_or_default()).collect()
}

/// Credits each held task to the one task that all its holds come from, if there is just one.
fn count_freed(holders: &HashMap<usize, Vec<Holder>>, groups: &Groups, counts: &mut [Downstream]) {
    let mut sole_cause = vec![None; counts.len()];
    let liftings = groups.in_order.iter().flatten().filter(|&&event| event == lifting(event / 2));
    for task in liftings.map(|event| event / 2) {
        let causes = holders.get(&task).into_iter().flatten().map(|&holder| match holder {
            Holder::Blocker(blocker) => Some(blocker),
            Holder::Parent(parent) => sole_cause[parent],
            Holder::Other => None,
        });
        let cause = causes.reduce(|one, other| one.filter(|_| one == other)).flatten();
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
        let liftings = |&group: &usize| {
            groups.in_order[group].iter().filter(|&&event| event == lifting(event / 2)).map(move |_| group)
        };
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
    fn a_task_in_a_cycle_does_not_count_itself() {
        check("a blocks>b, b blocks>a, c blocks>b", (1, 2));
        check("a blocks>a", (0, 0));
    }
}
