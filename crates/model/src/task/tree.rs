//! The tasks that match a query, each under its parent.

use std::collections::HashSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::listing::find;
use super::{Board, BoardTask, LearnedOrder, TaskList, TaskQuery, TaskRow};
use crate::ids::TaskKey;

/// Tasks listed under their parents.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tree {
    /// One page of rows, each followed by those below it.
    pub list: TaskList,
    /// Where each of those rows hangs.
    pub branches: Vec<Branch>,
    /// How many rows there are on all pages.
    pub total: usize,
}

/// Where a row stands in a tree.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Branch {
    pub depth: usize,
    /// Whether any row is below it, or would be if it were not folded.
    pub has_rows: bool,
    /// Otherwise it is listed only for the sake of a row below it.
    pub is_a_match: bool,
}

/// A parent is listed even if only something below it matches. Parents come before their childless siblings.
pub fn tree(boards: &[Arc<Board>], query: &TaskQuery, folded: &[TaskKey], learned: &LearnedOrder) -> Tree {
    let (found, counts) = find(boards, query);
    let identity = |task: BoardTask<'_>| (std::ptr::from_ref(task.board()), task.position());
    let matches: HashSet<_> = found.iter().map(|&task| identity(task)).collect();
    let mut listed = HashSet::new();
    let mut roots = Vec::new();
    for task in found {
        let line = std::iter::successors(Some(task), |task| task.parent());
        let highest_new = line.take_while(|&task| listed.insert(identity(task))).last();
        roots.extend(highest_new.filter(|task| task.parent().is_none()));
    }

    let last_first = |tasks: &mut [(BoardTask<'_>, usize)]| {
        let is_leaf = |task: BoardTask<'_>| task.progress().is_none();
        tasks.sort_unstable_by(|&(a, _), &(b, _)| {
            is_leaf(b).cmp(&is_leaf(a)).then_with(|| learned.compare(b, a, query.sort))
        });
    };
    let mut stack: Vec<_> = roots.into_iter().map(|root| (root, 0)).collect();
    last_first(&mut stack);
    let page = query.offset..query.limit.map_or(usize::MAX, |limit| query.offset.saturating_add(limit));
    let mut tree = Tree { list: TaskList { rows: Vec::new(), counts }, branches: Vec::new(), total: 0 };
    while let Some((task, depth)) = stack.pop() {
        let mut children: Vec<_> = task
            .children()
            .filter(|&child| listed.contains(&identity(child)))
            .map(|child| (child, depth + 1))
            .collect();
        if page.contains(&tree.total) {
            tree.list.rows.push(TaskRow { reasons: learned.reasons(task), ..task.into() });
            let is_a_match = matches.contains(&identity(task));
            tree.branches.push(Branch { depth, has_rows: !children.is_empty(), is_a_match });
        }
        tree.total += 1;
        if !children.is_empty() && !folded.contains(&task.key()) {
            last_first(&mut children);
            stack.append(&mut children);
        }
    }
    tree
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::task::testing::{board, tasks};
    use crate::workspace::Tracker;

    #[track_caller]
    fn check(query: TaskQuery, folded: &[&str], expected: &[&str]) {
        let specs = "a, e closed, e1 parent-child>e, e2 parent-child>e, e2x parent-child>e2, e3 closed parent-child>e";
        let folded: Vec<_> = folded.iter().map(|&id| TaskKey { workspace: "shop".into(), id: id.into() }).collect();
        let tree = tree(&[Arc::new(board(Tracker::Br, tasks(specs)))], &query, &folded, &LearnedOrder::default());
        let lines = tree.list.rows.iter().zip(&tree.branches);
        assert_eq!(lines.map(|(row, at)| format!("{}{}", " ".repeat(at.depth), row.id)).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn a_match_brings_its_parents() {
        check(TaskQuery::default(), &[], &["e", " e2", "  e2x", " e1", "a"]);
        check(TaskQuery { search: "e2x".into(), ..TaskQuery::default() }, &[], &["e", " e2", "  e2x"]);
    }

    #[test]
    fn it_folds_and_pages() {
        check(TaskQuery::default(), &["e2"], &["e", " e2", " e1", "a"]);
        check(TaskQuery { offset: 2, limit: Some(2), ..TaskQuery::default() }, &[], &["  e2x", " e1"]);
    }
}
