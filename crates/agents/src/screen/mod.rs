//! Screen text in, state out.

mod menu;
mod patterns;
mod reset;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::LazyLock;

use forge_model::worker::{Agent, Input, Prompt, PromptKind, Screen, WorkerState};
use regex::Regex;

use patterns::Look;
pub use patterns::{LinePattern, Meaning, Sign};
pub use reset::reset_time;

/// Signs of work and of a limit count only this many lines above the input box. Further up they are history.
const RECENT_LINES: usize = 4;
/// With more lines than this below it, an input box is an old one, or an earlier message.
const MOST_FOOTER_LINES: usize = 8;
const DIM: &str = "\x1b[2m";
const CURSOR: &str = "\x1b[7m";

struct Line<'a> {
    /// With its colours.
    raw: &'a str,
    text: String,
}

impl Line<'_> {
    /// Without the boxes drawn around it. A line that is all box is empty.
    fn inner(&self) -> &str {
        let is_box = |c: char| ('\u{2500}'..='\u{259f}').contains(&c);
        let start =
            self.text.char_indices().take_while(|&(_, c)| c == ' ' || is_box(c)).filter(|&(_, c)| is_box(c)).last();
        self.text[start.map_or(0, |(at, c)| at + c.len_utf8())..].trim_end_matches(|c| c == ' ' || is_box(c))
    }
}

/// A line without its colours.
pub fn plain(raw: &str) -> String {
    static ESCAPES: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\x1b(\[[0-9;:]*m|\][^\x1b\x07]*(\x07|\x1b\\))?").expect("it is a literal"));
    ESCAPES.replace_all(raw, "").replace('\u{a0}', " ").trim_end().into()
}

/// How an agent is driven.
#[derive(Debug, Clone, Copy)]
pub struct Keys {
    /// Its questions are columns all the same.
    pub menus_are_rows: bool,
    /// How many times Escape must be pressed to interrupt it.
    pub interrupt_presses: usize,
}

pub fn keys(agent: Agent) -> Option<Keys> {
    Look::of(agent).map(|look| Keys {
        menus_are_rows: look.row_menu.is_some(),
        interrupt_presses: look.interrupt_presses.unwrap_or(1),
    })
}

/// The state that an agent has put in its pane's title.
pub fn read_title(agent: Agent, title: &str) -> Option<WorkerState> {
    Look::of(agent)?.titles.iter().find(|(_, pattern)| pattern.0.is_match(title)).map(|&(state, _)| state)
}

/// `capture` is a pane's visible rows, with or without their colours. `extra` are the patterns from the settings.
pub fn read(agent: Agent, capture: &str, extra: &[Sign]) -> Screen {
    let Some(look) = Look::of(agent) else { return Screen::default() };
    let lines: Vec<Line<'_>> = capture.lines().map(|raw| Line { raw, text: plain(raw) }).collect();
    let own = extra.iter().filter(|sign| sign.agent == agent).map(|sign| (sign.meaning, &sign.pattern));
    let signs: Vec<(Meaning, &LinePattern)> =
        own.chain(look.signs.iter().map(|(meaning, pattern)| (*meaning, pattern))).collect();

    let input = input_box(look, &lines);
    // An agent hides its input box while it asks, so a menu above one or inside it is only text.
    let menu = menu::find(look, &lines).filter(|menu| input.as_ref().is_none_or(|(rows, _)| rows.end <= menu.start));
    if let Some(prompt) = menu.and_then(|menu| prompt(look, &lines, menu, &signs)) {
        let limit = prompt.text.lines().next().filter(|_| prompt.kind == PromptKind::Limit).map(Into::into);
        return Screen { prompt: Some(prompt), limit, ..Screen::default() };
    }
    let box_starts = input.as_ref().map_or(lines.len(), |(rows, _)| rows.start);
    let above = (0..box_starts).rev().filter(|&at| !lines[at].inner().is_empty()).take(RECENT_LINES);
    let recent: Vec<usize> = above.chain(box_starts + 1..lines.len()).collect();
    let find = |wanted| {
        let shows =
            |at: &usize| signs.iter().any(|(meaning, sign)| *meaning == wanted && sign.0.is_match(&lines[*at].text));
        recent.iter().copied().find(shows)
    };
    let working = find(Meaning::Working);
    // One that is at work again has left its limit behind, unless that work is to retry.
    let limit = find(Meaning::Limited).filter(|&limit| working.is_none_or(|working| working == limit));
    Screen {
        is_working: working.is_some(),
        limit: limit.map(|at| sentence(&lines[at..])),
        input: input.map(|(_, input)| input),
        ..Screen::default()
    }
}

