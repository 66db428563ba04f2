//! Follows agents' logs into the database.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use forge_agents::claude;
use forge_host::files::{self, MIB, Stamp};
use forge_host::follow::{Follower, LINE_LIMIT, Line, Position};
use forge_model::Timestamp;
use forge_model::format::counted;
use forge_model::health::{Source, Warning};
use forge_model::spend::Call;
use forge_store::ledger::LogState;
use forge_store::{Store, StoreError};
use tokio::sync::mpsc;
use walkdir::WalkDir;

/// Calls in one transaction: enough to be quick, few enough not to keep another writer waiting.
const BATCH_CALLS: usize = 4000;
const WARNING_LIMIT: usize = 20;

#[derive(Debug)]
pub struct Ledger {
    store: Store,
    roots: Vec<PathBuf>,
    logs: HashMap<String, LogState>,
    unreadable: Vec<Warning>,
}

/// Calls, and the read positions that follow them.
#[derive(Default)]
struct Batch {
    calls: Vec<Call>,
    logs: Vec<LogState>,
}

impl Ledger {
    /// `roots` are trees of Claude Code transcripts. They need not exist.
    pub fn new(store: Store, roots: Vec<PathBuf>) -> Self {
        Self { store, roots, logs: HashMap::new(), unreadable: Vec::new() }
    }

    /// The trees that are read, with links resolved as the system's file events have them.
    pub fn roots(&self) -> Vec<PathBuf> {
        self.roots.iter().map(|root| root.canonicalize().unwrap_or_else(|_| root.clone())).collect()
    }

    /// Reads whatever is new in all logs.
    pub async fn import_all(&mut self) -> Result<(), StoreError> {
        self.logs = self.store.logs().await?.into_iter().map(|log| (log.path.clone(), log)).collect();
        self.unreadable.clear();
        self.import(self.roots()).await?;
        let known: Vec<String> = self.logs.keys().cloned().collect();
        let is_gone = |path: &String| matches!(Path::new(path).try_exists(), Ok(false));
        for path in forge_host::blocking(move || known.into_iter().filter(is_gone).collect::<Vec<_>>()).await {
            self.store.forget_log(&path).await?;
            self.logs.remove(&path);
        }
        Ok(())
    }

