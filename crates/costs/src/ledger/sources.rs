//! Where each agent's logs are, and which files there are logs.

use std::io;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use forge_agents::{Homes, codex, gemini};
use forge_host::files;
use forge_model::health::{Source, Warning};
use walkdir::WalkDir;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Claude,
    Codex,
    Gemini,
    OpencodeDatabase,
    /// A file for each message, as older versions kept them.
    OpencodeMessage,
    WorkerLog,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Root {
    pub kind: Kind,
    pub folder: PathBuf,
}

impl Root {
    pub fn all(homes: &Homes, forge_home: &Path) -> Vec<Self> {
        let claude = homes.claude.iter().map(|home| (Kind::Claude, home.transcripts()));
        let others = [
            (Kind::Codex, homes.codex.join(codex::SESSIONS)),
            (Kind::Codex, homes.codex.join("archived_sessions")),
            (Kind::Gemini, homes.gemini.join(gemini::PROJECTS)),
            (Kind::OpencodeDatabase, homes.opencode.clone()),
            (Kind::OpencodeMessage, homes.opencode.join("storage/message")),
            (Kind::WorkerLog, forge_home.join("logs")),
        ];
        claude.chain(others).map(|(kind, folder)| Self { kind, folder }).collect()
    }

    /// Whether its logs are its own entries, and not further down.
    pub fn is_flat(&self) -> bool {
        matches!(self.kind, Kind::OpencodeDatabase | Kind::WorkerLog)
    }
}

impl Kind {
    /// Whether a conversation can go on from one such log to another.
    pub(super) fn has_lineage(self) -> bool {
        matches!(self, Self::Codex | Self::WorkerLog)
    }

    fn takes(self, path: &Path) -> bool {
        let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        match self {
            Self::Claude | Self::Codex => name.ends_with(".jsonl"),
            Self::Gemini => {
                (name.ends_with(".jsonl") || name.ends_with(".json")) && path.iter().any(|part| part == gemini::CHATS)
            }
            Self::OpencodeDatabase => name.starts_with("opencode") && name.ends_with(".db"),
            Self::OpencodeMessage => name.ends_with(".json"),
            Self::WorkerLog => worker_of(name).is_some(),
        }
    }
}

/// From `NAME.log`, or `NAME.log.1` once it has been rotated.
pub fn worker_of(file_name: &str) -> Option<&str> {
    let (name, end) = file_name.rsplit_once(".log").or(file_name.rsplit_once(".LOG"))?;
    (end.is_empty() || end.strip_prefix('.').is_some_and(|number| number.parse::<u16>().is_ok())).then_some(name)
}

#[derive(Debug)]
pub struct Log {
    pub kind: Kind,
    pub path: PathBuf,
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
    let (mut logs, mut warnings) = (Vec::new(), Vec::new());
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
                Ok(entry) if entry.file_type().is_file() && root.kind.takes(entry.path()) => {
                    logs.extend(describe(root.kind, entry.into_path()))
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

fn describe(kind: Kind, path: PathBuf) -> Option<Log> {
    let own = path.metadata().ok()?;
    let journal = (kind == Kind::OpencodeDatabase).then(|| path.with_extension("db-wal").metadata().ok()).flatten();
    let journal = journal.filter(|journal| journal.len() > 0);
    let modified =
        own.modified().ok()?.max(journal.as_ref().and_then(|journal| journal.modified().ok()).unwrap_or(UNIX_EPOCH));
    Some(Log {
        kind,
        name: path.display().to_string(),
        path,
        size: own.len() + journal.map_or(0, |journal| journal.len()),
        modified_nanos: modified
            .duration_since(UNIX_EPOCH)
            .map_or(0, |age| age.as_nanos().try_into().unwrap_or(i64::MAX)),
        born: own.created().or(own.modified()).ok(),
    })
}
