//! What the pages ask the server for. These types are internal; the public JSON is in `docs/api.md`.

use serde::{Deserialize, Serialize};

use crate::Timestamp;
use crate::action::{Action, Fields, Lack, Move, Offer, Prose, Seen};
use crate::activity::Entry;
use crate::attention::{InboxRow, Item};
use crate::forecast::Forecast;
use crate::graph::{Drawing, GraphQuery};
use crate::health::{Freshness, Warning};
use crate::host::Host;
use crate::ids::{AccountName, HostName, TaskKey, WorkerId};
use crate::own_views::ViewLink;
use crate::run::{Lane, TaskBranch};
use crate::spend::{CostReport, Limits, Progress, Receipt};
use crate::suggest::Suggestion;
use crate::task::{Ask, Branch, Happening, Related, RelatedTask, TaskList, TaskQuery, TaskRow, Weights};
use crate::worker::{Candidate, OnIt, Worker};
use crate::workspace::Workspace;

/// What every page shows around its own content.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    pub is_demo: bool,
    /// How many items are in the inbox.
    pub needs: usize,
    pub views: Vec<ViewLink>,
    pub warnings: Vec<Warning>,
}

/// How the Tasks page lays its tasks out.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Arrangement {
    #[default]
    List,
    Board,
    Tree,
}

/// What the Tasks page is asked to show.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TasksQuestion {
    pub query: TaskQuery,
    pub arrangement: Arrangement,
    /// The parents whose children the tree leaves out.
    pub folded: Vec<TaskKey>,
}

/// All that the Tasks page shows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TasksView {
    pub arrangement: Arrangement,
    pub list: TaskList,
    /// In a tree, where each row hangs.
    pub branches: Vec<Branch>,
    /// For each row, the actions on a selection that apply to it.
    pub offers: Vec<Vec<Offer>>,
    /// How many rows come before these. Past the last page it is that page's.
    pub offset: usize,
    /// How many rows there are on all pages.
    pub total: usize,
    /// Choices for the label filter.
    pub labels: Vec<String>,
    /// Whether the learned order beats the score in a workspace that is listed.
    pub has_a_learned_order: bool,
    /// In that order, what each workspace is sorted by, and why.
    pub learned_notes: Vec<String>,
    pub workspaces: Vec<Workspace>,
    /// Where workspaces were looked for, or `None` while that is under way.
    pub searched: Option<Vec<Folder>>,
}

/// A folder's path, and how to show it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Folder {
    /// What the server knows it by.
    pub path: String,
    /// Shortened, for reading only.
    pub shown: String,
}

/// All that the Workers page lists.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WorkersView {
    pub workers: Vec<Worker>,
    pub freshness: Freshness,
    /// Where workers were looked for.
    pub searched: Vec<String>,
    /// The other machines. With none, a page says nothing of hosts.
    pub hosts: Vec<Host>,
}

/// Today's spend, for the overview.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SpendView {
    pub by_model: CostReport,
    pub freshness: Freshness,
    /// The time zone whose day this is.
    pub zone: String,
    /// Where logs were looked for.
    pub searched: Vec<String>,
    pub progress: Option<Progress>,
}

/// All that the first page shows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Overview {
    /// It was made for a cookie alone, and lacks what only the page's key gives.
    pub is_cut_down: bool,
    pub inbox: Vec<InboxRow>,
    pub snoozed: Vec<Item>,
    pub workers: WorkersView,
    /// The best of the ready tasks.
    pub ready: TasksView,
    pub spend: SpendView,
    pub limits: Limits,
    pub lanes: Vec<Lane>,
    /// Only those that have a worker, each with its item of attention.
    pub suggestions: Vec<(Suggestion, Item)>,
}

/// All that a worker's panel shows, apart from its screen.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WorkerDetail {
    /// `None` once it has gone.
    pub worker: Option<Worker>,
    /// Of what tmux shows. A worker with no pane is always live.
    pub freshness: Freshness,
    pub takes_keys: bool,
    pub takes_messages: bool,
    /// Its agent could say how full its context is.
    pub lacks_a_status_line: bool,
    pub candidates: Vec<Candidate>,
    pub is_corrected: bool,
    /// Newest first. `None` if the feed cannot be read.
    pub timeline: Option<Vec<Entry>>,
}

/// One page of the activity feed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FeedView {
    /// Newest first.
    pub entries: Vec<Entry>,
    pub has_more: bool,
    /// Of the whole feed. `None` if it cannot be read.
    pub length: Option<usize>,
    /// Choices for the filter.
    pub workers: Vec<String>,
    /// The id that the filter has, with its worker's name.
    pub chosen_worker: Option<(WorkerId, String)>,
}

impl FeedView {
    pub const PAGE: usize = 100;
}

/// What the form that starts workers offers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SpawnChoices {
    pub launchers: Vec<LauncherChoice>,
    pub workspaces: Vec<String>,
    pub running: usize,
    pub most: usize,
    /// The same choices on each other machine that answers, with the workspaces that it has.
    pub hosts: Vec<(HostName, SpawnChoices)>,
}

/// One way to start a worker.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LauncherChoice {
    pub name: String,
    pub title: String,
    pub models: Vec<String>,
    /// Empty unless there are several.
    pub accounts: Vec<AccountName>,
}

/// All that the Graph page shows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GraphView {
    /// What this answers, which the URL may be ahead of.
    pub query: GraphQuery,
    pub drawing: Drawing,
    pub workspaces: Vec<Workspace>,
    /// Choices for the scope.
    pub epics: Vec<(TaskKey, String)>,
}

/// Markup that the server has made from Markdown, and that is safe to put in a page.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct SafeHtml(pub String);

/// All that a task's panel shows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TaskDetail {
    pub row: TaskRow,
    pub workspace: Workspace,
    /// The most that each part of the score could be.
    pub weights: Weights,
    pub parent: Option<RelatedTask>,
    pub on_it: Option<OnIt>,
    pub related: Related,
    /// What the edit form starts from.
    pub fields: Fields,
    pub prose: Vec<(Prose, SafeHtml)>,
    pub close_reason: Option<String>,
    /// The latest ones, oldest first.
    pub comments: Vec<ShownComment>,
    pub comment_count: usize,
    pub history: Vec<Happening>,
    pub seen: Seen,
    pub moves: Vec<Move>,
    /// What keeps a draft card from being validated.
    pub lack: Option<Lack>,
    pub is_deferred: bool,
    /// `None` while the ledger cannot be read.
    pub receipt: Option<Receipt>,
    /// For a parent with work left.
    pub forecast: Option<Forecast>,
    pub asks: Vec<Ask>,
    /// Its latest.
    pub run: Option<Lane>,
    pub can_be_run: bool,
    pub branches: Vec<TaskBranch>,
}

/// A comment, with its Markdown rendered.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ShownComment {
    pub author: Option<String>,
    pub at: Option<Timestamp>,
    pub html: SafeHtml,
}

/// A line of the command palette.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Hit {
    pub label: String,
    pub hint: String,
    pub target: Target,
}

impl Hit {
    pub fn fits(&self, words: &str) -> bool {
        let own = self.label.to_lowercase();
        words.to_lowercase().split_whitespace().all(|word| own.contains(word))
    }
}

/// What choosing a line of the palette does.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Target {
    Page(String),
    Task(TaskKey),
    Worker(WorkerId),
    Act(Box<Action>),
    NewTask(Vec<Workspace>),
    Spawn,
    Share,
    Help,
    Theme(String),
}
