//! Exchanges the token for a cookie and a page key. The cookie holds a sign-in id that can be revoked, never the token.

use std::sync::Arc;

use axum::extract::{Form, RawQuery};
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::post;
use axum::{Extension, Router};
use cookie::{Cookie, SameSite};
use forge_hub::{Access, Secret, SignIn};
use forge_model::access::{PAGE_KEY, Who};
use leptos::nonce::Nonce;
use serde::Deserialize;

use crate::guard::Credential;
use crate::refusal::refusal;
use crate::{Shared, State, headers};

pub const PATH: &str = "/sign-in";
pub const SIGN_OUT: &str = "/sign-out";

pub fn routes() -> Router<Arc<Shared>> {
    Router::new().route(PATH, post(submit).get(ask_again)).route(SIGN_OUT, post(sign_out).get(async || redirect("/")))
}

/// Where a page goes when its sign-in has ended, or its key is gone.
async fn ask_again(shared: State, RawQuery(query): RawQuery) -> Response {
    let query = query.unwrap_or_default();
    match form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == "destination") {
        Some((_, destination)) => form(&shared, &destination, false),
        None => redirect("/"),
    }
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
    if let Credential::SignIn { id, .. } = credential
        && let Err(error) = shared.access.sign_out(&id).await
    {
        return refusal(StatusCode::SERVICE_UNAVAILABLE, error);
    }
    ([(header::SET_COOKIE, cookie(&shared, "", 0).to_string())], redirect("/")).into_response()
}

/// `holder` is who the browser is signed in as already.
pub async fn follow_link(
    shared: &Shared,
    headers: &HeaderMap,
    token: &Secret,
    destination: &str,
    holder: Option<Who>,
) -> Response {
    // A guest who is given a better link gets its rights. The owner who tries a guest's link keeps their own.
    if holder == Some(Who::Owner) && matches!(shared.access.holder_of_token(token).await, Some(Who::Guest(_))) {
        return redirect(destination);
    }
    let outcome = attempt(shared, headers, token, destination).await;
    // An outdated link does not lock out someone who is in.
    if holder.is_some() && outcome.status() == StatusCode::UNAUTHORIZED { redirect(destination) } else { outcome }
}

async fn attempt(shared: &Shared, headers: &HeaderMap, token: &Secret, destination: &str) -> Response {
    match shared.access.sign_in(token, id_in(headers, shared).as_ref()).await {
        Ok(Some(SignIn { id, page_key, .. })) => {
            let mut cookie = cookie(shared, id.reveal(), Access::SIGN_IN_LIFE.as_secs().cast_signed());
            cookie.set_secure(
                shared.listening.tls.is_some()
                    || headers.get("x-forwarded-proto").is_some_and(|scheme| scheme == "https"),
            );
            // A browser sends a fragment to no server. The page's first script stores the key, and removes it.
            let location = format!("{}#{PAGE_KEY}={}", on_this_server(destination), page_key.reveal());
            ([(header::SET_COOKIE, cookie.to_string())], Redirect::to(&location)).into_response()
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

pub fn redirect(destination: &str) -> Response {
    Redirect::to(on_this_server(destination)).into_response()
}

/// `destination` if it is a path on this server, and otherwise the overview.
fn on_this_server(destination: &str) -> &str {
    let is_local = destination.starts_with('/')
        && !destination.starts_with("//")
        && destination.bytes().all(|byte| byte.is_ascii_graphic() && !b"\\#".contains(&byte));
    if is_local { destination } else { "/" }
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
    format!("forge_{}", shared.listening.port)
}

fn cookie<'a>(shared: &Shared, id: &'a str, seconds: i64) -> Cookie<'a> {
    // Lax, so that a link from a chat or a terminal opens signed in. Writes are guarded by their origin.
    let cookie = Cookie::build((cookie_name(shared), id)).path("/").http_only(true).same_site(SameSite::Lax);
    cookie.max_age(cookie::time::Duration::seconds(seconds)).build()
}
