//! Folds observations into snapshots. There is no I/O here, and the time is passed in.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use forge_costs::Today;
use forge_model::Timestamp;
use forge_model::access::Share;
use forge_model::activity::{self, Entry, Happened, Origin};
use forge_model::chat::Proposal;
use forge_model::health::{Freshness, Source, Warning};
use forge_model::ids::{CauseId, RunId, WorkerId};
use forge_model::live::{Revisions, Topic};
use forge_model::run::{AttemptStep, Run};
use forge_model::spend::{Progress, Standing};
use forge_model::task::Board;
use forge_model::worker::{self, Fleet, Holding, Lost, Note, Surroundings};
use forge_model::workspace::{self, Workspace};
use forge_tasks::{Discovery, Location, Reading};
use tokio::sync::mpsc;

use crate::{Config, ConfigError, Snapshot};

const TWIN: &str = "Another FORGE serves this home. Both work, but only that one records which task each worker is on";

/// All that can wake the engine.
#[derive(Debug)]
pub enum Event {
    Config(Result<Arc<Config>, ConfigError>),
    Workspaces {
        searched: Vec<PathBuf>,
        found: Discovery,
    },
    Tasks(Location, Reading),
    Fleet(Fleet),
    /// What the logs have added. It follows the fleet that it is about.
    News(Vec<(Origin, Happened)>),
    Records(Arc<Records>),
    Runs(Arc<Running>),
    AlertProblems(Vec<Warning>),
    Clock(Option<Warning>),
    Spend(Spend),
    Standing(Arc<Standing>),
    /// How far a long import has got.
    Progress(Option<Progress>),
    /// Someone wants to know when all the events before this one have been published.
    CaughtUp(mpsc::Sender<()>),
    Tick,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Spend {
    pub today: Arc<Today>,
    /// Rises whenever the ledger changes.
    pub findings: usize,
    pub freshness: Freshness,
    pub warnings: Vec<Warning>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Running {
    pub are_read: bool,
    /// Oldest first.
    pub all: Vec<Run>,
    pub latest_steps: HashMap<RunId, AttemptStep>,
    pub warnings: Vec<Warning>,
}

/// What `forge.db` holds about workers and the inbox.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Records {
    pub are_read: bool,
    pub notes: Arc<HashMap<WorkerId, Note>>,
    pub snoozes: HashMap<CauseId, Timestamp>,
    pub holdings: Vec<Holding>,
    pub lost: Vec<Lost>,
    pub proposals: Vec<Proposal>,
    /// Those that hold.
    pub shares: Vec<Share>,
    /// Rises whenever the feed changes.
    pub feed_changes: u64,
    pub problem: Option<Warning>,
    /// Another server follows the same tmux server from this home.
    pub has_a_twin: bool,
}

#[derive(Debug)]
pub struct State {
    current: Snapshot,
    /// About the settings as they were last saved, whether or not they are in use.
    config_problems: Vec<Warning>,
    found: Discovery,
    readings: BTreeMap<Location, Reading>,
    spend: Spend,
    alert_problems: Vec<Warning>,
    clock_problem: Option<Warning>,
    /// It waits until the workers can be put on their beads.
    news: Vec<(Origin, Happened)>,
    entries: Vec<Entry>,
}

impl State {
    pub fn new(config: Arc<Config>, now: Timestamp) -> Self {
        let config_problems = config.warnings();
        let current = Snapshot {
            revisions: Revisions::starting_at(now),
            config,
            searched: None,
            boards: Vec::new(),
            stores: Arc::default(),
            folders: Arc::default(),
            workers: Arc::default(),
            fleet: Arc::default(),
            records: Arc::default(),
            runs: Arc::default(),
            workers_freshness: Freshness::Loading,
            today: Arc::default(),
            today_freshness: Freshness::Loading,
            ledger_changes: 0,
            quarter: quarter(now),
            progress: None,
            standing: None,
            warnings: Arc::default(),
        };
        Self {
            current,
            config_problems,
            found: Discovery::default(),
            readings: BTreeMap::new(),
            alert_problems: Vec::new(),
            clock_problem: None,
            news: Vec::new(),
            entries: Vec::new(),
            spend: Spend::default(),
        }
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        Arc::new(self.current.clone())
    }

