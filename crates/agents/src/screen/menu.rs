//! Finds the options of a menu at the bottom of a screen.

use std::sync::LazyLock;

use regex::Regex;

use super::line::Line;
use super::patterns::{LinePattern, Look};

/// Hints and warnings can follow a live menu, but only this many lines of them.
const MOST_LINES_BELOW: usize = 5;
const CURSORS: [char; 4] = ['❯', '›', '●', '>'];

#[derive(Debug)]
pub(super) struct Menu {
    /// The line of its first option.
    pub start: usize,
    pub options: Vec<String>,
    pub selected: Option<usize>,
    /// No list in an agent's answer looks like it, so it is a menu whatever it asks.
    pub is_unmistakable: bool,
}

pub(super) fn find(look: &Look, lines: &[Line<'_>]) -> Option<Menu> {
    let (menu, end) = match &look.cursor {
        Some(cursor) => in_a_column(cursor, lines),
        None => in_a_row(look, lines).or_else(|| in_a_column_with_no_cursor(lines)),
    }?;
    (lines[end..].iter().filter(|line| line.has_words()).count() <= MOST_LINES_BELOW).then_some(menu)
}

/// Only its background shows which option is selected.
fn in_a_row(look: &Look, lines: &[Line<'_>]) -> Option<(Menu, usize)> {
    let pattern = &look.row_menu.as_ref()?.0;
    let (keys, found) =
        lines.iter().enumerate().rev().find_map(|(at, line)| Some((at, pattern.captures(&line.text)?)))?;
    let (start, row) = match found.get(1) {
        Some(row) => (keys, row.as_str()),
        None => lines[..keys].iter().rposition(Line::has_words).map(|at| (at, lines[at].inner()))?,
    };
    let options: Vec<String> =
        row.split("   ").map(str::trim).filter(|option| !option.is_empty()).map(Into::into).collect();
    let unselected = lines[keys].background("confirm");
    let stands_out = |option: &String| lines[start].background(option).is_some_and(|colour| Some(colour) != unselected);
    let selected = options.iter().position(stands_out);
    Some((Menu { start, options, selected, is_unmistakable: true }, keys + 1))
}

fn in_a_column_with_no_cursor(lines: &[Line<'_>]) -> Option<(Menu, usize)> {
    let (menu, end) = numbered_options(lines, lines.len().checked_sub(1)?)?;
    let stands_out = |index: usize| {
        let number = format!("{}.", index + 1);
        let line = lines[menu.start..end].iter().find(|line| line.inner().trim_start().starts_with(&number));
        line.is_some_and(|line| line.background(&number) != line.background("┃"))
    };
    Some((Menu { selected: (0..menu.options.len()).find(|&index| stands_out(index)), ..menu }, end))
}

/// The option's number, and its words.
fn numbered(text: &str) -> Option<(usize, &str)> {
    let (number, words) = text.trim_start().trim_start_matches(CURSORS).trim_start().split_once(". ")?;
    Some((number.parse().ok()?, words.trim()))
}

fn in_a_column(cursor: &LinePattern, lines: &[Line<'_>]) -> Option<(Menu, usize)> {
    let text = |at: usize| lines[at].inner();
    let is_blank = |at: &usize| text(*at).trim().is_empty();
    let cursor = (0..lines.len()).rfind(|&at| cursor.matches(text(at)))?;
    let Some((chosen, _)) = numbered(text(cursor)) else {
        let start = (0..cursor).rfind(is_blank).map_or(0, |blank| blank + 1);
        let end = (cursor..lines.len()).find(is_blank).unwrap_or(lines.len());
        let (mut options, mut selected) = (Vec::<String>::new(), None);
        for at in start..end {
            let words = text(at).trim().trim_start_matches(CURSORS).trim();
            selected = selected.or((at == cursor).then_some(options.len()));
            match options.last_mut().filter(|_| at != cursor && words.starts_with(char::is_lowercase)) {
                Some(wrapped) => *wrapped += &format!(" {words}"),
                None => options.push(words.into()),
            }
        }
        return (options.len() > 1).then_some((Menu { start, options, selected, is_unmistakable: false }, end));
    };
    let (menu, end) = numbered_options(lines, cursor)?;
    // In a list that has scrolled, the first number on the screen belongs to something else.
    let selected = chosen.checked_sub(1).filter(|&selected| selected < menu.options.len() && cursor < end)?;
    Some((Menu { selected: Some(selected), is_unmistakable: true, ..menu }, end))
}

/// The last numbered list that starts no lower than line `last`.
fn numbered_options(lines: &[Line<'_>], last: usize) -> Option<(Menu, usize)> {
    let text = |at: usize| lines[at].inner();
    let start = (0..=last).rfind(|&at| numbered(text(at)).is_some_and(|(number, _)| number == 1))?;
    let (mut options, mut end) = (Vec::<String>::new(), start);
    for at in start..lines.len() {
        let next = options.len() + 1;
        match (numbered(text(at)), options.last_mut()) {
            (Some((number, words)), _) if number == next => options.push(with_its_description(words)),
            // A long option wraps, and an answer to a question has a description.
            (_, Some(last)) if at == end && !text(at).trim().is_empty() && text(at).starts_with("    ") => {
                let more = text(at).trim();
                *last += &format!("{}{more}", if more.starts_with(char::is_uppercase) { ": " } else { " " })
            }
            _ => continue,
        }
        end = at + 1;
    }
    (options.len() > 1).then_some((Menu { start, options, selected: None, is_unmistakable: false }, end))
}

/// A description can be in a column of its own. The gaps in a quoted command are the command's.
fn with_its_description(words: &str) -> String {
    static COLUMNS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^([^`]+?) {2,}([A-Z])").expect("it is a literal"));
    COLUMNS.replace(words, "$1: $2").into()
}
