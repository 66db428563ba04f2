//! A decision or a question, with its answers as buttons.

use forge_model::action::Action;
use forge_model::ids::{TaskKey, WorkspaceName};
use forge_model::task::{Ask, NewAsk};

use crate::actions::{Button, Form, form_button, use_actions};
use crate::prelude::*;
use crate::ui::Time;

pub fn text(ask: &Ask) -> AnyView {
    let NewAsk { question, context, default, .. } = ask.asked.clone();
    let context =
        (!context.is_empty() && ask.is_open()).then(|| view! { <pre class="steps" tabindex="0">{context}</pre> });
    let default = default
        .filter(|_| ask.is_open())
        .map(|default| view! { <p class="muted">"Until then it goes by: " {default}</p> });
    view! { <div class="asked"><p>{question}</p> {context} {default}</div> }.into_any()
}

pub fn answers(workspace: &WorkspaceName, ask: &Ask) -> Vec<AnyView> {
    let actions = use_actions();
    let key = TaskKey { workspace: workspace.clone(), id: ask.id.clone() };
    let choices = ask.asked.choices();
    let own_words = if choices.is_empty() { "Answer…" } else { "Something else…" };
    let button = |text: String| {
        let is_primary = ask.asked.recommendation.as_ref() == Some(&text);
        let label = if is_primary { format!("{text} (recommended)") } else { text.clone() };
        let action = Action::Answer { ask: key.clone(), text };
        view! { <Button label is_primary is_quoted=true on_press=move || actions.submit(action.clone()) /> }.into_any()
    };
    let own_words = form_button(own_words.into(), Form::Answer(key.clone(), ask.asked.question.clone()));
    choices.into_iter().map(button).chain([own_words]).collect()
}

/// For a panel, where it is shown open or answered.
pub fn card(workspace: &WorkspaceName, ask: Ask) -> AnyView {
    let end = match ask.answer.clone() {
        None => view! { <div class="buttons">{answers(workspace, &ask)}</div> }.into_any(),
        Some(answer) => {
            let by = ask.answered_by.clone().map(|name| name + ", ");
            view! { <p class="answer"><strong>{answer}</strong> " " <span class="muted">{by} <Time at=ask.answered_at /></span></p> }.into_any()
        }
    };
    view! { <div class="ask" class:asking=ask.is_open()><p class="id">{format!("{} · {}", ask.id, ask.asked.kind)}</p> {text(&ask)} {end}</div> }.into_any()
}
