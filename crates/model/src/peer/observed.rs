//! What a node tells its subscribers. Cloning any of it is cheap, and nothing changes it once it is published.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::health::{Freshness, Warning};
use crate::host::Host;
use crate::ids::{RunId, WorkerId};
use crate::live::Topic;
use crate::planning::Planning;
use crate::privacy::Redact;
use crate::run::{AttemptStep, Run, RunInternals, TaskBranch};
use crate::showing;
use crate::spend::Progress;
use crate::spend::usage::Today;
use crate::task::Board;
use crate::worker::{Accounts, Fleet, Holding, Lost, Note, Restorable, Worker, plain_name};
use crate::workspace::FolderMap;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Update {
    pub observed: Arc<Observed>,
    pub recorded: Arc<Recorded>,
}

/// One machine at one moment.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Observed {
    pub places: Arc<Places>,
    pub accounts: Arc<Accounts>,
    /// Where workspaces were looked for. `None` until that has been done.
    pub searched: Option<Arc<[PathBuf]>>,
    pub boards: Vec<Arc<Board>>,
    /// Rises whenever `searched` or `boards` changes.
    pub task_changes: u64,
    pub folders: Arc<FolderMap>,
    pub workers: Arc<[Worker]>,
    pub workers_freshness: Freshness,
    pub fleet: Arc<Fleet>,
    /// People's pauses and corrections.
    pub notes: Arc<HashMap<WorkerId, Note>>,
    /// `None` until those from before this process began have been read.
    pub holdings: Option<Arc<[Holding]>>,
    pub runs: Arc<Running>,
    /// Where the work on tasks is, if no run did it.
    pub branches: Arc<[TaskBranch]>,
    /// The node's own day.
    pub today: Arc<Today>,
    pub today_freshness: Freshness,
    /// Rises whenever the ledger changes.
    pub ledger_changes: usize,
    /// How far a long import has got.
    pub progress: Option<Progress>,
    pub warnings: Arc<[Warning]>,
    /// The other machines that all of this covers. A node by itself has none.
    pub hosts: Arc<[Host]>,
}

/// Where a node looks for workers and their logs, for an empty page to say.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Places {
    pub home: PathBuf,
    pub current_folder: PathBuf,
    /// `None` for tmux's default server.
    pub tmux_socket: Option<PathBuf>,
    pub status_folder: PathBuf,
    /// Where it makes worktrees for workers.
    pub worktrees_folder: PathBuf,
    pub log_folders: Vec<PathBuf>,
}

impl Places {
    /// The folder with the worktrees of one project's workers.
    pub fn worktrees_of(&self, project: &Path) -> PathBuf {
        let name = plain_name(&project.file_name().unwrap_or_default().to_string_lossy());
        self.worktrees_folder.join(format!("{name}-{:08x}", crc32fast::hash(project.as_os_str().as_encoded_bytes())))
    }
}

/// The runs, as their journals have them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Running {
    pub are_read: bool,
    /// Oldest first.
    #[serde(serialize_with = "write_whole_runs", deserialize_with = "read_whole_runs")]
    pub all: Vec<Run>,
    pub latest_steps: HashMap<RunId, AttemptStep>,
    /// Oldest first.
    pub plannings: Vec<Arc<Planning>>,
    pub warnings: Vec<Warning>,
}

/// A run's own JSON is public, and leaves out its internals.
fn write_whole_runs<S: Serializer>(runs: &[Run], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(runs.iter().map(|run| (run, &run.inner)))
}

fn read_whole_runs<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Run>, D::Error> {
    let runs = Vec::<(Run, RunInternals)>::deserialize(deserializer)?;
    Ok(runs.into_iter().map(|(run, inner)| Run { inner, ..run }).collect())
}

/// What a node has written down about what it saw.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Recorded {
    pub is_read: bool,
    /// Rises whenever the feed changes, whichever process changed it.
    pub feed_changes: u64,
    pub lost: Vec<Lost>,
    pub restorable: Vec<Restorable>,
    /// Why nothing is being written.
    pub problem: Option<Warning>,
    /// Another server follows the same tmux server from this home.
    pub has_a_twin: bool,
}

impl Observed {
    /// Whether the first read of a topic's sources has ended, well or badly.
    pub fn has_read(&self, topic: Topic) -> bool {
        match topic {
            Topic::Tasks => {
                self.searched.is_some()
                    && self.boards.iter().all(|board| board.workspace.freshness != Freshness::Loading)
            }
            // A worker's row names its bead.
            Topic::Workers => {
                self.workers_freshness != Freshness::Loading && self.runs.are_read && self.has_read(Topic::Tasks)
            }
            Topic::Costs => self.today_freshness != Freshness::Loading,
            Topic::Health | Topic::Activity | Topic::Settings | Topic::Views => true,
        }
    }

    /// Whether every worker and every task is there, so that one which is missing has really gone.
    pub fn sees_all_workers(&self) -> bool {
        self.has_read(Topic::Workers) && self.workers_freshness == Freshness::Live
    }

    /// A database that cannot be used is one cause, and the ledger's warning then names it.
    pub fn has_lost_its_ledger(&self) -> bool {
        matches!(self.today_freshness, Freshness::Stale { .. } | Freshness::Unavailable)
    }
}

impl Redact for Observed {
    fn redacted(&self) -> Self {
        showing!(self => Self {
            places, accounts, searched, boards, task_changes, folders, workers_freshness, notes, holdings, today,
            today_freshness, ledger_changes, progress;
            workers: self.workers.redacted(),
            fleet: self.fleet.redacted(),
            runs: self.runs.redacted(),
            branches: self.branches.redacted(),
            warnings: self.warnings.redacted(),
            hosts: self.hosts.redacted(),
        })
    }
}

impl Redact for Running {
    fn redacted(&self) -> Self {
        let latest_steps = self.latest_steps.iter().map(|(run, step)| (run.clone(), step.redacted())).collect();
        showing!(self => Self { are_read, warnings; all: self.all.redacted(), latest_steps, plannings: Vec::new() })
    }
}
