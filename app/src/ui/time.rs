//! Times: relative at rest, and exact in the viewer's zone on hover, focus or tap.

use forge_model::{Timestamp, format};
use wasm_bindgen::JsValue;

use crate::live::use_live;
use crate::prelude::*;

/// `5 min ago`.
#[component]
pub fn Time(at: Option<Timestamp>) -> impl IntoView {
    instant(at, format::relative)
}

/// `5 min`, for a column whose heading says since what.
#[component]
pub fn Age(since: Option<Timestamp>) -> impl IntoView {
    instant(since, |since, now| format::span(since, now.max(since)))
}

fn instant(at: Option<Timestamp>, words: fn(Timestamp, Timestamp) -> String) -> AnyView {
    let Some(at) = at else { return format::UNKNOWN.into_any() };
    let now = use_live().now;
    // Filled in on demand, because the server does not know the viewer's zone.
    let reveal = move |event: &web_sys::Event| {
        let local = js_sys::Date::new(&JsValue::from(at.as_millisecond() as f64))
            .to_locale_string("default", &JsValue::UNDEFINED);
        let _ = event_target::<web_sys::Element>(event).set_attribute("data-tip", &String::from(local));
    };
    view! {
        <time datetime=at.to_string() tabindex="-1" on:pointerenter=move |event| reveal(&event)>
            {move || words(at, now.get())}
        </time>
    }
    .into_any()
}
