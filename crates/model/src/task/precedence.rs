//! What must happen before what.
//!
//! Each task is two events: its holds lifting, and its finishing. A dependant waits for the second, but the children
//! of a held parent wait only for the first. A parent finishes after its children, so what waits for it waits for them.

use foldhash::HashSet;

use super::across::Across;
use super::cycles::Groups;
use super::holds::BR_GENERATIONS;
use super::{Board, BoardTask, Hold};

pub(super) const fn lifting(task: usize) -> usize {
    task * 2
}

pub(super) const fn finishing(task: usize) -> usize {
    task * 2 + 1
}

/// The number of the task that an event is about.
pub(super) const fn task_of(event: usize) -> usize {
    event / 2
}

pub(super) const fn is_lifting(event: usize) -> bool {
    event == lifting(task_of(event))
}

/// Most tasks neither hold nor are held. The others get numbers of their own, which keeps the graph small.
pub(super) struct Precedence<'a> {
    /// By number.
    pub tasks: Vec<BoardTask<'a>>,
    pub across: Across<'a>,
    /// By board, and by position on it.
    numbers: Vec<Vec<Option<usize>>>,
    /// From each event to one that waits for it.
    pub edges: Vec<(usize, usize)>,
    pub groups: Groups,
}

impl<'a> Precedence<'a> {
    /// It covers the tasks that hold or are held, in this board and those joined to it, and those that are `wanted`.
    pub fn of(board: &'a Board, wanted: &[BoardTask<'a>]) -> Self {
        let across = board.across();
        let numbers = across.boards().map(|board| vec![None; board.size()]).collect();
        let mut graph = Builder { across, tasks: Vec::new(), numbers, edges: Vec::new() };
        let mut awaited = wanted.to_vec();
        for task in across.boards().flat_map(Board::tasks).filter(|&task| across.is_waiting(task)) {
            let own = graph.number(task);
            graph.edges.push((lifting(own), finishing(own)));
            for hold in across.holds(task) {
                if let Hold::Parent(parent) = hold
                    && !parent.is_finished()
                {
                    let parent = graph.number(parent);
                    graph.edges.push((lifting(parent), lifting(own)));
                }
                for blocker in blockers_behind(task.board(), hold) {
                    awaited.push(blocker);
                    let blocker = graph.number(blocker);
                    graph.edges.push((finishing(blocker), lifting(own)));
                }
            }
        }
        let mut upwards = graph.edges_to_parents(awaited);
        let Builder { tasks, numbers, mut edges, .. } = graph;
        let events = tasks.len() * 2;
        let mut groups = Groups::new(events, edges.iter().chain(&upwards).copied());
        // A task that itself waits for its parent does not come before it.
        let count = upwards.len();
        upwards.retain(|&(child, parent)| !groups.is_cyclic(child, parent));
        let has_changed = upwards.len() < count;
        edges.extend(upwards);
        if has_changed {
            groups = Groups::new(events, edges.iter().copied());
        }
        Self { tasks, across, numbers, edges, groups }
    }

    pub fn number(&self, task: BoardTask<'_>) -> Option<usize> {
        self.numbers[self.across.index_of(task)][task.position()]
    }

    /// For each event, those that wait for it. A cycle has no order, so its edges between tasks are left out.
    pub fn later(&self) -> Vec<Vec<usize>> {
        let mut later = vec![Vec::new(); self.tasks.len() * 2];
        for &(from, to) in &self.edges {
            let is_within_a_task = is_lifting(from) && to == finishing(task_of(from));
            if is_within_a_task || !self.groups.is_cyclic(from, to) {
                later[from].push(to);
            }
        }
        later
    }

    /// Every event, each before those that are [`Self::later`].
    pub fn events(&self) -> impl DoubleEndedIterator<Item = usize> {
        self.groups.in_order.iter().flat_map(|group| {
            let liftings = group.iter().filter(|&&event| is_lifting(event));
            let finishings = group.iter().filter(|&&event| !is_lifting(event));
            liftings.chain(finishings).copied()
        })
    }
}

