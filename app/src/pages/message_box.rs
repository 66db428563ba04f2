//! The box for a message to one worker.

use forge_model::action::{Action, Order, Refusal};
use forge_model::ids::WorkerId;
use leptos::html::Textarea;
use leptos::task::spawn_local;
use web_sys::KeyboardEvent;

use crate::actions::{Button, perform, use_actions};
use crate::drafts::Draft;
use crate::prelude::*;

/// The caller shows the `refusals`.
pub fn message_box(
    id: WorkerId,
    label: &'static str,
    draft: Draft,
    is_hidden: Signal<bool>,
    refusals: RwSignal<Vec<Refusal>>,
) -> AnyView {
    let actions = use_actions();
    let id = StoredValue::new(id);
    let field = NodeRef::<Textarea>::new();
    let is_sending = RwSignal::new(false);
    let draft = StoredValue::new(draft);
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
        let action = Action::Steer { workers: vec![id.get_value()], order };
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
        <div class="message-box" hidden=is_hidden>
            <textarea rows="2" aria-label=label placeholder=label node_ref=field on:keydown=send_by_key on:input=move |event| draft.read_value().keep(&event_target_value(&event))></textarea>
            <Button label="Send" is_off=is_sending on_press=send />
        </div>
    }
    .into_any()
}
