//! Screen text in, state out.

mod input;
mod line;
mod menu;
mod patterns;
mod prompt;
mod quoted;
mod reset;
mod stop;
#[cfg(test)]
mod tests;
mod whole;
mod work;

use forge_model::worker::{Agent, Prompt, PromptKind, Screen, WorkerState};

use input::InputBox;
use line::Line;
pub use line::plain;
use patterns::Look;
pub use patterns::{LinePattern, Meaning, Sign};
use prompt::Asked;
pub use reset::reset_time;
use stop::Stop;
pub use whole::{whole_from_log, whole_from_scrollback};

/// Signs of work count only this many unindented lines above the input box. Further up they are history.
const RECENT_LINES: usize = 4;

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
    let lines = line::lines(look, capture);
    let reader = Reader::new(look, agent, &lines, extra);
    if let Some(asked) = reader.menu() {
        return reader.at_a_prompt(asked);
    }

    let input = reader.input.as_ref().map(InputBox::holds);
    let typed = reader.input.as_ref().map(|input| input.typed.clone()).unwrap_or_default();
    let rows = reader.input.as_ref().map_or(lines.len()..lines.len(), |input| input.rows.clone());
    let mut footer = rows.end..lines.len();
    if let Some(work) = reader.work(rows.start) {
        // One that is at work again has left its limit behind, unless that work is to retry.
        let limit = reader.stop_at(work).and_then(Stop::into_limit);
        return Screen { is_working: true, limit, input, typed, ..Screen::default() };
    }
    if let Some(asked) = reader.dialog() {
        return reader.at_a_prompt(asked);
    }
    if let Some(prompt) = reader.overlay(capture) {
        return Screen { prompt: Some(prompt), ..Screen::default() };
    }
    match reader.stop_above(rows.start).or_else(|| footer.find_map(|at| reader.stop_at(at))) {
        Some(Stop::Limit(words)) => Screen { limit: Some(words), input, typed, ..Screen::default() },
        // With no input box it is headless, and ends or goes on by itself.
        Some(Stop::Error(words)) if input.is_some() => Screen { error: Some(words), input, typed, ..Screen::default() },
        _ => Screen { input, typed, ..Screen::default() },
    }
}

/// One screen, and all that it is read by.
struct Reader<'a> {
    look: &'a Look,
    /// From the settings.
    own: Vec<&'a Sign>,
    lines: &'a [Line<'a>],
    input: Option<InputBox>,
    footer_starts: usize,
}

impl<'a> Reader<'a> {
    fn new(look: &'a Look, agent: Agent, lines: &'a [Line<'a>], extra: &'a [Sign]) -> Self {
        let own = extra.iter().filter(|sign| sign.agent == agent).collect();
        let input = input::find(look, lines);
        let footer_starts = input.as_ref().map_or_else(|| input::likely_footer(look, lines), |input| input.rows.end);
        Self { look, own, lines, input, footer_starts }
    }

    fn shows(&self, at: usize, wanted: Meaning) -> bool {
        self.has_a_sign_from_the_settings(at, wanted) || self.has_a_built_in_sign(at, wanted)
    }

    fn has_a_sign_from_the_settings(&self, at: usize, wanted: Meaning) -> bool {
        self.own.iter().any(|sign| sign.meaning == wanted && sign.pattern.matches(&self.lines[at].text))
    }

    fn has_a_built_in_sign(&self, at: usize, wanted: Meaning) -> bool {
        let footer_signs = self.look.footer_signs.iter().filter(|_| at >= self.footer_starts);
        let mut signs = self.look.signs.iter().chain(footer_signs);
        signs.any(|(meaning, pattern)| *meaning == wanted && pattern.matches(&self.lines[at].text))
            && !self.is_quoted(at)
    }

    fn at_a_prompt(&self, asked: Asked) -> Screen {
        let Asked { prompt, rows, .. } = asked;
        // A limit's menu may only ask what to do, below the words that name the limit.
        let above = self.stop_above(rows.end).and_then(Stop::into_limit);
        let limit = match prompt.kind {
            PromptKind::Limit => above.or_else(|| Some(limit_in(&prompt.text))),
            PromptKind::Question => above,
            _ => None,
        };
        let kind = if limit.is_some() { PromptKind::Limit } else { prompt.kind };
        Screen { prompt: Some(Prompt { kind, ..prompt }), limit, ..Screen::default() }
    }
}

/// A dialog's heading, and its line about the reset.
fn limit_in(text: &str) -> String {
    let telling = text.lines().enumerate().filter(|(at, line)| *at == 0 || line.contains(" resets "));
    telling.map(|(_, line)| line.trim()).collect::<Vec<_>>().join(" ")
}
