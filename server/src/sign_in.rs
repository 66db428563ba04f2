//! Exchanges the token for a cookie. The cookie holds a sign-in id that can be revoked, never the token.

use std::sync::Arc;

use axum::extract::Form;
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri, header};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::post;
use axum::{Extension, Router};
use cookie::{Cookie, SameSite};
use forge_engine::{Access, Secret};
use leptos::nonce::Nonce;
use serde::Deserialize;

use crate::guard::{Credential, refusal};
use crate::{Shared, State, headers};

pub const PATH: &str = "/sign-in";

pub fn routes() -> Router<Arc<Shared>> {
    Router::new().route(PATH, post(submit).get(async || redirect("/"))).route("/sign-out", post(sign_out))
}

#[derive(Deserialize)]
struct Submission {
    token: String,
    #[serde(default)]
    destination: String,
}

async fn submit(shared: State, headers: HeaderMap, Form(form): Form<Submission>) -> Response {
    // An installed app has no address bar, so people paste their whole link.
    let in_a_link = form.token.rsplit_once("token=").and_then(|(_, rest)| rest.split(['&', '#']).next());
    let token = in_a_link.unwrap_or(&form.token);
    attempt(&shared, &headers, &token.into(), &form.destination).await
}

async fn sign_out(shared: State, Extension(credential): Extension<Credential>) -> Response {
    if let Credential::SignIn(id) = credential
        && let Err(error) = shared.access.sign_out(&id).await
    {
        return refusal(StatusCode::SERVICE_UNAVAILABLE, error);
    }
    ([(header::SET_COOKIE, cookie(&shared, "", 0).to_string())], redirect("/")).into_response()
}

pub async fn attempt(shared: &Shared, headers: &HeaderMap, token: &Secret, destination: &str) -> Response {
    match shared.access.sign_in(token).await {
        Ok(Some(id)) => {
            let mut cookie = cookie(shared, id.reveal(), Access::SIGN_IN_LIFE.as_secs().cast_signed());
            cookie.set_secure(
                shared.door.tls.is_some() || headers.get("x-forwarded-proto").is_some_and(|scheme| scheme == "https"),
            );
            ([(header::SET_COOKIE, cookie.to_string())], redirect(destination)).into_response()
        }
        Ok(None) => {
            shared.gate.slow_a_guess().await;
            form(shared, destination, true)
        }
        Err(error) => refusal(StatusCode::INTERNAL_SERVER_ERROR, error),
    }
}

pub fn form(shared: &Shared, destination: &str, was_refused: bool) -> Response {
    let nonce = Nonce::new().to_string();
    let policy = headers::sign_in_policy(&nonce).map(|policy| [(header::CONTENT_SECURITY_POLICY, policy)]);
    let page = forge_app::document::sign_in_page(shared.site.styles(), nonce, destination.into(), was_refused);
    (StatusCode::UNAUTHORIZED, policy, Html(page)).into_response()
}

/// Sends the browser to a path on this server, and to the overview if `destination` is anything else.
pub fn redirect(destination: &str) -> Response {
    let is_local = destination.starts_with('/')
        && !destination.starts_with("//")
        && destination.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    let location =
        HeaderValue::from_str(destination).ok().filter(|_| is_local).unwrap_or(HeaderValue::from_static("/"));
    (StatusCode::SEE_OTHER, [(header::LOCATION, location)]).into_response()
}

/// The token in a link, and the same link without it.
pub fn link_in(uri: &Uri) -> Option<(Secret, String)> {
    let (tokens, rest): (Vec<_>, Vec<_>) =
        form_urlencoded::parse(uri.query()?.as_bytes()).partition(|(name, _)| name == "token");
    let rest = form_urlencoded::Serializer::new(String::new()).extend_pairs(rest).finish();
    let destination = if rest.is_empty() { uri.path().into() } else { format!("{}?{rest}", uri.path()) };
    Some((tokens.first()?.1.as_ref().into(), destination))
}

pub fn id_in(headers: &HeaderMap, shared: &Shared) -> Option<Secret> {
    // Other programs on this host set cookies too, and theirs need not be ASCII.
    let lines = headers.get_all(header::COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
    let name = cookie_name(shared);
    lines
        .flat_map(Cookie::split_parse)
        .flatten()
        .find(|cookie| cookie.name() == name)
        .map(|cookie| cookie.value().into())
}

/// Browsers share cookies among a host's ports, so the demo's would otherwise replace the real server's.
fn cookie_name(shared: &Shared) -> String {
    format!("forge_{}", shared.door.port)
}

fn cookie<'a>(shared: &Shared, id: &'a str, seconds: i64) -> Cookie<'a> {
    // Lax, so that a link from a chat or a terminal opens signed in. Writes are guarded by their origin.
    let cookie = Cookie::build((cookie_name(shared), id)).path("/").http_only(true).same_site(SameSite::Lax);
    cookie.max_age(cookie::time::Duration::seconds(seconds)).build()
}