/// The unfinished tasks that must finish for this hold to lift. An unfinished parent has its own lifting instead.
fn blockers_behind<'a>(board: &'a Board, hold: Hold<'a>) -> Vec<BoardTask<'a>> {
    let mut blockers = match hold {
        Hold::Blocker(blocker) => vec![blocker],
        // br passes on even a closed parent's holds.
        Hold::Parent(parent) if parent.is_finished() => {
            let above = std::iter::once(parent).chain(parent.ancestors()).take(BR_GENERATIONS);
            above.flat_map(BoardTask::dependencies).collect()
        }
        // bd's `waits-for` waits for the children of even a closed target.
        Hold::Absent(id) => board.get(id.as_str()).into_iter().flat_map(BoardTask::children).collect(),
        Hold::Parent(_) | Hold::Decision(_) => Vec::new(),
    };
    blockers.retain(|blocker| !blocker.is_finished());
    blockers
}

struct Builder<'a> {
    across: Across<'a>,
    tasks: Vec<BoardTask<'a>>,
    numbers: Vec<Vec<Option<usize>>>,
    edges: Vec<(usize, usize)>,
}

impl<'a> Builder<'a> {
    fn number(&mut self, task: BoardTask<'a>) -> usize {
        *self.numbers[self.across.index_of(task)][task.position()].get_or_insert_with(|| {
            self.tasks.push(task);
            self.tasks.len() - 1
        })
    }

    /// From the finishing of each unfinished task below these to that of its parent.
    fn edges_to_parents(&mut self, mut parents: Vec<BoardTask<'a>>) -> Vec<(usize, usize)> {
        let mut edges = Vec::new();
        let mut visited = HashSet::default();
        while let Some(parent) = parents.pop() {
            let own = self.number(parent);
            if !visited.insert(own) {
                continue;
            }
            for child in parent.children().filter(|child| !child.is_finished()) {
                edges.push((finishing(self.number(child)), finishing(own)));
                parents.push(child);
            }
        }
        edges
    }
}

/// Sorts one board's tasks so that each comes after what it waits for, and after the tasks below it.
pub fn sort_for_finishing(tasks: &mut [BoardTask<'_>]) {
    let [first, _, ..] = *tasks else { return };
    let precedence = Precedence::of(first.board(), tasks);
    let later = precedence.later();
    let mut depths = vec![0_usize; later.len()];
    for event in precedence.events() {
        for &next in &later[event] {
            depths[next] = depths[next].max(depths[event] + 1);
        }
    }
    tasks.sort_by_key(|&task| precedence.number(task).map(|number| depths[finishing(number)]));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::task::testing::{board, ids, tasks};
    use crate::workspace::Tracker;

    #[track_caller]
    fn check(tracker: Tracker, specs: &str, order: &str) {
        let board = board(tracker, tasks(specs));
        let mut tasks: Vec<_> = board.tasks().filter(|task| !task.is_finished()).collect();
        sort_for_finishing(&mut tasks);
        assert_eq!(ids(tasks).join(" "), order);
    }

    #[test]
    fn blockers_and_children_finish_first() {
        check(Tracker::Cards, "a blocks>b, b blocks>c, c", "c b a");
        check(Tracker::Cards, "f blocks>e, y parent-child>f, e, x parent-child>e", "x e y f");
        check(Tracker::Cards, "b, a, c", "b a c");
    }

    #[test]
    fn a_child_that_waits_for_its_parent_comes_after_it() {
        check(Tracker::Cards, "c parent-child>e blocks>e, e", "e c");
    }

    #[test]
    fn holds_that_pass_through_a_closed_task_count() {
        check(Tracker::Br, "c parent-child>e, e closed blocks>a, a", "a c");
        check(Tracker::Bd, "w waits-for>e, e closed, c parent-child>e", "c w");
    }
}
