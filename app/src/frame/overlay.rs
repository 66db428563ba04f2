//! The one dialog for the palette, the keys and sharing.

use leptos::html::Dialog;

use super::{keys, palette};
use crate::pieces::Piece;
use crate::prelude::*;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Overlay {
    Palette,
    Help,
    Share,
}

/// Which overlay is open, as a context.
#[derive(Debug, Clone, Copy)]
pub struct Overlays(pub RwSignal<Option<Overlay>>);

#[component]
pub fn OverlayDialog() -> impl IntoView {
    let Overlays(open) = expect_context();
    let dialog = NodeRef::<Dialog>::new();
    Effect::new(move || match (open.get(), dialog.get()) {
        (Some(_), Some(dialog)) => drop(dialog.show_modal()),
        (None, Some(dialog)) => dialog.close(),
        (_, None) => {}
    });
    let title = move || match open.get() {
        Some(Overlay::Help) => "Keys",
        Some(Overlay::Share) => "Share",
        _ => "Go to or do anything",
    };
    let content = move || {
        open.get().map(|overlay| match overlay {
            Overlay::Palette => untrack(palette::palette),
            Overlay::Help => keys::help(),
            Overlay::Share => Piece::Share.draw(),
        })
    };
    // The second press of a double one is on the backdrop that the first has brought.
    let on_the_backdrop = move |event: web_sys::MouseEvent| {
        event.detail() <= 1 && dialog.get().is_some_and(|own| event.target().as_ref() == Some(own.as_ref()))
    };
    view! {
        <dialog class="dialog overlay" aria-label=title node_ref=dialog
            on:cancel=move |_: web_sys::Event| open.set(None) on:mousedown=move |event| if on_the_backdrop(event) { open.set(None) }>
            <header hidden=move || matches!(open.get(), None | Some(Overlay::Palette))>
                <h2>{title}</h2> <button class="close" data-harmless aria-label="Close" on:click=move |_| open.set(None)></button>
            </header>
            {content}
        </dialog>
    }
}
