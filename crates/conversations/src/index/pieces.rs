//! Cuts a log into the pieces that the index finds, and reads one again for the words around a match.

use std::collections::BTreeSet;
use std::io;
use std::ops::ControlFlow;

use forge_host::follow::Position;
use forge_model::conversation::Log;
use forge_secrets::Scanner;
use regex::bytes::RegexBuilder;

use super::tokens::Tokens;
use crate::entries::{Entry, entries};
use crate::records::{Place, Records};

/// In bytes of log. Larger pieces are quicker to index, and slower to take an excerpt from.
const PIECE_SIZE: usize = 128 << 10;
/// In bytes, of an excerpt's text on either side of its match.
const BEFORE: usize = 40;
const AFTER: usize = 120;

pub struct Piece {
    pub start: Position,
    pub words: String,
}

/// What was new in one log.
#[derive(Default)]
pub struct News {
    /// What the index has of this log no longer holds.
    pub replaces_all: bool,
    pub pieces: Vec<Piece>,
    pub edited: BTreeSet<String>,
    pub reached: Position,
    pub is_at_the_end: bool,
}

/// Reads on from `from`, for about `most_bytes` at most.
pub fn read(log: &Log, from: Position, most_bytes: usize, scanner: &Scanner) -> io::Result<News> {
    let mut records = Records::open(log, Place { position: from, is_line_read: false })?;
    let mut news = News { replaces_all: records.is_at_its_start(), ..News::default() };
    while !news.is_at_the_end && news.pieces.len() * PIECE_SIZE < most_bytes {
        let start = records.place()?.position;
        let mut tokens = Tokens::default();
        let mut size = 0;
        news.is_at_the_end = records.read(|record| {
            for entry in entries(log.agent, record, scanner) {
                entry.texts().into_iter().for_each(|text| tokens.add(&scanner.mask_shortened(text)));
                if let Entry::Call { edits, .. } = entry {
                    news.edited.extend(edits.into_iter().map(|edit| edit.path));
                }
            }
            size += record.text.len();
            if size < PIECE_SIZE { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        news.pieces.push(Piece { start, words: tokens.into_text() });
    }
    news.pieces.retain(|piece| !piece.words.is_empty());
    news.reached = records.place()?.position;
    Ok(news)
}

/// The text around the first match of `word` in the piece at `start`. It blocks.
pub fn excerpt(log: &Log, start: Position, word: &str, scanner: &Scanner) -> Option<String> {
    let parts: Vec<&str> = word.split(|c: char| !c.is_alphanumeric()).filter(|part| !part.is_empty()).collect();
    let pattern = RegexBuilder::new(&parts.join(r"(?-u:[^\w\s]|_)*")).case_insensitive(true).build().ok()?;
    let around = |text: &str| {
        let text = pattern.is_match(text.as_bytes()).then(|| scanner.mask_shortened(text))?;
        let found = pattern.find(text.as_bytes())?;
        let start = text.floor_char_boundary(found.start().saturating_sub(BEFORE));
        let end = text.ceil_char_boundary(found.end() + AFTER);
        let words = text[start..end].split_whitespace().collect::<Vec<_>>().join(" ");
        Some(format!("{}{words}{}", if start > 0 { "…" } else { "" }, if end < text.len() { "…" } else { "" }))
    };
    let mut found = None;
    let mut size = 0;
    let mut records = Records::open(log, Place { position: start, is_line_read: false }).ok()?;
    let read = records.read(|record| {
        if found.is_none() && pattern.is_match(record.text) {
            found = entries(log.agent, record, scanner).iter().flat_map(Entry::texts).find_map(around);
        }
        size += record.text.len();
        if found.is_none() && size < PIECE_SIZE { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    read.ok().and(found)
}
