//! A worker's screen and scrollback, as text that can be selected.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use forge_model::ids::WorkerId;
use forge_model::worker::{Colour, Effects, Line, Style};

use crate::calls;
use crate::live::{live_view, use_live};
use crate::prelude::*;

pub fn terminal(id: WorkerId) -> AnyView {
    let closeup = use_live().closeup;
    // A line keeps its element while it stays the same, and so keeps a selection.
    let keys = move || {
        let hash = |line| BuildHasherDefault::<DefaultHasher>::new().hash_one(line);
        let shown = closeup.read();
        shown.iter().flat_map(|shown| (shown.scrolled..).zip(shown.closeup.lines.iter().map(hash))).collect::<Vec<_>>()
    };
    let row = move |(number, _): (usize, u64)| {
        let line = closeup.with_untracked(|shown| {
            shown.as_ref().and_then(|shown| shown.closeup.lines.get(number.checked_sub(shown.scrolled)?).cloned())
        });
        view! { <div>{spans(line.unwrap_or_default())}</div> }
    };
    let plain = |text: Signal<String>| view! { <div>{text}</div> }.into_any();
    view! {
        <div class="terminal" tabindex="0" role="region" aria-label="Screen">
            <div class="rows">
                <div hidden=move || closeup.read().is_some()>{live_view(&[], Signal::stored(id), calls::screen, plain)}</div>
                <For each=keys key=|key| *key children=row />
            </div>
        </div>
    }
    .into_any()
}

/// The style is set as a property, since the page's policy forbids the attribute.
fn spans(line: Line) -> impl IntoView {
    line.into_iter().map(|(text, style)| view! { <span prop:style=css(style)>{text}</span> }).collect_view()
}

fn css(Style(text, background, effects): Style) -> String {
    let or = |colour: Option<Colour>, usual: &str| colour.map_or_else(|| usual.into(), |colour| colour.to_string());
    let mut css = match effects.has(Effects::INVERSE) {
        true => format!("color:{};background:{}", or(background, "var(--terminal)"), or(text, "var(--terminal-text)")),
        false => format!("color:{};background:{}", or(text, "inherit"), or(background, "none")),
    };
    let rules = [
        (Effects::BOLD, ";font-weight:700"),
        (Effects::DIM, ";opacity:.7"),
        (Effects::ITALIC, ";font-style:italic"),
        (Effects::UNDERLINE, ";text-decoration:underline"),
        (Effects::STRUCK, ";text-decoration:line-through"),
    ];
    css.extend(rules.into_iter().filter(|&(effect, _)| effects.has(effect)).map(|(_, rule)| rule));
    css
}
