//! Finds an agent's input box.

use std::ops::Range;
use std::sync::LazyLock;

use forge_model::worker::Input;
use regex::Regex;

use super::line::{Line, RECENT_LINES, plain};
use crate::look::{Look, matches};

/// With more lines than this below it, an input box is an old one, or an earlier message.
const MOST_FOOTER_LINES: usize = 8;
/// A hint that has no room is wrapped into lines this short.
const SCRAP: usize = 2;
const CURSOR: &str = "\x1b[7m";
/// It keeps a cursor at the end of a line from being trimmed.
const ZERO_WIDTH_SPACE: char = '\u{200b}';

pub(super) struct InputBox {
    pub rows: Range<usize>,
    pub typed: String,
}

impl InputBox {
    pub fn holds(&self) -> Input {
        if self.typed.is_empty() { Input::Empty } else { Input::HasText }
    }
}

pub(super) fn find(look: &Look, lines: &[Line<'_>]) -> Option<InputBox> {
    let rows = rows(look, lines)?;
    let footer = lines[rows.end..].iter().filter(|line| line.inner().trim().len() > SCRAP);
    let typed: Vec<String> = lines[rows.clone()].iter().map(|line| typed_in(look, line)).collect();
    let typed = typed.join("\n").trim().to_owned();
    (footer.count() <= MOST_FOOTER_LINES).then_some(InputBox { rows, typed })
}

/// Where the footer starts on a screen whose input box was not found, as in a mode with another prompt.
pub(super) fn likely_footer(look: &Look, lines: &[Line<'_>]) -> usize {
    let recent = (0..lines.len()).rev().filter(|&at| lines[at].has_words()).take(RECENT_LINES);
    let start = recent.last().unwrap_or(lines.len());
    let is_a_rule = |at: &usize| look.input_follows.as_ref().is_some_and(|rule| rule.matches(&lines[*at].text));
    (start..lines.len()).rfind(is_a_rule).map_or(start, |rule| rule + 1)
}

fn rows(look: &Look, lines: &[Line<'_>]) -> Option<Range<usize>> {
    if let Some(unmarked) = &look.unmarked {
        let mut rules = (0..lines.len()).rev().filter(|&at| unmarked.rule.matches(&lines[at].text));
        let (below, above) = (rules.next()?, rules.next()?);
        let is_a_dialog = lines[above..below].iter().any(|line| look.dialog_keys.matches(&line.text));
        return (!is_a_dialog).then_some(above + 1..below);
    }
    if let Some(ends) = &look.input_ends {
        let end = lines.iter().rposition(|line| ends.matches(&line.text))?.checked_sub(1)?;
        let start = (0..end).rev().take_while(|&at| look.input.matches(&lines[at].text)).last()?;
        return (!matches(look.other_mode.as_ref(), &lines[end].text)).then_some(start..end);
    }
    let first = lines.iter().rposition(|line| look.input.matches(&line.text))?;
    let is_in_the_box = |&at: &usize| matches(look.input_side.as_ref(), &lines[at].text);
    let first = (0..=first).rev().take_while(is_in_the_box).last().unwrap_or(first);
    let mut below = first + 1..lines.len();
    let past_its_wraps = below.clone().find(|&at| !lines[at].text.starts_with("   ")).unwrap_or(lines.len());
    let Some(rule) = &look.input_follows else {
        // What is typed can have empty lines.
        let own = below.take_while(|&at| lines[at].text.is_empty() || lines[at].text.starts_with("   "));
        let last = own.filter(|&at| lines[at].has_words()).last();
        return Some(first..last.map_or(past_its_wraps, |last| past_its_wraps.max(last + 1)));
    };
    if first > 0 && rule.matches(&lines[first - 1].text) {
        let closing_rule = below.find(|&at| rule.matches(&lines[at].text));
        return Some(first..closing_rule.unwrap_or(past_its_wraps));
    }
    look.shaded_input.as_ref().filter(|shaded| shaded.matches(lines[first].raw))?;
    // What is typed can have empty lines too, so the box ends at the last gap above the footer.
    let last = lines.iter().rposition(Line::has_words)?;
    let gap = (first + 1..last).rfind(|&at| lines[at].text.is_empty());
    Some(first..gap.unwrap_or(past_its_wraps))
}

fn typed_in(look: &Look, line: &Line<'_>) -> String {
    // What is dim is the agent's own hint. Its first letter can be under the cursor instead.
    static HINT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\x1b\[2m|\x1b\[7m[^\x1b]\x1b\[0;2m").expect("it is a literal"));
    if matches(look.suggestion.as_ref(), line.raw) {
        return String::new();
    }
    let text = plain(HINT.split(line.raw).next().unwrap_or_default());
    let typed = look.input.0.captures(&text).and_then(|found| found.iter().skip(1).flatten().next());
    let typed = typed.map_or(text.as_str(), |typed| typed.as_str()).trim_matches([' ', '│', ZERO_WIDTH_SPACE]);
    // The cursor comes after what is typed, and before a placeholder.
    let is_before_cursor = line.raw.rfind(CURSOR).zip(line.raw.find(typed)).is_some_and(|(cursor, text)| cursor > text);
    if is_before_cursor || !look.placeholder.matches(typed) { typed.into() } else { String::new() }
}
