//! The status files and heartbeats that launchers and workers write in `FORGE_HOME`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use forge_host::files::{self, MIB, Stamp};
use forge_model::Timestamp;
use forge_model::health::{Source, Warning};
use forge_model::lenient::Scalar;
use forge_model::worker::{Liveness, StatusFile, StatusWord};
use serde::Deserialize;

use crate::processes::Processes;

/// A process that started this long after the file was written has only inherited the id.
const START_SLACK: Duration = Duration::from_secs(60);

#[derive(Debug, Default)]
pub struct StatusFolder {
    path: PathBuf,
    heartbeats: PathBuf,
    known: BTreeMap<PathBuf, Known>,
}

#[derive(Debug)]
struct Known {
    stamp: Stamp,
    /// Scripts write in place, so a file is often seen half written.
    last_good: Option<StatusFile>,
    problem: Option<Warning>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Raw {
    worker_id: Scalar,
    status: Scalar,
    model: Scalar,
    workspace: Scalar,
    pid: Scalar,
    last_activity: Scalar,
    paused_at: Scalar,
    current_task: CurrentTask,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum CurrentTask {
    Described {
        bead_id: Scalar,
    },
    /// A bead's id, nothing, or an object that describes other work.
    Other(Scalar),
}

impl Default for CurrentTask {
    fn default() -> Self {
        Self::Other(Scalar::Absent)
    }
}

impl StatusFolder {
    pub fn new(path: PathBuf, heartbeats: PathBuf) -> Self {
        Self { path, heartbeats, known: BTreeMap::new() }
    }

    pub fn read(&mut self, processes: &Processes) -> (Vec<StatusFile>, Vec<Warning>) {
        let mut warnings = Vec::new();
        match fs::read_dir(&self.path) {
            Ok(entries) => self.refresh(entries.flatten().map(|entry| entry.path())),
            Err(error) if error.kind() == io::ErrorKind::NotFound => self.known.clear(),
            Err(error) => {
                warnings.push(problem(&self.path, format!("This folder cannot be read: {}", files::describe(&error))))
            }
        }
        warnings.extend(self.known.values().filter_map(|known| known.problem.clone()));

        // Of two files that name one worker, the newer speaks for it.
        let mut oldest_first: Vec<&Known> = self.known.values().collect();
        oldest_first.sort_by_key(|known| known.stamp.modified);
        let checked = oldest_first.into_iter().filter_map(|known| {
            let file = known.last_good.clone()?;
            Some((
                file.worker_id.clone(),
                StatusFile {
                    process: liveness(file.process, known.stamp, processes),
                    heartbeat: self.heartbeat(&file),
                    ..file
                },
            ))
        });
        (checked.collect::<BTreeMap<_, _>>().into_values().collect(), warnings)
    }

    /// A file that is half written counts by its own time. One from before the worker's last news is an earlier worker's.
    fn heartbeat(&self, file: &StatusFile) -> Option<Timestamp> {
        #[derive(Deserialize)]
        struct Heartbeat {
            timestamp: Scalar,
        }
        let name = &file.worker_id;
        if name.contains('/') {
            return None;
        }
        let path = self.heartbeats.join(format!("{name}.heartbeat"));
        let written = Timestamp::try_from(Stamp::of(&path)?.modified).ok();
        let beat = files::read_text(&path, MIB).ok().and_then(|text| serde_json::from_str::<Heartbeat>(&text).ok());
        beat.and_then(|beat| beat.timestamp.into_instant().ok()?)
            .or(written)
            .filter(|&at| Some(at + START_SLACK) >= file.last_activity)
    }

    fn refresh(&mut self, paths: impl Iterator<Item = PathBuf>) {
        let mut earlier = std::mem::take(&mut self.known);
        for path in
            paths.filter(|path| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")))
        {
            let Some(stamp) = Stamp::of(&path) else { continue };
            let known = match earlier.remove(&path) {
                Some(known) if known.stamp == stamp => known,
                before => match parse(&path) {
                    Ok((file, problem)) => Known { stamp, last_good: Some(file), problem },
                    Err(problem) => {
                        Known { stamp, last_good: before.and_then(|known| known.last_good), problem: Some(problem) }
                    }
                },
            };
            self.known.insert(path, known);
        }
    }
}

fn problem(path: &Path, message: String) -> Warning {
    Warning::new(Source::Workers, message).in_file(path)
}

/// The file, with its process presumed alive, and a warning if part of it had to be ignored.
fn parse(path: &Path) -> Result<(StatusFile, Option<Warning>), Warning> {
    let unreadable = |cause: &str| problem(path, format!("This status file cannot be read: {cause}"));
    let text = files::read_text(path, MIB).map_err(|error| unreadable(&files::describe(&error)))?;
    if text.trim_start().starts_with('[') {
        return Err(unreadable("it is a list, not an object"));
    }
    let raw: Raw = serde_json::from_str(&text).map_err(|error| {
        unreadable(if error.is_eof() { "it stops short" } else { "it is not a JSON object" })
            .at_line(error.line() as u64)
    })?;
    let worker_id = raw.worker_id.into_text().ok_or_else(|| unreadable("it has no worker_id"))?;
    let mut warning = None;
    let status = raw.status.into_text().map_or(StatusWord::Idle, |word| {
        word.parse().unwrap_or_else(|_| {
            let known = "active, idle, starting, paused, stopped, failed or error";
            warning = Some(problem(path, forge_model::BadValue::new(&word, "a status", known).to_string()));
            StatusWord::Unknown
        })
    });
    let mut time = |field: &str, value: Scalar| {
        value.into_instant().unwrap_or_else(|cause| {
            warning = Some(problem(path, format!("{field} is ignored: {cause}")));
            None
        })
    };
    let is_described = matches!(raw.current_task, CurrentTask::Other(Scalar::Compound));
    let (CurrentTask::Described { bead_id } | CurrentTask::Other(bead_id)) = raw.current_task;
    let bead = bead_id.into_text();
    let file = StatusFile {
        path: path.into(),
        heartbeat: None,
        worker_id,
        status,
        model: raw.model.into_text(),
        folder: raw.workspace.into_text().map(PathBuf::from).map(|folder| folder.canonicalize().unwrap_or(folder)),
        process: raw.pid.whole().filter(|&pid| pid > 0).map_or(Liveness::Unnamed, Liveness::Alive),
        has_task: is_described || bead.is_some(),
        bead: bead.map(Into::into),
        last_activity: time("last_activity", raw.last_activity),
        paused_at: time("paused_at", raw.paused_at),
    };
    Ok((file, warning))
}

fn liveness(stated: Liveness, written: Stamp, processes: &Processes) -> Liveness {
    let Liveness::Alive(pid) = stated else { return stated };
    let latest_start = written.modified.checked_add(START_SLACK).and_then(|time| Timestamp::try_from(time).ok());
    let is_another = processes.get(pid).is_some_and(|process| process.is_zombie || process.started > latest_start);
    if forge_host::process::exists(pid) && !is_another { stated } else { Liveness::Gone(pid) }
}

/// Pauses or resumes a worker as the status-file protocol does, and keeps every other field.
pub fn set_paused(path: &Path, paused_at: Option<Timestamp>) -> io::Result<()> {
    let text = files::read_for_rewriting(path, MIB)?.ok_or(io::ErrorKind::NotFound)?;
    let mut fields: serde_json::Map<_, _> = serde_json::from_str(&text)?;
    let is_paused = fields.get("status").and_then(|word| word.as_str()?.parse().ok()) == Some(StatusWord::Paused);
    if is_paused == paused_at.is_some() {
        return Ok(());
    }
    let status = if is_paused { StatusWord::Idle } else { StatusWord::Paused };
    fields.insert("status".into(), status.to_string().into());
    fields.insert("paused_at".into(), paused_at.map(|at| at.to_string()).into());
    fields.insert("pause_reason".into(), paused_at.map(|_| "Paused from FORGE").into());
    files::replace_shared(path, &serde_json::to_vec_pretty(&fields)?)
}
