//! A run's folder. Its journal is only ever added to, by its loop and by people's orders, and is all of its state.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use forge_host::files::{self, Lock, MIB, Stamp};
use forge_host::follow::{Follower, Line, Position};
use forge_model::Timestamp;
use forge_model::action::Refusal;
use forge_model::ids::RunId;
use forge_model::run::guest::Spend;
use forge_model::run::{AttemptStep, PauseCause, Replay, Run, RunEvent, RunSpec, RunState};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// A journal of version 1 is read as it is, and gets the later events too.
pub const JOURNAL_VERSION: u32 = 2;
const LOCK_TIMEOUT: Duration = Duration::from_mins(3);
const MOST_STEPS: usize = 1_000;

#[derive(Serialize, Deserialize)]
struct Heading<T> {
    version: u32,
    at: Timestamp,
    #[serde(rename = "charter")]
    spec: T,
}

#[derive(Serialize, Deserialize)]
struct Dated<T> {
    at: Timestamp,
    #[serde(flatten)]
    event: T,
}

/// A pause as version 1 wrote it, with no cause.
#[derive(Deserialize)]
struct FirstPause {
    reason: String,
    is_trouble: bool,
}

fn read_event(line: &str) -> Option<Dated<RunEvent>> {
    serde_json::from_str(line).ok().or_else(|| {
        let Dated { at, event: FirstPause { reason, is_trouble } } = serde_json::from_str(line).ok()?;
        let event = match is_trouble {
            true => RunEvent::trouble(reason),
            false if reason == "Its epic's run is paused" => RunEvent::paused_with_its_epic(),
            false => RunEvent::paused(PauseCause::Person, reason),
        };
        Some(Dated { at, event })
    })
}

pub(crate) fn unusable(path: &Path, error: &io::Error) -> Refusal {
    Refusal::new(format_args!("{} cannot be used: {}", path.display(), files::describe(error)))
}

/// A line that a crash cut short must not take the next one with it.
fn append(path: &Path, records: impl IntoIterator<Item = impl Serialize>) -> io::Result<File> {
    let mut file = File::options().create(true).read(true).append(true).mode(0o600).open(path)?;
    let mut last = [b'\n'];
    file.read_at(&mut last, file.metadata()?.len().saturating_sub(1))?;
    let mut text = if last == [b'\n'] { Vec::new() } else { vec![b'\n'] };
    for record in records {
        serde_json::to_writer(&mut text, &record)?;
        text.push(b'\n');
    }
    file.write_all(&text).map(|()| file)
}

/// The folder of all runs.
#[derive(Debug, Clone)]
pub struct Journals {
    folder: PathBuf,
    known: IndexMap<RunId, (Option<Stamp>, Result<Run, Refusal>)>,
}

impl Journals {
    pub fn at(folder: PathBuf) -> Self {
        Self { folder, known: IndexMap::new() }
    }

    pub fn journal(&self, id: &RunId) -> Journal {
        Journal { folder: self.folder.join(id.as_str()) }
    }

    /// The right to start a run, among all FORGE processes.
    pub async fn turn(&self) -> Result<Lock, Refusal> {
        files::create_private_folder(&self.folder).map_err(|error| unusable(&self.folder, &error))?;
        Lock::on_folder(&self.folder, LOCK_TIMEOUT).await.map_err(|error| unusable(&self.folder, &error))
    }

    /// Also gives [`Journal::right_to_start_a_loop`], which it takes before anyone can see the run.
    pub async fn add(&self, spec: &RunSpec) -> Result<(Journal, Lock), Refusal> {
        let journal = self.journal(&spec.id);
        fs::create_dir(&journal.folder).map_err(|error| unusable(&journal.folder, &error))?;
        let starting = journal.right_to_start_a_loop().await?;
        let write = || {
            let first = serde_json::to_string(&Heading { version: JOURNAL_VERSION, at: Timestamp::now(), spec })?;
            files::replace(&journal.file(), (first + "\n").as_bytes())
        };
        write().map_err(|error| unusable(&journal.folder, &error))?;
        Ok((journal, starting))
    }

