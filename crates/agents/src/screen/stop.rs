//! Finds the usage limit or the error with which an agent's turn has ended.

use std::sync::LazyLock;

use regex::Regex;

use super::line::{Line, is_box};
use super::reader::Reader;
use crate::look::{Meaning, Unmarked};

/// An error, with its wraps and the advice below it, is no longer than this.
const MOST_LINES: usize = 20;
const MOST_WRAPS: usize = 6;
/// A line that is set further in than this is a hint, and no wrap.
const DEEPEST_WRAP: usize = 8;

/// Agents pass on their providers' words, so these are common to all.
static LIMIT_WORDS: LazyLock<Regex> = LazyLock::new(|| {
    let words = [
        r"\b(429|402)\b|too many requests|payment required|limiting requests",
        r"\bquota\b|insufficient.quota|resource.(has been )?exhausted|exhausted your",
        r"(rate|usage|spend|spending|credit|daily|weekly|monthly).(limit|cap\b)|usage exceeded",
        r"(out of|insufficient|more|purchase|add) (usage )?(credits|funds)|(credit|insufficient) balance",
    ];
    Regex::new(&format!("(?i){}", words.join("|"))).expect("its parts are literals")
});

pub(super) enum Stop {
    Limit(String),
    Error(String),
}

impl Stop {
    fn of_error(words: String) -> Self {
        if LIMIT_WORDS.is_match(&words) { Self::Limit(words) } else { Self::Error(words) }
    }

    pub fn into_limit(self) -> Option<String> {
        match self {
            Self::Limit(words) => Some(words),
            Self::Error(_) => None,
        }
    }
}

impl Reader<'_> {
    pub(super) fn stop_at(&self, at: usize) -> Option<Stop> {
        if self.shows(at, Meaning::Limited) {
            return Some(Stop::Limit(sentence(&self.lines[at..])));
        }
        self.shows(at, Meaning::Failed).then(|| Stop::of_error(sentence(&self.lines[at..])))
    }

    /// The one that the conversation ends in, above line `end`. An earlier one is history.
    pub(super) fn stop_above(&self, end: usize) -> Option<Stop> {
        if let Some(unmarked) = &self.look.unmarked {
            return self.stop_in_the_last_paragraph(unmarked, end);
        }
        for at in (0..end).rev().filter(|&at| self.lines[at].has_words()).take(MOST_LINES) {
            let text = &self.lines[at].text;
            if self.look.interrupted.matches(text) {
                return None;
            }
            if let Some(stop) = self.stop_at(at).or_else(|| self.error_block_above(at)) {
                return Some(stop);
            }
            if self.look.moves_on.matches(text) {
                return None;
            }
        }
        None
    }

    /// Where nothing has a mark, any later paragraph is a message or an answer.
    fn stop_in_the_last_paragraph(&self, unmarked: &Unmarked, end: usize) -> Option<Stop> {
        let starts_one = |&at: &usize| self.lines[at].has_words() && (at == 0 || !self.lines[at - 1].has_words());
        let at = (0..end).rev().filter(starts_one).find(|&at| !unmarked.advice.matches(&self.lines[at].text))?;
        let is_an_error = unmarked.error.matches(self.lines[at].raw);
        self.stop_at(at).or_else(|| is_an_error.then(|| Stop::of_error(sentence(&self.lines[at..]))))
    }

    /// OpenCode sets an error in a block like a person's message, but with its bar in another colour than the turn's.
    fn error_block_above(&self, end: usize) -> Option<Stop> {
        self.look.unfinished_turn.as_ref().filter(|mark| mark.matches(&self.lines[end].text))?;
        let last = (0..end).rfind(|&at| !self.lines[at].text.is_empty())?;
        let above = (0..=last).rfind(|&at| !self.lines[at].text.trim_start().starts_with('┃'))?;
        let block = &self.lines[above + 1..=last];
        let first = block.iter().find(|line| line.has_words())?;
        let is_a_tools = first.inner().trim_start().starts_with(['$', '#', '←']);
        if is_a_tools || first.colour("┃") == self.lines[end].colour("▣") {
            return None;
        }
        let words: Vec<&str> = block.iter().filter(|line| line.has_words()).map(|line| line.inner().trim()).collect();
        Some(Stop::of_error(words.join(" ")))
    }
}

/// The words that start on the first line, with those that it wraps onto.
fn sentence(lines: &[Line<'_>]) -> String {
    let first = lines[0].inner().trim_start_matches(|c: char| !c.is_alphanumeric());
    // Hints are set far off to the right.
    let mut words = first.split("   ").next().unwrap_or(first).to_owned();
    for line in lines[1..].iter().take(MOST_WRAPS) {
        let more = line.text.trim_start();
        let is_a_wrap = more.starts_with(|c: char| c.is_alphanumeric() || "(\"·".contains(c));
        if !is_a_wrap || line.text.len() - more.len() > DEEPEST_WRAP {
            break;
        }
        words += if words.ends_with('/') { "" } else { " " };
        // A scroll bar can be beside it.
        words += more.trim_end_matches(|c| c == ' ' || is_box(c));
    }
    words
}
