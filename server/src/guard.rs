//! The one guard round the whole router. A request gets past it only with a known host, our own origin, a credential and its route's right.

use std::net::IpAddr;
use std::str::FromStr;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::extract::{MatchedPath, Request};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use forge_hub::{Secret, Session, alerts};
use forge_model::BadValue;
use forge_model::access::{PAGE_KEY, Right, Who};
use forge_model::action::Report;

use crate::pace::{self, Pace};
use crate::refusal::{refusal, wants_a_page};
use crate::{ListenOptions, Reach, Shared, State, mcp, rights, sign_in};

/// The only paths that answer a stranger. None tells anything but that the server is up, and the last two check a token themselves.
const OPEN_PATHS: [&str; 3] = ["/healthz", sign_in::PATH, alerts::ANSWER_PATH];

/// It keeps the owner's session from the handlers.
#[derive(Debug)]
pub struct Gate {
    session: Session,
    pace: Pace,
    /// How many wrong tokens have come with no minute between them, and when the last did.
    guesses: Mutex<(u32, Instant)>,
}

impl Gate {
    pub fn new(session: Session) -> Self {
        Self { session, pace: Pace::default(), guesses: Mutex::new((0, Instant::now())) }
    }

    /// For the token of an alert's button, which is good for nothing else. `None` if the request has no such token.
    pub async fn answer(&self, headers: &HeaderMap) -> Option<Report> {
        alerts::answer(&self.session, &bearer_token(headers)?).await
    }

    /// Only a wrong token waits, so no number of them locks anyone out.
    pub async fn slow_a_guess(&self) {
        const FREE: u32 = 5;
        let count = {
            let mut guesses = self.guesses.lock().unwrap_or_else(PoisonError::into_inner);
            *guesses = (
                if guesses.1.elapsed() > Duration::from_mins(1) { 1 } else { guesses.0.saturating_add(1) },
                Instant::now(),
            );
            guesses.0
        };
        tokio::time::sleep(Duration::from_millis(100) * count.saturating_sub(FREE).min(10)).await;
    }
}

/// A name under which a proxy or Tailscale hands requests on, with a port if it has one.
#[derive(Debug, Clone)]
pub struct AllowedHost(Authority);

impl FromStr for AllowedHost {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        match text.to_ascii_lowercase().parse() {
            Ok(authority) if !text.contains(['@', '*']) => Ok(Self(authority)),
            _ => Err(BadValue::new(text, "a host", "a name such as forge.example.com, with no scheme")),
        }
    }
}

impl AllowedHost {
    /// Others reach a server that listens only on loopback through a proxy, which is taken to speak HTTPS.
    pub(crate) fn address(&self, listening: &ListenOptions) -> String {
        let is_direct = listening.reach == Reach::Lan;
        let scheme = if is_direct && listening.tls.is_none() { "http" } else { "https" };
        let port = (is_direct && self.0.port().is_none()).then(|| format!(":{}", listening.port));
        format!("{scheme}://{}{}", self.0, port.unwrap_or_default())
    }
}

/// What a request showed. Long-lived responses keep it, to check that it still holds.
#[derive(Debug, Clone)]
pub enum Credential {
    Token(Secret),
    SignIn { id: Secret, page_key: Option<Secret> },
}

/// Whom a credential lets in.
#[derive(Debug, Clone)]
pub struct Admitted {
    /// Whose token or sign-in it is. A page is drawn for them.
    pub holder: Who,
    /// Whose rights the request has.
    pub asker: Who,
}

impl Admitted {
    fn fully(who: Who) -> Self {
        Self { holder: who.clone(), asker: who }
    }
}

impl Credential {
    fn of(request: &Request, shared: &Shared) -> Option<Self> {
        let headers = request.headers();
        if let Some(token) = bearer_token(headers) {
            return Some(Self::Token(token));
        }
        // An event source can send no header.
        let in_the_query = || {
            let mut parameters = form_urlencoded::parse(request.uri().query()?.as_bytes());
            parameters.find(|(name, _)| name == PAGE_KEY).map(|(_, key)| key.as_ref().into())
        };
        let page_key = text(headers, header::HeaderName::from_static(PAGE_KEY)).map(Secret::from).or_else(in_the_query);
        Some(Self::SignIn { id: sign_in::id_in(headers, shared)?, page_key })
    }

    pub async fn admit(&self, shared: &Shared) -> Option<Admitted> {
        match self {
            Self::Token(token) => shared.access.holder_of_token(token).await.map(Admitted::fully),
            Self::SignIn { id, page_key } => {
                let sign_in = shared.access.find_sign_in(id).await?;
                match page_key {
                    Some(key) => sign_in.has_page_key(key).then(|| Admitted::fully(sign_in.who)),
                    None => Some(Admitted { holder: sign_in.who, asker: Who::Onlooker }),
                }
            }
        }
    }
}

