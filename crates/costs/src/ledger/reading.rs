//! Reads what is new in logs, in batches that each end with the positions that were reached.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use forge_agents::Database;
use forge_agents::usage::{self, BadRecord, Layout, Lineage};
use forge_host::files::{self, MIB};
use forge_host::follow::{Follower, LINE_LIMIT, Line, Position};
use forge_model::Timestamp;
use forge_model::conversation::Thread;
use forge_model::health::Warning;
use forge_model::spend::{Call, Finding, Progress};
use forge_store::ledger::LogState;
use rayon::prelude::*;
use tokio::sync::{mpsc, watch};

use super::clues::{ClueFinder, Origin};
use super::reader::{FILES, LogReader};
use super::sources::{Log, unreadable};

/// Findings in one transaction: few at first, so that the writer starts soon.
const BATCH: usize = 10_000;
/// Keys are random, so each transaction writes most of their index to disk again. As that grows, so do the batches,
/// up to a size that does not keep another writer waiting long.
const LARGEST_BATCH: usize = 60_000;
/// Between two lines of one response. With more, the database chooses between those.
const MOST_CLUES_BETWEEN: usize = 16;
/// In bytes, of the logs that are read side by side.
const READ_AHEAD: u64 = 32 * MIB;

/// What is stored in one transaction.
#[derive(Default)]
pub struct Batch {
    pub found: Vec<Finding>,
    pub logs: Vec<LogState>,
}

/// Takes the batches, and is told how far the reading has come.
struct Outlet<'a> {
    batches: mpsc::Sender<Batch>,
    progress: &'a watch::Sender<Progress>,
}

#[derive(Default)]
struct Reading<'a> {
    batch: Batch,
    handed_over: usize,
    /// `None` for a log that is read ahead, all of whose findings are kept until its turn.
    outlet: Option<Outlet<'a>>,
    lineage: Lineage,
    /// That of the log that is being read.
    home: Option<Arc<str>>,
}

/// What is found is handed over in the order of `logs`, although some are read side by side.
pub fn read_all(
    logs: Vec<(LogState, Log)>,
    lineage: Lineage,
    batches: mpsc::Sender<Batch>,
    progress: &watch::Sender<Progress>,
) -> Vec<Warning> {
    let unread = |state: &LogState, log: &Log| log.size.saturating_sub(state.size);
    progress.send_replace(Progress { done: 0, total: logs.iter().map(|(state, log)| unread(state, log)).sum() });
    let mut reading = Reading { outlet: Some(Outlet { batches, progress }), lineage, ..Reading::default() };
    let mut warnings = Vec::new();
    let with_what_was_read_ahead = groups(&logs).flat_map(|group| {
        let ahead: Vec<_> =
            group.par_iter().map(|(state, log)| if group.len() > 1 { read_ahead(state, log) } else { None }).collect();
        group.iter().zip(ahead)
    });
    for ((state, log), ahead) in with_what_was_read_ahead {
        if reading.has_lost_its_writer() {
            break;
        }
        let done = progress.borrow().done + unread(state, log);
        let outcome = match ahead {
            Some((found, outcome)) => {
                reading.batch.found.extend(found);
                outcome
            }
            None => reading.log(log, state.clone()),
        };
        match outcome {
            Ok(state) => {
                reading.batch.logs.push(LogState { size: log.size, modified_nanos: log.modified_nanos, ..state })
            }
            Err(error) => warnings.extend(unreadable(&log.path, &error)),
        }
        progress.send_modify(|progress| progress.done = done);
        if reading.is_full() {
            reading.hand_over();
        }
    }
    if !reading.batch.logs.is_empty() {
        reading.hand_over();
    }
    warnings
}

/// Each has as many as come to [`READ_AHEAD`]. A larger log is alone, and is stored in batches as it is read.
fn groups(mut logs: &[(LogState, Log)]) -> impl Iterator<Item = &[(LogState, Log)]> {
    std::iter::from_fn(move || {
        let mut size = 0;
        let fitting = logs.iter().take_while(|(_, log)| {
            size += log.size;
            size <= READ_AHEAD
        });
        logs.split_off(..fitting.count().max(1))
    })
}

/// `None` for a log that must wait for its turn: one that depends on those before it, or a database.
fn read_ahead(state: &LogState, log: &Log) -> Option<(Vec<Finding>, io::Result<LogState>)> {
    if log.kind.has_lineage || matches!(log.kind.layout, Layout::Databases(_)) {
        return None;
    }
    let mut reading = Reading::default();
    let outcome = reading.log(log, state.clone());
    Some((reading.batch.found, outcome))
}

