//! Single keys. None fires while someone is typing, and most only press a link or a button that is on the page.

use std::cell::Cell;

use forge_model::access::Right;
use leptos::ev::keydown;
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlElement, KeyboardEvent};

use super::focus::{self, ROWS};
use super::overlay::{Overlay, Overlays};
use super::presses::PAUSE_MS;
use crate::dom::{all, open_dialog, shown, within};
use crate::live::may;
use crate::pages::chat::Chat;
use crate::prelude::*;
use crate::ui::{BUTTON_KEYS, shortcut};

/// A key, a title and a path.
pub const PAGES: [(char, &str, &str); 14] = [
    ('o', "Overview", "/"),
    ('w', "Workers", "/workers"),
    ('t', "Tasks", "/tasks"),
    ('h', "Chat", "/chat"),
    ('g', "Graph", "/graph"),
    ('r', "Runs", "/runs"),
    ('v', "Conversations", "/conversations"),
    ('p', "Report", "/report"),
    ('c', "Costs", "/costs"),
    ('m', "Metrics", "/metrics"),
    ('l', "Logs", "/logs"),
    ('a', "Audit", "/audit"),
    ('b', "Alerts", "/alerts"),
    (',', "Settings", "/settings"),
];

const GENERAL: [(&str, &str); 8] = [
    ("j k", "Next and previous row"),
    ("Enter", "Open the row"),
    ("x", "Tick the row"),
    ("Esc", "Close the panel"),
    ("/", "Search"),
    (":", "Chat beside this page"),
    ("Ctrl K", "Go to or do anything"),
    ("?", "These keys"),
];

fn step(from: &Element, by: isize) {
    let rows: Vec<HtmlElement> = shown(ROWS).collect();
    let current = rows
        .iter()
        .position(|row| row.contains(Some(from)))
        .or_else(|| rows.iter().position(|row| row.class_list().contains("selected")));
    if let Some(row) = current.map_or(rows.first(), |current| rows.get(current.saturating_add_signed(by))) {
        focus::give_to_row(row, true);
    }
}

/// `None` leaves the key to the browser.
fn handle(event: &KeyboardEvent, chat: Chat, Overlays(overlay): Overlays, latest: &Cell<(char, f64)>) -> Option<()> {
    let target = event.target()?.dyn_into::<Element>().ok()?;
    let key = event.key();
    let is_in = |selector| target.closest(selector).is_ok_and(|found| found.is_some());
    let is_held = event.ctrl_key() || event.meta_key();
    match key.as_str() {
        _ if is_in("dialog") || open_dialog().is_some() || event.default_prevented() => return None,
        "k" if is_held => overlay.set(Some(Overlay::Palette)),
        "Escape" if is_in("main :is(input, textarea, select)") => target.unchecked_ref::<HtmlElement>().blur().ok()?,
        _ if is_held || event.alt_key() || is_in("input:not([type=checkbox]), textarea, select") => return None,
        ":" => chat.is_open.update(|is_open| *is_open = !*is_open),
        "?" => overlay.set(Some(Overlay::Help)),
        "/" => match shown("main input[type=search]").next() {
            Some(field) => field.focus().ok()?,
            None => overlay.set(Some(Overlay::Palette)),
        },
        "j" => step(&target, 1),
        "k" => step(&target, -1),
        "Enter" if target.matches(ROWS).ok()? => {
            within(&target, ".row-link").or_else(|| within(&target, "a[href]"))?.click()
        }
        "x" => within(&target.closest(ROWS).ok()??, "input[type=checkbox]")?.click(),
        "Escape" if chat.is_open.get_untracked() => chat.is_open.set(false),
        "Escape" => shown(".detail > header .close").next()?.click(),
        _ if event.repeat() => return None,
        _ => {
            let letter = key.parse().ok().filter(char::is_ascii_alphabetic)?;
            // The first press may have taken its button away, and the second must not find another.
            let (earlier, at) = latest.replace((letter, event.time_stamp()));
            if letter == earlier && event.time_stamp() < at + PAUSE_MS && letter.is_ascii_uppercase() {
                return Some(());
            }
            let with_the_key = format!(r#"[aria-keyshortcuts="{}"]"#, shortcut(letter));
            // What is ticked comes before what is merely open, even if the action does not apply to it.
            if let Some(button) = all(&format!(".selection-bar {with_the_key}")).first() {
                button.click();
                return Some(());
            }
            let own = format!("{with_the_key}:not(:disabled)");
            let in_the_row = target.closest(ROWS).ok().flatten().and_then(|row| within(&row, &own));
            let elsewhere = shown(&format!(".detail {own}")).chain(shown(&own)).chain(all(&format!("a{own}")));
            in_the_row.into_iter().chain(elsewhere).next()?.click();
        }
    }
    Some(())
}

pub fn listen() {
    let chat = expect_context();
    let overlays = expect_context();
    Effect::new(move || {
        let latest = Cell::default();
        // It lasts as long as the tab.
        let _ = window_event_listener(keydown, move |event| {
            handle(&event, chat, overlays, &latest).map_or((), |()| event.prevent_default())
        });
    });
}

fn keys(keys: &str) -> impl IntoView + use<> {
    keys.split(' ').map(|key| view! { <kbd>{key.to_owned()}</kbd> }).collect_view()
}

pub fn help() -> AnyView {
    let group = |title: &'static str, lines: Vec<(String, &'static str)>| {
        let line = |(own, words): (String, &'static str)| view! { <dt>{keys(&own)}</dt> <dd>{words}</dd> };
        view! { <section><h3>{title}</h3> <dl>{lines.into_iter().map(line).collect_view()}</dl></section> }
    };
    view! {
        <div class="key-help" tabindex="0">
            {group("Pages", super::pages().map(|(key, title, _)| (key.to_string(), title)).collect())}
            {group("Anywhere", GENERAL.iter().map(|(key, words)| (key.to_string(), *words)).collect())}
            {may(Right::Act).then(|| group("Where the button is", BUTTON_KEYS.iter().map(|(key, label)| (key.to_string(), *label)).collect()))}
        </div>
    }
    .into_any()
}

/// The styles show a button's key only while that button is on the page.
#[component]
pub fn StatusBar() -> impl IntoView {
    let hint = |own: &str, words: &'static str| view! { <span>{keys(own)} {words}</span> };
    let of_button = |(key, label): (char, &'static str)| view! { <span data-hint=shortcut(key)>{keys(&key.to_string())} {label}</span> };
    view! {
        <footer class="status-bar" aria-hidden="true">
            <div>{hint("j k", "Move")} {hint("/", "Search")} {BUTTON_KEYS.map(of_button)}</div>
            <div>{hint(":", "Chat")} {hint("Ctrl K", "Go to")} {hint("?", "Keys")}</div>
        </footer>
    }
}
