//! The ways to answer a prompt, for whatever draws them as buttons.

use super::{Key, Order};
use crate::worker::{KeyAnswer, Prompt, tick_box};

/// One button under a prompt.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PromptAnswer {
    pub label: String,
    /// `None` for the one that takes a person's own words.
    pub order: Option<Order>,
    pub is_a_refusal: bool,
}

pub fn answers_to(prompt: &Prompt) -> Vec<PromptAnswer> {
    let choose = |(option, words): (usize, &String)| {
        let ticked = tick_box(words);
        if prompt.own_words() == Some(option) {
            let words = ticked.map_or(words.as_str(), |(_, words)| words);
            return PromptAnswer { label: format!("{words}…"), order: None, is_a_refusal: false };
        }
        let label = match ticked {
            Some((true, words)) => format!("☑ {words}"),
            Some((false, words)) => format!("☐ {words}"),
            None => words.clone(),
        };
        let order = Order::Answer { prompt: prompt.clone(), option };
        PromptAnswer { label, order: Some(order), is_a_refusal: prompt.is_a_refusal(option) }
    };
    let press = |KeyAnswer { label, key }| PromptAnswer {
        label,
        order: Some(Order::Press { key, prompt: Some(prompt.clone()) }),
        is_a_refusal: key == Key::Escape,
    };
    let offered = prompt.options.iter().enumerate().filter(|&(option, _)| prompt.may_choose(option));
    let mut answers: Vec<PromptAnswer> = offered.map(choose).chain(prompt.keys.iter().cloned().map(press)).collect();
    // Its own option to refuse can be off the screen too.
    let is_long = prompt.is_cut || prompt.on_screen.is_some();
    if is_long && !(0..prompt.options.len()).any(|option| prompt.is_a_refusal(option)) {
        answers.push(press(KeyAnswer { label: "Refuse, with Esc".into(), key: Key::Escape }));
    }
    answers
}
