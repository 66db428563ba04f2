//! Finds out why the browser failed to load something, which it does not tell.

use wasm_bindgen::JsCast;
use web_sys::{RequestInit, Response};

use crate::prelude::*;

/// `None` if the server does not answer.
pub async fn status_of(address: &str) -> Option<u16> {
    let request = RequestInit::new();
    request.set_method("HEAD");
    let reply = window().fetch_with_str_and_init(address, &request).await.ok()?;
    Some(reply.unchecked_into::<Response>().status())
}
