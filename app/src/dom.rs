//! Looking at the document as it is drawn.

use wasm_bindgen::prelude::*;
use web_sys::{
    Element, HtmlElement, MutationObserver, MutationObserverInit, ScrollIntoViewOptions, ScrollLogicalPosition,
};

use crate::prelude::*;

pub fn all(selector: &str) -> Vec<HtmlElement> {
    let found = document().query_selector_all(selector).ok();
    let nodes = found.iter().flat_map(|found| (0..found.length()).filter_map(|index| found.item(index)));
    nodes.filter_map(|node| node.dyn_into().ok()).collect()
}

pub fn shown(selector: &str) -> impl Iterator<Item = HtmlElement> + use<> {
    all(selector).into_iter().filter(|element| element.offset_height() > 0)
}

pub fn within(element: &Element, selector: &str) -> Option<HtmlElement> {
    element.query_selector(selector).ok()??.dyn_into().ok()
}

/// Scrolls no further than it takes to show an element.
pub fn reveal(element: &Element) {
    let options = ScrollIntoViewOptions::new();
    options.set_block(ScrollLogicalPosition::Nearest);
    element.scroll_into_view_with_scroll_into_view_options(&options);
}

pub fn open_dialog() -> Option<HtmlElement> {
    all("dialog[open]").pop()
}

/// Calls `handle` after anything that can move or remove an element, before that is drawn. It lasts as long as the tab.
pub fn on_change(handle: impl Fn() + 'static) {
    let options = MutationObserverInit::new();
    options.set_subtree(true);
    options.set_child_list(true);
    options.set_character_data(true);
    options.set_attribute_filter(
        &["class", "hidden", "open", "data-about"].map(JsValue::from).iter().collect::<js_sys::Array>(),
    );
    let handle = Closure::<dyn Fn()>::new(handle).into_js_value();
    // Each fails only for an argument of the wrong type.
    if let Ok(observer) = MutationObserver::new(handle.unchecked_ref()) {
        let _ = observer.observe_with_options(&document(), &options);
    }
}

/// Hears an event before any element does. It lasts as long as the tab.
pub fn intercept<E: JsCast>(name: &str, handle: impl Fn(E) + 'static) {
    let handle = Closure::<dyn Fn(JsValue)>::new(move |event: JsValue| handle(event.unchecked_into()));
    let _ = window().add_event_listener_with_callback_and_bool(name, handle.into_js_value().unchecked_ref(), true);
}

/// Milliseconds since the page was asked for, which is also what events are stamped with.
pub fn page_age() -> f64 {
    window().performance().map_or(0.0, |performance| performance.now())
}
