//! Folds observations into snapshots. There is no I/O here, and the time is passed in.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use forge_model::Timestamp;
use forge_model::activity::{self, Entry, Happened, Origin};
use forge_model::health::{Freshness, Warning};
use forge_model::ids::WorkerId;
use forge_model::live::Topic;
use forge_model::peer::{Observed, Places, Running};
use forge_model::run::TaskBranch;
use forge_model::spend::Progress;
use forge_model::spend::usage::Today;
use forge_model::task::{Board, across};
use forge_model::worker::{self, Fleet, Holding, Note, Surroundings};
use forge_model::workspace::{self, Workspace};
use forge_settings::Config;
use forge_tasks::{Discovery, Location, Reading};

use crate::neighbours::workspace_as_read;
use crate::snapshot::Snapshot;

/// What a source has seen.
#[derive(Debug)]
pub enum Event {
    Workspaces {
        searched: Vec<PathBuf>,
        found: Discovery,
    },
    Tasks(Location, Reading),
    /// Workspaces that are read for their dependencies alone, and not shown.
    Neighbours(Vec<Arc<Board>>),
    Fleet(Fleet),
    /// What the logs have added. It follows the fleet that it is about.
    News(Vec<(Origin, Happened)>),
    Notes(Result<Arc<HashMap<WorkerId, Note>>, Warning>),
    /// What was recorded before this process began. From then on the state works them out.
    Holdings(Vec<Holding>),
    Runs(Arc<Running>),
    Branches(Arc<[TaskBranch]>),
    Clock(Option<Warning>),
    /// Why spans are not being sent.
    Traces(Option<Warning>),
    Spend(Spend),
    /// The ledger has changed with no import: a conversation's stretches, what a search finds, or an account's usage.
    History,
    /// How far a long import has got.
    Progress(Option<Progress>),
    /// The settings have changed, or a command has read all that it wants.
    Tick,
}

/// What the last import of the agents' logs came to.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Spend {
    pub today: Arc<Today>,
    /// Rises whenever the ledger changes.
    pub findings: usize,
    pub freshness: Freshness,
    pub warnings: Vec<Warning>,
}

#[derive(Debug)]
pub struct State {
    current: Observed,
    config: Arc<Config>,
    stores: Arc<[Location]>,
    found: Discovery,
    readings: BTreeMap<Location, Reading>,
    /// The boards before they are joined, each as its own store has it.
    separate: Vec<Arc<Board>>,
    neighbours: Arc<[Arc<Board>]>,
    spend_warnings: Vec<Warning>,
    /// How many of the ledger's changes were those of [`Event::History`].
    history_changes: usize,
    notes_problem: Option<Warning>,
    clock_problem: Option<Warning>,
    traces_problem: Option<Warning>,
    /// It waits here until the workers that it is about are known.
    news: Vec<(Origin, Happened)>,
}

impl State {
    pub fn new(config: Arc<Config>, places: Places) -> Self {
        Self {
            current: Observed { places: Arc::new(places), accounts: config.accounts.clone(), ..Observed::default() },
            config,
            stores: Arc::default(),
            found: Discovery::default(),
            readings: BTreeMap::new(),
            separate: Vec::new(),
            neighbours: Arc::default(),
            spend_warnings: Vec::new(),
            history_changes: 0,
            notes_problem: None,
            clock_problem: None,
            traces_problem: None,
            news: Vec::new(),
        }
    }

    pub fn snapshot(&self) -> Snapshot {
        Snapshot {
            observed: Arc::new(self.current.clone()),
            config: self.config.clone(),
            stores: self.stores.clone(),
            neighbours: self.neighbours.clone(),
        }
    }

    /// Takes in an event, and says whether anything has changed. It `is_in_step` if no source is far behind the others.
    pub fn apply(&mut self, event: Event, is_in_step: bool, config: Arc<Config>, now: Timestamp) -> bool {
        let before = self.current.clone();
        let earlier_config = std::mem::replace(&mut self.config, config);
        let is_config_new = !Arc::ptr_eq(&earlier_config, &self.config);
        let is_about_tasks = is_config_new || matches!(event, Event::Workspaces { .. } | Event::Tasks(..));
        self.current.accounts = self.config.accounts.clone();
        let separate = [&self.separate[..], &self.neighbours].concat();
        self.take_in(event, now);
        if is_about_tasks || !self.current.boards.iter().all(|board| board.holds_at(now)) {
            self.refresh_boards(earlier_config.scoring != self.config.scoring, now);
        }
        let all = || self.separate.iter().chain(self.neighbours.iter());
        let has_same_boards = separate.iter().map(Arc::as_ptr).eq(all().map(Arc::as_ptr));
        if !has_same_boards {
            self.current.boards = across::join(&across::settle_cards(&all().cloned().collect::<Vec<_>>()));
            self.current.boards.truncate(self.separate.len());
        }
        if !has_same_boards || before.searched != self.current.searched {
            self.current.task_changes += 1;
        }
        self.join_workers(now);
        if is_in_step && self.update_holdings() {
            self.join_workers(now);
        }
        self.gather_warnings();
        is_config_new || differs(&before, &self.current)
    }

    /// What the agents have done since the last call, for the feed.
    pub fn take_news(&mut self, now: Timestamp) -> Vec<Entry> {
        let current = &self.current;
        if !current.has_read(Topic::Workers) {
            return Vec::new();
        }
        let stamp = |(origin, happened)| activity::stamp(&origin, happened, &current.workers, &current.boards, now);
        self.news.drain(..).filter_map(stamp).collect()
    }

