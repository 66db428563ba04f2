//! Finds the tasks in a scope and the arrows between them, before any folding.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::{Arrow, CriticalPath, GraphQuery, Look, Scope};
use crate::ids::TaskKey;
use crate::task::across::Target;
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
    /// It is a target in a workspace that is not loaded.
    pub is_unloaded: bool,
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
            let (own, elsewhere): (Vec<_>, Vec<_>) =
                in_scope(board, &query.scope, is_shown).into_iter().partition(|&task| is_on(board, task));
            let mut in_scope = vec![false; board.size()];
            own.iter().for_each(|task| in_scope[task.position()] = true);
            selection.add_members(board, &in_scope);
            let path = match query.scope {
                // Workspaces that are joined share a path.
                Scope::Everything
                    if board.across().boards().next().is_some_and(|first| !std::ptr::eq(first, &**board)) =>
                {
                    continue;
                }
                // A neighbourhood shows the part of that path which runs through it.
                Scope::Everything | Scope::Around(_) => critical_path(board, |_| true),
                _ => critical_path(board, |task| is_on(board, task) && in_scope[task.position()]),
            };
            if query.scope != Scope::Everything {
                let steps =
                    path.iter().filter(|&&task| !is_on(board, task) && !matches!(query.scope, Scope::Around(_)));
                for &task in elsewhere.iter().chain(steps) {
                    // As the workspace itself has it, which knows what it is joined to.
                    let there = boards.iter().find(|board| is_on(board, task));
                    selection.add(task.key(), there.and_then(|board| board.visible(task.position())), None, true);
                }
            }
            paths.push(path);
        }
        selection.add_arrows(&query.scope, is_shown);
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
            self.items.push(Item {
                key,
                task,
                epic,
                critical: None,
                in_cycle: false,
                is_match: false,
                is_outside,
                is_unloaded: false,
            });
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

    fn add_arrows(&mut self, scope: &Scope, is_shown: impl Fn(BoardTask<'_>) -> bool) {
        let members: Vec<(usize, BoardTask<'a>)> =
            self.items.iter().enumerate().filter_map(|(place, item)| Some((place, item.task?))).collect();
        let arrow = |from, to, is_across| Arrow { from, to, look: Look::Waiting, is_across };
        for (own, task) in members {
            let board = task.board();
            let is_outside = self.items[own].is_outside;
            for id in task.record().dependencies() {
                let (from, is_across) = match board.across().target(task, id) {
                    Target::Gone => continue,
                    Target::Task(target) if !is_shown(target) && !task.blocked_by().contains(id) => continue,
                    Target::Task(target) => {
                        let is_across = !is_on(board, target);
                        let may_add = !is_outside && (is_across || !matches!(scope, Scope::Around(_)));
                        if !may_add && self.place(&target.key()).is_none() {
                            continue;
                        }
                        (self.add(target.key(), Some(target), None, true), is_across)
                    }
                    Target::Missing | Target::Unloaded if is_outside => continue,
                    absent @ (Target::Missing | Target::Unloaded) => {
                        let key = TaskKey { workspace: board.workspace.name.clone(), id: id.clone() };
                        let from = self.add(key, None, None, false);
                        self.items[from].is_unloaded = matches!(absent, Target::Unloaded);
                        (from, board.is_addressed_elsewhere(id))
                    }
                };
                self.arrows.push(arrow(from, own, is_across));
            }
            if matches!(scope, Scope::Epic(_)) && !is_outside {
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
            let is_drawn = self.place(&earlier.key()).is_some();
            let may_lead_in = |&place: &usize| is_drawn || !self.items[place].is_outside;
            let Some(to) = self.place(&later.key()).filter(may_lead_in) else { continue };
            let Some(later) = self.items[to].task else { continue };
            if later.board().across().dependencies(later).all(|on| on.key() != earlier.key()) {
                let from = self.add(earlier.key(), Some(earlier), None, true);
                arrows.push(Arrow { from, to, look: Look::Critical, is_across: !is_on(later.board(), earlier) });
            }
        }
        arrows
    }

    fn mark_critical(&mut self, mut paths: Vec<Vec<BoardTask<'a>>>) {
        paths.sort_by_key(|path| std::cmp::Reverse(path.len()));
        for path in paths {
            let Some(last) = path.last() else { continue };
            for (step, task) in path.iter().enumerate() {
                if let Some(place) = self.place(&task.key()) {
                    self.items[place].critical = Some(step);
                }
            }
            let start = path.iter().take(NAMED_CRITICAL_TASKS).map(|task| task.key()).collect();
            self.critical_paths.push(CriticalPath { workspace: last.key().workspace, start, length: path.len() });
        }
    }

    fn mark_arrows(&mut self) {
        let groups = Groups::new(self.items.len(), self.arrows.iter().map(|arrow| (arrow.from, arrow.to)));
        for arrow in &mut self.arrows {
            let from = &self.items[arrow.from];
            let to = &self.items[arrow.to];
            let is_next_step = from.critical.is_some_and(|step| to.critical == Some(step + 1));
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

fn is_on(board: &Board, task: BoardTask<'_>) -> bool {
    task.board().workspace.path == board.workspace.path
}

/// The tasks in scope, with those in other workspaces that belong in the picture. The scope's own task is there even when it is finished.
fn in_scope<'a>(
    board: &'a Board,
    scope: &Scope,
    is_shown: impl Fn(BoardTask<'_>) -> bool + Copy,
) -> Vec<BoardTask<'a>> {
    let across = board.across();
    let subject = scope.subject().and_then(|key| board.get(key.id.as_str()));
    let mut tasks: Vec<BoardTask<'_>> = match (scope, subject) {
        (Scope::Everything | Scope::Workspace(_), _) => board.tasks().collect(),
        (Scope::Epic(_), Some(subject)) => subject.with_descendants(),
        (Scope::Around(_), Some(subject)) => {
            let before = within_reach(subject, |task| across.dependencies(task).filter(move |&next| is_shown(next)));
            let after = within_reach(subject, |task| across.dependants(task).filter(move |&next| is_shown(next)));
            subject.children().chain(before).chain(after).collect()
        }
        (Scope::Epic(_) | Scope::Around(_), None) => Vec::new(),
    };
    tasks.retain(|&task| is_shown(task));
    if matches!(scope, Scope::Workspace(_) | Scope::Epic(_)) {
        let dependants = tasks.iter().flat_map(|&task| across.dependants(task));
        let elsewhere: Vec<_> = dependants.filter(|&task| !is_on(board, task) && is_shown(task)).collect();
        tasks.extend(elsewhere);
    }
    tasks.extend(subject);
    tasks
}

fn within_reach<'a, I: Iterator<Item = BoardTask<'a>>>(
    from: BoardTask<'a>,
    step: impl Fn(BoardTask<'a>) -> I,
) -> Vec<BoardTask<'a>> {
    let mut reached = Vec::new();
    let mut edge = vec![from];
    let mut seen = HashSet::new();
    for _ in 0..NEIGHBOURHOOD_STEPS {
        edge = edge.into_iter().flat_map(&step).filter(|task| seen.insert(task.key())).collect();
        reached.extend(&edge);
    }
    reached
}
