//! The one guard round the whole router. A request gets past it only with a known host, our own origin and a credential.

use std::net::IpAddr;

use axum::Json;
use axum::extract::Request;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use forge_engine::Secret;
use forge_model::access::Who;

use crate::{Reach, Shared, State, mcp, sign_in};

/// The only paths that answer a stranger. Neither tells anything but that the server is up.
const OPEN_PATHS: [&str; 2] = ["/healthz", sign_in::PATH];

/// What a request showed. Long-lived responses keep it, to check that it still holds.
#[derive(Debug, Clone)]
pub enum Credential {
    Token(Secret),
    SignIn(Secret),
}

impl Credential {
    fn of(headers: &HeaderMap, shared: &Shared) -> Option<Self> {
        let authorization = text(headers, header::AUTHORIZATION).and_then(|value| value.split_once(' '));
        match authorization {
            Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => Some(Self::Token(token.into())),
            _ => sign_in::id_in(headers, shared).map(Self::SignIn),
        }
    }

    pub async fn holder(&self, shared: &Shared) -> Option<Who> {
        match self {
            Self::Token(token) => shared.access.holder_of_token(token),
            Self::SignIn(id) => shared.access.holder_of_sign_in(id).await,
        }
    }
}

pub async fn guard(state: State, mut request: Request, next: Next) -> Response {
    let shared = &state.0;
    let headers = request.headers();
    let Some(host) = text(headers, header::HOST).filter(|host| is_our_host(host, shared.reach)) else {
        return refusal(
            StatusCode::FORBIDDEN,
            "FORGE does not answer to this host name; use the address that it printed",
        );
    };
    let credential = Credential::of(headers, shared);
    let only_reads = [Method::GET, Method::HEAD].contains(request.method());
    // A browser names the origin of every write. A cookie reaches every port of a host, so the port must match too.
    let is_our_origin = match headers.get(header::ORIGIN) {
        Some(origin) => ["http", "https"].iter().any(|scheme| *origin == format!("{scheme}://{host}")),
        None => only_reads || !matches!(credential, Some(Credential::SignIn(_))),
    };
    if !is_our_origin {
        return refusal(StatusCode::FORBIDDEN, "FORGE takes requests only from its own pages");
    }

    let path = request.uri().path();
    if OPEN_PATHS.contains(&path) {
        return next.run(request).await;
    }
    let is_page = only_reads && !["/api/", "/_page/", "/pkg/", mcp::PATH].iter().any(|prefix| path.starts_with(prefix));
    let who = match &credential {
        Some(Credential::Token(token)) if path == mcp::PATH && shared.access.is_agent_token(token) => Some(Who::Owner),
        Some(credential) => credential.holder(shared).await,
        None => None,
    };
    if is_page && let Some((token, destination)) = sign_in::link_in(request.uri()) {
        return match who {
            Some(_) => sign_in::redirect(&destination),
            None => sign_in::attempt(shared, &token, &destination).await,
        };
    }
    match who.zip(credential) {
        Some((who, credential)) => {
            request.extensions_mut().insert(who);
            request.extensions_mut().insert(credential);
            next.run(request).await
        }
        None if is_page => sign_in::form(shared, &request.uri().to_string(), false),
        None => {
            let challenge = [(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))];
            (challenge, refusal(StatusCode::UNAUTHORIZED, "send the token as `Authorization: Bearer TOKEN`"))
                .into_response()
        }
    }
}

/// DNS rebinding needs a name that the attacker controls, so any address is safe, and so are this machine's own names.
fn is_our_host(host: &str, reach: Reach) -> bool {
    let Some(authority) = host.parse::<Authority>().ok().filter(|_| !host.contains('@')) else { return false };
    let name = authority.host().to_ascii_lowercase();
    match (name.trim_matches(['[', ']']).parse::<IpAddr>(), reach) {
        (Ok(address), _) => address.is_loopback() || reach == Reach::Lan,
        _ if name == "localhost" => true,
        (_, Reach::Loopback) => false,
        (_, Reach::Lan) => name.trim_end_matches(".local") == forge_engine::host_name().trim_end_matches(".local"),
    }
}

fn text(headers: &HeaderMap, name: header::HeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

/// Every error that a program can get has this shape.
pub fn refusal(status: StatusCode, message: impl ToString) -> Response {
    #[derive(serde::Serialize)]
    struct Refusal {
        error: String,
    }
    (status, Json(Refusal { error: message.to_string() })).into_response()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_lan_setting_admits_other_addresses() {
        let admitted = |host| [Reach::Loopback, Reach::Lan].map(|reach| is_our_host(host, reach));
        assert_eq!(["LOCALHOST:7777", "127.0.0.1", "[::1]:7777"].map(admitted), [[true, true]; 3]);
        let own_name = format!("{}.local:7777", forge_engine::host_name());
        assert_eq!(["192.0.2.7:7777", &own_name].map(admitted), [[false, true]; 2]);
        assert_eq!(["evil.example", "localhost.evil.example", "evil@localhost", ""].map(admitted), [[false, false]; 4]);
    }
}