    /// All runs, oldest first, and why any could not be read. It reads only the journals that have changed.
    pub fn read(&mut self) -> (Vec<Run>, Vec<Refusal>) {
        let entries = self.folder.read_dir().into_iter().flatten().flatten();
        let mut earlier = std::mem::take(&mut self.known);
        for id in entries.filter_map(|entry| entry.file_name().into_string().ok()).map(RunId::from) {
            let journal = self.journal(&id);
            let known = earlier.swap_remove(&id);
            let is_settled = |run: &Run| run.has_ended() && (run.state != RunState::Stopped || run.inner.is_dismissed);
            let is_final = known.as_ref().is_some_and(|(_, run)| run.as_ref().is_ok_and(is_settled));
            let stamp = if is_final { None } else { Stamp::of(&journal.file()) };
            let known = known.filter(|(seen, _)| is_final || *seen == stamp);
            self.known.extend(known.or_else(|| Some((Some(stamp?), journal.read()))).map(|read| (id, read)));
        }
        let mut runs: Vec<Run> = self.known.values().filter_map(|(_, run)| run.clone().ok()).collect();
        runs.sort_by_key(|run| run.started_at);
        (runs, self.known.values().filter_map(|(_, run)| run.clone().err()).collect())
    }
}

/// The record of one run, in its folder.
#[derive(Debug, Clone)]
pub struct Journal {
    folder: PathBuf,
}

impl Journal {
    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// For a run that could not begin.
    pub fn discard(&self) -> Result<(), Refusal> {
        fs::remove_dir_all(&self.folder).map_err(|error| unusable(&self.folder, &error))
    }

    fn file(&self) -> PathBuf {
        self.folder.join("journal.jsonl")
    }

    /// Tells cheaply that it has grown.
    pub fn stamp(&self) -> Option<Stamp> {
        Stamp::of(&self.file())
    }

    pub fn read(&self) -> Result<Run, Refusal> {
        let file = self.file();
        let text = files::read_text(&file, 64 * MIB).map_err(|error| unusable(&file, &error))?;
        let unreadable =
            |cause: &dyn std::fmt::Display| Refusal::new(format_args!("{} cannot be read: {cause}", file.display()));
        let first = text.lines().next().unwrap_or_default();
        if serde_json::from_str(first).is_ok_and(|any: Heading<serde::de::IgnoredAny>| any.version > JOURNAL_VERSION) {
            return Err(unreadable(&"a newer FORGE wrote it"));
        }
        let Heading { at, spec, .. } = serde_json::from_str(first).map_err(|cause| unreadable(&cause))?;
        let mut run = Run::new(spec, at);
        for Dated { at, event } in text.lines().skip(1).filter_map(read_event) {
            run.apply(event, at);
        }
        Ok(run)
    }

    pub fn add(&self, event: &RunEvent) -> Result<(), Refusal> {
        let written = append(&self.file(), [Dated { at: Timestamp::now(), event }]).and_then(|file| file.sync_data());
        written.map_err(|error| unusable(&self.file(), &error))
    }

    /// The right to merge this run, send it back or end it.
    pub async fn turn(&self) -> Result<Lock, Refusal> {
        Lock::on_folder(&self.folder, LOCK_TIMEOUT).await.map_err(|error| unusable(&self.folder, &error))
    }

    /// The right to be its loop, or `None` if another process has that.
    pub fn loop_lock(&self) -> Result<Option<Lock>, Refusal> {
        Lock::if_free(&self.loop_lock_file()).map_err(|error| unusable(&self.folder, &error))
    }

    pub(crate) fn loop_lock_file(&self) -> PathBuf {
        self.folder.join("loop.lock")
    }

    /// The git that moves the base holds this too, so whoever has it sees how that has ended.
    pub(crate) async fn right_to_move_the_base(&self) -> Result<Lock, Refusal> {
        self.wait_for_lock("landing.lock").await
    }

    /// A server, an epic and the runs behind it in the queue can all find a loop missing at once.
    pub async fn right_to_start_a_loop(&self) -> Result<Lock, Refusal> {
        self.wait_for_lock("starting.lock").await
    }

    async fn wait_for_lock(&self, name: &str) -> Result<Lock, Refusal> {
        let file = self.folder.join(name);
        forge_host::blocking(move || Lock::wait_for(&file)).await.map_err(|error| unusable(&self.folder, &error))
    }

