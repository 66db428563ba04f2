//! Follows the logs that launchers keep in `FORGE_HOME/logs/`, one for each worker.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use forge_agents::worker_log;
use forge_host::files::{self, Stamp};
use forge_host::follow::{Follower, Line, Position};
use forge_model::Timestamp;
use forge_model::activity::{Happened, Level, LogLine, Origin};
use forge_model::health::{Source, Warning};
use forge_model::lenient::{self, Scalar};
use serde::Deserialize;

use crate::trail::Trail;

/// Of a log's past, or of a flood, only this much at the end is read.
const MOST_BYTES: u64 = 256 * 1024;
const MOST_LINES: usize = 200;

#[derive(Debug, Default)]
pub struct WorkerLogs {
    folder: PathBuf,
    known: HashMap<PathBuf, Known>,
}

#[derive(Debug, Default)]
struct Known {
    stamp: Option<Stamp>,
    position: Position,
    trail: Trail,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Record {
    timestamp: Scalar,
    level: Scalar,
    message: Scalar,
    event: Scalar,
    error: Scalar,
    #[serde(alias = "task_id")]
    bead_id: Scalar,
}

impl WorkerLogs {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, known: HashMap::new() }
    }

    pub fn read(&mut self, news: &mut Vec<(Origin, Happened)>) -> Vec<Warning> {
        let mut earlier = std::mem::take(&mut self.known);
        let mut warnings = Vec::new();
        let files = std::fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path());
        for file in files.filter(|file| file.extension().is_some_and(|end| end.eq_ignore_ascii_case("log"))) {
            let mut known = earlier.remove(&file).unwrap_or_default();
            let origin = Origin::LogFile(file.file_stem().unwrap_or_default().to_string_lossy().into());
            match known.read_on(&file) {
                Ok(happened) => news.extend(happened.into_iter().map(|happened| (origin.clone(), happened))),
                Err(error) => {
                    let message = format!("This worker's log cannot be read: {}", files::describe(&error));
                    warnings.push(Warning::new(Source::Workers, message).in_file(&file));
                }
            }
            self.known.insert(file, known);
        }
        warnings
    }
}

impl Known {
    fn read_on(&mut self, file: &Path) -> io::Result<Vec<Happened>> {
        let Some(stamp) = Stamp::of(file).filter(|&stamp| Some(stamp) != self.stamp) else { return Ok(Vec::new()) };
        let undated = Timestamp::try_from(stamp.modified).unwrap_or_default();
        let mut follower = Follower::open(file, self.position)?;
        follower.skip_to_last(MOST_BYTES)?;
        let mut lines = Vec::new();
        let mut offset = follower.offset();
        while let Some((_, line)) = follower.next_line()? {
            if let Line::Whole(text) = line {
                worker_log::events(text, undated).into_iter().for_each(|event| self.trail.take(event));
                let id = format!("{offset}:{:08x}", crc32fast::hash(text));
                lines.extend(parse(&files::decode(text.into()), id, undated).map(Happened::Line));
            }
            offset = follower.offset();
        }
        self.position = follower.position()?;
        self.stamp = Some(stamp);
        lines.drain(..lines.len().saturating_sub(MOST_LINES));
        lines.extend(self.trail.take_news());
        Ok(lines)
    }
}

/// A launcher's JSON event, `TIME [LEVEL] text`, or any text. An agent's own JSON says nothing by itself.
fn parse(line: &str, id: String, undated: Timestamp) -> Option<LogLine> {
    if let Some(record) = line.starts_with('{').then(|| serde_json::from_str::<Record>(line).ok()).flatten() {
        let words = [record.event, record.message, record.error].into_iter().filter_map(Scalar::into_text);
        return Some(LogLine {
            id,
            at: record.timestamp.into_instant().ok().flatten().unwrap_or(undated),
            level: record.level.into_prose().parse().unwrap_or_default(),
            text: words.reduce(|first, more| format!("{first}: {more}"))?,
            bead: record.bead_id.into_text().map(Into::into),
        });
    }
    let line = forge_agents::screen::plain(line);
    let dated = |(at, _)| Some((lenient::instant(line[..at].trim_matches(['[', ']']))?, line[at..].trim_start()));
    // A time is one word or two.
    let (at, rest) = line.match_indices(' ').take(2).filter_map(dated).last().unwrap_or((undated, &line));
    let (first, more) = rest.split_once(' ').unwrap_or((rest, ""));
    let is_marked = first.starts_with('[') || first.starts_with("level=") || first == first.to_ascii_uppercase();
    let level =
        first.trim_start_matches("level=").trim_matches(['[', ']', ':']).parse::<Level>().ok().filter(|_| is_marked);
    let text = if level.is_some() { more.trim_start() } else { rest };
    (!text.is_empty()).then(|| LogLine { id, at, level: level.unwrap_or_default(), text: text.into(), bead: None })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_line_gives_its_time_level_and_text() {
        let read = |line| {
            let line = parse(line, String::new(), Timestamp::UNIX_EPOCH)?;
            Some(format!("{} {} {}", line.at.strftime("%Y %R"), line.level, line.text))
        };
        for (line, expected) in [
            (
                r#"{"timestamp":"2026-03-02T10:00:00+01:00","level":"CRITICAL","event":"task_failed","error":"No"}"#,
                "2026 09:00 error task_failed: No",
            ),
            ("2026-03-02T09:00:00Z [WARN] Slow <b>", "2026 09:00 warning Slow <b>"),
            ("[2026-03-02 09:00:00] level=debug tokens_in=4", "2026 09:00 debug tokens_in=4"),
            ("\x1b[31mError handling is done\x1b[0m", "1970 00:00 info Error handling is done"),
        ] {
            assert_eq!(read(line).unwrap(), expected);
        }
        assert_eq!([read(""), read(r#"{"type":"assistant","message":{"content":[]}}"#)], [None, None]);
    }

    #[test]
    fn fuzz_a_line() {
        let good = [
            r#"{"timestamp":"2026-03-02T10:00:00+01:00","level":"error","message":"No","bead_id":"a"}"#,
            "[2026-03-02 09:00:00] level=debug tokens_in=4",
            "2026-03-02T09:00:00Z [WARN] \x1b[31mSlow",
        ];
        forge_testkit::fuzz_text(&good, |line| drop(parse(line, String::new(), Timestamp::UNIX_EPOCH)));
    }
}
