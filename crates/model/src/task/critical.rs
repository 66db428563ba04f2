//! The longest chain of unfinished work.

use std::cmp::Reverse;

use super::precedence::{Precedence, is_lifting, task_of};
use super::{Board, BoardTask};

/// The best way on from an event.
#[derive(Debug, Clone, Copy, Default)]
struct Chain {
    /// How many tasks finish along it. With none, it reaches no task that may end it.
    length: usize,
    /// The first of those tasks' events.
    first: usize,
    /// For a finishing, that of the next task.
    next: Option<usize>,
}

/// The longest chain of unfinished tasks that ends at one that `may_end` it, from the one to do first.
/// It is empty if no such task waits for another.
///
/// A step is a dependency, the task's own or that of a parent, or else leads up to a parent that something waits for.
pub fn critical_path<'a>(board: &'a Board, may_end: impl Fn(BoardTask<'a>) -> bool) -> Vec<BoardTask<'a>> {
    let precedence = Precedence::of(board, &[]);
    let later = precedence.later();
    let task = |event: usize| precedence.tasks[task_of(event)];
    // Among equals the choice rests on nothing that time alone changes, so the path does not flicker.
    let merit = |chain: &Chain| {
        let first = task(chain.first);
        let is_work_itself = first.progress().is_none_or(|progress| progress.unfinished() == 0);
        (chain.length, is_work_itself, Reverse((first.record().priority, first.id())))
    };

    let mut chains = vec![Chain::default(); later.len()];
    for event in precedence.events().rev() {
        let is_a_way_on = |&&next: &&usize| {
            let leads_to_its_parent = !is_lifting(event) && !is_lifting(next);
            chains[next].length > usize::from(leads_to_its_parent)
        };
        let onward = later[event].iter().filter(is_a_way_on).map(|&next| chains[next]).max_by_key(merit);
        chains[event] = match onward {
            _ if is_lifting(event) => onward.unwrap_or_default(),
            Some(onward) => Chain { length: onward.length + 1, first: event, next: Some(onward.first) },
            None => Chain { length: usize::from(may_end(task(event))), first: event, next: None },
        };
    }
    let longest = chains.iter().copied().filter(|chain| chain.length > 1).max_by_key(merit);
    std::iter::successors(longest.map(|chain| chain.first), |&event| chains[event].next).map(task).collect()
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
    fn finished_work_and_parent_edges_are_not_part_of_it() {
        check("a closed, b blocks>a, c blocks>b", &["b", "c"]);
        check("a, b parent-child>a, c parent-child>b related>a", &[]);
    }

    #[test]
    fn when_one_epic_waits_for_another_it_starts_in_the_first() {
        let first = "e, a parent-child>e, b parent-child>e blocks>a";
        let second = "f blocks>e, c parent-child>f, d parent-child>f blocks>c";
        check(&format!("{first}, {second}"), &["a", "b", "e", "c", "d"]);
        check(&format!("{first}, {second}, x blocks>f"), &["a", "b", "e", "c", "d", "f", "x"]);
        check("a, e blocks>a, s parent-child>e, t parent-child>s", &["a", "t"]);
    }

    #[test]
    fn it_does_not_go_round_a_cycle() {
        check("a blocks>b, b blocks>a, c blocks>b, d blocks>d", &["b", "c"]);
    }
}
