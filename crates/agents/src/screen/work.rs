//! Finds the line that shows an agent at work. An answer can quote its words, but cannot put them in its place.

use super::line::RECENT_LINES;
use super::reader::Reader;
use crate::look::Meaning;

impl Reader<'_> {
    /// `end` is the first line of the input box.
    pub(super) fn work(&self, end: usize) -> Option<usize> {
        self.status_line(end).or_else(|| self.work_by_the_settings(end)).or_else(|| self.work_in_the_footer())
    }

    /// To-do items, queued messages and hints hang below a status line in any number, so they are not counted.
    fn status_line(&self, end: usize) -> Option<usize> {
        let mut passed = 0;
        for at in (0..end).rev().filter(|&at| self.lines[at].has_words()) {
            if self.is_a_status_line(at) {
                return Some(at);
            }
            if !self.lines[at].is_indented() {
                passed += 1;
            }
            if passed == RECENT_LINES || self.ends_a_turn(at) {
                break;
            }
        }
        None
    }

    fn is_a_status_line(&self, at: usize) -> bool {
        let line = &self.lines[at];
        if self.look.coloured_answer.as_ref().is_some_and(|answer| answer.matches(line.raw)) {
            return false;
        }
        let is_on_a_rule = self.lines.get(at + 1).is_some_and(|below| below.text.starts_with('─'));
        let has_the_words = self.look.work_on_a_rule.as_ref().is_some_and(|sign| sign.matches(&line.text));
        (is_on_a_rule && has_the_words) || self.has_a_built_in_sign(at, Meaning::Working)
    }

    fn ends_a_turn(&self, at: usize) -> bool {
        let text = &self.lines[at].text;
        self.look.interrupted.matches(text) || self.look.finished_turn.as_ref().is_some_and(|mark| mark.matches(text))
    }

    /// Such a pattern may match anywhere in a line, so it is kept away from most of the last answer.
    fn work_by_the_settings(&self, end: usize) -> Option<usize> {
        let worded = (0..end).rev().filter(|&at| self.lines[at].has_words());
        worded.take(RECENT_LINES).find(|&at| self.has_a_sign_from_the_settings(at, Meaning::Working))
    }

    fn work_in_the_footer(&self) -> Option<usize> {
        (self.footer_starts..self.lines.len()).find(|&at| self.shows(at, Meaning::Working))
    }
}
