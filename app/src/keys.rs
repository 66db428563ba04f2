//! Single keys that work on every page. None fires while someone is typing.

use leptos::ev::keydown;
use leptos::prelude::*;
use web_sys::Element;

use crate::pages::chat::Chat;

pub fn listen() {
    let chat = expect_context::<Chat>();
    Effect::new(move || {
        window_event_listener(keydown, move |event| {
            let is_typing = event_target::<Element>(&event)
                .closest("input, textarea, select, dialog")
                .is_ok_and(|found| found.is_some());
            if event.key() == ":" && !is_typing {
                event.prevent_default();
                chat.is_open.update(|is_open| *is_open = !*is_open);
            }
        });
    });
}
