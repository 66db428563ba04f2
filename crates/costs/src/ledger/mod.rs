//! Follows agents' logs into the database.

mod clues;
mod reader;
mod reading;
mod sources;

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use forge_agents::programs;
use forge_agents::usage::Lineage;
use forge_model::format::counted;
use forge_model::health::{Source, Warning};
use forge_model::spend::Progress;
use forge_store::ledger::LogState;
use forge_store::{Generation, Store, StoreError};
use tokio::sync::{mpsc, watch};

use reader::{FILES, LogReader};
pub use sources::Root;

const WARNING_LIMIT: usize = 20;

/// Knows how far each log has been read, and stores the calls in what is new.
#[derive(Debug)]
pub struct Ledger {
    store: Store,
    roots: Vec<Root>,
    logs: HashMap<String, LogState>,
    /// The database that `logs` is true of.
    generation: Generation,
    unreadable: Vec<Warning>,
    findings: usize,
    progress: watch::Sender<Progress>,
}

impl Ledger {
    /// The roots need not exist.
    pub fn new(store: Store, roots: Vec<Root>, progress: watch::Sender<Progress>) -> Self {
        Self {
            store,
            roots,
            logs: HashMap::default(),
            generation: Generation::default(),
            unreadable: Vec::new(),
            findings: 0,
            progress,
        }
    }

    /// For the next imports. What it has from any others stays.
    pub fn set_roots(&mut self, roots: Vec<Root>) {
        self.roots = roots;
    }

    /// Rises with each record and each read of a log. It tells that a report or a transcript may have changed.
    pub fn findings(&self) -> usize {
        self.findings
    }

    /// The folders that are read, with links resolved as the system's file events have them.
    pub fn roots(&self) -> Vec<Root> {
        let resolved = |root: &Root| Root {
            folder: root.folder.canonicalize().unwrap_or_else(|_| root.folder.clone()),
            home: forge_host::files::real_path(&root.home),
            ..root.clone()
        };
        self.roots.iter().map(resolved).collect()
    }

    /// Reads whatever is new in all logs.
    pub async fn import_all(&mut self) -> Result<(), StoreError> {
        let roots = self.roots();
        let (recalled, (found, problems)) =
            tokio::join!(self.recall(), forge_host::blocking(move || sources::find(&roots, None)));
        recalled?;
        self.unreadable.clear();
        let is_found: HashSet<&str> = found.iter().map(|log| log.name.as_str()).collect();
        let is_gone =
            |path: &&String| !is_found.contains(path.as_str()) && matches!(Path::new(path).try_exists(), Ok(false));
        let gone: Vec<String> = self.logs.keys().filter(is_gone).cloned().collect();
        self.read(found, problems).await?;
        for path in gone {
            self.store.forget_log(&path).await?;
            self.logs.remove(&path);
        }
        Ok(())
    }

    /// Loads how far each log was read, unless the database still says what this ledger knows.
    async fn recall(&mut self) -> Result<(), StoreError> {
        let generation = self.store.generation().await?;
        let known = (self.logs.len() as u64, self.logs.values().map(|log| log.size).fold(0, u64::saturating_add));
        if generation != self.generation || self.store.count_logs().await? != known {
            self.logs = self.store.logs().await?.into_iter().map(|log| (log.path.clone(), log)).collect();
            self.generation = generation;
            // Another process has read them first, which is news all the same.
            self.findings += 1;
        }
        Ok(())
    }

    /// Reads whatever is new in these files and folders.
    pub async fn import(&mut self, paths: Vec<PathBuf>) -> Result<(), StoreError> {
        if self.store.generation().await? != self.generation {
            return self.import_all().await;
        }
        let roots = self.roots();
        let (found, problems) = forge_host::blocking(move || sources::find(&roots, Some(&paths))).await;
        self.read(found, problems).await
    }

    async fn read(&mut self, found: Vec<sources::Log>, problems: Vec<Warning>) -> Result<(), StoreError> {
        let changed = found.into_iter().filter_map(|log| {
            let known = self.logs.get(&log.name);
            let has_changed =
                known.is_none_or(|known| (known.size, known.modified_nanos) != (log.size, log.modified_nanos));
            has_changed
                .then(|| (known.cloned().unwrap_or(LogState { path: log.name.clone(), ..LogState::default() }), log))
        });
        let changed: Vec<_> = changed.collect();
        let needs_lineage = changed.iter().any(|(_, log)| log.kind.has_lineage);
        let mut lineage = if needs_lineage { self.lineage() } else { Lineage::default() };
        let roots = self.roots.iter().filter(|root| changed.iter().any(|(_, log)| log.agent == root.agent));
        let mut homes: Vec<_> = roots.filter_map(|root| Some((root.agent?, root.home.clone()))).collect();
        homes.dedup();

        // Other threads parse while SQLite's writes.
        let (sender, mut batches) = mpsc::channel(1);
        let progress = self.progress.clone();
        let reading = forge_host::blocking(move || {
            for (agent, home) in homes {
                programs::of(agent).prepare_usage(&home, FILES, &mut lineage);
            }
            reading::read_all(changed, lineage, sender, &progress)
        });
        let Self { store, logs, findings, .. } = self;
        let writing = async move {
            while let Some(batch) = batches.recv().await {
                store.record(&batch.found, &batch.logs).await?;
                *findings += batch.found.len() + batch.logs.len();
                logs.extend(batch.logs.into_iter().map(|log| (log.path.clone(), log)));
            }
            Ok(())
        };
        let (failures, outcome) = tokio::join!(reading, writing);
        for warning in problems.into_iter().chain(failures) {
            if !self.unreadable.contains(&warning) {
                self.unreadable.push(warning);
            }
        }
        outcome
    }

    fn lineage(&self) -> Lineage {
        let mut lineage = Lineage::default();
        for root in self.roots().iter().filter(|root| root.logs.has_lineage) {
            let folder = root.folder.display().to_string();
            let restore = |log: &LogState| LogReader::restore(root.logs, log.path.as_ref(), log.reader.as_ref()?);
            for reader in self.logs.values().filter(|log| log.path.starts_with(&folder)).filter_map(restore) {
                reader.usage.share(&mut lineage);
            }
        }
        lineage
    }

    /// The logs that could not be read, or had lines that could not.
    pub fn warnings(&self) -> Vec<Warning> {
        let roots = self.roots();
        let is_ours = |log: &&LogState| {
            log.bad_lines > 0 && roots.iter().any(|root| Path::new(&log.path).starts_with(&root.folder))
        };
        let skipped = self.logs.values().filter(is_ours).filter_map(|log| {
            let what = if log.first_bad_line.is_some() { "line" } else { "record" };
            let others = match log.bad_lines - 1 {
                0 => String::new(),
                more => format!(" (and {} after it)", counted(more as usize, &format!("more {what}"))),
            };
            let start = if log.first_bad_line.is_some() { "This line" } else { "A record" };
            let message = format!("{start} is not counted: {}{others}", log.first_problem.as_ref()?);
            Some(Warning {
                line: log.first_bad_line,
                ..Warning::new(Source::Costs, message).in_file(Path::new(&log.path))
            })
        });
        let mut warnings: Vec<Warning> = self.unreadable.iter().cloned().chain(skipped).collect();
        warnings.sort_by(|a, b| a.file.cmp(&b.file));
        if warnings.len() > WARNING_LIMIT {
            let more = warnings.len() - WARNING_LIMIT;
            warnings.truncate(WARNING_LIMIT);
            warnings
                .push(Warning::new(Source::Costs, format!("{} with problems not listed", counted(more, "more log"))));
        }
        warnings
    }
}
