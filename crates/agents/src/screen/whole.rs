//! Finds the rest of a prompt that does not fit on its screen.

use std::collections::HashSet;
use std::ops::Range;

use forge_model::worker::{Agent, Prompt, Request};
use serde_json::{Map, Value};

use super::line;
use super::prompt::{Asked, text_of};
use super::reader::Reader;
use super::state;
use crate::log::ToolInput;
use crate::look::{Sign, matches};
use crate::programs;

/// Nobody reads more than this before approving it, and an answer carries the text back.
const MOST_BYTES: usize = 100_000;
const FILE_KEYS: [&str; 3] = ["file_path", "filePath", "notebook_path"];

/// `capture` is the scrollback, and then the screen that shows `cut`.
pub fn whole_from_scrollback(agent: Agent, cut: &Prompt, capture: &str, extra: &[Sign]) -> Option<Prompt> {
    let whole = state::read(agent, capture, extra).prompt?;
    let is_the_same = whole.options == cut.options && squeezed(&whole.text).ends_with(&squeezed(&cut.text));
    let is_usable = is_the_same && !whole.is_cut && whole.text.len() <= MOST_BYTES;
    is_usable.then(|| cut.clone().made_whole(whole.text))
}

/// `capture` is the screen. Just one of the calls that the agent is in must fit what that shows.
pub fn whole_from_log(agent: Agent, capture: &str, extra: &[Sign], requests: &[Request]) -> Option<Prompt> {
    let look = programs::of(agent).look()?;
    let lines = line::lines(look, capture);
    let reader = Reader::new(look, agent, &lines, extra);
    let asked = reader.menu()?;
    let subject = reader.subject(&asked.rows);
    let head = text_of(look, &lines[asked.rows.start..subject.start]);
    let shown = text_of(look, &lines[subject.clone()]);
    let mut below = subject.end..asked.rows.end;
    let tail_starts = below.find(|&at| !matches(look.hides_lines.as_ref(), &lines[at].text));
    let tail = text_of(look, &lines[tail_starts.unwrap_or(asked.rows.end)..asked.rows.end]);

    let readable = requests.iter().filter(|request| request.arguments.len() <= MOST_BYTES);
    let fitting: HashSet<String> = readable.filter_map(|request| described(request, &asked, &shown, &head)).collect();
    if fitting.len() != 1 {
        return None;
    }
    let body = visible(fitting.iter().next()?);
    let text = format!("{body}\n\n{tail}").trim_end().to_owned();
    Some(asked.prompt.made_whole(text))
}

impl Reader<'_> {
    /// The rows of the command, file or plan, among those of the prompt.
    fn subject(&self, rows: &Range<usize>) -> Range<usize> {
        let Some(fence) = &self.look.subject_fence else {
            let find = |pattern| rows.clone().find(|&at| matches(pattern, &self.lines[at].text));
            let start = find(self.look.command_starts.as_ref()).unwrap_or(rows.start);
            let end = find(self.look.hides_lines.as_ref()).unwrap_or(rows.end);
            return start..end.max(start);
        };
        let mut subject = rows.start..rows.start;
        let mut start = rows.start;
        for end in rows.clone().filter(|&at| fence.matches(&self.lines[at].text)) {
            if self.lines[start..end].iter().any(line::Line::has_words) {
                subject = start..end;
            }
            start = end + 1;
        }
        subject
    }
}

/// All of a call, below the prompt's own `head`. `None` unless `shown` is a part of it.
fn described(request: &Request, asked: &Asked, shown: &str, head: &str) -> Option<String> {
    let mut arguments: Map<String, Value> = serde_json::from_str(&request.arguments).ok()?;
    let body = match ToolInput::of(&request.arguments) {
        ToolInput::Other(_) if asked.is_a_plan => {
            let plan = words_of(&arguments.remove("plan")?);
            arguments.clear();
            if !has_most_words(&plan, shown) {
                return None;
            }
            plan
        }
        ToolInput::Command(command) if !asked.is_a_plan => {
            arguments.retain(|name, _| name != "command" && name != "cmd");
            let part = squeezed(shown.strip_prefix("$ ").unwrap_or(shown));
            if part.is_empty() || !squeezed(&command).contains(&part) {
                return None;
            }
            command
        }
        ToolInput::Command(_) => return None,
        ToolInput::Other(_) => {
            let path = FILE_KEYS.iter().find_map(|key| arguments.get(*key)?.as_str())?;
            let name = squeezed(path.rsplit('/').next()?);
            let names_the_file = !name.is_empty() && squeezed(&asked.prompt.text).contains(&name);
            let change = listed(std::mem::take(&mut arguments));
            if !names_the_file || !has_most_words(&change, shown) {
                return None;
            }
            change
        }
    };
    // The screen's own heading says what the other arguments do.
    let head = if head.is_empty() { format!("{}\n{}", request.tool, listed(arguments)) } else { head.into() };
    Some(format!("{}\n\n{}", head.trim_end(), body.trim_end()))
}

/// Those of one line first.
fn listed(arguments: Map<String, Value>) -> String {
    let entry = |(name, value): (String, Value)| {
        let words = words_of(&value);
        if words.contains('\n') { format!("\n{name}:\n{words}") } else { format!("{name}: {words}") }
    };
    let mut entries: Vec<String> = arguments.into_iter().map(entry).collect();
    entries.sort_by_key(|entry| entry.contains('\n'));
    entries.join("\n")
}

fn words_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

/// The screen has a plan's Markdown drawn, and a change with its line numbers and the lines around it.
fn has_most_words(whole: &str, shown: &str) -> bool {
    let words: Vec<&str> = shown.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).collect();
    words.iter().filter(|word| whole.contains(*word)).count() * 2 > words.len()
}

/// Without what wrapping and boxes add.
fn squeezed(text: &str) -> String {
    text.replace(|c: char| c.is_whitespace() || line::is_box(c), "")
}

/// Spells out the characters that would hide or reorder the text around them.
fn visible(text: &str) -> String {
    let mut shown = String::new();
    for c in text.chars() {
        let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if reorders || (c.is_control() && c != '\n' && c != '\t') {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}
