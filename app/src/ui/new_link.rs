//! An address with a secret in it, to scan or to copy.

use forge_model::access::SharedLink;
use leptos::html::Input;
use wasm_bindgen::JsCast;
use web_sys::HtmlDocument;

use crate::prelude::*;

pub fn link_with_code(SharedLink { url, qr_code }: SharedLink, heading: AnyView, notes: AnyView) -> AnyView {
    let field = NodeRef::<Input>::new();
    let is_copied = RwSignal::new(false);
    // On a phone it is below the form.
    field.on_load(|field| request_animation_frame(move || field.scroll_into_view_with_bool(false)));
    // Plain HTTP has no clipboard API.
    let copy = move |_| {
        field.get().inspect(|field| field.select());
        is_copied.set(document().unchecked_into::<HtmlDocument>().exec_command("copy").unwrap_or(false));
    };
    view! {
        <div class="new-link">
            {heading}
            <div class="qr-code" role="img" aria-label="The link as a QR code" inner_html=qr_code.0></div>
            <div>
                <input readonly aria-label="Link" value=url node_ref=field />
                <button type="button" class="button" data-harmless on:click=copy>{move || if is_copied.get() { "Copied" } else { "Copy" }}</button>
                {notes}
            </div>
        </div>
    }
    .into_any()
}
