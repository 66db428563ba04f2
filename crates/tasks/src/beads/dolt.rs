//! Reads a Dolt-backed store through `bd`, as seldom as it can.
//!
//! One process at a time can open an embedded store, so each export makes the agents' own `bd` calls wait.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use forge_host::files::{self, Lock};
use forge_host::process::{self, Limits, Output, RunError, Variables};
use tokio::time::Instant;

use crate::jsonl::SIZE_LIMIT;

const DEADLINE: Duration = Duration::from_secs(30);
/// After an export the store is left alone for twice as long as that took, within these.
const SHORTEST_GAP: Duration = Duration::from_secs(1);
const LONGEST_GAP: Duration = Duration::from_secs(30);
const RETRY_GAP: Duration = Duration::from_secs(5);
/// How often to export although nothing seems to have changed. A remote server leaves no sign on this disk.
const SERVER_REFRESH: Duration = Duration::from_secs(15);
pub const EMBEDDED_REFRESH: Duration = Duration::from_secs(600);

/// A store's Dolt database, which FORGE reads through `bd`.
#[derive(Debug, Clone)]
pub struct Database {
    store: PathBuf,
    on_a_server: bool,
}

/// Changes when the data does. It leaves out file times, because even a read-only export touches those.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Fingerprint {
    sizes: Vec<(PathBuf, u64)>,
    manifests: Vec<Vec<u8>>,
}

/// Why a Dolt database gave no tasks.
#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    #[error(transparent)]
    Run(#[from] RunError),
    #[error("bd export failed ({0})")]
    Refused(String),
    #[error("bd export printed something other than issues")]
    Nonsense,
    #[error("this checkout has no database yet (`bd bootstrap` makes one)")]
    NoDatabase,
}

impl Database {
    pub fn new(store: &Path, on_a_server: bool) -> Self {
        Self { store: store.into(), on_a_server }
    }

    /// The folders that hold the data on this disk.
    pub fn data_folders(&self) -> Vec<PathBuf> {
        let databases = entries(&self.store.join(if self.on_a_server { "dolt" } else { "embeddeddolt" }));
        databases.into_iter().map(|database| database.join(".dolt/noms")).filter(|data| data.is_dir()).collect()
    }

    pub fn fingerprint(&self) -> Fingerprint {
        let mut fingerprint = Fingerprint::default();
        for folder in self.data_folders() {
            let data = entries(&folder).into_iter().filter(|file| is_data(file));
            fingerprint.sizes.extend(data.filter_map(|file| Some((file.clone(), file.metadata().ok()?.len()))));
            fingerprint.manifests.extend(fs::read(folder.join("manifest")));
        }
        fingerprint
    }

    /// Whether every change to the data shows in this fingerprint of it.
    pub fn is_told_by(&self, fingerprint: &Fingerprint) -> bool {
        !self.on_a_server && !fingerprint.sizes.is_empty()
    }

    /// How long an export lasts while the fingerprint stays the same.
    pub fn refresh(&self, fingerprint: &Fingerprint, slowness: u32) -> Duration {
        if self.is_told_by(fingerprint) { EMBEDDED_REFRESH * slowness } else { SERVER_REFRESH }
    }

    pub async fn export(&self, variables: &Variables) -> Result<String, ExportError> {
        variables.command("bd")?;
        // Asked to export from a fresh clone, some releases create an empty database.
        if !self.on_a_server && !has_data_folder(&self.store) {
            return Err(ExportError::NoDatabase);
        }
        // Without `--all` it leaves out records that can hold a task.
        let output = look(&self.store, variables, &["export", "--all", "--no-memories"]).await?;
        if output.status.success() {
            Ok(files::decode(output.stdout))
        } else {
            Err(ExportError::Refused(output.complaint()))
        }
    }

    /// What a command of bd's that only reads has printed, if it has succeeded.
    pub async fn ask(&self, arguments: &[&str], variables: &Variables) -> Option<String> {
        let output = look(&self.store, variables, arguments).await.ok()?;
        output.status.success().then(|| files::decode(output.stdout))
    }
}

pub fn has_data_folder(store: &Path) -> bool {
    ["embeddeddolt", "dolt"].iter().any(|name| store.join(name).is_dir())
}

/// Runs a command of bd's that only reads.
pub async fn look(store: &Path, variables: &Variables, arguments: &[&str]) -> Result<Output, RunError> {
    let mut bd = variables.command("bd")?;
    bd.args(["--readonly", "--sandbox"]).args(arguments).current_dir(store.parent().unwrap_or(store));
    bd.env("BEADS_DIR", store).env_remove("BEADS_DB").env_remove("BD_DB").env_remove("BD_JSON_ENVELOPE");
    // Looking must not back up, start a server or report usage.
    bd.envs([("BD_BACKUP_ENABLED", "false"), ("BEADS_DOLT_AUTO_START", "0")]);
    bd.envs([("BD_DISABLE_METRICS", "1"), ("DOLT_DISABLE_EVENT_FLUSH", "1")]);
    // Beads that a project keeps out of its committed export still hold others. An empty value would not override that.
    bd.envs([("BD_EXPORT_EXCLUDE_OWNERS", ","), ("BD_EXPORT_EXCLUDE_OWNER", ",")]);
    // A contributor's ready list would otherwise be of their own planning store.
    bd.envs([("BD_ROUTING_MODE", "explicit"), ("BD_ROUTING_DEFAULT", ".")]);
    // It waits for FORGE's own writes, so that those never find the store busy. Without the lock bd does its own waiting.
    let _turn = Lock::on_folder(store, DEADLINE).await;
    process::run(&mut bd, Limits { deadline: DEADLINE, output_bytes: SIZE_LIMIT }).await
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// Dolt names its journal and tables with 32 characters. The rest are locks, indexes and drafts.
fn is_data(file: &Path) -> bool {
    file.file_stem().is_some_and(|name| name.len() == 32)
}

/// When the next export may run.
#[derive(Debug, Default)]
pub struct Pacing {
    last: Option<Attempt>,
}

#[derive(Debug)]
struct Attempt {
    fingerprint: Fingerprint,
    gap_ends: Instant,
    repeat_at: Instant,
}

impl Pacing {
    /// Ends the idle gap, for a change that a person is waiting to see.
    pub fn hurry(&mut self) {
        self.last = self.last.take().filter(|last| !last.fingerprint.sizes.is_empty());
        if let Some(last) = &mut self.last {
            last.gap_ends = Instant::now();
        }
    }

    /// When to export next, given what the store looks like now. `None` is at once.
    pub fn next(&self, fingerprint: &Fingerprint) -> Option<Instant> {
        let last = self.last.as_ref()?;
        Some(if last.fingerprint == *fingerprint { last.repeat_at } else { last.gap_ends })
            .filter(|&at| at > Instant::now())
    }

    /// `fingerprint` must be from before the export, so that a change during it is not missed.
    /// An export that failed has no `refresh`.
    pub fn record(&mut self, fingerprint: Fingerprint, started: Instant, refresh: Option<Duration>) {
        let now = Instant::now();
        let gap_ends = now + (started.elapsed() * 2).clamp(SHORTEST_GAP, LONGEST_GAP);
        let repeat_at = gap_ends.max(now + refresh.unwrap_or(RETRY_GAP));
        self.last = Some(Attempt { fingerprint, gap_ends, repeat_at });
    }
}
