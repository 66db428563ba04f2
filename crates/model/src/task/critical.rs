//! The longest chain of unfinished work.

use std::cmp::Reverse;

use super::cycles::Groups;
use super::{Board, BoardTask};

/// The longest chain of blocking edges among the unfinished tasks that `counts`, from the one to do first.
/// It is empty if none of them waits for another. A cycle has no order, so its own edges are left out.
pub fn critical_path<'a>(board: &'a Board, counts: impl Fn(BoardTask<'a>) -> bool) -> Vec<BoardTask<'a>> {
    let counts = |task: &BoardTask<'a>| !task.is_finished() && counts(*task);
    let edges = board.tasks().filter(counts).flat_map(|task| {
        task.dependants().filter(counts).map(move |dependant| (task.position(), dependant.position()))
    });
    let groups = Groups::new(board.size(), edges);

    // For each task, the length of the longest chain that starts with it, and the next task in that.
    let mut chains: Vec<(usize, Option<BoardTask<'a>>)> = vec![(0, None); board.size()];
    // Among equals the choice rests on nothing that time alone changes, so the path does not flicker.
    let merit = |length: usize, task: BoardTask<'a>| (length, Reverse((task.record().priority, task.id())));
    for task in groups.in_order.iter().rev().flatten().filter_map(|&task| board.visible(task)).filter(counts) {
        let later = task.dependants().filter(counts).filter(|next| !groups.is_cyclic(task.position(), next.position()));
        let next = later.max_by_key(|&next| merit(chains[next.position()].0, next));
        chains[task.position()] = (1 + next.map_or(0, |next| chains[next.position()].0), next);
    }
    let starts = board.tasks().filter(|task| chains[task.position()].0 > 1);
    let first = starts.max_by_key(|&task| merit(chains[task.position()].0, task));
    std::iter::successors(first, |task| chains[task.position()].1).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::task::testing::{board, ids, tasks};
    use crate::workspace::Tracker;

    #[track_caller]
    fn check(specs: &str, path: &[&str]) {
        assert_eq!(ids(critical_path(&board(Tracker::Br, tasks(specs)), |_| true)), path);
    }

    #[test]
    fn it_takes_the_long_way_round() {
        check("a, b blocks>a, c blocks>b, d blocks>a blocks>c", &["a", "b", "c", "d"]);
    }

    #[test]
    fn finished_work_and_parent_links_are_not_part_of_it() {
        check("a closed, b blocks>a, c blocks>b", &["b", "c"]);
        check("a, b parent-child>a, c parent-child>b related>a", &[]);
    }

    #[test]
    fn it_does_not_go_round_a_cycle() {
        check("a blocks>b, b blocks>a, c blocks>b, d blocks>d", &["b", "c"]);
    }
}
