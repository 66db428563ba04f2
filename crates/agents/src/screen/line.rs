//! The lines of a capture.

use std::sync::LazyLock;

use anstream::adapter::strip_str;
use regex::Regex;
use unicode_width::UnicodeWidthChar;

use crate::look::Look;

/// Signs of work count only this many unindented lines above the input box. Further up they are history.
pub(super) const RECENT_LINES: usize = 4;
/// A sidebar's last line is no further than this from the bottom.
const SIDEBAR_FOOT_LINES: usize = 3;

pub(super) struct Line<'a> {
    /// With its colours.
    pub raw: &'a str,
    pub text: String,
}

impl<'a> Line<'a> {
    fn new(raw: &'a str) -> Self {
        Self { raw, text: plain(raw) }
    }

    /// Without the boxes drawn around it. A line that is all box is empty.
    pub fn inner(&self) -> &str {
        let start =
            self.text.char_indices().take_while(|&(_, c)| c == ' ' || is_box(c)).filter(|&(_, c)| is_box(c)).last();
        self.text[start.map_or(0, |(at, c)| at + c.len_utf8())..].trim_end_matches(|c| c == ' ' || is_box(c))
    }

    pub fn has_words(&self) -> bool {
        !self.inner().trim().is_empty()
    }

    /// Whether it is set in past the column of marks, as all but the first line of an answer is.
    pub fn is_indented(&self) -> bool {
        self.text.starts_with("  ")
    }

    /// The last code that it has of this kind before these words.
    fn code_before(&self, kind: &Regex, words: &str) -> Option<&'a str> {
        kind.find_iter(&self.raw[..self.raw.find(words)?]).last().map(|code| code.as_str())
    }

    pub fn background(&self, words: &str) -> Option<&'a str> {
        static BACKGROUND: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\x1b\[(4[0-9]|10[0-7])[0-9;]*m").expect("it is a literal"));
        self.code_before(&BACKGROUND, words)
    }

    pub fn colour(&self, words: &str) -> Option<&'a str> {
        static COLOUR: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\x1b\[(3[0-9]|9[0-7])[0-9;]*m").expect("it is a literal"));
        self.code_before(&COLOUR, words)
    }
}

pub(super) fn is_box(c: char) -> bool {
    ('\u{2500}'..='\u{259f}').contains(&c)
}

/// A line without its colours and other escape sequences.
pub fn plain(raw: &str) -> String {
    strip_str(raw).collect::<String>().replace('\u{a0}', " ").trim_end().into()
}

/// A sidebar is left out, since its words would seem to belong to the lines beside them.
pub(super) fn lines<'a>(look: &Look, capture: &'a str) -> Vec<Line<'a>> {
    let whole: Vec<Line<'a>> = capture.lines().map(Line::new).collect();
    let Some(sidebar) = &look.sidebar else { return whole };
    let mut foot = whole.iter().rev().filter(|line| line.has_words()).take(SIDEBAR_FOOT_LINES);
    let Some(beside) = foot.find_map(|line| Some(&line.text[..sidebar.0.find(&line.text)?.start()])) else {
        return whole;
    };
    let columns = beside.chars().filter_map(UnicodeWidthChar::width).sum();
    whole.iter().map(|line| Line::new(first_columns(line.raw, columns))).collect()
}

fn first_columns(raw: &str, columns: usize) -> &str {
    let mut width = 0;
    for piece in strip_str(raw) {
        let start = piece.as_ptr().addr() - raw.as_ptr().addr();
        for (at, c) in piece.char_indices() {
            width += c.width().unwrap_or(0);
            if width > columns {
                return &raw[..start + at];
            }
        }
    }
    raw
}
