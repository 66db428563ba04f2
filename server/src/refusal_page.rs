//! Puts a refusal on a page where a browser would show it, as after a link or a form. Programs get the JSON.

use axum::extract::Request;
use axum::http::{HeaderMap, header};
use axum::middleware::Next;
use axum::response::{Html, IntoResponse, Response};
use leptos::nonce::Nonce;

use crate::guard::Refusal;
use crate::{State, headers};

pub fn is_wanted(headers: &HeaderMap) -> bool {
    let accepted = headers.get(header::ACCEPT).and_then(|value| value.to_str().ok());
    accepted.is_some_and(|types| types.starts_with("text/html"))
}

pub async fn for_browsers(shared: State, request: Request, next: Next) -> Response {
    let is_for_a_page = is_wanted(request.headers()) && !request.uri().path().starts_with("/api/");
    let mut response = next.run(request).await;
    let Some(Refusal { error }) = response.extensions_mut().remove().filter(|_| is_for_a_page) else { return response };
    let nonce = Nonce::new().to_string();
    let policy = headers::sign_in_policy(&nonce).map(|policy| [(header::CONTENT_SECURITY_POLICY, policy)]);
    let retry = response.headers_mut().remove(header::RETRY_AFTER).map(|after| [(header::RETRY_AFTER, after)]);
    let page = forge_app::document::refusal_page(shared.site.styles(), nonce, error);
    (response.status(), policy, retry, Html(page)).into_response()
}
