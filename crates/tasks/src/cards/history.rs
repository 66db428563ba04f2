//! `history/DATE.jsonl`: a line for each change, in a file for each UTC day.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use forge_host::files;
use forge_model::Timestamp;
use forge_model::action::Stamp;
use forge_model::ids::TaskId;
use forge_model::lenient::Scalar;
use forge_model::task::{Happening, Task};
use forge_model::workspace::Tracker;
use serde::{Deserialize, Serialize};

use super::folder_of;
use super::object::{Object, raw};
use crate::jsonl::{SIZE_LIMIT, lines};

#[derive(Debug, Serialize)]
pub(super) struct Entry {
    at: Timestamp,
    task: TaskId,
    by: String,
    change: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    from: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    to: Option<String>,
    summary: String,
    /// The card or ask as it was before an import replaced it, or one that an import could not take whole.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaced: Option<Object>,
}

impl Entry {
    pub fn new(stamp: Stamp<'_>, change: &'static str, summary: String, before: Option<&Task>, after: &Task) -> Self {
        let has_moved = before.is_none_or(|before| before.status != after.status);
        let status = |card: &Task| has_moved.then(|| Tracker::Cards.word(&card.status).to_owned());
        let from = before.and_then(status);
        let to = status(after);
        Self { at: stamp.at, task: after.id.clone(), by: stamp.by.into(), change, from, to, summary, replaced: None }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ReadEntry {
    at: Scalar,
    task: Scalar,
    by: Scalar,
    summary: Scalar,
}

/// To the millisecond, which keeps the lines short.
pub(super) fn now() -> Timestamp {
    let now = Timestamp::now();
    Timestamp::from_millisecond(now.as_millisecond()).unwrap_or(now)
}

/// The cards are saved by now, so a failure here must not read as a refusal. The audit log has the change too.
pub(super) fn append(root: &Path, now: Timestamp, entries: &[Entry]) {
    let file = folder_of(root).join("history").join(format!("{}.jsonl", now.strftime("%F")));
    let text: String = entries.iter().map(|entry| format!("{}\n", raw(entry).get())).collect();
    if let Err(error) = if text.is_empty() { Ok(()) } else { append_lines(&file, &text) } {
        tracing::warn!("{} cannot be written: {}", file.display(), files::describe(&error));
    }
}

fn append_lines(path: &Path, text: &str) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut file = File::options().create(true).read(true).append(true).open(path)?;
    let mut last = [b'\n'];
    if let Some(end) = file.metadata()?.len().checked_sub(1) {
        file.read_exact_at(&mut last, end)?;
    }
    // A process that was killed may have left half a line.
    file.write_all([if last == [b'\n'] { "" } else { "\n" }, text].concat().as_bytes())
}

/// The latest `limit` things that happened to a card, oldest first. A line that cannot be read is passed over.
pub fn history(root: &Path, id: &TaskId, limit: usize) -> Vec<Happening> {
    let days = fs::read_dir(folder_of(root).join("history")).into_iter().flatten().flatten();
    let mut days: Vec<PathBuf> = days.map(|day| day.path()).collect();
    days.sort();
    let quoted = raw(id);
    let happening = |line: &str| {
        let entry: ReadEntry = serde_json::from_str(line).ok()?;
        entry.task.into_text().filter(|task| task == id.as_str())?;
        Some(Happening {
            at: entry.at.into_instant().ok()??,
            by: entry.by.into_text(),
            summary: entry.summary.into_text()?,
        })
    };
    let of_day = |day: &PathBuf| {
        let text = files::read_text(day, SIZE_LIMIT).unwrap_or_default();
        let mentions = lines(&text).filter(|(_, line)| line.contains(quoted.get()));
        let mut happenings: Vec<Happening> = mentions.filter_map(|(_, line)| happening(line)).collect();
        // A merge puts one branch's lines after the other's.
        happenings.sort_by_key(|happening| happening.at);
        happenings.into_iter().rev()
    };
    let mut found: Vec<Happening> = days.iter().rev().flat_map(of_day).take(limit).collect();
    found.reverse();
    found
}
