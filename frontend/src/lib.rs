//! The WASM entry point.

#![cfg(target_arch = "wasm32")]

#[wasm_bindgen::prelude::wasm_bindgen]
pub async fn hydrate(script: String) {
    console_error_panic_hook::set_once();
    forge_app::hydrate(&script).await;
}
