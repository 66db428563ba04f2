//! Finds what an agent asks: a menu, or a dialog whose options cannot be read.

use std::ops::Range;

use forge_model::worker::{KeyAnswer, Prompt, PromptKind};

use super::line::Line;
use super::menu;
use super::reader::Reader;
use crate::look::{Look, matches};

/// The line that names a dialog's keys is no further than this from the bottom.
const HINT_LINES: usize = 3;
/// The empty rows between a full prompt's text and its options.
const MARGIN: usize = 2;

pub(super) struct Asked {
    pub prompt: Prompt,
    /// Those of its text, without any line that only names its keys.
    pub rows: Range<usize>,
    /// A pattern knows it. One that none knows is a question.
    is_known: bool,
    pub is_a_plan: bool,
}

impl Reader<'_> {
    /// An agent hides its input box while it asks, so what is above one or inside it is only text.
    fn below_the_input_box(&self) -> usize {
        self.input.as_ref().map_or(0, |input| input.rows.end)
    }

    pub(super) fn menu(&self) -> Option<Asked> {
        let menu = menu::find(self.look, self.lines).filter(|menu| menu.start >= self.below_the_input_box())?;
        let mut asked = self.prompt_above(menu.start);
        asked.prompt.options = menu.options;
        asked.prompt.selected = menu.selected;
        (asked.is_known || menu.is_unmistakable).then_some(asked)
    }

    /// A field to fill in, a list that scrolls, or anything else that names its keys.
    pub(super) fn dialog(&self) -> Option<Asked> {
        let rows = self.below_the_input_box()..self.lines.len();
        let mut last = rows.rev().filter(|&at| self.lines[at].has_words()).take(HINT_LINES);
        let hint = last.find(|&at| self.look.dialog_keys.matches(&self.lines[at].text))?;
        let mut asked = self.prompt_above(hint + 1);
        asked.rows.end = hint;
        Some(asked)
    }

    /// A dialog that floats over the conversation, and takes the keys from the input box.
    pub(super) fn overlay(&self, capture: &str) -> Option<Prompt> {
        let pattern = &self.look.overlay.as_ref()?.0;
        let title = capture.lines().find_map(|raw| pattern.captures(raw)?.get(1))?;
        Some(Prompt::without_options(PromptKind::Question, title.as_str().trim().into()))
    }

    fn prompt_above(&self, end: usize) -> Asked {
        let asks_about_a_plan = |line: &Line<'_>| matches(self.look.plan_question.as_ref(), &line.text);
        let is_its_top = |&at: &usize| {
            self.look.prompt_starts.matches(&self.lines[at].text)
                && !self.lines.get(at + 1).is_some_and(asks_about_a_plan)
        };
        let top = (0..end).rfind(is_its_top);
        let from = top.unwrap_or(0);
        let own = self.own.iter().filter_map(|sign| Some((sign.meaning.prompt_kind()?, &sign.pattern)));
        let built_in = self.look.prompts.iter().map(|(kind, pattern)| (*kind, pattern));
        let found = own.chain(built_in).filter_map(|(kind, pattern)| {
            let place = self.lines[from..].iter().position(|line| pattern.matches(&line.text))?;
            Some((kind, from + place))
        });
        let (kinds, places): (Vec<PromptKind>, Vec<usize>) = found.unzip();
        let kind = kinds.first().copied().unwrap_or(PromptKind::Question);
        // The highest sign, so that a command which quotes one cannot hide its own start.
        let highest = places.into_iter().min();
        let start = highest.filter(|&sign| self.look.text_starts_at_sign && top.is_some() && sign < end);
        let rows = start.unwrap_or(from)..end;
        let is_a_plan = kind == PromptKind::Question && self.lines[rows.clone()].iter().any(asks_about_a_plan);
        let wants_approval = kind == PromptKind::Permission || is_a_plan;
        let is_cut = wants_approval && (top.is_none() || self.hides_lines(&rows) || self.is_full(&rows));
        let text = text_of(self.look, &self.lines[rows.clone()]);
        let prompt = Prompt { is_cut, keys: self.key_answers(), ..Prompt::without_options(kind, text) };
        Asked { prompt, rows, is_known: !kinds.is_empty(), is_a_plan }
    }

    fn hides_lines(&self, rows: &Range<usize>) -> bool {
        self.lines[rows.clone()].iter().any(|line| matches(self.look.hides_lines.as_ref(), &line.text))
    }

    /// Whether it has grown as tall as it can, and so may have more than it shows.
    fn is_full(&self, rows: &Range<usize>) -> bool {
        let Some(tallest) = self.look.tallest_prompt else { return false };
        let below_its_top = self.lines.iter().skip(rows.start + 1);
        let height = below_its_top.take_while(|line| !self.look.prompt_starts.matches(&line.text)).count();
        let text = &self.lines[rows.clone()];
        let is_a_command = text.iter().any(|line| matches(self.look.command_starts.as_ref(), &line.text));
        // A change to a file takes the whole height, however short it is. A command's empty rows can be its own.
        let empty_rows = text.iter().rev().take_while(|line| !line.has_words()).count();
        height >= tallest && (is_a_command || empty_rows <= MARGIN)
    }

    fn key_answers(&self) -> Vec<KeyAnswer> {
        let foot: Vec<&Line<'_>> = self.lines.iter().rev().filter(|line| line.has_words()).take(HINT_LINES).collect();
        let offered =
            self.look.key_answers.iter().filter(|(hint, ..)| foot.iter().any(|line| hint.matches(&line.text)));
        offered.map(|(_, key, label)| KeyAnswer { label: label.clone(), key: *key }).collect()
    }
}

fn lasting_words(look: &Look, line: &Line<'_>) -> String {
    match look.fleeting.iter().find(|(whole, _)| whole.matches(&line.text)) {
        Some((_, part)) => part.0.replace_all(line.inner(), "").trim_end().into(),
        None => line.inner().into(),
    }
}

pub(super) fn text_of(look: &Look, lines: &[Line<'_>]) -> String {
    let mut shown: Vec<String> = Vec::new();
    for line in lines.iter().map(|line| lasting_words(look, line)) {
        // After a backslash, an empty line ends a command.
        if !line.is_empty() || shown.last().is_some_and(|last| last.ends_with('\\')) {
            shown.push(line);
        }
    }
    let indents =
        shown.iter().filter(|line| !line.is_empty()).map(|line| line.len() - line.trim_start_matches(' ').len());
    let indent = indents.min().unwrap_or(0);
    shown.iter().map(|line| line.get(indent..).unwrap_or_default()).collect::<Vec<_>>().join("\n")
}
