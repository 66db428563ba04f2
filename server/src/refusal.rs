//! Refusals: JSON for programs, and a page where a browser would show one, as after a link or a form.

use axum::extract::Request;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{Html, IntoResponse, Response};
use axum::{Extension, Json};
use leptos::nonce::Nonce;

use crate::{State, headers};

/// Every error that a program can get has this shape.
#[derive(Clone, serde::Serialize, schemars::JsonSchema)]
pub struct Refusal {
    pub error: String,
}

pub fn refusal(status: StatusCode, message: impl ToString) -> Response {
    let refusal = Refusal { error: message.to_string() };
    (status, Extension(refusal.clone()), Json(refusal)).into_response()
}

pub fn wants_a_page(headers: &HeaderMap) -> bool {
    let accepted = headers.get(header::ACCEPT).and_then(|value| value.to_str().ok());
    accepted.is_some_and(|types| types.starts_with("text/html"))
}

pub async fn for_browsers(shared: State, request: Request, next: Next) -> Response {
    let is_for_a_page = wants_a_page(request.headers()) && !request.uri().path().starts_with("/api/");
    let mut response = next.run(request).await;
    if !is_for_a_page {
        return response;
    }
    let Some(Refusal { error }) = response.extensions_mut().remove() else { return response };
    let nonce = Nonce::new().to_string();
    let policy = headers::sign_in_policy(&nonce).map(|policy| [(header::CONTENT_SECURITY_POLICY, policy)]);
    let retry = response.headers_mut().remove(header::RETRY_AFTER).map(|after| [(header::RETRY_AFTER, after)]);
    let page = forge_app::document::refusal_page(shared.site.styles(), nonce, error);
    (response.status(), policy, retry, Html(page)).into_response()
}

/// A refusal may leave the request's body unread, and then the connection is dropped. A client that was not told so
/// would lose its next request on it.
pub async fn closing_the_connection(request: Request, next: Next) -> Response {
    let may_have_a_body = !request.method().is_safe();
    let mut response = next.run(request).await;
    if may_have_a_body && response.status().is_client_error() {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    response
}
