//! The keys and the message box under a worker's screen.

use std::collections::VecDeque;

use forge_model::action::{Action, Key, Order};
use forge_model::ids::WorkerId;
use forge_model::views::WorkerDetail;
use leptos::html::Textarea;
use leptos::task::spawn_local;
use strum::VariantArray;
use web_sys::KeyboardEvent;

use crate::actions::{Button, Refusals, perform, use_actions};
use crate::drafts::Draft;
use crate::live::use_live;
use crate::prelude::*;

pub fn keyboard(id: WorkerId, detail: Signal<WorkerDetail>) -> AnyView {
    let live = use_live();
    let actions = use_actions();
    let id = StoredValue::new(id);
    let refusals = RwSignal::new(Vec::new());
    let field = NodeRef::<Textarea>::new();
    let steer = move |order| Action::Steer { workers: vec![id.get_value()], order };

    // One at a time, so that they arrive in the order of the presses.
    let queue = StoredValue::new(VecDeque::new());
    let press = move |key| {
        let prompt = detail.get_untracked().worker.and_then(|worker| worker.prompt);
        queue.write_value().push_back(steer(Order::Press { key, prompt }));
        if queue.read_value().len() == 1 {
            spawn_local(async move {
                while let Some(action) = queue.try_with_value(|queue| queue.front().cloned()).flatten() {
                    let refused = perform(action).await.refused;
                    queue.try_update_value(|queue| {
                        drop(queue.drain(..if refused.is_empty() { 1 } else { queue.len() }))
                    });
                    refusals.try_set(refused);
                }
            });
        }
    };
    let asked = Memo::new(move |_| Some(detail.read().worker.as_ref()?.prompt.as_ref()?.text.clone()));
    let key = move |&key: &Key| {
        let arrows = [(Key::Left, "←"), (Key::Up, "↑"), (Key::Down, "↓"), (Key::Right, "→")];
        let is_an_arrow = arrows.iter().any(|&(arrow, _)| arrow == key);
        let face = arrows
            .into_iter()
            .find(|&(arrow, _)| arrow == key)
            .map_or_else(|| key.to_string(), |(_, face)| face.into());
        view! { <button class="button" data-repeats=is_an_arrow data-about=asked aria-label=key.to_string() disabled=move || !live.is_live() on:click=move |_| press(key)>{face}</button> }
    };

    let is_sending = RwSignal::new(false);
    let draft = StoredValue::new(Draft::of(format_args!("message to {}", id.get_value())));
    field.on_load(move |field| draft.read_value().restore(&field));
    let send = move || {
        if is_sending.get_untracked() {
            return;
        }
        let Some(field) = field.get_untracked() else { return };
        let text = field.value();
        let order = match (Order::Message { text: text.clone() }).checked() {
            Ok(order) => order,
            Err(refusal) => return refusals.set(vec![refusal]),
        };
        let action = steer(order);
        is_sending.set(true);
        let draft = draft.get_value();
        spawn_local(async move {
            let report = perform(action).await;
            is_sending.try_set(false);
            // What was refused stays, to be sent again.
            refusals.try_set(report.refused.clone());
            if report.refused.is_empty() {
                field.set_value(field.value().strip_prefix(&text).unwrap_or_default());
                draft.keep(&field.value());
                actions.tell(report);
            }
        });
    };
    let send_by_key = move |event: KeyboardEvent| {
        if event.key() == "Enter" && (event.ctrl_key() || event.meta_key()) {
            send();
        }
    };
    view! {
        <div class="keys" role="toolbar" aria-label="Keys" hidden=move || !detail.read().takes_keys>{Key::VARIANTS.iter().map(key).collect_view()}</div>
        <div class="message-box" hidden=move || !detail.read().takes_messages>
            <textarea rows="2" aria-label="Message" placeholder="Message" node_ref=field on:keydown=send_by_key on:input=move |event| draft.read_value().keep(&event_target_value(&event))></textarea>
            <Button label="Send" is_off=is_sending on_press=send />
        </div>
        <Refusals refusals />
    }
    .into_any()
}
