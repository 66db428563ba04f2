//! A screen together with its patterns. The files beside this one add what is asked of it.

use forge_model::worker::Agent;

use super::input::{self, InputBox};
use super::line::Line;
use crate::look::{Look, Meaning, Sign};

/// One screen, and all that it is read by.
pub struct Reader<'a> {
    pub look: &'a Look,
    /// From the settings.
    pub own: Vec<&'a Sign>,
    pub lines: &'a [Line<'a>],
    pub input: Option<InputBox>,
    pub footer_starts: usize,
}

impl<'a> Reader<'a> {
    pub fn new(look: &'a Look, agent: Agent, lines: &'a [Line<'a>], extra: &'a [Sign]) -> Self {
        let own = extra.iter().filter(|sign| sign.agent == agent).collect();
        let input = input::find(look, lines);
        let footer_starts = input.as_ref().map_or_else(|| input::likely_footer(look, lines), |input| input.rows.end);
        Self { look, own, lines, input, footer_starts }
    }

    pub fn shows(&self, at: usize, wanted: Meaning) -> bool {
        self.has_a_sign_from_the_settings(at, wanted) || self.has_a_built_in_sign(at, wanted)
    }

    pub fn has_a_sign_from_the_settings(&self, at: usize, wanted: Meaning) -> bool {
        self.own.iter().any(|sign| sign.meaning == wanted && sign.pattern.matches(&self.lines[at].text))
    }

    pub fn has_a_built_in_sign(&self, at: usize, wanted: Meaning) -> bool {
        let footer_signs = self.look.footer_signs.iter().filter(|_| at >= self.footer_starts);
        let mut signs = self.look.signs.iter().chain(footer_signs);
        signs.any(|(meaning, pattern)| *meaning == wanted && pattern.matches(&self.lines[at].text))
            && !self.is_quoted(at)
    }
}
