//! Decides which tasks get a node of their own.

use std::cmp::Reverse;

use super::selection::Selection;
use super::{GraphQuery, NODE_LIMIT, touched_by_arrows};
use crate::ids::{TaskKey, WorkspaceName};

/// In a larger graph, tasks with no arrow stay inside their epic until it is unfolded: they would bury the arrows.
const SMALL_GRAPH: usize = 48;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Home {
    Own,
    /// In the node of this item, which is an epic.
    Epic(usize),
    /// Among its workspace's tasks that have no arrow and no epic.
    Rest,
    LeftOut,
}

pub(super) fn rest_key(workspace: &WorkspaceName) -> TaskKey {
    TaskKey { workspace: workspace.clone(), id: "".into() }
}

/// Whether each item has another below it.
pub(super) fn epics(selection: &Selection<'_>) -> Vec<bool> {
    let mut is_epic = vec![false; selection.items.len()];
    for epic in selection.items.iter().filter_map(|item| item.epic) {
        is_epic[epic] = true;
    }
    is_epic
}

/// Where each item goes.
pub(super) fn homes(selection: &Selection<'_>, query: &GraphQuery) -> Vec<Home> {
    let items = &selection.items;
    let marked = |keys: &mut dyn Iterator<Item = &TaskKey>| {
        let mut is_marked = vec![false; items.len()];
        for place in keys.filter_map(|key| selection.place(key)) {
            is_marked[place] = true;
        }
        is_marked
    };
    let has_arrow = touched_by_arrows(items.len(), &selection.arrows);
    let folding = Folding {
        selection,
        query,
        is_epic: epics(selection),
        is_unfolded: marked(&mut query.unfolded.iter().chain(query.scope.subject())),
        has_arrow,
    };
    let mut is_folded = marked(&mut query.folded.iter());
    folding.fold_to_fit(&mut is_folded);
    let mut homes = folding.homes(&is_folded);
    folding.cut_to_fit(&mut homes);
    homes
}

struct Folding<'a> {
    selection: &'a Selection<'a>,
    query: &'a GraphQuery,
    is_epic: Vec<bool>,
    is_unfolded: Vec<bool>,
    has_arrow: Vec<bool>,
}

impl Folding<'_> {
    fn homes(&self, is_folded: &[bool]) -> Vec<Home> {
        let items = &self.selection.items;
        let mut homes: Vec<Home> = Vec::with_capacity(items.len());
        for (place, item) in items.iter().enumerate() {
            let stands_out = self.has_arrow[place] || self.is_epic[place] || item.is_match;
            let may_hide = items.len() > SMALL_GRAPH && !stands_out;
            homes.push(match item.epic {
                Some(epic) if homes[epic] != Home::Own => homes[epic],
                Some(epic) if is_folded[epic] || (may_hide && !self.is_unfolded[epic]) => Home::Epic(epic),
                None if may_hide && !self.query.unfolded.contains(&rest_key(&item.key.workspace)) => Home::Rest,
                _ => Home::Own,
            });
        }
        homes
    }

    /// Folds innermost epics, the fullest first and those on the critical path last, until the rest fits.
    fn fold_to_fit(&self, is_folded: &mut [bool]) {
        let items = &self.selection.items;
        let homes = self.homes(is_folded);
        let drawn = || (0..items.len()).filter(|&place| homes[place] == Home::Own);
        let mut excess = drawn().count().saturating_sub(NODE_LIMIT);
        let mut saving = vec![0; items.len()];
        let mut stays_open = self.is_unfolded.clone();
        let mut is_critical = vec![false; items.len()];
        for place in drawn() {
            let Some(epic) = items[place].epic else { continue };
            saving[epic] += 1;
            stays_open[epic] |= self.is_epic[place] || items[place].is_match;
            is_critical[epic] |= items[place].critical.is_some();
        }
        let mut candidates: Vec<usize> = drawn().filter(|&epic| saving[epic] > 0 && !stays_open[epic]).collect();
        candidates.sort_by_key(|&epic| (is_critical[epic], Reverse(saving[epic])));
        for epic in candidates {
            if excess == 0 {
                break;
            }
            is_folded[epic] = true;
            excess = excess.saturating_sub(saving[epic]);
        }
    }

    /// Keeps what was asked for, then the critical path, then epics and what holds up the most.
    fn cut_to_fit(&self, homes: &mut [Home]) {
        let items = &self.selection.items;
        let mut drawn: Vec<usize> = (0..items.len()).filter(|&place| homes[place] == Home::Own).collect();
        if drawn.len() <= NODE_LIMIT {
            return;
        }
        let mut steps: Vec<usize> = items.iter().map(|item| item.critical.unwrap_or(usize::MAX)).collect();
        for (place, home) in homes.iter().enumerate() {
            if let Home::Epic(epic) = *home {
                steps[epic] = steps[epic].min(steps[place]);
            }
        }
        drawn.sort_by_cached_key(|&place| {
            let item = &items[place];
            let is_asked_for = item.is_match || self.is_unfolded[place];
            let is_in_unfolded = item.epic.is_some_and(|epic| self.is_unfolded[epic]);
            let holds_up = item.task.map(|task| (task.downstream().waiting, task.score().total()));
            (!is_asked_for, steps[place], !is_in_unfolded, !self.is_epic[place], Reverse(holds_up))
        });
        for &place in &drawn[NODE_LIMIT..] {
            homes[place] = Home::LeftOut;
        }
        for place in 0..homes.len() {
            if matches!(homes[place], Home::Epic(epic) if homes[epic] == Home::LeftOut) {
                homes[place] = Home::LeftOut;
            }
        }
    }
}
