//! Screen text in, state out.

mod menu;
mod patterns;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use forge_model::worker::{Agent, Input, Prompt, Screen};
use regex::Regex;

use patterns::Look;
pub use patterns::{LinePattern, Meaning, Sign};

/// Signs of work and of a limit count only this many lines above the input box. Further up they are history.
const RECENT_LINES: usize = 4;
/// With more lines than this below it, an input box is an old one, or an earlier message.
const MOST_FOOTER_LINES: usize = 8;
const DIM: &str = "\x1b[2m";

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

fn plain(raw: &str) -> String {
    static ESCAPES: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\x1b(\[[0-9;:]*m|\][^\x1b\x07]*(\x07|\x1b\\))").expect("it is a literal"));
    ESCAPES.replace_all(raw, "").replace('\u{a0}', " ").trim_end().into()
}

/// How an agent is driven.
#[derive(Debug, Clone, Copy)]
pub struct Keys {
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

/// `capture` is a pane's visible rows, with or without their colours. `extra` are the patterns from the settings.
pub fn read(agent: Agent, capture: &str, extra: &[Sign]) -> Screen {
    let Some(look) = Look::of(agent) else { return Screen::default() };
    let lines: Vec<Line<'_>> = capture.lines().map(|raw| Line { raw, text: plain(raw) }).collect();
    let own = extra.iter().filter(|sign| sign.agent == agent).map(|sign| (sign.meaning, &sign.pattern));
    let signs: Vec<(Meaning, &LinePattern)> =
        own.chain(look.signs.iter().map(|(meaning, pattern)| (*meaning, pattern))).collect();

    let input = input_box(look, &lines);
    // An agent hides its input box while it asks, so a menu above one is only old text.
    let menu = menu::find(look, &lines).filter(|menu| input.is_none_or(|(at, _)| at < menu.start));
    if let Some(prompt) = menu.and_then(|menu| prompt(look, &lines, menu, &signs)) {
        return Screen { prompt: Some(prompt), ..Screen::default() };
    }
    let (above, below) = lines.split_at(input.map_or(lines.len(), |(at, _)| at));
    let recent =
        || above.iter().rev().filter(|line| !line.inner().is_empty()).take(RECENT_LINES).chain(below.iter().skip(1));
    let find = |wanted| {
        recent().find(|line| signs.iter().any(|(meaning, sign)| *meaning == wanted && sign.0.is_match(&line.text)))
    };
    Screen {
        prompt: None,
        is_working: find(Meaning::Working).is_some(),
        limit: find(Meaning::Limited)
            .map(|line| line.inner().trim_start_matches(|c: char| !c.is_alphanumeric()).into()),
        input: input.map(|(_, input)| input),
    }
}

/// The first line of the input box, and whether anything is typed in it.
fn input_box(look: &Look, lines: &[Line<'_>]) -> Option<(usize, Input)> {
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
        !typed.is_empty() && !look.placeholder.0.is_match(typed)
    };
    let input = if lines[rows.clone()].iter().any(has_text) { Input::HasText } else { Input::Empty };
    (lines[rows.end..].iter().filter(|line| !line.inner().is_empty()).count() <= MOST_FOOTER_LINES)
        .then_some((rows.start, input))
}

fn prompt(look: &Look, lines: &[Line<'_>], menu: menu::Menu, signs: &[(Meaning, &LinePattern)]) -> Option<Prompt> {
    let top = look
        .prompt_starts
        .as_ref()
        .map(|starts| lines[..menu.start].iter().rposition(|line| starts.0.is_match(&line.text)));
    let from = top.flatten().unwrap_or(0);
    // The first sign and not the last, so that a command which quotes one cannot hide its own start.
    let (kind, sign) = signs.iter().find_map(|(meaning, sign)| {
        Some((meaning.prompt_kind()?, from + lines[from..].iter().position(|line| sign.0.is_match(&line.text))?))
    })?;
    let shown = lines[if top.is_some() { from } else { sign.min(menu.start) }..menu.start].iter().map(Line::inner);
    let shown: Vec<&str> = shown.filter(|line| !line.is_empty()).collect();
    let indent = shown.iter().map(|line| line.len() - line.trim_start_matches(' ').len()).min().unwrap_or(0);
    let text = shown.iter().map(|line| &line[indent..]).collect::<Vec<_>>().join("\n");
    Some(Prompt { kind, text, is_cut: top == Some(None), options: menu.options, selected: menu.selected })
}