/// The words that start on the first line, with those that it wraps onto.
fn sentence(lines: &[Line<'_>]) -> String {
    let first = lines[0].inner().trim_start_matches(|c: char| !c.is_alphanumeric());
    // Hints are set far off to the right.
    let mut words = first.split("   ").next().unwrap_or(first).to_owned();
    for line in lines[1..].iter().take_while(|line| line.text.starts_with(char::is_alphanumeric)).take(RECENT_LINES) {
        words += if words.ends_with('/') { "" } else { " " };
        words += &line.text;
    }
    words
}

/// The lines of the input box, and whether anything is typed in it.
fn input_box(look: &Look, lines: &[Line<'_>]) -> Option<(Range<usize>, Input)> {
    let matches = |pattern: &LinePattern, at: usize| pattern.0.is_match(&lines[at].text);
    let rows = match &look.input_ends {
        Some(ends) => {
            let end = (0..lines.len()).rfind(|&at| matches(ends, at))?.checked_sub(1)?;
            (0..end).rev().take_while(|&at| matches(&look.input, at)).last()?..end
        }
        None => {
            let first = (0..lines.len()).rfind(|&at| matches(&look.input, at))?;
            if look.input_follows.as_ref().is_some_and(|follows| first == 0 || !matches(follows, first - 1)) {
                return None;
            }
            // Down to the rule that closes the box, if it has one.
            let rule = look.input_follows.as_ref().and_then(|rule| (first..lines.len()).find(|&at| matches(rule, at)));
            first..rule.unwrap_or_else(|| {
                (first + 1..lines.len()).find(|&at| !lines[at].text.starts_with("   ")).unwrap_or(lines.len())
            })
        }
    };
    let has_text = |line: &Line<'_>| {
        // What is dim is the agent's own hint.
        let text = plain(line.raw.split(DIM).next().unwrap_or_default());
        let typed =
            look.input.0.captures(&text).and_then(|found| found.get(1)).map_or(text.as_str(), |typed| typed.as_str());
        let typed = typed.trim_matches([' ', '│']);
        // The cursor comes after what is typed, and before a placeholder.
        let is_before_cursor =
            line.raw.rfind(CURSOR).zip(line.raw.find(typed)).is_some_and(|(cursor, text)| cursor > text);
        !typed.is_empty() && (is_before_cursor || !look.placeholder.0.is_match(typed))
    };
    let input = if lines[rows.clone()].iter().any(has_text) { Input::HasText } else { Input::Empty };
    (lines[rows.end..].iter().filter(|line| !line.inner().is_empty()).count() <= MOST_FOOTER_LINES)
        .then_some((rows, input))
}

fn prompt(look: &Look, lines: &[Line<'_>], menu: menu::Menu, signs: &[(Meaning, &LinePattern)]) -> Option<Prompt> {
    let top = lines[..menu.start].iter().rposition(|line| look.prompt_starts.0.is_match(&line.text));
    let from = top.unwrap_or(0);
    let found = signs.iter().filter_map(|(meaning, sign)| {
        Some((meaning.prompt_kind()?, from + lines[from..].iter().position(|line| sign.0.is_match(&line.text))?))
    });
    let (kinds, places): (Vec<PromptKind>, Vec<usize>) = found.unzip();
    let kind = *kinds.first()?;
    // The highest sign, so that a command which quotes one cannot hide its own start.
    let highest =
        places.into_iter().min().filter(|&sign| look.text_starts_at_sign && top.is_some() && sign < menu.start);

    let mut shown: Vec<&str> = Vec::new();
    for line in lines[highest.unwrap_or(from)..menu.start].iter().map(Line::inner) {
        // After a backslash, an empty line ends a command.
        if !line.is_empty() || shown.last().is_some_and(|last| last.ends_with('\\')) {
            shown.push(line);
        }
    }
    let indents =
        shown.iter().filter(|line| !line.is_empty()).map(|line| line.len() - line.trim_start_matches(' ').len());
    let indent = indents.min().unwrap_or(0);
    let text = shown.iter().map(|line| line.get(indent..).unwrap_or_default()).collect::<Vec<_>>().join("\n");
    let is_cut = top.is_none() && kind == PromptKind::Permission;
    Some(Prompt { kind, text, is_cut, options: menu.options, selected: menu.selected })
}
