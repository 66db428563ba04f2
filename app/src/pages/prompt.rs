//! A prompt that a worker waits at, with the agent's own options.

use forge_model::action::{Action, PromptAnswer, answers_to};
use forge_model::ids::WorkerId;
use forge_model::worker::Prompt;

use crate::actions::{Form, action_button, form_button};
use crate::prelude::*;

pub fn text(prompt: &Prompt) -> AnyView {
    let cut = prompt.is_cut.then(|| view! { <p class="caution">"This is only a part of it: the rest does not fit on its screen, and FORGE found it nowhere else. To approve it, read it in its terminal."</p> });
    view! { {cut} <pre class="steps" tabindex="0" hidden=prompt.text.is_empty()>{prompt.text.clone()}</pre> }.into_any()
}

pub fn options(worker: &WorkerId, prompt: &Prompt) -> Vec<AnyView> {
    let button = |PromptAnswer { label, order, .. }| match order {
        Some(order) => action_button(label, Action::Steer { workers: vec![worker.clone()], order }),
        None => form_button(label, Form::Reply(worker.clone(), prompt.clone())),
    };
    answers_to(prompt).into_iter().map(button).collect()
}
