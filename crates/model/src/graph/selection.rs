//! Finds the tasks in a scope and the arrows between them, before any folding.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::{Arrow, CriticalPath, GraphQuery, Look, Scope};
use crate::ids::{TaskId, TaskKey};
use crate::only;
use crate::task::cycles::Groups;
use crate::task::listing::find;
use crate::task::{Board, BoardTask, Kind, StateFilter, TaskQuery, critical_path};

/// How many arrows a neighbourhood reaches in each direction.
const NEIGHBOURHOOD_STEPS: usize = 3;
const NAMED_CRITICAL_TASKS: usize = 30;

#[derive(Debug)]
pub(super) struct Item<'a> {
    pub key: TaskKey,
    /// `None` for a target that no workspace has.
    pub task: Option<BoardTask<'a>>,
    /// The nearest epic above it, which is always an earlier item.
    pub epic: Option<usize>,
    /// Its step on the critical path.
    pub critical: Option<usize>,
    pub in_cycle: bool,
    pub is_match: bool,
    pub is_outside: bool,
}

#[derive(Debug, Default)]
pub(super) struct Selection<'a> {
    pub items: Vec<Item<'a>>,
    pub arrows: Vec<Arrow>,
    pub critical_paths: Vec<CriticalPath>,
    places: HashMap<TaskKey, usize>,
}

impl<'a> Selection<'a> {
    pub fn new(boards: &'a [Arc<Board>], query: &GraphQuery) -> Self {
        let is_shown = |task: BoardTask<'_>| query.with_done || !task.is_finished();
        let mut selection = Self::default();
        let mut paths = Vec::new();
        for board in
            boards.iter().filter(|board| query.scope.workspace().is_none_or(|name| *name == board.workspace.name))
        {
            let in_scope = in_scope(board, &query.scope, is_shown);
            selection.add_members(board, &in_scope);
            // A neighbourhood shows the part of the workspace's path that runs through it.
            let is_around = matches!(query.scope, Scope::Around(_));
            paths.push(critical_path(board, |task| is_around || in_scope[task.position()]));
        }
        selection.add_arrows(boards, &query.scope, is_shown);
        let steps_by_family = selection.steps_by_family(&paths);
        selection.mark_critical(paths);
        selection.mark_arrows();
        selection.arrows.extend(steps_by_family);
        if !query.search.trim().is_empty() {
            let search = TaskQuery { state: StateFilter::All, search: query.search.clone(), ..TaskQuery::default() };
            for task in find(boards, &search).0 {
                if let Some(place) = selection.place(&task.key()) {
                    selection.items[place].is_match = true;
                }
            }
        }
        selection
    }

    pub fn place(&self, key: &TaskKey) -> Option<usize> {
        self.places.get(key).copied()
    }

    fn add(&mut self, key: TaskKey, task: Option<BoardTask<'a>>, epic: Option<usize>, is_outside: bool) -> usize {
        *self.places.entry(key).or_insert_with_key(|key| {
            let key = key.clone();
            self.items.push(Item { key, task, epic, critical: None, in_cycle: false, is_match: false, is_outside });
            self.items.len() - 1
        })
    }

    /// A task with children counts as an epic if it has that type, or if no epic is above it.
    fn add_members(&mut self, board: &'a Board, in_scope: &[bool]) {
        let mut epic_of_children = vec![None; board.size()];
        for task in board.parents_first() {
            let epic = task.parent().and_then(|parent| epic_of_children[parent.position()]);
            let own = in_scope[task.position()].then(|| self.add(task.key(), Some(task), epic, false));
            epic_of_children[task.position()] =
                own.filter(|_| epic.is_none() || task.record().kind == Kind::Epic).or(epic);
        }
    }

