//! All that must still happen for one task to be done.

use super::precedence::{Precedence, finishing, is_lifting, task_of};
use super::{BoardTask, Kind, TaskState};

impl BoardTask<'_> {
    /// Whether someone has yet to do it. An epic's work is its children's. So is another parent's while it has any
    /// left, unless they wait for it.
    pub fn is_work_left(self) -> bool {
        let comes_first = self.children().any(|child| child.record().depends_on(self.id()));
        let is_left_to_children = self
            .progress()
            .is_some_and(|progress| self.record().kind == Kind::Epic || (progress.unfinished() > 0 && !comes_first));
        !self.is_finished() && !is_left_to_children
    }
}

/// A task's finishing, or the lifting of its holds.
#[derive(Debug, Clone)]
pub struct Milestone<'a> {
    pub task: BoardTask<'a>,
    /// It takes a worker and time.
    pub is_work: bool,
    /// The milestones that wait for it.
    pub later: Vec<usize>,
}

/// A task's unfinished children, what any of them waits for, and so on.
#[derive(Debug, Clone)]
pub struct Remaining<'a> {
    /// In the order in which workers would pick: what is in hand, and then by priority.
    pub milestones: Vec<Milestone<'a>>,
    /// A task among them that waits for itself, so that they are never all done.
    pub cycle: Option<BoardTask<'a>>,
}

impl<'a> Remaining<'a> {
    pub fn of(task: BoardTask<'a>) -> Self {
        let mut family = task.with_descendants();
        family.retain(|member| !member.is_finished());
        let precedence = Precedence::of(task.board(), &family);
        let later = precedence.later();
        let task_at = |event: usize| precedence.tasks[task_of(event)];
        let mut is_needed = vec![false; later.len()];
        for number in family.iter().filter_map(|&member| precedence.number(member)) {
            is_needed[finishing(number)] = true;
        }
        for event in precedence.events().rev() {
            is_needed[event] |= later[event].iter().any(|&next| is_needed[next]);
        }

        let mut events: Vec<usize> = (0..later.len()).filter(|&event| is_needed[event]).collect();
        events.sort_by_key(|&event| {
            let task = task_at(event);
            (task.state() != TaskState::Active, task.record().priority, task.id())
        });
        let mut places = vec![0; later.len()];
        for (place, &event) in events.iter().enumerate() {
            places[event] = place;
        }
        let milestone = |&event: &usize| {
            let task = task_at(event);
            Milestone {
                task,
                is_work: !is_lifting(event) && task.is_work_left(),
                later: later[event].iter().filter(|&&next| is_needed[next]).map(|&next| places[next]).collect(),
            }
        };
        let cyclic =
            precedence.edges.iter().find(|&&(from, to)| is_needed[to] && precedence.groups.is_cyclic(from, to));
        Self { milestones: events.iter().map(milestone).collect(), cycle: cyclic.map(|&(_, to)| task_at(to)) }
    }

    /// The tasks that someone has to do.
    pub fn work(&self) -> impl Iterator<Item = BoardTask<'a>> {
        self.milestones.iter().filter(|milestone| milestone.is_work).map(|milestone| milestone.task)
    }
}