pub async fn guard(state: State, mut request: Request, next: Next) -> Response {
    let shared = &state.0;
    let headers = request.headers();
    let Some(host) = text(headers, header::HOST).filter(|host| is_our_host(host, &shared.listening)) else {
        return refusal(
            StatusCode::FORBIDDEN,
            "FORGE does not answer to this host name; use the address that it printed, or start it with --allow-host",
        );
    };
    let credential = Credential::of(&request, shared);
    let only_reads = [Method::GET, Method::HEAD].contains(request.method());
    // A browser names the origin of every write. A cookie reaches every port of a host, so the port must match too.
    let is_our_origin = match headers.get(header::ORIGIN) {
        Some(origin) => {
            let name = origin
                .to_str()
                .ok()
                .and_then(|origin| origin.strip_prefix("https://").or(origin.strip_prefix("http://")));
            // Some proxies put their own target in `Host`.
            name == Some(host) || shared.listening.allowed_hosts.iter().any(|allowed| name == Some(allowed.0.as_str()))
        }
        None => only_reads || !matches!(credential, Some(Credential::SignIn { .. })),
    };
    if !is_our_origin {
        return refusal(StatusCode::FORBIDDEN, "FORGE takes requests only from its own pages");
    }

    let path = request.uri().path();
    if OPEN_PATHS.contains(&path) {
        return next.run(request).await;
    }
    let is_page = only_reads && !["/api/", "/_page/", "/pkg/", mcp::PATH].iter().any(|prefix| path.starts_with(prefix));
    let admitted = match &credential {
        Some(Credential::Token(token)) if path == mcp::PATH && shared.access.is_agent_token(token) => {
            Some(Admitted::fully(Who::Owner))
        }
        Some(credential) => credential.admit(shared).await,
        None => None,
    };
    if is_page && let Some((token, destination)) = sign_in::link_in(request.uri()) {
        let headers = request.headers().clone();
        return sign_in::follow_link(
            shared,
            &headers,
            &token,
            &destination,
            admitted.map(|in_already| in_already.holder),
        )
        .await;
    }
    if matches!((&admitted, &credential), (None, Some(Credential::Token(_)))) {
        shared.gate.slow_a_guess().await;
    }
    let right =
        request.extensions().get::<MatchedPath>().map_or(Right::Read, |route| rights::needed_for(route.as_str()));
    let may_only_look = |admitted: &Admitted| admitted.asker == Who::Onlooker && path != sign_in::SIGN_OUT;
    match admitted.filter(|admitted| only_reads || !may_only_look(admitted)).zip(credential) {
        Some((Admitted { asker, .. }, _)) if let Err(cause) = asker.check(right) => {
            refusal(StatusCode::FORBIDDEN, cause)
        }
        Some((Admitted { asker, .. }, _)) if !shared.gate.pace.admits(asker.person()) => {
            let seconds = pace::WINDOW.as_secs();
            let cause = format!("this token has made over {} requests in {seconds} s", pace::MOST_REQUESTS);
            ([(header::RETRY_AFTER, seconds)], refusal(StatusCode::TOO_MANY_REQUESTS, cause)).into_response()
        }
        Some((admitted, credential)) => {
            // A cookie alone has fewer rights than its holder, and the same workspaces.
            let session = shared.gate.session.for_person(admitted.holder.clone());
            request.extensions_mut().insert(if admitted.asker == Who::Onlooker {
                session.as_onlooker()
            } else {
                session
            });
            request.extensions_mut().insert(admitted);
            request.extensions_mut().insert(credential);
            next.run(request).await
        }
        // Another tab has signed out already.
        None if path == sign_in::SIGN_OUT && wants_a_page(request.headers()) => sign_in::redirect("/"),
        None if is_page => sign_in::form(shared, &request.uri().to_string(), false),
        None => {
            let challenge = [(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))];
            (challenge, refusal(StatusCode::UNAUTHORIZED, "send the token as `Authorization: Bearer TOKEN`"))
                .into_response()
        }
    }
}

/// DNS rebinding needs a name that the attacker controls, so any address is safe, and so are this machine's own names.
fn is_our_host(host: &str, &ListenOptions { reach, ref allowed_hosts, .. }: &ListenOptions) -> bool {
    if host.contains('@') {
        return false;
    }
    let Ok(authority) = host.parse::<Authority>() else { return false };
    let name = authority.host().to_ascii_lowercase();
    match (name.trim_matches(['[', ']']).parse::<IpAddr>(), reach) {
        _ if allowed_hosts.iter().any(|allowed| allowed.0.host() == name) => true,
        (Ok(address), _) => address.is_loopback() || reach == Reach::Lan,
        _ if name == "localhost" => true,
        (_, Reach::Loopback) => false,
        (_, Reach::Lan) => name.trim_end_matches(".local") == forge_host::host_name().trim_end_matches(".local"),
    }
}

fn bearer_token(headers: &HeaderMap) -> Option<Secret> {
    let (scheme, token) = text(headers, header::AUTHORIZATION)?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.into())
}

fn text(headers: &HeaderMap, name: header::HeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_lan_setting_admits_other_addresses() {
        let admitted = |host| {
            [Reach::Loopback, Reach::Lan]
                .map(|reach| is_our_host(host, &ListenOptions { reach, ..ListenOptions::default() }))
        };
        assert_eq!(["LOCALHOST:7777", "127.0.0.1", "[::1]:7777"].map(admitted), [[true, true]; 3]);
        let own_name = format!("{}.local:7777", forge_host::host_name());
        assert_eq!(["192.0.2.7:7777", &own_name].map(admitted), [[false, true]; 2]);
        assert_eq!(["evil.example", "localhost.evil.example", "evil@localhost", ""].map(admitted), [[false, false]; 4]);
    }
}
