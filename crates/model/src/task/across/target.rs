//! What an edge names, when that is not in its own store.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::ids::TaskId;
use crate::only;
use crate::task::{Board, BoardTask};
use crate::workspace::Tracker;

/// Where a tracker's own settings say that other projects are. Each folder is a workspace's root.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Routes {
    /// `external_projects`, by name in lower case.
    pub projects: BTreeMap<String, String>,
    /// `routes.jsonl`, by an id's prefix with its hyphen.
    pub prefixes: BTreeMap<String, String>,
}

/// What an edge leads to.
#[derive(Debug, Clone, Copy)]
pub enum Target<'a> {
    Task(BoardTask<'a>),
    /// Deleted, or delivered by a project that is not shown.
    Gone,
    Missing,
    /// It is in a workspace that is not loaded, so nothing is known of it.
    Unloaded,
}

impl<'a> Target<'a> {
    pub fn task(self) -> Option<BoardTask<'a>> {
        if let Self::Task(task) = self { Some(task) } else { None }
    }

    pub(super) fn absent(own: &Board, id: &TaskId) -> Self {
        if own.set().provided.contains(id) { Self::Gone } else { Self::Missing }
    }
}

/// A target that says where it is.
enum Address<'a> {
    /// `external:PROJECT:CAPABILITY`
    Capability { project: &'a str, name: &'a str },
    /// A card's `WORKSPACE:ID`, which a bead has if it was exported from one.
    Qualified { workspace: &'a str, id: &'a str },
    /// A bead's id whose prefix has a route.
    Routed { folder: &'a str },
}

impl<'a> Address<'a> {
    fn of(own: &'a Board, id: &'a TaskId) -> Option<Self> {
        let halves = |text: &'a str| text.split_once(':').filter(|(place, name)| !place.is_empty() && !name.is_empty());
        if let Some(rest) = id.as_str().strip_prefix("external:") {
            return halves(rest).map(|(project, name)| Self::Capability { project, name });
        }
        if let Some((workspace, id)) = halves(id.as_str()) {
            return Some(Self::Qualified { workspace, id });
        }
        let prefix = id.as_str().split_inclusive('-').next()?;
        own.set().routes.prefixes.get(prefix).map(|folder| Self::Routed { folder })
    }

    fn board<'b>(&self, boards: &'b [Arc<Board>], own: &Board) -> Option<&'b Arc<Board>> {
        let at = |folder: &str| on_its_machine(boards, own).find(|board| folder_of(board) == folder);
        // A name grows when a namesake is loaded, so the folder's last parts count, and not the name of the moment.
        let named = |name: &str| {
            let fits = |spelling: fn(&str) -> String| {
                let has_it = |one: &&Arc<Board>| Path::new(&spelling(folder_of(one))).ends_with(spelling(name));
                only(on_its_machine(boards, own).filter(has_it))
            };
            fits(str::to_owned).or_else(|| fits(str::to_lowercase))
        };
        match *self {
            Self::Capability { project, .. } => match own.set().routes.projects.get(&project.to_lowercase()) {
                Some(folder) => at(folder),
                None => named(project),
            },
            Self::Qualified { workspace, .. } => named(workspace),
            Self::Routed { folder } => at(folder),
        }
    }
}

impl Board {
    /// Whether this target says that it is in another workspace.
    pub fn is_addressed_elsewhere(&self, id: &TaskId) -> bool {
        !self.has_record(id.as_str()) && Address::of(self, id).is_some()
    }
}

/// The machine that keeps a card judges whether it is ready, and it knows only its own workspaces.
fn on_its_machine<'a>(boards: &'a [Arc<Board>], own: &Board) -> impl Iterator<Item = &'a Arc<Board>> + use<'a> {
    let host = own.workspace.host();
    boards.iter().filter(move |board| board.workspace.host() == host)
}

/// Without its host.
fn folder_of(board: &Board) -> &str {
    let path = board.workspace.path.as_str();
    path.find('/').map_or(path, |start| &path[start..])
}

/// The workspace that a target says it is in, whether or not that has been read.
pub fn named_workspace<'a>(boards: &'a [Arc<Board>], own: &Board, id: &TaskId) -> Option<&'a Arc<Board>> {
    Address::of(own, id)?.board(boards, own)
}

pub(super) fn in_its_own_store<'a>(own: &'a Board, id: &TaskId) -> Option<Target<'a>> {
    own.has_record(id.as_str()).then(|| own.get(id.as_str()).map_or(Target::Gone, Target::Task))
}

/// What an edge of a task on the board `own` leads to.
pub fn target<'a>(boards: &'a [Arc<Board>], own: &'a Board, id: &TaskId) -> Target<'a> {
    if let Some(target) = in_its_own_store(own, id) {
        return target;
    }
    let found = match Address::of(own, id) {
        None if own.workspace.tracker == Tracker::Cards => None,
        // bd takes an id with another prefix even where no route says whose it is.
        None => only(on_its_machine(boards, own).filter_map(|board| board.get(id.as_str()))),
        Some(address) => match (address.board(boards, own), address) {
            (Some(board), address) if board.workspace.freshness.has_data() => match address {
                Address::Capability { name, .. } => provider(board, name),
                Address::Qualified { id, .. } => board.get(id),
                Address::Routed { .. } => board.get(id.as_str()),
            },
            _ if own.set().provided.contains(id) => None,
            _ => return Target::Unloaded,
        },
    };
    found.map_or_else(|| Target::absent(own, id), Target::Task)
}

/// `bd ship` finds the task labelled `export:NAME`, and labels it `provides:NAME`. A capability can also be a task's id.
fn provider<'a>(board: &'a Board, capability: &str) -> Option<BoardTask<'a>> {
    let has = |task: BoardTask<'_>, kind: &str| {
        task.record().labels.iter().any(|label| label.strip_prefix(kind) == Some(capability))
    };
    let labelled = board.tasks().filter(|&task| has(task, "provides:") || has(task, "export:"));
    let has_delivered = |task: BoardTask<'_>| task.is_finished() && has(task, "provides:");
    let best = labelled.min_by_key(|&task| (!has_delivered(task), task.is_finished(), task.id()));
    best.or_else(|| board.get(capability))
}
