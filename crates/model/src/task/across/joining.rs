//! Follows each edge that leaves its workspace, and gives the boards at both ends what they need to cross it.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashSet};
use petgraph::unionfind::UnionFind;

use super::target::{Target, target};
use crate::ids::TaskId;
use crate::task::{Board, BoardTask, Downstream};
use crate::workspace::Tracker;

/// Boards that dependencies connect. They are kept here without their membership, so that no `Arc` holds itself.
#[derive(Debug)]
pub struct Group {
    pub(super) boards: Vec<Arc<Board>>,
    pub(super) links: Vec<Links>,
    /// For each board and position. Worked out on first use.
    pub downstream: OnceLock<Vec<Vec<Downstream>>>,
}

#[derive(Debug, Clone)]
pub struct Membership {
    pub group: Arc<Group>,
    pub index: usize,
}

/// One board's ends of the edges.
#[derive(Debug, Default)]
pub(super) struct Links {
    pub leads: HashMap<TaskId, Lead>,
    /// By position.
    pub dependants: HashMap<usize, Vec<Place>>,
    pub unheeded: HashMap<usize, Vec<TaskId>>,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Lead {
    To(Place),
    Unloaded,
}

/// A task within a group.
#[derive(Debug, Clone, Copy)]
pub(super) struct Place {
    pub board: usize,
    pub position: usize,
}

/// The boards, with each card freed of the targets that another workspace has done. A dropped task was not done.
pub fn settle_cards(boards: &[Arc<Board>]) -> Vec<Arc<Board>> {
    let settle = |board: &Arc<Board>| {
        if board.workspace.tracker != Tracker::Cards {
            return board.clone();
        }
        let is_done = |id: &&TaskId| {
            target(boards, board, id).task().is_some_and(|task| task.is_finished() && !task.record().is_dropped())
        };
        let provided: BTreeSet<TaskId> = board.outward().map(|(_, id)| id).filter(is_done).cloned().collect();
        if provided == board.set().provided { board.clone() } else { Arc::new(board.with_provided(provided)) }
    };
    boards.iter().map(settle).collect()
}

/// The boards, each knowing of those among them that it is connected to, and of no others.
pub fn join(boards: &[Arc<Board>]) -> Vec<Arc<Board>> {
    let alone = |board: &Arc<Board>| match board.membership() {
        Some(_) => Arc::new(board.with_membership(None)),
        None => board.clone(),
    };
    let mut boards: Vec<Arc<Board>> = boards.iter().map(alone).collect();
    let leads: Vec<HashMap<TaskId, Lead>> = boards.iter().map(|board| leads_of(&boards, board)).collect();
    let mut connected = UnionFind::new(boards.len());
    for (from, leads) in leads.iter().enumerate() {
        for lead in leads.values() {
            if let Lead::To(place) = lead {
                connected.union(from, place.board);
            }
        }
    }

    let with_leads = (0..boards.len()).filter(|&index| !leads[index].is_empty());
    for root in with_leads.map(|index| connected.find(index)).collect::<BTreeSet<_>>() {
        let members: Vec<usize> = (0..boards.len()).filter(|&index| connected.find(index) == root).collect();
        let group = Arc::new(Group::of(&members, &boards, &leads));
        for (index, &member) in members.iter().enumerate() {
            let membership = Membership { group: group.clone(), index };
            boards[member] = Arc::new(boards[member].with_membership(Some(membership)));
        }
    }
    boards
}

/// Their places are among all the `boards`.
fn leads_of(boards: &[Arc<Board>], own: &Board) -> HashMap<TaskId, Lead> {
    let lead = |id: &TaskId| match target(boards, own, id) {
        Target::Task(task) => {
            let board = boards.iter().position(|board| std::ptr::eq(&**board, task.board()))?;
            Some(Lead::To(Place { board, position: task.position() }))
        }
        Target::Unloaded => Some(Lead::Unloaded),
        Target::Gone | Target::Missing => None,
    };
    let ids: HashSet<&TaskId> = own.outward().map(|(_, id)| id).collect();
    ids.into_iter().filter_map(|id| Some((id.clone(), lead(id)?))).collect()
}

impl Group {
    /// `members` are places among all the `boards`, in order.
    fn of(members: &[usize], boards: &[Arc<Board>], leads: &[HashMap<TaskId, Lead>]) -> Self {
        let boards: Vec<Arc<Board>> = members.iter().map(|&member| boards[member].clone()).collect();
        let mut links: Vec<Links> = members.iter().map(|_| Links::default()).collect();
        for (index, &member) in members.iter().enumerate() {
            for (task, id) in boards[index].outward() {
                let Some(mut lead) = leads[member].get(id).copied() else { continue };
                let mut is_awaited = true;
                if let Lead::To(place) = &mut lead {
                    place.board = members.partition_point(|&other| other < place.board);
                    let dependant = Place { board: index, position: task.position() };
                    links[place.board].dependants.entry(place.position).or_default().push(dependant);
                    is_awaited = boards[place.board].visible(place.position).is_some_and(|one| !one.is_finished());
                }
                links[index].leads.insert(id.clone(), lead);
                if is_awaited && !task.board().set().provided.contains(id) {
                    links[index].note_wait(task, id);
                }
            }
        }
        Self { boards, links, downstream: OnceLock::new() }
    }
}

impl Links {
    /// Notes a wait that the tracker takes no notice of. As with any other, the task's children wait too.
    fn note_wait(&mut self, task: BoardTask<'_>, id: &TaskId) {
        let mut waits = vec![(task, id)];
        while let Some((task, id)) = waits.pop() {
            if task.is_finished() || task.blocked_by().contains(id) {
                continue;
            }
            let unheeded = self.unheeded.entry(task.position()).or_default();
            if unheeded.is_empty() {
                waits.extend(task.children().map(|child| (child, task.id())));
            }
            if !unheeded.contains(id) {
                unheeded.push(id.clone());
            }
        }
    }
}
