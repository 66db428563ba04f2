//! What the dependency graph shows. Where it goes on the page is for `render::layout` to say.

mod folding;
mod scene;
mod selection;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

pub use scene::scene;

use crate::ids::{TaskKey, WorkspaceName};
use crate::task::{Priority, Progress, TaskState};
use crate::worker::OnIt;

/// The most nodes that are drawn. Past it epics fold, and then the least important tasks are left out.
pub const NODE_LIMIT: usize = 300;
pub const NODE_WIDTH: i32 = 216;
pub const NODE_HEIGHT: i32 = 60;

/// What the graph is asked to show.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct GraphQuery {
    pub scope: Scope,
    pub with_done: bool,
    /// Epics that stand for all below them.
    pub folded: Vec<TaskKey>,
    /// Epics that are not to fold by themselves.
    pub unfolded: Vec<TaskKey>,
    pub search: String,
}

/// Which tasks the graph starts from.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scope {
    #[default]
    Everything,
    Workspace(WorkspaceName),
    /// A task, all below it, and what they are directly connected to.
    Epic(TaskKey),
    /// A task, its children, and what lies a few steps before and after it.
    Around(TaskKey),
}

impl Scope {
    pub fn subject(&self) -> Option<&TaskKey> {
        match self {
            Self::Epic(task) | Self::Around(task) => Some(task),
            Self::Everything | Self::Workspace(_) => None,
        }
    }

    pub fn workspace(&self) -> Option<&WorkspaceName> {
        match self {
            Self::Workspace(name) => Some(name),
            _ => self.subject().map(|task| &task.workspace),
        }
    }
}

/// The graph before it is laid out.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Scene {
    pub nodes: Vec<Node>,
    pub arrows: Vec<Arrow>,
    /// Every node that has no arrow is in one of these.
    pub groups: Vec<Group>,
    pub legend: Legend,
}

/// What is said about a graph, beside it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Legend {
    /// One for each workspace that has one, longest first. Workspaces that are joined share theirs.
    pub critical_paths: Vec<CriticalPath>,
    /// How many tasks are in scope.
    pub tasks: usize,
    /// How many of them are neither drawn nor folded into a node, because of [`NODE_LIMIT`].
    pub left_out: usize,
    /// How many arrows are not drawn, because there are too many to follow.
    pub arrows_left_out: usize,
}

/// The longest chain of unfinished work in a workspace.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CriticalPath {
    /// Where it ends.
    pub workspace: WorkspaceName,
    /// Its first tasks.
    pub start: Vec<TaskKey>,
    pub length: usize,
}

/// One box of the graph.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Node {
    pub key: TaskKey,
    pub title: String,
    pub kind: NodeKind,
    /// For a node that can fold, how many tasks it stands for now.
    pub hidden: Option<usize>,
    pub is_critical: bool,
    pub in_cycle: bool,
    pub is_match: bool,
    /// It is out of scope, and drawn because something in scope is connected to it.
    pub is_outside: bool,
}

/// What a box of the graph stands for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum NodeKind {
    Task {
        state: TaskState,
        priority: Priority,
        on_it: Option<OnIt>,
        progress: Option<Progress>,
    },
    /// A target that no workspace has.
    Missing,
    /// `external:PROJECT:CAPABILITY`, which no task of that project stands for.
    External,
    /// A target in a workspace that is not loaded.
    Unknown,
    /// A workspace's tasks that have no arrow and no epic. Its id is empty.
    Rest,
}

/// From what must be done first to what waits for it. The ends are places in [`Scene::nodes`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Arrow {
    pub from: usize,
    pub to: usize,
    pub look: Look,
    /// It leads out of another workspace.
    pub is_across: bool,
}

/// For each of `count` nodes, whether any arrow touches it.
pub fn touched_by_arrows(count: usize, arrows: &[Arrow]) -> Vec<bool> {
    let mut has_arrow = vec![false; count];
    for arrow in arrows {
        (has_arrow[arrow.from], has_arrow[arrow.to]) = (true, true);
    }
    has_arrow
}

/// Where folding merges arrows, the last of these wins.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Look {
    Satisfied,
    Waiting,
    Critical,
    Cycle,
}

/// An epic and then its children, or a workspace's tasks that have no epic and no arrow.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Group {
    /// For a group whose epic does not lead it, since that has arrows of its own.
    pub heading: Option<String>,
    pub nodes: Vec<usize>,
}

/// A scene that has been laid out.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Drawing {
    pub nodes: Vec<Placed>,
    pub lines: Vec<Line>,
    pub frames: Vec<GroupFrame>,
    pub width: i32,
    pub height: i32,
    pub legend: Legend,
}

/// A node and where it is drawn.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Placed {
    pub node: Node,
    pub x: i32,
    pub y: i32,
}

/// An arrow as it is drawn. Its ends are positions in the list of nodes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Line {
    pub from: usize,
    pub to: usize,
    pub look: Look,
    pub is_across: bool,
    /// SVG path data.
    pub path: String,
}

/// The rectangle around a group.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct GroupFrame {
    pub heading: Option<String>,
    pub x: i32,
    pub y: i32,
    pub width: i32,
    pub height: i32,
}
