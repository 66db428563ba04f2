//! The headers that every response gets unless it sets its own.

use axum::http::{HeaderName, HeaderValue, header};
use axum::response::Response;
use tower::util::MapResponseLayer;

/// For anything that is not a page: it may load nothing and be framed nowhere.
const NOTHING_ALLOWED: &str = "default-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'";

const DEFAULTS: [(HeaderName, &str); 7] = [
    (header::CONTENT_SECURITY_POLICY, NOTHING_ALLOWED),
    (header::CACHE_CONTROL, "no-store"),
    // Not `no-referrer`, which makes a browser send `Origin: null` with our own forms.
    (header::REFERRER_POLICY, "same-origin"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::X_FRAME_OPTIONS, "DENY"),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
    (HeaderName::from_static("permissions-policy"), "camera=(), microphone=(), geolocation=()"),
];

pub fn layer<B>() -> MapResponseLayer<fn(Response<B>) -> Response<B>> {
    MapResponseLayer::new(|mut response| {
        for (name, value) in DEFAULTS {
            response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
        }
        response
    })
}

/// The policy of an app page. `reload_port` lets `cargo leptos watch` reach it.
pub fn page_policy(nonce: &str, reload_port: Option<u32>) -> Option<HeaderValue> {
    let reload = reload_port.map(|port| format!(" ws://*:{port}")).unwrap_or_default();
    policy(&format!(
        "script-src 'self' 'nonce-{nonce}' 'wasm-unsafe-eval'; style-src 'self'; manifest-src 'self'; connect-src 'self'{reload}"
    ))
}

pub fn sign_in_policy(nonce: &str) -> Option<HeaderValue> {
    policy(&format!("style-src 'nonce-{nonce}'"))
}

fn policy(allowed: &str) -> Option<HeaderValue> {
    format!("{NOTHING_ALLOWED}; img-src 'self' data:; {allowed}").try_into().ok()
}
