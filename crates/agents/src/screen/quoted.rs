//! Tells Claude Code's own errors from a tool's output and from quotes, which can have the same mark.

use super::line::Line;
use super::reader::Reader;
use crate::look::Results;

const DEFAULT_COLOUR: &str = "\x1b[39m";

impl Reader<'_> {
    /// Whether the line has the mark of a result, and its words are a tool's or an answer's.
    pub(super) fn is_quoted(&self, at: usize) -> bool {
        let Some(results) = &self.look.results else { return false };
        let line = &self.lines[at];
        let Some(first_word) = first_word(results, line) else { return false };
        let head = self.lines[..at].iter().rposition(|line| line.has_words() && !line.is_indented());
        let entry = &self.lines[head.unwrap_or(0)..at];
        if awaits_a_result(results, entry) {
            return true;
        }

        // The agent gives its own errors a colour that their mark does not have.
        let colour = line.colour(first_word);
        let differs_from_its_mark = colour != line.colour(&results.mark);
        if differs_from_its_mark {
            return colour == Some(DEFAULT_COLOUR);
        }
        // A long answer's head has scrolled away.
        let head = head.map(|at| &self.lines[at]);
        let is_in_an_answer = head.is_none_or(|head| is_an_answer(results, head));
        let has_colours = colour.is_some() || head.is_some_and(|head| head.colour(&results.answer_mark).is_some());
        let follows_a_gap = entry.last().is_some_and(|above| above.text.is_empty());
        is_in_an_answer && (has_colours || follows_a_gap)
    }
}

/// `None` if the line is no result.
fn first_word<'a>(results: &Results, line: &'a Line<'_>) -> Option<&'a str> {
    line.text.trim_start().strip_prefix(&results.mark)?.split_whitespace().next()
}

/// The first result below a call is the tool's. The agent's own error can follow as a second.
fn awaits_a_result(results: &Results, entry: &[Line<'_>]) -> bool {
    let mut since_the_last_result = entry.iter().rev().take_while(|line| first_word(results, line).is_none());
    since_the_last_result.any(|line| results.tool_call.matches(&line.text))
}

fn is_an_answer(results: &Results, head: &Line<'_>) -> bool {
    head.text.starts_with(&results.answer_mark) && !results.tool_call.matches(&head.text)
}
