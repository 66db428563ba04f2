//! Puts the signs on a screen together into the agent's state.

use forge_model::worker::{Agent, Prompt, PromptKind, Screen};

use super::input::InputBox;
use super::line;
use super::prompt::Asked;
use super::reader::Reader;
use super::stop::Stop;
use crate::look::Sign;
use crate::programs;

/// `capture` is a pane's visible rows, with or without their colours. `extra` are the patterns from the settings.
pub fn read(agent: Agent, capture: &str, extra: &[Sign]) -> Screen {
    let Some(look) = programs::of(agent).look() else { return Screen::default() };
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

impl Reader<'_> {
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
