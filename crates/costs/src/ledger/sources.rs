//! Where each agent's logs are, and which files there are logs.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use forge_agents::usage::{Layout, UsageLogs};
use forge_agents::{Homes, programs, worker_log};
use forge_host::files;
use forge_model::health::{Source, Warning};
use forge_model::worker::Agent;
use walkdir::WalkDir;

/// A folder of logs that record API calls.
#[derive(Debug, Clone)]
pub struct Root {
    pub folder: PathBuf,
    /// `None` for workers' own logs.
    pub(super) agent: Option<Agent>,
    /// The agent's folder, or FORGE's.
    pub(super) home: PathBuf,
    pub(super) logs: &'static UsageLogs,
}

impl Root {
    /// Those of each agent, and that of workers' own logs.
    pub fn all(homes: &Homes, forge_home: &Path) -> Vec<Self> {
        let root = |agent, home: &Path, logs: &'static UsageLogs| {
            let folder = home.iter().chain(Path::new(logs.folder)).collect();
            Self { folder, agent, home: home.into(), logs }
        };
        let mut roots = Vec::new();
        for (agent, home) in &homes.0 {
            roots.extend(programs::of(*agent).usage_logs().iter().map(|logs| root(Some(*agent), home, logs)));
        }
        roots.push(root(None, forge_home, &worker_log::LOGS));
        roots
    }

    /// Whether its logs are its own entries, and not further down.
    pub fn is_flat(&self) -> bool {
        !matches!(self.logs.layout, Layout::Tree)
    }
}

/// A log as it stood when it was found.
#[derive(Debug)]
pub struct Log {
    pub agent: Option<Agent>,
    pub kind: &'static UsageLogs,
    /// The agent's folder that it is in.
    pub home: Option<Arc<str>>,
    pub path: PathBuf,
    /// Its path as the database has it.
    pub name: String,
    pub size: u64,
    pub modified_nanos: i64,
    born: Option<SystemTime>,
}

/// A log that the agent has just deleted is no problem.
pub fn unreadable(path: &Path, error: &io::Error) -> Option<Warning> {
    let message = format!("Its calls are not counted, because it cannot be read: {}", files::describe(error));
    (error.kind() != io::ErrorKind::NotFound).then(|| Warning::new(Source::Costs, message).in_file(path))
}

/// The logs of `roots`, or of those only the ones at or under `changed`.
/// Oldest first, so that a call belongs to its own conversation and not to a fork.
pub fn find(roots: &[Root], changed: Option<&[PathBuf]>) -> (Vec<Log>, Vec<Warning>) {
    let mut logs = Vec::new();
    let mut warnings = Vec::new();
    for root in roots {
        let mut starts: Vec<&Path> = changed.map_or(vec![&root.folder], |changed| {
            changed.iter().map(PathBuf::as_path).filter(|path| path.starts_with(&root.folder)).collect()
        });
        // A database changes through the files beside it.
        if root.is_flat() && !starts.is_empty() {
            starts = vec![&root.folder];
        }
        let depth = if root.is_flat() { 1 } else { usize::MAX };
        for entry in starts.into_iter().flat_map(|start| WalkDir::new(start).max_depth(depth).follow_links(true)) {
            match entry {
                Ok(entry) if entry.file_type().is_file() && (root.logs.is_a_log)(entry.path()) => {
                    logs.extend(describe(root, entry.into_path()))
                }
                Ok(_) => {}
                Err(error) => warnings
                    .extend(error.path().zip(error.io_error()).and_then(|(path, error)| unreadable(path, error))),
            }
        }
    }
    logs.sort_by(|a: &Log, b| (a.born, &a.name).cmp(&(b.born, &b.name)));
    logs.dedup_by(|a, b| a.name == b.name);
    (logs, warnings)
}

fn describe(root: &Root, path: PathBuf) -> Option<Log> {
    let own = path.metadata().ok()?;
    let is_a_database = matches!(root.logs.layout, Layout::Databases(_));
    let journal = is_a_database.then(|| path.with_extension("db-wal").metadata().ok()).flatten();
    let journal = journal.filter(|journal| journal.len() > 0);
    let modified =
        own.modified().ok()?.max(journal.as_ref().and_then(|journal| journal.modified().ok()).unwrap_or(UNIX_EPOCH));
    Some(Log {
        agent: root.agent,
        kind: root.logs,
        home: root.agent.map(|_| root.home.to_string_lossy().into()),
        name: path.display().to_string(),
        path,
        size: own.len() + journal.map_or(0, |journal| journal.len()),
        modified_nanos: modified
            .duration_since(UNIX_EPOCH)
            .map_or(0, |age| age.as_nanos().try_into().unwrap_or(i64::MAX)),
        born: own.created().or(own.modified()).ok(),
    })
}
