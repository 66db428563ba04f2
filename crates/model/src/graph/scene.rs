//! Turns a folded selection into nodes, arrows and groups.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::folding::{self, Home, rest_key};
use super::selection::{Item, Selection};
use super::{Arrow, GraphQuery, Group, Legend, Look, Node, NodeKind, Scene, touched_by_arrows};
use crate::format::shorten;
use crate::ids::{TaskKey, WorkspaceName};
use crate::task::Board;
use crate::worker::Crew;

const TITLE_LENGTH: usize = 160;

pub fn scene(boards: &[Arc<Board>], crew: &Crew<'_>, query: &GraphQuery) -> Scene {
    let selection = Selection::new(boards, query);
    let items = &selection.items;
    let homes = folding::homes(&selection, query);
    let is_epic = folding::epics(&selection);

    // In order of id, so that the layout does not change when a tracker reorders its file.
    let mut drawn: Vec<usize> = (0..items.len()).filter(|&place| homes[place] == Home::Own).collect();
    drawn.sort_by_key(|&place| natural_order(&items[place].key));
    let mut nodes: Vec<Node> = drawn.iter().map(|&place| node(&items[place], is_epic[place], crew)).collect();
    let mut node_of = vec![None; items.len()];
    for (index, &place) in drawn.iter().enumerate() {
        node_of[place] = Some(index);
    }
    let mut rests: BTreeMap<&WorkspaceName, usize> = BTreeMap::new();
    for (place, item) in items.iter().enumerate() {
        match homes[place] {
            Home::Epic(epic) => {
                node_of[place] = node_of[epic];
                node_of[epic].into_iter().for_each(|epic| nodes[epic].take_in(item));
            }
            Home::Rest => *rests.entry(&item.key.workspace).or_default() += 1,
            Home::Own | Home::LeftOut => {}
        }
    }

    let arrows = merged_arrows(&selection, &homes, &node_of);
    let epic_of = |index: usize| {
        let place = drawn[index];
        if is_epic[place] { Some(index) } else { items[place].epic.and_then(|epic| node_of[epic]) }
    };
    let groups = groups(&mut nodes, &arrows, epic_of, rests);
    let is_counted = |item: &Item<'_>| item.task.is_some() && !item.is_outside;
    let legend = Legend {
        tasks: items.iter().filter(|item| is_counted(item)).count(),
        left_out: items.iter().zip(&homes).filter(|(item, home)| is_counted(item) && **home == Home::LeftOut).count(),
        arrows_left_out: 0,
        critical_paths: selection.critical_paths,
    };
    Scene { nodes, arrows, groups, legend }
}

/// Length first, so that `.2` comes before `.10`.
fn natural_order(key: &TaskKey) -> (&WorkspaceName, usize, &str) {
    (&key.workspace, key.id.as_str().len(), key.id.as_str())
}

fn node(item: &Item<'_>, is_epic: bool, crew: &Crew<'_>) -> Node {
    let (title, kind) = match item.task {
        Some(task) => {
            let state = task.state();
            let priority = task.record().priority;
            let kind = NodeKind::Task { state, priority, on_it: crew.on(task), progress: task.progress() };
            (shorten(&task.record().title, TITLE_LENGTH), kind)
        }
        None if item.is_unloaded => ("Its workspace is not loaded".into(), NodeKind::Unknown),
        None if item.key.id.is_external() => ("Awaited from another project".into(), NodeKind::External),
        None => ("No such task".into(), NodeKind::Missing),
    };
    Node {
        hidden: is_epic.then_some(0),
        is_critical: item.critical.is_some(),
        in_cycle: item.in_cycle,
        is_match: item.is_match,
        is_outside: item.is_outside,
        ..Node::plain(item.key.clone(), title, kind)
    }
}

impl Node {
    fn plain(key: TaskKey, title: String, kind: NodeKind) -> Self {
        Self { key, title, kind, hidden: None, is_critical: false, in_cycle: false, is_match: false, is_outside: false }
    }

    fn take_in(&mut self, item: &Item<'_>) {
        *self.hidden.get_or_insert(0) += 1;
        self.is_critical |= item.critical.is_some();
        self.in_cycle |= item.in_cycle;
        self.is_match |= item.is_match;
    }
}

fn merged_arrows(selection: &Selection<'_>, homes: &[Home], node_of: &[Option<usize>]) -> Vec<Arrow> {
    let mut merged: BTreeMap<(usize, usize), Arrow> = BTreeMap::new();
    for arrow in &selection.arrows {
        let Some((from, to)) = node_of[arrow.from].zip(node_of[arrow.to]) else { continue };
        if from != to || (arrow.from == arrow.to && homes[arrow.from] == Home::Own) {
            let known = merged.entry((from, to)).or_insert(Arrow { from, to, look: Look::Satisfied, ..*arrow });
            known.look = known.look.max(arrow.look);
        }
    }
    merged.into_values().collect()
}

/// Sorts the nodes by epic, and those with no epic and no arrow by workspace. It adds a node for each workspace's `rests`.
fn groups(
    nodes: &mut Vec<Node>,
    arrows: &[Arrow],
    epic_of: impl Fn(usize) -> Option<usize>,
    rests: BTreeMap<&WorkspaceName, usize>,
) -> Vec<Group> {
    let has_arrow = touched_by_arrows(nodes.len(), arrows);
    let mut by_epic: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    let mut by_workspace: BTreeMap<WorkspaceName, Vec<usize>> = BTreeMap::new();
    for (workspace, count) in rests {
        let title = format!("Tasks in {workspace} with no arrow and no epic");
        by_workspace.insert(workspace.clone(), vec![nodes.len()]);
        nodes.push(Node { hidden: Some(count), ..Node::plain(rest_key(workspace), title, NodeKind::Rest) });
    }
    for index in 0..has_arrow.len() {
        match epic_of(index) {
            Some(epic) => by_epic.entry(epic).or_default().push(index),
            None if has_arrow[index] => {}
            None => by_workspace.entry(nodes[index].key.workspace.clone()).or_default().push(index),
        }
    }
    by_epic.retain(|&epic, members| members.len() > 1 || !has_arrow[epic]);
    let of_epics = by_epic.into_iter().map(|(epic, mut members)| {
        members.sort_by_key(|&member| member != epic);
        Group { heading: has_arrow[epic].then(|| nodes[epic].title.clone()), nodes: members }
    });
    let of_workspaces = by_workspace.into_iter().map(|(workspace, members)| {
        let is_led = nodes[members[0]].kind == NodeKind::Rest;
        Group { heading: (!is_led).then(|| format!("No arrow and no epic, in {workspace}")), nodes: members }
    });
    of_epics.chain(of_workspaces).collect()
}