fn note(state: &mut LogState, line: Option<u64>, problem: impl ToString) {
    if state.bad_lines == 0 {
        state.first_bad_line = line;
        state.first_problem = Some(problem.to_string());
    }
    state.bad_lines += 1;
}

impl Reading<'_> {
    fn is_full(&self) -> bool {
        let size = self.batch.found.len().max(self.batch.logs.len());
        self.outlet.is_some() && size >= (self.handed_over / 3).clamp(BATCH, LARGEST_BATCH)
    }

    fn has_lost_its_writer(&self) -> bool {
        self.outlet.as_ref().is_some_and(|outlet| outlet.batches.is_closed())
    }

    fn hand_over(&mut self) {
        let Some(outlet) = &self.outlet else { return };
        self.handed_over += self.batch.found.len();
        // It fails only if the writer has, and that is reported.
        let _ = outlet.batches.blocking_send(std::mem::take(&mut self.batch));
    }

    fn advance(&self, bytes: u64) {
        if let Some(outlet) = &self.outlet {
            outlet.progress.send_modify(|progress| progress.done += bytes);
        }
    }

    fn log(&mut self, log: &Log, state: LogState) -> io::Result<LogState> {
        self.home.clone_from(&log.home);
        match log.kind.layout {
            Layout::Databases(queries) => self.database(log, queries, state),
            _ if log.name.ends_with(".json") => self.document(log, state),
            _ => self.lines(log, state),
        }
    }

    /// One response is often several lines in a row, and the database need see only the best.
    fn add(&mut self, found: impl IntoIterator<Item = Finding>) {
        for mut finding in found {
            if let Some(home) = &self.home {
                finding.set_home(home);
            }
            // A response's first line also gives the clues of its prompt.
            let is_of_the_history = |one: &Finding| matches!(one, Finding::Clue(..) | Finding::Log(_));
            let mut earlier = self.batch.found.iter_mut().rev().take(MOST_CLUES_BETWEEN);
            match (earlier.find(|one| !is_of_the_history(one)), &finding) {
                (Some(Finding::Call(last)), Finding::Call(call))
                    if last.key == call.key && last.worker.is_none() && call.worker.is_none() =>
                {
                    if call.is_better_than(last) {
                        *last = Call { at: last.at, ..call.clone() };
                    }
                }
                _ => self.batch.found.push(finding),
            }
        }
    }

    fn lines(&mut self, log: &Log, mut state: LogState) -> io::Result<LogState> {
        let stored = state.reader.as_ref().and_then(|json| LogReader::restore(log.kind, &log.path, json));
        // What another version's reader remembered may be of no use, and then the log is read again.
        let from = Position { offset: state.offset, lines: state.lines, checksum: state.checksum };
        let mut follower = Follower::open(&log.path, if stored.is_some() { from } else { Position::default() })?;
        let mut reader = match stored {
            Some(stored) if follower.lines_read() > 0 => stored,
            earlier => {
                let mut reader = LogReader::new(log.kind, &log.path);
                if let Some(memory) = earlier.and_then(|earlier| earlier.usage.memory().ok()) {
                    reader.usage.replace(&memory);
                }
                reader
            }
        };
        if follower.lines_read() == 0 {
            state = LogState { path: state.path, ..LogState::default() };
        }
        let reached = |state: &LogState, Position { offset, lines, checksum }, reader: &LogReader| LogState {
            offset,
            lines,
            checksum,
            reader: reader.to_json(),
            ..state.clone()
        };
        let undated = Timestamp::from_nanosecond(log.modified_nanos.into()).unwrap_or_default();
        let mut offset = follower.offset();
        let mut reported = follower.offset();
        let mut ends_in_mid_line = false;
        while let Some((number, line)) = follower.next_line()? {
            match line {
                Line::Whole(text) => match reader.read(log, usage::Line { text, offset, undated }, &mut self.lineage) {
                    Ok(found) => self.add(found),
                    Err(problem) => note(&mut state, Some(number), problem),
                },
                // It counts now if it is whole but for its newline, and harmlessly again later.
                // So does a whole file whose lines end in a lone CR.
                Line::Unfinished(text) => {
                    ends_in_mid_line = true;
                    let mut reader = reader.clone();
                    let mut offset = offset;
                    for text in text.split(|&byte| byte == b'\r') {
                        let found = reader.read(log, usage::Line { text, offset, undated }, &mut self.lineage);
                        self.add(found.unwrap_or_default());
                        offset += text.len() as u64 + 1;
                    }
                }
                Line::TooLong => {
                    note(&mut state, Some(number), format_args!("it is longer than {} MiB", LINE_LIMIT / MIB))
                }
            }
            offset = follower.offset();
            if self.is_full() {
                self.batch.logs.push(reached(&state, follower.position()?, &reader));
                self.hand_over();
                self.advance(offset - reported);
                reported = offset;
                if self.has_lost_its_writer() {
                    break;
                }
            }
        }
        // A log that is empty or ends in mid-line may be half rewritten, and then what follows is not new.
        if follower.lines_read() > 0 && !ends_in_mid_line {
            reader.usage.reach_the_end();
        }
        Ok(reached(&state, follower.position()?, &reader))
    }

    /// A file that is one JSON object, and is written anew each time.
    fn document(&mut self, log: &Log, state: LogState) -> io::Result<LogState> {
        let text = files::read_text(&log.path, LINE_LIMIT)?;
        let mut state = LogState { path: state.path, ..LogState::default() };
        let undated = Timestamp::from_nanosecond(log.modified_nanos.into()).unwrap_or_default();
        let found = self.read_alone(log, text.trim(), undated);
        found.map(|found| self.add(found)).unwrap_or_else(|problem| note(&mut state, None, problem));
        Ok(state)
    }

    /// A record that depends on no other.
    fn read_alone(&mut self, log: &Log, text: &str, undated: Timestamp) -> Result<Vec<Finding>, BadRecord> {
        let line = usage::Line { text: text.as_bytes(), offset: 0, undated };
        (log.kind.reader)(&log.path, FILES).read(line, &mut self.lineage)
    }

    fn database(&mut self, log: &Log, queries: &Database, mut state: LogState) -> io::Result<LogState> {
        /// Two processes need not commit in the order of their clocks.
        const OVERLAP_MILLISECONDS: u64 = 60_000;
        let from = state.offset.saturating_sub(OVERLAP_MILLISECONDS) as i64;
        let mut after = 0;
        // Each with the time of its last change.
        let mut threads = BTreeMap::<Thread, u64>::new();
        loop {
            let select = sqlx::query_as::<_, (i64, u64, String, Option<String>, String)>(queries.usage);
            let select = select.bind(after).bind(from).bind(BATCH as i64);
            let rows = forge_host::sqlite::ask(&log.path, async |connection| select.fetch_all(connection).await);
            let rows = rows.map_err(io::Error::other)?;
            let seen_until = state.offset;
            let is_last = rows.len() < BATCH;
            for (row, updated, session, parent, data) in rows {
                let thread = match parent {
                    Some(parent) => Thread { conversation: parent.into(), subagent: Some(session.into()) },
                    None => Thread { conversation: session.into(), subagent: None },
                };
                threads.entry(thread.clone()).and_modify(|last| *last = updated.max(*last)).or_insert(updated);
                after = row;
                state.offset = state.offset.max(updated);
                match self.read_alone(log, &data, Timestamp::UNIX_EPOCH) {
                    Ok(found) => self.add(in_thread(found, &thread)),
                    Err(problem) if updated > seen_until => note(&mut state, None, problem),
                    Err(_) => {}
                }
            }
            if is_last {
                for (thread, revision) in &threads {
                    self.clues_in_database(log, queries, thread, *revision as i64)?;
                }
                return Ok(state);
            }
            self.hand_over();
        }
    }

    /// Rows change in place, so a session that has changed is gone through from its start.
    fn clues_in_database(&mut self, log: &Log, queries: &Database, thread: &Thread, revision: i64) -> io::Result<()> {
        let Some(agent) = log.agent else { return Ok(()) };
        let select = sqlx::query_as::<_, (String, i64, String, Option<String>)>(queries.clues).bind(thread.session());
        let rows = forge_host::sqlite::ask(&log.path, async |connection| select.fetch_all(connection).await);
        let origin = Origin { agent, file: &log.name, revision, forked_from: None };
        let mut clues = ClueFinder::default();
        for parts in rows.map_err(io::Error::other)?.chunk_by(|a, b| a.0 == b.0) {
            let (_, created, data, _) = &parts[0];
            let undated = Timestamp::from_millisecond(*created).unwrap_or_default();
            let mut found = in_thread(self.read_alone(log, data, undated).unwrap_or_default(), thread);
            for (.., part) in parts {
                let text = part.as_deref().unwrap_or_default().as_bytes();
                clues.follow(origin, usage::Line { text, offset: 0, undated }, &mut found);
            }
            self.add(found.into_iter().filter(|finding| !matches!(finding, Finding::Call(_))));
        }
        Ok(())
    }
}

/// A database's rows do not say whose they are.
fn in_thread(mut found: Vec<Finding>, thread: &Thread) -> Vec<Finding> {
    for finding in &mut found {
        if let Finding::Call(call) = finding {
            call.conversation = Some(thread.conversation.clone());
            call.subagent.clone_from(&thread.subagent);
            call.sidechain = thread.subagent.is_some();
        }
    }
    found
}
