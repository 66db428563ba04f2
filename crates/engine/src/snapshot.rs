//! The whole state at one moment. Cloning it is cheap, and nothing changes it once it is published.

use std::path::PathBuf;
use std::sync::Arc;

use forge_costs::Today;
use forge_model::Timestamp;
use forge_model::attention::Situation;
use forge_model::health::{Freshness, Source, Warning};
use forge_model::ids::{TaskKey, WorkerId, WorkspaceName};
use forge_model::live::{Revisions, Topic};
use forge_model::spend::{Limits, Progress, Standing};
use forge_model::task::{Board, BoardTask};
use forge_model::worker::{Fleet, Worker};
use forge_model::workspace::FolderMap;
use forge_tasks::Location;

use crate::Config;
use crate::state::{Records, Running};

#[derive(Debug, Clone)]
pub struct Snapshot {
    pub revisions: Revisions,
    pub config: Arc<Config>,
    /// Where workspaces were looked for. `None` until that has been done.
    pub searched: Option<Arc<[PathBuf]>>,
    pub boards: Vec<Arc<Board>>,
    /// Where each of `boards` is kept.
    pub stores: Arc<[Location]>,
    pub folders: Arc<FolderMap>,
    pub workers: Arc<[Worker]>,
    pub fleet: Arc<Fleet>,
    pub records: Arc<Records>,
    pub runs: Arc<Running>,
    pub workers_freshness: Freshness,
    pub today: Arc<Today>,
    pub today_freshness: Freshness,
    pub ledger_changes: usize,
    /// Counts the quarters of an hour. Each one is midnight somewhere, where open pages must ask for the new day.
    pub quarter: i64,
    pub progress: Option<Progress>,
    /// `None` until the ledger and the tasks have been read.
    pub standing: Option<Arc<Standing>>,
    pub warnings: Arc<[Warning]>,
}

impl Snapshot {
    pub fn workspaces(&self) -> impl Iterator<Item = (&Board, &Location)> {
        self.boards.iter().map(Arc::as_ref).zip(self.stores.iter())
    }

    pub fn workspace(&self, name: &WorkspaceName) -> Option<(&Board, &Location)> {
        self.workspaces().find(|(board, _)| board.workspace.name == *name)
    }

    pub fn situation(&self, now: Timestamp) -> Situation<'_> {
        let Self { boards, workers, workers_freshness, warnings, .. } = self;
        let Records { holdings, lost, snoozes, proposals, .. } = &*self.records;
        let standing = self.standing.as_deref().unwrap_or(Standing::none());
        let least_runaway = self.config.spending.allowances.runaway;
        Situation {
            boards,
            workers,
            workers_freshness,
            warnings,
            holdings,
            lost,
            snoozes,
            standing,
            least_runaway,
            runs: &self.runs.all,
            proposals,
            now,
        }
    }

    pub fn limits(&self) -> Limits {
        let Standing { budgets, subscriptions, windows, .. } = self.standing.as_deref().unwrap_or(Standing::none());
        let outlook = self.standing.as_ref().map(|standing| standing.outlook);
        Limits { budgets: budgets.clone(), subscriptions: subscriptions.clone(), windows: windows.clone(), outlook }
    }

    pub fn worker(&self, id: &WorkerId) -> Option<&Worker> {
        self.workers.iter().find(|worker| worker.id == *id)
    }

    pub fn task(&self, key: &TaskKey) -> Option<BoardTask<'_>> {
        self.workspace(&key.workspace)?.0.get(key.id.as_str())
    }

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
            Topic::Health | Topic::Activity => true,
        }
    }

    /// The warnings of one source, with those about the settings, which bear on all.
    pub fn warnings_of(&self, source: Source) -> Vec<Warning> {
        self.warnings.iter().filter(|warning| [source, Source::Config].contains(&warning.source)).cloned().collect()
    }
}