    /// Reads whatever is new in these files and folders.
    pub async fn import(&mut self, paths: Vec<PathBuf>) -> Result<(), StoreError> {
        let (found, problems) = forge_host::blocking(move || find_logs(&paths)).await;
        let changed = found.into_iter().filter_map(|(path, stamp)| {
            let name = path.display().to_string();
            let state = self.logs.get(&name).cloned().unwrap_or(LogState { path: name, ..LogState::default() });
            ((state.size, state.modified_nanos) != (stamp.size, nanos(stamp))).then_some((path, stamp, state))
        });
        let changed: Vec<_> = changed.collect();

        // One thread parses while SQLite's writes.
        let (sender, mut batches) = mpsc::channel(2);
        let reading = forge_host::blocking(move || read_logs(changed, &sender));
        let Self { store, logs, .. } = self;
        let writing = async move {
            while let Some(batch) = batches.recv().await {
                store.record(&batch.calls, &batch.logs).await?;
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

    /// The logs that could not be read, or had lines that could not.
    pub fn warnings(&self) -> Vec<Warning> {
        let roots = self.roots();
        let ours = self
            .logs
            .values()
            .filter(|log| log.bad_lines > 0 && roots.iter().any(|root| Path::new(&log.path).starts_with(root)));
        let skipped = ours.filter_map(|log| {
            let others = match log.bad_lines - 1 {
                0 => String::new(),
                more => format!(" (and {} after it)", counted(more as usize, "more line")),
            };
            let message = format!("This line is not counted: {}{others}", log.first_problem.as_ref()?);
            Some(Warning::new(Source::Costs, message).in_file(Path::new(&log.path)).at_line(log.first_bad_line?))
        });
        let mut warnings: Vec<Warning> = self.unreadable.iter().cloned().chain(skipped).collect();
        warnings.sort_by(|a, b| a.file.cmp(&b.file));
        if let Some(more) = warnings.len().checked_sub(WARNING_LIMIT).filter(|&more| more > 0) {
            warnings.truncate(WARNING_LIMIT);
            warnings
                .push(Warning::new(Source::Costs, format!("{} with problems not listed", counted(more, "more log"))));
        }
        warnings
    }
}

fn nanos(stamp: Stamp) -> i64 {
    stamp.modified.duration_since(UNIX_EPOCH).map_or(0, |age| age.as_nanos().try_into().unwrap_or(i64::MAX))
}

/// A log that the agent has just deleted is no problem.
fn unreadable(path: &Path, error: &io::Error) -> Option<Warning> {
    let message = format!("Its calls are not counted, because it cannot be read: {}", files::describe(error));
    (error.kind() != io::ErrorKind::NotFound).then(|| Warning::new(Source::Costs, message).in_file(path))
}

/// The transcripts under `paths`, oldest first, so that a call belongs to its own conversation and not to a fork.
fn find_logs(paths: &[PathBuf]) -> (Vec<(PathBuf, Stamp)>, Vec<Warning>) {
    let (mut logs, mut warnings) = (Vec::new(), Vec::new());
    for entry in paths.iter().flat_map(|path| WalkDir::new(path).follow_links(true)) {
        match entry {
            Ok(entry) if entry.file_type().is_file() && entry.path().extension().is_some_and(|end| end == "jsonl") => {
                let born = entry.metadata().ok().and_then(|metadata| metadata.created().or(metadata.modified()).ok());
                logs.extend(Stamp::of(entry.path()).map(|stamp| (born, entry.into_path(), stamp)));
            }
            Ok(_) => {}
            Err(error) => {
                warnings.extend(error.path().zip(error.io_error()).and_then(|(path, error)| unreadable(path, error)))
            }
        }
    }
    logs.sort_by(|a, b| (a.0, &a.1).cmp(&(b.0, &b.1)));
    logs.dedup_by(|a, b| a.1 == b.1);
    (logs.into_iter().map(|(_, path, stamp)| (path, stamp)).collect(), warnings)
}

fn read_logs(logs: Vec<(PathBuf, Stamp, LogState)>, batches: &mpsc::Sender<Batch>) -> Vec<Warning> {
    let mut batch = Batch::default();
    let mut warnings = Vec::new();
    for (path, stamp, state) in logs.into_iter().take_while(|_| !batches.is_closed()) {
        if let Err(error) = read_log(&path, stamp, state, &mut batch, batches) {
            warnings.extend(unreadable(&path, &error));
        }
    }
    if !batch.logs.is_empty() {
        // It fails only if the writer has, and that is reported.
        let _ = batches.blocking_send(batch);
    }
    warnings
}

fn read_log(
    path: &Path,
    stamp: Stamp,
    mut state: LogState,
    batch: &mut Batch,
    batches: &mpsc::Sender<Batch>,
) -> io::Result<()> {
    let mut follower =
        Follower::open(path, Position { offset: state.offset, lines: state.lines, checksum: state.checksum })?;
    if follower.lines_read() == 0 {
        state = LogState { path: state.path, ..LogState::default() };
    }
    let reached = |state: &LogState, position: Position| LogState {
        offset: position.offset,
        lines: position.lines,
        checksum: position.checksum,
        ..state.clone()
    };
    let undated = Timestamp::try_from(stamp.modified).unwrap_or_default();
    while let Some((number, line)) = follower.next_line()? {
        let found = match line {
            Line::Whole(text) => claude::calls(text, undated).map_err(|problem| problem.to_string()),
            // It counts now if it is whole but for its newline, and harmlessly again later.
            // So does a whole file whose lines end in a lone CR.
            Line::Unfinished(text) => {
                let lines = text.split(|&byte| byte == b'\r');
                Ok(lines.flat_map(|line| claude::calls(line, undated).unwrap_or_default()).collect())
            }
            Line::TooLong => Err(format!("it is longer than {} MiB", LINE_LIMIT / MIB)),
        };
        match found {
            Ok(calls) => batch.calls.extend(calls),
            Err(problem) => {
                state.bad_lines += 1;
                state.first_bad_line.get_or_insert(number);
                state.first_problem.get_or_insert(problem);
            }
        }
        if batch.calls.len() >= BATCH_CALLS {
            batch.logs.push(reached(&state, follower.position()?));
            if batches.blocking_send(std::mem::take(batch)).is_err() {
                return Ok(());
            }
        }
    }
    batch.logs.push(LogState {
        size: stamp.size,
        modified_nanos: nanos(stamp),
        ..reached(&state, follower.position()?)
    });
    Ok(())
}
