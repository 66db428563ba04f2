//! This browser's notifications, through `public/notify.js`.

use forge_model::action::Refusal;
use forge_model::alerts::Browser;
use forge_model::ids::DeviceId;
use wasm_bindgen::prelude::*;

#[wasm_bindgen(js_namespace = forgeAlerts)]
extern "C" {
    /// Why this browser cannot show notifications, as a sentence.
    pub fn obstacle() -> Option<String>;

    fn device() -> Option<String>;

    #[wasm_bindgen(catch, js_name = switchOn)]
    async fn subscribe(key: &str) -> Result<JsValue, JsValue>;

    #[wasm_bindgen(js_name = switchOff)]
    pub fn switch_off();

    /// Starts to ask the server for what is not pushed.
    pub fn watch();

    #[wasm_bindgen(js_name = showTest)]
    pub fn show_test();
}

pub fn id() -> Option<DeviceId> {
    device().map(Into::into)
}

/// Asks the person's leave, and then the push service for a subscription.
pub async fn switch_on(push_key: &str) -> Result<Browser, Refusal> {
    let refusal = |error: JsValue| {
        Refusal::new(error.as_string().unwrap_or("This browser would not set notifications up".into()))
    };
    let json = subscribe(push_key).await.map_err(refusal)?.as_string().unwrap_or_default();
    serde_json::from_str(&json).map_err(Refusal::new)
}