    /// Takes in an event, and says whether anything that people see has changed.
    pub fn apply(&mut self, event: Event, now: Timestamp) -> bool {
        let before = self.current.clone();
        let is_about_tasks = matches!(event, Event::Workspaces { .. } | Event::Tasks(..) | Event::Config(_));
        match event {
            Event::Config(Ok(config)) => {
                self.config_problems = config.warnings();
                self.current.config = config;
            }
            Event::Config(Err(error)) => self.config_problems = error.into_warnings(),
            Event::Workspaces { searched, found } => {
                self.readings.retain(|store, _| found.stores.contains_key(store));
                (self.current.searched, self.found) = (Some(searched.into()), found);
                self.list_workspaces(now);
            }
            Event::Tasks(store, reading) if self.found.stores.contains_key(&store) => {
                self.readings.insert(store, reading);
            }
            Event::Fleet(fleet) => self.current.fleet = Arc::new(fleet),
            Event::News(news) => self.news.extend(news),
            Event::Records(records) => self.current.records = records,
            Event::Runs(runs) => self.current.runs = runs,
            Event::AlertProblems(problems) => self.alert_problems = problems,
            Event::Clock(problem) => self.clock_problem = problem,
            Event::Spend(spend) => self.spend = spend,
            Event::Standing(standing) => self.current.standing = Some(standing),
            Event::Progress(progress) => self.current.progress = progress,
            Event::CaughtUp(waiter) => drop(waiter.try_send(())),
            Event::Tasks(..) | Event::Tick => {}
        }
        if is_about_tasks || !self.current.boards.iter().all(|board| board.holds_at(now)) {
            self.refresh_boards(before.config.scoring != self.current.config.scoring, now);
        }
        self.refresh_the_rest(now);
        self.note_changes(&before, now);
        for topic in Topic::ALL.into_iter().filter(|&topic| differs(topic, &before, &self.current)).collect::<Vec<_>>()
        {
            self.current.revisions.bump(topic);
        }
        // Actions go by the panes, whose processes can change with nothing to show for it.
        self.current.revisions != before.revisions
            || !Arc::ptr_eq(&self.current.fleet, &before.fleet)
            || self.current.records != before.records
    }

    /// What has happened since the last call, for the feed.
    pub fn take_entries(&mut self) -> Vec<Entry> {
        std::mem::take(&mut self.entries)
    }

    fn note_changes(&mut self, before: &Snapshot, now: Timestamp) {
        let after = &self.current;
        if after.has_read(Topic::Workers) {
            let stamp = |(origin, happened)| activity::stamp(&origin, happened, &after.workers, &after.boards, now);
            self.entries.extend(self.news.drain(..).filter_map(stamp));
        }
        // What is found at the start has not just happened.
        if before.has_read(Topic::Workers) && before.workers_freshness.has_data() {
            let fleets = [&*after.fleet, &*before.fleet];
            self.entries.extend(activity::worker_changes(&before.workers, fleets, &after.workers, now));
        }
        for (was, is) in before.boards.iter().zip(&after.boards).filter(|(was, is)| !Arc::ptr_eq(was.set(), is.set())) {
            if was.workspace.path == is.workspace.path
                && [was, is].iter().all(|board| board.workspace.freshness.has_data())
            {
                self.entries.extend(activity::task_changes(was, is, &before.workers, now));
            }
        }
    }

    /// Gives each store a name and a board, in the order of `found`.
    fn list_workspaces(&mut self, now: Timestamp) {
        let roots: Vec<&Path> = self.found.stores.keys().map(Location::root).collect();
        let names = workspace::unique_names(&roots);
        let folders = self.found.stores.values().zip(&names);
        let folders = folders.flat_map(|(users, name)| users.iter().map(|folder| (folder.clone(), name.clone())));
        self.current.folders = Arc::new(folders.collect());
        let board = |(root, name): (&Path, _)| {
            Arc::new(Board::new(Workspace::loading(name, root), Arc::default(), &self.current.config.scoring, now))
        };
        self.current.stores = self.found.stores.keys().cloned().collect();
        self.current.boards = roots.into_iter().zip(names).map(board).collect();
    }

    fn refresh_boards(&mut self, scoring_changed: bool, now: Timestamp) {
        for (store, board) in self.found.stores.keys().zip(&mut self.current.boards) {
            let Some(reading) = self.readings.get(store) else { continue };
            let workspace = Workspace {
                tracker: reading.tracker,
                writer: reading.writer.clone(),
                freshness: reading.freshness.clone(),
                ..board.workspace.clone()
            };
            let is_current =
                workspace == board.workspace && Arc::ptr_eq(&reading.set, board.set()) && board.holds_at(now);
            if scoring_changed || !is_current {
                *board = Arc::new(board.renewed(workspace, reading.set.clone(), &self.current.config.scoring, now));
            }
        }
    }

