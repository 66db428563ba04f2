//! Finds the options of a menu at the bottom of a screen.

use std::sync::LazyLock;

use forge_model::worker::tick_box;
use regex::Regex;

use super::line::Line;
use crate::look::{LinePattern, Look, matches};

/// Hints and warnings can follow a live menu, but only this many lines of them.
const MOST_LINES_BELOW: usize = 5;
const CURSORS: [char; 5] = ['❯', '›', '●', '>', '→'];
/// The row that ends a list of boxes to tick. It has no number.
const FINISHES: [&str; 3] = ["Submit", "Next", "Done"];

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
        Some(cursor) => in_a_column(look, cursor, lines),
        None => in_a_row(look, lines).or_else(|| in_a_column_with_no_cursor(look, lines)),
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
    let unselected = lines[keys].background("enter");
    let stands_out = |option: &String| lines[start].background(option).is_some_and(|colour| Some(colour) != unselected);
    let selected = options.iter().position(stands_out);
    Some((Menu { start, options, selected, is_unmistakable: true }, keys + 1))
}

fn in_a_column_with_no_cursor(look: &Look, lines: &[Line<'_>]) -> Option<(Menu, usize)> {
    let (menu, end) = numbered_options(look, lines, lines.len().checked_sub(1)?)?;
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

/// A row's words, and the column in which they start.
fn past_the_cursor(text: &str) -> (usize, &str) {
    let words = text.trim_start().trim_start_matches(CURSORS).trim_start();
    (text.chars().count() - words.chars().count(), words)
}

fn in_a_column(look: &Look, cursor: &LinePattern, lines: &[Line<'_>]) -> Option<(Menu, usize)> {
    let cursor = lines.iter().rposition(|line| cursor.matches(line.inner()))?;
    let row = lines[cursor].inner();
    let list = numbered_options(look, lines, cursor).filter(|(menu, _)| menu.selected.is_some());
    match list {
        Some((menu, end)) => Some((Menu { is_unmistakable: true, ..menu }, end)),
        // In a list that has scrolled, the first number on the screen belongs to something else.
        None if numbered(row).is_some() => None,
        None => unnumbered_options(lines, cursor),
    }
}

/// They start in the same column. The question above them, and any hint below, starts further left.
fn unnumbered_options(lines: &[Line<'_>], cursor: usize) -> Option<(Menu, usize)> {
    let (column, _) = past_the_cursor(lines[cursor].inner());
    let is_outside = |&at: &usize| !lines[at].has_words() || past_the_cursor(lines[at].inner()).0 < column;
    let start = (0..cursor).rfind(is_outside).map_or(0, |above| above + 1);
    let end = (cursor..lines.len()).find(is_outside).unwrap_or(lines.len());
    let mut options = Vec::<String>::new();
    let mut selected = None;
    for (at, line) in lines.iter().enumerate().take(end).skip(start) {
        let (indent, words) = past_the_cursor(line.inner());
        if at == cursor {
            selected = Some(options.len());
        }
        let is_a_wrap = at != cursor && (indent > column || words.starts_with(char::is_lowercase));
        match options.last_mut().filter(|_| is_a_wrap) {
            Some(wrapped) => *wrapped += &format!(" {words}"),
            None => options.push(words.into()),
        }
    }
    (options.len() > 1).then_some((Menu { start, options, selected, is_unmistakable: false }, end))
}

/// The last numbered list that starts no lower than line `last`. If that line starts an option, it is the selected one.
fn numbered_options(look: &Look, lines: &[Line<'_>], last: usize) -> Option<(Menu, usize)> {
    let follows_a_scroll_mark = |at: usize| at > 0 && matches(look.list_scrolls.as_ref(), &lines[at - 1].text);
    let (start, first) = (0..=last).rev().find_map(|at| {
        let (number, _) = numbered(lines[at].inner())?;
        (number == 1 || follows_a_scroll_mark(at)).then_some((at, number))
    })?;
    let mut options = Vec::<String>::new();
    let mut selected = None;
    let mut box_column = None;
    let mut end = start;
    for (at, line) in lines.iter().enumerate().skip(start) {
        let text = line.inner();
        let (column, words) = past_the_cursor(text);
        let count = options.len();
        let is_the_finish = FINISHES.contains(&words) && box_column.is_some_and(|boxes| column <= boxes);
        match (numbered(text), options.last_mut()) {
            (Some((number, words)), _) if number.checked_sub(first) == Some(count) => {
                box_column = tick_box(words).and_then(|_| text.chars().position(|c| c == '['));
                options.push(with_its_description(words));
            }
            _ if at == end && is_the_finish => options.push(words.into()),
            _ if at == end && matches(look.option_hint.as_ref(), words) => {}
            // A long option wraps, and an answer to a question has a description.
            (_, Some(last)) if at == end && line.has_words() && text.starts_with("    ") => {
                let more = text.trim();
                *last += &format!("{}{more}", if more.starts_with(char::is_uppercase) { ": " } else { " " })
            }
            _ => continue,
        }
        if at == last && options.len() > count {
            selected = Some(count);
        }
        end = at + 1;
    }
    (options.len() > 1).then_some((Menu { start, options, selected, is_unmistakable: false }, end))
}

/// A description can be in a column of its own. The gaps in a quoted command are the command's.
fn with_its_description(words: &str) -> String {
    static COLUMNS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^([^`]+?) {2,}([A-Z])").expect("it is a literal"));
    COLUMNS.replace(words, "$1: $2").into()
}