    fn add_arrows(&mut self, boards: &'a [Arc<Board>], scope: &Scope, is_shown: impl Fn(BoardTask<'_>) -> bool) {
        let members: Vec<(usize, BoardTask<'a>)> =
            self.items.iter().enumerate().filter_map(|(place, item)| Some((place, item.task?))).collect();
        let arrow = |from, to, is_across| Arrow { from, to, look: Look::Waiting, is_across };
        for (own, task) in members {
            let workspace = &task.board().workspace.name;
            for id in task.record().dependencies() {
                let (from, is_across) = match resolve(boards, task.board(), id) {
                    Target::Gone => continue,
                    Target::Task(target) if !is_shown(target) && !task.blocked_by().contains(id) => continue,
                    Target::Task(target) => {
                        let is_across = target.board().workspace.name != *workspace;
                        if matches!(scope, Scope::Around(_)) && !is_across && self.place(&target.key()).is_none() {
                            continue;
                        }
                        (self.add(target.key(), Some(target), None, true), is_across)
                    }
                    Target::Absent => {
                        let key = TaskKey { workspace: workspace.clone(), id: id.clone() };
                        (self.add(key, None, None, false), id.is_external())
                    }
                };
                self.arrows.push(arrow(from, own, is_across));
            }
            if matches!(scope, Scope::Epic(_)) {
                for dependant in task.dependants().filter(|&dependant| is_shown(dependant)) {
                    let to = self.add(dependant.key(), Some(dependant), None, true);
                    if self.items[to].is_outside {
                        self.arrows.push(arrow(own, to, false));
                    }
                }
            }
        }
    }

    /// Arrows for the steps of a path that are no dependency of the task's own, so that an arrow leads into each task.
    fn steps_by_family(&mut self, paths: &[Vec<BoardTask<'a>>]) -> Vec<Arrow> {
        let mut arrows = Vec::new();
        for step in paths.iter().flat_map(|path| path.windows(2)) {
            let earlier = step[0];
            let later = step[1];
            let is_in_scope = |&place: &usize| !self.items[place].is_outside;
            let Some(to) = self.place(&later.key()).filter(is_in_scope) else { continue };
            if !later.record().depends_on(earlier.id()) {
                let from = self.add(earlier.key(), Some(earlier), None, true);
                arrows.push(Arrow { from, to, look: Look::Critical, is_across: false });
            }
        }
        arrows
    }

    fn mark_critical(&mut self, mut paths: Vec<Vec<BoardTask<'a>>>) {
        paths.sort_by_key(|path| std::cmp::Reverse(path.len()));
        for path in paths {
            let Some(first) = path.first() else { continue };
            for (step, task) in path.iter().enumerate() {
                if let Some(place) = self.place(&task.key()) {
                    self.items[place].critical = Some(step);
                }
            }
            let start = path.iter().take(NAMED_CRITICAL_TASKS).map(|task| task.id().clone()).collect();
            self.critical_paths.push(CriticalPath { workspace: first.key().workspace, start, length: path.len() });
        }
    }

    fn mark_arrows(&mut self) {
        let groups = Groups::new(self.items.len(), self.arrows.iter().map(|arrow| (arrow.from, arrow.to)));
        for arrow in &mut self.arrows {
            let from = &self.items[arrow.from];
            let to = &self.items[arrow.to];
            let is_next_step = from.critical.is_some_and(|step| to.critical == Some(step + 1)) && !arrow.is_across;
            if groups.is_cyclic(arrow.from, arrow.to) {
                arrow.look = Look::Cycle;
                self.items[arrow.to].in_cycle = true;
            } else if is_next_step {
                arrow.look = Look::Critical;
            } else if from.task.is_some_and(BoardTask::is_finished) {
                arrow.look = Look::Satisfied;
            }
        }
    }
}

enum Target<'a> {
    Task(BoardTask<'a>),
    /// Deleted, or delivered by another project.
    Gone,
    Absent,
}

/// An id that the task's own store lacks is looked for in the others, and counts if just one of them has it.
fn resolve<'a>(boards: &'a [Arc<Board>], own: &'a Board, id: &TaskId) -> Target<'a> {
    if let Some(task) = own.get(id.as_str()) {
        return Target::Task(task);
    }
    if own.has_record(id.as_str()) || own.set().provided.contains(id) {
        return Target::Gone;
    }
    only(boards.iter().filter_map(|board| board.get(id.as_str()))).map_or(Target::Absent, Target::Task)
}

/// For each position on the board, whether its task is in scope. The scope's own task is, even when it is finished.
fn in_scope(board: &Board, scope: &Scope, is_shown: impl Fn(BoardTask<'_>) -> bool + Copy) -> Vec<bool> {
    let subject = scope.subject().and_then(|key| board.get(key.id.as_str()));
    let mut tasks: Vec<BoardTask<'_>> = subject.into_iter().collect();
    match (scope, subject) {
        (Scope::Everything | Scope::Workspace(_), _) => tasks.extend(board.tasks()),
        (Scope::Epic(_), _) => {
            let mut next = 0;
            while let Some(&task) = tasks.get(next) {
                tasks.extend(task.children());
                next += 1;
            }
        }
        (Scope::Around(_), Some(subject)) => {
            tasks.extend(subject.children());
            tasks.extend(within_reach(subject, |task| task.dependencies().filter(move |&next| is_shown(next))));
            tasks.extend(within_reach(subject, |task| task.dependants().filter(move |&next| is_shown(next))));
        }
        (Scope::Around(_), None) => {}
    }
    let mut in_scope = vec![false; board.size()];
    for task in tasks.into_iter().filter(|&task| is_shown(task)).chain(subject) {
        in_scope[task.position()] = true;
    }
    in_scope
}

fn within_reach<'a, I: Iterator<Item = BoardTask<'a>>>(
    from: BoardTask<'a>,
    step: impl Fn(BoardTask<'a>) -> I,
) -> Vec<BoardTask<'a>> {
    let mut reached = Vec::new();
    let mut edge = vec![from];
    let mut seen = HashSet::new();
    for _ in 0..NEIGHBOURHOOD_STEPS {
        edge = edge.into_iter().flat_map(&step).filter(|task| seen.insert(task.position())).collect();
        reached.extend(&edge);
    }
    reached
}
