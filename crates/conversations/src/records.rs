//! The records of one thread, whether they are a file's lines or a database's rows.

use std::io;
use std::ops::ControlFlow;
use std::path::Path;

use forge_agents::programs;
use forge_host::follow::{Follower, Line, Position};
use forge_model::Timestamp;
use forge_model::conversation::Log;

/// One line or row.
#[derive(Debug, Clone, Copy)]
pub struct Record<'a> {
    pub text: &'a [u8],
    /// Its time, if it has none of its own.
    pub undated: Timestamp,
}

/// A place in a log, to read on from.
#[derive(Debug, Clone, Copy, Default)]
pub struct Place {
    pub position: Position,
    /// The line there was read already, when it was whole but for its newline.
    pub is_line_read: bool,
}

/// An open log.
pub struct Records<'a> {
    log: &'a Log,
    /// `None` for a database.
    follower: Option<Follower>,
    is_line_read: bool,
}

impl<'a> Records<'a> {
    /// A database's rows change in place, so it is always read from its start. So is a file that was rewritten.
    pub fn open(log: &'a Log, from: Place) -> io::Result<Self> {
        let is_a_file = programs::of(log.agent).database().is_none();
        let follower = is_a_file.then(|| Follower::open(log.file.as_ref(), from.position)).transpose()?;
        let goes_on = follower.as_ref().is_some_and(|follower| follower.offset() > 0);
        Ok(Self { log, follower, is_line_read: goes_on && from.is_line_read })
    }

    pub fn is_at_its_start(&self) -> bool {
        self.follower.as_ref().is_none_or(|follower| follower.offset() == 0)
    }

    pub fn place(&self) -> io::Result<Place> {
        let position = self.follower.as_ref().map(Follower::position).transpose()?.unwrap_or_default();
        Ok(Place { position, is_line_read: self.is_line_read })
    }

    /// Says whether it reached the end. A database is read to its end whatever `take` says.
    pub fn read(&mut self, mut take: impl FnMut(Record<'_>) -> ControlFlow<()>) -> io::Result<bool> {
        let Some(follower) = &mut self.follower else { return rows(self.log, take).map(|()| true) };
        let undated = self.log.started_at;
        while let Some((_, line)) = follower.next_line()? {
            let was_read = std::mem::take(&mut self.is_line_read);
            match line {
                Line::Whole(text) if !was_read && take(Record { text, undated }).is_break() => return Ok(false),
                // A whole file is such a line if its own end in a lone CR.
                Line::Unfinished(text) if !text.is_empty() && parts_of(text).all(is_whole) => {
                    self.is_line_read = true;
                    for text in parts_of(text).filter(|_| !was_read) {
                        let _ = take(Record { text, undated });
                    }
                }
                Line::Whole(_) | Line::Unfinished(_) | Line::TooLong => {}
            }
        }
        Ok(true)
    }
}

fn parts_of(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(|&byte| byte == b'\r').filter(|part| !part.is_empty())
}

fn is_whole(text: &[u8]) -> bool {
    serde_json::from_slice::<serde::de::IgnoredAny>(text).is_ok()
}

fn rows(log: &Log, mut take: impl FnMut(Record<'_>) -> ControlFlow<()>) -> io::Result<()> {
    let Some(queries) = programs::of(log.agent).database() else { return Ok(()) };
    let select = sqlx::query_as::<_, (i64, String)>(queries.transcript).bind(log.thread.session());
    let rows = forge_host::sqlite::ask(Path::new(&log.file), async |connection| select.fetch_all(connection).await);
    for (created, data) in rows.map_err(io::Error::other)? {
        let _ =
            take(Record { text: data.as_bytes(), undated: Timestamp::from_millisecond(created).unwrap_or_default() });
    }
    Ok(())
}
