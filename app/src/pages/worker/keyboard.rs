//! The keys and the message box under a worker's screen.

use std::collections::VecDeque;

use forge_model::action::{Action, Key, Order};
use forge_model::ids::WorkerId;
use forge_model::views::WorkerDetail;
use leptos::task::spawn_local;
use strum::VariantArray;

use crate::actions::{Refusals, perform};
use crate::drafts::Draft;
use crate::live::use_live;
use crate::pages::message_box::message_box;
use crate::prelude::*;

pub fn keyboard(id: WorkerId, detail: Signal<WorkerDetail>) -> AnyView {
    let live = use_live();
    let id = StoredValue::new(id);
    let refusals = RwSignal::new(Vec::new());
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

    let draft = Draft::of(format_args!("message to {}", id.get_value()));
    let takes_no_messages = Signal::derive(move || !detail.read().takes_messages);
    view! {
        <div class="keys" role="toolbar" aria-label="Keys" hidden=move || !detail.read().takes_keys>{Key::VARIANTS.iter().map(key).collect_view()}</div>
        {message_box(id.get_value(), "Message", draft, takes_no_messages, refusals)}
        <Refusals refusals />
    }
    .into_any()
}
