//! A prompt that a worker waits at, with the agent's own options.

use forge_model::action::{Action, Key, Order};
use forge_model::ids::WorkerId;
use forge_model::worker::{KeyAnswer, Prompt, tick_box};

use crate::actions::{Form, action_button, form_button};
use crate::prelude::*;

pub fn text(prompt: &Prompt) -> AnyView {
    let cut = prompt.is_cut.then(|| view! { <p class="caution">"This is only a part of it: the rest does not fit on its screen, and FORGE found it nowhere else. To approve it, read it in its terminal."</p> });
    view! { {cut} <pre class="steps" tabindex="0" hidden=prompt.text.is_empty()>{prompt.text.clone()}</pre> }.into_any()
}

pub fn options(worker: &WorkerId, prompt: &Prompt) -> Vec<AnyView> {
    let button = |label: String, order| action_button(label, Action::Steer { workers: vec![worker.clone()], order });
    let answer = |(option, words): (usize, &String)| {
        let ticked = tick_box(words);
        if prompt.own_words() == Some(option) {
            let words = ticked.map_or(words.as_str(), |(_, words)| words);
            return form_button(format!("{words}…"), Form::Reply(worker.clone(), prompt.clone()));
        }
        let label = match ticked {
            Some((true, words)) => format!("☑ {words}"),
            Some((false, words)) => format!("☐ {words}"),
            None => words.clone(),
        };
        button(label, Order::Answer { prompt: prompt.clone(), option })
    };
    let press = |answer: &KeyAnswer| {
        button(answer.label.clone(), Order::Press { key: answer.key, prompt: Some(prompt.clone()) })
    };
    let offered = prompt.options.iter().enumerate().filter(|&(option, _)| prompt.may_choose(option));
    let mut buttons: Vec<AnyView> = offered.map(answer).chain(prompt.keys.iter().map(press)).collect();
    // Its own option to refuse can be off the screen too.
    let is_long = prompt.is_cut || prompt.on_screen.is_some();
    if is_long && !(0..prompt.options.len()).any(|option| prompt.is_a_refusal(option)) {
        buttons.push(press(&KeyAnswer { label: "Refuse, with Esc".into(), key: Key::Escape }));
    }
    buttons
}