    fn take_in(&mut self, event: Event, now: Timestamp) {
        let current = &mut self.current;
        match event {
            Event::Workspaces { searched, found } => {
                self.readings.retain(|store, _| found.stores.contains_key(store));
                current.searched = Some(searched.into());
                self.found = found;
                self.list_workspaces(now);
            }
            Event::Tasks(store, reading) if self.found.stores.contains_key(&store) => {
                self.readings.insert(store, reading);
            }
            Event::Neighbours(boards) => self.neighbours = boards.into(),
            Event::Fleet(fleet) => {
                current.workers_freshness = fleet.freshness.clone();
                current.fleet = Arc::new(fleet);
            }
            Event::News(news) => self.news.extend(news),
            Event::Notes(Ok(notes)) => {
                current.notes = notes;
                self.notes_problem = None;
            }
            Event::Notes(Err(problem)) => self.notes_problem = Some(problem),
            Event::Holdings(holdings) => current.holdings = Some(holdings.into()),
            Event::Runs(runs) => current.runs = runs,
            Event::Branches(branches) => current.branches = branches,
            Event::Clock(problem) => self.clock_problem = problem,
            Event::Traces(problem) => self.traces_problem = problem,
            Event::Spend(spend) => {
                current.today = spend.today;
                current.today_freshness = spend.freshness;
                current.ledger_changes = spend.findings + self.history_changes;
                self.spend_warnings = spend.warnings;
            }
            Event::History => {
                self.history_changes += 1;
                current.ledger_changes += 1;
            }
            Event::Progress(progress) => current.progress = progress,
            Event::Tasks(..) | Event::Tick => {}
        }
    }

    /// Gives each store a name and a board, in the order of `found`.
    fn list_workspaces(&mut self, now: Timestamp) {
        let roots: Vec<&Path> = self.found.stores.keys().map(Location::root).collect();
        let names = workspace::unique_names(&roots);
        let folders = self.found.stores.values().zip(&names);
        let folders = folders.flat_map(|(users, name)| users.iter().map(|folder| (folder.clone(), name.clone())));
        let of_workers =
            roots.iter().zip(&names).map(|(root, name)| (self.current.places.worktrees_of(root), name.clone()));
        self.current.folders = Arc::new(folders.chain(of_workers).collect());
        let board = |(root, name): (&Path, _)| {
            Arc::new(Board::new(Workspace::loading(name, root), Arc::default(), &self.config.scoring, now))
        };
        self.stores = self.found.stores.keys().cloned().collect();
        self.separate = roots.into_iter().zip(names).map(board).collect();
    }

    fn refresh_boards(&mut self, scoring_changed: bool, now: Timestamp) {
        for (store, board) in self.found.stores.keys().zip(&mut self.separate) {
            let Some(reading) = self.readings.get(store) else { continue };
            let workspace = workspace_as_read(&board.workspace, reading);
            let is_current =
                workspace == board.workspace && Arc::ptr_eq(&reading.set, board.set()) && board.holds_at(now);
            if scoring_changed || !is_current {
                *board = Arc::new(board.renewed(workspace, reading.set.clone(), &self.config.scoring, now));
            }
        }
    }

    fn join_workers(&mut self, now: Timestamp) {
        let current = &mut self.current;
        let around = Surroundings {
            patterns: &self.config.patterns,
            boards: &current.boards,
            folders: &current.folders,
            spend: current.today_freshness.has_data().then_some(&current.today.by_conversation),
            runs: &current.runs.all,
            notes: &current.notes,
            holdings: current.holdings.as_deref().unwrap_or_default(),
            // While tmux cannot be seen its panes only seem silent, so their states stay as they were.
            now: if let Freshness::Stale { as_of } = current.fleet.freshness { as_of } else { now },
        };
        current.workers = worker::join(&current.fleet, around).into();
    }

    /// Says whether they have changed.
    fn update_holdings(&mut self) -> bool {
        let current = &mut self.current;
        let Some(earlier) = &current.holdings else { return false };
        if !current.sees_all_workers() {
            return false;
        }
        let holdings = worker::holdings(earlier, &current.workers, &current.fleet, &current.boards, &current.notes);
        if holdings[..] == earlier[..] {
            return false;
        }
        current.holdings = Some(holdings.into());
        true
    }

    fn gather_warnings(&mut self) {
        let current = &self.current;
        let mut warnings: Vec<&Warning> = self.clock_problem.iter().collect();
        warnings.extend(&self.found.warnings);
        warnings.extend(&current.fleet.warnings);
        warnings.extend(self.readings.values().flat_map(|reading| &reading.warnings));
        warnings.extend(&self.spend_warnings);
        if !current.has_lost_its_ledger() {
            warnings.extend(&self.notes_problem);
        }
        warnings.extend(&current.runs.warnings);
        warnings.extend(&self.traces_problem);
        self.current.warnings = warnings.into_iter().cloned().collect();
    }
}

fn differs(before: &Observed, after: &Observed) -> bool {
    before.task_changes != after.task_changes
        // Actions go by the panes, whose processes can change with nothing to show for it.
        || !Arc::ptr_eq(&before.fleet, &after.fleet)
        || !Arc::ptr_eq(&before.runs, &after.runs)
        || before.workers != after.workers
        || before.branches != after.branches
        || before.notes != after.notes
        || before.holdings != after.holdings
        || before.today != after.today
        || before.today_freshness != after.today_freshness
        || before.ledger_changes != after.ledger_changes
        || before.progress != after.progress
        || before.warnings != after.warnings
}
