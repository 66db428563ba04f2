//! Finds what an agent asks: a menu, or a dialog whose options cannot be read.

use forge_model::worker::{Prompt, PromptKind};

use super::line::Line;
use super::{Reader, menu};

/// The line that names a dialog's keys is no further than this from the bottom.
const HINT_LINES: usize = 3;

pub(super) struct Asked {
    pub prompt: Prompt,
    /// The line below its text.
    pub text_ends: usize,
}

impl Reader<'_> {
    /// An agent hides its input box while it asks, so what is above one or inside it is only text.
    fn below_the_input_box(&self) -> usize {
        self.input.as_ref().map_or(0, |input| input.rows.end)
    }

    pub(super) fn menu(&self) -> Option<Asked> {
        let menu = menu::find(self.look, self.lines).filter(|menu| menu.start >= self.below_the_input_box())?;
        let (prompt, is_known) = self.prompt_above(menu.start);
        let prompt = Prompt { options: menu.options, selected: menu.selected, ..prompt };
        (is_known || menu.is_unmistakable).then_some(Asked { prompt, text_ends: menu.start })
    }

    /// A field to fill in, a list that scrolls, or anything else that names its keys.
    pub(super) fn dialog(&self) -> Option<Asked> {
        let rows = self.below_the_input_box()..self.lines.len();
        let mut last = rows.rev().filter(|&at| self.lines[at].has_words()).take(HINT_LINES);
        let hint = last.find(|&at| self.look.dialog_keys.matches(&self.lines[at].text))?;
        Some(Asked { prompt: self.prompt_above(hint + 1).0, text_ends: hint })
    }

    /// A dialog that floats over the conversation, and takes the keys from the input box.
    pub(super) fn overlay(&self, capture: &str) -> Option<Prompt> {
        let pattern = &self.look.overlay.as_ref()?.0;
        let title = capture.lines().find_map(|raw| pattern.captures(raw)?.get(1))?;
        Some(Prompt::without_options(PromptKind::Question, title.as_str().trim().into()))
    }

    /// Also says whether a pattern knows it. One that none knows is a question.
    fn prompt_above(&self, end: usize) -> (Prompt, bool) {
        let top = self.lines[..end].iter().rposition(|line| self.look.prompt_starts.matches(&line.text));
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
        let text = text_of(&self.lines[start.unwrap_or(from)..end]);
        let is_cut = top.is_none() && kind == PromptKind::Permission;
        (Prompt { is_cut, ..Prompt::without_options(kind, text) }, !kinds.is_empty())
    }
}

fn text_of(lines: &[Line<'_>]) -> String {
    let mut shown: Vec<&str> = Vec::new();
    for line in lines.iter().map(Line::inner) {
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
