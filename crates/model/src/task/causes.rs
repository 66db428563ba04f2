//! Answers "why is this blocked?" by following each hold to its root.

use std::collections::{HashMap, HashSet, VecDeque};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Ask, BoardTask, RelatedTask, TaskState};
use crate::ids::TaskId;
use crate::worker::Crew;

const MOST_CAUSES: usize = 8;
/// A longer chain shows its two ends.
const MOST_STEPS: usize = 6;

/// One thing that directly keeps a task from being ready.
#[derive(Debug, Clone, Copy)]
pub enum Hold<'a> {
    Blocker(BoardTask<'a>),
    /// A parent that is itself held.
    Parent(BoardTask<'a>),
    Decision(&'a Ask),
    /// A target that is not unfinished work in this store.
    Absent(&'a TaskId),
}

impl<'a> BoardTask<'a> {
    /// What each id in [`Self::blocked_by`] is.
    pub fn holds(self) -> impl Iterator<Item = Hold<'a>> {
        let board = self.board();
        let parents: Vec<&TaskId> = self.record().parents().collect();
        self.blocked_by().iter().map(move |id| match board.get(id.as_str()) {
            Some(task) if parents.contains(&id) && (task.is_finished() || !self.record().depends_on(id)) => {
                Hold::Parent(task)
            }
            Some(task) if !task.is_finished() => Hold::Blocker(task),
            _ => board.set().asks.iter().find(|open| open.id == *id).map_or(Hold::Absent(id), Hold::Decision),
        })
    }
}

/// One reason why a task is blocked, followed to where it begins.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Cause {
    /// The tasks between the blocked one and the root, nearest first.
    pub through: Vec<TaskId>,
    /// How many more lie in the middle of `through`.
    pub skipped: usize,
    pub root: Root,
}

/// Where a chain of blocked tasks begins.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Root {
    /// A task that is under way or that nothing else holds, or a target that is not in the store.
    Task(RelatedTask),
    Decision {
        id: TaskId,
        question: String,
    },
    /// The chain comes back to this task.
    Cycle(TaskId),
}

/// The roots of what holds `task`, in any workspace, nearest first, each with the shortest way to it.
pub fn causes(task: BoardTask<'_>, crew: &Crew<'_>) -> Vec<Cause> {
    let across = task.board().across();
    let mut came_from: HashMap<TaskId, TaskId> = HashMap::new();
    let mut named: HashSet<TaskId> = HashSet::new();
    let mut roots: Vec<(TaskId, Root)> = Vec::new();
    let mut queue = VecDeque::from([task]);
    while let Some(held) = queue.pop_front()
        && roots.len() < MOST_CAUSES
    {
        for hold in across.holds(held) {
            let root = match hold {
                Hold::Blocker(next) | Hold::Parent(next) if across.name(next) == *task.id() => {
                    named.insert(task.id().clone()).then(|| Root::Cycle(task.id().clone()))
                }
                Hold::Blocker(next) if !across.is_waiting(next) || next.state() == TaskState::Active => named
                    .insert(across.name(next))
                    .then(|| Root::Task(RelatedTask::seen_from(task.board(), next, crew))),
                Hold::Blocker(next) | Hold::Parent(next) => {
                    came_from.entry(across.name(next)).or_insert_with(|| {
                        queue.push_back(next);
                        across.name(held)
                    });
                    None
                }
                Hold::Decision(open) => {
                    Some(Root::Decision { id: open.id.clone(), question: open.asked.question.clone() })
                }
                Hold::Absent(id) => named
                    .insert(id.clone())
                    .then(|| Root::Task(RelatedTask::at_the_end_of(task.board(), id, across.target(held, id), crew))),
            };
            roots.extend(root.map(|root| (across.name(held), root)));
        }
    }
    if roots.is_empty() {
        return cycle_ahead(task).into_iter().collect();
    }
    let cause = |(last, root)| {
        let way = std::iter::successors(Some(last), |id| came_from.get(id).cloned());
        let mut through: Vec<TaskId> = way.take_while(|id| id != task.id()).collect();
        through.reverse();
        Cause::shortened(through, root)
    };
    roots.into_iter().take(MOST_CAUSES).map(cause).collect()
}

/// With no root every hold leads to another, so following any of them comes round.
fn cycle_ahead(task: BoardTask<'_>) -> Option<Cause> {
    let across = task.board().across();
    let mut through = Vec::new();
    let mut seen = HashSet::new();
    let mut held = task;
    loop {
        let (Hold::Blocker(next) | Hold::Parent(next)) = across.holds(held).next()? else { return None };
        if !seen.insert(across.name(next)) {
            return Some(Cause::shortened(through, Root::Cycle(across.name(next))));
        }
        through.push(across.name(next));
        held = next;
    }
}

impl Cause {
    fn shortened(mut through: Vec<TaskId>, root: Root) -> Self {
        let skipped = through.len().saturating_sub(MOST_STEPS);
        if skipped > 0 {
            through.drain(MOST_STEPS / 2..MOST_STEPS / 2 + skipped);
        }
        Self { through, skipped, root }
    }

    /// The way to the root in words, with a gap where it was shortened.
    pub fn way(&self) -> Vec<String> {
        let mut steps: Vec<String> = self.through.iter().map(ToString::to_string).collect();
        if self.skipped > 0 {
            steps.insert(steps.len() / 2, format!("{} more", crate::format::grouped(self.skipped as u64)));
        }
        steps
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::task::Task;
    use crate::task::testing::{board, chain, task, tasks};
    use crate::workspace::Tracker;

    #[track_caller]
    fn check(tasks: Vec<Task>, expected: &[&str]) {
        let describe = |cause: &Cause| {
            let root = match &cause.root {
                Root::Task(RelatedTask { id, found: None, .. }) => format!("{id} (absent)"),
                Root::Task(RelatedTask { id, found: Some(found), .. }) => match &found.on_it {
                    Some(on_it) => format!("{id} ({})", on_it.name),
                    None => id.to_string(),
                },
                Root::Decision { id, .. } => format!("{id}?"),
                Root::Cycle(id) => format!("{id} again"),
            };
            [cause.way(), vec![root]].concat().join(" > ")
        };
        let board = board(Tracker::Br, tasks);
        let causes = causes(board.get("x").unwrap(), &Crew::new(&[]));
        assert_eq!(causes.iter().map(describe).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn each_root_is_named_once_with_who_is_on_it() {
        let mut tasks = tasks("b blocks>a, c blocks>a blocks>gone, e blocks>c, x blocks>b parent-child>e");
        tasks.push(Task { assignee: Some("alpha".into()), ..task("a in_progress") });
        check(tasks, &["b > a (alpha)", "e > c > gone (absent)"]);
    }

    #[test]
    fn a_cycle_is_a_cause() {
        check(tasks("a blocks>x, x blocks>a"), &["a > x again"]);
        check(tasks("a blocks>b, b blocks>a, x blocks>a"), &["a > b > a again"]);
    }

    #[test]
    fn a_long_chain_shows_its_ends() {
        let tasks = [chain("blocks", 10), vec![task("x blocks>t9")]].concat();
        check(tasks, &["t9 > t8 > t7 > 3 more > t3 > t2 > t1 > t0"]);
    }

    #[test]
    fn a_free_task_has_none() {
        check(tasks("a closed, x blocks>a"), &[]);
    }
}