    /// Whoever starts its loop leaves the servers' tokens here for a moment.
    pub fn handover_file(&self) -> PathBuf {
        self.folder.join("handover")
    }

    /// How much of the run a collector has been sent.
    pub fn traced_file(&self) -> PathBuf {
        self.folder.join("traced.json")
    }

    pub(crate) fn setup_stem(&self) -> PathBuf {
        self.folder.join("setup")
    }

    pub(crate) fn kept_folder(&self) -> PathBuf {
        self.folder.join("kept")
    }

    pub(crate) async fn wait_until(&self, holds: impl Fn(&Run) -> bool) {
        let mut seen = None;
        loop {
            let stamp = self.stamp();
            if std::mem::replace(&mut seen, stamp) != stamp && self.read().is_ok_and(|run| holds(&run)) {
                return;
            }
            tokio::time::sleep(crate::step::GLANCE).await;
        }
    }

    pub fn has_a_loop(&self) -> bool {
        matches!(self.loop_lock(), Ok(None))
    }

    pub fn attempt(&self, number: usize) -> AttemptFolder {
        AttemptFolder { number, path: self.folder.join(format!("attempt-{number}")) }
    }
}

/// Where one attempt keeps its files.
#[derive(Debug, Clone)]
pub struct AttemptFolder {
    pub(crate) number: usize,
    pub(crate) path: PathBuf,
}

impl AttemptFolder {
    pub(crate) fn prompt_file(&self) -> PathBuf {
        self.path.join("prompt.md")
    }

    pub(crate) fn spend_file(&self) -> PathBuf {
        self.path.join("spend.json")
    }

    /// Nothing, unless its agent works on another machine.
    pub(crate) fn spend_on_its_host(&self) -> Spend {
        serde_json::from_str(&files::read_text(&self.spend_file(), MIB).unwrap_or_default()).unwrap_or_default()
    }

    pub(crate) fn steps_file(&self) -> PathBuf {
        self.path.join("steps.jsonl")
    }

    pub(crate) fn add_steps(&self, steps: &[AttemptStep]) -> Result<(), Refusal> {
        append(&self.steps_file(), steps).map(drop).map_err(|error| unusable(&self.path, &error))
    }

    /// Those in the file's last `bytes`.
    fn steps(&self, bytes: u64) -> Vec<AttemptStep> {
        let lines = last_lines(&self.steps_file(), bytes).unwrap_or_default();
        let steps = lines.iter().filter_map(|line| serde_json::from_str::<AttemptStep>(line).ok());
        steps.map(|step| (step.id.clone(), step)).collect::<IndexMap<_, _>>().into_values().collect()
    }

    pub(crate) fn all_steps(&self) -> Vec<AttemptStep> {
        self.steps(64 * MIB)
    }

    pub fn latest_step(&self) -> Option<AttemptStep> {
        self.steps(32_000).pop()
    }

    pub fn replay(&self) -> Result<Replay, Refusal> {
        let prompt =
            files::read_text(&self.prompt_file(), MIB).map_err(|error| unusable(&self.prompt_file(), &error))?;
        let mut steps = self.all_steps();
        let skipped = steps.drain(..steps.len().saturating_sub(MOST_STEPS)).count();
        let output_in = |log| last_lines(&self.path.join(log), 32_000).ok().map(|lines| lines.join("\n"));
        let check_output = output_in("check.log");
        let landing_output = output_in("landing.log");
        Ok(Replay { attempt: self.number, prompt, steps, skipped, check_output, landing_output })
    }
}

/// The whole lines in a file's last `bytes`, without their colours.
pub(crate) fn last_lines(file: &Path, bytes: u64) -> io::Result<Vec<String>> {
    let mut follower = Follower::open(file, Position::default())?;
    let mut lines = Vec::new();
    follower.skip_to_last(bytes)?;
    while let Some((_, Line::Whole(_) | Line::Unfinished(_))) = follower.next_line()? {
        lines.push(forge_agents::screen::plain(&String::from_utf8_lossy(follower.untrimmed())));
    }
    Ok(lines)
}
