//! A prompt that a worker waits at, with the agent's own options.

use forge_model::action::{Action, Order};
use forge_model::ids::WorkerId;
use forge_model::worker::Prompt;

use crate::actions::{Form, action_button, form_button};
use crate::prelude::*;

pub fn text(prompt: &Prompt) -> AnyView {
    let cut = prompt.is_cut.then(|| view! { <p class="caution">"The start of this is off its screen. Look at the pane before you allow it."</p> });
    view! { {cut} <pre class="steps" tabindex="0" hidden=prompt.text.is_empty()>{prompt.text.clone()}</pre> }.into_any()
}

pub fn options(worker: &WorkerId, prompt: &Prompt) -> Vec<AnyView> {
    let answer = |(option, words): (usize, &String)| {
        if prompt.own_words() == Some(option) {
            return form_button(format!("{words}…"), Form::Reply(worker.clone(), prompt.clone()));
        }
        let order = Order::Answer { prompt: prompt.clone(), option };
        action_button(words.clone(), Action::Steer { workers: vec![worker.clone()], order })
    };
    prompt.options.iter().enumerate().map(answer).collect()
}