    fn refresh_the_rest(&mut self, now: Timestamp) {
        let current = &mut self.current;
        let around = Surroundings {
            patterns: &current.config.patterns,
            boards: &current.boards,
            folders: &current.folders,
            spend: self.spend.freshness.has_data().then_some(&self.spend.today.by_conversation),
            standing: current.standing.as_deref().unwrap_or(Standing::none()),
            runs: &current.runs.all,
            notes: &current.records.notes,
            holdings: &current.records.holdings,
            // While tmux cannot be seen its panes only seem silent, so their states stay as they were.
            now: if let Freshness::Stale { as_of } = current.fleet.freshness { as_of } else { now },
        };
        current.workers = worker::join(&current.fleet, around).into();
        current.workers_freshness = current.fleet.freshness.clone();
        current.today = self.spend.today.clone();
        current.ledger_changes = self.spend.findings;
        current.quarter = quarter(now);
        current.today_freshness = self.spend.freshness.clone();

        let of_stores = self.readings.values().flat_map(|reading| &reading.warnings);
        let twin = current.records.has_a_twin.then(|| Warning::new(Source::Workers, TWIN));
        let of_the_machine = self.config_problems.iter().chain(&self.clock_problem);
        let all = of_the_machine.chain(&self.found.warnings).chain(&current.fleet.warnings).chain(of_stores);
        // A database that cannot be used is one cause, which the ledger names too.
        let records_problem = current
            .records
            .problem
            .iter()
            .filter(|_| !matches!(self.spend.freshness, Freshness::Stale { .. } | Freshness::Unavailable));
        let of_costs = self.spend.warnings.iter().chain(&current.config.spending.problems);
        let mut warnings: Vec<Warning> = Vec::new();
        for warning in all
            .chain(of_costs)
            .chain(records_problem)
            .chain(&twin)
            .chain(&self.alert_problems)
            .chain(&current.runs.warnings)
        {
            if !warnings.iter().any(|known| {
                (&known.message, &known.file, known.line) == (&warning.message, &warning.file, warning.line)
            }) {
                warnings.push(warning.clone());
            }
        }
        current.warnings = warnings.into();
    }
}

fn quarter(now: Timestamp) -> i64 {
    now.as_second().div_euclid(15 * 60)
}

fn differs<'a>(topic: Topic, before: &'a Snapshot, after: &'a Snapshot) -> bool {
    match topic {
        Topic::Tasks => {
            before.searched != after.searched
                || !before.boards.iter().map(Arc::as_ptr).eq(after.boards.iter().map(Arc::as_ptr))
        }
        Topic::Workers => {
            let noted = |snapshot: &'a Snapshot| {
                let agents = snapshot.fleet.panes.iter().filter_map(|pane| pane.agent());
                let Records { notes, snoozes, holdings, lost, proposals, .. } = &*snapshot.records;
                (
                    notes,
                    snoozes,
                    holdings,
                    lost,
                    proposals,
                    agents.map(|process| &process.candidates).collect::<Vec<_>>(),
                )
            };
            before.workers != after.workers
                || before.quarter != after.quarter
                || !Arc::ptr_eq(&before.runs, &after.runs)
                || before.workers_freshness != after.workers_freshness
                || noted(before) != noted(after)
        }
        Topic::Activity => before.records.feed_changes != after.records.feed_changes,
        Topic::Costs => {
            let spend = |snapshot: &'a Snapshot| {
                let Snapshot { today, today_freshness, ledger_changes, progress, config, quarter, .. } = snapshot;
                (today, today_freshness, ledger_changes, progress, config, quarter)
            };
            let standing = |snapshot: &Snapshot| snapshot.standing.as_ref().map(Arc::as_ptr);
            // Receipts and metrics count them.
            let ended_runs = |snapshot: &Snapshot| snapshot.runs.all.iter().filter(|run| run.has_ended()).count();
            spend(before) != spend(after)
                || standing(before) != standing(after)
                || ended_runs(before) != ended_runs(after)
        }
        Topic::Health => before.warnings != after.warnings,
    }
}
