//! The inbox as plain HTML, which `scripts/early-inbox.js` shows and answers from until the WASM module has loaded.
//!
//! A page is asked for with the cookie alone, so it cannot have the prompts in it.

use forge_hub::{Session, views};
use forge_model::access::Right;
use forge_model::action::{Action, Order, Risk, answers_to};
use forge_model::attention::{InboxRow, Item, Remedy};
use forge_model::ids::{CauseId, TaskKey};

use crate::pages::{ask, inbox, prompt};
use crate::prelude::*;

pub async fn rows(session: &Session) -> Vec<(CauseId, String)> {
    let may_act = session.who().may(Right::Act);
    views::inbox_rows(session).await.into_iter().map(|row| (row.item.id.clone(), cell(row, may_act))).collect()
}

fn cell(InboxRow { item, tone, remedies, words }: InboxRow, may_act: bool) -> String {
    let controls = remedies.into_iter().filter(|_| may_act).flat_map(|remedy| controls(remedy, &item));
    let cell = view! {
        <td>
            <p class="need" data-tone=tone.to_string()><span>{item.title.trim_end_matches('.').to_owned()} "."</span></p>
            {inbox::task_line(&item)}
            {words.map(|html| view! { <div class="last-words" tabindex="0"><div class="prose" inner_html=html.0></div></div> })}
            {item.prompt.as_ref().map(prompt::text)}
            {item.ask.as_ref().map(ask::text)}
            <div class="buttons">{controls.collect_view()}</div>
        </td>
    };
    cell.to_html()
}

fn json(action: &Action) -> String {
    serde_json::to_string(action).unwrap_or_default()
}

fn button(label: String, action: Action) -> AnyView {
    view! { <button type="button" class="button" data-action=json(&action)>{label}</button> }.into_any()
}

/// The script puts what is typed in place of the action's empty `text`.
fn text_box(label: &'static str, action: Action) -> AnyView {
    view! {
        <div class="typed">
            <textarea rows="2" aria-label=label placeholder=label></textarea>
            <button type="button" class="button" data-action=json(&action)>"Send"</button>
        </div>
    }
    .into_any()
}

/// Only what is done at once. What needs a form or a plan waits for the page.
fn controls(remedy: Remedy, item: &Item) -> Vec<AnyView> {
    let steer = |order| Action::Steer { workers: Vec::from_iter(item.worker_id.clone()), order };
    match (remedy, item) {
        (Remedy::Act { label, action }, _) if action.risk() == Risk::Small => vec![button(label, *action)],
        (Remedy::Reply(_), _) => vec![text_box("Reply", steer(Order::Message { text: String::new() }))],
        (Remedy::AnswerPrompt, Item { prompt: Some(prompt), .. }) => {
            let in_own_words = || steer(Order::Reply { prompt: prompt.clone(), text: String::new() });
            let answers = answers_to(prompt).into_iter().map(|answer| match answer.order {
                Some(order) => button(answer.label, steer(order)),
                None => text_box("Answer", in_own_words()),
            });
            answers.collect()
        }
        (Remedy::AnswerAsk, Item { ask: Some(ask), workspace: Some(workspace), .. }) => {
            let answer =
                |text| Action::Answer { ask: TaskKey { workspace: workspace.clone(), id: ask.id.clone() }, text };
            let choices = ask.asked.choices().into_iter().map(|text| button(text.clone(), answer(text)));
            choices.chain([text_box("Answer", answer(String::new()))]).collect()
        }
        _ => Vec::new(),
    }
}
